"""Strokes that end on other strokes. No centre is found where two touch, so such an end is carried on."""

import math

import numpy as np

from grouping._jit import borrowing_kernel, subroutine
from grouping._typing import Bools, Bytes, Floats, Ints
from grouping.contours.appearance import BESIDE_STROKE
from grouping.contours.arcs import meeting
from grouping.contours.outline import Outlines
from grouping.edges.lines import WIDEST
from grouping.edges.points import Colour, difference, dot, norm, offset

_STEP = 0.5  # px along the way on
_FARTHEST = 1.5 * WIDEST  # px; from beside a stroke to its middle, at a slant
_LEAST_INK = 0.4  # of the stroke's own contrast, all along the way
_LEAST_SINE = 0.3  # of the angle between the two; a flatter meeting has no clear place
_UNSEEN = 3.0  # px beside a stroke, and a width more, in which another's centre may not have been found
_ARM = 5  # points over which a direction is taken
_SHORTEST_RUN = 0.5  # px; an end that is nearer has arrived


def carried_to_junctions(outlines: Outlines, closed: Bools, pixels: Bytes) -> Outlines:
    """With each end that runs into another centre line, through ink, carried straight on to that line."""
    xy, width, bridged, starts = outlines
    runs = np.zeros((2 * len(closed), 2))
    _find_runs(outlines, closed, pixels, np.zeros(pixels.shape[:2], np.int32), runs)
    pieces = np.ceil(np.hypot(*runs.T)).astype(np.int64)
    end = np.arange(len(runs)).repeat(pieces)
    along, at_last = np.arange(len(end)) - (pieces.cumsum() - pieces)[end], end & 1
    share = np.where(at_last, along + 1, pieces[end] - along) / pieces[end]
    place = starts[(end + 1) >> 1]
    return Outlines(
        np.insert(xy, place, xy[place - at_last] + share[:, None] * runs[end], axis=0),
        np.insert(width, place, width[place - at_last]),
        np.insert(bridged, place, True),
        starts + np.concatenate([[0], pieces.cumsum()[1::2]]),
    )


@subroutine
def _colour_at(pixels: Bytes, x: float, y: float) -> Colour:
    height, width, channels = pixels.shape
    pixel = pixels[min(max(round(y), 0), height - 1), min(max(round(x), 0), width - 1)]
    return np.float64(pixel[0]), np.float64(pixel[channels >> 1]), np.float64(pixel[channels - 1])


@subroutine
def _contrast(one: Colour, other: Colour) -> float:
    return math.sqrt(dot(difference(one, other), difference(one, other)))


@subroutine
def _direction(xy: Floats, start: int, to: int) -> tuple[float, float]:
    dx, dy = offset(xy, start, to)
    return dx / (norm(dx, dy) + 1e-9), dy / (norm(dx, dy) + 1e-9)


@subroutine
def _point_near(owner: Ints, x: float, y: float, tip: int) -> int:
    """A point in or beside the pixel at (x, y) that is not one of the tip's own last few; else -1."""
    for row in range(max(round(y) - 1, 0), min(round(y) + 2, owner.shape[0])):
        for column in range(max(round(x) - 1, 0), min(round(x) + 2, owner.shape[1])):
            if owner[row, column] and abs(owner[row, column] - 1 - tip) > _ARM:
                return int(owner[row, column] - 1)
    return -1


@borrowing_kernel
def _find_runs(outlines: Outlines, closed: Bools, pixels: Bytes, owner: Ints, runs: Floats) -> None:
    """For each end, the way from it to its junction. `owner` is a blank map of the picture."""
    xy, width, bridged, starts = outlines
    for curve in range(len(closed)):
        for i in range(starts[curve] + 1, starts[curve + 1] - 1):
            if 0 <= round(xy[i, 1]) < owner.shape[0] and 0 <= round(xy[i, 0]) < owner.shape[1]:
                owner[round(xy[i, 1]), round(xy[i, 0])] = i + 1
    for end in range(len(runs)):
        first, last = starts[end >> 1], starts[(end >> 1) + 1] - 1
        if closed[end >> 1] or last - first < _ARM:
            continue
        tip, inner = (last, last - _ARM) if end & 1 else (first, first + _ARM)
        if bridged[tip] or bridged[inner]:
            continue
        (tx, ty), aside = _direction(xy, inner, tip), width[inner] / 2 + BESIDE_STROKE
        ink = _colour_at(pixels, xy[inner, 0], xy[inner, 1])
        left = _colour_at(pixels, xy[inner, 0] + aside * ty, xy[inner, 1] - aside * tx)
        right = _colour_at(pixels, xy[inner, 0] - aside * ty, xy[inner, 1] + aside * tx)
        paper = left if _contrast(left, ink) > _contrast(right, ink) else right
        for k in range(int(_FARTHEST / _STEP)):
            x, y = xy[tip, 0] + k * _STEP * tx, xy[tip, 1] + k * _STEP * ty
            met = _point_near(owner, x, y, tip)
            if met >= 0:
                ux, uy = _direction(xy, met - 1, met + 1)
                run = meeting(tx, ty, ux, uy, *offset(xy, tip, met))[0]
                sine, touching = abs(tx * uy - ty * ux), width[met] / 2 + width[inner] + _UNSEEN
                if sine > _LEAST_SINE and _SHORTEST_RUN < run < touching / sine:
                    runs[end, 0], runs[end, 1] = run * tx, run * ty
                break
            if _contrast(_colour_at(pixels, x, y), paper) <= _LEAST_INK * _contrast(ink, paper):
                break
