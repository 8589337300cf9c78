"""Bare shapes of a few straight edges, which say little about their size."""

from collections.abc import Callable

import numpy as np

from grouping.matching.evidence import Reading
from grouping.matching.field import COS, SIN
from grouping.matching.pose import Limits, Pose, zoomed
from grouping.matching.views import View

_FEW_LINES = 14  # a rectangle has about 10, with its rounded corners; a disc has 16
_SLIDING = 0.25  # how far a zoom moves the edges across themselves, over how far it moves them at all
_STEP = 2.0  # px by which the shape grows between readings
_OVERSHOT = 0.06  # share of the edges, lost at the tips, that shows the size to be passed
_LARGER = 0.35  # the power of its scale that a share is weighed by; past the tips it falls faster


def is_polygon(view: View) -> bool:
    """The squared worths of the edgels on one line add up to 1, so their sum counts the lines."""
    worth = view.of_marks("worth")
    return bool(worth @ worth < _FEW_LINES)


def find_hub(view: View) -> complex | None:
    """The point that nearly all edges run towards, as in a cross or an L. Only their tips fix the size."""
    points = np.c_[view.of_marks("x"), view.of_marks("y")]
    normals = np.c_[COS[view.of_marks("direction")], SIN[view.of_marks("direction")]]
    offsets = (points * normals).sum(axis=1)
    hub = np.linalg.lstsq(normals, offsets)[0]
    across, moved = np.median(abs(offsets - normals @ hub)), np.median(np.hypot(*(points - hub).T))
    return complex(*hub) if across < _SLIDING * moved else None


def stretched_to_tips(
    reading: Reading, hub: complex, extent: float, limits: Limits, read: Callable[[Pose], Reading]
) -> Reading:
    """The largest copy about the hub that fits. Any smaller one lies on the same edges, and so fits too."""
    best = reading
    for step in (_STEP, -_STEP):
        last, scale = reading, reading.pose.scale
        while last.share > best.share - _OVERSHOT:
            scale += step * reading.field.step / extent
            if not limits.smallest <= scale <= limits.largest:
                break
            last = read(zoomed(last.pose, hub, scale))
            best = max(best, last, key=lambda each: each.share * each.pose.scale**_LARGER)
    return best
