"""Bare shapes of a few straight edges, which say little about their size."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from grouping.matching.evidence import Reading
from grouping.matching.field import COS, SIN
from grouping.matching.pose import Limits, Pose, zoomed
from grouping.matching.views import View

_FEW_LINES = 14  # a rectangle has about 10, with its rounded corners; a disc has 16
_SLIDING = 0.25  # how far a zoom moves the edges across themselves, over how far it moves them at all
_STEP = 1.5  # px by which the farthest tip moves between readings
_MOST_STRETCHED = 2.0  # times; bounds the work on lines that never end
_OVERSHOT = 0.06  # share of the edges, lost at the tips, that shows the size to be passed
_LARGER = 0.35  # the power of its scale that a share is weighed by; past the tips it falls faster


def is_polygon(view: View) -> bool:
    """The squared worths of the edgels on one line add up to 1, so their sum counts the lines."""
    worth = view.of_marks("worth")
    return bool(worth @ worth < _FEW_LINES)


class Hub(NamedTuple):
    """The point that nearly all edges run towards, as in a cross or an L. A zoom about it hardly shows."""

    place: complex  # template px from the template's middle
    reach: float  # template px to the farthest edge
    has_tips: bool  # or else its lines run out of the template, as in a crop of a grid


def find_hub(view: View, has_tips: bool) -> Hub | None:
    points = np.c_[view.of_marks("x"), view.of_marks("y")]
    normals = np.c_[COS[view.of_marks("direction")], SIN[view.of_marks("direction")]]
    offsets = (points * normals).sum(axis=1)
    place = np.linalg.lstsq(normals, offsets)[0]
    across, radii = abs(offsets - normals @ place), np.hypot(*(points - place).T)
    if len(radii) and np.median(across) < _SLIDING * np.median(radii):
        return Hub(complex(*place), float(radii.max()), has_tips)
    return None


def stretched_to_tips(hub: Hub, reading: Reading, limits: Limits, read: Callable[[Pose], Reading]) -> Reading:
    """The largest copy that fits. Any smaller one lies on the same edges, and so fits too."""
    best, start = reading, reading.pose.scale
    for step in (_STEP, -_STEP):
        last, scale = reading, start
        while _weighed(last) > (1 - _OVERSHOT) * _weighed(best):
            scale += step * reading.field.step / hub.reach
            if not limits.smallest <= scale <= min(limits.largest, _MOST_STRETCHED * start):
                break
            last = read(zoomed(last.pose, hub.place, scale))
            best = max(best, last, key=_weighed)
    return best


def _weighed(reading: Reading) -> float:
    return reading.share * reading.pose.scale**_LARGER
