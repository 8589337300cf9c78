"""The search for one template: rounds of SDS, each harder than the last, until it is satisfied."""

import itertools
from collections.abc import Iterable
from typing import NamedTuple

from grouping._threads import map_threads
from grouping.matching.candidates import Candidate, sharpened
from grouping.matching.evidence import ENOUGH
from grouping.matching.guess import best_guess
from grouping.matching.harvest import Rough
from grouping.matching.looks import Look
from grouping.matching.plan import (
    CLOSE_UP,
    FINE_GRAIN,
    GLANCE,
    LAST_RESORT,
    PATTERN,
    SWEEP,
    Task,
    task_for_detail,
    tasks_of,
)
from grouping.matching.pose import REVERSED
from grouping.matching.scene import Plane, Scene
from grouping.matching.search import Search
from grouping.matching.sieve import Goal, Sieve
from grouping.matching.sightings import CELL, Sightings, find_sightings
from grouping.matching.template import Template

_BAND_DRAWS = 16384  # cells searched by one swarm; fixed, so that results do not depend on threads
_FEW = 4  # matches; when more are wanted, a glance seldom finds them all
_SPARE_SCORE = 0.6  # that a spare look needs: it gives chance a second try
_PROMISING = 0.4  # the rough score from which a pose may well prove certain
_LEAST_ROWS = 8  # of cells in a band


class Job(NamedTuple):
    """The work of one swarm."""

    number: int
    plane: Plane
    task: Task
    band: range  # rows of cells


class Finder:
    """Runs the searches in one image. Templates share its fields and sightings."""

    diffusion = "passive"

    def __init__(self, scene: Scene, seed: int) -> None:
        self.scene, self._seed, self._numbers = scene, seed, itertools.count()
        self._sightings: dict[tuple[int, ...], Sightings] = {}

    def find(self, template: Template, goal: Goal) -> list[list[Candidate]]:
        """Per look, its candidates, accepted or not, one to an object, best first."""
        found = [self._find_look(look, goal) for look in template.looks]
        for candidates in found:
            if candidates and candidates[0].merit >= ENOUGH:
                return found
        usual = template.looks[0]
        for spare in template.spare_looks:
            if candidates := self._find_spare(spare, usual, goal):
                return [*found, candidates]
        if goal.min_score == 0:
            fixed = goal.limits.leeway == 0 and goal.limits.smallest == goal.limits.largest
            if (fixed or not any(found)) and (guess := best_guess(usual, self.scene, goal)):
                return [[guess, *(candidate for candidate in found[0] if candidate.score < guess.score)]]
        return found

    def _find_look(self, look: Look, goal: Goal) -> list[Candidate]:
        goal = goal.useful_for(look)
        sieve = Sieve(look, self.scene, goal)
        if goal.max_matches > _FEW:
            sieve.add(self._swarms(look, tasks_of(look, goal.limits, SWEEP)))
        elif self._until_satisfied(look, goal, sieve) and goal.max_matches == 1:
            return sieve.distinct()
        if look.is_pattern:
            sieve.add(self._swarms(look, tasks_of(look, goal.limits, PATTERN)))
        if lacking := sieve.lacking():
            sieve.add_despite_claims(self._swarms(look, [task_for_detail(*lacking, goal.limits)]))
        if sieve.needs_faint_matches():
            sieve.add(self._swarms(look, tasks_of(look, goal.limits, CLOSE_UP)))
        # With one scale to try there is time for more. A solid part has its spare look instead.
        one_size = goal.limits.smallest == goal.limits.largest
        if one_size and not sieve.has_match() and not look.is_solid(goal.limits.largest):
            sieve.add(self._swarms(look, tasks_of(look, goal.limits, FINE_GRAIN)))
        return sieve.distinct()

    def _until_satisfied(self, look: Look, goal: Goal, sieve: Sieve) -> bool:
        """A glance and then a sweep, a level at a time. Doubtful poses wait for the end."""
        doubtful: list[Rough] = []
        for plan in (GLANCE, SWEEP):
            for task in tasks_of(look, goal.limits, plan):
                harvest = self._swarms(look, [task])
                promising = [rough for rough in harvest if rough.score >= _PROMISING]
                sieve.add(promising)
                if sieve.is_satisfied():
                    return True
                doubtful += harvest[len(promising) :]
        sieve.add(sorted(doubtful, reverse=True))
        return False

    def _find_spare(self, spare: Look, usual: Look, goal: Goal) -> list[Candidate]:
        """A last resort has to be certain of what it finds."""
        if spare.plane != Plane.ROUGHNESS and self.scene.picture.pixels.ndim == 2:
            return []
        goal = goal.useful_for(spare)
        sieve = Sieve(spare, self.scene, goal)
        harvest = self._swarms(spare, tasks_of(spare, goal.limits, LAST_RESORT))
        sieve.add([rough for rough in harvest if rough.score >= _PROMISING])
        found = [candidate for candidate in sieve.distinct() if candidate.merit >= _SPARE_SCORE]
        if spare.plane == Plane.ROUGHNESS:
            smooth = (each for each in found if each.pose.polarity != REVERSED)  # or it is rough inside
            return [sharpened(candidate, usual, self.scene, goal.limits) for candidate in smooth]
        return found

    def run(self, search: Search, job: Job) -> None:
        search.finish()

    def _swarms(self, look: Look, tasks: Iterable[Task]) -> list[Rough]:
        """The harvest of some tasks, best first."""
        jobs = []
        for task in tasks:
            height, width = self.scene.pyramid(look.plane).field(task.level).gradient.shape
            rows = max(_LEAST_ROWS, _BAND_DRAWS * task.stride * CELL // width)
            all_rows = range(height // CELL)
            for top in all_rows[::rows]:
                jobs.append(Job(next(self._numbers), look.plane, task, all_rows[top : top + rows]))
        return sorted(itertools.chain(*map_threads(self._harvest, jobs)), reverse=True)

    def _harvest(self, job: Job) -> list[Rough]:
        task = job.task
        field = self.scene.pyramid(job.plane).field(task.level)
        key = (job.plane, task.level, task.stride, job.band.start)
        if key not in self._sightings:
            self._sightings[key] = find_sightings(field.gradient, job.band, task.stride)
        if len(self._sightings[key]) == 0:
            return []
        search = Search(field, job.band, self._sightings[key], task, self._seed + job.number, self.diffusion)
        self.run(search, job)
        return search.harvest()
