"""The search for one template: rounds of SDS, each harder than the last, until it is satisfied."""

import itertools
import math
from typing import NamedTuple

from grouping._threads import map_threads
from grouping.matching.candidates import Candidate, Scene
from grouping.matching.evidence import ENOUGH
from grouping.matching.guess import best_guess
from grouping.matching.harvest import Rough
from grouping.matching.looks import Look
from grouping.matching.plan import CLOSE_UP, GLANCE, SWEEP, Round, Task, tasks_of, useful_limits
from grouping.matching.search import Search
from grouping.matching.sieve import Goal, Sieve
from grouping.matching.sightings import CELL, Sightings, find_sightings

_BAND_DRAWS = 16384  # cells searched by one swarm; fixed, so that results do not depend on threads
_LEAST_ROWS = 8  # of cells in a band


class Job(NamedTuple):
    """The work of one swarm."""

    number: int
    task: Task
    band: range  # rows of cells


class Finder:
    """Runs the searches in one image. Templates share its fields and sightings."""

    diffusion = "passive"

    def __init__(self, scene: Scene, seed: int) -> None:
        self.scene, self._seed, self._numbers = scene, seed, itertools.count()
        self._sightings: dict[tuple[int, int, int], Sightings] = {}

    def find(self, look: Look, goal: Goal) -> list[Candidate]:
        """Candidates, accepted or not, one to an object."""
        goal = goal._replace(limits=useful_limits(look, goal.limits))
        sieve = Sieve(look, self.scene, goal)
        if goal.max_matches < math.inf:
            sieve.add(self._round(look, goal, GLANCE))
        if not sieve.is_satisfied():
            sieve.add(self._round(look, goal, SWEEP))
        if not sieve.has_certain():
            sieve.add(self._round(look, goal, CLOSE_UP))
        found = sieve.distinct()
        if goal.min_score == 0 and all(candidate.reading.score < ENOUGH for candidate in found):
            fixed = goal.limits.leeway == 0 and goal.limits.smallest == goal.limits.largest
            if (fixed or not found) and (guess := best_guess(look, self.scene, goal)):
                return [guess, *(candidate for candidate in found if candidate.score < guess.score)]
        return found

    def run(self, search: Search, job: Job) -> None:
        search.choose_test()
        search.finish()

    def _round(self, look: Look, goal: Goal, plan: Round) -> list[Rough]:
        """The harvest of one round, best first."""
        jobs = []
        for task in tasks_of(look, goal.limits, plan):
            height, width = self.scene.pyramid.field(task.level).gradient.shape
            rows = max(_LEAST_ROWS, _BAND_DRAWS * task.stride * CELL // width)
            bands = (range(top, top + rows) for top in range(0, height // CELL, rows))
            jobs += [Job(next(self._numbers), task, band) for band in bands]
        return sorted(itertools.chain(*map_threads(self._harvest, jobs)), reverse=True)

    def _harvest(self, job: Job) -> list[Rough]:
        task = job.task
        field, key = self.scene.pyramid.field(task.level), (task.level, task.stride, job.band.start)
        if key not in self._sightings:
            self._sightings[key] = find_sightings(field.gradient, job.band, task.stride)
        if len(self._sightings[key].place) == 0:
            return []
        search = Search(field, self._sightings[key], task, self._seed + job.number, self.diffusion)
        self.run(search, job)
        return search.harvest()
