"""Choosing among the turns of a template that look the same, or nearly so."""

import math

import numpy as np

from grouping._jit import borrowing_kernel
from grouping._typing import Floats
from grouping.matching.field import Field
from grouping.matching.pose import SAME, Limits, Pose, allowed_angle, turned
from grouping.matching.symmetry import DISTINCT, Symmetry, Turn
from grouping.matching.turning import shares_after_turns
from grouping.matching.views import View

_NEARLY_AS_GOOD = 0.85  # times a pose's own share: a turn that may be the true one
_BETTER = 1.02  # and one that is likely to be
_OUT_OF_REACH = math.radians(3)  # a fit finds a nearer turn by itself
_RIVALS = 3  # near-symmetric turns that are refined and compared


def smallest_turn(pose: Pose, symmetry: Symmetry, limits: Limits) -> Pose:
    """Of the poses that look the same, the allowed one that is turned least."""
    if symmetry.order == 1:
        return pose
    if symmetry.order == 0:
        return turned(pose, symmetry.pivot, allowed_angle(limits.upright, limits) - pose.angle)
    turns = [step * math.tau / symmetry.order for step in range(symmetry.order)]
    allowed = [turn for turn in turns if _is_allowed(pose.angle + turn, limits)] or [0.0]
    return turned(
        pose, symmetry.pivot, min(allowed, key=lambda turn: -math.cos(pose.angle + turn - limits.upright))
    )


def positive_pose(negative: Pose, negation: Turn, symmetry: Symmetry, limits: Limits) -> Pose | None:
    """The allowed pose that shows in its own contrast what another shows in reversed contrast."""
    pose = turned(negative._replace(polarity=SAME), negation.pivot, negation.angle)
    pose = smallest_turn(pose, symmetry, limits)
    return pose if _is_allowed(pose.angle, limits) else None


def rival_poses(field: Field, view: View, pose: Pose, symmetry: Symmetry, limits: Limits) -> list[Pose]:
    """The near-symmetric turns of a pose that agree best with the image, clear of it and of each other."""
    turns = symmetry.near_turns
    if limits.leeway == 0:
        return []
    shares = shares_after_turns(field, view, pose, symmetry.pivot, turns, view.edgels)
    own, clearance, taken = shares[0], np.full(len(turns), np.inf), 0.0
    rivals: list[Pose] = []
    while len(rivals) < _RIVALS:
        apart = DISTINCT if rivals else _OUT_OF_REACH
        index = _best_clear_turn(turns, shares, clearance, taken, symmetry.period, apart)
        if index < 0 or shares[index] < _NEARLY_AS_GOOD * own:
            break
        taken = turns.item(index)
        rival = smallest_turn(turned(pose, symmetry.pivot, taken), symmetry, limits)
        rivals += [rival] if _is_allowed(rival.angle, limits) else []
    return rivals


@borrowing_kernel
def _best_clear_turn(
    turns: Floats, shares: Floats, clearance: Floats, taken: float, period: float, apart_if_better: float
) -> int:
    """Take one more turn into each one's `clearance`, and return the best that is still clear, or -1."""
    best = -1
    for index in range(len(turns)):
        gap = abs(turns[index] - taken)
        clearance[index] = min(clearance[index], gap, period - gap)
        apart = apart_if_better if shares[index] > _BETTER * shares[0] else DISTINCT
        if clearance[index] > apart and (best < 0 or shares[index] > shares[best]):
            best = index
    return best


def _is_allowed(angle: float, limits: Limits) -> bool:
    return abs(math.remainder(angle - limits.angle, math.tau)) <= limits.leeway + 1e-9
