"""How contours lie: against the picture's frame, and inside one another."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import cv2
import numpy as np

from grouping._typing import Bools, Floats, Ints
from grouping.contours import shapes
from grouping.contours.outline import Outlines
from grouping.contours.result import Contour

FRAME_REACH = 2.5  # working pixels from the frame; the edge filter sees little nearer than this
NESTING_PROBES = 8  # points of a contour that must lie inside another for it to be a hole in it

Cell = tuple[int, int, int]  # the exponent of its side, its column and its row


def cut_by_frame(outlines: Outlines, closed: Bools, shape: tuple[int, int], scale: float) -> Bools:
    """Whether each open curve ends at the frame, and each closed one was completed beyond it."""
    xy, _, bridged, starts = outlines

    def insets(which: Ints) -> Floats:
        x, y = xy.take(which, axis=0).T + 0.5
        return np.minimum(np.minimum(x, shape[1] - x), np.minimum(y, shape[0] - y))

    inferred, beyond = bridged.nonzero()[0], np.zeros_like(closed)
    beyond[starts.searchsorted(inferred[insets(inferred) < 0], side="right") - 1] = True
    return np.where(
        closed, beyond, np.minimum(insets(starts[:-1]), insets(starts[1:] - 1)) <= FRAME_REACH * scale
    )


def closed_along_frame(contour: Contour, shape: tuple[int, int], scale: float) -> Contour:
    """An open contour with both ends at the frame, closed along it around the smaller part of the picture.

    Any other contour is returned as it is.
    """
    first, last = contour.points[0], contour.points[-1]
    if contour.closed or max(_inset(first, shape), _inset(last, shape)) > FRAME_REACH * scale:
        return contour
    height, width = shape
    corners = np.array([[0, 0], [width, 0], [width, height], [0, height], [0, 0]]) - 0.5
    stations = np.cumsum([0, width, height, width, height])  # clockwise distance of each corner
    lap, start = stations[-1], _station(last, shape)
    clockwise = (_station(first, shape) - start) % lap
    ways = []
    for stop in (start + clockwise, start + clockwise - lap):
        # Corners lie at whole distances, so steps at whole distances keep them sharp.
        whole = np.arange(math.floor(min(start, stop)) + 1, max(start, stop))
        steps = np.r_[start, whole if stop > start else whole[::-1], stop] % lap
        ways.append(np.column_stack([np.interp(steps, stations, side) for side in corners.T]))
    way = min(ways, key=lambda way: shapes.area_and_centroid(np.r_[contour.points, way], True)[0])
    return replace(
        contour,
        points=np.r_[contour.points, way],
        closed=True,
        bridged=np.r_[contour.bridged, np.ones(len(way), bool)],
        widths=None if contour.widths is None else np.pad(contour.widths, (0, len(way)), mode="edge"),
    )


def find_parents(contours: Sequence[Contour]) -> dict[int, int]:
    """For each closed contour that lies inside another, the index of the smallest such.

    Contours are filed, largest first, in grid cells of about their own size, so each meets few others.
    """
    outlines = {index: c.points.astype(np.float32) for index, c in enumerate(contours) if c.closed}
    areas = {index: cv2.contourArea(outline) for index, outline in outlines.items()}
    filed: dict[Cell, list[int]] = defaultdict(list)
    exponents: set[int] = set()
    parents = {}
    for index in sorted(areas, key=lambda index: -areas[index]):
        outline = outlines[index]
        probes = outline[:: max(1, len(outline) // NESTING_PROBES)].tolist()
        x, y = map(math.floor, probes[0])
        near = [
            other
            for exponent in exponents
            for other in filed.get((exponent, x >> exponent, y >> exponent), ())
        ]
        for other in sorted(near, key=areas.__getitem__):
            if all(cv2.pointPolygonTest(outlines[other], probe, False) > 0 for probe in probes):
                parents[index] = other
                break
        for cell in _cells(outline):
            filed[cell].append(index)
            exponents.add(cell[0])
    return parents


def _cells(outline: Floats) -> Iterator[Cell]:
    """The few cells, each at least as large as the outline's box, that this box touches."""
    left, top, width, height = cv2.boundingRect(outline)
    exponent = max(width, height).bit_length()
    for column in {left >> exponent, (left + width) >> exponent}:
        for row in {top >> exponent, (top + height) >> exponent}:
            yield exponent, column, row


def _distances_to_sides(point: Floats, shape: tuple[int, int]) -> tuple[float, float, float, float]:
    """To the top, right, bottom and left of the frame; negative outside."""
    x, y = point.tolist()
    return y + 0.5, shape[1] - 0.5 - x, shape[0] - 0.5 - y, x + 0.5


def _inset(point: Floats, shape: tuple[int, int]) -> float:
    return min(_distances_to_sides(point, shape))


def _station(point: Floats, shape: tuple[int, int]) -> float:
    """The clockwise distance along the frame from its top left corner to its point nearest to this one."""
    top, right, bottom, left = distances = _distances_to_sides(point, shape)
    height, width = shape
    return (left, width + top, width + height + right, 2 * width + height + bottom)[int(np.argmin(distances))]
