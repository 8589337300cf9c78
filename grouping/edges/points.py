"""Edgels in the form that the kernels read, and the small sums that they all need."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from grouping._jit import borrowing_kernel
from grouping._typing import Array, Bytes, Floats
from grouping.edges.edgels import Edgels

Colour = tuple[float, float, float]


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

    def taken(self, which: Array) -> "Points":
        """The points at these indices."""
        return Points(*(values.take(which, axis=0) for values in self))

    def to_edgels(self, scale: float) -> Edgels:
        """In the pixels of a picture that is `scale` times as large."""
        theta = np.empty(len(self.xy))
        _fill_theta(self.tangent, theta)
        return Edgels(enlarged(self.xy, scale), theta, self.strength)


def enlarged(xy: Floats, scale: float) -> Floats:
    """Working coordinates as those of a picture that is `scale` times as large."""
    return xy if scale == 1 else (xy.astype(np.float64) + 0.5) * scale - 0.5


@borrowing_kernel
def angle_of(x: float, y: float) -> float:
    """``atan2(y, x)`` to 0.0001 radians, several times as fast."""
    ratio = min(abs(x), abs(y)) / max(abs(x), abs(y), 1e-30)
    square = ratio * ratio
    angle = ratio * (0.999214 + square * (-0.321175 + square * (0.146264 - square * 0.038986)))
    angle = math.pi / 2 - angle if abs(y) > abs(x) else angle
    angle = math.pi - angle if x < 0 else angle
    return -angle if y < 0 else angle


@borrowing_kernel
def turn_between(x: float, y: float, to_x: float, to_y: float) -> float:
    """The signed angle from one direction to another."""
    return angle_of(x * to_x + y * to_y, x * to_y - y * to_x)


@borrowing_kernel
def norm(x: float, y: float) -> float:
    """``hypot``, without its slow guard against overflow."""
    return math.sqrt(x * x + y * y)


@borrowing_kernel
def colour_at(pixels: Bytes, x: float, y: float) -> Colour:
    """The nearest pixel of an H x W x 1 or H x W x 3 picture, as red, green and blue."""
    row = np.uint64(min(max(int(y + 0.5), 0), pixels.shape[0] - 1))
    column = np.uint64(min(max(int(x + 0.5), 0), pixels.shape[1] - 1))
    last = np.uint64(pixels.shape[2] - 1)
    red, green, blue = (
        pixels[row, column, 0],
        pixels[row, column, last >> np.uint64(1)],
        pixels[row, column, last],
    )
    return np.float64(red), np.float64(green), np.float64(blue)


@borrowing_kernel
def _fill_theta(tangent: Floats, theta: Floats) -> None:
    for i in range(len(theta)):
        angle = angle_of(np.float64(tangent[i, 0]), np.float64(tangent[i, 1]))
        angle = angle + math.pi if angle < 0 else angle
        theta[i] = angle if angle < math.pi else 0.0
