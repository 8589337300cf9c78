"""Telling a covered copy of the template from a thing that merely resembles it."""

import math

import cv2
import numpy as np

from grouping._picture import Picture
from grouping._typing import Array, Bools, Bytes, Floats
from grouping.matching.evidence import Reading
from grouping.matching.field import Field
from grouping.matching.looks import Look
from grouping.matching.pose import Pose
from grouping.matching.views import PATCHES

# Tones are shares of the template's contrast.
_SURROUND = 3  # px around the view, to see whether something reaches in from outside
_SAME_TONE = 0.17
_CHANGED = 0.27  # a pixel this far off belongs to a cover or a difference
_OPPOSITE = 0.5  # and this far off, it is ink for ground or ground for ink
_FOREIGN = 0.25  # share of a changed patch in tones that the template lacks, which makes it a cover
_DIFFERENT = 0.03  # outline of the differences over the template's own, from which it is another shape

_COLOUR_SIDE = 32  # px; colours are compared on a grid about this large
_COLOURED = 0.25  # saturation from which a pixel has a hue worth comparing
_SAME_HUE = math.radians(40)  # lighting moves a hue by less
_NEGATIVE_HUE = math.radians(15)  # from the complementary hue, in a negative
_FADED = 0.4  # of the template's saturation; below it, the colour is greyed out
_DARK = 24  # levels added to a pixel's brightness, so that noise in the dark is not colour
_HUE_AXES = np.exp(2j * np.pi * np.arange(3) / 3).astype(np.complex64)


def differs_in_shape(look: Look, field: Field, reading: Reading, pose: Pose) -> bool:
    """Whether ink is missing or added where nothing lies over the match.

    A cover reaches in from outside, or has tones of its own. What is left is drawn in the template's own
    ink and ground, and so is part of the thing itself.
    """
    own = reading.view.field
    ground, ink = look.tones(own.pixels)
    if ink is None:
        return False
    surround = [_SURROUND] * 4
    expected = cv2.copyMakeBorder(own.pixels, *surround, cv2.BORDER_REPLICATE)
    expected = (expected - np.float32(ground)) / np.float32(ink - ground)
    left, top = own.left - _SURROUND * own.step, own.top - _SURROUND * own.step
    seen = _sample(field.pixels.astype(np.float32), field, pose, left, top, own.step, expected.shape)
    unknown = np.isnan(seen)
    if look.known is not None:
        unknown |= np.pad(look.hidden(own), _SURROUND, mode="edge")
    seen[unknown] = 0

    agreeing, marks = reading.agreement > 0.5, reading.view.marks
    beside = np.zeros(expected.shape, np.uint8)
    rows, columns = (marks.y[agreeing] - top) / own.step + 0.5, (marks.x[agreeing] - left) / own.step + 0.5
    beside[rows.astype(np.intp), columns.astype(np.intp)] = 1
    beside = cv2.dilate(beside, None, iterations=2).view(bool) & ~unknown
    if not beside.any():
        return False
    seen = _in_tones_of(seen, expected, beside)
    seen[unknown] = expected[unknown]

    # A pixel of slack either way forgives blur and small misfits.
    darkest, lightest = cv2.erode(seen, None), cv2.dilate(seen, None)
    added = np.maximum(seen - cv2.dilate(expected, None), darkest - expected)
    missing = np.maximum(cv2.erode(expected, None) - seen, expected - lightest)
    bare, inked = (missing > _OPPOSITE) & (abs(seen) < _SAME_TONE), added > _OPPOSITE
    least = max(3.0, _DIFFERENT * reading.view.length)
    if np.count_nonzero(bare) + np.count_nonzero(inked) < least:
        return False
    changed = (np.maximum(added, missing) > _CHANGED) | unknown
    native = (abs(seen) < _SAME_TONE) | (abs(seen - 1) < _SAME_TONE)
    foreign = ~_grown(native) | (abs(seen - 0.5) > 0.5 + 2 * _SAME_TONE)
    cover = _covers(changed, foreign, unknown)
    # Ink that joins a cover may be the same object's, lying across the template's own ink.
    inked &= ~_joined(changed | (expected > _CHANGED), cover & ~unknown)
    differences = (bare & ~cover) | (inked & ~cover)
    return bool(np.count_nonzero(differences & _grown(~differences)) >= least)


def _sample(
    pixels: Array, field: Field, pose: Pose, left: float, top: float, step: float, shape: tuple[int, ...]
) -> Array:
    """The field's pixels under a grid on the template; not a number outside the frame."""
    cos, sin = pose.scale / field.step * math.cos(pose.angle), pose.scale / field.step * math.sin(pose.angle)
    x = (pose.x - field.left) / field.step + cos * left - sin * top
    y = (pose.y - field.top) / field.step + sin * left + cos * top
    back = np.array([[cos * step, -sin * step, x], [sin * step, cos * step, y]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(pixels, back, (shape[1], shape[0]), flags=flags, borderValue=[math.nan] * 4)


def _in_tones_of(seen: Floats, expected: Floats, where: Bools) -> Floats:
    """`seen` with the gain and offset that match it to `expected` in some pixels."""
    found, wanted = seen[where], expected[where]
    found_mean, wanted_mean = found.mean(), wanted.mean()
    wanted -= wanted_mean
    return (seen - found_mean) * (wanted @ wanted / (found @ wanted or 1)) + wanted_mean


def _grown(pixels: Bools) -> Bools:
    return cv2.dilate(pixels.view(np.uint8), None).view(bool)


def _joined(pixels: Bools, seeds: Bools) -> Bools:
    """The connected parts of `pixels` that hold a seed."""
    count, labels = cv2.connectedComponents(pixels.view(np.uint8))
    return (np.bincount(labels[seeds & pixels], minlength=count) > 0)[labels]


def _covers(changed: Bools, foreign: Bools, unknown: Bools) -> Bools:
    """The changed patches that reach the border, or are of foreign tones."""
    count, labels = cv2.connectedComponents(changed.view(np.uint8))
    sizes = np.bincount(labels[changed], minlength=count)
    is_cover = np.bincount(labels[changed & foreign], minlength=count) > _FOREIGN * sizes
    is_cover[np.concatenate([labels[0], labels[-1], labels[:, 0], labels[:, -1], labels[unknown]])] = True
    return is_cover[labels] & changed


def differs_in_colour(look: Look, image: Picture, reading: Reading, pose: Pose) -> bool:
    """Whether most of the template's colour shows in another hue, or greyed out."""
    template = look.picture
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
    seen = _sample(image.pixels, whole, pose, left, top, stride, wanted.shape).astype(np.float32)

    if template.alpha is not None:
        weight = (template.alpha[grid] / np.float32(255)) ** 4
    else:  # a plain ground may change
        weight = (
            np.square(wanted - look.ground_colour).sum(axis=2) if look.plain else np.ones(wanted.shape[:2])
        )
    if look.known is not None:
        weight = weight * (look.known[grid] > 0)
    shown = reading.showing.reshape(PATCHES, PATCHES).view(np.uint8)
    weight = weight * cv2.resize(shown, weight.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)

    hue, saturation = _colour(wanted, template.pedestal)
    seen_hue, seen_saturation = _colour(seen, min(image.pedestal, template.pedestal))
    coloured = saturation > _COLOURED
    away = abs(np.angle(seen_hue * hue.conj()))
    faded = seen_saturation < _FADED * saturation
    wrong = (away > _SAME_HUE) | faded
    if pose.mirror and template.alpha is None:
        wrong &= away < math.pi - _NEGATIVE_HUE
    tinted = (saturation < _COLOURED / 2) & (seen_saturation > 2 * _COLOURED)
    votes = weight * np.where(coloured, saturation, tinted * seen_saturation) ** 2
    against = float(votes[(coloured & wrong) | tinted].sum())
    return against > 0.6 * votes.sum() and against > 0.02 * weight.sum()


def _colour(pixels: Bytes | Floats, pedestal: float) -> tuple[Array, Floats]:
    """Each pixel's hue, as a complex number, and its saturation."""
    hue = pixels @ _HUE_AXES
    return hue, abs(hue) / (pixels.max(axis=2) + max(pedestal, 0) + _DARK)
