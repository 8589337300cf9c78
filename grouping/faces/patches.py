"""A square patch of a picture, at any pose, described by its edges' directions on a grid of cells."""

import math
from typing import NamedTuple

import numpy as np

from grouping._jit import borrowing_kernel
from grouping._typing import Floats, Ints
from grouping.faces.pose import Poses
from grouping.faces.pyramid import Pyramids

GRID = 8  # cells a side
_CELL = 4  # samples a side
SIDE = GRID * _CELL
_DIRECTIONS = 8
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


class PatchWork(NamedTuple):
    """Work space, in the order of use."""

    patch: Floats
    gradient: Floats  # of one row of samples
    line: Floats  # that row, layer by layer
    bands: Floats  # the lines, pooled down each row of cells
    energy: Floats  # each cell's edge strength
    gain: Floats  # what its edges are multiplied by


def new_patch_work() -> PatchWork:
    return PatchWork(
        patch=np.empty((SIDE + 2, SIDE + 2), np.float32),
        gradient=np.empty((2, SIDE), np.float32),
        line=np.empty(_LAYERS * SIDE, np.float32),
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
    _pool_rows(work)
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


@borrowing_kernel
def _between(one: np.int64, other: np.int64, position: int) -> np.int64:
    """The linear blend at a position's fraction of a pixel, times _ONE."""
    return one * _ONE + (other - one) * (position & (_ONE - 1))


@borrowing_kernel
def _pool_rows(work: PatchWork) -> None:
    """Split each gradient between the two nearest of 8 directions, and each row between two bands."""
    patch, line, bands, dx, dy = work.patch, work.line, work.bands, work.gradient[0], work.gradient[1]
    zero, diagonal = np.float32(0), np.float32(math.sqrt(2))
    for band in range(GRID):
        for place in range(len(line)):
            bands[band, place] = 0
    for row in range(SIDE):
        above, level, below = patch[row], patch[row + 1], patch[row + 2]
        for x in range(len(dx)):
            dx[x], dy[x] = level[x + 2] - level[x], below[x + 1] - above[x + 1]
        for direction in range(0, _DIRECTIONS, 2):  # a loop for each pair compiles to vector code
            straight, slanted = line[direction * SIDE :], line[(direction + 1) * SIDE :]
            for x in range(len(dx)):
                along, across = dx[x], dy[x]
                straight[x] = max(along - abs(across), zero)
                slanted[x] = max(min(along, across), zero) * diagonal
                dx[x], dy[x] = across, -along  # a quarter turn
        for x in range(len(dx)):
            line[_DIRECTIONS * SIDE + x] = level[x + 1]
        lower = (row + _CELL // 2) // _CELL
        for band in (lower - 1, lower):
            weight = _TENT[row + _CELL // 2 - band * _CELL]
            pooled = bands[min(max(band, 0), GRID - 1)]  # the outermost cells take the border whole
            for place in range(len(line)):
                pooled[place] += weight * line[place]


@borrowing_kernel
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


@borrowing_kernel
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


@borrowing_kernel
def _normalise_brightness(cells: Floats) -> None:
    """Make brightness relative to the patch's mean and spread."""
    mean = spread = np.float32(0)
    for cell in range(len(cells)):
        mean += cells[cell] / np.float32(_CELLS)
    for cell in range(len(cells)):
        spread += abs(cells[cell] - mean) / np.float32(_CELLS)
    for cell in range(len(cells)):
        cells[cell] = (cells[cell] - mean) / (_BRIGHTNESS_SPAN * spread + _QUIET)
