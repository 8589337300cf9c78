"""Grey pictures at full size, half size, quarter size and so on, in a form that kernels can index."""

from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np

from grouping._typing import Bytes, Ints

_SMALLEST = 16  # pixels; a shorter side than this is not halved again


class Pyramids(NamedTuple):
    """The octaves of one or more pictures. Pixel (x, y) of octave k lies at (2^k x, 2^k y) in its picture."""

    pixels: Bytes  # every octave, row by row
    start: Ints  # (octaves,) where each begins in `pixels`
    height: Ints  # (octaves,)
    width: Ints  # (octaves,)
    first: Ints  # (pictures + 1,) each picture's full-size octave, then the number of octaves

    def octaves(self, picture: int = 0) -> list[Bytes]:
        """Views of one picture's octaves, largest first."""
        own = slice(self.first[picture], self.first[picture + 1])
        sizes = zip(
            self.start[own].tolist(), self.height[own].tolist(), self.width[own].tolist(), strict=True
        )
        return [
            self.pixels[start : start + rows * width].reshape(rows, width) for start, rows, width in sizes
        ]


def build_pyramids(pictures: Iterable[Bytes]) -> Pyramids:
    octaves, first = [], [0]
    for picture in pictures:
        octaves.append(picture)
        while min(octaves[-1].shape) >= _SMALLEST:
            octaves.append(cv2.pyrDown(octaves[-1], borderType=cv2.BORDER_REPLICATE))
        first.append(len(octaves))
    height, width = np.array([octave.shape for octave in octaves], np.int64).T.copy()
    area = height * width
    pixels = np.concatenate([octave.ravel() for octave in octaves])
    return Pyramids(pixels, area.cumsum() - area, height, width, np.array(first, np.int64))
