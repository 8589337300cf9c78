"""The turns that map a template onto itself, or nearly so."""

import cmath
import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from grouping._jit import borrowing_kernel, subroutine
from grouping._records import Records
from grouping._typing import Bools, Bytes, Floats
from grouping._vectors import LANES, filled, load, total
from grouping.matching.evidence import Reading, take_reading
from grouping.matching.field import TURN, Field, nearest
from grouping.matching.marks import Marks
from grouping.matching.pose import SAME, Limits, Placement, Pose, allowed_angle, marks_agree, place, turned
from grouping.matching.views import View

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
_ODD_TURNS = (17.0, 29.0, 47.0, 97.0, 163.0)  # degrees; no order up to the highest has all of these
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
    share, pivot, turn = _best_rough_turn(view.field, view.marks, view.edgels)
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
    shares = _shares_after_turns(fine.field, fine, _ITSELF, pivot, _DEGREES, _SAMPLE)
    order, alike = _order(shares, _comparer(fine, make_tones, pivot)), shares >= _ALIKE
    if order == 0:
        return Symmetry(0, pivot, np.empty(0))
    period = 360 // order if reading.share >= _EXACT else 360
    near_turns = _DEGREES[:period][alike[:period]]
    if not (abs(near_turns - math.radians(period / 2)) < math.radians(period / 2) - _DISTINCT).any():
        near_turns = np.empty(0)
    return Symmetry(order, pivot, near_turns, math.radians(period))


def _order(shares: Floats, is_unchanged: Callable[[float], bool]) -> int:
    """The highest order whose every turn changes nothing. `shares` of the edgels agree at each degree."""
    share_at = shares.tolist()

    def repeats(turns: Sequence[float]) -> bool:
        turns = sorted(turns, key=lambda turn: share_at[round(turn)])  # the likeliest to fail comes first
        return share_at[round(turns[0])] >= _ALIKE and all(map(is_unchanged, turns))

    if repeats(_ODD_TURNS):
        return 0
    orders = (n for n in range(_HIGHEST_ORDER, 1, -1) if share_at[round(360 / n)] >= _ALIKE)
    return next((n for n in orders if repeats([step * 360 / n for step in range(1, n // 2 + 1)])), 1)


def _comparer(view: View, make_tones: Callable[[], Bytes], pivot: complex) -> Callable[[float], bool]:
    """A test of whether a turn in degrees leaves edges and tones as they are, with a pixel of slack."""
    field = view.field
    middle = ((pivot.real - field.left) / field.step, (pivot.imag - field.top) / field.step)

    @cache
    def planes() -> tuple[Bytes, Bytes, Bytes, Bytes]:
        """The tones, the least and the most that each may become, and 255 where they are known."""
        tones = make_tones()
        changed = (int(_CHANGED * float(tones.max() - tones.min())),) * 4
        least, most = cv2.subtract(cv2.erode(tones, None), changed), cv2.add(cv2.dilate(tones, None), changed)
        return tones, least, most, cv2.compare(field.gradient, 0, cv2.CMP_GT if view.masked else cv2.CMP_GE)

    @cache
    def is_unchanged(degrees: float) -> bool:
        pose = turned(_ITSELF, pivot, math.radians(degrees))
        if lost_share(take_reading(field, view, pose, None), _FAINT) > _MOST_LOST:
            return False
        (tones, least, most, known), matrix = planes(), cv2.getRotationMatrix2D(middle, degrees, 1)
        after, shown = (cv2.warpAffine(plane, matrix, known.shape[::-1]) for plane in (tones, known))
        differing = (cv2.inRange(after, least, most) == 0) & (shown & known == 255)
        return bool(np.count_nonzero(differing) <= _MOST_CHANGED * view.length)

    return is_unchanged


def lost_share(reading: Reading, weakest: float = _STRONG) -> float:
    """The share of the strong edgels with no edge near.

    Shadows and highlights, which do not turn with a part, change how well edges agree but seldom this.
    """
    return _mark_lost(reading.view.marks, reading.agreement, weakest, np.empty(len(reading.agreement), bool))


def lost_edgels(reading: Reading) -> Bools:
    lost = np.empty(len(reading.agreement), bool)
    _mark_lost(reading.view.marks, reading.agreement, _STRONG, lost)
    return lost


@borrowing_kernel
def _mark_lost(marks: Records, agreement: Floats, weakest: float, lost: Bools) -> float:
    strength, strongest, strong, count = marks[0].strength, 1, 0, 0
    for mark in range(len(lost)):
        strongest = max(strongest, strength[mark])
    for mark in range(len(lost)):
        is_strong = strength[mark] >= weakest * strongest
        lost[mark] = is_strong & (agreement[mark] == 0)
        strong, count = strong + is_strong, count + lost[mark]
    return count / max(strong, 1)


@borrowing_kernel
def _best_rough_turn(field: Field, marks: Records, edgels: int) -> tuple[float, complex, float]:
    """The share, pivot and turn that best lay a view on itself, among a few guesses at the pivot."""
    best, (centroid, boxed), at = (0.0, 0j, 0.0), _middles(marks[0], edgels), place(field, _ITSELF)
    for pivot in (0j, centroid, boxed):
        for turn in _ROUGH_TURNS:
            share = _share_after_turn(field, marks[0], min(_SAMPLE // 2, edgels), at, pivot, turn)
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
    shares = _shares_after_turns(field, view, pose, symmetry.pivot, turns, view.edgels)
    own, clearance, taken = shares[0], np.full(len(turns), np.inf), 0.0
    rivals: list[Pose] = []
    while len(rivals) < _RIVALS:
        apart = _DISTINCT if rivals else _OUT_OF_REACH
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
        apart = apart_if_better if shares[index] > _BETTER * shares[0] else _DISTINCT
        if clearance[index] > apart and (best < 0 or shares[index] > shares[best]):
            best = index
    return best


def _is_allowed(angle: float, limits: Limits) -> bool:
    return abs(math.remainder(angle - limits.angle, math.tau)) <= limits.leeway + 1e-9


def _shares_after_turns(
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
