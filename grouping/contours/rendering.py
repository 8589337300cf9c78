"""Contours as pixels: overlays, label images, and the layers of a recorded run."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import cv2
import numpy as np

from grouping._picture import check_size
from grouping._typing import Bytes, Floats, Ints
from grouping.io.drawing import GREY, PALETTE, WHITE, Canvas, colour_of

if TYPE_CHECKING:
    from grouping.contours.result import Contour, Grouping

DIMMING = 0.55  # of the picture's brightness, under the contours
MOST_NUMBERS = 99  # more would hide the picture
_DENSE_DOT, _SPARSE_DOT = 0.6, 2.0  # px; the radius of a picture's edgel, and of a caller's


def overlay(result: "Grouping", pixels: Bytes | None) -> Bytes:
    canvas = _canvas(result, pixels)
    if pixels is None:
        canvas.dots(result.edgels.xy, GREY, radius=1)
    for index, contour in reversed(list(enumerate(result.contours))):
        canvas.lines([contour.points], colour_of(index), closed=contour.closed)
    if pixels is not None:  # between sparse edgels nearly every point is a bridge
        canvas.lines([bridge for contour in result.contours for bridge in _bridges(contour)], WHITE)
    for index, contour in reversed(list(enumerate(result.contours[:MOST_NUMBERS]))):
        top = contour.points[contour.points[:, 1].argmin() if contour.closed else len(contour.points) // 2]
        canvas.caption(str(index + 1), top, colour_of(index))
    return canvas.pixels


def settling_frames(result: "Grouping", steps: dict[int, Ints]) -> Iterator[Bytes]:
    """Recorded steps of the CLM: edgels in their layer's colour, and ground in grey."""
    for step, layers in steps.items():
        canvas = _canvas(result, result.preview)
        radius = _DENSE_DOT if result.shape else _SPARSE_DOT
        canvas.dots(result.edgels.xy[layers < 0], GREY, radius)
        # A layer takes its colour from its first member, so that it keeps it when others are renumbered.
        _, first_member, layer = np.unique(layers, return_index=True, return_inverse=True)
        shades = np.where(layers < 0, -1, first_member[layer] % len(PALETTE))
        for shade in range(len(PALETTE)):
            canvas.dots(result.edgels.xy[shades == shade], colour_of(shade), radius)
        canvas.caption(f"step {step}: {np.count_nonzero(layers[first_member] >= 0)} layers", None, WHITE)
        yield canvas.pixels


def label_image(result: "Grouping", filled: bool) -> Ints:
    height, width = extent(result)
    check_size(width, height, "the label image")
    labels = np.zeros((height, width), np.int32)
    numbered = list(enumerate(result.contours, start=1))[::-1]
    if filled:
        numbered.sort(key=lambda pair: -pair[1].area)
    for number, contour in numbered:
        thickness = cv2.FILLED if filled and contour.closed else 1
        cv2.drawContours(labels, [contour.to_opencv()], 0, number, thickness)
    return labels


def extent(result: "Grouping") -> tuple[int, int]:
    """The picture's height and width or, for bare edgels, those of the least picture that holds them."""
    if result.shape:
        return result.shape
    width, height = np.ceil(result.edgels.xy.max(axis=0, initial=0) + 1).astype(int).tolist()
    return height, width


def _canvas(result: "Grouping", pixels: Bytes | None) -> Canvas:
    if pixels is None:
        return Canvas.around(result.edgels.xy)
    return Canvas.showing(cv2.convertScaleAbs(pixels, alpha=DIMMING), result.shape or pixels.shape[:2])


def _bridges(contour: "Contour") -> list[Floats]:
    padded = np.concatenate([[False], contour.bridged, [False]])
    bounds = (padded[1:] != padded[:-1]).nonzero()[0].reshape(-1, 2)
    return [contour.points[start:stop] for start, stop in bounds.tolist()]
