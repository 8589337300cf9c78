"""The front end: a picture's gradient in two bytes a pixel, and how kernels read it."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from grouping._jit import borrowing_kernel, subroutine
from grouping._typing import Bytes
from grouping._vectors import LANES, Lanes, filled, gather, load, store, where

TURN = 256  # directions are bytes
HALF_TURN = TURN // 2
TOLERANCE = 16  # between directions that agree
STRENGTH_GAIN = 15.0  # strength = 15 sqrt(contrast): fine steps for faint edges, and a rounder ridge
FAINTEST = 26  # strength; a step of 3 grey levels, below which rounding decides the direction

NOWHERE = -(1 << 30)  # a flat index that no step brings inside a picture

# The unit vector of each direction.
COS = np.cos(np.arange(TURN) * (math.tau / TURN)).astype(np.float32)
SIN = np.sin(np.arange(TURN) * (math.tau / TURN)).astype(np.float32)

# H x W: 256 * strength + direction (towards the light side). The border is 0, so a `gather` outside reads 0.
Gradient = NDArray[np.uint16]


class Field(NamedTuple):
    """A gradient, and where it lies in the full-sized picture."""

    gradient: Gradient
    pixels: Bytes  # what it was taken from
    left: float  # x of its first column
    top: float  # y of its first row
    step: float  # full-sized pixels from one of its pixels to the next


def gradient_of(pixels: Bytes) -> Gradient:
    gradient = np.empty(pixels.shape, np.uint16)
    _fill_gradient(pixels, gradient)
    return gradient


@borrowing_kernel
def _fill_gradient(pixels: Bytes, gradient: Gradient) -> None:
    """Scharr's operator, along the picture as if it were one row. Then the border is cleared."""
    height, width = pixels.shape
    first, last = width + 1, pixels.size - width - 1 - LANES
    if last >= first:
        dx, dy = _scharr(pixels, first)
        for start in range(first, last + LANES, LANES):
            ahead = _scharr(pixels, min(start + LANES, last))  # overlaps the slow division and root
            store(gradient, min(start, last), _polar(dx, dy))
            dx, dy = ahead
    for y in range(height):
        is_inner = 0 < y < height - 1 and last >= first
        for x in range(0, width, max(width - 1, 1) if is_inner else 1):
            gradient[y, x] = 0


@subroutine
def _scharr(pixels: Bytes, at: int) -> tuple[Lanes, Lanes]:
    width = pixels.shape[1]
    falling = load(pixels, at + width + 1) - load(pixels, at - width - 1)
    rising = load(pixels, at - width + 1) - load(pixels, at + width - 1)
    dx = 3 * (falling + rising) + 10 * (load(pixels, at + 1) - load(pixels, at - 1))
    dy = 3 * (falling - rising) + 10 * (load(pixels, at + width) - load(pixels, at - width))
    return float(dx), float(dy)


@subroutine
def _polar(dx: Lanes, dy: Lanes) -> Lanes:
    """Strength and direction, from a Scharr response, which is 16 times a sharp step's contrast.

    Short polynomials stand in for hypot and atan2, within a fifth of a step.
    """
    both = abs(dy) + abs(dx)
    ratio = (abs(dy) - abs(dx)) / (both + 1e-5)  # the tangent of the angle from the diagonal
    square = ratio * ratio
    length = both * (0.7075 + square * (0.3431 - 0.0512 * square))
    angle = TURN / 8 + 0.5 + ratio * (39.7 - 7.8 * square)
    angle = where(dx < 0, HALF_TURN + 1 - angle, angle)
    angle = where(dy < 0, TURN + 1 - angle, angle)
    strength = min(int(STRENGTH_GAIN / 4 * math.sqrt(length) + 0.5), 255)  # a crisp diagonal may give 257
    return strength << 8 | int(angle) & 255


@subroutine
def place_of(gradient: Gradient, x: Lanes, y: Lanes) -> Lanes:
    """The flat index of the pixel nearest a point, or one outside the array if there is none."""
    column, width = int(x + 0.5), gradient.shape[1]
    return where((column >= 0) & (column < width), int(y + 0.5) * width + column, NOWHERE)


@subroutine
def agrees(value: Lanes, direction: Lanes, bits: int) -> Lanes:
    """Symmetry–proximity at zero range, in bytes: the gradient `value` is an edge of this direction."""
    return ((value - direction + TOLERANCE) & bits <= 2 * TOLERANCE) & (value >= FAINTEST << 8)


@subroutine
def nearest(value: Lanes) -> Lanes:
    """The nearest whole number, for values over -4096. Cheaper than `round`."""
    return int(value + 4096.5) - 4096


@subroutine
def is_steep(direction: Lanes) -> Lanes:
    """1 if a column crosses an edge of this direction more squarely than a row does, else 0."""
    return (direction + TURN // 8) >> 6 & 1


@subroutine
def across(gradient: Gradient, direction: Lanes) -> Lanes:
    """The flat step along the row or the column that crosses an edge of this direction."""
    return 1 + is_steep(direction) * (gradient.shape[1] - 1)


@subroutine
def strongest_edgels(gradient: Gradient, corners: Lanes, side: int) -> tuple[Lanes, Lanes, Lanes]:
    """Per square: the flat index of its strongest pixel, whether that lies on the ridge of an edge, and
    whether the gradient is known on both sides of it. Of equals, as across a crisp edge, the first counts."""
    strength, place = filled(0), corners
    for row in range(side):
        for offset in range(row * gradient.shape[1], row * gradient.shape[1] + side):
            its = gather(gradient, corners + offset) >> 8
            strength, place = max(strength, its), where(its > strength, corners + offset, place)
    step = across(gradient, gather(gradient, place))
    before, after = gather(gradient, place - step), gather(gradient, place + step)
    on_ridge = (strength >= FAINTEST) & (strength > before >> 8) & (strength >= after >> 8)
    return place, on_ridge, min(before, after) > 0


@subroutine
def ridge_offset(before: Lanes, peak: Lanes, after: Lanes) -> Lanes:
    """Where a parabola through three strengths peaks, in steps from the middle one."""
    return 0.5 * (after - before) / max(2 * peak - before - after, 1)
