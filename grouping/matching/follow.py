"""Following one match from frame to frame."""

import math
from typing import Any

from grouping._picture import as_picture
from grouping._typing import Seed
from grouping.matching.candidates import Candidate, examine
from grouping.matching.harvest import Rough
from grouping.matching.looks import Look
from grouping.matching.options import as_seed
from grouping.matching.plan import CLOSE_UP, SWEEP, Round, tasks_of
from grouping.matching.pose import REVERSED, SAME, Limits, Pose
from grouping.matching.ranking import as_match
from grouping.matching.result import Match
from grouping.matching.scene import Scene
from grouping.matching.search import Search
from grouping.matching.sightings import CELL, find_sightings
from grouping.matching.template import Template

# The most that may change from one frame to the next.
_SHIFT = 0.75  # of the template's size, from where its speed would take it
_TURN = math.radians(35)
_ZOOM = 1.2
_KEEP = 0.44  # the score that keeps a target: less than finding one takes, as there are few poses to try
_EXAMINED = 3  # rough poses, at most
_STRAYING = 0.3  # score lost for each template's size from the expected place, among like neighbours


class Follower:
    """Keeps the SDS agents of one match, and finds it again in each next frame.

    Parameters
    ----------
    template : Template
    match : Match
        Where it is now. Its label and `track_id` are passed on.
    match_colour : bool
    rng : int, Generator or None

    Examples
    --------
    >>> import numpy as np
    >>> from grouping import locate
    >>> frame = np.zeros((120, 160))
    >>> frame[40:80, 60:70] = frame[70:80, 60:90] = 1
    >>> template = Template(frame[30:90, 50:100])
    >>> follower = Follower(template, locate(template, frame)[0])
    >>> round(follower.follow(np.roll(frame, 7, axis=1)).center[0], 1)
    81.5
    """

    def __init__(self, template: Template, match: Match, *, match_colour: bool = True, rng: Seed = 0) -> None:
        self._template, self._match_colour, self._seed = template, match_colour, as_seed(rng)
        self._label, self._track_id = match.label, match.track_id
        self._pose = Pose(
            float(match.center[0]),
            float(match.center[1]),
            math.radians(match.angle),
            float(match.scale),
            SAME,
        )
        self._agents = [self._pose, self._pose._replace(polarity=REVERSED)]
        self._velocity = 0j

    def follow(self, frame: Any, *, channels: str = "rgb") -> Match | None:
        """The match in the next frame, or None if it is not there. After None, it looks in the same place."""
        picture = as_picture(frame, channels)
        expected = _moved(self._pose, self._velocity)
        reach = expected.scale * math.hypot(*self._template.size) * (_ZOOM / 2 + _SHIFT / math.sqrt(2))
        left, top = max(0, int(expected.x - reach)), max(0, int(expected.y - reach))
        window = slice(top, max(0, int(expected.y + reach))), slice(left, max(0, int(expected.x + reach)))
        in_frame = picture.pixels[window].size > 0
        found = self._search(Scene(picture, window, self._match_colour), expected) if in_frame else None
        if found is None:
            self._velocity, self._agents = 0j, [self._pose]
            return None
        self._velocity = complex(found.pose.x - self._pose.x, found.pose.y - self._pose.y)
        self._pose = found.pose
        self._agents = [found.pose, *self._agents]
        return as_match(found, self._template, self._label, track_id=self._track_id)

    def _search(self, scene: Scene, expected: Pose) -> Candidate | None:
        angle = math.remainder(expected.angle, math.tau)
        limits = Limits(angle, _TURN, expected.scale / _ZOOM, expected.scale * _ZOOM, upright=angle)
        size = expected.scale * self._template.looks[0].extent

        def merit(score: float, pose: Pose) -> float:
            return score - _STRAYING * math.hypot(pose.x - expected.x, pose.y - expected.y) / size

        carried, self._agents = [_moved(agent, self._velocity) for agent in self._agents], []
        found: list[Candidate] = []
        for plan in (SWEEP, CLOSE_UP):
            for look in self._template.looks:
                harvest = self._swarm(scene, look, limits, plan, carried)
                for rough in sorted(harvest, key=lambda each: -merit(each.score, each.pose))[:_EXAMINED]:
                    candidate = examine(look, rough, scene, limits)
                    if candidate.score >= _KEEP and not candidate.lookalike:
                        found.append(candidate)
                    if candidate.is_certain:
                        break
            if found:
                return max(found, key=lambda each: merit(each.score, each.pose))
        return None

    def _swarm(
        self, scene: Scene, look: Look, limits: Limits, plan: Round, carried: list[Pose]
    ) -> list[Rough]:
        """Search with the last frame's agents among fresh ones, and keep those that end active."""
        harvest = []
        for task in tasks_of(look, limits, plan):
            field = scene.pyramid(look.plane).field(task.level)
            band = range(len(field.gradient) // CELL)
            sightings = find_sightings(field.gradient, band, task.stride)
            if len(sightings):
                self._seed += 1
                search = Search(field, band, sightings, task, self._seed, "passive")
                search.advance()  # measures the background, before any agent knows better
                search.adopt(carried)
                search.finish()
                poses, active, _ = search.agents()
                self._agents += [pose for pose, passed in zip(poses, active, strict=True) if passed]
                harvest += search.harvest()
        return harvest


def _moved(pose: Pose, shift: complex) -> Pose:
    return pose._replace(x=pose.x + shift.real, y=pose.y + shift.imag)
