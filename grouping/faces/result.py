"""What a search for faces returns."""

from dataclasses import dataclass
from typing import Any

from grouping._typing import Box, Point

FACE_PARTS = ("left_eye", "right_eye", "mouth", "mouth_left", "mouth_right")


@dataclass(frozen=True, repr=False)
class Face:
    """One face, or one object found by a model from `train_locator`.

    Attributes
    ----------
    points : dict of str to (x, y)
        Every point that the model places, by name.
    left_eye, right_eye, mouth, mouth_left, mouth_right : (x, y)
        The same points as attributes; None if the model has no such point. Left is the side with the
        smaller x in an upright face.
    score : float
        In [0, 1].
    angle : float
        The tilt in degrees, clockwise on screen, in [-180, 180].
    regions : dict of str to (left, top, width, height)
        Boxes along the image's axes, which may reach past its border: "face" for the whole, then
        "left_eye", "right_eye" and "mouth" if the model has those points.
    track_id : int or None
        Set by `Tracker`.
    """

    points: dict[str, Point]
    score: float
    angle: float
    regions: dict[str, Box]
    track_id: int | None = None

    @property
    def left_eye(self) -> Point | None:
        return self.points.get("left_eye")

    @property
    def right_eye(self) -> Point | None:
        return self.points.get("right_eye")

    @property
    def mouth(self) -> Point | None:
        return self.points.get("mouth")

    @property
    def mouth_left(self) -> Point | None:
        return self.points.get("mouth_left")

    @property
    def mouth_right(self) -> Point | None:
        return self.points.get("mouth_right")

    @property
    def center(self) -> Point:
        """The middle of the "face" box."""
        left, top, width, height = self.regions["face"]
        return left + width / 2, top + height / 2

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON types. Parts that the model lacks, and `track_id` outside tracking, are left out."""
        return {
            **({} if self.track_id is None else {"track_id": self.track_id}),
            **{part: list(self.points[part]) for part in FACE_PARTS if part in self.points},
            "score": self.score,
            "angle": self.angle,
            "points": {name: list(point) for name, point in self.points.items()},
            "regions": {name: list(box) for name, box in self.regions.items()},
        }

    def __repr__(self) -> str:
        x, y = self.center
        track = "" if self.track_id is None else f", track_id={self.track_id}"
        return f"Face(center=({x:.1f}, {y:.1f}), angle={self.angle:.1f}, score={self.score:.2f}{track})"
