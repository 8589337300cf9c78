"""A template as it looks at one size: its gradient, and the edgels that stand for it."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from grouping._jit import kernel
from grouping._typing import Bytes, Floats, Ints
from grouping.matching.field import (
    COS,
    FAINTEST,
    SIN,
    Field,
    Gradient,
    Pyramid,
    across,
    gradient_of,
    ridge_offset,
    signed,
)

SIZES_PER_OCTAVE = 4
PATCHES = 6  # a side: cover is judged patch by patch

_LEVEL_BLUR = 0.5  # px; the standard deviation by which a pyramid level is smoothed
_CELLS = 36  # a side, about: each cell gives one edgel at most
_WEAKEST = 0.42  # of the strong edges' strength (a sixth of their contrast); below it lie noise and shading
_LINE_DIRECTIONS, _LINE_OFFSETS = 16, 32  # the bins in which edgels count as lying on one line


class Marks(NamedTuple):
    """A view's edgels, shuffled so that any run of them is a fair sample."""

    x: Floats  # template px from the template's middle
    y: Floats
    direction: Bytes
    strength: Bytes
    patch: Bytes  # which of the PATCHES x PATCHES it lies in
    weight: Floats  # its worth as evidence: less if it is faint, or one of many on a straight line


class View(NamedTuple):
    field: Field  # placed relative to the template's middle
    marks: Marks
    length: int  # px of edges, about


def resample(pyramid: Pyramid, zoom: float, margin: int) -> Bytes:
    """A picture about its middle at `zoom`, as smooth as a pyramid level of that size would be.

    Its border is repeated for `margin` more pixels.
    """
    full = pyramid.halved(0)
    if zoom == 1:
        return cv2.copyMakeBorder(full, margin, margin, margin, margin, cv2.BORDER_REPLICATE)
    times = max(0, math.ceil(-math.log2(zoom)) - 2)
    source, step = pyramid.halved(times), 1 / (zoom * 2**times)
    if step > 1:
        source = cv2.GaussianBlur(source, (0, 0), _LEVEL_BLUR * math.sqrt(step * step - 1))
    height, width = (max(1, round(side * zoom)) + 2 * margin for side in full.shape)
    left = full.shape[1] / 2 ** (times + 1) - 0.5 - (width - 1) / 2 * step
    top = full.shape[0] / 2 ** (times + 1) - 0.5 - (height - 1) / 2 * step
    flags = cv2.WARP_INVERSE_MAP | (cv2.INTER_LINEAR if step > 1 else cv2.INTER_CUBIC)
    back = np.array([[step, 0, left], [0, step, top]])
    return cv2.warpAffine(source, back, (width, height), flags=flags, borderMode=cv2.BORDER_REPLICATE)


def make_view(grey: Pyramid, known: Pyramid | None, zoom: float, margin: int) -> View:
    """`known` is 255 where the template counts and 0 where it is masked out."""
    pixels = resample(grey, zoom, margin)
    gradient = gradient_of(pixels)
    if known is not None:
        gradient[cv2.erode(resample(known, zoom, margin), None) < 224] = 0
    height, width = pixels.shape
    field = Field(gradient, pixels, (1 - width) / 2 / zoom, (1 - height) / 2 / zoom, 1 / zoom)
    cell = max(1, round(math.sqrt(pixels.size) / _CELLS))
    places = np.empty((height // cell + 1) * (width // cell + 1), np.int64)
    count, strong = _choose_edgels(gradient, cell, places, np.zeros(256, np.int64))
    reals, codes = np.empty((3, count), np.float32), np.empty((3, count), np.uint8)
    marks = Marks(reals[0], reals[1], codes[0], codes[1], codes[2], reals[2])
    _describe_edgels(field, places, marks)
    _weigh_edgels(field, strong, marks, np.zeros(_LINE_DIRECTIONS * _LINE_OFFSETS, np.int64))
    return View(field, marks, count * cell)


@kernel
def _choose_edgels(gradient: Gradient, cell: int, places: Ints, histogram: Ints) -> tuple[int, int]:
    """List the strongest ridge pixel of each cell, shuffled, less the faint ones.

    Returns their count, and the strength of the strong ones: those that would span the view once.
    """
    height, width = gradient.shape
    found = 0
    for top in range(1, height - 1, cell):
        for left in range(1, width - 1, cell):
            best = 0
            for y in range(top, min(top + cell, height - 1)):
                for x in range(left, min(left + cell, width - 1)):
                    best = max(best, _ridge_strength(gradient, x, y) << 32 | y * width + x)
            places[found] = best
            histogram[best >> 32] += 1
            found += best >> 32 >= FAINTEST
    strong, spanned = 256, 0
    while strong > FAINTEST and spanned < min(math.sqrt(gradient.size) / cell, found / 4):
        strong -= 1
        spanned += histogram[strong]
    count, state = 0, 1
    for index in range(found):
        place = places[index]
        if place >> 32 >= _WEAKEST * strong:
            state = (state * 1664525 + 1013904223) & 0xFFFFFFFF  # a fixed shuffle: views are reproducible
            other = (state * (count + 1)) >> 32
            places[count] = places[other]
            places[other] = place & 0xFFFFFFFF
            count += 1
    return count, strong


@kernel
def _ridge_strength(gradient: Gradient, x: int, y: int) -> int:
    """The strength of an inner pixel if it peaks there across its edge, else 0."""
    value = signed(gradient[np.uint64(y), np.uint64(x)])
    dx, dy = across(value)
    before = signed(gradient[np.uint64(y - dy), np.uint64(x - dx)]) >> 8
    after = signed(gradient[np.uint64(y + dy), np.uint64(x + dx)]) >> 8
    inner = gradient[np.uint64(y - dy), np.uint64(x - dx)] != 0
    inner &= gradient[np.uint64(y + dy), np.uint64(x + dx)] != 0
    return (value >> 8) * ((value >> 8 > before) & (value >> 8 >= after) & inner)


@kernel
def _describe_edgels(field: Field, places: Ints, marks: Marks) -> None:
    gradient = field.gradient
    height, width = gradient.shape
    for mark in range(len(marks.x)):
        y = places[mark] // width
        x = places[mark] - y * width
        value = signed(gradient[y, x])
        dx, dy = across(value)
        before, after = signed(gradient[y - dy, x - dx]), signed(gradient[y + dy, x + dx])
        offset = ridge_offset(before >> 8, value >> 8, after >> 8)
        marks.x[mark] = field.left + (x + offset * dx) * field.step
        marks.y[mark] = field.top + (y + offset * dy) * field.step
        marks.direction[mark], marks.strength[mark] = value & 255, value >> 8
        marks.patch[mark] = int(y * PATCHES / height) * PATCHES + int(x * PATCHES / width)


@kernel
def _weigh_edgels(field: Field, strong: int, marks: Marks, lines: Ints) -> None:
    """One chance alignment explains a whole straight edge, so its n edgels are worth only sqrt(n)."""
    radius = math.sqrt(field.left**2 + field.top**2) + field.step
    for mark in range(len(marks.x)):
        lines[_line_of(marks.x[mark] / radius, marks.y[mark] / radius, marks.direction[mark])] += 1
    for mark in range(len(marks.x)):
        sharing = lines[_line_of(marks.x[mark] / radius, marks.y[mark] / radius, marks.direction[mark])]
        marks.weight[mark] = min(1.0, marks.strength[mark] / strong) / math.sqrt(sharing)


@kernel
def _line_of(x: float, y: float, direction: int) -> int:
    """The bin of the line through a point of the unit disc."""
    width = 256 // _LINE_DIRECTIONS
    rounded = (direction + width // 2) // width % _LINE_DIRECTIONS
    offset = x * COS[rounded * width] + y * SIN[rounded * width]
    return rounded * _LINE_OFFSETS + int((offset + 1) * (_LINE_OFFSETS / 2))
