"""Step edges: sub-pixel maxima of the colour gradient, and a coarse map of colour and texture."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from grouping._jit import borrowing_kernel, subroutine
from grouping._runs import add_scaled, scatter_run, zeros
from grouping._threads import map_threads
from grouping._typing import Bytes, Floats, Ints
from grouping._vectors import (
    LANES,
    Lanes,
    append,
    batch,
    counting,
    filled,
    gather,
    in_lanes,
    load,
    store,
    where,
)
from grouping.edges.noise import noise_level
from grouping.edges.points import Points, norm

SMOOTHING = 1.2  # px; less lets JPEG blocks and grain through, more merges edges that are 3 px apart
CHROMA_WEIGHT = 2.0  # a change of hue marks a boundary more surely than as many levels of brightness
CELL = 4  # px; the side of a cell of the texture map
# The channels of a cell: mean colour, share of pixels on a slope, that share's two orientation terms,
# detail finer than the smoothing, and mean square brightness.
LUMA, RED, BLUE, BUSY, BUSY_COS, BUSY_SIN, GRAIN, LUMA_SQUARE = range(8)
CHANNELS = 8

_FAINTEST = 6.5  # levels of contrast; fainter steps are mostly banding
_NOISE_MARGIN = 1.3  # levels of contrast per level of noise: about four deviations of the smoothed gradient
_FALSE_STEP_MARGIN = 1.5  # levels of contrast per level of a false step
_HALF_BUSY = 12.0  # levels of contrast at which a pixel counts as half on a slope
_BAND_PIXELS = 1 << 16  # filtered at a time, to stay in the cache
_RADIUS = 3  # px; of the smoothing filter
_RIM = 2  # px around a band: one for the gradient and one for its maxima
_TAPS = tuple(cv2.getGaussianKernel(2 * _RADIUS + 1, SMOOTHING, cv2.CV_32F).ravel()[_RADIUS:])  # outward
# Turns a central difference into the contrast of the sharp step that would give it.
_STEP_GAIN = math.sqrt(2 * math.pi * (SMOOTHING**2 + 0.4)) / 2
_WIDEST_BLUR = 4 * SMOOTHING  # px
_NO_CHROMA = 128.0  # levels
_CELL_SAMPLES = ((0, 1), (1, 3), (2, 0), (3, 2))  # px down and along; enough for planes this smooth


class Steps(NamedTuple):
    points: Points  # in the order of their pixels
    pixel: Ints  # row * (width + 1) + column
    cells: Floats  # H/4 x W/4 x CHANNELS
    faintest: float  # levels of contrast that a step needed, to stand out from the noise


class _Tensor(NamedTuple):
    """The colour structure tensor of a band with its rim."""

    split: Floats  # gx² − gy²
    cross: Floats  # 2 gx gy
    size: Floats  # the root of the larger eigenvalue


def find_steps(pixels: Bytes, false_step: float = 0.0) -> Steps:
    """The step edges of a grey or RGB picture that stand out from its noise, and from its `banding`."""
    height, width = pixels.shape[:2]
    faintest = max(_FAINTEST, _NOISE_MARGIN * noise_level(pixels), _FALSE_STEP_MARGIN * false_step)
    cells = np.empty((-(-height // CELL), -(-width // CELL), CHANNELS), np.float32)
    rows = max(16, _BAND_PIXELS // width // CELL) * CELL
    parts = map_threads(
        lambda top: _band_steps(pixels, top, min(top + rows, height), faintest, cells), range(0, height, rows)
    )
    points, pixel = zip(*parts, strict=True)
    return Steps(Points.joined(points), np.concatenate(pixel), cells, faintest)


def _band_steps(pixels: Bytes, top: int, bottom: int, faintest: float, cells: Floats) -> tuple[Points, Ints]:
    """The steps of some rows. Also fills their part of `cells`."""
    width = pixels.shape[1]
    shape = bottom - top + 2 * _RIM, in_lanes(width + 2 * _RIM)
    raw = _planes(pixels, top, bottom, shape[1])
    smooth, tensor = np.empty((len(raw), *shape), np.float32), _Tensor(*np.empty((3, *shape), np.float32))
    _smooth(raw, np.empty(raw[0].shape[1], np.float32), smooth)
    _fill_tensor(smooth, tensor)
    rows, columns = np.empty((2, tensor.size.size), np.int32)
    count = _list_peaks(tensor, width, faintest, rows, columns)
    points, pixel = Points.empty(in_lanes(count)), np.empty(in_lanes(count), np.int64)
    _place_peaks(tensor, top, width, rows[:count], columns[:count], points, pixel)
    _pool_cells(raw[0], smooth, tensor, width, cells[top // CELL : -(-bottom // CELL)])
    return points.first(count), pixel[:count]


def _planes(pixels: Bytes, top: int, bottom: int, columns: int) -> Bytes:
    """The rows' brightness and any chroma, with all the border that smoothing so many columns reads."""
    margin = _RIM + _RADIUS
    first, stop = max(0, top - margin), min(len(pixels), bottom + margin)
    right = in_lanes(columns + 2 * _RADIUS) - margin - pixels.shape[1]
    band = cv2.copyMakeBorder(
        pixels[first:stop], margin - top + first, margin - stop + bottom, margin, right, cv2.BORDER_REPLICATE
    )
    if band.ndim == 2:
        return band[None]
    planes = np.empty((3, *band.shape[:2]), np.uint8)
    cv2.split(cv2.cvtColor(band, cv2.COLOR_RGB2YCrCb), list(planes))
    return planes


@borrowing_kernel
def _smooth(raw: Bytes, line: Floats, smooth: Floats) -> None:
    """Each row is smoothed down the columns into `line`, and then along that."""
    for plane in range(len(raw)):
        for row in range(smooth.shape[1]):
            y = row + _RADIUS
            for x in range(0, len(line), LANES):
                total = _TAPS[0] * load(raw, (plane, y, x))
                for k in range(1, _RADIUS + 1):
                    total += _TAPS[k] * (load(raw, (plane, y - k, x)) + load(raw, (plane, y + k, x)))
                store(line, x, total)
            for x in range(_RADIUS, _RADIUS + smooth.shape[2], LANES):
                total = _TAPS[0] * load(line, x)
                for k in range(1, _RADIUS + 1):
                    total += _TAPS[k] * (load(line, x - k) + load(line, x + k))
                store(smooth, (plane, row, x - _RADIUS), total)


@borrowing_kernel
def _fill_tensor(smooth: Floats, tensor: _Tensor) -> None:
    """Right for all but the outermost rows and columns, which nothing uses."""
    planes, height, width = smooth.shape
    for y in range(1, height - 1):
        for x in range(0, width, LANES):
            split, cross, size = zeros(3)
            for plane in range(planes):
                gain = _STEP_GAIN * CHROMA_WEIGHT if plane else _STEP_GAIN
                gx = gain * (load(smooth, (plane, y, x + 1)) - load(smooth, (plane, y, x - 1)))
                gy = gain * (load(smooth, (plane, y + 1, x)) - load(smooth, (plane, y - 1, x)))
                split, cross, size = (
                    split + (gx * gx - gy * gy),
                    cross + (gx + gx) * gy,
                    size + (gx * gx + gy * gy),
                )
            store(tensor.split, (y, x), split)
            store(tensor.cross, (y, x), cross)
            store(tensor.size, (y, x), math.sqrt(0.5 * (size + norm(split, cross))))


@borrowing_kernel
def _list_peaks(tensor: _Tensor, width: int, faintest: float, rows: Ints, columns: Ints) -> int:
    """Maxima along the axis nearer to the gradient, which leaves one point for each row or column."""
    size, count = tensor.size, 0
    for y in range(_RIM, len(size) - _RIM):
        for x in range(_RIM, _RIM + width, LANES):
            in_row, here = load(tensor.split, (y, x)) >= 0, load(size, (y, x))
            before = where(in_row, load(size, (y, x - 1)), load(size, (y - 1, x)))
            after = where(in_row, load(size, (y, x + 1)), load(size, (y + 1, x)))
            inside = x + counting() < _RIM + width
            peaks = inside & (here > faintest) & (here > before) & (here >= after)
            store(rows, count, y)
            count = append(columns, count, x + counting(), peaks)
    return count


@subroutine
def _log_ratio(peak: Lanes, beside: Lanes) -> Lanes:
    """log(peak / beside) by its series, which is exact enough for the ratios that a smoothed step has."""
    u = (peak - beside) / (peak + beside)
    return u * (2 + u * u * (2 / 3 + u * u * (2 / 5)))


@borrowing_kernel
def _place_peaks(
    tensor: _Tensor, top: int, width: int, rows: Ints, columns: Ints, points: Points, pixel: Ints
) -> None:
    """A Gaussian through three samples gives the step's place and its blur."""
    for first in range(0, len(rows), LANES):
        k = batch(first, len(rows))
        row, column = gather(rows, k), gather(columns, k)
        split, cross = gather(tensor.split, row, column), gather(tensor.cross, row, column)
        size, in_row, in_column = gather(tensor.size, row, column), split >= 0, split < 0
        before = _log_ratio(size, gather(tensor.size, row - in_column, column - in_row))
        after = _log_ratio(size, gather(tensor.size, row + in_column, column + in_row))
        variance = 1 / (before + after + 1e-9)
        shift = 0.5 * (before - after) * variance
        # The gradient's direction, by the half-angle formula.
        major = norm(split, cross) + abs(split) + 1e-9
        scale = 1 / norm(major, cross)
        major, minor = major * scale, cross * scale
        x, y = column - _RIM, row + (top - _RIM)
        scatter_run(points.xy, k, 0, (x + in_row * shift, y + in_column * shift))
        scatter_run(points.tangent, k, 0, where(in_row, (-minor, major), (major, -minor)))
        store(points.strength, first, size)
        store(points.width, first, min(major * math.sqrt(variance), _WIDEST_BLUR))
        store(pixel, first, y * (width + 1) + x)


@borrowing_kernel
def _pool_cells(raw: Bytes, smooth: Floats, tensor: _Tensor, width: int, cells: Floats) -> None:
    """Average each cell over `_CELL_SAMPLES`."""
    height = smooth.shape[1]
    for row in range(cells.shape[0]):
        for first in range(0, cells.shape[1], LANES):
            column, sums = batch(first, cells.shape[1]), zeros(CHANNELS)
            for down, along in _CELL_SAMPLES:
                y = filled(min(_RIM + row * CELL + down, height - 1 - _RIM))
                x = _RIM + min(column * CELL + along, width - 1)
                luma, size = gather(smooth, y, x), gather(tensor.size, y, x)
                red, blue = zeros(2)
                if len(smooth) > 1:
                    red = (gather(smooth, y + height, x) - _NO_CHROMA) * CHROMA_WEIGHT
                    blue = (gather(smooth, y + 2 * height, x) - _NO_CHROMA) * CHROMA_WEIGHT
                share = 1 / ((size + _HALF_BUSY) * (size + 1e-3))
                cosine, sine = gather(tensor.split, y, x) * share, gather(tensor.cross, y, x) * share
                grain = abs(gather(raw, y + _RADIUS, x + _RADIUS) - luma)
                channels = luma, red, blue, size * size * share, cosine, sine, grain, luma * luma
                sums = add_scaled(sums, 1 / len(_CELL_SAMPLES), channels)
            scatter_run(cells, row * cells.shape[1] + column, 0, sums)
