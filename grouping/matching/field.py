"""The front end: a picture's gradient at any level of its pyramid, in two bytes a pixel."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from grouping._jit import borrowing_kernel
from grouping._typing import Bytes

TURN = 256  # directions are bytes
HALF_TURN = TURN // 2
TOLERANCE = 16  # between directions that agree
STRENGTH_GAIN = 15.0  # strength = 15 sqrt(contrast): fine steps for faint edges, and a rounder ridge
FAINTEST = 26  # strength; a step of 3 grey levels, below which rounding decides the direction

_NOWHERE = 1 << 40

# The unit vector of each direction.
COS = np.cos(np.arange(TURN) * (math.tau / TURN)).astype(np.float32)
SIN = np.sin(np.arange(TURN) * (math.tau / TURN)).astype(np.float32)

# In a kernel, `int` leaves an unsigned value unsigned, and its differences would wrap.
# It also keeps a constant argument from compiling a copy of the kernel that it is passed to.
signed: Callable[[Any], int] = np.int64  # type: ignore[assignment]

Gradient = NDArray[np.uint16]  # H x W: 256 * strength + direction (towards the light side); 0 on the border


class Field(NamedTuple):
    """A gradient, and where it lies in the full-sized picture."""

    gradient: Gradient
    pixels: Bytes  # what it was taken from
    left: float  # x of its first column
    top: float  # y of its first row
    step: float  # full-sized pixels from one of its pixels to the next


class Pyramid:
    """A grey picture at sizes that halve. Levels are made when first needed."""

    def __init__(self, grey: Bytes, left: int = 0, top: int = 0) -> None:
        self.left, self.top = left, top
        self._halves = {0: grey}
        self._fields: dict[int, Field] = {}

    def halved(self, times: int) -> Bytes:
        """Means of square blocks. Pixel i lies at ``(i + 0.5) * 2**times - 0.5``."""
        if times not in self._halves:
            larger = self.halved(times - 1)
            height, width = max(1, larger.shape[0] // 2), max(1, larger.shape[1] // 2)
            even = larger[: 2 * height, : 2 * width]
            self._halves[times] = cv2.resize(even, (width, height), interpolation=cv2.INTER_AREA)
        return self._halves[times]

    def field(self, level: int) -> Field:
        """The whole of one level."""
        if level not in self._fields:
            self._fields[level] = self._part(level, slice(0, None), slice(0, None))
        return self._fields[level]

    def window(self, level: int, x: float, y: float, half_width: float, half_height: float) -> Field:
        """At least the part of one level that lies in a box, given in full-sized pixels."""
        if level in self._fields:
            return self._fields[level]
        height, width = self._halves[0].shape
        rows = _span(y - self.top, half_height, height, level)
        return self._part(level, rows, _span(x - self.left, half_width, width, level))

    def _part(self, level: int, rows: slice, columns: slice) -> Field:
        # Block means are fast but alias, so the last halving is a Gaussian one.
        times = max(level - 1, 0)
        source = self.halved(times)[rows, columns]
        pixels = cv2.pyrDown(source) if level else np.ascontiguousarray(source)
        left = self.left + (columns.start + 0.5) * 2**times - 0.5
        top = self.top + (rows.start + 0.5) * 2**times - 0.5
        return Field(gradient_of(pixels), pixels, left, top, 2.0**level)


def _span(middle: float, reach: float, length: int, level: int) -> slice:
    """The rows or columns of the level's source that a range covers; never empty."""
    margin = 6  # px of the level: the filters' own reach, and the fit's search along a normal
    first = max(0, min(int(middle - reach) >> level, length >> level) - margin)
    last = max(first + 1, (int(middle + reach) >> level) + margin + 1)
    return slice(2 * first, 2 * last) if level else slice(first, last)


def gradient_of(pixels: Bytes) -> Gradient:
    gradient = np.zeros(pixels.shape, np.uint16)
    _fill_gradient(pixels, gradient)
    return gradient


@borrowing_kernel
def _fill_gradient(pixels: Bytes, gradient: Gradient) -> None:
    """Scharr's operator, scaled so that a sharp step gives its own contrast."""
    side, middle = np.float32(3 / 16), np.float32(10 / 16)
    for y in range(1, pixels.shape[0] - 1):
        up, row, down, out = pixels[y - 1], pixels[y], pixels[y + 1], gradient[y]
        for x in range(pixels.shape[1] - 2):
            falling, rising = _minus(down[x + 2], up[x]), _minus(up[x + 2], down[x])
            dx = side * (falling + rising) + middle * _minus(row[x + 2], row[x])
            dy = side * (falling - rising) + middle * _minus(down[x + 1], up[x + 1])
            out[x + 1] = _polar(dx, dy)


@borrowing_kernel
def _minus(a: np.uint8, b: np.uint8) -> np.float32:
    return np.float32(np.int32(np.int32(a) - np.int32(b)))


@borrowing_kernel
def _polar(dx: np.float32, dy: np.float32) -> np.int32:
    """Strength and direction. Short polynomials stand in for hypot and atan2, within a fifth of a step."""
    f = np.float32
    total = abs(dy) + abs(dx)
    ratio = (abs(dy) - abs(dx)) / (total + f(1e-6))  # the tangent of the angle from the diagonal
    square = ratio * ratio
    length = total * (f(0.7075) + square * (f(0.3431) - f(0.0512) * square))
    angle = f(TURN / 8 + 0.5) + ratio * (f(39.7) - f(7.8) * square)
    angle = f(HALF_TURN + 1) - angle if dx < 0 else angle
    angle = f(TURN + 1) - angle if dy < 0 else angle
    strength = np.int32(f(STRENGTH_GAIN) * np.sqrt(length) + f(0.5))
    return np.int32(strength << 8 | np.int32(angle) & 255)


@borrowing_kernel
def place_of(gradient: Gradient, x: float, y: float) -> int:
    """The flat index of the pixel nearest a point, or one far outside the array if there is none."""
    column, width = int(x + 0.5), gradient.shape[1]
    return int(y + 0.5) * width + column + (np.uint64(column) >= np.uint64(width)) * _NOWHERE


@borrowing_kernel
def read(gradient: Gradient, place: int) -> int:
    """The gradient at a flat index. Outside the array it is that of the last pixel, which is zero."""
    return signed(gradient.flat[signed(min(np.uint64(place), np.uint64(gradient.size - 1)))])


@borrowing_kernel
def agrees(value: int, direction: int, bits: int) -> bool:
    """Symmetry–proximity at zero range, in bytes: the gradient `value` is an edge of this direction."""
    return ((value - direction + TOLERANCE) & bits <= 2 * TOLERANCE) & (value >= FAINTEST << 8)


@borrowing_kernel
def nearest(value: float) -> int:
    """The nearest whole number, for values over -65536. Cheaper than `round`."""
    return int(value + 65536.5) - 65536


@borrowing_kernel
def turn_between(direction: int, other: int) -> int:
    """From `other` to `direction`, in [-128, 128). Only the low bytes count."""
    return ((direction - other + HALF_TURN) & 255) - HALF_TURN


@borrowing_kernel
def is_steep(direction: int) -> int:
    """1 if a column crosses an edge of this direction more squarely than a row does, else 0."""
    return (direction + TURN // 8) >> 6 & 1


@borrowing_kernel
def across(gradient: Gradient, direction: int) -> int:
    """The flat step along the row or the column that crosses an edge of this direction."""
    return 1 + is_steep(direction) * (gradient.shape[1] - 1)


@borrowing_kernel
def strongest_edgel(gradient: Gradient, left: int, top: int, side: int) -> int:
    """The flat index of the strongest pixel in a square, or -1 unless that lies on the ridge of an edge."""
    width, best = gradient.shape[1], 0
    for y in range(top, top + side):
        for place in range(y * width + left, y * width + left + side):
            best = max(best, signed(gradient.flat[place]) << 32 | place)
    place, strength, step = best & 0xFFFFFFFF, best >> 40, across(gradient, best >> 32)
    before, after = read(gradient, place - step), read(gradient, place + step)
    peaks = (strength >= FAINTEST) & (strength > before >> 8) & (strength >= after >> 8)
    return place if peaks else -1


@borrowing_kernel
def ridge_offset(before: int, peak: int, after: int) -> float:
    """Where a parabola through three strengths peaks, in steps from the middle one."""
    return 0.5 * (after - before) / max(2 * peak - before - after, 1)
