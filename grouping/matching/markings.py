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
from grouping.matching.evidence import ENOUGH, Reading
from grouping.matching.lettering import Lettering, Piece, compare_pieces, find_lettering

_SAME_SIZE = 0.02  # how far a scale may be from 1 by error alone
_FLAT_SHARE = 0.45  # of a drawing's pixels equal the next, as a photo's noisy ones do not
_SMOOTHING, _SMOOTHING_IF_ZOOMED = 0.4, 0.8  # px; at another size, a picture is drawn anew
_WINDOW = (7, 7)  # px in which tones are compared
_BUSY = 0.004  # variance in a window, in squared shares of the ink's contrast, that is more than noise
_UNLIKE, _ALIKE = 0.3, 0.8  # likeness in a window: of other markings, and of a sharp copy
_ALL_THERE = 0.92  # of the edges; in a photo, that many leave no room for other markings
_INTACT = 0.02  # of an outline may be unlike
_DIFFERENT = 0.12  # unlike pixels over those of the markings; zoom and another renderer give fewer
_SAME_GROUND = 0.1  # of the ink's contrast; a button's face may be only a little darker than the page
# The mean correlation of print that is just a match, which two words seldom reach, and of a flawless copy.
_SAME_WORD, _SAME_WORD_IF_ZOOMED = (0.86, 0.97), (0.74, 0.95)
_FLATTERY = 0.06  # of correlation, that other print gains when its worst piece is left out
_CONVINCING = 0.7  # a score that a frame seldom gets from another one's corner; the most that it earns
_SHOWN = 3  # the factor within which a piece in view keeps its energy, given the outline's contrast


class Markings(NamedTuple):
    smoothing: float
    tones: Floats  # smoothed
    mean: Floats  # in each window
    variance: Floats
    inside: Bools  # pixels whose window is clear of the outer ground
    outline: Bools  # busy pixels that are not inside
    marked: Bools  # and those that are
    lettering: Lettering | None


def is_drawn(pixels: Array) -> bool:
    return bool(np.count_nonzero(pixels[:, 1:] == pixels[:, :-1]) > _FLAT_SHARE * pixels.size)


def is_zoomed(scale: float) -> bool:
    return abs(scale - 1) > _SAME_SIZE


def find_markings(drawing: Drawing, zoomed: bool) -> Markings | None:
    """None unless the drawing is whole, and its outline encloses some."""
    regions = cv2.connectedComponents((abs(drawing.tones) < _SAME_GROUND).view(np.uint8), connectivity=4)[1]
    inside = cv2.dilate((regions == regions[0, 0]).view(np.uint8), np.ones(_WINDOW, np.uint8)) == 0
    smoothing = _SMOOTHING_IF_ZOOMED if zoomed else _SMOOTHING
    tones, mean, variance = _in_windows(drawing.tones, smoothing)
    outline, marked = (variance > _BUSY) & ~inside, (variance > _BUSY) & inside
    # Just inside, it is the outline that makes a window busy.
    deep = cv2.erode(inside.view(np.uint8), np.ones(_WINDOW, np.uint8)).view(bool)
    if not (drawing.known.all() and outline.any() and marked[deep].any()):
        return None
    lettering = find_lettering(drawing.tones, inside)
    return Markings(smoothing, tones, mean, variance, inside, outline, marked, lettering)


def score_markings(drawing: Drawing, markings: Callable[[], Markings | None], reading: Reading) -> float:
    """The highest score that the markings allow: less than `ENOUGH` if they are other ones."""
    seen = sample(drawing, reading)
    on_screen, outside = is_drawn(np.rint(seen)), np.isnan(seen)
    if not on_screen and (reading.share > _ALL_THERE or outside.any()):
        return 1.0
    if not (own := markings()) or outside[own.marked].any():
        return 1.0
    if outside.any():
        seen[outside] = np.median(seen[~outside])  # like a cover
    tones, mean, variance = _in_windows(seen, own.smoothing)
    covariance = cv2.blur(own.tones * tones, _WINDOW) - own.mean * mean
    gain = covariance[own.outline].sum() / own.variance[own.outline].sum()
    if gain == 0:
        return 1.0
    likeness = (2 * covariance / gain + _BUSY) / (own.variance + variance / gain**2 + _BUSY)
    if _share(likeness < _ALIKE, ~own.inside) > _INTACT and not on_screen:
        return 1.0  # in a photo, blur or clutter that shows through a hole may be the cause
    unlike = likeness < _UNLIKE

    def is_covered() -> bool:
        if _share(unlike, own.outline) > _INTACT:
            return True  # something reaches in
        return _has_foreign_patch(own, seen / gain - np.mean((mean / gain - own.mean)[own.outline]))

    if not (on_screen and own.lettering and likeness[own.marked].min() < _ALIKE):
        return float(not _are_many(unlike & own.inside, own) or is_covered())
    pieces = compare_pieces(own.lettering, seen / gain)
    if is_covered():
        return _score_covered(pieces, reading)
    is_added_to = _are_many(unlike & own.inside & ~own.marked, own)
    return 0.0 if is_added_to else _score_print(pieces, reading)


def _score_covered(pieces: list[Piece], reading: Reading) -> float:
    """The cover's edge may spoil one piece. With none besides, the outline has to be convincing."""
    shown = sorted(piece for piece in pieces if 1 / _SHOWN < piece.seen / piece.own < _SHOWN)
    by_print = _score_print(shown[1:] or shown, reading, _FLATTERY) if shown else 0.0
    return max(by_print, _CONVINCING) if len(shown) < 2 and reading.score >= _CONVINCING else by_print


def _score_print(pieces: list[Piece], reading: Reading, discount: float = 0.0) -> float:
    correlation = np.average([piece.correlation for piece in pieces], weights=[piece.own for piece in pieces])
    least, flawless = _SAME_WORD_IF_ZOOMED if is_zoomed(reading.pose.scale) else _SAME_WORD
    return float(np.interp(correlation - discount, (0, least, flawless), (0, ENOUGH, 1)))


def _are_many(pixels: Bools, own: Markings) -> bool:
    """Without the thin bands that an edge leaves by lying one pixel off."""
    wide = cv2.morphologyEx(pixels.view(np.uint8), cv2.MORPH_OPEN, None)
    return bool(np.count_nonzero(wide) >= _DIFFERENT * np.count_nonzero(own.marked))


def _share(chosen: Bools, among: Bools) -> float:
    return float(np.count_nonzero(chosen & among) / np.count_nonzero(among))


def _has_foreign_patch(own: Markings, seen: Floats) -> bool:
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
