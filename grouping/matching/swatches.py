"""What the look-alike checks compare: a template's colours at some points, and its ink on a plain ground."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from grouping._picture import Picture
from grouping._typing import Bools, Bytes, Floats
from grouping.matching.marks import PATCHES
from grouping.matching.views import View

SURROUND = 3  # px around a view, to see whether something reaches in from outside

_GRID = 32  # swatches a side, about
_INK = 0.6  # of the greatest contrast with the ground, from which a pixel is full ink


class Swatches(NamedTuple):
    x: Floats  # template px from the template's middle
    y: Floats
    patch: Bytes
    colour: Bytes  # (swatches, 3)
    weight: Floats  # sums to 1


class Drawing(NamedTuple):
    """A view, with a wider surround, in tones from 0 for the ground to 1 for the ink."""

    tones: Floats
    least: Floats  # of each pixel and its neighbours
    most: Floats
    known: Bools
    left: float  # template px from the template's middle
    top: float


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
    if picture.alpha is not None:
        weight = (picture.alpha[rows, columns] / 255) ** 4  # at the rim, the ground shows through
    elif plain:
        weight = np.square(colour - np.median(border_of(picture.pixels), axis=0)).sum(axis=1)
    if known is not None:
        weight = weight * known[rows, columns]
    patch = (rows * PATCHES // height * PATCHES + columns * PATCHES // width).astype(np.uint8)
    return Swatches(
        columns - (width - 1) / 2, rows - (height - 1) / 2, patch, colour, weight / (weight.sum() or 1)
    )


def make_drawing(view: View, ground: int, known: Bools | None) -> Drawing:
    field = view.field
    tones = cv2.copyMakeBorder(field.pixels, *[SURROUND] * 4, cv2.BORDER_REPLICATE) - np.float32(ground)
    extreme = tones.flat[abs(tones).argmax()]
    if extreme:
        inks = np.sort(tones[tones / extreme > _INK])
        tones /= inks[len(inks) // 2]
    known = np.ones(tones.shape, bool) if known is None else known
    left, top = field.left - SURROUND * field.step, field.top - SURROUND * field.step
    return Drawing(tones, cv2.erode(tones, None), cv2.dilate(tones, None), known, left, top)
