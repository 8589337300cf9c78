"""The search for one template: rounds of SDS, each harder than the last, until it is satisfied."""

import itertools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from grouping._threads import map_threads
from grouping.matching.candidates import Candidate, Scene, examine, settle
from grouping.matching.claims import Poses
from grouping.matching.evidence import ENOUGH
from grouping.matching.looks import Look, size_at
from grouping.matching.plan import CLOSE_UP, GLANCE, SWEEP, Levels, Round, levels_of, useful_limits
from grouping.matching.pose import Limits, Pose
from grouping.matching.prior import CELL, Index, Sightings, find_sightings
from grouping.matching.search import Search

_BAND_DRAWS = 8192  # cells searched by one swarm; fixed, so that results do not depend on threads
_PATIENCE = 16  # poses examined in vain, in a row, before the rest of a harvest is left
_SAME_POSE = 2.0  # px of the search's level
_NEAR_EQUAL = 0.8  # of a match's rough share, from which another pose may yet prove better
_CERTAIN = 0.8  # the score at which a match needs no further round
_FLAWLESS = 0.95
_SAMPLE = np.ones(48, np.float32)  # edgels that show whether a rough pose lies on a known match


class Goal(NamedTuple):
    limits: Limits
    max_matches: float  # may be infinite
    min_score: float
    wanted: Callable[[Pose], bool]  # whether a pose lies in the region


class Rough(NamedTuple):
    share: float
    level: int
    pose: Pose


class Job(NamedTuple):
    """The work of one swarm."""

    number: int
    plan: Round
    level: int
    band: range  # rows of cells
    entries: Index
    limits: Limits


class Finder:
    """Runs the searches in one image. Templates share its fields and sightings."""

    diffusion = "passive"

    def __init__(self, scene: Scene, rng: np.random.Generator) -> None:
        self.scene, self._seed, self._numbers = scene, int(rng.integers(2**62)), itertools.count()
        self._sightings: dict[tuple[int, int, int], Sightings] = {}

    def find(self, look: Look, goal: Goal) -> list[Candidate]:
        """Candidates, accepted or not, one to an object."""
        goal = goal._replace(limits=useful_limits(look, goal.limits))
        sieve = _Sieve(look, self.scene, goal)
        first = levels_of(look, goal.limits, SWEEP.side)
        if goal.max_matches < np.inf:
            sieve.add(self._search(look, goal.limits, GLANCE, first))
        if not sieve.satisfied():
            sieve.add(self._search(look, goal.limits, SWEEP, first))
        if not sieve.accepted:
            finer = {
                level: new
                for level, sizes in levels_of(look, goal.limits, CLOSE_UP.side).items()
                if (new := tuple(size for size in sizes if size not in first.get(level, ())))
            }
            sieve.add(self._search(look, goal.limits, CLOSE_UP, finer))
        return sieve.distinct()

    def _search(self, look: Look, limits: Limits, plan: Round, levels: Levels) -> list[Rough]:
        """The harvest of one round, best first."""
        jobs = []
        for level, sizes in levels.items():
            height, width = self.scene.pyramid.field(level).gradient.shape
            rows = max(8, _BAND_DRAWS * plan.stride * CELL // width)
            for top in range(0, height // CELL, rows):
                band = range(top, top + rows)
                jobs.append(Job(next(self._numbers), plan, level, band, look.index(sizes), limits))
        return sorted(itertools.chain(*map_threads(self._harvest, jobs)), reverse=True)

    def _harvest(self, job: Job) -> list[Rough]:
        field, key = self.scene.pyramid.field(job.level), (job.level, job.plan.stride, job.band.start)
        if key not in self._sightings:
            self._sightings[key] = find_sightings(field.gradient, job.band, job.plan.stride, 0)
        sightings, seed = self._sightings[key], self._seed + job.number
        if len(sightings.x) == 0:
            return []
        search = Search(field, sightings, job.entries, job.limits, job.plan.mirrors, seed, self.diffusion)
        self.run(search, job)
        shares, poses = (found.tolist() for found in search.harvest(0.75 * job.plan.faintest))
        return [Rough(share, job.level, Pose(*pose)) for share, pose in zip(shares, poses, strict=True)]

    def run(self, search: Search, job: Job) -> None:
        search.choose_test(job.plan.faintest)
        search.advance(2**40)


class _Sieve:
    """Examines rough poses, best first, and never the same one twice."""

    def __init__(self, look: Look, scene: Scene, goal: Goal) -> None:
        self.look, self.scene, self.goal = look, scene, goal
        self.candidates: list[Candidate] = []
        self.accepted: list[float] = []  # the rough share of each accepted candidate
        self._tried, self._sure = Poses(), Poses()

    def add(self, harvest: list[Rough]) -> None:
        look, goal, in_vain = self.look, self.goal, 0
        for share, level, pose in harvest:
            if in_vain >= _PATIENCE or (self.satisfied() and share < _NEAR_EQUAL * min(self.accepted)):
                break
            if not goal.wanted(pose) or self._tried.has_near(pose, look.extent / 2, _SAME_POSE * 2**level):
                continue
            view = look.view(size_at(pose.scale, level))
            if self._sure.explain(view, pose, _SAMPLE[: len(view.marks.x)]) > 0.7 * share:
                continue
            rough = settle(look, self.scene, pose, level, goal.limits)
            if self._tried.has_near(rough.pose, look.extent / 2, _SAME_POSE / 2 * 2**level):
                continue
            self._tried.add(rough.pose)
            if self._sure.explain(rough.reading.view, rough.pose, rough.reading.agreement) > 0.5:
                continue
            candidate = examine(rough, self.scene, level, goal.limits)
            if not goal.wanted(candidate.pose):
                continue
            self.candidates.append(candidate)
            in_vain = 0 if candidate.reading.score >= ENOUGH else in_vain + 1
            if candidate.reading.score >= _FLAWLESS and not candidate.lookalike:
                self._sure.add(candidate.pose)
            if candidate.score >= max(ENOUGH, goal.min_score):
                self.accepted.append(share)

    def satisfied(self) -> bool:
        if len(self.accepted) < self.goal.max_matches:
            return False
        return sum(found.score >= _CERTAIN for found in self.distinct()) >= self.goal.max_matches

    def distinct(self) -> list[Candidate]:
        """The candidates that rest on edges which no better one explains."""
        kept, claims = [], Poses()
        for candidate in sorted(
            self.candidates, key=lambda found: (-found.reading.score, -found.reading.share)
        ):
            reading = candidate.reading
            if claims.explain(reading.view, candidate.pose, reading.agreement) < 0.6 * max(
                reading.score, ENOUGH
            ):
                kept.append(candidate)
                if reading.score >= min(ENOUGH, self.goal.min_score):
                    claims.add(candidate.pose)
        return kept
