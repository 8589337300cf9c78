"""Poses and shapes. A point is the complex number x + iy, so one product turns and scales it."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from grouping._jit import borrowing_kernel

Complexes = NDArray[np.complexfloating[Any, Any]]


class Poses(NamedTuple):
    """Where objects lie: the point `p` of a model's shape falls on ``centre + axis * p``.

    A shape is centred on 0, and scaled so that the disc of radius 1 is the window that ferns look at.
    So ``abs(axis)`` is the window's radius in pixels, and the angle of `axis` is the object's tilt.
    """

    centre: Complexes  # (n,)
    axis: Complexes  # (n,)

    def pick(self, chosen: Any) -> "Poses":
        return Poses(self.centre[chosen], self.axis[chosen])

    def place(self, shape: Complexes) -> Complexes:
        """The shape at each pose, (n, points)."""
        return self.centre[:, None] + self.axis[:, None] * shape


def fit_poses(points: Complexes, shape: Complexes) -> Poses:
    """`fit_pose` for each row of `points`."""
    fitted = [fit_pose(row, shape) for row in np.ascontiguousarray(points)]
    return Poses(*np.array(fitted, np.complex128).reshape(-1, 2).T.copy())


@borrowing_kernel
def fit_pose(points: Complexes, shape: Complexes) -> tuple[complex, complex]:
    """The centre and axis that lay `shape` nearest to `points`, in which NaN is an unlabelled point."""
    count, spread = 0, 0.0
    point_sum = shape_sum = product = 0j
    for index in range(len(shape)):
        if not math.isnan(points[index].real):
            count += 1
            point_sum += points[index]
            shape_sum += shape[index]
            product += points[index] * shape[index].conjugate()
            spread += abs(shape[index]) ** 2
    share = 1 / count
    axis = (product - point_sum * shape_sum.conjugate() * share) * (
        1 / (spread - abs(shape_sum) ** 2 * share)
    )
    return (point_sum - axis * shape_sum) * share, axis
