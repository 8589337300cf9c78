"""Telling the template from the same shape in another colour."""

import math

import numpy as np

from grouping._jit import borrowing_kernel, subroutine
from grouping._picture import Picture
from grouping._typing import Bytes
from grouping.matching.evidence import Reading
from grouping.matching.looks import Look, size_at
from grouping.matching.pose import REVERSED, Pose
from grouping.matching.swatches import Swatches

_COLOURED = 0.25  # saturation from which a pixel has a hue worth comparing
_SAME_HUE = math.cos(math.radians(40))  # lighting moves a hue by less
_NEGATIVE_HUE = -math.cos(math.radians(15))  # the complementary hue of a negative
_FADED = 0.4  # of the template's saturation; below it, the colour is greyed out
_DARK = 24  # levels added to a pixel's brightness, so that noise in the dark is not colour
_MAJORITY = 0.6  # of the votes, which go by saturation
_NOTICEABLE = 0.02  # of all the weight; less colour than this decides nothing


def differs_in_colour(look: Look, image: Picture, reading: Reading) -> bool:
    """Whether most of the template's colour shows in another hue, or greyed out."""
    template, pose = look.picture, reading.pose
    if template.pixels.ndim == 2 or image.pixels.ndim == 2:
        return False
    swatches = look.swatches(min(size_at(pose.scale, 0), 0))
    # Haze lifts the image's black, so it gets the benefit of the lower pedestal.
    pedestals = max(template.pedestal, 0.0), max(min(image.pedestal, template.pedestal), 0.0)
    negative = pose.polarity == REVERSED and template.alpha is None
    against, votes = _vote(swatches, reading.showing, image.pixels, pose, *pedestals, negative)
    return against > _MAJORITY * votes and against > _NOTICEABLE


@borrowing_kernel
def _vote(
    swatches: Swatches,
    showing: int,
    image: Bytes,
    pose: Pose,
    pedestal: float,
    image_pedestal: float,
    may_be_negative: bool,
) -> tuple[float, float]:
    """The votes against, and all votes, from the swatches that are in view."""
    cos, sin = pose.scale * math.cos(pose.angle), pose.scale * math.sin(pose.angle)
    against = votes = 0.0
    for index in range(len(swatches.weight)):
        x = int(np.floor(pose.x + cos * swatches.x[index] - sin * swatches.y[index] + 0.5))
        y = int(np.floor(pose.y + sin * swatches.x[index] + cos * swatches.y[index] + 0.5))
        if not (showing >> swatches.patch[index] & 1 and 0 <= x < image.shape[1] and 0 <= y < image.shape[0]):
            continue
        hue, saturation = _colour(swatches.colour[index], pedestal)
        seen_hue, seen_saturation = _colour(image[y, x], image_pedestal)
        if saturation > _COLOURED:
            likeness = (hue * seen_hue.conjugate()).real
            is_negative = may_be_negative and likeness < _NEGATIVE_HUE
            _, spread_saturation = _colour(swatches.spread[index], pedestal)
            is_faded = seen_saturation < _FADED * min(saturation, spread_saturation)
            wrong = not is_negative and (likeness < _SAME_HUE or is_faded)
            vote = swatches.weight[index] * saturation**2
        else:
            wrong = saturation < _COLOURED / 2 and seen_saturation > 2 * _COLOURED
            vote = swatches.weight[index] * seen_saturation**2 * wrong
        against, votes = against + vote * wrong, votes + vote
    return against, votes


@subroutine
def _colour(rgb: Bytes, pedestal: float) -> tuple[complex, float]:
    """A pixel's hue, as a unit complex number, and its saturation."""
    red, green, blue = float(rgb[0]), float(rgb[1]), float(rgb[2])
    x, y = red - (green + blue) / 2, (green - blue) * math.sqrt(0.75)
    chroma = math.sqrt(x * x + y * y) + 1e-9
    return complex(x / chroma, y / chroma), chroma / (max(red, green, blue) + pedestal + _DARK)
