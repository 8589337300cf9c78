"""Step edges: sub-pixel maxima of the colour gradient, and a coarse map of colour and texture."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from grouping._jit import borrowing_kernel
from grouping._picture import Picture
from grouping._threads import map_threads
from grouping._typing import Bools, Bytes, Floats, Ints
from grouping.edges.points import Points

SMOOTHING = 1.2  # px; less lets JPEG blocks and grain through, more merges edges that are 3 px apart
CHROMA_WEIGHT = 2.0  # a change of hue marks a boundary more surely than as many levels of brightness
CELL = 4  # px; the side of a cell of the texture map
# The channels of a cell: mean colour, share of pixels on a slope, that share's two orientation terms,
# detail finer than the smoothing, and mean square brightness.
LUMA, RED, BLUE, BUSY, BUSY_COS, BUSY_SIN, GRAIN, LUMA_SQUARE = range(8)
CHANNELS = 8

_FAINTEST = 6.5  # levels of contrast; fainter steps are mostly banding
_NOISE_MARGIN = 1.3  # levels of contrast per level of noise: about four deviations of the smoothed gradient
_FEWEST_LEVELS = 6  # of a banded picture; fewer are a drawing or a mask
_FALSE_STEP_SHARE = 0.03  # of the brightness; a smaller step may be one of quantisation
_FALSE_STEP_MARGIN = 1.5
_HALF_BUSY = 12.0  # levels of contrast at which a pixel counts as half on a slope
_CHROMA_NOISE = 1.15  # levels of grey noise that disturb the gradient as much as one in red minus blue
_NOISE_SAMPLES = 4096
_BAND_PIXELS = 1 << 16  # filtered at a time, to stay in the cache
_RADIUS = 3  # px; of the smoothing filter
_RIM = 2  # px around a band: one for the gradient and one for its maxima
_TAPS = cv2.getGaussianKernel(2 * _RADIUS + 1, SMOOTHING, cv2.CV_32F)
# Turns a central difference into the contrast of the sharp step that would give it.
_STEP_GAIN = math.sqrt(2 * math.pi * (SMOOTHING**2 + 0.4)) / 2


class Steps(NamedTuple):
    points: Points  # in the order of their pixels
    pixel: Ints  # row * (width + 1) + column
    cells: Floats  # H/4 x W/4 x CHANNELS


class _Tensor(NamedTuple):
    """The colour structure tensor of a band with its rim, row after row."""

    split: Floats  # gx² − gy²
    cross: Floats  # 2 gx gy
    size: Floats  # gx² + gy² while summing, then the root of the larger eigenvalue


def noise_level(pixels: Bytes) -> float:
    """The deviation of white noise, from the median of a filter that is blind to slopes and upright edges."""
    if min(pixels.shape[:2]) < 3:
        return 0.0
    stride = 1 + int(math.sqrt(pixels.shape[0] * pixels.shape[1] / _NOISE_SAMPLES))
    planes, (height, width) = np.atleast_3d(pixels), pixels.shape[:2]

    def across(row: int) -> Ints:
        left, middle, right = (
            planes[row : height - 2 + row : stride, k : width - 2 + k : stride] for k in range(3)
        )
        return left.astype(np.int16) + right - middle - middle

    def deviation(response: Ints) -> float:
        ranked = np.sort(np.abs(response), axis=None)
        return float(ranked[len(ranked) // 2]) / (6 * 0.6745)  # the filter's norm; a half-normal's median

    response = across(0) + across(2) - 2 * across(1)
    green, chroma = response[..., planes.shape[2] // 2], response[..., 0] - response[..., -1]
    return max(deviation(green), _CHROMA_NOISE * deviation(chroma))


def banding(picture: Picture) -> float:
    """The height of the false steps in a dull picture whose few levels were stretched apart; else 0."""
    if picture.pedestal < 255:
        return 0.0
    levels = np.flatnonzero(
        cv2.calcHist([picture.pixels.reshape(picture.shape[0], -1)], [0], None, [256], [0, 256])
    )
    step = float(np.diff(levels).min(initial=255))
    return step if len(levels) >= _FEWEST_LEVELS and step < _FALSE_STEP_SHARE * picture.pedestal else 0.0


def find_steps(pixels: Bytes, false_step: float = 0.0) -> Steps:
    """The step edges of a grey or RGB picture that stand out from its noise, and from its `banding`."""
    height, width = pixels.shape[:2]
    faintest = max(_FAINTEST, _NOISE_MARGIN * noise_level(pixels), _FALSE_STEP_MARGIN * false_step)
    cells = np.empty((-(-height // CELL), -(-width // CELL), CHANNELS), np.float32)
    rows = max(16, _BAND_PIXELS // width // CELL) * CELL
    parts = map_threads(
        lambda top: _band_steps(pixels, top, min(top + rows, height), faintest, cells), range(0, height, rows)
    )
    return Steps(
        Points.joined([part[0] for part in parts]), np.concatenate([part[1] for part in parts]), cells
    )


def _band_steps(pixels: Bytes, top: int, bottom: int, faintest: float, cells: Floats) -> tuple[Points, Ints]:
    """The steps of some rows. Also fills their part of `cells`."""
    luma, smooth = _smoothed(pixels, top, bottom)
    stride = smooth[0].shape[1]
    tensor = _Tensor(*np.zeros((3, smooth[0].size), np.float32))
    inner = _Tensor(*(part[stride:-stride] for part in tensor))
    for plane, weight in zip(smooth, (1.0, CHROMA_WEIGHT, CHROMA_WEIGHT), strict=False):
        _add_gradient(*_neighbours(plane.ravel(), stride), np.float32(weight * _STEP_GAIN), *inner)
    _take_root(*inner)
    peaks = np.zeros(smooth[0].shape, np.bool_)
    _mark_peaks(
        *_neighbours(tensor.size, stride),
        inner.size,
        inner.split,
        np.float32(faintest),
        peaks.ravel()[stride:-stride],
    )
    peaks[:_RIM] = peaks[-_RIM:] = peaks[:, :_RIM] = peaks[:, -_RIM:] = False
    found = np.flatnonzero(peaks)
    points, pixel = Points.empty(len(found)), np.empty(len(found), np.int64)
    _place_peaks(tensor, stride, top, found, points, pixel)
    red, blue = smooth[1:] or [np.full_like(smooth[0], 128)] * 2
    _pool_cells(luma, smooth[0], red, blue, tensor, cells[top // CELL : -(-bottom // CELL)])
    return points, pixel


def _smoothed(pixels: Bytes, top: int, bottom: int) -> tuple[Bytes, list[Floats]]:
    """The rows' raw brightness, and their smoothed brightness and chroma, each with the rim."""
    margin = _RIM + _RADIUS
    first, stop = max(0, top - margin), min(len(pixels), bottom + margin)
    band = cv2.copyMakeBorder(
        pixels[first:stop], margin - top + first, margin - stop + bottom, _RIM, _RIM, cv2.BORDER_REPLICATE
    )
    planes = [band] if band.ndim == 2 else cv2.split(cv2.cvtColor(band, cv2.COLOR_RGB2YCrCb))
    smooth = [
        cv2.sepFilter2D(plane, cv2.CV_32F, _TAPS, _TAPS, borderType=cv2.BORDER_REPLICATE) for plane in planes
    ]
    return planes[0][_RADIUS:-_RADIUS], [plane[_RADIUS:-_RADIUS] for plane in smooth]


def _neighbours(flat: Floats, stride: int) -> tuple[Floats, Floats, Floats, Floats]:
    """Left, right, up and down of all but the first and last row. Shifted views compile to vector code."""
    return (
        flat[stride - 1 : -stride - 1],
        flat[stride + 1 : 1 - stride],
        flat[: -2 * stride],
        flat[2 * stride :],
    )


@borrowing_kernel
def _add_gradient(
    left: Floats,
    right: Floats,
    up: Floats,
    down: Floats,
    gain: np.float32,
    split: Floats,
    cross: Floats,
    size: Floats,
) -> None:
    for i in range(len(size)):
        gx, gy = gain * (right[i] - left[i]), gain * (down[i] - up[i])
        split[i] += gx * gx - gy * gy
        cross[i] += (gx + gx) * gy
        size[i] += gx * gx + gy * gy


@borrowing_kernel
def _take_root(split: Floats, cross: Floats, size: Floats) -> None:
    for i in range(len(size)):
        size[i] = np.sqrt(np.float32(0.5) * (size[i] + np.sqrt(split[i] * split[i] + cross[i] * cross[i])))


@borrowing_kernel
def _mark_peaks(
    left: Floats,
    right: Floats,
    up: Floats,
    down: Floats,
    size: Floats,
    split: Floats,
    faintest: np.float32,
    peaks: Bools,
) -> None:
    """Maxima along the axis nearer to the gradient, which leaves one point for each row or column."""
    for i in range(len(size)):
        here = size[i]
        in_row = (split[i] >= 0) & (here > left[i]) & (here >= right[i])
        in_column = (split[i] < 0) & (here > up[i]) & (here >= down[i])
        peaks[i] = (here > faintest) & (in_row | in_column)


@borrowing_kernel
def _log_ratio(peak: np.float32, beside: np.float32) -> np.float32:
    """log(peak / beside) by its series, which is exact enough for the ratios that a smoothed step has."""
    u = (peak - beside) / (peak + beside)
    return u * (np.float32(2) + u * u * (np.float32(2 / 3) + u * u * np.float32(2 / 5)))


@borrowing_kernel
def _place_peaks(tensor: _Tensor, stride: int, top: int, found: Ints, points: Points, pixel: Ints) -> None:
    """A Gaussian through three samples gives the step's place and its blur."""
    split, cross, size = tensor
    one, half, tiny = np.float32(1), np.float32(0.5), np.float32(1e-9)
    row = 0
    for k in range(len(found)):
        i = found[k]
        while i >= (row + 1) * stride:
            row += 1
        x, y = i - row * stride - _RIM, row + top - _RIM
        in_row = split[i] >= 0
        step = stride - in_row * (stride - 1)  # sums here and below, since a branch on this is a coin's toss
        before, after = _log_ratio(size[i], size[i - step]), _log_ratio(size[i], size[i + step])
        variance = one / (before + after + tiny)
        shift = half * (before - after) * variance
        # The gradient's direction, by the half-angle formula.
        major = np.sqrt(split[i] * split[i] + cross[i] * cross[i]) + abs(split[i]) + tiny
        scale = one / np.sqrt(major * major + cross[i] * cross[i])
        major, minor, along_x = major * scale, cross[i] * scale, np.float32(in_row)
        points.xy[k, 0], points.xy[k, 1] = (
            np.float32(x) + along_x * shift,
            np.float32(y) + (one - along_x) * shift,
        )
        points.tangent[k, 0] = major - along_x * (major + minor)
        points.tangent[k, 1] = along_x * (major + minor) - minor
        points.strength[k] = size[i]
        points.width[k] = min(major * np.sqrt(variance), np.float32(4 * SMOOTHING))
        pixel[k] = y * (stride - 2 * _RIM + 1) + x


@borrowing_kernel
def _pool_cells(raw: Bytes, luma: Floats, red: Floats, blue: Floats, tensor: _Tensor, cells: Floats) -> None:
    """Average each cell over four of its pixels, which is enough for planes this smooth."""
    height, stride = luma.shape
    quarter, weight = np.float32(0.25), np.float32(CHROMA_WEIGHT / 4)
    for row in range(cells.shape[0]):
        for column in range(cells.shape[1]):
            light = square = reds = blues = busy = cosine = sine = grain = np.float32(0)
            for down, along in ((0, 1), (1, 3), (2, 0), (3, 2)):
                y = np.uint64(min(_RIM + row * CELL + down, height - 1 - _RIM))
                x = np.uint64(min(_RIM + column * CELL + along, stride - 1 - _RIM))
                i = y * np.uint64(stride) + x
                size = tensor.size[i]
                share = np.float32(1) / ((size + np.float32(_HALF_BUSY)) * (size + np.float32(1e-3)))
                light, square = light + luma[y, x], square + luma[y, x] * luma[y, x]
                reds, blues = reds + red[y, x], blues + blue[y, x]
                busy += size * size * share
                cosine, sine = cosine + tensor.split[i] * share, sine + tensor.cross[i] * share
                grain += abs(np.float32(raw[y, x]) - luma[y, x])
            cells[row, column, LUMA], cells[row, column, LUMA_SQUARE] = light * quarter, square * quarter
            cells[row, column, RED] = (reds - np.float32(4 * 128)) * weight
            cells[row, column, BLUE] = (blues - np.float32(4 * 128)) * weight
            cells[row, column, BUSY], cells[row, column, GRAIN] = busy * quarter, grain * quarter
            cells[row, column, BUSY_COS], cells[row, column, BUSY_SIN] = cosine * quarter, sine * quarter
