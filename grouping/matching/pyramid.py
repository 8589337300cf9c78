"""A picture's gradient at sizes that halve."""

import cv2
import numpy as np

from grouping._typing import Bytes
from grouping.matching.field import Field, gradient_of


class Pyramid:
    """A grey picture at sizes that halve. Levels are made when first needed."""

    def __init__(self, grey: Bytes, left: int = 0, top: int = 0) -> None:
        self.left, self.top = left, top
        self._halves = {0: grey}
        self._fields: dict[int, Field] = {}

    def halved(self, times: int) -> Bytes:
        """Means of square blocks. Pixel i lies at ``(i + 0.5) * 2**times - 0.5``."""
        if times not in self._halves:
            larger = self.halved(times - 1)
            height, width = max(1, larger.shape[0] // 2), max(1, larger.shape[1] // 2)
            even = larger[: 2 * height, : 2 * width]
            self._halves[times] = cv2.resize(even, (width, height), interpolation=cv2.INTER_AREA)
        return self._halves[times]

    def field(self, level: int) -> Field:
        """The whole of one level."""
        if level not in self._fields:
            self._fields[level] = self._part(level, slice(0, None), slice(0, None))
        return self._fields[level]

    def window(self, level: int, x: float, y: float, half_width: float, half_height: float) -> Field:
        """At least the part of one level that lies in a box, given in full-sized pixels."""
        if level in self._fields:
            return self._fields[level]
        height, width = self._halves[0].shape
        rows = _span(y - self.top, half_height, height, level)
        return self._part(level, rows, _span(x - self.left, half_width, width, level))

    def _part(self, level: int, rows: slice, columns: slice) -> Field:
        # Block means are fast but alias, so the last halving is a Gaussian one.
        times = max(level - 1, 0)
        source = self.halved(times)[rows, columns]
        pixels = cv2.pyrDown(source) if level else np.ascontiguousarray(source)
        left = self.left + (columns.start + 0.5) * 2**times - 0.5
        top = self.top + (rows.start + 0.5) * 2**times - 0.5
        return Field(gradient_of(pixels), pixels, left, top, 2.0**level)


def _span(middle: float, reach: float, length: int, level: int) -> slice:
    """The rows or columns of the level's source that a range covers; never empty."""
    margin = 6  # px of the level: the filters' own reach, and the fit's search along a normal
    first = max(0, min(int(middle - reach) >> level, length >> level) - margin)
    last = max(first + 1, (int(middle + reach) >> level) + margin + 1)
    return slice(2 * first, 2 * last) if level else slice(first, last)
