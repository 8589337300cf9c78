"""`group_contours`: from a picture or edgels to measured, filtered contours."""

from dataclasses import replace
from typing import Any

import cv2
import numpy as np

from grouping._options import as_count, as_generator, as_number, as_window
from grouping._picture import Picture, as_picture
from grouping._typing import Bools, Box, Seed
from grouping.contours import topology
from grouping.contours.pipeline import find_contours
from grouping.contours.result import Grouping
from grouping.contours.sources import check_mode
from grouping.edges.edgels import Edgels
from grouping.errors import InputError
from grouping.io.drawing import shrunk

PREVIEW_SIDE = 640  # pixels; the copy of the picture that a result keeps, to show itself


def group_contours(
    source: Any,
    *,
    mode: str = "edges",
    min_saliency: float | None = None,
    min_length: float = 0.0,
    closed: bool | None = None,
    max_contours: int | None = None,
    region: Box | None = None,
    mask: Any = None,
    close_at_frame: bool = False,
    pixel_size: float = 1.0,
    scale: float | None = None,
    model: Any = None,
    channels: str = "rgb",
    record: bool = False,
    rng: Seed = 0,
) -> Grouping:
    """Find whole contours, through crossings and gaps.

    Parameters
    ----------
    source : array, PIL image or Edgels
        A grey, RGB or RGBA image of any real type, or the caller's own edgels, dense or sparse.
    mode : {"edges", "lines", "edge-map"}
        Trace outlines, or the centre lines of dark or light strokes, or the ridges of another
        detector's edge probabilities.
    min_saliency : float, optional
        From 0, which keeps every contour, to 1. The default keeps what a person would draw.
    min_length : float
        Drop shorter contours. In the unit of `pixel_size`.
    closed : bool, optional
        Keep only closed contours (True) or only open ones (False).
    max_contours : int, optional
        Keep only so many, the most salient.
    region : (x, y, width, height), optional
        Look only inside this box, whose sides then count as the frame. Coordinates stay the picture's.
    mask : (H, W) array, optional
        Use only the edgels where this is set. A bridge may still cross the rest.
    close_at_frame : bool
        Close along the frame each contour that has both ends on it.
    pixel_size : float
        The side of a pixel in your unit of length. It scales the measurements, and never the points.
    scale : float, optional
        The side of a working pixel, in the picture's pixels. The default is chosen from the picture.
    model : str, path or ContourModel, optional
        The learned compatibility: a shipped model's name, or one from `fit_contour_model`.
    channels : {"rgb", "bgr"}
    record : bool
        Keep each step of the CLM in the result's `history`.
    rng : int or numpy.random.Generator

    Returns
    -------
    Grouping

    Examples
    --------
    >>> coins = group_contours(grouping.read_image("images/coins.png"), closed=True, min_length=80)
    >>> len(coins.contours)
    24
    """
    check_mode(mode)
    options: dict[str, Any] = {
        "mode": mode,
        "min_saliency": None if min_saliency is None else as_number(min_saliency, "min_saliency", high=1),
        "scale": None if scale is None else as_number(scale, "scale", positive=True),
        "model": model,
        "record": record,
        "rng": as_generator(rng),
    }
    pixel_size = as_number(pixel_size, "pixel_size", positive=True)
    shortest = as_number(min_length, "min_length") / pixel_size
    most = None if max_contours is None else as_count(max_contours, "max_contours")
    allowed = None if mask is None else _as_mask(mask)

    if isinstance(source, Edgels):
        found = _group_edgels(source, region, allowed, options)
    else:
        found = _group_picture(as_picture(source, channels), region, allowed, close_at_frame, options)
    kept = [
        index
        for index, contour in enumerate(found.contours)
        if closed in (None, contour.closed) and (not shortest or contour.length >= shortest)
    ]
    return _finished(found, kept[:most], pixel_size)


def _as_mask(mask: Any) -> Bools:
    """A mask of any kind, by its alpha if it has one. The midpoint cut ignores JPEG noise."""
    picture = as_picture(mask, name="mask")
    levels = picture.grey() if picture.alpha is None else picture.alpha
    return levels > 127 if levels.any() else np.full(levels.shape, bool(np.any(mask)))


def _group_picture(
    picture: Picture, region: Box | None, mask: Bools | None, close_at_frame: bool, options: dict[str, Any]
) -> Grouping:
    if mask is not None and mask.shape != picture.shape:
        sizes = ["{1} x {0}".format(*shape) for shape in (mask.shape, picture.shape)]
        raise InputError(f"the mask is {sizes[0]} but the image is {sizes[1]}")
    rows, columns = window = as_window(region, picture.shape)
    part = picture.cropped(window)
    found = find_contours(part, mask=None if mask is None else np.ascontiguousarray(mask[window]), **options)
    contours, offset = found.contours, np.array([columns.start, rows.start])
    if close_at_frame:
        contours = [topology.closed_along_frame(contour, part.shape, found.scale) for contour in contours]
    if region is not None:
        contours = [replace(contour, points=contour.points + offset) for contour in contours]
    edgels = found.edgels
    return replace(
        found,
        edgels=edgels if region is None else Edgels(edgels.xy + offset, edgels.theta, edgels.strength),
        contours=contours,
        shape=picture.shape,
        preview=shrunk(picture.pixels, PREVIEW_SIDE, cv2.INTER_LINEAR),
    )


def _group_edgels(
    edgels: Edgels, region: Box | None, mask: Bools | None, options: dict[str, Any]
) -> Grouping:
    """Edgels outside the region or mask are ground, so that labels still line up with the caller's."""
    if region is None and mask is None:
        return find_contours(edgels, mask=None, **options)
    x, y = np.rint(edgels.xy).astype(np.int64).T
    rows, columns = as_window(region, (2**31, 2**31) if mask is None else (mask.shape[0], mask.shape[1]))
    inside = (x >= columns.start) & (x < columns.stop) & (y >= rows.start) & (y < rows.stop)
    if mask is not None:
        inside[inside] = mask[y[inside], x[inside]]
    found = find_contours(edgels[inside], mask=None, **options)
    steps = np.full((1 + len(found.history), len(edgels)), -1, found.labels.dtype)
    steps[:, inside] = [found.labels, *found.history]
    return replace(found, edgels=edgels, labels=steps[0], history=tuple(steps[1:]))


def _finished(found: Grouping, kept: list[int], pixel_size: float) -> Grouping:
    """Only the `kept` contours, renumbered, with their parents and their unit."""
    contours = [found.contours[index] for index in kept]
    for index, parent in topology.find_parents(contours).items():
        contours[index] = replace(contours[index], parent=parent)
    if pixel_size != 1:
        contours = [replace(contour, pixel_size=pixel_size) for contour in contours]
    if len(kept) == len(found.contours):
        return replace(found, contours=contours, pixel_size=pixel_size)
    new_label = np.full(len(found.contours) + 1, -1, found.labels.dtype)  # the last entry serves ground
    new_label[kept] = np.arange(len(kept))
    return replace(found, labels=new_label.take(found.labels), contours=contours, pixel_size=pixel_size)
