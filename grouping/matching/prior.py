"""The prior that agents draw from: a pose in which one template edgel lies on one image edgel.

Each edgel is described by the gradient's direction at 32 probes around it, in its own frame. The template
edgel whose description best fits an image edgel's fixes position, angle and scale at once.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from grouping._jit import kernel
from grouping._typing import Bytes, Floats, Ints
from grouping._vectors import LANES, add, apart, excess, highest, load, mean, splat, unless
from grouping.matching.field import (
    FAINTEST,
    HALF_TURN,
    TURN,
    Field,
    Gradient,
    across,
    nearest,
    read,
    signed,
    turn_between,
)
from grouping.matching.views import Marks, View

CELL = 4  # px; the strongest edgel of each cell of the image is a sighting
ENTRIES = 96  # edgels indexed in each view

_PROBES = 32  # the second half mirrors the first, which is how reversed contrast looks
_NEAREST, _FARTHEST = 1.8, 7.5  # px from the edgel
_PROBE_WORTH = 31  # for an equal direction, less one for each step of difference; 8 of them fit a byte
_PROBE_COST = 7  # about twice what a probe earns by chance


def _probe_offsets() -> Ints:
    """Per direction of an edgel, the (x, y) of its probes: two opposite spirals."""
    order = np.arange(_PROBES // 2)
    radius = _NEAREST + (_FARTHEST - _NEAREST) * (order / order[-1]) ** 0.8
    spiral = radius * np.exp(1j * order * math.pi * (math.sqrt(5) - 1) / 2)
    turned = np.exp(1j * math.tau * np.arange(TURN) / TURN)[:, None] * np.r_[spiral, -spiral]
    return np.rint(np.stack([turned.real, turned.imag], axis=-1)).astype(np.int8)


_OFFSETS = _probe_offsets()
_REACH = math.ceil(_FARTHEST)


class Sightings(NamedTuple):
    """Edgels of the image, described. They serve every template."""

    x: Ints  # px of the field
    y: Ints
    direction: Bytes
    probes: Bytes  # (sightings, probes): directions relative to the edgel's


class Index(NamedTuple):
    """Edgels of some views of a template, described. View v has entries ``v * ENTRIES`` onwards.

    A view with fewer edgels repeats them.
    """

    x: Floats  # template px from the template's middle
    y: Floats
    direction: Bytes
    probes: Bytes  # (blocks, probes, LANES): a block holds LANES entries side by side
    worth: Bytes  # the same shape; 0 where the template has no edge under the probe
    cost: Bytes  # per entry, what its probes must earn to count at all
    zoom: Floats  # per view


def find_sightings(gradient: Gradient, rows: range, stride: int, phase: int) -> Sightings:
    """The sightings in every `stride`-th cell of some rows of cells."""
    most = len(rows) * (gradient.shape[1] // (CELL * stride) + 1) + 1
    x, y = np.empty(most, np.int32), np.empty(most, np.int32)
    count = _strongest_in_cells(gradient, rows.start, rows.stop, stride, phase, x, y)
    found = Sightings(x[:count], y[:count], np.empty(count, np.uint8), np.empty((count, _PROBES), np.uint8))
    _describe_sightings(gradient, found)
    return found


def make_index(views: Sequence[View]) -> Index:
    entries = len(views) * ENTRIES
    places, codes = np.empty((2, entries), np.float32), np.empty((2, entries), np.uint8)
    tables = np.empty((2, entries // LANES, _PROBES, LANES), np.uint8)
    zoom = np.array([1 / view.field.step for view in views])
    index = Index(places[0], places[1], codes[0], tables[0], tables[1], codes[1], zoom)
    for number, view in enumerate(views):
        _index_view(view.field, view.marks, number * ENTRIES, index, np.zeros(256, np.int64))
    return index


@kernel
def _strongest_in_cells(
    gradient: Gradient, first_row: int, last_row: int, stride: int, phase: int, xs: Ints, ys: Ints
) -> int:
    height, width = gradient.shape
    count = 0
    for row in range(first_row, min(last_row, (height - 1) // CELL)):
        shift = (phase + row * (stride // 2) + row // 2) % stride  # staggered, so no line is always missed
        for column in range(shift, (width - 1) // CELL, stride):
            best = 0
            for down in range(CELL):
                for right in range(CELL):
                    value = gradient[np.uint64(row * CELL + down), np.uint64(column * CELL + right)]
                    best = max(best, signed(value) << 8 | down << 4 | right)
            if best >> 16 < FAINTEST:
                continue
            x, y = column * CELL + (best & 15), row * CELL + (best >> 4 & 15)
            dx, dy = across(best >> 8)
            xs[count], ys[count] = x, y
            count += max(read(gradient, x - dx, y - dy), read(gradient, x + dx, y + dy)) >> 8 <= best >> 16
    return count


@kernel
def _describe_sightings(gradient: Gradient, sightings: Sightings) -> None:
    height, width = gradient.shape
    probes = sightings.probes
    for sighting in range(len(sightings.x)):
        x, y = signed(sightings.x[sighting]), signed(sightings.y[sighting])
        direction = sightings.direction[sighting] = gradient[y, x] & 255
        offsets = _OFFSETS[direction]
        if _REACH <= x < width - _REACH and _REACH <= y < height - _REACH:
            for probe in range(_PROBES):
                value = gradient[np.uint64(y + offsets[probe, 1]), np.uint64(x + offsets[probe, 0])]
                probes[sighting, probe] = value - direction
        else:
            for probe in range(_PROBES):
                beside = read(gradient, x + offsets[probe, 0], y + offsets[probe, 1])
                probes[sighting, probe] = beside - direction


@kernel
def _index_view(field: Field, marks: Marks, first: int, index: Index, histogram: Ints) -> None:
    """Describe a view's strongest edgels."""
    count = len(marks.x)
    for mark in range(count):
        histogram[marks.strength[mark]] += 1
    least, taken = 256, 0
    while taken < min(count, ENTRIES):
        least -= 1
        taken += histogram[least]
    mark = -1
    for entry in range(first, first + ENTRIES):
        while True:
            mark = mark + 1 if mark + 1 < count else 0
            if marks.strength[mark] >= least:
                break
        x, y = (
            nearest((marks.x[mark] - field.left) / field.step),
            nearest((marks.y[mark] - field.top) / field.step),
        )
        direction = index.direction[entry] = marks.direction[mark]
        index.x[entry], index.y[entry] = marks.x[mark], marks.y[mark]
        block, lane, useful = np.uint64(entry // LANES), np.uint64(entry % LANES), 0
        faint = max(FAINTEST, least * 5 // 8)
        for probe in range(_PROBES):
            value = read(field.gradient, x + _OFFSETS[direction, probe, 0], y + _OFFSETS[direction, probe, 1])
            index.probes[block, probe, lane] = value - direction
            index.worth[block, probe, lane] = _PROBE_WORTH * (value >> 8 >= faint)
            useful += value >> 8 >= faint
        index.cost[entry] = useful * _PROBE_COST // 4


@kernel
def best_entry(
    probes: Bytes, sighting: int, mirror: int, index: Index, facing: int, leeway: int
) -> tuple[int, int]:
    """The entry that fits a sighting best, and how well: about 190 at most.

    Only entries within `leeway` of the direction `facing` take part. `mirror` is 1 for reversed contrast.
    """
    seen, best = probes[sighting], 0
    near, far = mirror * (_PROBES // 2), (1 - mirror) * (_PROBES // 2)
    for block in range(len(index.x) // LANES):
        start = block * _PROBES * LANES
        first = _earned(seen, near, index.probes, index.worth, start)
        second = _earned(seen, far, index.probes, index.worth, start + _PROBES // 2 * LANES)
        fit = excess(mean(first, second), load(index.cost, block * LANES))
        barred = excess(apart(load(index.direction, block * LANES), splat(facing)), splat(leeway))
        top = highest(unless(fit, barred))
        best = max(best, (top >> 8) << 16 | block * LANES + (top & 255))
    return best & 0xFFFF, best >> 16


@kernel
def _earned(seen: Bytes, first: int, probes: Bytes, worth: Bytes, start: int) -> object:
    """Half of what 16 probes earn, for each entry of a block."""
    even = odd = splat(0)
    for probe in range(0, _PROBES // 2, 2):
        at = start + probe * LANES
        miss = apart(load(probes, at), splat(seen[np.uint64(first + probe)]))
        even = add(even, excess(load(worth, at), miss))
        miss = apart(load(probes, at + LANES), splat(seen[np.uint64(first + probe + 1)]))
        odd = add(odd, excess(load(worth, at + LANES), miss))
    return mean(even, odd)


@kernel
def turn_of(sightings: Sightings, sighting: int, mirror: int, index: Index, entry: int) -> float:
    """The turn that lays an entry on a sighting, averaged over the probes that agree."""
    block, lane = np.uint64(entry // LANES), np.uint64(entry % LANES)
    total, agreeing = 0, 1
    for probe in range(_PROBES):
        seen = sightings.probes[np.uint64(sighting), np.uint64(probe ^ mirror * (_PROBES // 2))]
        difference = turn_between(signed(seen), signed(index.probes[block, probe, lane]))
        agrees = abs(difference) < index.worth[block, probe, lane] * 2 // 3
        total += difference * agrees
        agreeing += agrees
    rough = signed(sightings.direction[sighting]) - signed(index.direction[entry]) + mirror * HALF_TURN
    return rough + total / agreeing
