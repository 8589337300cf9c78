"""Small print is laid out anew at each zoom, so it is compared in pieces that are each free to move."""

from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np

from grouping._typing import Bools, Floats

_FINE, _COARSE = 0.6, 1.5  # px of smoothing; between them lie strokes, but not the blot that any word makes
_STROKE = 0.25  # of the strongest detail
_FAINTEST = 0.06  # of the ink's contrast; the outline itself leaves less detail this far inside it
_WIDE, _DENSE = 1.2, 0.3  # a word has this width over its height, and strokes in this share of its box
_FRAME = 2  # px further in, to be clear of a thin frame's own detail
_PIECE = 12  # px wide, about
_SLACK = 2  # px that a piece may move
_STEPS = 2  # to a px


class Piece(NamedTuple):
    correlation: float  # at its best place
    own: float  # the energy of its strokes
    seen: float  # and of those in the image


class Lettering(NamedTuple):
    strokes: Floats
    inside: Bools  # where they count
    pieces: list[tuple[slice, slice]]  # rows and columns of the strokes


def find_lettering(tones: Floats, inside: Bools) -> Lettering | None:
    """None for anything but print, such as a few holes. Pieces that fall between words are left out."""
    inside = cv2.erode(inside.view(np.uint8), None, iterations=_FRAME).view(bool)
    strokes = _strokes(tones, inside)
    is_stroke = abs(strokes) > max(_FAINTEST, _STROKE * abs(strokes).max())
    left, top, width, height = cv2.boundingRect(is_stroke.view(np.uint8))
    if width <= _WIDE * height or np.count_nonzero(is_stroke) < _DENSE * width * height:
        return None
    cuts = np.linspace(left, left + width, max(1, round(width / (_STEPS * _PIECE))) + 1).astype(int)
    pieces = [np.s_[top : top + height, start:end] for start, end in pairwise(cuts)]
    return Lettering(strokes, inside, [piece for piece in pieces if is_stroke[piece].any()])


def compare_pieces(own: Lettering, seen: Floats) -> list[Piece]:
    """`seen` is the image under the drawing, in the drawing's contrast."""
    strokes, slack = _strokes(seen, own.inside), 2 * _STEPS * _SLACK
    padded = np.pad(strokes, slack // 2)
    pieces = []
    for rows, columns in own.pieces:
        piece = own.strokes[rows, columns]
        around = padded[rows.start : rows.stop + slack, columns.start : columns.stop + slack]
        correlation = cv2.matchTemplate(around, piece, cv2.TM_CCORR_NORMED).max()
        pieces.append(Piece(float(correlation), _energy(piece), _energy(strokes[rows, columns])))
    return pieces


def _strokes(tones: Floats, inside: Bools) -> Floats:
    detail = cv2.GaussianBlur(tones, (0, 0), _FINE) - cv2.GaussianBlur(tones, (0, 0), _COARSE)
    return cv2.resize(detail * inside, None, fx=_STEPS, fy=_STEPS, interpolation=cv2.INTER_CUBIC)


def _energy(strokes: Floats) -> float:
    return float(cv2.norm(strokes, cv2.NORM_L2SQR))
