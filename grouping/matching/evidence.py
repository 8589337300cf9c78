"""From the misfit of each edgel to one score that means the same for every template.

A pose has enough evidence in either of two ways. Most of the template's edges are there, roughly; or some
patches of it are there so exactly that chance cannot explain them. Short of enough, the score says how near
it came. Beyond, it rises from 0.5 to 1 with the share of the edges that agree.
"""

from typing import NamedTuple

import numpy as np

from grouping._jit import borrowing_kernel
from grouping._typing import Bools, Floats
from grouping.matching.field import Field
from grouping.matching.fit import LIKE, fit_pose, nearest_edge
from grouping.matching.pose import MIXED, Limits, Pose, place, placed
from grouping.matching.views import PATCHES, Marks, View, some_marks

ENOUGH = 0.5
WHOLE = 0.85  # a share of agreeing edges that leaves nothing to explain
MIXED_GAIN = 0.12  # the share that edges of the other polarity must add, to be more than chance

_ROUGHLY, _EXACTLY = 1.6, 0.8  # px at which each kind of agreement falls to nothing
_MOST = 0.72  # of the edges: more than a simple part shares with the clutter around it
_MOST_IF_CUT = 0.45  # is added in proportion to the share outside the frame, since less is left to check
_CHANCE = 0.2  # exact agreement that a fitted pose gets from clutter; a patch counts for what it has above
_BEYOND_CHANCE = 4.5  # evidence over the fourth root of the template's worth; 1 in 200 absent ones gets there
_LEAST_SHOWN = 0.07  # of the template's worth, as evidence, however rich the template is
_MIXED_DOUBT = 0.87  # on evidence of either polarity, which chance supplies more often
_CLEAR = 0.15  # margin over enough, from which the score is the share alone
_HIDDEN, _SHOWN = 0.25, 0.65  # rough agreement in a patch that is wholly covered, and wholly in view
_FIT_EDGELS, _FIT_STEPS = 320, 4

# Sums over the edgels of a patch that lie inside the frame, and over those that agree exactly or roughly.
_WORTH, _EXACT_WORTH, _CONTRAST, _ROUGH_CONTRAST = range(4)


class Scratch(NamedTuple):
    """Work space for fitting and judging, and what the last judgement left in it."""

    system: Floats  # the normal equations
    sums: Floats  # (patches, 4)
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
    share: float  # of the edges that agree, the strong ones counting more
    visible: float


def new_scratch(edgels: int) -> Scratch:
    return Scratch(np.empty((4, 5)), np.empty((PATCHES**2, 4)), np.empty(edgels), np.empty(PATCHES**2, bool))


def take_reading(field: Field, view: View, pose: Pose, limits: Limits | None) -> Reading:
    """Judge a pose, after refining it within `limits` if there are any."""
    scratch, steps = new_scratch(len(view.marks.x)), _FIT_STEPS if limits else 0
    found = _fit_and_judge(field, view.marks, pose, limits or Limits(0.0, 0.0, 0.0, 0.0, 0.0), steps, scratch)
    return Reading(field, view, Pose(*found[0]), scratch.agreement, scratch.showing, *found[1])


@borrowing_kernel
def _fit_and_judge(
    field: Field, marks: Marks, pose: Pose, limits: Limits, steps: int, scratch: Scratch
) -> tuple[tuple[float, ...], tuple[float, float, float]]:
    pose = fit_pose(field, some_marks(marks, 0, _FIT_EDGELS), pose, limits, steps, scratch)
    return (pose.x, pose.y, pose.angle, pose.scale, pose.polarity), judge(field, marks, pose, scratch)


@borrowing_kernel
def judge(field: Field, marks: Marks, pose: Pose, scratch: Scratch) -> tuple[float, float, float]:
    """Score, share and visible share."""
    all_contrast = _add_up(field, marks, pose, scratch)
    evidence, worth, inside, rough, visible = 0.0, 1e-9, 1e-9, 0.0, 0.0
    for patch, sums in enumerate(scratch.sums):
        evidence += max(0.0, sums[_EXACT_WORTH] - _CHANCE * sums[_WORTH])
        worth, inside, rough = worth + sums[_WORTH], inside + sums[_CONTRAST], rough + sums[_ROUGH_CONTRAST]
        shown = (sums[_ROUGH_CONTRAST] / (sums[_CONTRAST] + 1e-9) - _HIDDEN) / (_SHOWN - _HIDDEN)
        visible += sums[_CONTRAST] * min(max(shown, 0.0), 1.0)
        scratch.showing[patch] = shown > 0.5 or sums[_CONTRAST] == 0
    kept, share = inside / all_contrast, rough / all_contrast
    by_share = rough / inside / (_MOST + _MOST_IF_CUT * (1 - kept))
    by_evidence = evidence / max(_BEYOND_CHANCE * worth**0.25, _LEAST_SHOWN * worth / kept)
    margin = max(by_share, by_evidence) * (_MIXED_DOUBT if pose.polarity == MIXED else 1.0)
    score = ENOUGH * min(margin, 1.0) + (1 - ENOUGH) * share * min(max((margin - 1) / _CLEAR, 0.0), 1.0)
    return score, share, visible / all_contrast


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
        distance, value = nearest_edge(field.gradient, x, y, direction, at.bits, 1)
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
    return total
