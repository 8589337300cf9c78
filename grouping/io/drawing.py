"""Lines, dots and numbers over a picture."""

import colorsys
from collections.abc import Sequence

import cv2
import numpy as np

from grouping._typing import Bytes, Floats, Ints

Colour = tuple[int, int, int]

WHITE: Colour = (255, 255, 255)
BLACK: Colour = (0, 0, 0)
GREY: Colour = (110, 110, 110)
BLANK_SIDE = 800  # pixels; the longer side of a canvas with no picture
PIXELS_PER_PEN = 800  # of the picture's mean side, for each pixel of line width beyond the first

_SHIFT = 4  # bits of fraction in OpenCV's drawing coordinates
_STRAYING = 0.15  # of a line's width; how far it may lie from its points
_GOLDEN = 0.618034  # of a turn between hues, so that no few neighbours look alike
_HUES = (0.33 + _GOLDEN * np.arange(21)) % 1  # from green
PALETTE = np.rint([colorsys.hsv_to_rgb(hue, 0.7, 255) for hue in _HUES]).astype(np.uint8)


def colour_of(index: int) -> Colour:
    red, green, blue = PALETTE[index % len(PALETTE)].tolist()
    return red, green, blue


class Canvas:
    """An RGB picture to draw on. A point p of the source lies at ``p * zoom + offset``."""

    def __init__(self, pixels: Bytes, zoom: float = 1.0, offset: Floats | float = 0.0) -> None:
        self.pixels = cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB) if pixels.ndim == 2 else pixels.copy()
        self.zoom, self.offset = zoom, offset
        self.pen = 1 + int((pixels.shape[0] * pixels.shape[1]) ** 0.5 / PIXELS_PER_PEN)

    @classmethod
    def showing(cls, pixels: Bytes, source_shape: tuple[int, int]) -> "Canvas":
        """Over a picture, which may be a resized copy of the source."""
        zoom = max(pixels.shape[:2]) / max(source_shape)
        return cls(pixels, zoom, (zoom - 1) / 2)

    @classmethod
    def around(cls, points: Floats) -> "Canvas":
        """A black canvas that holds these points."""
        low, span = (points.min(axis=0), np.ptp(points, axis=0)) if len(points) else (np.zeros(2), np.ones(2))
        margin = BLANK_SIDE // 40
        zoom = (BLANK_SIDE - 2 * margin) / (span.max() or 1)
        width, height = np.rint(span * zoom + 2 * margin).astype(int)
        return cls(np.zeros((height, width), np.uint8), zoom, margin - low * zoom)

    def lines(
        self, paths: Sequence[Floats], colour: Colour, *, closed: bool = False, bold: bool = False
    ) -> None:
        # OpenCV draws each step of a thick line as a polygon with round ends, so few steps are far faster.
        tolerance = _STRAYING * self.pen * 2**_SHIFT
        fixed = [cv2.approxPolyDP(self._fixed(path), tolerance, closed) for path in paths]
        cv2.polylines(self.pixels, fixed, closed, colour, self.pen + bold, cv2.LINE_AA, _SHIFT)

    def dots(self, points: Floats, colour: Colour, radius: float = 2.0) -> None:
        for centre in self._fixed(points).tolist():
            size = round(radius * self.pen * 2**_SHIFT)
            cv2.circle(self.pixels, centre, size, colour, cv2.FILLED, cv2.LINE_AA, _SHIFT)

    def caption(self, text: str, at: Floats | None, colour: Colour, *, above: bool = False) -> None:
        """Text on a black plate, on a point or just above it, or else in the top left corner."""
        font, size = cv2.FONT_HERSHEY_SIMPLEX, 0.15 + 0.25 * self.pen
        (width, height), _ = cv2.getTextSize(text, font, size, 1)
        plate = np.array([width, height]) + 2
        corner = (
            np.zeros(2) if at is None else at * self.zoom + self.offset - plate * (0.5, 1 if above else 0.5)
        )
        left, top = np.maximum(0, np.minimum(corner, self.pixels.shape[1::-1] - plate)).astype(int).tolist()
        cv2.rectangle(self.pixels, (left, top, *plate.tolist()), BLACK, cv2.FILLED)
        cv2.putText(self.pixels, text, (left + 1, top + height - 1), font, size, colour, 1, cv2.LINE_AA)

    def _fixed(self, points: Floats) -> Ints:
        return np.rint((points * self.zoom + self.offset) * 2**_SHIFT).astype(np.int32)


def shrunk(pixels: Bytes, longest_side: int, interpolation: int = cv2.INTER_AREA) -> Bytes:
    """A copy that is no larger than this."""
    zoom = min(1, longest_side / max(pixels.shape[:2]))
    size = [max(1, round(side * zoom)) for side in pixels.shape[1::-1]]
    return cv2.resize(pixels, size, interpolation=interpolation)
