"""A template's ink on a plain ground, and the image that lies under it at a pose."""

import cmath
import math
from typing import NamedTuple

import cv2
import numpy as np

from grouping._typing import Bools, Floats
from grouping.matching.evidence import Reading
from grouping.matching.views import View

SURROUND = 3  # px around a view, to see whether something reaches in from outside
SAME_TONE = 0.17  # of the ink's contrast; noise and shading change a flat tone by less

_INK = 0.6  # of the greatest contrast with the ground, from which a pixel is full ink


class Drawing(NamedTuple):
    """A view, with a wider surround, in tones from 0 for the ground to 1 for the ink."""

    tones: Floats
    least: Floats  # of each pixel and its neighbours
    most: Floats
    known: Bools
    left: float  # template px from the template's middle
    top: float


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


def sample(drawing: Drawing, reading: Reading) -> Floats:
    """The field's pixels under the drawing's; not a number outside the frame."""
    field, pose, step = reading.field, reading.pose, reading.view.field.step
    height, width = drawing.tones.shape
    turn = cmath.rect(pose.scale / field.step, pose.angle)
    middle = complex(pose.x - field.left, pose.y - field.top) / field.step
    reach = abs(turn * step * complex(width, height)) / 2 + 2
    left, top = max(0, int(middle.real - reach)), max(0, int(middle.imag - reach))
    part = field.pixels[top : max(0, int(middle.imag + reach)), left : max(0, int(middle.real + reach))]
    if part.size == 0:
        return np.full((height, width), np.nan, np.float32)
    first, right = middle + turn * complex(drawing.left, drawing.top) - complex(left, top), turn * step
    back = np.array([[right.real, -right.imag, first.real], [right.imag, right.real, first.imag]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(part.astype(np.float32), back, (width, height), flags=flags, borderValue=math.nan)
