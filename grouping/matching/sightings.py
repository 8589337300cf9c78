"""Edgels, described by the gradient's direction at 32 probes around each, in its own frame."""

import math

import numpy as np

from grouping._jit import borrowing_kernel, subroutine
from grouping._records import Record, Records, layout, local
from grouping._typing import Ints
from grouping._vectors import LANES, Lanes, append, counting, gather, load, store
from grouping.matching.field import TURN, Gradient, strongest_edgels

CELL = 4  # px; the strongest edgel of each cell of the image is a sighting
PROBES = 32  # the second half lies opposite the first, so reversing the contrast swaps the halves

# Edgels of the image, row by row. They serve every template.
Sightings = Records
_SIGHTING = layout(
    probes=(np.uint8, PROBES),  # directions relative to the edgel's
    place=np.int32,  # flat index in the field
    direction=np.int32,
)

_NEAREST, _FARTHEST = 1.8, 7.5  # px from the edgel
_FRAMES = 64  # directions in which the probes are laid out
_GOLDEN = (math.sqrt(5) - 1) / 2  # of a step: repeated, it spreads points most evenly
_FOUND = layout(places=(np.int32, LANES))


def _spirals() -> tuple[Ints, Ints]:
    """The x and the y of the probes, frame after frame."""
    order = np.arange(PROBES // 2)
    radius = _NEAREST + (_FARTHEST - _NEAREST) * (order / order[-1]) ** 0.8
    spiral = radius * np.exp(1j * order * math.pi * _GOLDEN)
    middles = (np.arange(_FRAMES) + 0.5) / _FRAMES - 0.5 / TURN
    turned = np.rint(np.exp(1j * math.tau * middles)[:, None] * np.r_[spiral, -spiral])
    return turned.real.astype(np.int32), turned.imag.astype(np.int32)


_SPIRAL_X, _SPIRAL_Y = _spirals()


def find_sightings(gradient: Gradient, rows: range, stride: int) -> Sightings:
    """The sightings in every `stride`-th cell of some rows of cells."""
    sightings = np.empty(len(rows) * (gradient.shape[1] // (CELL * stride) + 1), _SIGHTING)
    return sightings[: _find_sightings(gradient, rows.start, rows.stop, stride, sightings)]


@subroutine
def probe_offsets(direction: int, first: int) -> tuple[Lanes, Lanes]:
    """The x and the y of eight probes, from an edgel of this direction."""
    start = direction * _FRAMES // TURN * PROBES + first
    return load(_SPIRAL_X, start), load(_SPIRAL_Y, start)


@borrowing_kernel
def _find_sightings(
    gradient: Gradient, first_row: int, last_row: int, stride: int, sightings: Sightings
) -> int:
    height, width = gradient.shape
    places, count, columns = local(_FOUND).places, 0, (width - 1) // CELL
    for row in range(first_row, min(last_row, (height - 1) // CELL)):
        shift = int(row * _GOLDEN % 1 * stride)  # staggered, so that no line is always missed
        for first in range(shift, columns, stride * LANES):
            cells = first + stride * counting()
            place, on_ridge, _ = strongest_edgels(gradient, (row * width + cells) * CELL, CELL)
            for index in range(append(places, 0, place, on_ridge & (cells < columns))):
                _describe(gradient, places[index], sightings[count])
                count += 1
    return count


@subroutine
def _describe(gradient: Gradient, place: int, sighting: Record) -> None:
    """A probe past the side of the picture reads the other side: as good as the nothing that is there."""
    direction = int(gradient.flat[place] & 255)
    sighting.place, sighting.direction = place, direction
    for first in range(0, PROBES, LANES):
        x, y = probe_offsets(direction, first)
        store(sighting.probes, first, gather(gradient, place + y * gradient.shape[1] + x) - direction)
