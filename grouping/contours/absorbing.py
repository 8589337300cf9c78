"""Edgels that a contour jumped over, though they lie on it, are given to it afterwards."""

import numpy as np

from grouping._typing import Floats, Ints
from grouping.contours.outline import Outlines
from grouping.edges.points import Points

_ASKEW = 0.2  # the sine of the angle between an edgel and a bridge that it lies on
_COVERED = 0.7  # of a contour's edgels; with so many on another's bridges, it is a piece of that one
_ROW = 1 << 30  # more pixels than a row of working coordinates has
_AROUND = (np.arange(-1, 2)[:, None] * _ROW + np.arange(-1, 2)).ravel()


def absorb(points: Points, labels: Ints, outlines: Outlines) -> tuple[Ints, Ints]:
    """New labels, and the contours that are left. The contours come most salient first."""
    count, inferred = len(outlines.starts) - 1, np.flatnonzero(outlines.bridged)
    if not len(inferred):
        return labels, np.arange(count)
    pixels, first = np.unique(_pixel(outlines.xy[inferred])[:, None] + _AROUND, return_index=True)
    found = np.searchsorted(pixels, _pixel(points.xy)).clip(0, len(pixels) - 1)
    beside = inferred[first[found] // len(_AROUND)]
    host = np.searchsorted(outlines.starts, beside, side="right") - 1
    dx, dy = (outlines.xy[beside] - outlines.xy[beside - 1]).T
    aligned = np.abs(dx * points.tangent[:, 1] - dy * points.tangent[:, 0]) < _ASKEW * np.hypot(dx, dy)
    hosted = aligned & (pixels[found] == _pixel(points.xy)) & ((labels < 0) | (host < labels))

    members = np.bincount(labels + 1, minlength=count + 1)[1:]
    kept = np.flatnonzero(np.bincount(labels + 1, hosted, count + 1)[1:] < _COVERED * members)
    renumbered = np.full(count + 1, -1, labels.dtype)  # the last entry serves the ground
    renumbered[kept] = np.arange(len(kept))
    return np.where(hosted & (renumbered[labels] < 0), renumbered[host], renumbered[labels]), kept


def _pixel(xy: Floats) -> Ints:
    return np.rint(xy).astype(np.int64) @ np.array([1, _ROW])
