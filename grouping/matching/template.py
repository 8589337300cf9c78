"""What to look for."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import cv2
import numpy as np

from grouping._picture import Picture, as_picture, check_size
from grouping._typing import Bytes, FilePath, Point
from grouping.errors import InputError
from grouping.io.stored import Layout, load_arrays, save_arrays
from grouping.matching.appearance import looks_of, spare_looks
from grouping.matching.looks import Look
from grouping.matching.plan import has_structure

_KIND, _FORMAT = "template", 1
# Pixels are stored, not edgels, so that a file outlives any change to how they are found.
_LAYOUT: Layout = {
    "pixels": (np.uint8, ("height", "width", "channels")),
    "pedestal": (np.float64, ()),
    "alpha": (np.uint8, ("alphas", "height", "width")),  # none or one
    "mask": (np.uint8, ("masks", "height", "width")),
    "origin": (np.float64, (2,)),
    "label": (str, ("labels",)),
}

_DRAWING_MARGIN = 4  # px around contours
_DRAWING_SIDE = 2048  # px; contours are drawn enlarged up to this, and averaged down


class Template:
    """A picture to look for, prepared once for any number of searches.

    Parameters
    ----------
    image : array_like or PIL image
        H x W, RGB or RGBA. Transparent pixels are not part of it, and its outline is part of its shape.
    mask : array_like, shape (H, W), optional
        Zero where the picture is to be ignored.
    origin : (x, y), optional
        The grip or click point, in the template's pixels. The default is its middle.
    label : str, optional
        Given to its matches.
    channels : {"rgb", "bgr"}

    Attributes
    ----------
    size : (width, height)
    origin : (x, y)
    label : str or None

    Raises
    ------
    InputError
        If it has no edges to go by.

    Examples
    --------
    >>> picture = np.zeros((40, 60))
    >>> picture[10:30, 10:50] = 1
    >>> Template(picture, origin=(10, 20), label="bar")
    Template(60 x 40, origin=(10, 20), label='bar')
    """

    def __init__(
        self,
        image: Any,
        *,
        mask: Any = None,
        origin: Any = None,
        label: str | None = None,
        channels: str = "rgb",
    ) -> None:
        if label is not None and not isinstance(label, str):
            raise InputError(f"label must be text, not {label!r}")
        self._picture = picture = _own_copy(as_picture(image, channels, "template"))
        self._mask = None if mask is None else _as_mask(mask, picture.shape)
        self.size = picture.shape[::-1]
        self._origin = ((self.size[0] - 1) / 2, (self.size[1] - 1) / 2)
        if origin is not None:
            self.origin = origin
        self.label = label
        self.looks = [look for look in looks_of(picture, self._mask) if has_structure(look)]
        if not self.looks:
            raise InputError("the template has no structure: it needs edges, and a margin around its object")

    @cached_property
    def spare_looks(self) -> list[Look]:
        return spare_looks(self.looks[0])

    @property
    def origin(self) -> Point:
        return self._origin

    @origin.setter
    def origin(self, point: Any) -> None:
        try:
            x, y = map(float, point)
        except (TypeError, ValueError):
            x = y = np.nan
        if not abs(x) + abs(y) < np.inf:
            raise InputError(f"origin must be two finite numbers, x and y, not {point!r}")
        self._origin = (x, y)

    @classmethod
    def from_contours(cls, contours: Any, *, origin: Any = None, label: str | None = None) -> "Template":
        """The shape that some outlines enclose. An outline inside another is a hole.

        Parameters
        ----------
        contours : Grouping, Contour, or a list of Contour or of (N, 2) arrays
            An array is an outline. A `Contour` that is not closed is drawn as a thin stroke.
        origin : (x, y), optional
            In the contours' own coordinates.
        label : str, optional

        Examples
        --------
        >>> Template.from_contours([[(100, 100), (160, 100), (100, 140)]]).size
        (69, 49)
        """
        outlines, strokes = _as_curves(contours)
        points = np.vstack(outlines + strokes)
        low = np.floor(points.min(axis=0)) - _DRAWING_MARGIN
        width, height = (int(side) for side in np.ceil(points.max(axis=0)) - low + _DRAWING_MARGIN + 1)
        check_size(width, height, "the contours")
        fine = int(np.clip(_DRAWING_SIDE // max(width, height), 1, 16))

        def enlarged(curves: list[Any]) -> list[Any]:
            return [np.rint((curve - low + 0.5) * fine - 0.5).astype(np.int32) for curve in curves]

        canvas = np.zeros((height * fine, width * fine), np.uint8)
        cv2.fillPoly(canvas, enlarged(outlines), 255)
        cv2.polylines(canvas, enlarged(strokes), False, 255, 2 * fine)
        template = cls(cv2.resize(canvas, (width, height), interpolation=cv2.INTER_AREA), label=label)
        if origin is not None:
            template.origin = origin
            template.origin = template.origin - low
        return template

    def save(self, path: FilePath) -> None:
        """Write the template to an ``.npz`` file that `load` reads in this and every later release."""
        picture = self._picture

        def optional(plane: Bytes | None) -> Bytes:
            return np.zeros((0, *picture.shape), np.uint8) if plane is None else plane[None]

        arrays = {
            "pixels": np.atleast_3d(picture.pixels),
            "pedestal": np.float64(picture.pedestal),
            "alpha": optional(picture.alpha),
            "mask": optional(self._mask),
            "origin": np.array(self.origin),
            "label": np.array([] if self.label is None else [self.label], str),
        }
        save_arrays(path, _KIND, _FORMAT, arrays)

    @classmethod
    def load(cls, path: FilePath) -> "Template":
        """Read what `save` wrote. Any other file raises an `InputError`."""
        stored = load_arrays(path, _KIND, _FORMAT, _LAYOUT)
        pixels = stored["pixels"]
        if pixels.shape[2] not in (1, 3) or pixels.size == 0:
            raise InputError(f"{path}: damaged template: 'pixels' is malformed")
        alpha, mask, label = (next(iter(stored[name]), None) for name in ("alpha", "mask", "label"))
        picture = Picture(
            pixels if pixels.shape[2] == 3 else pixels[..., 0], alpha, stored["pedestal"].item()
        )
        try:
            return _rebuild(picture, mask, stored["origin"], None if label is None else str(label))
        except InputError as error:
            raise InputError(f"{path}: {error}") from error

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuild, (self._picture, self._mask, self.origin, self.label)

    def __repr__(self) -> str:
        (width, height), (x, y) = self.size, self.origin
        return f"Template({width} x {height}, origin=({x:g}, {y:g}), label={self.label!r})"


def _rebuild(picture: Picture, mask: Bytes | None, origin: Any, label: str | None) -> Template:
    return Template(picture, mask=mask, origin=origin, label=label)


def _own_copy(picture: Picture) -> Picture:
    """Views are made later, by when the caller may have drawn on the array."""
    return Picture(picture.pixels.copy(), picture.alpha, picture.pedestal)


def _as_mask(mask: Any, shape: tuple[int, int]) -> Bytes | None:
    picture = as_picture(mask, name="mask")
    if picture.shape != shape:
        raise InputError(f"the mask must have the template's height and width, {shape}, not {picture.shape}")
    known = (
        np.atleast_3d(np.asarray(mask))[..., :3].any(axis=2) if picture.alpha is None else picture.alpha > 0
    )
    if not known.any():
        raise InputError("the mask hides the whole template")
    return None if known.all() else np.where(known, 255, 0).astype(np.uint8)


def _as_curves(contours: Any) -> tuple[list[Any], list[Any]]:
    """Closed outlines and open strokes, as float (N, 2) arrays."""
    contours = getattr(contours, "contours", contours)
    if not isinstance(contours, Iterable) or (isinstance(contours, np.ndarray) and contours.ndim == 2):
        contours = [contours]
    outlines: list[Any] = []
    strokes: list[Any] = []
    for contour in contours:
        try:
            points = np.asarray(getattr(contour, "points", contour), float).squeeze()
        except (TypeError, ValueError):
            points = np.empty(0)
        if points.ndim != 2 or points.shape[1] != 2 or not points.size or not np.isfinite(points).all():
            raise InputError("each contour must be an (N, 2) array of finite x, y, with two points or more")
        (outlines if getattr(contour, "closed", True) else strokes).append(points)
    if not outlines + strokes:
        raise InputError("there are no contours to make a template from")
    return outlines, strokes
