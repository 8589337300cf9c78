"""Telling the template from the same shape in another colour."""

import math

import cv2
import numpy as np

from grouping._picture import Picture
from grouping._typing import Array, Bytes, Floats
from grouping.matching.evidence import Reading
from grouping.matching.field import Field
from grouping.matching.lookalikes import sample
from grouping.matching.looks import Look
from grouping.matching.pose import REVERSED
from grouping.matching.views import PATCHES

_COLOUR_SIDE = 32  # px; colours are compared on a grid about this large
_COLOURED = 0.25  # saturation from which a pixel has a hue worth comparing
_SAME_HUE = math.radians(40)  # lighting moves a hue by less
_NEGATIVE_HUE = math.radians(15)  # from the complementary hue, in a negative
_FADED = 0.4  # of the template's saturation; below it, the colour is greyed out
_DARK = 24  # levels added to a pixel's brightness, so that noise in the dark is not colour
_HUE_AXES = np.exp(2j * np.pi * np.arange(3) / 3).astype(np.complex64)


def differs_in_colour(look: Look, image: Picture, reading: Reading) -> bool:
    """Whether most of the template's colour shows in another hue, or greyed out."""
    template, pose = look.picture, reading.pose
    if template.pixels.ndim == 2 or image.pixels.ndim == 2:
        return False
    height, width = template.shape
    stride = max(1, round(math.sqrt(height * width) / _COLOUR_SIDE))
    pixels = template.pixels
    if pose.scale < 0.9:  # thin strokes fade in a smaller copy
        pixels = cv2.GaussianBlur(pixels, (0, 0), 0.5 * math.sqrt(pose.scale**-2 - 1))
    grid = np.s_[stride // 2 :: stride, stride // 2 :: stride]
    wanted = pixels[grid].astype(np.float32)
    whole = Field(reading.view.field.gradient, image.pixels, 0.0, 0.0, 1.0)
    left, top = stride // 2 - (width - 1) / 2, stride // 2 - (height - 1) / 2
    seen = sample(image.pixels, whole, pose, left, top, stride, wanted.shape)
    inside = ~np.isnan(seen[..., 0])
    seen[~inside] = 0

    if template.alpha is not None:
        weight = (template.alpha[grid] / np.float32(255)) ** 4
    else:  # a plain ground may change
        weight = (
            np.square(wanted - look.ground_colour).sum(axis=2) if look.plain else np.ones(wanted.shape[:2])
        )
    if look.known is not None:
        weight = weight * (look.known[grid] > 0)
    shown = reading.showing.reshape(PATCHES, PATCHES).view(np.uint8)
    weight = weight * inside * cv2.resize(shown, weight.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)

    hue, saturation = _colour(wanted, template.pedestal)
    seen_hue, seen_saturation = _colour(seen, min(image.pedestal, template.pedestal))
    coloured = saturation > _COLOURED
    away = abs(np.angle(seen_hue * hue.conj()))
    faded = seen_saturation < _FADED * saturation
    wrong = (away > _SAME_HUE) | faded
    if pose.polarity == REVERSED and template.alpha is None:
        wrong &= away < math.pi - _NEGATIVE_HUE
    tinted = (saturation < _COLOURED / 2) & (seen_saturation > 2 * _COLOURED)
    votes = weight * np.where(coloured, saturation, tinted * seen_saturation) ** 2
    against = float(votes[(coloured & wrong) | tinted].sum())
    return against > 0.6 * votes.sum() and against > 0.02 * weight.sum()


def _colour(pixels: Bytes | Floats, pedestal: float) -> tuple[Array, Floats]:
    """Each pixel's hue, as a complex number, and its saturation."""
    hue = pixels @ _HUE_AXES
    return hue, abs(hue) / (pixels.max(axis=2) + max(pedestal, 0) + _DARK)
