"""How a template can look, and its views at each size, made when first needed."""

import math
from functools import cached_property

import cv2
import numpy as np

from grouping._picture import Picture, as_picture
from grouping._typing import Bytes
from grouping.matching.field import FAINTEST, Pyramid, gradient_of
from grouping.matching.prior import Index, make_index
from grouping.matching.swatches import SURROUND, Drawing, Swatches, border_of, make_drawing, make_swatches
from grouping.matching.symmetry import Symmetry, find_symmetry
from grouping.matching.views import KNOWN, SIZES_PER_OCTAVE, View, make_view, margin_of, resample

_CLEAR_MARGIN = 2  # px of transparency added, so that a shape that touches its frame has an outline there
_SYMMETRY_SIDES = 18, 48  # px, at least, of the views in which it is first suspected, and then checked
_SYMMETRY_EDGELS = 40
_SOLID = 5  # px; across thinner ink, an edge of the other polarity is just the far side
_PLAIN = 24  # grey levels within which a border counts as one tone
_ONE_COLOUR = 12  # grey levels (rms) within which a flattened picture is its alpha and nothing more
_RICH = 2.0  # inner edges over outline, above which transparency is a cut-out and not a shape


class Look:
    """A template on one ground.

    Parameters
    ----------
    picture : Picture
        Has the template's middle as its own.
    known : ndarray or None
        255 where the picture counts, 0 where it is masked out.
    """

    def __init__(self, picture: Picture, known: Bytes | None = None) -> None:
        self.picture, self.known = picture, known
        grey = picture.grey()
        self._grey, self._known = Pyramid(grey), None if known is None else Pyramid(known)
        self._views: dict[int, View] = {}
        self._drawings: dict[float, Drawing] = {}
        self._swatches: dict[int, Swatches] = {}
        self._indexes: dict[tuple[tuple[int, ...], bool], Index] = {}
        border = np.sort(border_of(grey))
        self.ground = int(border[len(border) // 2])
        self.plain = int(border[-1 - len(border) // 8]) - int(border[len(border) // 8]) <= _PLAIN
        self.margin = margin_of(self.plain)

    @cached_property
    def extent(self) -> float:
        """The template's size in px, less any blank margin: the side of a square of the same area."""
        height, width = self.picture.shape
        if self.known is not None:
            width, height = cv2.boundingRect(self.known)[2:]
        elif self.plain:
            ink = (
                cv2.absdiff(self._grey.halved(0), np.full((height, width), self.ground, np.uint8))
                > 2 * _PLAIN
            )
            inner_width, inner_height = cv2.boundingRect(ink.view(np.uint8))[2:]
            width, height = min(width, 1.2 * inner_width + 4), min(height, 1.2 * inner_height + 4)
        return math.sqrt(width * height)

    def view(self, size: int) -> View:
        """The view at a zoom of ``2 ** (size / SIZES_PER_OCTAVE)``."""
        if size not in self._views:
            self._views[size] = make_view(self._grey, self._known, zoom_of(size), self.plain)
        return self._views[size]

    @cached_property
    def symmetry(self) -> Symmetry:
        coarse, fine = (max(0, math.floor(math.log2(self.extent / side))) for side in _SYMMETRY_SIDES)
        while coarse > fine and len(self.view(size_at(1, coarse)).marks.x) < _SYMMETRY_EDGELS:
            coarse -= 1
        return find_symmetry(self.view(size_at(1, coarse)), lambda: self.view(size_at(1, fine)))

    def swatches(self, size: int) -> Swatches:
        if size not in self._swatches:
            self._swatches[size] = make_swatches(self.picture, self.known, self.plain, zoom_of(size))
        return self._swatches[size]

    def drawing(self, view: View) -> Drawing:
        zoom = 1 / view.field.step
        if zoom not in self._drawings:
            known = (
                None if self._known is None else resample(self._known, zoom, self.margin + SURROUND) >= KNOWN
            )
            self._drawings[zoom] = make_drawing(view, self.ground, known)
        return self._drawings[zoom]

    def is_solid(self, scale: float) -> bool:
        """Whether it is a thick shape on a plain ground, which clutter may outline in either polarity."""
        return self._thickness * scale >= _SOLID

    @cached_property
    def _thickness(self) -> float:
        """The mean width in px of the ink on a plain ground; 0 on any other."""
        if not self.plain:
            return 0.0
        contrast = cv2.absdiff(self._grey.halved(0), np.full(self.picture.shape, self.ground, np.uint8))
        ink = cv2.compare(contrast, int(contrast.max()) // 3, cv2.CMP_GT)
        return 2 * cv2.countNonZero(ink) / max(_outline(ink), 1)

    def index(self, sizes: tuple[int, ...], quartered: bool) -> Index:
        if (sizes, quartered) not in self._indexes:
            self._indexes[sizes, quartered] = make_index([self.view(size) for size in sizes], quartered)
        return self._indexes[sizes, quartered]


def zoom_of(size: int) -> float:
    return float(2 ** (size / SIZES_PER_OCTAVE))


def size_at(scale: float, level: int) -> int:
    """Which view a template at this scale resembles at a level of the image's pyramid."""
    return round(SIZES_PER_OCTAVE * (math.log2(scale) - level))


def looks_of(picture: Picture, mask: Bytes | None) -> list[Look]:
    """One look; or two for a shape of several colours, whose outline flips between light and dark grounds."""
    if picture.alpha is None and mask is not None and _inner_edges(picture, mask) < _outline(mask) / 4:
        picture, mask = _cut_out(picture, mask), None  # a mask around a plain part can only mean its shape
    alpha = picture.alpha
    if alpha is None:
        return [Look(picture, mask)]
    one_colour = _is_one_colour(picture.grey(), alpha)
    if one_colour and np.count_nonzero(alpha) > 0.98 * alpha.size:  # a whole picture, stored in alpha
        return [Look(picture._replace(alpha=None), mask)]
    if not one_colour and _inner_edges(picture, alpha) > _RICH * _outline(alpha):
        opaque = cv2.compare(alpha, int(alpha.max()) // 2, cv2.CMP_GT)
        return [Look(picture, opaque if mask is None else np.minimum(opaque, mask))]
    padded = _with_clear_margin(picture, alpha)
    known = None if mask is None else np.pad(mask, _CLEAR_MARGIN, mode="edge")
    return [Look(shown, known) for shown in ([padded] if one_colour else [padded, _on_other_ground(padded)])]


def _outline(inside: Bytes) -> float:
    """The length in px of a mask's boundary, away from the frame."""
    solid = (inside > inside.max() // 2).view(np.uint8)
    return float(np.count_nonzero(solid - cv2.erode(solid, None)))


def _inner_edges(picture: Picture, inside: Bytes) -> float:
    """Roughly the length in px of the marked edges that lie well inside a mask."""
    strength = gradient_of(picture.grey()) >> 8
    core = cv2.erode(inside, None, iterations=2) > inside.max() // 2
    return np.count_nonzero(strength[core] > 2.5 * FAINTEST) / 2  # an edge is two pixels thick


def _cut_out(picture: Picture, mask: Bytes) -> Picture:
    return as_picture(np.dstack([picture.pixels, mask]))


def _is_one_colour(grey: Bytes, alpha: Bytes) -> bool:
    opacity = cv2.normalize(alpha, None, 0, 255, cv2.NORM_MINMAX)
    tones = cv2.normalize(grey, None, 0, 255, cv2.NORM_MINMAX)
    misfit = min(cv2.norm(tones, opacity), cv2.norm(tones, 255 - opacity))
    return bool(misfit <= _ONE_COLOUR * math.sqrt(np.count_nonzero(alpha)))


def _clearest(picture: Picture, alpha: Bytes) -> Bytes:
    """The pixel through which most of the ground shows."""
    return picture.pixels[np.unravel_index(alpha.argmin(), alpha.shape)]


def _with_clear_margin(picture: Picture, alpha: Bytes) -> Picture:
    margins, ground = [_CLEAR_MARGIN] * 4, _clearest(picture, alpha).tolist()
    pixels = cv2.copyMakeBorder(picture.pixels, *margins, cv2.BORDER_CONSTANT, value=ground)
    return Picture(pixels, np.pad(alpha, _CLEAR_MARGIN), picture.pedestal)


def _on_other_ground(picture: Picture) -> Picture:
    """The same artwork on black if it lay on white, and on a ground lighter than itself if on black."""
    assert picture.alpha is not None
    ground = float(np.mean(_clearest(picture, picture.alpha))) + picture.pedestal
    change = -ground if ground > 127 else 1.2 * (255 + picture.pedestal)
    clear = 1 - np.atleast_3d(picture.alpha) / np.float32(255)
    moved = as_picture(np.atleast_3d(picture.pixels) + picture.pedestal + change * clear)
    return moved._replace(alpha=picture.alpha)
