"""One way that a template can look, and what is derived from it, each when first needed."""

import math
from collections.abc import Sequence
from functools import cached_property

import cv2

from grouping._picture import Picture
from grouping._typing import Bytes
from grouping.matching.drawing import SURROUND, Drawing, make_drawing
from grouping.matching.index import QUARTERS, UNDIVIDED, Index, make_index
from grouping.matching.ink import border_tones, find_ink, is_pattern
from grouping.matching.markings import Markings, find_markings, is_drawn, is_zoomed
from grouping.matching.polygons import Hub, find_hub, is_polygon
from grouping.matching.pose import ITSELF, REVERSED, Pose
from grouping.matching.pyramid import Pyramid
from grouping.matching.scene import Plane
from grouping.matching.swatches import Swatches, border_of, make_swatches
from grouping.matching.symmetry import NO_SYMMETRY, Symmetry, Turn, find_symmetry, find_turn
from grouping.matching.views import KNOWN, SIZES_PER_OCTAVE, View, make_view, margin_of, resample

_ENOUGH_EDGELS = 40  # in a view; with fewer, the template's detail needs a finer level
_SUSPECT_SIDE, _CHECK_SIDE = 18, 56  # px, at least, of the views in which its form is suspected and checked
_SOLID = 5  # px; across thinner ink, an edge of the other polarity is just the far side
_PLAIN = 24  # grey levels within which three quarters of a plain border lie
_ROOM = 1.2, 4  # the factor and the px by which a template is usually larger than its ink


class Look:
    """A template on one ground, as it shows in one plane of an image.

    Parameters
    ----------
    picture : Picture
        Has the template's middle as its own.
    known : ndarray or None
        255 where the picture counts, 0 where it is masked out.
    plane : Plane
    pixels : ndarray
        What to look for in that plane.
    """

    def __init__(self, picture: Picture, known: Bytes | None, plane: Plane, pixels: Bytes) -> None:
        self.picture, self.known, self.plane = picture, known, plane
        self._pixels, self._known = Pyramid(pixels), None if known is None else Pyramid(known)
        self._views: dict[int, View] = {}
        self._drawings: dict[float, Drawing] = {}
        self._markings: dict[tuple[float, bool], Markings | None] = {}
        self._swatches: dict[int, Swatches] = {}
        self._indexes: dict[tuple[tuple[int, ...], bool], Index] = {}
        self.ground, spread = border_tones(pixels)
        self.plain = spread <= _PLAIN
        self.ink = find_ink(pixels, self.ground) if self.plain else None
        self.is_pattern = self.ink is not None and is_pattern(self.ink)
        self.extent = self._measure_extent()

    @cached_property
    def is_drawn(self) -> bool:
        """Whether it is artwork on a plain ground, and not a photo."""
        return self.plain and self.plane != Plane.ROUGHNESS and is_drawn(self._pixels.halved(0))

    @cached_property
    def is_bare_polygon(self) -> bool:
        return self.plain and is_polygon(self.view(self.size_for(_SUSPECT_SIDE)))

    @cached_property
    def hub(self) -> Hub | None:
        if self.ink is None:
            return None
        has_tips = not border_of(self.ink.mask).any()
        return find_hub(self.view(self.size_for(_CHECK_SIDE)), has_tips)

    @property
    def fits_every_size(self) -> bool:
        """Whether it is thin lines that meet in one point and have no tips, as in a crop of a grid."""
        return self.plain and not self.is_solid(1) and self.hub is not None and not self.hub.has_tips

    @cached_property
    def symmetry(self) -> Symmetry:
        if (turn := self._turn_onto(ITSELF)) is None:
            return NO_SYMMETRY
        size = self.size_for(_CHECK_SIDE)
        return find_symmetry(turn, self.view(size), lambda: self._tones(size))

    @cached_property
    def negation(self) -> Turn | None:
        """A turn that makes it its own negative, as a quarter turn does a chequered target."""
        return self._turn_onto(ITSELF._replace(polarity=REVERSED))

    def is_solid(self, scale: float) -> bool:
        """Whether it is a thick shape on a plain ground, which clutter may outline in either polarity."""
        return self.ink is not None and self.plane != Plane.ROUGHNESS and self.ink.thickness * scale >= _SOLID

    def level_for(self, scale: float, side: float) -> int:
        """The level at which a copy is from one to two times `side`, or finer if its detail needs that."""
        level = max(0, math.floor(math.log2(self.extent * scale / side)))
        while level and (size := size_at(scale, level)) < 0 and self.view(size).edgels < _ENOUGH_EDGELS:
            level -= 1
        return level

    def size_for(self, side: float) -> int:
        """The view that shows a copy of its own size at such a level."""
        return -SIZES_PER_OCTAVE * self.level_for(1, side)

    def view(self, size: int) -> View:
        if size not in self._views:
            self._views[size] = make_view(self._pixels, self._known, zoom_of(size), self.plain)
        return self._views[size]

    def index(self, sizes: tuple[int, ...], quartered: bool) -> Index:
        if (sizes, quartered) not in self._indexes:
            parts = QUARTERS if quartered else UNDIVIDED
            self._indexes[sizes, quartered] = make_index(list(map(self.view, sizes)), parts)
        return self._indexes[sizes, quartered]

    def swatches(self, size: int) -> Swatches:
        if size not in self._swatches:
            self._swatches[size] = make_swatches(self.picture, self.known, self.plain, zoom_of(size))
        return self._swatches[size]

    def drawing(self, view: View) -> Drawing:
        zoom, margin = 1 / view.field.step, margin_of(self.plain) + SURROUND
        if zoom not in self._drawings:
            known = None if self._known is None else resample(self._known, zoom, margin) >= KNOWN
            self._drawings[zoom] = make_drawing(view, self.ground, known)
        return self._drawings[zoom]

    def markings(self, view: View, scale: float) -> Markings | None:
        is_shrunk = view.field.step > 1  # and so smooth already
        key = view.field.step, is_zoomed(scale) and not is_shrunk
        if key not in self._markings:
            self._markings[key] = find_markings(self.drawing(view), zoomed=key[1])
        return self._markings[key]

    def _turn_onto(self, itself: Pose) -> Turn | None:
        coarse = self.view(self.size_for(_SUSPECT_SIDE))
        return find_turn(coarse, lambda: self.view(self.size_for(_CHECK_SIDE)), itself)

    def _tones(self, size: int) -> Bytes:
        """A view's pixels, in colour if the template has any."""
        if self.picture.pixels.ndim == 2:
            return self.view(size).field.pixels
        planes = cv2.split(self.picture.pixels)
        return cv2.merge([resample(Pyramid(plane), zoom_of(size), margin_of(self.plain)) for plane in planes])

    def _measure_extent(self) -> float:
        """The template's size in px, less any blank margin: the side of a square of the same area."""
        sides: Sequence[float] = self.picture.shape[::-1]
        if self.known is not None:
            sides = cv2.boundingRect(self.known)[2:]
        elif self.ink:
            inked = (_ROOM[0] * side + _ROOM[1] for side in self.ink.size)
            sides = tuple(map(min, sides, inked))
        return math.sqrt(max(sides[0] * sides[1], 1))


def zoom_of(size: int) -> float:
    """Views are numbered by size: 0 is the template's own."""
    return float(2 ** (size / SIZES_PER_OCTAVE))


def size_at(scale: float, level: int) -> int:
    """Which view a template at this scale resembles at a level of the image's pyramid."""
    return round(SIZES_PER_OCTAVE * (math.log2(scale) - level))
