"""What `locate` returns."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from grouping._typing import Array, Floats, Point


@dataclass(frozen=True, repr=False)
class Match:
    """One place where a template appears.

    Attributes
    ----------
    center : (x, y)
        Where the middle of the template lies in the image.
    angle : float
        Degrees, clockwise on screen. Of a symmetric template's equal turns, the smallest.
    scale : float
        Size in the image over size in the template.
    score : float
        From 0 to 1, with one meaning for every template: 0.5 is just enough evidence, 1 a flawless copy.
    visible : float
        The share of the template's edges that show, the rest being covered or outside the frame.
    size : (width, height)
        Of the template, in its own pixels.
    origin : (x, y)
        Where the template's grip or click point lies in the image.
    label : str or None
        The template's label.
    symmetry : int
        The template looks the same after ``1 / symmetry`` of a turn; 0 if it does at every angle.
    track_id : int or None
        Set by a `Tracker`.
    rejection : str or None
        Why `Matches.best_rejected` was turned down; None for an accepted match.
    """

    center: Point
    angle: float
    scale: float
    score: float
    visible: float
    size: tuple[int, int]
    origin: Point
    label: str | None = None
    symmetry: int = 1
    track_id: int | None = None
    rejection: str | None = None

    @property
    def matrix(self) -> Floats:
        """The 2 x 3 map from template to image, ready for ``cv2.warpAffine``."""
        turn = math.radians(self.angle)
        cos, sin = self.scale * math.cos(turn), self.scale * math.sin(turn)
        (x, y), u, v = self.center, (self.size[0] - 1) / 2, (self.size[1] - 1) / 2
        return np.array([[cos, -sin, x - cos * u + sin * v], [sin, cos, y - sin * u - cos * v]])

    @property
    def corners(self) -> Floats:
        """The template's outer corners in the image, (4, 2): its top left first, then clockwise."""
        (x, y), (width, height), turn = self.center, self.size, math.radians(self.angle)
        cos, sin = self.scale / 2 * math.cos(turn), self.scale / 2 * math.sin(turn)
        outline = (-width, -height), (width, -height), (width, height), (-width, height)
        return np.array([(x + cos * u - sin * v, y + sin * u + cos * v) for u, v in outline])

    def crop(self, image: Any) -> Array:
        """The matched part of `image`, turned upright, at the image's own resolution and in its type.

        What lies outside the frame is zero.
        """
        values = np.asarray(image)
        size = np.maximum(1, np.rint(np.multiply(self.size, self.scale))).astype(int)
        corners = self.corners
        low = np.clip(np.floor(corners.min(axis=0)) - 1, 0, np.subtract(values.shape[1::-1], 1)).astype(int)
        high = np.maximum(np.ceil(corners.max(axis=0)).astype(int) + 2, low + 1)
        window = values[low[1] : high[1], low[0] : high[0]].astype(np.float64)
        steps = (corners[[1, 3]] - corners[0]).T / size
        back = np.c_[steps, corners[0] + steps.sum(axis=1) / 2 - low]
        upright = cv2.warpAffine(window, back, size.tolist(), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
        upright = upright.reshape(*size[::-1], *values.shape[2:])
        return (upright if values.dtype.kind == "f" else np.rint(upright)).astype(values.dtype)

    def to_dict(self) -> dict[str, Any]:
        """The match in plain JSON types. `track_id` and `rejection` appear only when set."""
        optional = {"track_id": self.track_id, "rejection": self.rejection}
        return {
            "center": list(self.center),
            "angle": self.angle,
            "scale": self.scale,
            "score": self.score,
            "visible": self.visible,
            "corners": self.corners.tolist(),
            "matrix": self.matrix.tolist(),
            "origin": list(self.origin),
            "label": self.label,
            "symmetry": self.symmetry,
        } | {name: value for name, value in optional.items() if value is not None}

    def __repr__(self) -> str:
        optional = {"label": self.label, "track_id": self.track_id, "rejection": self.rejection}
        extras = "".join(f", {name}={value!r}" for name, value in optional.items() if value is not None)
        return (
            f"Match(center=({self.center[0]:.2f}, {self.center[1]:.2f}), angle={self.angle:.1f}, "
            f"scale={self.scale:.3f}, score={self.score:.2f}, visible={self.visible:.2f}{extras})"
        )


class Matches(list[Match]):
    """A list of matches, best first.

    Attributes
    ----------
    best_rejected : Match or None
        The candidate that came closest among those turned down. Its `rejection` says why.
    """

    def __init__(self, matches: Iterable[Match] = (), best_rejected: Match | None = None) -> None:
        super().__init__(matches)
        self.best_rejected = best_rejected
