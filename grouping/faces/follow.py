"""Following faces from frame to frame."""

from typing import Any, NamedTuple

import numpy as np

from grouping._picture import Picture
from grouping._typing import Floats, Seed
from grouping.faces.agents import Agents, Pose, likeness, look_at
from grouping.faces.cascade import Fits, rough_fits, run_cascade
from grouping.faces.locate import FaceSearch, as_faces
from grouping.faces.model import Locator
from grouping.faces.pose import Poses
from grouping.faces.pyramid import Pyramids, build_pyramids
from grouping.faces.result import Face

_KEPT_ODDS = -2.0  # log odds; a face that was there a frame ago needs less evidence than a new one
_CLEAR_MARGIN = 3.0  # log odds; a view this near the best recent one is clear enough to remember
_FORGETTING = 0.02  # log odds a frame, by which the best recent view counts for less
_GOOD_LIKENESS = 0.3  # with this much of the clear view showing, the agents' pose beats a doubtful fit
_LEAST_LIKENESS = 0.15  # and with this much, a face that the cascade cannot see is held
_LEAST_CONTINUITY = 0.35  # or, for a face that is turning away, with this much of the last frame's view
_MOST_UNSEEN = 40  # frames for which that alone may hold a face
_DOUBTFUL_ODDS = 4.0  # log odds; a covered face's fit is seldom above this, and often askew
_LEAP = 0.5  # window radii; the cascade may correct the agents' pose by no more than this
_MOMENTUM = 0.7  # of the last move, expected again


class _View(NamedTuple):
    """A face as it looked in one frame."""

    fit: Fits
    looks: Floats

    @property
    def pose(self) -> Pose:
        return _pose_of(self.fit)

    def moved_to(self, pose: Pose, odds: float) -> Fits:
        centre, axis = self.pose
        return rough_fits(_as_poses(pose), (self.fit.points[0] - centre) / axis, odds)


class FaceQuarry:
    """Faces, as a `Tracker` seeks them. The options are those of `locate_faces`."""

    def __init__(self, **options: Any) -> None:
        self._search = FaceSearch.checked(**options)
        self.most = self._search.max_faces

    def view(self, picture: Picture) -> Pyramids:
        return build_pyramids([picture.grey()])

    def search(self, view: Pyramids, rng: np.random.Generator) -> list["FaceFollower"]:
        fits = self._search.run(view, rng)
        return [FaceFollower(self._search.model, view, fits.pick([k]), rng) for k in range(len(fits.odds))]


class FaceFollower:
    """Agents find where the face has gone, and the cascade places its points.

    Where the cascade sees no face, under cover or in profile, the last points move with the agents' pose
    for as long as enough of the remembered face shows.
    """

    kind = None

    def __init__(self, model: Locator, pyramids: Pyramids, fit: Fits, rng: Seed) -> None:
        self.sure, self.continuity = True, 1.0
        self._model = model
        self._clear = self._last = _View(fit, look_at(pyramids, _pose_of(fit)))
        self._clear_odds = float(fit.odds[0])
        self._agents = Agents(self._last.pose, rng)
        self._move = 0j
        self._unseen = 0

    @property
    def result(self) -> Face:
        return as_faces(self._last.fit, self._model)[0]

    @property
    def place(self) -> tuple[complex, float]:
        centre, axis = self._last.pose
        return centre, abs(axis)

    def resemblance(self, other: "FaceFollower") -> float:
        return likeness(self._clear.looks, other._clear.looks)

    def follow(self, pyramids: Pyramids) -> bool:
        self._remember_if_clear()  # only now, as the last frame's face might have proved to be another's
        centre, axis = self._last.pose
        fit = self._next_fit(pyramids, (centre + _MOMENTUM * self._move, axis))
        if fit is None:
            return False
        self._last = _View(fit, look_at(pyramids, _pose_of(fit)))
        self.continuity = likeness(self._clear.looks, self._last.looks)
        now = self._last.pose[0]
        self._move = now - centre
        return bool(0 <= now.real < pyramids.width[0] and 0 <= now.imag < pyramids.height[0])

    def _remember_if_clear(self) -> None:
        odds = float(self._last.fit.odds[0])
        self._clear_odds = max(self._clear_odds - _FORGETTING, odds)
        if odds >= max(self._clear_odds - _CLEAR_MARGIN, 0):
            self._clear = self._last

    def _next_fit(self, pyramids: Pyramids, expected: Pose) -> Fits | None:
        """The most trusted of the cascade's fit, the clear view's new place and the last view's."""
        pose = self._agents.pursue(pyramids, self._clear.looks, expected)
        fit = self._recognised(pyramids, pose) or self._recognised(pyramids, expected)
        odds = _KEPT_ODDS if fit is None else float(fit.odds[0])
        self.sure = fit is not None
        self._unseen = 0 if self.sure else self._unseen + 1
        if fit is not None and odds >= min(_DOUBTFUL_ODDS, self._clear_odds - _CLEAR_MARGIN):
            return fit
        pose, shown = self._find(pyramids, self._clear, pose)
        if shown >= _GOOD_LIKENESS:
            self._unseen = 0
            return self._clear.moved_to(pose, odds)
        if fit is not None or self._unseen > _MOST_UNSEEN:
            return fit
        onward, continuity = self._find(pyramids, self._last, expected)
        if continuity < _LEAST_CONTINUITY:
            return None
        return (
            self._clear.moved_to(pose, odds)
            if shown >= _LEAST_LIKENESS
            else self._last.moved_to(onward, odds)
        )

    def _find(self, pyramids: Pyramids, view: _View, expected: Pose) -> tuple[Pose, float]:
        """Where the agents find a view, and how much of it."""
        pose = self._agents.pursue(pyramids, view.looks, expected, finely=True)
        return pose, likeness(view.looks, look_at(pyramids, pose))

    def _recognised(self, pyramids: Pyramids, pose: Pose) -> Fits | None:
        """The cascade's fit, if it sees a face near the pose."""
        model = self._model
        fit = rough_fits(_as_poses(pose), model.shape, model.prior_odds)
        fit = run_cascade(pyramids, fit, model.shape, model.cascade, np.arange(len(model.cascade.anchor)))
        near = np.abs(fit.poses.centre - pose[0]) <= _LEAP * abs(pose[1])
        return fit if (near & (fit.odds >= _KEPT_ODDS)).any() else None


def _pose_of(fit: Fits) -> Pose:
    return complex(fit.poses.centre[0]), complex(fit.poses.axis[0])


def _as_poses(pose: Pose) -> Poses:
    return Poses(np.array([pose[0]]), np.array([pose[1]]))
