"""The turns that map a template onto itself, or nearly so."""

import cmath
import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from grouping._typing import Bytes, Floats
from grouping.matching.evidence import take_reading
from grouping.matching.lost import lost_share
from grouping.matching.pose import ITSELF, Limits, Pose, turned
from grouping.matching.turning import best_rough_turn, shares_after_turns
from grouping.matching.views import View

DISTINCT = math.radians(20)  # nearer turns belong to one peak

_ANY_ANGLE = Limits(0.0, math.pi, 1.0, 1.0)
_DEGREES = np.radians(np.arange(360.0))
_ROUGHLY_ALIKE, _ALIKE = 0.55, 0.6  # shares of edgels that agree after a turn, about a rough and a true pivot
_EXACT = 0.88  # and after a symmetric turn that is as good a fit as any
_LEAST_CHORD = 0.1  # a fit that slid back to no turn shows no pivot
_SAMPLE = 64  # edgels that are enough to measure such a share
_CHANGED = 0.33  # of the contrast; highlights and shadows change a pixel by less
_MOST_CHANGED = 0.007  # pixels that a true symmetry may change, per px of edge
_FAINT, _MOST_LOST = 0.42, 0.15  # a true symmetry also leaves few of the fainter edgels without a partner
_ODD_TURNS = (17.0, 29.0, 47.0, 97.0, 163.0)  # degrees; no order up to the highest has all of these
_HIGHEST_ORDER = 72  # finer teeth are under two pixels in the view that checks them


class Symmetry(NamedTuple):
    order: int  # 1 for none; 0 if every turn is one
    pivot: complex  # template px from the template's middle
    near_turns: Floats  # radians: the template is much like itself, but not quite the same
    period: float = math.tau  # radians after which it is exactly the same


NO_SYMMETRY = Symmetry(1, 0j, np.empty(0))


class Turn(NamedTuple):
    """One that lays a template on itself, or on its negative."""

    pivot: complex
    angle: float
    share: float  # of the edges that then agree


def find_turn(coarse: View, make_fine: Callable[[], View], itself: Pose) -> Turn | None:
    """A large turn that lays a view on `itself`. Most templates have none, which the coarse view shows."""
    share, pivot, angle = best_rough_turn(coarse.field, coarse.marks, coarse.edgels, itself)
    if share < _ROUGHLY_ALIKE:
        return None
    pose, fine = turned(itself, pivot, angle), make_fine()
    for view in (coarse, fine, fine):
        reading = take_reading(view.field, view, pose, _ANY_ANGLE)
        pose = reading.pose
    chord = 1 - cmath.rect(1, pose.angle)
    if abs(chord) < _LEAST_CHORD or reading.share < _ALIKE:
        return None
    return Turn(complex(pose.x, pose.y) / chord, pose.angle, reading.share)


def find_symmetry(turn: Turn, fine: View, make_tones: Callable[[], Bytes]) -> Symmetry:
    """All the turns about one's pivot. `make_tones` gives the view's pixels, in colour if it has any."""
    pivot = turn.pivot
    shares = shares_after_turns(fine.field, fine, ITSELF, pivot, _DEGREES, _SAMPLE)
    order, alike = _order(shares, _comparer(fine, make_tones, pivot)), shares >= _ALIKE
    if order == 0:
        return Symmetry(0, pivot, np.empty(0))
    period = 360 // order if turn.share >= _EXACT else 360
    near_turns = _DEGREES[:period][alike[:period]]
    if not (abs(near_turns - math.radians(period / 2)) < math.radians(period / 2) - DISTINCT).any():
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
        pose = turned(ITSELF, pivot, math.radians(degrees))
        if lost_share(take_reading(field, view, pose, None), _FAINT) > _MOST_LOST:
            return False
        (tones, least, most, known), matrix = planes(), cv2.getRotationMatrix2D(middle, degrees, 1)
        after, shown = (cv2.warpAffine(plane, matrix, known.shape[::-1]) for plane in (tones, known))
        differing = (cv2.inRange(after, least, most) == 0) & (shown & known == 255)
        return bool(np.count_nonzero(differing) <= _MOST_CHANGED * view.length)

    return is_unchanged
