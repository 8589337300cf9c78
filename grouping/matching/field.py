"""The front end: a picture's gradient at any level of its pyramid, in two bytes a pixel."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from grouping._jit import kernel
from grouping._typing import Bytes

TURN = 256  # directions are bytes
HALF_TURN = TURN // 2
TOLERANCE = 16  # between directions that agree
STRENGTH_GAIN = 15.0  # strength = 15 sqrt(contrast): fine steps for faint edges, and a rounder ridge
FAINTEST = 26  # strength; a step of 3 grey levels, below which rounding decides the direction

# The unit vector of each direction.
COS = np.cos(np.arange(TURN) * (math.tau / TURN)).astype(np.float32)
SIN = np.sin(np.arange(TURN) * (math.tau / TURN)).astype(np.float32)

# In a kernel, `int` leaves an unsigned value unsigned, and its differences would wrap.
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


@kernel
def _fill_gradient(pixels: Bytes, gradient: Gradient) -> None:
    """Scharr's operator, scaled so that a sharp step gives its own contrast."""
    side, middle, gain = np.float32(3 / 16), np.float32(10 / 16), np.float32(STRENGTH_GAIN)
    for y in range(1, pixels.shape[0] - 1):
        up, row, down, out = pixels[y - 1], pixels[y], pixels[y + 1], gradient[y]
        for x in range(pixels.shape[1] - 2):
            falling, rising = _minus(down[x + 2], up[x]), _minus(up[x + 2], down[x])
            dx = side * (falling + rising) + middle * _minus(row[x + 2], row[x])
            dy = side * (falling - rising) + middle * _minus(down[x + 1], up[x + 1])
            strength = np.int32(gain * np.sqrt(np.sqrt(dx * dx + dy * dy)) + np.float32(0.5))
            out[x + 1] = (strength << 8) | _direction(dx, dy)


@kernel
def _minus(a: np.uint8, b: np.uint8) -> np.float32:
    return np.float32(np.int32(np.int32(a) - np.int32(b)))


@kernel
def _direction(dx: np.float32, dy: np.float32) -> np.int32:
    """atan2 in 256ths of a turn. A cubic is good to a fifth of a step, and compiles to vector code."""
    ratio = (abs(dy) - abs(dx)) / (abs(dy) + abs(dx) + np.float32(1e-6))
    angle = np.float32(32) + ratio * (np.float32(39.7) - np.float32(7.8) * ratio * ratio)
    angle = np.float32(HALF_TURN) - angle if dx < 0 else angle
    angle = np.float32(TURN) - angle if dy < 0 else angle
    return np.int32(np.int32(angle + np.float32(0.5)) & 255)


@kernel
def read(gradient: Gradient, x: int, y: int) -> int:
    """The gradient at a pixel; zero outside."""
    column, row = np.uint64(x), np.uint64(y)
    inside = (column < np.uint64(gradient.shape[1])) & (row < np.uint64(gradient.shape[0]))
    return signed(gradient[row, column]) if inside else 0


@kernel
def agrees(value: int, direction: int) -> bool:
    """Symmetry–proximity at zero range, in bytes: the gradient `value` is an edge of this direction."""
    return ((value - direction + TOLERANCE) & 255 <= 2 * TOLERANCE) & (value >= FAINTEST << 8)


@kernel
def nearest(value: float) -> int:
    """The nearest whole number, for values over -1024. Cheaper than `round`."""
    return int(value + 1024.5) - 1024


@kernel
def turn_between(direction: int, other: int) -> int:
    """From `other` to `direction`, in [-128, 128). Only the low bytes count."""
    return ((direction - other + HALF_TURN) & 255) - HALF_TURN


@kernel
def across(direction: int) -> tuple[int, int]:
    """The step along a row or a column, whichever crosses an edge of this direction more squarely."""
    steep = ((direction + TURN // 8) >> 6) & 1
    return 1 - steep, steep


@kernel
def ridge_offset(before: int, peak: int, after: int) -> float:
    """Where a parabola through three strengths peaks, in steps from the middle one."""
    return 0.5 * (after - before) / max(2 * peak - before - after, 1)
