"""The edgels that stand for one view of a template."""

import math

import numpy as np

from grouping._jit import borrowing_kernel, subroutine
from grouping._records import Record, Records, layout, local
from grouping._typing import Ints
from grouping._vectors import LANES, Lanes, add_at, append, counting, gather, load, store
from grouping.matching.field import (
    COS,
    FAINTEST,
    SIN,
    TURN,
    Field,
    Gradient,
    across,
    is_steep,
    nearest,
    ridge_offset,
    strongest_edgels,
)

MOST_MARKS = 1536  # more than almost any view has
PATCHES = 6  # a side: cover is judged patch by patch

# Shuffled, so that any run of them is a fair sample. Those that fill up the last lanes have no strength.
Marks = Record
MARKS = layout(
    x=(np.float32, MOST_MARKS),  # template px from the template's middle
    y=(np.float32, MOST_MARKS),
    worth=(np.float32, MOST_MARKS),  # as evidence: less if it is one of many on a straight line
    direction=(np.uint8, MOST_MARKS),
    strength=(np.uint8, MOST_MARKS),
    patch=(np.uint8, MOST_MARKS),  # which of the PATCHES x PATCHES it lies in
)

_CELLS = 36  # a side, about, and at most 1.5 times that: each cell gives one edgel at most
_WEAKEST = 0.33  # of the strong edges' strength (a sixth of their contrast); below it lie noise and shading
_RAMP, _AS_STEEP = 0.6, 0.9  # a view is a mere ramp if this share of it has this much of their strength
_RAMP_STRIDE = 7  # px between those looked at
_LINE_DIRECTIONS, _LINE_OFFSETS = 32, 128  # the bins in which edgels count as lying on one line
_LINE_WIDTH = 1.75  # px

_CHOICE = layout(places=(np.int32, int(1.5 * _CELLS) ** 2 + LANES), histogram=(np.int32, 256))
_LINES = layout(counts=(np.uint16, _LINE_DIRECTIONS * _LINE_OFFSETS))


def find_marks(field: Field) -> tuple[Records, int, int]:
    """The marks, their count, and about how many px of edges they stand for."""
    marks, cell = np.empty(1, MARKS), max(1, round(math.sqrt(field.gradient.size) / _CELLS))
    count = _find_marks(field, cell, marks)
    return marks, count, count * cell


def subset(marks: Records, chosen: Ints) -> Records:
    some = np.zeros(1, MARKS)
    for name in MARKS.names or ():
        some[name][0, : len(chosen)] = marks[name][0, chosen]
    return some


@borrowing_kernel
def _find_marks(field: Field, cell: int, marks: Records) -> int:
    """The strongest ridge pixel of each cell, less the faint ones."""
    gradient, choice, found = field.gradient, local(_CHOICE), 0
    height, width = gradient.shape
    for top in range(1, height - cell, cell):
        for first in range(1, width - cell, cell * LANES):
            lefts = first + cell * counting()
            place, on_ridge, in_the_clear = strongest_edgels(gradient, top * width + lefts, cell)
            # An edgel beside the border or the mask cannot be placed exactly.
            found = append(choice.places, found, place, on_ridge & in_the_clear & (lefts < width - cell))
    strong = _strong_strength(gradient, choice, found, math.sqrt(gradient.size) / cell)
    if _is_ramp(gradient, strong):
        return 0
    count = min(_keep_shuffled(gradient, choice.places, found, _WEAKEST * strong), MOST_MARKS)
    _describe(field, choice.places, count, marks[0])
    _weigh(marks[0], count, _LINE_WIDTH * field.step)
    return count


@subroutine
def _strong_strength(gradient: Gradient, choice: Record, found: int, side: float) -> int:
    """That of the strong edgels: those that would span the view, of `side` cells, once."""
    for first in range(0, found, LANES):
        add_at(
            choice.histogram, gather(gradient, load(choice.places, first)) >> 8, first + counting() < found
        )
    strong, spanned = 256, 0
    while strong > FAINTEST and spanned < min(side, found / 4):
        strong -= 1
        spanned += choice.histogram[strong]
    return strong


@subroutine
def _is_ramp(gradient: Gradient, strong: int) -> bool:
    least, steep = math.ceil(_AS_STEEP * strong), 0
    for place in range(0, gradient.size, _RAMP_STRIDE):
        steep += int(gradient.flat[place] >> 8 >= least)
    return _RAMP_STRIDE * steep > _RAMP * gradient.size


@subroutine
def _keep_shuffled(gradient: Gradient, places: Ints, found: int, weakest: float) -> int:
    count, state = 0, 1
    for first in range(0, found, LANES):
        place = load(places, first)
        wanted = (gather(gradient, place) >> 8 >= weakest) & (first + counting() < found)
        count = append(places, count, place, wanted)
    for index in range(count):
        state = (state * 1664525 + 1013904223) & 0xFFFFFFFF  # a fixed shuffle: views are reproducible
        other = (state * (index + 1)) >> 32
        places[index], places[other] = places[other], places[index]
    return count


@subroutine
def _describe(field: Field, places: Ints, count: int, marks: Marks) -> None:
    gradient = field.gradient
    height, width = gradient.shape
    for first in range(0, count, LANES):
        place = load(places, first)
        y = place // width
        x, value = place - y * width, gather(gradient, place)
        step, steep = across(gradient, value), is_steep(value)
        before, after = gather(gradient, place - step), gather(gradient, place + step)
        offset = ridge_offset(before >> 8, value >> 8, after >> 8)
        store(marks.x, first, field.left + (x + offset * (1 - steep)) * field.step)
        store(marks.y, first, field.top + (y + offset * steep) * field.step)
        store(marks.direction, first, value)
        store(marks.strength, first, (value >> 8) * (first + counting() < count))
        store(marks.patch, first, int(y * PATCHES / height) * PATCHES + int(x * PATCHES / width))


@subroutine
def _weigh(marks: Marks, count: int, spacing: float) -> None:
    """One chance alignment explains a whole straight edge, so its n edgels are worth only sqrt(n).

    Lines are binned by direction and offset. One may straddle bins, so each edgel joins the nearest 2 x 2.
    """
    lines = local(_LINES).counts
    for first in range(0, count, LANES):
        direction, is_real = load(marks.direction, first), load(marks.strength, first) > 0
        offset = load(marks.x, first) * gather(COS, direction) + load(marks.y, first) * gather(SIN, direction)
        row, column = direction * (_LINE_DIRECTIONS / TURN), offset * (1 / spacing)
        for joined in range(4):
            add_at(lines, _line_bin(row + (joined // 2 - 0.5), column + (joined % 2 - 0.5)), is_real)
        store(marks.worth, first, _line_bin(row, column))  # kept here until all are counted
    for first in range(0, count, LANES):
        on_line = max(gather(lines, int(load(marks.worth, first))), 1)
        store(marks.worth, first, (load(marks.strength, first) > 0) / math.sqrt(on_line))


@subroutine
def _line_bin(row: Lanes, column: Lanes) -> Lanes:
    """Lines far apart may share a bin."""
    return (nearest(row) & _LINE_DIRECTIONS - 1) * _LINE_OFFSETS + (nearest(column) & _LINE_OFFSETS - 1)
