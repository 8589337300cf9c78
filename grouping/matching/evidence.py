"""From the misfit of each edgel to one score that means the same for every template.

A pose has enough evidence in either of two ways. Some patches of the template are there so exactly that
chance cannot explain them; or most of its edges are there roughly, and its tones correlate. Short of enough,
the score says how near it came. Beyond, it rises from 0.5 to 1 with the share of the edges that agree.
"""

from typing import NamedTuple

import numpy as np

from grouping._jit import borrowing_kernel
from grouping._typing import Bools, Floats
from grouping.matching.correlation import correlate
from grouping.matching.field import Field, signed
from grouping.matching.fit import LIKE, fit_pose, nearest_edge
from grouping.matching.pose import MIXED, Limits, Pose, place, placed
from grouping.matching.views import PATCHES, Marks, View, some_marks

ENOUGH = 0.5  # the score of a pose that is just a match
ALL = 2**31  # edgels
WHOLE = 0.85  # a share of agreeing edges that leaves nothing to explain
MIXED_GAIN = 0.12  # the share that edges of the other polarity must add, to be more than chance

_ROUGHLY, _EXACTLY = 1.6, 0.8  # px at which each kind of agreement falls to nothing
_MOST = 0.72  # of the edges: more than a simple part shares with the clutter around it
_MOST_IF_CUT = 0.45  # is added in proportion to the share outside the frame, since less is left to check
_CHANCE = 0.2  # exact agreement that a fitted pose gets from clutter; a patch counts for what it has above
BEYOND_CHANCE = 5.0  # evidence over the fourth root of the template's worth, which clutter seldom reaches
_BEYOND_CHANCE_AT_ONE_SIZE = 4.1  # for a textured template, with an eighth of the poses to try
_LEAST_SHOWN = 0.05  # of the template's worth, as evidence, however rich the template is
_MIXED_DOUBT = 0.87  # on evidence of either polarity, which chance supplies more often
_CLEAR = 0.15  # margin over enough, from which the score is the share alone
_GOOD_PROOF, _MOST_PROOF = 0.33, 3.2  # proof gives that confidence at this share of the worth, or at so much
_HIDDEN, _SHOWN = 0.25, 0.65  # rough agreement in a patch that is wholly covered, and wholly in view
_FIT_EDGELS, _FIT_STEPS = 256, 4
_UNUSED = Limits(0.0, 0.0, 1.0, 1.0)

# A small view, or a bare shape, has many more places to fit by chance, so its edges alone need more proof.
_SMALL, _UNAIDED_IF_SIMPLE = 44, 1.15  # px a side; proof
# With less proof, the tones must correlate too: per proof, how well. A plain ground is itself evidence, while
# a crop with one edge in it correlates with every edge.
_NEEDED = (0.5, 0.61, 0.72), (0.995, 0.97, 0.85)
_NEEDED_IF_PLAIN = (0.5, 0.72), (0.93, 0.87)
_NEAR_MISS = 0.95  # of enough: the most that a pose scores if its tones fall short
# A close correlation also makes up for fewer edges than most, given many of them and some proof.
_CLOSE_CORRELATION, _MANY, _SOME_PROOF = 0.915, 0.56, 0.7
_NARROWLY = 0.1  # score over enough, per share of the edges, that correlation alone can give

# Sums over the edgels of a patch that lie inside the frame, and over those that agree exactly or roughly.
_WORTH, _EXACT_WORTH, _CONTRAST, _ROUGH_CONTRAST, _SEEN_CONTRAST = range(5)


class Scratch(NamedTuple):
    """Work space for fitting and judging, and what the last judgement left in it."""

    system: Floats  # the normal equations
    sums: Floats  # (patches, 5)
    agreement: Floats  # per edgel, from 0 to 1
    showing: Bools  # per patch


class Reading(NamedTuple):
    """How one view agrees with the image at one pose."""

    field: Field
    view: View
    pose: Pose
    agreement: Floats
    showing: Bools
    score: float
    proof: float  # 1 at just beyond chance
    share: float  # of the edges that agree, the strong ones counting more
    visible: float
    gain: float  # the image's contrast over the template's, at the edges that agree


def new_scratch(edgels: int) -> Scratch:
    return Scratch(np.empty((4, 5)), np.empty((PATCHES**2, 5)), np.empty(edgels), np.empty(PATCHES**2, bool))


def take_reading(field: Field, view: View, pose: Pose, limits: Limits | None, most: int = ALL) -> Reading:
    """Judge a pose by at most so many edgels, after refining it within `limits` if there are any."""
    if most < len(view.marks.x):
        view = view._replace(marks=Marks._make(values[:most] for values in view.marks))
    scratch, steps = new_scratch(len(view.marks.x)), _FIT_STEPS if limits else 0
    one_size = limits is not None and limits.smallest == limits.largest
    bar = _BEYOND_CHANCE_AT_ONE_SIZE if one_size and not view.plain else BEYOND_CHANCE
    fitted, verdict = _fit_and_judge(field, view.marks, pose, limits or _UNUSED, steps, bar, scratch)
    pose, (score, proof, share, visible, gain) = Pose(*fitted), verdict
    unaided = _UNAIDED_IF_SIMPLE if view.plain or view.field.pixels.size < _SMALL**2 else 1.0
    if proof < unaided and (score >= ENOUGH or (share >= _MANY and proof >= _SOME_PROOF)):
        needed = _CLOSE_CORRELATION
        if score >= ENOUGH:
            needed = float(np.interp(proof, *(_NEEDED_IF_PLAIN if view.plain else _NEEDED)))
        correlation = correlate(field, view.field, pose, view.masked)
        if correlation >= needed:
            score = max(score, ENOUGH + _NARROWLY * share)
        elif score >= ENOUGH:
            score = ENOUGH * max(proof / unaided, _NEAR_MISS * (1 - needed) / (1 - correlation))
    return Reading(field, view, pose, scratch.agreement, scratch.showing, score, proof, share, visible, gain)


@borrowing_kernel
def _fit_and_judge(
    field: Field, marks: Marks, pose: Pose, limits: Limits, steps: int, bar: float, scratch: Scratch
) -> tuple[tuple[float, ...], tuple[float, ...]]:
    pose = fit_pose(field, some_marks(marks, signed(0), signed(_FIT_EDGELS)), pose, limits, steps, scratch)
    return (pose.x, pose.y, pose.angle, pose.scale, pose.polarity), judge(field, marks, pose, bar, scratch)


@borrowing_kernel
def judge(field: Field, marks: Marks, pose: Pose, bar: float, scratch: Scratch) -> tuple[float, ...]:
    """Score by the edges alone, proof, share, visible share and gain."""
    all_contrast = _add_up(field, marks, pose, scratch)
    evidence, worth, inside, rough, visible, seen = 0.0, 1e-9, 1e-9, 1e-9, 0.0, 0.0
    for patch, sums in enumerate(scratch.sums):
        evidence += max(0.0, sums[_EXACT_WORTH] - _CHANCE * sums[_WORTH])
        worth, inside, rough = worth + sums[_WORTH], inside + sums[_CONTRAST], rough + sums[_ROUGH_CONTRAST]
        shown = (sums[_ROUGH_CONTRAST] / (sums[_CONTRAST] + 1e-9) - _HIDDEN) / (_SHOWN - _HIDDEN)
        visible += sums[_CONTRAST] * min(max(shown, 0.0), 1.0)
        seen += sums[_SEEN_CONTRAST]
        scratch.showing[patch] = shown > 0.5 or sums[_CONTRAST] == 0
    kept, share = inside / all_contrast, rough / all_contrast
    by_share = rough / inside / (_MOST + _MOST_IF_CUT * (1 - kept))
    needed = max(bar * worth**0.25, _LEAST_SHOWN * worth / kept)
    doubt = _MIXED_DOUBT if pose.polarity == MIXED else 1.0
    by_share, proof = by_share * doubt, evidence / needed * doubt
    full_proof = min(max(_GOOD_PROOF * worth / needed, 1 + _CLEAR), _MOST_PROOF)
    confidence = min(max((by_share - 1) / _CLEAR, (proof - 1) / (full_proof - 1), 0.0), 1.0)
    score = ENOUGH * min(max(by_share, proof), 1.0) + (1 - ENOUGH) * share * confidence
    return score, proof, share, visible / all_contrast, seen / rough


@borrowing_kernel
def _add_up(field: Field, marks: Marks, pose: Pose, scratch: Scratch) -> float:
    """Fill the sums and the agreement, and return the contrast of all edgels, inside the frame or not."""
    for index in range(scratch.sums.size):
        scratch.sums.flat[index] = 0
    at, total = place(field, pose), 1e-6
    height, width = field.gradient.shape
    for mark in range(len(marks.x)):
        x, y = placed(at, marks.x[mark], marks.y[mark])
        direction = marks.direction[mark] + at.turn
        distance, value = nearest_edge(field.gradient, x, y, direction, at.bits, signed(1))
        unlike = min(1.0, ((((value - direction + LIKE) & at.bits) - LIKE) * (1 / LIKE)) ** 2)
        rough = max(0.0, 1 - distance**2 * (1 / _ROUGHLY**2)) * (1 - unlike**2)
        exact = max(0.0, 1 - distance**2 * (1 / _EXACTLY**2)) * (1 - unlike)
        contrast = float(marks.strength[mark]) ** 2
        scratch.agreement[mark], total = rough, total + contrast
        if 1 <= x <= width - 2 and 1 <= y <= height - 2:
            sums = scratch.sums[marks.patch[mark]]
            sums[_WORTH] += marks.worth[mark]
            sums[_EXACT_WORTH] += marks.worth[mark] * exact
            sums[_CONTRAST] += contrast
            sums[_ROUGH_CONTRAST] += contrast * rough
            sums[_SEEN_CONTRAST] += (value >> 8) ** 2 * rough
    return total
