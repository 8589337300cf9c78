"""The turns that map a template onto itself, or nearly so."""

import math
from typing import NamedTuple

import numpy as np

from grouping._jit import kernel
from grouping._typing import Floats
from grouping.matching.field import HALF_TURN, TURN, Field, agrees, nearest, read
from grouping.matching.fit import distances_to_edges, refine
from grouping.matching.pose import Limits, Pose, allowed_angle
from grouping.matching.views import Marks, View

_ANY_ANGLE = Limits(0.0, math.pi, 1.0, 1.0)
_ROUGH_TURNS = np.radians(np.arange(30.0, 181, 6))
_DEGREES = np.radians(np.arange(360.0))
_ROUGHLY_ALIKE, _ALIKE = 0.5, 0.6  # shares of edgels that agree after a turn, about a rough and a true pivot
_SAMPLE = 64  # edgels that are enough to measure such a share
_MOST_LOST = 0.012  # share of the strong edgels that a true symmetry may leave without a partner
_HIGHEST_ORDER = 72
_RIVALS = 3  # near-symmetric turns that are refined and compared


class Symmetry(NamedTuple):
    order: int  # 1 for none; 0 if every turn is one
    pivot: complex  # template px from the template's middle
    near_turns: Floats  # radians, within one period: the template is much like itself, but not the same


NO_SYMMETRY = Symmetry(1, 0j, np.empty(0))


def find_symmetry(coarse: View, fine: View) -> Symmetry:
    pivot = _find_pivot(coarse, fine)
    if pivot is None:
        return NO_SYMMETRY
    itself = Pose(0.0, 0.0, 0.0, 1.0, 0.0)
    alike = shares_after_turns(fine.field, fine.marks, itself, pivot, _DEGREES, _SAMPLE) >= _ALIKE
    strong = fine.marks.strength >= 0.7 * fine.marks.strength.max()

    def repeats(turns: Floats) -> bool:
        return bool(alike[np.rint(np.degrees(turns)).astype(int) % 360].all()) and all(
            np.mean(distances_to_edges(fine, turned(itself, pivot, turn))[strong] > 2) <= _MOST_LOST
            for turn in turns
        )

    if repeats(np.radians([7.0, 17, 41, 97, 163])):  # no order short of the highest has all of these
        return Symmetry(0, pivot, np.empty(0))
    orders = (order for order in range(_HIGHEST_ORDER, 1, -1) if alike[round(360 / order)])
    order = next((order for order in orders if repeats(np.arange(1, order) * math.tau / order)), 1)
    return Symmetry(order, pivot, _DEGREES[: 360 // order][alike[: 360 // order]])


def _find_pivot(coarse: View, fine: View) -> complex | None:
    """The point about which some large turn leaves the template much the same."""
    itself, marks = Pose(0.0, 0.0, 0.0, 1.0, 0.0), coarse.marks
    best, start = _ROUGHLY_ALIKE, None
    for guess in _middles(marks):
        shares = shares_after_turns(coarse.field, marks, itself, guess, _ROUGH_TURNS, _SAMPLE)
        shares += 0.1 * _ROUGH_TURNS / math.pi - 0.1  # a larger turn fixes the pivot better
        if shares.max() > best:
            best, start = shares.max(), turned(itself, guess, _ROUGH_TURNS[shares.argmax()])
    if start is None:
        return None
    for view in (coarse, fine):
        start = refine(view.field, view.marks, start, _ANY_ANGLE, 2, 6, 4 * _SAMPLE)
    chord = 1 - complex(math.cos(start.angle), math.sin(start.angle))
    return complex(start.x, start.y) / chord if abs(chord) > 0.1 else None


@kernel
def _middles(marks: Marks) -> tuple[complex, complex]:
    """The centroid of the edgels, and the middle of their box."""
    x = y = weights = 0.0
    left, right, top, bottom = np.inf, -np.inf, np.inf, -np.inf
    for mark in range(len(marks.x)):
        weight = float(marks.strength[mark]) ** 2
        x, y, weights = x + weight * marks.x[mark], y + weight * marks.y[mark], weights + weight
        left, right = min(left, marks.x[mark]), max(right, marks.x[mark])
        top, bottom = min(top, marks.y[mark]), max(bottom, marks.y[mark])
    return complex(x / weights, y / weights), complex((left + right) / 2, (top + bottom) / 2)


def turned(pose: Pose, pivot: complex, turn: float) -> Pose:
    """The pose after the template has turned about one of its own points."""
    angle = pose.angle + float(turn)
    before, after = (
        complex(math.cos(pose.angle), math.sin(pose.angle)),
        complex(math.cos(angle), math.sin(angle)),
    )
    shift = pose.scale * pivot * (before - after)
    return Pose(pose.x + shift.real, pose.y + shift.imag, angle, pose.scale, pose.mirror)


def smallest_turn(pose: Pose, symmetry: Symmetry, limits: Limits) -> Pose:
    """Of the poses that look the same, the allowed one that is turned least."""
    if symmetry.order == 1:
        return pose
    if symmetry.order == 0:
        return turned(pose, symmetry.pivot, allowed_angle(0.0, limits) - pose.angle)
    turns = [step * math.tau / symmetry.order for step in range(symmetry.order)]
    allowed = [turn for turn in turns if _is_allowed(pose.angle + turn, limits)] or [0.0]
    return turned(pose, symmetry.pivot, min(allowed, key=lambda turn: -math.cos(pose.angle + turn)))


def rival_poses(field: Field, view: View, pose: Pose, symmetry: Symmetry, limits: Limits) -> list[Pose]:
    """The near-symmetric turns of a pose that agree best with the image, clear of it and of each other."""
    turns = symmetry.near_turns
    if len(turns) == 0 or limits.leeway == 0:
        return []
    shares = shares_after_turns(field, view.marks, pose, symmetry.pivot, turns, len(view.marks.x))
    period, apart = (
        math.tau / symmetry.order,
        3 * view.field.step / abs(complex(view.field.left, view.field.top)),
    )
    taken, rivals = [0.0], []
    for turn in turns[np.argsort(-shares)[: np.count_nonzero(shares >= 0.9 * shares[0])]].tolist():
        if all(abs(math.remainder(turn - other, period)) > 2 * apart for other in taken):
            rival = smallest_turn(turned(pose, symmetry.pivot, turn), symmetry, limits)
            if _is_allowed(rival.angle, limits):
                taken.append(turn)
                rivals.append(rival)
            if len(rivals) == _RIVALS:
                break
    return rivals


def _is_allowed(angle: float, limits: Limits) -> bool:
    return abs(math.remainder(angle - limits.angle, math.tau)) <= limits.leeway + 1e-9


def shares_after_turns(
    field: Field, marks: Marks, pose: Pose, pivot: complex, turns: Floats, most: int
) -> Floats:
    """The share of `most` edgels that agree, after each turn of the template about `pivot`."""
    shares = np.empty(len(turns))
    _fill_shares(field, marks, pose, pivot, turns, min(most, len(marks.x)), shares)
    return shares


@kernel
def _fill_shares(
    field: Field, marks: Marks, pose: Pose, pivot: complex, turns: Floats, count: int, shares: Floats
) -> None:
    zoom = pose.scale / field.step
    cos, sin = zoom * math.cos(pose.angle), zoom * math.sin(pose.angle)
    x = (pose.x - field.left) / field.step + cos * pivot.real - sin * pivot.imag + 0.5
    y = (pose.y - field.top) / field.step + sin * pivot.real + cos * pivot.imag + 0.5
    for index in range(len(turns)):
        angle = pose.angle + turns[index]
        cos, sin = zoom * math.cos(angle), zoom * math.sin(angle)
        turn, passed = nearest(angle * (TURN / math.tau)) + int(pose.mirror) * HALF_TURN, 0
        for mark in range(count):
            u, v = marks.x[mark] - pivot.real, marks.y[mark] - pivot.imag
            value = read(field.gradient, int(x + cos * u - sin * v), int(y + sin * u + cos * v))
            passed += agrees(value, marks.direction[mark] + turn) & (value >> 7 >= marks.strength[mark] // 2)
        shares[index] = passed / count
