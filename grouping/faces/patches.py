"""A square patch of a picture, at any pose, described by its edges' directions on a grid of cells."""

import math
from typing import NamedTuple

import numpy as np

from grouping._jit import borrowing_kernel, subroutine
from grouping._typing import Floats, Ints
from grouping._vectors import LANES, Lanes, filled, load, store
from grouping.faces.pose import Poses
from grouping.faces.pyramid import Pyramids

GRID = 8  # cells a side
_CELL = 4  # samples a side
SIDE = GRID * _CELL
_BORDERED = SIDE + 2  # samples a side with the border that gradients need
_DIRECTIONS = 8
_DIAGONAL = math.sqrt(2)
_LAYERS = _DIRECTIONS + 1  # the last is brightness
_CELLS = GRID * GRID
FEATURES = _LAYERS * _CELLS  # layer by layer, each row by row

_FRACTION_BITS = 16  # of a position in fixed point
_ONE = 1 << _FRACTION_BITS
_OCTAVE_BIAS = 0.4  # octaves; samples lie 0.75 to 1.5 pixels apart in the octave that is read
_SHARED_ENERGY = 0.25  # of the patch's mean edge strength, added to each cell's so that flat cells stay quiet
_QUIET = 4.0  # summed grey levels; keeps a blank patch from dividing by zero
_BRIGHTNESS_SPAN = 4  # mean deviations that make 1, so that brightness varies about as much as edges do
# How much each of the 2 * _CELL samples around a cell's centre counts in it.
_TENT = (1 - np.abs(np.arange(2 * _CELL) - _CELL + 0.5) / _CELL).astype(np.float32)

_Band = tuple[Floats, np.float32]  # a row of `PatchWork.bands`, and the weight of one row of samples in it


class PatchWork(NamedTuple):
    """Work space, in the order of use."""

    patch: Floats
    bands: Floats  # for each row of cells, its rows of samples pooled, layer by layer
    energy: Floats  # each cell's edge strength
    gain: Floats  # what its edges are multiplied by


def new_patch_work() -> PatchWork:
    return PatchWork(
        patch=np.empty((_BORDERED, _BORDERED), np.float32),
        bands=np.empty((GRID, _LAYERS * SIDE), np.float32),
        energy=np.empty((GRID, GRID), np.float32),
        gain=np.empty(_CELLS, np.float32),
    )


def describe(pyramids: Pyramids, pictures: Ints, poses: Poses) -> Floats:
    """`describe_patch` at each pose, in the given pictures: (n, FEATURES)."""
    features = np.empty((len(pictures), FEATURES), np.float32)
    _describe_each(pyramids, pictures, poses, new_patch_work(), features)
    return features


@borrowing_kernel
def _describe_each(
    pyramids: Pyramids, pictures: Ints, poses: Poses, work: PatchWork, features: Floats
) -> None:
    for index in range(len(pictures)):
        centre, axis = poses.centre[index], poses.axis[index]
        describe_patch(pyramids, pictures[index], centre, axis, work, features[index])


@borrowing_kernel
def describe_patch(
    pyramids: Pyramids, picture: int, centre: complex, axis: complex, work: PatchWork, features: Floats
) -> None:
    """The features of the square from -1 - i to 1 + i at a pose."""
    sample_patch(pyramids, picture, centre, axis * (2 / SIDE), work.patch)
    _pool_rows(work.patch, work.bands)
    _pool_columns(work.bands, features)
    _normalise_edges(features, work.energy, work.gain)
    _normalise_brightness(features[_DIRECTIONS * _CELLS :])


@borrowing_kernel
def sample_patch(pyramids: Pyramids, picture: int, centre: complex, step: complex, patch: Floats) -> None:
    """Fill a square with bilinear samples, one `step` apart along its rows. The picture's border repeats."""
    finest, coarsest = pyramids.first[picture], pyramids.first[picture + 1] - 1
    octave = finest
    while octave < coarsest and abs(step) >= 2 ** (1 - _OCTAVE_BIAS):
        octave, centre, step = octave + 1, centre * 0.5, step * 0.5
    pixels = pyramids.pixels[pyramids.start[octave] :]
    width, height = pyramids.width[octave], pyramids.height[octave]
    corner = centre - step * (1 + 1j) * ((len(patch) - 1) / 2)
    # Positions are in fixed point, and stop just short of the last pixel, which is then a neighbour.
    step_x, step_y = int(step.real * _ONE), int(step.imag * _ONE)
    last_x, last_y = max((width - 1) * _ONE - 1, 0), max((height - 1) * _ONE - 1, 0)
    right, down = np.uint64(width > 1), np.uint64(width * (height > 1))
    for row in range(len(patch)):
        x, y = int(corner.real * _ONE) - row * step_y, int(corner.imag * _ONE) + row * step_x
        samples = patch[row]
        end_x, end_y = x + len(samples) * step_x, y + len(samples) * step_y
        inside = min(x, y, end_x, end_y) >= 0 and max(x, end_x) <= last_x and max(y, end_y) <= last_y
        for column in range(len(samples)):
            near_x, near_y = (x, y) if inside else (min(max(x, 0), last_x), min(max(y, 0), last_y))
            at = np.uint64((near_y >> _FRACTION_BITS) * width + (near_x >> _FRACTION_BITS))
            upper = _between(np.int64(pixels[at]), np.int64(pixels[at + right]), near_x)
            lower = _between(np.int64(pixels[at + down]), np.int64(pixels[at + down + right]), near_x)
            samples[column] = np.float32(_between(upper, lower, near_y)) * np.float32(1 / _ONE**2)
            x, y = x + step_x, y + step_y


@subroutine
def _between(one: np.int64, other: np.int64, position: int) -> np.int64:
    """The linear blend at a position's fraction of a pixel, times _ONE."""
    return one * _ONE + (other - one) * (position & (_ONE - 1))


@subroutine
def _pool_rows(patch: Floats, bands: Floats) -> None:
    """Split each gradient between the two nearest of 8 directions, and each row between two bands."""
    for place in range(0, bands.size, LANES):
        store(bands, place, filled(0.0))
    for row in range(SIDE):
        band, tap = divmod(row + _CELL // 2, _CELL)
        # The outermost cells take the border whole.
        upper = bands[max(band - 1, 0)], _TENT[tap + _CELL]
        lower = bands[min(band, GRID - 1)], _TENT[tap]
        for x in range(0, SIDE, LANES):
            at = (row + 1) * _BORDERED + x + 1
            along = load(patch, at + 1) - load(patch, at - 1)
            across = load(patch, at + _BORDERED) - load(patch, at - _BORDERED)
            for direction in range(0, _DIRECTIONS, 2):
                straight, slanted = max(along - abs(across), 0.0), max(min(along, across), 0.0) * _DIAGONAL
                _share(straight, direction * SIDE + x, upper, lower)
                _share(slanted, (direction + 1) * SIDE + x, upper, lower)
                along, across = across, 0.0 - along  # a quarter turn
            _share(load(patch, at), _DIRECTIONS * SIDE + x, upper, lower)


@subroutine
def _share(values: Lanes, place: int, upper: _Band, lower: _Band) -> None:
    for band, weight in (upper, lower):
        store(band, place, load(band, place) + weight * values)


@subroutine
def _pool_columns(bands: Floats, features: Floats) -> None:
    for layer in range(_LAYERS):
        for row in range(GRID):
            line = bands[row, layer * SIDE :]
            for column in range(GRID):
                total = np.float32(0)
                for tap in range(2 * _CELL):
                    x = column * _CELL - _CELL // 2 + tap
                    total += _TENT[tap] * line[np.uint64(min(max(x, 0), SIDE - 1))]
                features[np.uint64(layer * _CELLS + row * GRID + column)] = total


@subroutine
def _normalise_edges(features: Floats, energy: Floats, gain: Floats) -> None:
    """Make each cell's edges relative to those in it, around it and in the whole patch."""
    mean_energy = np.float32(0)
    for row in range(GRID):
        for column in range(GRID):
            total = np.float32(0)
            for direction in range(_DIRECTIONS):
                total += features[direction * _CELLS + row * GRID + column]
            energy[row, column] = total
            mean_energy += total / np.float32(_CELLS)
    for row in range(GRID):
        for column in range(GRID):
            around = energy[max(row - 1, 0), column] + energy[min(row + 1, GRID - 1), column]
            around += energy[row, max(column - 1, 0)] + energy[row, min(column + 1, GRID - 1)]
            local = (2 * energy[row, column] + around) / 6  # a mean in which the cell itself counts twice
            gain[row * GRID + column] = 1 / (local + _SHARED_ENERGY * mean_energy + _QUIET)
    for direction in range(_DIRECTIONS):
        layer = features[direction * _CELLS :]
        for cell in range(len(gain)):
            layer[cell] = np.sqrt(layer[cell] * gain[cell])


@subroutine
def _normalise_brightness(cells: Floats) -> None:
    """Make brightness relative to the patch's mean and spread."""
    mean = spread = np.float32(0)
    for cell in range(len(cells)):
        mean += cells[cell] / np.float32(_CELLS)
    for cell in range(len(cells)):
        spread += abs(cells[cell] - mean) / np.float32(_CELLS)
    for cell in range(len(cells)):
        cells[cell] = (cells[cell] - mean) / (_BRIGHTNESS_SPAN * spread + _QUIET)
