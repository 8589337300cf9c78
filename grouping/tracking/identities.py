"""Who is who from frame to frame, whatever is being followed."""

import math
import sys
from typing import Any, NamedTuple, Protocol

_SAME_PLACE = 0.6  # radii; nearer centres than this are one object
_REMEMBERED = 100  # lost tracks; older ones are forgotten, so that memory stays constant
_SAME_LOOKS = 0.72  # of resemblance; studio portraits of two people seldom reach it
_BRIEF_LOSS = 30  # frames; for so long, whatever appears
_NEARBY = 3.0  # within this many radii of where a track was lost is taken for it


class Follower(Protocol):
    """The agents on one object."""

    continuity: float  # from 0 to 1, how well this frame agreed with those before

    @property
    def result(self) -> Any:
        """The face or match, in the latest frame."""

    @property
    def place(self) -> tuple[complex, float]:
        """The centre as x + iy, and the radius."""

    @property
    def sure(self) -> bool:
        """False while it is held on weak evidence, which a fresh search may overrule."""

    @property
    def kind(self) -> str | None:
        """Objects of different kinds are never confused."""

    def follow(self, view: Any) -> bool:
        """Move on to the next frame. False if the object is not there."""

    def succeed(self, earlier: Any) -> None:
        """Take over what an earlier follower of the same object had learned."""

    def resemblance(self, other: Any) -> float:
        """From 0 to 1, how alike two objects of one kind look."""


class _Lost(NamedTuple):
    follower: Follower
    frame: int


class Identities:
    """The live and the lost tracks, by id."""

    def __init__(self, most: int | None, reuse_ids: bool) -> None:
        self.live: dict[int, Follower] = {}
        self.lost: dict[int, _Lost] = {}
        self.frame = -1
        self._most, self._reuse_ids = most or sys.maxsize, reuse_ids
        self._issued = 0

    def follow(self, view: Any) -> bool:
        """Move every live track on to the next frame. True if none was lost."""
        self.frame += 1
        before = self.live
        present = [(track, follower) for track, follower in before.items() if follower.follow(view)]
        self.live = {}
        # Where one object has passed in front of another, both tracks are now on it; it keeps its own.
        for track, follower in sorted(present, key=lambda item: -item[1].continuity):
            if self._track_at(follower) is None:
                self.live[track] = follower
        self.lost |= {track: _Lost(before[track], self.frame) for track in before if track not in self.live}
        for track in list(self.lost)[:-_REMEMBERED]:
            del self.lost[track]
        return len(self.live) == len(before)

    def admit(self, found: list[Follower]) -> None:
        """Take in what a fresh search of this frame found, best first."""
        strangers = []
        for follower in found:
            track = self._track_at(follower)
            if track is None:
                strangers.append(follower)
            elif not self.live[track].sure:
                follower.succeed(self.live[track])
                self.live[track] = follower
        strangers = strangers[: self._most - len(self.live)]
        returned = self._returns(strangers)
        for place, follower in enumerate(strangers):
            if place in returned:
                follower.succeed(self.lost.pop(returned[place]).follower)
            else:
                self._issued += 1
            self.live[returned.get(place, self._issued)] = follower

    def _track_at(self, follower: Follower) -> int | None:
        near = (track for track, other in self.live.items() if _distance(follower, other) < _SAME_PLACE)
        return next(near, None)

    def _returns(self, strangers: list[Follower]) -> dict[int, int]:
        """The lost track that each stranger is, by place in the list. The likeliest pairs are made first."""
        pairs = []
        for place, follower in enumerate(strangers):
            for track, (last_seen, frame) in self.lost.items():
                if follower.kind == last_seen.kind:
                    distance, resemblance = _distance(follower, last_seen), follower.resemblance(last_seen)
                    stumbled = self.frame - frame <= _BRIEF_LOSS and distance <= _NEARBY
                    if stumbled or (self._reuse_ids and resemblance >= _SAME_LOOKS):
                        pairs.append((-resemblance - stumbled, distance, place, track))
        returned: dict[int, int] = {}
        for *_, place, track in sorted(pairs):
            if place not in returned and track not in returned.values():
                returned[place] = track
        return returned


def _distance(one: Follower, other: Follower) -> float:
    """Between the centres, in the smaller one's radii; infinite between different kinds."""
    (centre, radius), (other_centre, other_radius) = one.place, other.place
    return abs(centre - other_centre) / min(radius, other_radius) if one.kind == other.kind else math.inf
