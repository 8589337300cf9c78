"""Finding faces in one picture."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from grouping._options import as_count, as_generator, as_number, as_range
from grouping._picture import as_picture
from grouping._typing import Bools, Box, FilePath, Floats, Seed
from grouping.errors import InputError
from grouping.faces.atlas import TURNS, build_atlas, level_pitches
from grouping.faces.cascade import Fits, rough_fits, run_cascade
from grouping.faces.gate import open_windows
from grouping.faces.model import Locator, as_locator
from grouping.faces.pose import Complexes, Poses
from grouping.faces.pyramid import Pyramids, build_pyramids
from grouping.faces.result import Face
from grouping.faces.search import search_poses, turns_between

MIN_SCORE = 0.5
LEAST_EYE_DISTANCE = 5.0  # pixels; below this the picture would have to be enlarged
_LEAST_RADIUS = 5.0  # pixels; the same for a window, whatever a model's shape
_ANGLE_SLACK = 180 / TURNS  # degrees by which a face's measured tilt may pass the range that was asked for
_LENIENCIES = (0, 16)  # votes; where no face is found, the agents search once more before milder juries
_OVERLAP = 0.7  # of the larger window's radius; nearer centres than this are one face
# Each part's ellipse in window radii: its centre from the part's point, and its half axes. Lips hang low.
_PARTS = {"left_eye": (0j, 0.25 + 0.15j), "right_eye": (0j, 0.25 + 0.15j), "mouth": (0.05j, 0.55 + 0.28j)}


@dataclass(frozen=True)
class FaceSearch:
    """The checked options of `locate_faces`, and the search that they describe."""

    model: Locator
    angles: tuple[float, float]
    least_radius: float  # pixels
    max_faces: int | None
    min_score: float
    diffusion: str = "passive"

    @classmethod
    def checked(
        cls,
        *,
        angles: Any = None,
        min_eye_distance: Any = None,
        max_faces: Any = None,
        min_score: Any = MIN_SCORE,
        model: Any = None,
    ) -> "FaceSearch":
        model = as_locator(model)
        size = as_number(
            model.min_eye_distance if min_eye_distance is None else min_eye_distance, "min_eye_distance"
        )
        if size < LEAST_EYE_DISTANCE:
            raise InputError(f"min_eye_distance must be at least {LEAST_EYE_DISTANCE:g} pixels, not {size:g}")
        return cls(
            model=model,
            angles=as_range(model.angles if angles is None else angles, "angles"),
            least_radius=max(size / model.eye_distance, _LEAST_RADIUS),
            max_faces=None if max_faces is None else as_count(max_faces, "max_faces"),
            min_score=as_number(min_score, "min_score", high=1),
        )

    def run(self, pyramids: Pyramids, rng: Seed) -> Fits:
        """The faces in a picture, best first."""
        model, octaves = self.model, pyramids.octaves()
        pitches = level_pitches(octaves[0].shape, self.least_radius)
        if not pitches:
            return rough_fits(Poses(np.empty(0, complex), np.empty(0, complex)), model.shape)
        atlas, turns = build_atlas(octaves, pitches), turns_between(*self.angles)
        prior = open_windows(atlas, model.gate, turns)
        for leniency in _LENIENCIES:
            juries = model.juries._replace(floors=model.juries.floors - leniency)
            fits = self._refined(pyramids, search_poses(atlas, prior, juries, turns, rng, self.diffusion))
            if (fits.odds >= 0).any():
                break
        order = (-fits.odds).argsort(kind="stable")
        return fits.pick(order[scores(fits)[order] >= self.min_score][: self.max_faces])

    def _refined(self, pyramids: Pyramids, poses: Poses) -> Fits:
        shape, cascade = self.model.shape, self.model.cascade
        fits = rough_fits(poses, shape, self.model.prior_odds)
        fits = run_cascade(pyramids, fits, shape, cascade, cascade.whole_steps)
        if not len(fits.odds):
            return fits
        fits = _distinct(fits.pick(self._in_range(fits.poses)))
        return run_cascade(pyramids, fits, shape, cascade, cascade.point_steps)

    def _in_range(self, poses: Poses) -> Bools:
        low, high = self.angles
        turned = (np.angle(poses.axis, deg=True) - low + _ANGLE_SLACK) % 360
        return turned <= high - low + 2 * _ANGLE_SLACK


def locate_faces(
    image: Any,
    *,
    angles: tuple[float, float] | None = None,
    min_eye_distance: float | None = None,
    max_faces: int | None = None,
    min_score: float = MIN_SCORE,
    model: Locator | FilePath | None = None,
    channels: str = "rgb",
    rng: Seed = 0,
) -> list[Face]:
    """Find every face in an image, with its eyes and mouth.

    Parameters
    ----------
    image : array of shape (H, W) or (H, W, channels), or PIL image
    angles : (float, float), default (-45, 45)
        The tilts to search, in degrees clockwise; ``(-180, 180)`` is any. A model from `train_locator`
        defaults to a range that holds its examples.
    min_eye_distance : float, default 20
        The smallest face to search for, in pixels between the eyes; 10 finds small faces, in four
        times the time. A model from `train_locator` defaults to the size of its smallest examples.
    max_faces : int, optional
        Keep only the best so many.
    min_score : float
        From 0 to 1.
    model : Locator or path, optional
        A model from `train_locator`, in place of the one for faces.
    channels : {"rgb", "bgr"}
    rng : int or numpy.random.Generator
        The same image and seed give the same result.

    Returns
    -------
    list of Face
        Best first; empty if there is none.

    Examples
    --------
    >>> import grouping
    >>> (face,) = grouping.locate_faces(grouping.read_image("images/astronaut.jpg"))
    >>> face.left_eye[0] < face.right_eye[0]
    True
    """
    search = FaceSearch.checked(
        angles=angles,
        min_eye_distance=min_eye_distance,
        max_faces=max_faces,
        min_score=min_score,
        model=model,
    )
    pyramids = build_pyramids([as_picture(image, channels).grey()])
    return as_faces(search.run(pyramids, as_generator(rng)), search.model)


def scores(fits: Fits) -> Floats:
    return 0.5 + np.tanh(fits.odds / 2) / 2


def _distinct(fits: Fits) -> Fits:
    """Of fits that overlap, the likeliest."""
    centre, radius = fits.poses.centre, np.abs(fits.poses.axis)
    kept: list[int] = []
    free = np.ones(len(centre), np.bool_)
    for index in (-fits.odds).argsort(kind="stable").tolist():
        if free[index]:
            kept.append(index)
            free &= np.abs(centre - centre[index]) >= _OVERLAP * np.maximum(radius, radius[index])
    return fits.pick(np.array(kept, np.int64))


def as_faces(fits: Fits, model: Locator) -> list[Face]:
    rows = zip(*fits.poses, fits.points, scores(fits).tolist(), strict=True)
    return [_as_face(model, *row) for row in rows]


def _as_face(model: Locator, centre: complex, axis: complex, points: Complexes, score: float) -> Face:
    named = dict(zip(model.names, points.tolist(), strict=True))
    if model.point_names != model.names:
        named["mouth"] = (named["mouth_left"] + named["mouth_right"]) / 2
    centre, axis = complex(centre), complex(axis)
    regions = {"face": _box(centre, axis, 1 + 1j)}
    for part, (offset, size) in _PARTS.items():
        if part in named:
            regions[part] = _box(named[part] + axis * offset, axis, size)
    angle = math.degrees(math.atan2(axis.imag, axis.real))
    return Face({name: (point.real, point.imag) for name, point in named.items()}, score, angle, regions)


def _box(centre: complex, axis: complex, size: complex) -> Box:
    """The box around an ellipse whose half axes, in an upright face, are the two parts of `size`."""
    across = math.hypot(axis.real * size.real, axis.imag * size.imag)
    down = math.hypot(axis.imag * size.real, axis.real * size.imag)
    return centre.real - across, centre.imag - down, 2 * across, 2 * down
