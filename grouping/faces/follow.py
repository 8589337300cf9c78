"""Following faces from frame to frame."""

from typing import Any, NamedTuple

import numpy as np

from grouping._picture import Picture
from grouping._typing import Floats, Seed
from grouping.faces.agents import Agents, Pose, agreements, look_at, one_sidedness
from grouping.faces.cascade import Fits, rough_fits, run_cascade
from grouping.faces.locate import FaceSearch, as_faces
from grouping.faces.model import Locator
from grouping.faces.pose import Poses
from grouping.faces.pyramid import Pyramids, build_pyramids
from grouping.faces.result import Face

_KEPT_ODDS = -2.0  # log odds; a face that was there a frame ago needs less evidence than a new one
_CLEAR_MARGIN = 3.0  # log odds; a view this near the best recent one is clear enough to remember
_FORGETTING = 0.02  # log odds a frame, by which the best recent view counts for less
_SHARP = 0.65  # the agreement of a part that is unchanged
_COVERED = 0.17  # the one-sidedness from which a face is covered, rather than turned or blurred
_LEAST_SHARP, _MANY_SHARP = 2, 5  # unchanged parts that hold a covered face for a while, and for good
_GOOD_LIKENESS = 0.33  # the mean agreement with the clear view that holds any face
_HEAD = 1.4  # window radii; a face in profile has little to hold on to without the hair and ear
_LEAST_CONTINUITY = 0.45  # the mean agreement with the last frame's head that holds a face turning away
_MOST_UNSEEN = 40  # frames for which such weak evidence may hold a face
_MOST_DRIFT = 1.0  # window radii; a covered face that such evidence moves farther has left with its cover
_SOUND_ODDS = 3.0  # log odds; clutter seldom fits so well, so it confirms a track, and it ends a cover
_SURPRISE = 0.7  # window radii; parts found so far from where expected count for 1/e, as edges match anywhere
_LEAP = 0.5  # window radii; the cascade may correct the agents' pose by no more than this
_MOMENTUM = 0.7  # of the last move, expected again


class _View(NamedTuple):
    """A face as it looked in one frame."""

    fit: Fits
    looks: Floats
    zoom: float  # the size of what was looked at, over the face's

    @property
    def pose(self) -> Pose:
        return _pose_of(self.fit)

    @classmethod
    def of(cls, pyramids: Pyramids, fit: Fits, zoom: float = 1.0) -> "_View":
        centre, axis = _pose_of(fit)
        return cls(fit, look_at(pyramids, (centre, axis * zoom)), zoom)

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

    Under cover, the points of the last clear view move with the agents' pose for as long as enough of that
    view shows. In profile, where neither the cascade nor that view helps, the agents follow the head from
    one frame to the next for a while. The methods are those of `grouping.tracking.identities.Follower`.
    """

    kind = None

    def __init__(self, model: Locator, pyramids: Pyramids, fit: Fits, rng: Seed) -> None:
        self.continuity = 1.0
        self._model = model
        self._clear = self._last = _View.of(pyramids, fit)
        self._head = _View.of(pyramids, fit, _HEAD)
        self._clear_odds = float(fit.odds[0])
        self._agents = Agents(self._last.pose, rng)
        self._move, self._seen_at = 0j, self._last.pose[0]
        self._unseen, self._covered, self._confirmed = 0, False, False

    @property
    def result(self) -> Face:
        return as_faces(self._last.fit, self._model)[0]

    @property
    def place(self) -> tuple[complex, float]:
        centre, axis = self._last.pose
        return centre, abs(axis)

    @property
    def sure(self) -> bool:
        return self._unseen == 0

    def resemblance(self, other: "FaceFollower") -> float:
        return float(agreements(self._clear.looks, other._clear.looks).mean())

    def succeed(self, earlier: "FaceFollower") -> None:
        self._confirmed = earlier._confirmed
        if earlier._clear_odds > self._clear_odds:
            self._clear, self._clear_odds = earlier._clear, earlier._clear_odds
            self._covered = earlier._covered

    def follow(self, pyramids: Pyramids) -> bool:
        self._remember_if_clear()  # only now, as the last frame's face might have proved to be another's
        centre, axis = self._last.pose
        fit = self._next_fit(pyramids, (centre + _MOMENTUM * self._move, axis))
        fit = fit or self._next_fit(pyramids, (centre, axis))  # it may have stopped, or the agents missed it
        if fit is None:
            return False
        self._last, self._head = _View.of(pyramids, fit), _View.of(pyramids, fit, _HEAD)
        self.continuity = float(agreements(self._clear.looks, self._last.looks).mean())
        now = self._last.pose[0]
        self._move = now - centre
        if self.sure:
            self._seen_at = now
        return bool(0 <= now.real < pyramids.width[0] and 0 <= now.imag < pyramids.height[0])

    def _remember_if_clear(self) -> None:
        odds = float(self._last.fit.odds[0])
        self._clear_odds = max(self._clear_odds - _FORGETTING, odds)
        self._confirmed |= odds >= _SOUND_ODDS
        if odds >= max(self._clear_odds - _CLEAR_MARGIN, 0):
            self._clear = self._last

    def _next_fit(self, pyramids: Pyramids, expected: Pose) -> Fits | None:
        """The most trusted of the cascade's fit, the clear view's new place and the last view's."""
        pose = self._agents.pursue(pyramids, self._clear.looks, expected)
        fit = self._recognised(pyramids, pose) or self._recognised(pyramids, expected)
        odds = _KEPT_ODDS if fit is None else float(fit.odds[0])
        if fit is not None and odds >= self._clear_odds - _CLEAR_MARGIN:
            self._unseen, self._covered = 0, False
            return fit
        if not self._confirmed:  # or one false find would be held for ever
            return fit
        pose, parts = self._find(pyramids, self._clear, pose)
        parts *= np.exp(-(abs((pose[0] - expected[0]) / (_SURPRISE * pose[1])) ** 2))
        covered, sharp = one_sidedness(parts) >= _COVERED, np.sum(parts >= _SHARP)
        if fit is not None and not covered:
            self._unseen, self._covered = 0, self._covered and odds < _SOUND_ODDS
            return fit
        if covered or parts.mean() >= _GOOD_LIKENESS or (self._covered and sharp >= _MANY_SHARP):
            self._unseen, self._covered = 0, covered or self._covered
            return self._clear.moved_to(pose, odds)
        self._unseen += 1
        if self._unseen > _MOST_UNSEEN:
            return None
        if self._covered:  # the last view is mostly of the cover, and would lead the agents away with it
            stayed = abs(pose[0] - self._seen_at) <= _MOST_DRIFT * abs(pose[1])
            return self._clear.moved_to(pose, odds) if stayed and sharp >= _LEAST_SHARP else None
        pose, parts = self._find(pyramids, self._head, expected)
        return self._last.moved_to(pose, odds) if parts.mean() >= _LEAST_CONTINUITY else None

    def _find(self, pyramids: Pyramids, view: _View, expected: Pose) -> tuple[Pose, Floats]:
        """Where the agents find a view, and how well each of its parts agrees there."""
        centre, axis = self._agents.pursue(
            pyramids, view.looks, (expected[0], expected[1] * view.zoom), finely=True
        )
        return (centre, axis / view.zoom), agreements(view.looks, look_at(pyramids, (centre, axis)))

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
