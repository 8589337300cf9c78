"""The turns that map a template onto itself, or nearly so."""

import cmath
import math
from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from grouping._jit import borrowing_kernel
from grouping._typing import Bools, Bytes, Floats
from grouping.matching.evidence import Reading, take_reading
from grouping.matching.field import Field, agrees, place_of, read, signed
from grouping.matching.pose import SAME, Limits, Pose, allowed_angle, place, placed, turned
from grouping.matching.views import Marks, View

_ITSELF = Pose(0.0, 0.0, 0.0, 1.0, SAME)
_ANY_ANGLE = Limits(0.0, math.pi, 1.0, 1.0)
_ROUGH_TURNS = np.radians(np.arange(30.0, 181, 6))
_DEGREES = np.radians(np.arange(360.0))
_ROUGHLY_ALIKE, _ALIKE = 0.55, 0.6  # shares of edgels that agree after a turn, about a rough and a true pivot
_EXACT = 0.88  # and after a symmetric turn that is as good a fit as any
_LEAST_CHORD = 0.1  # a fit that slid back to no turn shows no pivot
_SMALL_TURN = 0.1  # is taken off the share of the smallest turn, since a large one fixes the pivot better
_SAMPLE = 64  # edgels that are enough to measure such a share
_CHANGED = 0.33  # of the contrast; highlights and shadows change a pixel by less
_MOST_CHANGED = 0.007  # pixels that a true symmetry may change, per px of edge
_STRONG = 0.55  # of the greatest strength: a third of its contrast
_FAINT, _MOST_LOST = 0.42, 0.15  # a true symmetry also leaves few of the fainter edgels without a partner
_HIGHEST_ORDER = 72  # finer teeth are under two pixels in the view that checks them
_NEARLY_AS_GOOD, _BETTER = (
    0.85,
    1.02,
)  # times a pose's own share: a turn that may be the true one, or is likely
_OUT_OF_REACH = math.radians(3)  # a fit finds a nearer turn by itself
_DISTINCT = math.radians(20)  # nearer turns belong to one peak
_RIVALS = 3  # near-symmetric turns that are refined and compared


class Symmetry(NamedTuple):
    order: int  # 1 for none; 0 if every turn is one
    pivot: complex  # template px from the template's middle
    near_turns: Floats  # radians: the template is much like itself, but not quite the same
    period: float = math.tau  # radians after which it is exactly the same


NO_SYMMETRY = Symmetry(1, 0j, np.empty(0))


def suspect_symmetry(view: View) -> Pose | None:
    """A large turn that roughly lays the view on itself. Most templates have none, and need no more."""
    share, pivot, turn = _best_rough_turn(view.field, view.marks, np.empty(len(_ROUGH_TURNS)), _ROUGH_TURNS)
    return turned(_ITSELF, pivot, turn) if share >= _ROUGHLY_ALIKE else None


def find_symmetry(pose: Pose, coarse: View, fine: View, make_tones: Callable[[], Bytes]) -> Symmetry:
    """Follow up a suspicion. `make_tones` gives the fine view's pixels, in colour if it has any."""
    for view in (coarse, fine, fine):
        reading = take_reading(view.field, view, pose, _ANY_ANGLE)
        pose = reading.pose
    chord = 1 - cmath.rect(1, pose.angle)
    if abs(chord) < _LEAST_CHORD or reading.share < _ALIKE:
        return NO_SYMMETRY
    pivot = complex(pose.x, pose.y) / chord  # the point that the turn leaves in place
    alike = _shares_after_turns(fine.field, fine.marks, _ITSELF, pivot, _DEGREES, _SAMPLE) >= _ALIKE
    is_unchanged = _comparer(fine, make_tones(), pivot)

    def repeats(degrees: Floats) -> bool:
        return bool(alike[np.rint(degrees).astype(int)].all()) and all(map(is_unchanged, degrees.tolist()))

    if repeats(np.array([29.0, 47, 97, 163, 17])):  # no order short of the highest has all of these
        return Symmetry(0, pivot, np.empty(0))
    orders = (n for n in range(_HIGHEST_ORDER, 1, -1) if alike[round(360 / n)])
    order = next((n for n in orders if repeats(np.arange(1, n // 2 + 1) * 360 / n)), 1)
    period = 360 // order if reading.share >= _EXACT else 360
    near_turns = _DEGREES[:period][alike[:period]]
    if not (abs(near_turns - math.radians(period / 2)) < math.radians(period / 2) - _DISTINCT).any():
        near_turns = np.empty(0)
    return Symmetry(order, pivot, near_turns, math.radians(period))


def _comparer(view: View, tones: Bytes, pivot: complex) -> Callable[[float], bool]:
    """A test of whether a turn in degrees leaves edges and tones as they are, with a pixel of slack."""
    field = view.field
    middle = ((pivot.real - field.left) / field.step, (pivot.imag - field.top) / field.step)
    least, most = cv2.erode(tones, None), cv2.dilate(tones, None)
    changed = _CHANGED * float(most.max() - least.min())
    known = (
        np.uint8(255) * (field.gradient > 0) if view.masked else np.full(field.gradient.shape, 255, np.uint8)
    )

    def is_unchanged(degrees: float) -> bool:
        pose = turned(_ITSELF, pivot, math.radians(degrees))
        if lost_share(take_reading(field, view, pose, None), _FAINT) > _MOST_LOST:
            return False
        matrix = cv2.getRotationMatrix2D(middle, degrees, 1)
        after, shown = (cv2.warpAffine(plane, matrix, known.shape[::-1]) for plane in (tones, known))
        excess = np.atleast_3d(cv2.max(cv2.subtract(after, most), cv2.subtract(least, after)))
        differing = (excess > changed).any(axis=2) & (shown & known == 255)
        return bool(np.count_nonzero(differing) <= _MOST_CHANGED * view.length)

    return is_unchanged


def lost_share(reading: Reading, weakest: float = _STRONG) -> float:
    """The share of the strong edgels with no edge near.

    Shadows and highlights, which do not turn with a part, change how well edges agree but seldom this.
    """
    strong = np.count_nonzero(_is_strong(reading.view.marks, weakest))
    return float(np.count_nonzero(lost_edgels(reading, weakest)) / (strong or 1))


def lost_edgels(reading: Reading, weakest: float = _STRONG) -> Bools:
    return _is_strong(reading.view.marks, weakest) & (reading.agreement == 0)


def _is_strong(marks: Marks, weakest: float) -> Bools:
    return marks.strength >= weakest * marks.strength.max(initial=0)


@borrowing_kernel
def _best_rough_turn(
    field: Field, marks: Marks, shares: Floats, turns: Floats
) -> tuple[float, complex, float]:
    """The share, pivot and turn that best lay a view on itself, among a few guesses at the pivot."""
    best, (centroid, boxed) = (0.0, 0j, 0.0), _middles(marks)
    for pivot in (0j, centroid, boxed):
        _fill_shares(
            field,
            marks,
            Pose(0.0, 0.0, 0.0, 1.0, SAME),
            pivot,
            turns,
            min(_SAMPLE // 2, len(marks.x)),
            shares,
        )
        for index in range(len(turns)):
            share = shares[index] - _SMALL_TURN * (1 - turns[index] / math.pi)
            best = (share, pivot, turns[index]) if share > best[0] else best
    return best


@borrowing_kernel
def _middles(marks: Marks) -> tuple[complex, complex]:
    """The centroid of the edgels, and the middle of their box."""
    x = y = weights = 0.0
    left, right, top, bottom = np.inf, -np.inf, np.inf, -np.inf
    for mark in range(len(marks.x)):
        weight = float(marks.strength[mark]) ** 2
        x, y, weights = x + weight * marks.x[mark], y + weight * marks.y[mark], weights + weight
        left, right = min(left, marks.x[mark]), max(right, marks.x[mark])
        top, bottom = min(top, marks.y[mark]), max(bottom, marks.y[mark])
    return complex(x, y) / max(weights, 1.0), complex((left + right) / 2, (top + bottom) / 2)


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


def rival_poses(field: Field, view: View, pose: Pose, symmetry: Symmetry, limits: Limits) -> list[Pose]:
    """The near-symmetric turns of a pose that agree best with the image, clear of it and of each other."""
    turns = symmetry.near_turns
    if len(turns) == 0 or limits.leeway == 0:
        return []
    shares = _shares_after_turns(field, view.marks, pose, symmetry.pivot, turns, len(view.marks.x))
    period, taken = symmetry.period, [0.0]
    rivals: list[Pose] = []
    for index in np.argsort(-shares)[: np.count_nonzero(shares >= _NEARLY_AS_GOOD * shares[0])].tolist():
        apart = _OUT_OF_REACH if not rivals and shares[index] > _BETTER * shares[0] else _DISTINCT
        if all(abs(math.remainder(turns[index] - other, period)) > apart for other in taken):
            taken.append(turns[index])
            rival = smallest_turn(turned(pose, symmetry.pivot, turns[index]), symmetry, limits)
            rivals += [rival] if _is_allowed(rival.angle, limits) else []
            if len(rivals) == _RIVALS:
                break
    return rivals


def _is_allowed(angle: float, limits: Limits) -> bool:
    return abs(math.remainder(angle - limits.angle, math.tau)) <= limits.leeway + 1e-9


def _shares_after_turns(
    field: Field, marks: Marks, pose: Pose, pivot: complex, turns: Floats, most: int
) -> Floats:
    """The share of `most` edgels that agree, after each turn of the template about `pivot`."""
    shares = np.empty(len(turns))
    _fill_shares(field, marks, pose, pivot, turns, min(most, len(marks.x)), shares)
    return shares


@borrowing_kernel
def _fill_shares(
    field: Field, marks: Marks, pose: Pose, pivot: complex, turns: Floats, count: int, shares: Floats
) -> None:
    for index in range(len(turns)):
        at, passed, total = place(field, turned(pose, pivot, turns[index])), 0, 1
        for mark in range(count):
            x, y = placed(at, marks.x[mark], marks.y[mark])
            value = read(field.gradient, place_of(field.gradient, x, y))
            contrast = signed(marks.strength[mark]) ** 2
            passed += contrast * agrees(value, marks.direction[mark] + at.turn, at.bits)
            total += contrast
        shares[index] = passed / total
