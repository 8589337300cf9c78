"""One match per object: an image edge that one match explains is no evidence for another."""

import math

import numpy as np

from grouping._jit import borrowing_kernel
from grouping._typing import Floats
from grouping.matching.field import Field, agrees, place_of, read
from grouping.matching.pose import MIXED, Pose, place, placed
from grouping.matching.views import Marks, View


class Claims:
    """A growing table of the poses of one look."""

    def __init__(self) -> None:
        self._rows = np.empty((32, len(Pose._fields)))
        self._count = 0

    def add(self, pose: Pose) -> None:
        if self._count == len(self._rows):
            self._rows = np.vstack([self._rows, self._rows])
        self._rows[self._count] = pose
        self._count += 1

    def has_near(self, pose: Pose, radius: float, distance: float) -> bool:
        """Whether one of them puts the points within `radius` of the middle about as near as `distance`."""
        return self._count > 0 and has_near(self._rows[: self._count], pose, radius, distance)

    def explain(self, view: View, pose: Pose, weights: Floats) -> float:
        """The share of the view's edgels, at `pose`, that lie on an edge of the template at one of these.

        Edgels count by `weights`, which may be fewer than they.
        """
        if self._count == 0:
            return 0.0
        taken = np.zeros(len(weights), np.float32)
        return _explained(self._rows[: self._count], view.field, view.marks, pose, weights, taken)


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
def _explained(rows: Floats, own: Field, marks: Marks, pose: Pose, weights: Floats, taken: Floats) -> float:
    radius, any_near = math.sqrt(own.left**2 + own.top**2), False
    for row in range(len(rows)):
        dx, dy, angle, scale = pose.x - rows[row, 0], pose.y - rows[row, 1], rows[row, 2], rows[row, 3]
        if dx * dx + dy * dy > (radius * (scale + pose.scale)) ** 2:
            continue
        cos, sin, polarity = math.cos(angle) / scale, math.sin(angle) / scale, rows[row, 4]
        polarity = MIXED if max(polarity, pose.polarity) == MIXED else abs(polarity - pose.polarity)
        relative = Pose(
            dx * cos + dy * sin, dy * cos - dx * sin, pose.angle - angle, pose.scale / scale, polarity
        )
        at, any_near = place(own, relative), True
        for mark in range(len(weights)):
            x, y = placed(at, marks.x[mark], marks.y[mark])
            if agrees(
                read(own.gradient, place_of(own.gradient, x, y)), marks.direction[mark] + at.turn, at.bits
            ):
                taken[mark] = 1
    shared, total = 0.0, 1e-9
    for mark in range(len(weights) * any_near):
        shared, total = shared + taken[mark] * max(weights[mark], 0), total + max(weights[mark], 0)
    return shared / total
