"""Edgels in the form that the kernels read, and the small sums that they all need."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from grouping._jit import borrowing_kernel, subroutine
from grouping._runs import gather_run, pair
from grouping._typing import Array, Bytes, Floats, Point
from grouping._vectors import LANES, Lanes, Real, batch, gather, in_lanes, store, where
from grouping.edges.edgels import Edgels, unchecked_edgels

Colour = tuple[Real, Real, Real]


class Points(NamedTuple):
    """Oriented points in working pixels. Every array is float32."""

    xy: Floats  # N x 2
    tangent: Floats  # N x 2 unit vectors
    strength: Floats  # levels of contrast, out of 255
    width: Floats  # px: a step's blur (a standard deviation), or a stroke's width

    @staticmethod
    def empty(count: int) -> "Points":
        return Points(*(np.empty(shape, np.float32) for shape in ((count, 2), (count, 2), count, count)))

    @staticmethod
    def joined(parts: Sequence["Points"]) -> "Points":
        return Points(*map(np.concatenate, zip(*parts, strict=True)))

    def first(self, count: int) -> "Points":
        return Points(*(values[:count] for values in self))

    def taken(self, which: Array) -> "Points":
        """The points at these indices."""
        return Points(*(values.take(which, axis=0) for values in self))

    def to_edgels(self, scale: float) -> Edgels:
        """In the pixels of a picture that is `scale` times as large."""
        theta = np.empty(in_lanes(len(self.xy)))
        _fill_theta(self.tangent, theta)
        xy = enlarged(self.xy, scale).astype(np.float64, copy=False)
        return unchecked_edgels(xy, theta[: len(xy)], self.strength.astype(np.float64))


def enlarged(xy: Floats, scale: float) -> Floats:
    """Working coordinates as those of a picture that is `scale` times as large."""
    return xy if scale == 1 else (xy.astype(np.float64) + 0.5) * scale - 0.5


@subroutine
def angle_of(x: Real, y: Real) -> Real:
    """``atan2(y, x)`` to 0.0001 radians, several times as fast."""
    ratio = min(abs(x), abs(y)) / max(max(abs(x), abs(y)), 1e-30)
    square = ratio * ratio
    angle = ratio * (0.999214 + square * (-0.321175 + square * (0.146264 - square * 0.038986)))
    angle = where(abs(y) > abs(x), math.pi / 2 - angle, angle)
    angle = where(x < 0, math.pi - angle, angle)
    return where(y < 0, -angle, angle)


@subroutine
def turn_between(x: Real, y: Real, to_x: Real, to_y: Real) -> Real:
    """The signed angle from one direction to another."""
    return angle_of(x * to_x + y * to_y, x * to_y - y * to_x)


@subroutine
def norm(x: Real, y: Real) -> Real:
    """``hypot``, without its slow guard against overflow."""
    return math.sqrt(x * x + y * y)


@subroutine
def offset(xy: Floats, i: int, j: int) -> Point:
    """From point i to point j."""
    (x, y), (to_x, to_y) = pair(xy, i), pair(xy, j)
    return to_x - x, to_y - y


@subroutine
def step_between(xy: Floats, i: int, j: int) -> float:
    dx, dy = offset(xy, i, j)
    return norm(dx, dy)


@subroutine
def difference(one: Colour, other: Colour) -> Colour:
    return one[0] - other[0], one[1] - other[1], one[2] - other[2]


@subroutine
def dot(one: Colour, other: Colour) -> Real:
    return one[0] * other[0] + one[1] * other[1] + one[2] * other[2]


@subroutine
def colours_at(pixels: Bytes, x: Lanes, y: Lanes) -> Colour:
    """The nearest pixels of an H x W x 1 or H x W x 3 picture, as red, green and blue."""
    height, width, channels = pixels.shape
    pixel = min(max(int(y + 0.5), 0), height - 1) * width + min(max(int(x + 0.5), 0), width - 1)
    return gather(pixels, pixel, 0), gather(pixels, pixel, channels >> 1), gather(pixels, pixel, channels - 1)


@borrowing_kernel
def _fill_theta(tangent: Floats, theta: Floats) -> None:
    for first in range(0, len(tangent), LANES):
        tx, ty = gather_run(tangent, batch(first, len(tangent)), 0, 2)
        angle = angle_of(tx, ty)
        angle += math.pi * (angle < 0)
        store(theta, first, where(angle < math.pi, angle, 0.0))
