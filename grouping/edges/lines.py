"""Centre lines: from each step edge, walk across the stroke to its other edge, and take the middle.

Where strokes cross, the walk finds no parallel edge. So a crossing leaves a clean gap for the grouping to
bridge, where a skeleton would leave bent branches.
"""

import math

import cv2
import numpy as np

from grouping._jit import borrowing_kernel
from grouping._threads import map_threads
from grouping._typing import Bytes, Floats, Ints
from grouping.edges.points import Colour, Points, colour_at, norm

WIDEST = 20.0  # px; leaves a margin over the 15 that are promised

_SMOOTHING = 0.8  # px; of the profile across a stroke
_PAPER_STRIDE = 4  # px between the samples of the background
_PAPER_WINDOW = 25  # samples; several widths of the widest stroke, so that its median is never ink
_OUTSIDE = 2.25  # px behind an edge, where the stroke has faded
_ASIDE = 1.5  # px to each side of an edge, where its two colours are read
_STEP = 0.75  # px along the profile
_SAMPLES = int((WIDEST + 2 * _OUTSIDE) / _STEP)
_MOST_TAPER = 0.5  # tangent of the angle between a stroke's two edges
_MOST_INK_OUTSIDE = 0.6  # of the ink inside; more, and this is a highlight on something wider
_BLURRED_BELOW = 5.0  # px; the smoothing lowers and widens a thinner stroke's profile
_CLOSEST = 0.7  # px; both edges find the same middle, and nearer points are merged
_CHUNK = 1 << 13


def find_centres(pixels: Bytes, edges: Points) -> Points:
    """Points along the middle of the dark, light or coloured strokes whose `edges` are given."""
    height, width = pixels.shape[:2]
    raw = pixels.reshape(height, width, -1)
    smooth = cv2.GaussianBlur(pixels, (0, 0), _SMOOTHING).reshape(raw.shape)
    paper = _paper(raw)

    def cross(first: int) -> Points:
        part = Points(*(values[first : first + _CHUNK] for values in edges))
        centres = Points.empty(len(part.xy))
        count = _cross_strokes(raw, smooth, paper, part, np.empty(_SAMPLES), centres)
        return Points(*(values[:count] for values in centres))

    centres = Points.joined(map_threads(cross, range(0, len(edges.xy) + 1, _CHUNK)))
    kept = np.empty(len(centres.xy), np.int64)
    return centres.taken(kept[: _merge_twins(centres, np.zeros((height + 2, width + 2), np.int32), kept)])


def _paper(raw: Bytes) -> Bytes:
    """The background, as a coarse local median."""
    samples, rim = np.ascontiguousarray(raw[::_PAPER_STRIDE, ::_PAPER_STRIDE]), _PAPER_WINDOW // 2
    padded = cv2.copyMakeBorder(samples, rim, rim, rim, rim, cv2.BORDER_REFLECT)
    return np.ascontiguousarray(cv2.medianBlur(padded, _PAPER_WINDOW)[rim:-rim, rim:-rim]).reshape(
        samples.shape
    )


@borrowing_kernel
def _ink(colour: Colour, paper: Colour) -> Colour:
    return colour[0] - paper[0], colour[1] - paper[1], colour[2] - paper[2]


@borrowing_kernel
def _dot(one: Colour, other: Colour) -> float:
    return one[0] * other[0] + one[1] * other[1] + one[2] * other[2]


@borrowing_kernel
def _shade(pixels: Bytes, x: float, y: float, hue: Colour) -> float:
    """The picture at a point, interpolated and projected on a colour."""
    left, top = np.floor(x), np.floor(y)
    total = 0.0
    for row in (top, top + 1):
        for column in (left, left + 1):
            total += (1 - abs(x - column)) * (1 - abs(y - row)) * _dot(colour_at(pixels, column, row), hue)
    return total


@borrowing_kernel
def _half_height(profile: Floats, after: int, peak: float) -> float:
    """How far from the edge the profile passes half of its peak, just before sample `after`."""
    return (after - (profile[after] - peak / 2) / (profile[after] - profile[after - 1])) * _STEP - _OUTSIDE


@borrowing_kernel
def _cross_strokes(
    raw: Bytes, smooth: Bytes, paper: Bytes, edges: Points, profile: Floats, centres: Points
) -> int:
    count = 0
    for i in range(len(edges.xy)):
        x, y = np.float64(edges.xy[i, 0]), np.float64(edges.xy[i, 1])
        nx, ny = -np.float64(edges.tangent[i, 1]), np.float64(edges.tangent[i, 0])
        ground = colour_at(paper, x / _PAPER_STRIDE, y / _PAPER_STRIDE)
        inside = _ink(colour_at(smooth, x + _ASIDE * nx, y + _ASIDE * ny), ground)
        outside = _ink(colour_at(smooth, x - _ASIDE * nx, y - _ASIDE * ny), ground)
        if _dot(inside, inside) < _dot(outside, outside):
            nx, ny, inside, outside = -nx, -ny, outside, inside
        hue = _ink(inside, outside)
        size = math.sqrt(3 * _dot(hue, hue)) + 1e-9  # makes a grey stroke's shade its grey level
        hue = hue[0] / size, hue[1] / size, hue[2] / size

        base = _shade(smooth, x - _OUTSIDE * nx, y - _OUTSIDE * ny, hue)
        profile[0] = peak = 0.0
        far = 0
        for k in range(1, _SAMPLES):
            along = k * _STEP - _OUTSIDE
            profile[k] = _shade(smooth, x + along * nx, y + along * ny, hue) - base
            peak = max(peak, profile[k])
            if along > 0 and profile[k] < peak / 2 <= profile[k - 1]:
                far = k
                break
        if (
            far == 0
            or peak <= 0
            or base - _dot(ground, hue) > _MOST_INK_OUTSIDE * (base + peak - _dot(ground, hue))
        ):
            continue
        near = 1
        while profile[near] < peak / 2:
            near += 1
        start, stop = _half_height(profile, near, peak), _half_height(profile, far, peak)

        far_x, far_y = x + stop * nx, y + stop * ny
        sideways = (
            _shade(smooth, far_x + ny, far_y - nx, hue) - _shade(smooth, far_x - ny, far_y + nx, hue)
        ) / 2
        taper = sideways * _STEP / (profile[far - 1] - profile[far])
        if abs(taper) > _MOST_TAPER or start > _OUTSIDE:
            continue
        x, y, width = x + (start + stop) / 2 * nx, y + (start + stop) / 2 * ny, stop - start
        contrast = peak
        if width < _BLURRED_BELOW:  # keep the profile's area, but take its height from the raw pixels
            for row in (np.floor(y), np.ceil(y)):
                for column in (np.floor(x), np.ceil(x)):
                    contrast = max(contrast, min(_dot(colour_at(raw, column, row), hue) - base, peak * width))
        tx, ty = ny + nx * taper / 2, -nx + ny * taper / 2
        centres.xy[count, 0] = min(max(x, 0.0), raw.shape[1] - 1.0)
        centres.xy[count, 1] = min(max(y, 0.0), raw.shape[0] - 1.0)
        centres.tangent[count, 0], centres.tangent[count, 1] = tx / norm(tx, ty), ty / norm(tx, ty)
        centres.strength[count], centres.width[count] = contrast, width * peak / contrast
        count += 1
    return count


@borrowing_kernel
def _merge_twins(centres: Points, owner: Ints, kept: Ints) -> int:
    """List the points that have no earlier one beside them, moved across to the middle of their twins."""
    xy, tangent = centres.xy, centres.tangent
    count = 0
    for i in range(len(xy)):
        column, row = int(xy[i, 0] + 1.5), int(xy[i, 1] + 1.5)
        twin = -1
        for near in range(9):
            other = owner[row + near // 3 - 1, column + near % 3 - 1] - 1
            if other >= 0 and (xy[i, 0] - xy[other, 0]) ** 2 + (xy[i, 1] - xy[other, 1]) ** 2 < _CLOSEST**2:
                twin = other
        if twin < 0:
            owner[row, column], kept[count] = i + 1, i
            count += 1
        else:
            across = (xy[i, 1] - xy[twin, 1]) * tangent[twin, 0] - (xy[i, 0] - xy[twin, 0]) * tangent[twin, 1]
            xy[twin, 0] -= across / 2 * tangent[twin, 1]
            xy[twin, 1] += across / 2 * tangent[twin, 0]
    return count
