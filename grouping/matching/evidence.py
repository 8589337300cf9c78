"""From the misfit of each edgel to one score that means the same for every template.

A pose has enough evidence in either of two ways. Some patches of the template are there so exactly that
chance cannot explain them; or most of its edges are there roughly, and its tones correlate. Short of enough,
the score says how near it came. Beyond, it rises from 0.5 to 1 with the share of the edges that agree.
"""

import math
from typing import NamedTuple

import numpy as np

from grouping._jit import borrowing_kernel, subroutine
from grouping._records import Record, Records, layout, local
from grouping._typing import Floats
from grouping._vectors import LANES, add_at, filled, in_lanes, load, store, total
from grouping.matching.correlation import correlate
from grouping.matching.field import Field
from grouping.matching.fit import LIKE, fit_pose, nearest_edges
from grouping.matching.marks import PATCHES, Marks
from grouping.matching.pose import MIXED, Limits, Pose, place, placed
from grouping.matching.views import View

Verdict = tuple[float, float, float, float, float, int]  # the fields of a Reading, from its score on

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
# A bare shape does not if it has only one size to try, and many of its edges agree.
_SMALL, _UNAIDED_IF_SIMPLE = 44, 1.15  # px a side; proof
# In a crowd one more is likely, and neighbours spoil the plain ground, so most of an outline needs less.
_UNAIDED_IN_A_CROWD = 0.9
# With less proof, the tones must correlate too: per proof, how well. A plain ground is itself evidence, while
# a crop with one edge in it correlates with every edge.
_NEEDED = (0.5, 0.61, 0.72), (0.995, 0.97, 0.85)
_NEEDED_IF_PLAIN = (0.5, 0.72), (0.93, 0.87)
_NEAR_MISS = 0.95  # of enough: the most that a pose scores if its tones fall short
# A close correlation also makes up for fewer edges than most, given many of them and some proof.
_CLOSE_CORRELATION, _MANY, _SOME_PROOF = 0.915, 0.56, 0.7
_NARROWLY = 0.1  # score over enough, per share of the edges, that correlation alone can give

# Per patch, sums over its edgels that lie inside the frame.
_PATCH_SUMS = layout(
    surplus=(np.float32, PATCHES**2),  # worth that agrees exactly, less what chance gives
    contrast=(np.float32, PATCHES**2),
    agreeing=(np.float32, PATCHES**2),  # contrast that agrees roughly
)


class Reading(NamedTuple):
    """How one view agrees with the image at one pose."""

    field: Field
    view: View
    pose: Pose
    agreement: Floats  # per edgel, from 0 to 1; zeros fill up the last lanes
    score: float
    proof: float  # 1 at just beyond chance
    share: float  # of the edges that agree, the strong ones counting more
    visible: float
    gain: float  # the image's contrast over the template's, at the edges that agree
    showing: int  # a bit for each patch that is in view

    @property
    def level(self) -> int:
        return round(math.log2(self.field.step))


def take_reading(
    field: Field, view: View, pose: Pose, limits: Limits | None, most: int = ALL, crowded: bool = False
) -> Reading:
    """Judge a pose by at most so many edgels, after refining it within `limits` if there are any.

    `crowded` says that the image is known to hold several copies.
    """
    if most < view.edgels:
        view = View(view.field, view.marks, most, view.length, view.plain, view.masked)
    agreement, steps = np.empty(in_lanes(view.edgels), np.float32), _FIT_STEPS if limits else 0
    one_size = limits is not None and limits.smallest == limits.largest
    bar = _BEYOND_CHANCE_AT_ONE_SIZE if one_size and not view.plain else BEYOND_CHANCE
    fitted, verdict = _fit_and_judge(field, view.marks, pose, limits or _UNUSED, steps, bar, agreement)
    pose, (score, proof, share, visible, gain, showing) = Pose(*fitted), verdict
    is_simple = view.plain and not (one_size and share >= _MANY)
    unaided = _UNAIDED_IF_SIMPLE if is_simple or view.field.pixels.size < _SMALL**2 else 1.0
    if crowded and view.plain and share >= _MOST:
        unaided = _UNAIDED_IN_A_CROWD
    if proof < unaided and (score >= ENOUGH or (share >= _MANY and proof >= _SOME_PROOF)):
        needed = _CLOSE_CORRELATION
        if score >= ENOUGH:
            needed = float(np.interp(proof, *(_NEEDED_IF_PLAIN if view.plain else _NEEDED)))
        correlation = correlate(field, view.field, pose, view.masked)
        if correlation >= needed:
            score = max(score, ENOUGH + _NARROWLY * share)
        elif score >= ENOUGH:
            score = ENOUGH * max(proof / unaided, _NEAR_MISS * (1 - needed) / (1 - correlation))
    return Reading(field, view, pose, agreement, score, proof, share, visible, gain, showing)


@borrowing_kernel
def _fit_and_judge(
    field: Field, marks: Records, pose: Pose, limits: Limits, steps: int, bar: float, agreement: Floats
) -> tuple[tuple[float, ...], Verdict]:
    pose = fit_pose(field, marks[0], 0, min(len(agreement), _FIT_EDGELS), pose, limits, steps)
    return (pose.x, pose.y, pose.angle, pose.scale, pose.polarity), judge(
        field, marks[0], pose, bar, agreement
    )


@subroutine
def judge(field: Field, marks: Marks, pose: Pose, bar: float, agreement: Floats) -> Verdict:
    """By the edges alone, of as many marks as there is room for in `agreement`, which it fills."""
    sums = local(_PATCH_SUMS)
    all_contrast, worth, seen = _add_up(field, marks, pose, sums, agreement)
    evidence, inside, rough, visible, showing = 0.0, 1e-9, 1e-9, 0.0, 0
    for patch in range(PATCHES**2):
        contrast, agreeing = sums.contrast[patch], sums.agreeing[patch]
        evidence, inside, rough = (
            evidence + max(0.0, sums.surplus[patch]),
            inside + contrast,
            rough + agreeing,
        )
        shown = (agreeing / (contrast + 1e-9) - _HIDDEN) * (1 / (_SHOWN - _HIDDEN))
        visible += contrast * min(max(shown, 0.0), 1.0)
        showing |= ((shown > 0.5) | (contrast == 0)) << patch
    kept, share = inside / all_contrast, min(rough / all_contrast, 1.0)
    by_share = rough / inside / (_MOST + _MOST_IF_CUT * (1 - kept))
    needed = max(bar * worth**0.25, _LEAST_SHOWN * worth / kept)
    doubt = _MIXED_DOUBT if pose.polarity == MIXED else 1.0
    by_share, proof = by_share * doubt, evidence / needed * doubt
    full_proof = min(max(_GOOD_PROOF * worth / needed, 1 + _CLEAR), _MOST_PROOF)
    confidence = min(max((by_share - 1) / _CLEAR, (proof - 1) / (full_proof - 1), 0.0), 1.0)
    score = ENOUGH * min(max(by_share, proof), 1.0) + (1 - ENOUGH) * share * confidence
    return score, proof, share, min(visible / all_contrast, 1.0), seen / rough, showing


@subroutine
def _add_up(field: Field, marks: Marks, pose: Pose, sums: Record, agreement: Floats) -> tuple[float, ...]:
    """Returns the contrast of all edgels; and of those in the frame, the worth and the contrast seen."""
    at, (height, width) = place(field, pose), field.gradient.shape
    all_contrast = all_worth = all_seen = filled(0.0)
    for first in range(0, len(agreement), LANES):
        x, y = placed(at, load(marks.x, first), load(marks.y, first))
        direction, strength = load(marks.direction, first) + at.turn, load(marks.strength, first)
        distance, value, _, _ = nearest_edges(field.gradient, x, y, direction, at.bits, 1)
        turn = (((value - direction + LIKE) & at.bits) - LIKE) * (1 / LIKE)
        unlike = min(1.0, turn * turn)
        rough = max(0.0, 1 - distance * distance * (1 / _ROUGHLY**2)) * (1 - unlike * unlike) * (strength > 0)
        exact = max(0.0, 1 - distance * distance * (1 / _EXACTLY**2)) * (1 - unlike)
        store(agreement, first, rough)
        inside, patch = (x >= 1) & (x <= width - 2) & (y >= 1) & (y <= height - 2), load(marks.patch, first)
        worth, contrast = load(marks.worth, first) * inside, strength * strength * inside
        add_at(sums.surplus, patch, worth * (exact - _CHANCE))
        add_at(sums.contrast, patch, contrast)
        add_at(sums.agreeing, patch, contrast * rough)
        all_contrast, all_worth = all_contrast + strength * strength, all_worth + worth
        all_seen += (value >> 8) * (value >> 8) * rough * inside
    return total(all_contrast) + 1e-6, total(all_worth) + 1e-9, total(all_seen)
