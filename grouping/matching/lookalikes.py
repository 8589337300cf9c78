"""Telling a covered copy of the template from a thing that merely resembles it."""

import math

import cv2
import numpy as np

from grouping._typing import Array, Bools, Floats
from grouping.matching.evidence import Reading
from grouping.matching.field import Field
from grouping.matching.looks import Look
from grouping.matching.pose import MIXED, Pose
from grouping.matching.scene import Plane
from grouping.matching.swatches import Drawing

# Tones are shares of the template's contrast.
_SAME_TONE = 0.17
_CHANGED = 0.27  # a pixel this far off belongs to a cover or a difference
_OPPOSITE = 0.5  # and this far off, it is ink for ground or ground for ink
_FOREIGN = 0.25  # share of a changed patch in tones that the template lacks, which makes it a cover
_DIFFERENT = 0.03  # outline of the differences over the template's own, from which it is another shape

_FEWEST_PIXELS = 3
_CLUTTERED = 0.1  # share of the ground in foreign tones, from which ink there may be clutter showing through
_CROSSING = 4  # how much more of the ink's edge a cover may touch where it comes out than where it goes in


def differs_in_shape(look: Look, reading: Reading) -> bool:
    """Whether ink is missing or added where nothing lies over the match.

    A cover reaches in from outside, or has tones of its own. What is left is drawn in the template's own
    ink and ground, and so is part of the thing itself.
    """
    if not look.plain or look.plane == Plane.ROUGHNESS or reading.pose.polarity == MIXED:
        return False
    drawing = look.drawing(reading.view)
    seen = _seen_as_drawing(drawing, reading)
    if seen is None:
        return False
    expected = drawing.tones
    # A pixel of slack either way forgives blur and small misfits.
    added = np.maximum(seen - drawing.most, cv2.erode(seen, None) - expected)
    missing = np.maximum(drawing.least - seen, expected - cv2.dilate(seen, None))
    is_ground = abs(seen) < _SAME_TONE
    bare, inked = (missing > _OPPOSITE) & is_ground, added > _OPPOSITE
    least = max(_FEWEST_PIXELS, _DIFFERENT * reading.view.length)
    if np.count_nonzero(bare | inked) < least:
        return False

    foreign = ~_grown(is_ground | (abs(seen - 1) < _SAME_TONE)) | (abs(seen - 0.5) > 0.5 + 2 * _SAME_TONE)
    cover = _covers(np.maximum(added, missing) > _CHANGED, foreign)
    bare, inked = bare & ~cover, inked & ~cover
    beside_ink = _grown(drawing.most > _OPPOSITE)
    cluttered = np.count_nonzero(foreign & ~beside_ink) > _CLUTTERED * np.count_nonzero(~beside_ink)
    # A cover of the template's own tone goes unseen across the ink, and may come out on the far side.
    crossed = np.count_nonzero(inked & beside_ink) < _CROSSING * np.count_nonzero(
        cover & beside_ink & ~foreign
    )
    if cover.any():  # loose specks may be its own
        inked &= _grown(beside_ink)
    differences = bare if cluttered or crossed else bare | inked
    return bool(np.count_nonzero(differences & _grown(~differences)) >= least)


def _seen_as_drawing(drawing: Drawing, reading: Reading) -> Floats | None:
    """The image under the drawing, with 0 for ground and 1 for ink as they show beside agreeing edges."""
    field, marks, expected = reading.field, reading.view.marks, drawing.tones
    left, top, step = drawing.left, drawing.top, reading.view.field.step
    seen = sample(field.pixels, field, reading.pose, left, top, step, expected.shape)
    known = drawing.known & ~np.isnan(seen)
    agreeing, beside = reading.agreement > 0.5, np.zeros(expected.shape, np.uint8)
    rows, columns = (marks.y[agreeing] - top) / step + 0.5, (marks.x[agreeing] - left) / step + 0.5
    beside[rows.astype(np.intp), columns.astype(np.intp)] = 1
    near = cv2.dilate(beside, None, iterations=2).view(bool) & known
    ground, ink = np.sort(seen[near & (abs(expected) < _SAME_TONE)]), np.sort(seen[near & (expected > 0.8)])
    if len(ground) == 0 or len(ink) == 0 or ink[len(ink) // 2] == ground[len(ground) // 2]:
        return None
    return np.where(
        known, (seen - ground[len(ground) // 2]) / (ink[len(ink) // 2] - ground[len(ground) // 2]), expected
    )


def sample(
    pixels: Array, field: Field, pose: Pose, left: float, top: float, step: float, shape: tuple[int, ...]
) -> Array:
    """The field's pixels under a grid on the template; not a number outside the frame."""
    cos, sin = pose.scale / field.step * math.cos(pose.angle), pose.scale / field.step * math.sin(pose.angle)
    x = (pose.x - field.left) / field.step + cos * left - sin * top
    y = (pose.y - field.top) / field.step + sin * left + cos * top
    back = np.array([[cos * step, -sin * step, x], [sin * step, cos * step, y]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    reach = np.abs(back[:, :2]) @ (shape[1], shape[0]) / 2 + 2
    middle = back @ (shape[1] / 2, shape[0] / 2, 1)
    (x0, y0), (x1, y1) = (
        np.maximum(middle - reach, 0).astype(int),
        np.maximum(middle + reach + 1, 1).astype(int),
    )
    back[:, 2] -= (x0, y0)
    part = pixels[y0:y1, x0:x1].astype(np.float32)
    if part.size == 0:
        return np.full(shape, np.nan, np.float32)
    return cv2.warpAffine(part, back, (shape[1], shape[0]), flags=flags, borderValue=[math.nan] * 4)


def _grown(pixels: Bools) -> Bools:
    return cv2.dilate(pixels.view(np.uint8), None).view(bool)


def _covers(changed: Bools, foreign: Bools) -> Bools:
    """The changed patches that reach the border, or are of foreign tones."""
    count, labels = cv2.connectedComponents(changed.view(np.uint8))
    sizes = np.bincount(labels[changed], minlength=count)
    is_cover = np.bincount(labels[changed & foreign], minlength=count) > _FOREIGN * sizes
    is_cover[np.concatenate([labels[0], labels[-1], labels[:, 0], labels[:, -1]])] = True
    return is_cover[labels] & changed
