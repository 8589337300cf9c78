"""The public tracker: one loop of following and searching, for faces and templates alike."""

from dataclasses import replace
from typing import Any, Protocol

import numpy as np

from grouping._options import as_count, as_generator
from grouping._picture import Picture, as_picture
from grouping._typing import Seed
from grouping.errors import InputError
from grouping.faces.follow import FaceQuarry
from grouping.faces.model import Locator
from grouping.tracking.identities import Identities


class Quarry(Protocol):
    """What is being followed."""

    most: int | None  # objects at a time

    def view(self, picture: Picture) -> Any:
        """The frame, in the form that its search and its followers read."""

    def search(self, view: Any, rng: np.random.Generator) -> list[Any]:
        """A `Follower` for each object in the frame, best first."""


class Tracker:
    """Follow faces, or copies of a template, through the frames of a video.

    Each object has its own agents, which persist from frame to frame. They keep it under half cover, and
    at tilts and sizes beyond those that are searched.

    Parameters
    ----------
    target : "face", Locator, or whatever `locate` takes as its template
    search_every : int
        The whole frame is searched for newcomers once in so many frames. It is also searched whenever
        nothing is being followed, or a track has just been lost.
    reuse_ids : bool
        Give an object the id of a lost one that it looks like. All copies of a template look alike, so
        turn this off to count parts on a belt; ids then survive only a brief loss.
    channels : {"rgb", "bgr"}
    rng : int or numpy.random.Generator
    **options
        Those of `locate_faces`, or of `locate`.

    Examples
    --------
    >>> import grouping
    >>> photo = grouping.read_image("images/astronaut.jpg")
    >>> tracker = grouping.Tracker("face")
    >>> [tracker.update(photo[:, left : left + 400])[0].track_id for left in (0, 5, 10)]
    [1, 1, 1]
    >>> tracker.update(photo[:, :400] * 0), tracker.lost
    ([], (1,))
    """

    def __init__(
        self,
        target: Any,
        *,
        search_every: int = 5,
        reuse_ids: bool = True,
        channels: str = "rgb",
        rng: Seed = 0,
        **options: Any,
    ) -> None:
        self._search_every = as_count(search_every, "search_every")
        self._channels, self._rng = channels, as_generator(rng)
        self._quarry = _as_quarry(target, channels, options)
        self._identities = Identities(self._quarry.most, reuse_ids)

    @property
    def lost(self) -> tuple[int, ...]:
        """The ids that were lost and have not been found again, oldest first; at most the last 100."""
        return tuple(self._identities.lost)

    def update(self, frame: Any) -> list[Any]:
        """The faces or matches in the next frame, each with its ``track_id``, in order of id."""
        view, identities = self._quarry.view(as_picture(frame, self._channels, "frame")), self._identities
        kept_all = identities.follow(view)
        if not (kept_all and identities.live and identities.frame % self._search_every):
            identities.admit(self._quarry.search(view, self._rng))
        return [replace(identities.live[track].result, track_id=track) for track in sorted(identities.live)]


def _as_quarry(target: Any, channels: str, options: dict[str, Any]) -> Quarry:
    if isinstance(target, Locator):
        return FaceQuarry(**options | {"model": target})
    if not isinstance(target, str):
        from grouping.tracking.templates import TemplateQuarry  # so that following faces need not load it

        return TemplateQuarry(target, channels, **options)
    if target not in ("face", "eyes", "mouth"):
        raise InputError(f"the target must be 'face', a Locator or a template image, not {target!r}")
    return FaceQuarry(**options)
