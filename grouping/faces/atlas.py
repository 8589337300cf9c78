"""What ferns read: a picture at every searched size, as grey and as edge strength by orientation.

At each level the sought object's window has the same radius in cells, so one set of ferns serves all.
The levels lie one below another, so that a probe is the same offset in memory everywhere.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from grouping._jit import borrowing_kernel
from grouping._threads import map_threads
from grouping._typing import Bytes, Floats, Ints

RADIUS = 8  # cells; the window's radius, which puts a face's eyes 7 cells apart
REACH = 9  # cells; no probe is farther than this from the window's centre
LEVEL_RATIO = 2 ** (1 / 3)  # between the sizes of neighbouring levels; ferns tolerate the 12% between
TURNS = 12  # the angles at which ferns are laid on the picture, 30 degrees apart
ORIENTATIONS = TURNS // 2  # one a turn, so that turning a fern only renumbers its planes
PLANES = 1 + ORIENTATIONS  # grey comes first
BYTE_LANES = 32  # cells that the gate reads at once

_INSET = 4  # cells; the nearest that a window's centre comes to the picture's border
_MARGIN = REACH - _INSET + 2  # cells of repeated border; the filters spoil the outer two
_LEAST_SHRINK = 1.2  # a level is made from an octave at least this much larger, whose blur hides aliasing
_SIZES_KEPT = 4  # of pictures, for which layouts are kept: a video's frames, or a camera's photos, share one
_THREADED_CELLS = 200_000  # a smaller plane is made sooner than a thread wakes
# The cosine and sine, in 64ths, of half the orientations. The others are at right angles to these.
_DIRECTIONS = [(np.int16(cos), np.int16(sin)) for cos, sin in ((64, 0), (55, 32), (32, 55))]


class Atlas(NamedTuple):
    """Windows are centred on a grid of `rows` x `columns` cells at each level."""

    cells: Bytes  # PLANES planes of `plane_size`, each in rows of `stride`
    plane_size: int
    stride: int
    corner: Ints  # (levels,) the index in `cells` of the grid's top left cell
    rows: Ints  # (levels,)
    columns: Ints  # (levels,)
    origin: Floats  # (levels,) the x, and also the y, of that cell in the picture
    pitch: Floats  # (levels,) pixels a cell


def level_pitches(shape: tuple[int, ...], least_radius: float) -> list[float]:
    """Pixels a cell at each level, for windows from `least_radius` pixels up to the whole picture."""
    pitch, pitches = least_radius / RADIUS * math.sqrt(LEVEL_RATIO), []
    while min(shape) / pitch >= 2 * _INSET + 1:
        pitches.append(pitch)
        pitch *= LEVEL_RATIO
    return pitches


def build_atlas(octaves: Sequence[Bytes], pitches: Sequence[float]) -> Atlas:
    """The atlas of a picture, at one or more of its `level_pitches`."""
    empty, levels = _laid_out(tuple(octave.shape for octave in octaves), tuple(pitches))
    planes = np.zeros((PLANES, empty.plane_size), np.uint8)
    grey = planes[0].reshape(-1, empty.stride)
    for octave, factor, place in levels:
        level = cv2.resize(octaves[octave], None, fx=factor, fy=factor)
        cv2.copyMakeBorder(level, _MARGIN, _MARGIN, _MARGIN, _MARGIN, cv2.BORDER_REPLICATE, dst=grey[place])
    _add_orientations(planes, empty.stride)
    return empty._replace(cells=planes.reshape(-1))


class _Level(NamedTuple):
    """How one level is made."""

    octave: int
    factor: float  # by which that octave is resized
    place: tuple[slice, slice]  # its rows and columns in a plane, with its margin


@lru_cache(maxsize=_SIZES_KEPT)
def _laid_out(shapes: tuple[tuple[int, ...], ...], pitches: tuple[float, ...]) -> tuple[Atlas, list[_Level]]:
    """For octaves of these shapes: an atlas that lacks only its cells, and its levels."""
    pitch = np.array(pitches, np.float64)
    octave = np.log2(pitch / _LEAST_SHRINK).astype(np.int64).clip(0, len(shapes) - 1)
    factor = 2**octave / pitch
    height, width = np.rint(np.array(shapes)[octave].T * factor).astype(np.int64)  # as cv2.resize rounds
    stride = max(int(width.max()) + 2 * _MARGIN, BYTE_LANES)
    bottom = (height + 2 * _MARGIN).cumsum()
    top = bottom - height - 2 * _MARGIN
    places = [np.s_[top[k] : bottom[k], : width[k] + 2 * _MARGIN] for k in range(len(pitch))]
    empty = Atlas(
        cells=np.empty(0, np.uint8),
        plane_size=int(bottom[-1]) * stride,
        stride=stride,
        corner=(top + _MARGIN + _INSET) * stride + _MARGIN + _INSET,
        rows=height - 2 * _INSET,
        columns=width - 2 * _INSET,
        origin=(pitch - 2**octave) / 2 + _INSET * pitch,
        pitch=pitch,
    )
    return empty, list(map(_Level, octave.tolist(), factor.tolist(), places))


def _add_orientations(planes: Bytes, stride: int) -> None:
    def fill(orientation: int) -> None:
        sharp = np.zeros((2, planes.shape[1]), np.uint8)
        _edge_strengths(planes[0], stride, *_DIRECTIONS[orientation], sharp[0], sharp[1])
        _blur(sharp[0], stride, planes[1 + orientation])
        _blur(sharp[1], stride, planes[1 + orientation + len(_DIRECTIONS)])

    if planes.shape[1] >= _THREADED_CELLS:
        map_threads(fill, range(len(_DIRECTIONS)))
    else:
        for orientation in range(len(_DIRECTIONS)):
            fill(orientation)


@borrowing_kernel
def _edge_strengths(
    grey: Bytes, stride: int, cos: np.int16, sin: np.int16, first: Bytes, second: Bytes
) -> None:
    """For a direction and its normal: the gradient's size along it, less half its size across it.

    NumPy's functions keep to 16 bits, where operators would widen to 64 and make the vector code slow.
    """
    above, left, right, below = grey, grey[stride - 1 :], grey[stride + 1 :], grey[2 * stride :]
    first, second = first[stride:], second[stride:]
    for cell in range(len(below)):
        dx = np.subtract(np.int16(right[cell]), np.int16(left[cell]))
        dy = np.subtract(np.int16(below[cell]), np.int16(above[cell]))
        along = np.abs(np.add(np.multiply(dx, cos), np.multiply(dy, sin)))
        across = np.abs(np.subtract(np.multiply(dy, cos), np.multiply(dx, sin)))
        first[cell], second[cell] = _excess(along, across), _excess(across, along)


@borrowing_kernel
def _excess(along: np.int16, across: np.int16) -> np.int16:
    """In half grey levels, so that a dim picture has few ties."""
    excess = np.right_shift(np.subtract(along, np.right_shift(across, np.int16(1))), np.int16(5))
    return min(max(excess, np.int16(0)), np.int16(255))


@borrowing_kernel
def _blur(sharp: Bytes, stride: int, blurred: Bytes) -> None:
    """The 3 x 3 binomial filter."""
    above, level, below = sharp, sharp[stride:], sharp[2 * stride :]
    middle = blurred[stride + 1 :]
    for cell in range(len(below) - 2):
        left = above[cell] + 2 * level[cell] + below[cell]
        centre = above[cell + 1] + 2 * level[cell + 1] + below[cell + 1]
        right = above[cell + 2] + 2 * level[cell + 2] + below[cell + 2]
        middle[cell] = np.uint16(left + 2 * centre + right + 8) >> 4


@borrowing_kernel
def nearest_cell(atlas: Atlas, level: int, x: float, y: float) -> int:
    """The index of the window at this level whose centre is nearest to a point of the picture."""
    column = int((x - atlas.origin[level]) / atlas.pitch[level] + 0.5)
    row = int((y - atlas.origin[level]) / atlas.pitch[level] + 0.5)
    column = min(max(column, 0), atlas.columns[level] - 1)
    row = min(max(row, 0), atlas.rows[level] - 1)
    return atlas.corner[level] + row * atlas.stride + column


def probe_offsets(probes: Ints, turns: Ints, atlas: Atlas) -> Ints:
    """For probes (..., 3) of plane, x and y: their offsets (turns, ...) from a window's centre cell."""
    offsets = _offsets(
        probes.astype(np.int8).tobytes(), tuple(turns.tolist()), atlas.plane_size, atlas.stride
    )
    return offsets.reshape(len(turns), *probes.shape[:-1])


@lru_cache(maxsize=2 * _SIZES_KEPT)  # for the gate and for the juries
def _offsets(packed: bytes, turns: tuple[int, ...], plane_size: int, stride: int) -> Ints:
    probes = np.frombuffer(packed, np.int8).reshape(-1, 3)
    offsets = np.empty((len(turns), len(probes)), np.int64)
    _fill_offsets(probes, np.array(turns, np.int64), plane_size, stride, offsets)
    return offsets


@borrowing_kernel
def _fill_offsets(probes: Ints, turns: Ints, plane_size: int, stride: int, offsets: Ints) -> None:
    for index, turn in enumerate(turns):
        cos, sin = math.cos(2 * math.pi * turn / TURNS), math.sin(2 * math.pi * turn / TURNS)
        shift = turn % ORIENTATIONS
        for probe in range(len(probes)):
            plane, x, y = np.int64(probes[probe, 0]), probes[probe, 1], probes[probe, 2]
            if plane:
                plane += shift if plane + shift < PLANES else shift - ORIENTATIONS
            # The extra thousandth sends exact halves the same way on every machine.
            column, row = int(x * cos - y * sin + REACH + 0.501), int(x * sin + y * cos + REACH + 0.501)
            offsets[index, probe] = plane * plane_size + (row - REACH) * stride + column - REACH
