"""Telling a covered copy of the template from a thing that merely resembles it."""

import cv2
import numpy as np

from grouping._typing import Bools, Floats
from grouping.matching.drawing import SAME_TONE, Drawing, sample
from grouping.matching.evidence import Reading
from grouping.matching.looks import Look
from grouping.matching.pose import MIXED
from grouping.matching.scene import Plane

# Tones are shares of the template's contrast.
_FULL_INK = 0.8  # clear of the blurred rim of a stroke
_CHANGED = 0.27  # a pixel this far off belongs to a cover or a difference
_OPPOSITE = 0.5  # and this far off, it is ink for ground or ground for ink
_FOREIGN = 0.25  # share of a changed patch in tones that the template lacks, which makes it a cover
_DIFFERENT = 0.03  # outline of the differences over the template's own, from which it is another shape
_FEWEST_PIXELS = 3  # of such an outline, however small the template
_AGREEING = 0.5  # agreement of an edgel beside which the true tones show
_CLUTTERED = 0.1  # share of the ground in foreign tones, from which ink there may be clutter showing through
_CROSSING = 4  # how much more of the ink's edge a cover may touch where it comes out than where it goes in


def differs_in_shape(look: Look, reading: Reading) -> bool:
    """Whether a plain look's ink is missing or added where nothing lies over the match.

    A cover reaches in from outside, or has tones of its own. What is left is drawn in the template's own
    ink and ground, and so is part of the thing itself.
    """
    if look.plane == Plane.ROUGHNESS or reading.pose.polarity == MIXED:
        return False
    drawing = look.drawing(reading.view)
    seen = _seen_as_drawing(drawing, reading)
    if seen is None:
        return False
    expected = drawing.tones
    # A pixel of slack either way forgives blur and small misfits.
    added = np.maximum(seen - drawing.most, cv2.erode(seen, None) - expected)
    missing = np.maximum(drawing.least - seen, expected - cv2.dilate(seen, None))
    is_ground = abs(seen) < SAME_TONE
    bare, inked = (missing > _OPPOSITE) & is_ground, added > _OPPOSITE
    least = max(_FEWEST_PIXELS, _DIFFERENT * reading.view.length)
    if np.count_nonzero(bare | inked) < least:
        return False

    foreign = ~_grown(is_ground | (abs(seen - 1) < SAME_TONE)) | (abs(seen - 0.5) > 0.5 + 2 * SAME_TONE)
    cover = _covers(np.maximum(added, missing) > _CHANGED, foreign)
    bare, inked = bare & ~cover, inked & ~cover
    beside_ink = _grown(drawing.most > _OPPOSITE)
    cluttered = np.count_nonzero(foreign & ~beside_ink) > _CLUTTERED * np.count_nonzero(~beside_ink)
    # A cover of the template's own tone goes unseen across the ink, and may come out on the far side.
    going_in, coming_out = (np.count_nonzero(pixels & beside_ink) for pixels in (cover & ~foreign, inked))
    crossed = coming_out < _CROSSING * going_in
    if cover.any():  # loose specks may be its own
        inked &= _grown(beside_ink)
    differences = bare if cluttered or crossed else bare | inked
    return bool(np.count_nonzero(differences & _grown(~differences)) >= least)


def _seen_as_drawing(drawing: Drawing, reading: Reading) -> Floats | None:
    """The image under the drawing, with 0 for ground and 1 for ink as they show beside agreeing edges."""
    view, step, expected = reading.view, reading.view.field.step, drawing.tones
    seen = sample(drawing, reading)
    known = drawing.known & ~np.isnan(seen)
    agreeing, edges = reading.agreement[: view.edgels] > _AGREEING, np.zeros(expected.shape, np.uint8)
    rows = (view.of_marks("y")[agreeing] - drawing.top) / step
    columns = (view.of_marks("x")[agreeing] - drawing.left) / step
    edges[np.rint(rows).astype(np.intp), np.rint(columns).astype(np.intp)] = 1
    near = cv2.dilate(edges, None, iterations=2).view(bool) & known
    grounds, inks = seen[near & (abs(expected) < SAME_TONE)], seen[near & (expected > _FULL_INK)]
    if len(grounds) == 0 or len(inks) == 0:
        return None
    ground, ink = (np.sort(tones)[len(tones) // 2] for tones in (grounds, inks))
    return None if ink == ground else np.where(known, (seen - ground) / (ink - ground), expected)


def _grown(pixels: Bools) -> Bools:
    return cv2.dilate(pixels.view(np.uint8), None).view(bool)


def _covers(changed: Bools, foreign: Bools) -> Bools:
    """The changed patches that reach the border, or are of foreign tones."""
    count, labels = cv2.connectedComponents(changed.view(np.uint8))
    sizes = np.bincount(labels[changed], minlength=count)
    is_cover = np.bincount(labels[changed & foreign], minlength=count) > _FOREIGN * sizes
    is_cover[np.concatenate([labels[0], labels[-1], labels[:, 0], labels[:, -1]])] = True
    return is_cover[labels] & changed
