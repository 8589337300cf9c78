"""A template as it looks at one size."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from grouping._jit import borrowing_kernel
from grouping._records import Records
from grouping._typing import Array, Bytes, Floats
from grouping.matching.field import Field, gradient_of
from grouping.matching.marks import find_marks
from grouping.matching.pyramid import Pyramid

SIZES_PER_OCTAVE = 4  # leaves a copy within 9% of some view
KNOWN = 224  # of 255; where a resampled mask is lower, masked pixels have leaked in

_SMOOTHING = 1.45  # px of the view: the reach of the bell that smooths like a level of the pyramid
_SHARPNESS = 0.6  # the part of that which a picture already has at its own size


class View(NamedTuple):
    field: Field  # placed relative to the template's middle
    marks: Records  # one, of MARKS
    edgels: int  # how many of the marks count
    length: int  # px of edges, about
    plain: bool  # the template lies on a plain ground
    masked: bool  # its gradient is zero where, and only where, it is masked out

    def of_marks(self, name: str) -> Array:
        """One value for each edgel."""
        return self.marks[name][0, : self.edgels]


def resample(pyramid: Pyramid, zoom: float, margin: int) -> Bytes:
    """A picture about its middle at `zoom`, as smooth as a pyramid level of that size would be.

    Its border is repeated for `margin` more pixels.
    """
    full = pyramid.halved(0)
    if zoom == 1:
        return cv2.copyMakeBorder(full, margin, margin, margin, margin, cv2.BORDER_REPLICATE)
    times = max(0, math.ceil(-math.log2(zoom)) - 2)
    source, step = pyramid.halved(times), 1 / (zoom * 2**times)
    height, width = (max(1, round(side * zoom)) + 2 * margin for side in full.shape)
    left = full.shape[1] / 2 ** (times + 1) - 0.5 - (width - 1) / 2 * step
    top = full.shape[0] / 2 ** (times + 1) - 0.5 - (height - 1) / 2 * step
    if zoom > 1:
        back, flags = np.array([[step, 0, left], [0, step, top]]), cv2.WARP_INVERSE_MAP | cv2.INTER_CUBIC
        return cv2.warpAffine(source, back, (width, height), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    sums = np.empty(max(source.shape[1], height), np.float32)
    halfway, pixels = np.empty((source.shape[1], height), np.uint8), np.empty((height, width), np.uint8)
    _shrink_rows(source, top, step, sums, halfway)
    _shrink_rows(halfway, left, step, sums, pixels)
    return pixels


@borrowing_kernel
def _shrink_rows(source: Bytes, first: float, step: float, sums: Floats, transposed: Bytes) -> None:
    """Smooth down the columns and keep a row every `step`, written as a column."""
    rows, columns = source.shape
    reach = max(1.0, _SMOOTHING * math.sqrt(step * step - _SHARPNESS))
    for row in range(transposed.shape[1]):
        middle, total = first + row * step, np.float32(0)
        for column in range(columns):
            sums[column] = 0
        for tap in range(math.ceil(middle - reach), math.floor(middle + reach) + 1):
            weight = np.float32((1 - ((tap - middle) / reach) ** 2) ** 2)
            line = source[min(max(tap, 0), rows - 1)]
            for column in range(columns):
                sums[column] += weight * np.float32(line[column])
            total += weight
        for column in range(columns):
            transposed[column, row] = np.int32(sums[column] * (np.float32(1) / total) + np.float32(0.5))


def margin_of(plain: bool) -> int:
    """Pixels added around a view, so that edges near the border count. A plain ground surely goes on."""
    return 2 if plain else 1


def make_view(grey: Pyramid, known: Pyramid | None, zoom: float, plain: bool) -> View:
    """`known` is 255 where the template counts and 0 where it is masked out."""
    margin = margin_of(plain)
    pixels = resample(grey, zoom, margin)
    gradient = gradient_of(pixels)
    if known is not None:
        gradient[1:-1, 1:-1] |= 1
        gradient[cv2.erode(resample(known, zoom, margin), None) < KNOWN] = 0
    height, width = pixels.shape
    field = Field(gradient, pixels, (1 - width) / 2 / zoom, (1 - height) / 2 / zoom, 1 / zoom)
    return View(field, *find_marks(field), plain, known is not None)
