"""One match per object: an image edge that one match explains is no evidence for another."""

import math
from array import array

import numpy as np

from grouping._jit import borrowing_kernel
from grouping._records import Records, layout, local
from grouping._typing import Floats
from grouping._vectors import LANES, filled, load, store, total
from grouping.matching.field import Field
from grouping.matching.marks import MOST_MARKS
from grouping.matching.pose import MIXED, Pose, marks_agree, place
from grouping.matching.views import View

_EDGELS = layout(taken=(np.uint8, MOST_MARKS))


class Claims:
    """A growing table of the poses of one look."""

    def __init__(self) -> None:
        self._poses = array("d")

    def add(self, pose: Pose) -> None:
        self._poses.extend(pose)

    def has_near(self, pose: Pose, radius: float, distance: float) -> bool:
        """Whether one of them puts the points within `radius` of the middle about as near as `distance`."""
        return bool(self._poses) and has_near(self._rows(), pose, radius, distance)

    def explain(self, view: View, pose: Pose, weights: Floats) -> float:
        """The share of the view's edgels, at `pose`, that lie on an edge of the template at one of these.

        Edgels count by `weights`, which fill whole lanes and may be fewer than they.
        """
        if not self._poses:
            return 0.0
        return _explained(self._rows(), view.field, view.marks, view.edgels, pose, weights)

    def _rows(self) -> Floats:
        return np.frombuffer(self._poses).reshape(-1, len(Pose._fields))


@borrowing_kernel
def has_near(rows: Floats, pose: Pose, radius: float, distance: float) -> bool:
    for row in range(len(rows)):
        x, y, angle, scale, mirror = rows[row, 0], rows[row, 1], rows[row, 2], rows[row, 3], rows[row, 4]
        shift = (x - pose.x) ** 2 + (y - pose.y) ** 2
        if shift < distance**2 and (mirror == pose.polarity or mirror == MIXED):
            chord = scale**2 + pose.scale**2 - 2 * scale * pose.scale * math.cos(angle - pose.angle)
            if shift + chord * radius**2 < distance**2:
                return True
    return False


@borrowing_kernel
def _explained(rows: Floats, own: Field, marks: Records, edgels: int, pose: Pose, weights: Floats) -> float:
    radius, taken, end = math.sqrt(own.left**2 + own.top**2), local(_EDGELS).taken, min(edgels, len(weights))
    for row in range(len(rows)):
        dx, dy, angle, scale = pose.x - rows[row, 0], pose.y - rows[row, 1], rows[row, 2], rows[row, 3]
        if dx * dx + dy * dy > (radius * (scale + pose.scale)) ** 2:
            continue
        cos, sin, polarity = math.cos(angle) / scale, math.sin(angle) / scale, rows[row, 4]
        polarity = MIXED if max(polarity, pose.polarity) == MIXED else abs(polarity - pose.polarity)
        relative = Pose(
            dx * cos + dy * sin, dy * cos - dx * sin, pose.angle - angle, pose.scale / scale, polarity
        )
        at = place(own, relative)
        for first in range(0, end, LANES):
            store(taken, first, load(taken, first) | marks_agree(own.gradient, marks[0], first, at))
    shared = all_weight = filled(0.0)
    for first in range(0, end, LANES):
        weight = load(weights, first) * (load(marks[0].strength, first) > 0)
        shared, all_weight = shared + load(taken, first) * weight, all_weight + weight
    return total(shared) / (total(all_weight) + 1e-9)
