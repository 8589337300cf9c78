"""Telling a drawn template, such as a button or a marker, from the same outline with other markings.

Small print differs by no more than a pixel's slack, so it is compared by local correlation. That is fair only
to a drawing, whose copies are exact: on a screen, or where its outline shows that a photo is sharp and clean.
"""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from grouping._typing import Array, Bools, Floats
from grouping.matching.drawing import SAME_TONE, Drawing, sample
from grouping.matching.evidence import Reading

_FLAT_SHARE = 0.45  # of a drawing's pixels equal the next, as a photo's noisy ones do not
_SMOOTHING, _SMOOTHING_IF_ZOOMED = 0.4, 0.8  # px; at another size, print is laid out anew
_WINDOW = (7, 7)  # px in which tones are compared
_BUSY = 0.004  # variance in a window, in squared shares of the ink's contrast, that is more than noise
_UNLIKE, _ALIKE = 0.3, 0.8  # likeness in a window: of other markings, and of a sharp copy
_ALL_THERE = 0.92  # of the edges; in a photo, that many leave no room for other markings
_INTACT = 0.02  # of an outline may be unlike
_DIFFERENT = 0.12  # unlike pixels over those of the markings; zoom and another renderer give fewer


class Markings(NamedTuple):
    smoothing: float
    tones: Floats  # smoothed
    mean: Floats  # in each window
    variance: Floats
    inside: Bools  # pixels whose window is clear of the outer ground
    outline: Bools  # busy pixels that are not inside
    marked: Bools  # and those that are


def is_drawn(pixels: Array) -> bool:
    return bool(np.count_nonzero(pixels[:, 1:] == pixels[:, :-1]) > _FLAT_SHARE * pixels.size)


def find_markings(drawing: Drawing, zoomed: bool) -> Markings | None:
    """None unless the drawing is whole, and its outline encloses some."""
    regions = cv2.connectedComponents((abs(drawing.tones) < SAME_TONE).view(np.uint8), connectivity=4)[1]
    inside = cv2.dilate((regions == regions[0, 0]).view(np.uint8), np.ones(_WINDOW, np.uint8)) == 0
    smoothing = _SMOOTHING_IF_ZOOMED if zoomed else _SMOOTHING
    tones, mean, variance = _in_windows(drawing.tones, smoothing)
    outline, marked = (variance > _BUSY) & ~inside, (variance > _BUSY) & inside
    if drawing.known.all() and outline.any() and marked.any():
        return Markings(smoothing, tones, mean, variance, inside, outline, marked)
    return None


def differs_in_markings(drawing: Drawing, markings: Callable[[], Markings | None], reading: Reading) -> bool:
    seen = sample(drawing, reading)
    on_screen = is_drawn(np.rint(seen))
    if (reading.share > _ALL_THERE and not on_screen) or np.isnan(seen).any() or not (own := markings()):
        return False
    tones, mean, variance = _in_windows(seen, own.smoothing)
    covariance = cv2.blur(own.tones * tones, _WINDOW) - own.mean * mean
    gain = covariance[own.outline].sum() / own.variance[own.outline].sum()
    if gain == 0:
        return False
    likeness = (2 * covariance / gain + _BUSY) / (own.variance + variance / gain**2 + _BUSY)
    if _share(likeness < _ALIKE, ~own.inside) > _INTACT and not on_screen:
        return False  # in a photo, blur or clutter that shows through a hole may be the cause
    unlike = likeness < _UNLIKE
    if _share(unlike, own.outline) > _INTACT:
        return False  # something reaches in
    if np.count_nonzero(unlike & own.inside) < _DIFFERENT * np.count_nonzero(own.marked):
        return False
    return not _is_covered(own, seen / gain - np.mean((mean / gain - own.mean)[own.outline]))


def _share(chosen: Bools, among: Bools) -> float:
    return float(np.count_nonzero(chosen & among) / np.count_nonzero(among))


def _is_covered(own: Markings, seen: Floats) -> bool:
    """Whether a whole window is of tones other than the drawing's ground, ink and fill."""
    foreign = (
        np.minimum.reduce([abs(seen - tone) for tone in (0, 1, np.median(own.tones[own.inside]))]) > SAME_TONE
    )
    return bool(cv2.erode((foreign & own.inside).view(np.uint8), np.ones(_WINDOW, np.uint8)).any())


def _in_windows(pixels: Floats, smoothing: float) -> tuple[Floats, Floats, Floats]:
    """The smoothed pixels, and their mean and variance around each."""
    smooth = cv2.GaussianBlur(pixels, (0, 0), smoothing)
    mean = cv2.blur(smooth, _WINDOW)
    return smooth, mean, cv2.blur(smooth * smooth, _WINDOW) - mean * mean
