"""Edgels, described by the gradient's direction at 32 probes around each, in its own frame."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from grouping._jit import borrowing_kernel, inlined
from grouping._typing import Bytes, Ints
from grouping.matching.field import TURN, Gradient, read, signed, strongest_edgel

CELL = 4  # px; the strongest edgel of each cell of the image is a sighting
PROBES = 32  # the second half lies opposite the first, so reversing the contrast swaps the halves

_NEAREST, _FARTHEST = 1.8, 7.5  # px from the edgel
_FRAMES = 64  # directions in which the probes are laid out


def _spirals() -> Ints:
    """Per frame, the (x, y) of the probes."""
    order = np.arange(PROBES // 2)
    radius = _NEAREST + (_FARTHEST - _NEAREST) * (order / order[-1]) ** 0.8
    spiral = radius * np.exp(1j * order * math.pi * (math.sqrt(5) - 1) / 2)
    middles = (np.arange(_FRAMES) + 0.5) / _FRAMES - 0.5 / TURN
    turned = np.exp(1j * math.tau * middles)[:, None] * np.r_[spiral, -spiral]
    return np.rint(np.stack([turned.real, turned.imag], axis=-1)).astype(np.int32)


_SPIRALS = _spirals()


class Sightings(NamedTuple):
    """Edgels of the image, row by row. They serve every template."""

    place: Ints  # flat index in the field
    direction: Bytes
    probes: Bytes  # (sightings, PROBES): directions relative to the edgel's


def find_sightings(gradient: Gradient, rows: range, stride: int) -> Sightings:
    """The sightings in every `stride`-th cell of some rows of cells."""
    width = gradient.shape[1]
    places = np.empty(len(rows) * (width // (CELL * stride) + 1) + 1, np.int64)
    count = _strongest_in_cells(gradient, rows.start, rows.stop, stride, places)
    found = Sightings(places[:count], np.empty(count, np.uint8), np.empty((count, PROBES), np.uint8))
    _describe(gradient, _offsets(width), found)
    return found


@lru_cache(maxsize=64)
def _offsets(width: int) -> Ints:
    return _SPIRALS[..., 0] + _SPIRALS[..., 1] * np.int64(width)


@inlined
def probe_offsets(direction: int) -> Ints:
    """(PROBES, 2): x and y from an edgel of this direction."""
    return _SPIRALS[direction * _FRAMES // TURN]


@borrowing_kernel
def _strongest_in_cells(gradient: Gradient, first_row: int, last_row: int, stride: int, places: Ints) -> int:
    height, width = gradient.shape
    count = 0
    for row in range(first_row, min(last_row, (height - 1) // CELL)):
        shift = int(row * 0.618034 % 1 * stride)  # staggered, so that no line is always missed
        for column in range(shift, (width - 1) // CELL, stride):
            places[count] = strongest_edgel(gradient, column * CELL, row * CELL, signed(CELL))
            count += places[count] >= 0
    return count


@borrowing_kernel
def _describe(gradient: Gradient, offsets: Ints, sightings: Sightings) -> None:
    """A probe past the side of the picture reads the other side: as good as the nothing that is there."""
    for sighting in range(len(sightings.place)):
        place = sightings.place[sighting]
        direction = sightings.direction[sighting] = read(gradient, place) & 255
        around, probes = offsets[direction * _FRAMES // TURN], sightings.probes[sighting]
        for probe in range(PROBES):
            probes[probe] = read(gradient, place + around[probe]) - direction
