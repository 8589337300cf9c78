"""Centre lines: from each step edge, walk across the stroke to its other edge, and take the middle.

Where strokes cross, the walk finds no parallel edge. So a crossing leaves a clean gap for the grouping to
bridge, where a skeleton would leave bent branches.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from grouping._jit import borrowing_kernel, subroutine
from grouping._runs import gather_run, scatter_run
from grouping._sharing import in_chunks
from grouping._typing import Bytes, Floats, Ints
from grouping._vectors import (
    LANES,
    Lanes,
    as_bits,
    batch,
    counting,
    filled,
    gather,
    greatest,
    load,
    store,
    where,
)
from grouping.edges.points import Colour, Points, colours_at, difference, dot, norm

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
_CHUNK = 1 << 13  # edges that a thread takes at a time


class _Ray(NamedTuple):
    """From an edge into the ink."""

    x: Lanes
    y: Lanes
    nx: Lanes
    ny: Lanes
    hue: Colour  # of the ink against the paper; its size makes a grey stroke's shade its grey level
    base: Lanes  # the shade just outside the stroke
    paper: Lanes  # the shade of the paper around


def find_centres(pixels: Bytes, edges: Points) -> Points:
    """Points along the middle of the dark, light or coloured strokes whose `edges` are given."""
    height, width = pixels.shape[:2]
    raw = pixels.reshape(height, width, -1)
    smooth = cv2.GaussianBlur(pixels, (0, 0), _SMOOTHING).reshape(raw.shape)
    paper = _paper(raw)

    centres = Points.empty(len(edges.xy))  # one for each edge; a strength of 0 says that there is none

    def cross(first: int, stop: int) -> None:
        profile = np.zeros((_SAMPLES, LANES), np.float32)
        _cross_strokes(raw, smooth, paper, edges, first, stop, profile, centres)

    in_chunks(len(edges.xy), cross, _CHUNK)
    kept = np.empty(len(centres.xy), np.int64)
    return centres.taken(kept[: _merge_twins(centres, np.zeros((height + 2, width + 2), np.int32), kept)])


def _paper(raw: Bytes) -> Bytes:
    """The background, as a coarse local median."""
    samples, rim = np.ascontiguousarray(raw[::_PAPER_STRIDE, ::_PAPER_STRIDE]), _PAPER_WINDOW // 2
    padded = cv2.copyMakeBorder(samples, rim, rim, rim, rim, cv2.BORDER_REFLECT)
    medians = cv2.medianBlur(padded, _PAPER_WINDOW)[rim:-rim, rim:-rim]
    return np.ascontiguousarray(medians).reshape(samples.shape)


@borrowing_kernel
def _shade(pixels: Bytes, x: Lanes, y: Lanes, hue: Colour) -> Lanes:
    """The picture at a point, interpolated and projected on a colour."""
    total = filled(0.0)
    for corner in range(4):
        column, row = math.floor(x) + (corner & 1), math.floor(y) + (corner >> 1)
        total += (1 - abs(x - column)) * (1 - abs(y - row)) * dot(colours_at(pixels, column, row), hue)
    return total


@subroutine
def _ray(smooth: Bytes, paper: Bytes, edges: Points, i: Lanes) -> _Ray:
    """The ink lies on the side that is less like the paper."""
    x, y = gather_run(edges.xy, i, 0, 2)
    tx, ty = gather_run(edges.tangent, i, 0, 2)
    ground = colours_at(paper, x / _PAPER_STRIDE, y / _PAPER_STRIDE)
    right = difference(colours_at(smooth, x - _ASIDE * ty, y + _ASIDE * tx), ground)
    left = difference(colours_at(smooth, x + _ASIDE * ty, y - _ASIDE * tx), ground)
    sign, step = where(dot(right, right) < dot(left, left), -1.0, 1.0), difference(right, left)
    nx, ny, size = -sign * ty, sign * tx, sign * (math.sqrt(3 * dot(step, step)) + 1e-9)
    hue = step[0] / size, step[1] / size, step[2] / size
    return _Ray(
        x, y, nx, ny, hue, _shade(smooth, x - _OUTSIDE * nx, y - _OUTSIDE * ny, hue), dot(ground, hue)
    )


@subroutine
def _walk(smooth: Bytes, ray: _Ray, profile: Floats) -> tuple[Lanes, Lanes, Lanes]:
    """Fill the profile. Returns its peak, the first sample above half of that, and the first below again.

    The last is 0 if the ink does not end.
    """
    peak, last, near, far = filled(0.0), filled(0.0), filled(1), filled(0)
    for k in range(1, _SAMPLES):
        along = k * _STEP - _OUTSIDE
        shade = _shade(smooth, ray.x + along * ray.nx, ray.y + along * ray.ny, ray.hue) - ray.base
        store(profile, (k, 0), shade)
        peak = where(far == 0, max(peak, shade), peak)
        far, last = where((far == 0) & (along > 0) & (shade < peak / 2) & (peak / 2 <= last), k, far), shade
        if not as_bits(far == 0):
            break
    for k in range(greatest(far) - 1, 0, -1):
        near = where(load(profile, (k, 0)) >= peak / 2, k, near)
    return peak, near, far


@subroutine
def _half_height(profile: Floats, after: Lanes, peak: Lanes) -> tuple[Lanes, Lanes]:
    """How far from the edge, and how steeply, the profile passes half its peak just before `after`."""
    here = gather(profile, after, counting())
    rise = here - gather(profile, after - 1, counting())
    return (after - (here - peak / 2) / rise) * _STEP - _OUTSIDE, rise / _STEP


@borrowing_kernel
def _cross_strokes(
    raw: Bytes,
    smooth: Bytes,
    paper: Bytes,
    edges: Points,
    first: int,
    stop: int,
    profile: Floats,
    centres: Points,
) -> None:
    for block in range(first, stop, LANES):
        i = batch(block, stop)
        ray = _ray(smooth, paper, edges, i)
        x, y, nx, ny, hue, base, ground = ray
        peak, near, far = _walk(smooth, ray, profile)
        (start, _), (end, slope) = _half_height(profile, near, peak), _half_height(profile, far, peak)
        far_x, far_y = x + end * nx, y + end * ny
        taper = (
            _shade(smooth, far_x - ny, far_y + nx, hue) - _shade(smooth, far_x + ny, far_y - nx, hue)
        ) / (2 * slope)
        on_paper = base - ground <= _MOST_INK_OUTSIDE * (base + peak - ground)
        found = (far > 0) & (peak > 0) & on_paper & (abs(taper) <= _MOST_TAPER) & (start <= _OUTSIDE)

        x, y, width = x + (start + end) / 2 * nx, y + (start + end) / 2 * ny, end - start
        contrast = peak
        # A thin stroke keeps its profile's area, but takes its height from the raw pixels.
        for corner in range(4):
            column = -math.floor(-x) if corner & 1 else math.floor(x)
            row = -math.floor(-y) if corner & 2 else math.floor(y)
            height = min(dot(colours_at(raw, column, row), hue) - base, peak * width)
            contrast = where(width < _BLURRED_BELOW, max(contrast, height), contrast)
        tx, ty = ny + nx * taper / 2, ny * taper / 2 - nx
        scatter_run(centres.xy, i, 0, (min(max(x, 0), raw.shape[1] - 1), min(max(y, 0), raw.shape[0] - 1)))
        scatter_run(centres.tangent, i, 0, (tx / norm(tx, ty), ty / norm(tx, ty)))
        scatter_run(centres.strength, i, 0, (where(found, contrast, 0.0),))
        scatter_run(centres.width, i, 0, (width * peak / contrast,))


@borrowing_kernel
def _merge_twins(centres: Points, owner: Ints, kept: Ints) -> int:
    """List the points that have no earlier one beside them, moved across to the middle of their twins."""
    xy, tangent = centres.xy, centres.tangent
    count = 0
    for i in range(len(xy)):
        if centres.strength[i] == 0:
            continue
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
