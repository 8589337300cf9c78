"""A template's colours at some points, which the colour check compares."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from grouping._picture import Picture
from grouping._typing import Bytes, Floats
from grouping.matching.marks import PATCHES

_GRID = 32  # swatches a side, about
_COLOUR_BLUR = (3, 3)  # px; compression keeps colour at half the resolution


class Swatches(NamedTuple):
    x: Floats  # template px from the template's middle
    y: Floats
    patch: Bytes
    colour: Bytes  # (swatches, 3)
    spread: Bytes  # the colour as JPEG or video may leave it, shared with the pixels around
    weight: Floats  # sums to 1


def border_of(pixels: Bytes) -> Bytes:
    return np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])


def make_swatches(picture: Picture, known: Bytes | None, plain: bool, zoom: float) -> Swatches:
    """The colours of a copy shrunk by `zoom`, in which thin strokes fade. A plain ground has no weight."""
    height, width = picture.shape
    stride, pixels = max(1, round(math.sqrt(height * width) / _GRID)), picture.pixels
    if zoom < 1:
        pixels = cv2.blur(pixels, (round(1 / zoom) | 1,) * 2)
    rows, columns = np.mgrid[stride // 2 : height : stride, stride // 2 : width : stride].reshape(2, -1)
    colour, weight = pixels[rows, columns], np.ones(len(rows))
    spread = cv2.blur(pixels, _COLOUR_BLUR)[rows, columns]
    if picture.alpha is not None:
        weight = (picture.alpha[rows, columns] / 255) ** 4  # at the rim, the ground shows through
    elif plain:
        weight = np.square(colour - np.median(border_of(picture.pixels), axis=0)).sum(axis=1)
    if known is not None:
        weight = weight * known[rows, columns]
    patch = (rows * PATCHES // height * PATCHES + columns * PATCHES // width).astype(np.uint8)
    x, y = columns - (width - 1) / 2, rows - (height - 1) / 2
    return Swatches(x, y, patch, colour, spread, weight / (weight.sum() or 1))
