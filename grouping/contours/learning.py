"""Fitting a contour model to the caller's own labelled images."""

from collections.abc import Callable, Iterable
from itertools import zip_longest
from typing import Any

import cv2
import numpy as np

from grouping._picture import as_picture
from grouping._typing import Bools, Ints, Seed
from grouping.contours.model import ContourModel, as_model
from grouping.contours.pipeline import find_contours
from grouping.contours.sources import check_mode, from_picture
from grouping.contours.training import Effort, fit_grouper
from grouping.contours.truth import Example, TrueCurve, lay_over, true_curve
from grouping.edges.noise import banding
from grouping.edges.points import enlarged
from grouping.edges.scale import choose_scale, working_pixels
from grouping.errors import InputError

_TOLERANCE = 3.0  # working px between an edgel and a mask's outline
_STEPS_PER_IMAGE, _FEWEST_STEPS, _MOST_STEPS = 60, 300, 4000  # of Adam, for each network
_RATE = 0.002  # low enough to keep what the starting model knows
_ARM = 3  # points to each side, over which an outline's direction and bulge are taken
_BEYOND = 1.5  # px outside an outline, where the neighbouring thing is read
_MARGIN = 50  # px of background around a stroke's mask, so that the stroke is never the majority


def fit_contour_model(
    images: Iterable[Any],
    label_masks: Iterable[Any],
    *,
    mode: str = "edges",
    start: Any = None,
    channels: str = "rgb",
    progress: Callable[[int, int], object] | None = None,
    rng: Seed = 0,
) -> ContourModel:
    """Teach a model which contours matter in your images, and how they run.

    Parameters
    ----------
    images : iterable of arrays or PIL images
    label_masks : iterable of arrays, each (H, W) or (H, W, channels)
        One for each image. Each thing has its own number or colour, and 0 or black is background. Label
        every thing that you want found: the model learns to ignore all else.
    mode : {"edges", "lines", "edge-map"}
        The mode to fit: the things' outlines, or for "lines" their centre lines. Other modes stay as in
        `start`.
    start : str, path or ContourModel, optional
        The model to go on from. The default is that of `group_contours`.
    channels : {"rgb", "bgr"}
    progress : callable, optional
        Called with the number of networks fitted, and their total.
    rng : int or numpy.random.Generator

    Returns
    -------
    ContourModel
        Pass it to `group_contours` as `model`, or `save` it.

    Examples
    --------
    >>> y, x = np.mgrid[:80, :80]
    >>> disc = np.hypot(x - 40, y - 40) < 25
    >>> model = fit_contour_model([disc * 200], [disc])
    >>> len(grouping.group_contours(disc, model=model).contours)
    1
    """
    check_mode(mode)
    groupers, examples, missing = dict(as_model(start).groupers), [], object()
    for number, (image, mask) in enumerate(zip_longest(images, label_masks, fillvalue=missing), 1):
        if image is missing or mask is missing:
            raise InputError("there must be as many label masks as images")
        picture = as_picture(image, channels, f"image {number}")
        labels = _as_labels(mask, picture.shape, f"label mask {number}")
        scale = choose_scale(picture.pixels, strokes=mode != "edges")
        source = from_picture(working_pixels(picture.pixels, scale), mode, None, banding(picture))
        curves = _centre_lines(labels, scale) if mode == "lines" else _outlines(labels, scale)
        opinion = lay_over(source.evidence.fragments.points, curves, _TOLERANCE)
        examples.append(Example(source.evidence, [opinion]))
    if not any((example.opinions[0].place >= 0).any() for example in examples):
        raise InputError("nothing to learn from: no labelled thing lies on an edge of its image")
    effort = Effort(min(max(_STEPS_PER_IMAGE * len(examples), _FEWEST_STEPS), _MOST_STEPS), _RATE)
    kind = source.kind
    groupers[kind] = fit_grouper(examples, groupers[kind], effort, np.random.default_rng(rng), progress)
    return ContourModel(groupers)


def _as_labels(mask: Any, shape: tuple[int, int], name: str) -> Ints:
    """Things numbered from 1. If all have one label, each connected region is a thing."""
    values = np.atleast_3d(np.asarray(mask))
    if values.dtype.kind not in "buif" or values.ndim != 3 or not np.isfinite(values).all():
        raise InputError(f"{name} must be an array of finite numbers, H x W or H x W x channels")
    if values.shape[:2] != shape:
        sizes = ["{1} x {0}".format(*size) for size in (values.shape, shape)]
        raise InputError(f"{name} is {sizes[0]} but its image is {sizes[1]}")
    if values.shape[2] in (2, 4):
        colour, alpha = values[..., :-1], values[..., -1:]
        values = colour if alpha.all() else values * (alpha > 0)
    things, code = values.any(axis=2), np.zeros(shape, np.int64)
    for channel in np.moveaxis(values, 2, 0):
        levels, ranks = np.unique(channel, return_inverse=True)
        code = np.unique(code * len(levels) + ranks, return_inverse=True)[1]
    if len(np.unique(code[things])) == 1:
        return cv2.connectedComponents(things.astype(np.uint8))[1]
    return (code + 1) * things


def _regions(labels: Ints) -> Iterable[tuple[int, Bools, Ints]]:
    """Each label, its mask within its box, and the box's top left corner."""
    from scipy.ndimage import find_objects

    for label, box in enumerate(find_objects(labels), 1):
        if box is not None:
            yield label, labels[box] == label, np.array([box[1].start, box[0].start])


def _outlines(labels: Ints, scale: float) -> list[TrueCurve]:
    """In working pixels. A border between two things belongs to the one that bulges, which is on top."""
    height, width = labels.shape
    curves = []
    for label, mask, corner in _regions(labels):
        for border in cv2.findContours(mask.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]:
            points = true_curve(enlarged(border[:, 0] + corner, 1 / scale), True).points
            ahead, behind = np.roll(points, -_ARM, 0) - points, points - np.roll(points, _ARM, 0)
            along = (ahead + behind) / (np.hypot(*(ahead + behind).T)[:, None] + 1e-9)
            outward = along[:, ::-1] * (-1, 1)
            x, y = np.rint(enlarged(points, scale) + _BEYOND * outward).astype(np.int64).T
            visible = (x >= 0) & (x < width) & (y >= 0) & (y < height)
            beyond = labels[y.clip(0, height - 1), x.clip(0, width - 1)]
            bulge = np.bincount(beyond, ((behind - ahead) * outward).sum(axis=1))
            visible &= (beyond == 0) | (beyond == label) | (bulge[beyond] >= 0)
            curves.append(TrueCurve(points + outward / (2 * scale), True, visible, label))
    return curves


def _centre_lines(labels: Ints, scale: float) -> list[TrueCurve]:
    """In working pixels, as the shipped model traces each thing's clean mask."""
    curves, margin = [], round(_MARGIN * scale)
    for label, mask, corner in _regions(labels):
        for line in find_contours(as_picture(np.pad(mask, margin)), mode="lines", scale=scale).contours:
            points = enlarged(line.points + corner - margin, 1 / scale)
            curves.append(true_curve(points, line.closed)._replace(thing=label))
    return curves
