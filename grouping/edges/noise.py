"""What in a picture is no edge: its noise, and the false steps of too few levels."""

import math

import cv2
import numpy as np

from grouping._picture import Picture
from grouping._typing import Bytes, Ints

_CHROMA_NOISE = 1.15  # levels of grey noise that disturb the gradient as much as one in red minus blue
_SAMPLES = 4096
_MEDIAN_RESPONSE = 6 * 0.6745  # to noise of deviation 1: the filter's norm, times a half-normal's median
_FEWEST_LEVELS = 6  # of a banded picture; fewer are a drawing or a mask
_FALSE_STEP_SHARE = 0.03  # of the brightness; a smaller step may be one of quantisation


def noise_level(pixels: Bytes) -> float:
    """The deviation of white noise, from the median of a filter that is blind to slopes and upright edges."""
    height, width = pixels.shape[:2]
    if min(height, width) < 3:
        return 0.0
    stride = 1 + int(math.sqrt(height * width / _SAMPLES))

    def curvature(values: Ints) -> Ints:
        """Along the first axis, at every `stride`-th place."""
        before, middle, after = (values[k : len(values) - 2 + k : stride] for k in range(3))
        return before.astype(np.int16) + after - middle - middle

    def deviation(plane: Ints) -> float:
        response = np.abs(curvature(plane), dtype=np.int32).ravel()
        response.partition(len(response) // 2)
        return float(response[len(response) // 2]) / _MEDIAN_RESPONSE

    planes = curvature(pixels).T
    if pixels.ndim == 2:
        return deviation(planes)
    red, green, blue = planes
    return max(deviation(green), _CHROMA_NOISE * deviation(red - blue))


def banding(picture: Picture) -> float:
    """The height of the false steps in a dull picture whose few levels were stretched apart; else 0."""
    if picture.pedestal < 255:
        return 0.0
    levels = np.flatnonzero(
        cv2.calcHist([picture.pixels.reshape(picture.shape[0], -1)], [0], None, [256], [0, 256])
    )
    step = float(np.diff(levels).min(initial=255))
    return step if len(levels) >= _FEWEST_LEVELS and step < _FALSE_STEP_SHARE * picture.pedestal else 0.0
