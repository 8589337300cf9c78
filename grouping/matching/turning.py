"""How well a view agrees with a picture after each of many turns."""

import math

import numpy as np

from grouping._jit import borrowing_kernel, subroutine
from grouping._records import Records
from grouping._typing import Floats
from grouping._vectors import LANES, filled, load, total
from grouping.matching.field import TURN, Field, nearest
from grouping.matching.marks import Marks
from grouping.matching.pose import Placement, Pose, marks_agree, place
from grouping.matching.views import View

_ROUGH_TURNS = np.radians(np.arange(30.0, 181, 6))
_ROUGH_SAMPLE = 32  # edgels by which they are compared
_SMALL_TURN = 0.1  # is taken off the share of the smallest turn, since a large one fixes the pivot better


def shares_after_turns(
    field: Field, view: View, pose: Pose, pivot: complex, turns: Floats, most: int
) -> Floats:
    """The share of `most` edgels that agree, after each turn of the template about `pivot`."""
    shares = np.empty(len(turns))
    _fill_shares(field, view.marks, min(most, view.edgels), pose, pivot, turns, shares)
    return shares


@borrowing_kernel
def _fill_shares(
    field: Field, marks: Records, count: int, pose: Pose, pivot: complex, turns: Floats, shares: Floats
) -> None:
    at = place(field, pose)
    for index in range(len(turns)):
        shares[index] = _share_after_turn(field, marks[0], count, at, pivot, turns[index])


@subroutine
def _share_after_turn(
    field: Field, marks: Marks, count: int, at: Placement, pivot: complex, turn: float
) -> float:
    before = complex(at.cos, at.sin)
    after = before * complex(math.cos(turn), math.sin(turn))
    shift, steps = (before - after) * pivot, nearest(turn * (TURN / math.tau))
    at = Placement(at.x + shift.real, at.y + shift.imag, after.real, after.imag, at.turn + steps, at.bits)
    agreeing = all_contrast = filled(0)
    for first in range(0, count, LANES):
        contrast = load(marks.strength, first) * load(marks.strength, first)
        agreeing += contrast * marks_agree(field.gradient, marks, first, at)
        all_contrast += contrast
    return total(agreeing) / (total(all_contrast) + 1)


@borrowing_kernel
def best_rough_turn(field: Field, marks: Records, edgels: int, itself: Pose) -> tuple[float, complex, float]:
    """The share, pivot and turn that best lay a view on itself, among a few guesses at the pivot."""
    best, (centroid, boxed), at = (0.0, 0j, 0.0), _middles(marks[0], edgels), place(field, itself)
    for pivot in (0j, centroid, boxed):
        for turn in _ROUGH_TURNS:
            share = _share_after_turn(field, marks[0], min(_ROUGH_SAMPLE, edgels), at, pivot, turn)
            share -= _SMALL_TURN * (1 - turn / math.pi)
            best = (share, pivot, turn) if share > best[0] else best
    return best


@subroutine
def _middles(marks: Marks, edgels: int) -> tuple[complex, complex]:
    """The centroid of the edgels, and the middle of their box."""
    x = y = weights = 0.0
    left, right, top, bottom = np.inf, -np.inf, np.inf, -np.inf
    for mark in range(edgels):
        weight = float(marks.strength[mark]) ** 2
        x, y, weights = x + weight * marks.x[mark], y + weight * marks.y[mark], weights + weight
        left, right = min(left, marks.x[mark]), max(right, marks.x[mark])
        top, bottom = min(top, marks.y[mark]), max(bottom, marks.y[mark])
    weights = max(weights, 1.0)
    return complex(x / weights, y / weights), complex((left + right) / 2, (top + bottom) / 2)
