"""A template as it looks at one size: its gradient, and the edgels that stand for it."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from grouping._jit import borrowing_kernel
from grouping._typing import Bytes, Floats, Ints
from grouping.matching.field import (
    COS,
    FAINTEST,
    SIN,
    TURN,
    Field,
    Gradient,
    Pyramid,
    across,
    gradient_of,
    is_steep,
    nearest,
    read,
    ridge_offset,
    strongest_edgel,
)

SIZES_PER_OCTAVE = 4  # leaves a copy within 9% of some view
KNOWN = 224  # of 255; where a resampled mask is lower, masked pixels have leaked in
PATCHES = 6  # a side: cover is judged patch by patch

_SMOOTHING = 1.45  # px of the view: the reach of the bell that smooths like a level of the pyramid
_SHARPNESS = 0.6  # the part of that which a picture already has at its own size
_CELLS = 36  # a side, about: each cell gives one edgel at most
_WEAKEST = 0.33  # of the strong edges' strength (a sixth of their contrast); below it lie noise and shading
_RAMP, _AS_STEEP = 0.6, 0.9  # a view is a mere ramp if this share of it has this much of their strength
_RAMP_STRIDE = 7  # px between those looked at
_LINE_DIRECTIONS, _LINE_OFFSETS = 32, 128  # the bins in which edgels count as lying on one line
_LINE_WIDTH = 1.75  # px


class Marks(NamedTuple):
    """A view's edgels, shuffled so that any run of them is a fair sample."""

    x: Floats  # template px from the template's middle
    y: Floats
    direction: Bytes
    strength: Bytes
    patch: Bytes  # which of the PATCHES x PATCHES it lies in
    worth: Floats  # as evidence: less if it is one of many on a straight line


def new_marks(count: int) -> Marks:
    reals, codes = np.empty((3, count), np.float32), np.empty((3, count), np.uint8)
    return Marks(reals[0], reals[1], codes[0], codes[1], codes[2], reals[2])


@borrowing_kernel
def some_marks(marks: Marks, start: int, stop: int) -> Marks:
    x, y, direction, strength, patch, worth = marks
    part = slice(start, stop)
    return Marks(x[part], y[part], direction[part], strength[part], patch[part], worth[part])


class View(NamedTuple):
    field: Field  # placed relative to the template's middle
    marks: Marks
    length: int  # px of edges, about
    plain: bool  # the template lies on a plain ground
    masked: bool  # its gradient is zero where, and only where, it is masked out


def resample(pyramid: Pyramid, zoom: float, margin: int) -> Bytes:
    """A picture about its middle at `zoom`, as smooth as a pyramid level of that size would be.

    Its border is repeated for `margin` more pixels.
    """
    full = pyramid.halved(0)
    if zoom == 1:
        return cv2.copyMakeBorder(full, margin, margin, margin, margin, cv2.BORDER_REPLICATE)
    times = max(0, math.ceil(-math.log2(zoom)) - 2)
    source, step = pyramid.halved(times), 1 / (zoom * 2**times)
    height, width = (max(1, round(side * zoom)) + 2 * margin for side in full.shape)
    left = full.shape[1] / 2 ** (times + 1) - 0.5 - (width - 1) / 2 * step
    top = full.shape[0] / 2 ** (times + 1) - 0.5 - (height - 1) / 2 * step
    if zoom > 1:
        back, flags = np.array([[step, 0, left], [0, step, top]]), cv2.WARP_INVERSE_MAP | cv2.INTER_CUBIC
        return cv2.warpAffine(source, back, (width, height), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    sums = np.empty(max(source.shape[1], height), np.float32)
    halfway, pixels = np.empty((source.shape[1], height), np.uint8), np.empty((height, width), np.uint8)
    _shrink_rows(source, top, step, sums, halfway)
    _shrink_rows(halfway, left, step, sums, pixels)
    return pixels


@borrowing_kernel
def _shrink_rows(source: Bytes, first: float, step: float, sums: Floats, transposed: Bytes) -> None:
    """Smooth down the columns and keep a row every `step`, written as a column."""
    rows, columns = source.shape
    reach = max(1.0, _SMOOTHING * math.sqrt(step * step - _SHARPNESS))
    for row in range(transposed.shape[1]):
        middle, total = first + row * step, np.float32(0)
        for column in range(columns):
            sums[column] = 0
        for tap in range(math.ceil(middle - reach), math.floor(middle + reach) + 1):
            weight = np.float32((1 - ((tap - middle) / reach) ** 2) ** 2)
            line = source[min(max(tap, 0), rows - 1)]
            for column in range(columns):
                sums[column] += weight * np.float32(line[column])
            total += weight
        for column in range(columns):
            transposed[column, row] = np.int32(sums[column] * (np.float32(1) / total) + np.float32(0.5))


def margin_of(plain: bool) -> int:
    """Pixels added around a view, so that edges near the border count. A plain ground surely goes on."""
    return 2 if plain else 1


def make_view(grey: Pyramid, known: Pyramid | None, zoom: float, plain: bool) -> View:
    """`known` is 255 where the template counts and 0 where it is masked out."""
    margin = margin_of(plain)
    pixels = resample(grey, zoom, margin)
    gradient = gradient_of(pixels)
    if known is not None:
        gradient[1:-1, 1:-1] |= 1
        gradient[cv2.erode(resample(known, zoom, margin), None) < KNOWN] = 0
    height, width = pixels.shape
    field = Field(gradient, pixels, (1 - width) / 2 / zoom, (1 - height) / 2 / zoom, 1 / zoom)
    cell = max(1, round(math.sqrt(pixels.size) / _CELLS))
    places = np.empty((height // cell + 1) * (width // cell + 1), np.int64)
    count = _choose_edgels(gradient, cell, places, np.zeros(256, np.int64))
    marks = new_marks(count)
    _describe_edgels(field, places, marks, np.zeros(_LINE_DIRECTIONS * _LINE_OFFSETS, np.int16))
    return View(field, marks, count * cell, plain, known is not None)


@borrowing_kernel
def _choose_edgels(gradient: Gradient, cell: int, places: Ints, histogram: Ints) -> int:
    """List the strongest ridge pixel of each cell, shuffled, less the faint ones. Returns their count."""
    height, width = gradient.shape
    found = 0
    for top in range(1, height - cell, cell):
        for left in range(1, width - cell, cell):
            place = strongest_edgel(gradient, left, top, cell)
            value = read(gradient, place)
            step = across(gradient, value)
            # An edgel beside the border or the mask cannot be placed exactly.
            usable = (place >= 0) & (read(gradient, place - step) > 0) & (read(gradient, place + step) > 0)
            places[found] = (value >> 8) << 32 | place
            histogram[value >> 8] += usable
            found += usable
    strong, spanned = 256, 0  # the strong edgels are those that would span the view once
    while strong > FAINTEST and spanned < min(math.sqrt(gradient.size) / cell, found / 4):
        strong -= 1
        spanned += histogram[strong]
    steep = 0
    for place in range(0, gradient.size, _RAMP_STRIDE):
        steep += _RAMP_STRIDE * (read(gradient, place) >> 8 >= _AS_STEEP * strong)
    if steep > _RAMP * gradient.size:
        return 0
    count, state = 0, 1
    for index in range(found):
        place = places[index]
        if place >> 32 >= _WEAKEST * strong:
            state = (state * 1664525 + 1013904223) & 0xFFFFFFFF  # a fixed shuffle: views are reproducible
            other = (state * (count + 1)) >> 32
            places[count] = places[other]
            places[other] = place & 0xFFFFFFFF
            count += 1
    return count


@borrowing_kernel
def _describe_edgels(field: Field, places: Ints, marks: Marks, lines: Ints) -> None:
    gradient = field.gradient
    height, width = gradient.shape
    for mark in range(len(marks.x)):
        y = places[mark] // width
        x = places[mark] - y * width
        value = read(gradient, places[mark])
        step, steep = across(gradient, value), is_steep(value)
        before, after = read(gradient, places[mark] - step), read(gradient, places[mark] + step)
        offset = ridge_offset(before >> 8, value >> 8, after >> 8)
        marks.x[mark] = field.left + (x + offset * (1 - steep)) * field.step
        marks.y[mark] = field.top + (y + offset * steep) * field.step
        marks.direction[mark], marks.strength[mark] = value & 255, value >> 8
        marks.patch[mark] = int(y * PATCHES / height) * PATCHES + int(x * PATCHES / width)
    _weigh_edgels(marks, _LINE_WIDTH * field.step, lines)


@borrowing_kernel
def _weigh_edgels(marks: Marks, spacing: float, lines: Ints) -> None:
    """One chance alignment explains a whole straight edge, so its n edgels are worth only sqrt(n).

    Lines are binned by direction and offset. One may straddle bins, so each edgel joins the nearest 2 x 2.
    """
    for mark in range(len(marks.x)):
        direction = marks.direction[mark]
        row = direction * (_LINE_DIRECTIONS / TURN)
        column = (marks.x[mark] * COS[direction] + marks.y[mark] * SIN[direction]) * (1 / spacing)
        for joined in range(4):
            lines[_line_bin(nearest(row - 0.5) + joined // 2, nearest(column - 0.5) + joined % 2)] += 1
        marks.worth[mark] = _line_bin(nearest(row), nearest(column))  # kept here until all are counted
    for mark in range(len(marks.x)):
        marks.worth[mark] = np.float32(1) / np.sqrt(np.float32(max(lines[int(marks.worth[mark])], 1)))


@borrowing_kernel
def _line_bin(row: int, column: int) -> int:
    """Lines far apart may share a bin."""
    return row % _LINE_DIRECTIONS * _LINE_OFFSETS + column % _LINE_OFFSETS
