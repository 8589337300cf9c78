"""The working scale: how far a picture can be reduced without losing any of its contours."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from grouping._picture import check_size
from grouping._typing import Bools, Bytes, Floats
from grouping.edges.noise import noise_level

USUAL_PIXELS = 300_000  # about the size that the models were fitted on; no picture is reduced further

_LEAST_REDUCTION = 2.0  # less is not worth the resampling
_BLOCK = 16  # px; detail is compared block by block, so that a small patch of it counts
_NOISE_RANGE = 5.0  # deviations; the widest range of noise in a block's 3 x 3 windows
_CLEAR_STEP = 24.0  # levels above that
_ROUNDED_OFF = 0.25  # levels; stands for what a block's mean lost as a byte
_TYPICAL, _RAREST = 0.2, 0.01  # quantiles over the blocks
# Halving a picture multiplies the steepness of a wide blur by 2, of a sharp edge by 1, and of a dot by 1/4.
_BLURRED, _STROKE_THINS, _VANISHES, _MOSTLY_VANISHES = 1.15, 0.7, 0.55, 0.45
_SHORTENS = 0.72  # of their length is kept by edges whose teeth or notches are being lost
_BLUR_TO_SCALE = 2.4  # a photo's own pixel, over the scale at which it stops looking blurred
_SHAPE_MARGIN = 4.0  # a shape needs pixels this much finer than those at which it starts to vanish
_TEXTURE_MARGIN = 1.5  # a photo's finest texture starts to vanish at pixels this much finer than its own


class _Halving(NamedTuple):
    """What halving does to the clear edges of a picture that is already reduced by `scale`."""

    scale: float
    typical: float  # the gain in steepness
    rarest: float  # the same, where it is least
    length: float  # the share of edge length that is kept, where that is least


def choose_scale(pixels: Bytes, *, strokes: bool) -> float:
    """The side of a working pixel: over 1 for a large picture that is blurred, or has only large shapes."""
    coarsest = math.sqrt(pixels.shape[0] * pixels.shape[1] / USUAL_PIXELS)
    if coarsest < _LEAST_REDUCTION:
        return 1.0
    halvings = list(_halvings(pixels))
    if not halvings:
        return 1.0
    scales, typical, rarest, length = np.array(halvings).T

    def first(happens: Bools) -> float:
        return float(scales[happens].min(initial=2 * scales[-1]))

    if strokes:
        scale = first(rarest < _STROKE_THINS)
    else:
        scale = first((rarest < _VANISHES) | (length < _SHORTENS)) / _SHAPE_MARGIN
    if typical[0] > _BLURRED:
        sharp_at = 2 ** np.interp(-_BLURRED, -np.minimum.accumulate(typical), np.log2(scales))
        limit = min(
            first(rarest < _VANISHES) * _TEXTURE_MARGIN, first(typical < _MOSTLY_VANISHES) / _SHAPE_MARGIN
        )
        scale = max(scale, min(_BLUR_TO_SCALE * float(sharp_at), limit))
    return min(scale, coarsest) if scale >= _LEAST_REDUCTION else 1.0


def _halvings(pixels: Bytes) -> Iterator[_Halving]:
    """From fine to coarse, where any edge is clear. None at all if the first halving already loses detail."""
    grey = pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    scale, steepness = 1.0, _steepness(grey)
    while min(grey.shape) >= 2 * _BLOCK:
        blocks, noise = (grey.shape[0] // _BLOCK, grey.shape[1] // _BLOCK), _NOISE_RANGE * noise_level(grey)
        grey = cv2.pyrDown(grey)
        coarser = _steepness(grey)
        steepest = _block_peaks(steepness, blocks, _BLOCK, 0) - noise / 2  # an edge gains half the range
        clear = steepest > _CLEAR_STEP + noise / 2
        if clear.any():
            gain = _block_peaks(coarser, blocks, _BLOCK // 2, 1)[clear] / steepest[clear]
            if scale == 1 and _quantile(gain, _RAREST) < _VANISHES:
                return
            before, after = (
                _block_sums(steepness, blocks, _BLOCK, noise),
                _block_sums(coarser, blocks, _BLOCK // 2, 0),
            )
            kept = 2 * after[clear] / before[clear]
            yield _Halving(
                scale, _quantile(gain, _TYPICAL), _quantile(gain, _RAREST), _quantile(kept, _RAREST)
            )
        scale, steepness = 2 * scale, coarser


def _steepness(grey: Bytes) -> Bytes:
    return cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))


def _block_peaks(values: Bytes, blocks: tuple[int, int], side: int, margin: int) -> Floats:
    for count in blocks:  # down the rows, and then down those of the transpose
        rows = side * np.arange(count)[:, None] + np.arange(-margin, side + margin)
        values = values.take(rows, axis=0, mode="clip").max(axis=1).T
    return values.astype(np.float32)


def _block_sums(values: Bytes, blocks: tuple[int, int], side: int, floor: float) -> Floats:
    """Of the values above a floor, with soft borders so that an edge near one counts alike at both scales."""
    above = cv2.threshold(values[: blocks[0] * side, : blocks[1] * side], floor, 0, cv2.THRESH_TOZERO)[1]
    means = cv2.resize(above, blocks[::-1], interpolation=cv2.INTER_AREA).astype(np.float32)
    return (cv2.GaussianBlur(means, (3, 3), 0) + _ROUNDED_OFF) * side**2


def _quantile(values: Floats, share: float) -> float:
    rank = int(share * len(values))
    return float(np.partition(values, rank)[rank])


def working_pixels(pixels: Bytes, scale: float) -> Bytes:
    """The picture with pixels exactly `scale` times as large, and the same top left corner."""
    if scale == 1:
        return pixels
    height, width = pixels.shape[:2]
    check_size(round(width / scale), round(height / scale), f"the image at scale {scale:g}")
    if min(height, width) < scale:
        return np.zeros((1, 1), np.uint8)
    method = cv2.INTER_AREA if scale > 1 else cv2.INTER_CUBIC
    return cv2.resize(pixels, None, fx=1 / scale, fy=1 / scale, interpolation=method)


def working_mask(mask: Bools, scale: float) -> Bools:
    return mask if scale == 1 else working_pixels(mask.view(np.uint8) * np.uint8(255), scale) > 127
