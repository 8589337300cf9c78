"""Stochastic Diffusion Search over poses.

An agent draws a pose from the prior, and tests it on a few of the template's edgels. Recruits copy a pose
with a little noise, so a family climbs towards the best pose nearby. A pose that has kept passing is
harvested, and its family is dismissed to look elsewhere.
"""

import cmath
import math
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from grouping._jit import borrowing_kernel
from grouping._random import random_below, random_bits
from grouping._typing import Bools, Bytes, Floats, Ints
from grouping.matching.field import (
    COS,
    HALF_TURN,
    SIN,
    TURN,
    Field,
    agrees,
    is_steep,
    nearest,
    place_of,
    read,
    signed,
)
from grouping.matching.harvest import GROUP, Rough, settle
from grouping.matching.plan import Task
from grouping.matching.pose import Limits, Placement, Pose, allowed_angle, allowed_scale, placed
from grouping.matching.prior import ENTRIES, Index, Sets, allowed_slots, best_slot, turn_of
from grouping.matching.sightings import Sightings
from grouping.sds.loop import Swarm, new_swarm, run
from grouping.sds.theory import choose_test

TEST_SIZE = 24  # edgels: the n of the m-of-n test

_AGENTS = 64  # room for a few families beside the explorers
_FAMILY = 6  # agents; more would only repeat each other
_TESTS = ENTRIES - TEST_SIZE + 1  # each is a run of a group's shuffled edgels
_RANKED = 96  # edgels by which harvested poses are ranked
_STREAK = 4  # tests passed in a row, by an agent and its recruiters, before its pose is harvested
_JITTER_SHIFT, _JITTER_TURN, _JITTER_ZOOM = 0.7, 0.06, 0.06  # px, radians and share: the most, either way
_ROUGHNESS = 0.75  # of its edgels that a pose still has before it is refined
_MOST_BACKGROUND = 0.7  # of the faintest match; above that, the first draws were mostly true matches
_BACKGROUND_STEP = 0.02  # about half an edgel of a test
_BIN = 8  # px; the harvest keeps the best pose in each square, lying each of two ways
_SPREAD = 1_000_003  # a prime; stepping by it visits the sightings in a scattered order

# The columns of a hypothesis. X and Y are where the entry lies in the field; ENTRY is -1 for no pose.
X, Y, ANGLE, SCALE, POLARITY, ENTRY, STREAK = range(7)
# The counters of a search: sightings used, iterations since the last, m, and the best share and its family.
_DRAWN, _IDLE, _NEEDED, _RECORD, _LEADER = range(5)


class Problem(NamedTuple):
    field: Field
    sightings: Sightings
    entries: Index
    limits: Limits
    allowed: Sets
    bits: int  # of a direction that the test compares
    thresholds: Ints
    counters: Ints
    passed: Ints  # per agent, the edgels that agreed in its last test; -1 without a pose
    agreeing: Bytes  # per bin of the harvest, how many edgels agree with its pose
    poses: Floats  # per bin, the fields of a Pose, and its group
    first_row: int  # of the field, where the bins begin


class Search:
    """One swarm, on some sightings in one field."""

    def __init__(self, field: Field, sightings: Sightings, task: Task, seed: int, diffusion: str) -> None:
        width = field.gradient.shape[1]
        first, last = sightings.place.item(0) // width, sightings.place.item(-1) // width
        bins = ((last - first) // _BIN + 2, width // _BIN + 1, 2)
        self.task = task
        self.problem = Problem(
            field,
            sightings,
            task.entries,
            task.limits,
            allowed=allowed_slots(task.entries, task.limits),
            bits=(HALF_TURN if task.mixed else TURN) - 1,
            thresholds=_thresholds(task.faintest),
            counters=np.array([0, 0, 0, 0, -1]),
            passed=np.empty(_AGENTS, np.int64),
            agreeing=np.zeros(bins, np.uint8),
            poses=np.empty((*bins, GROUP + 1)),
            first_row=first,
        )
        self.swarm = Swarm._make(
            part.copy() if type(part) is np.ndarray else part for part in _blank(diffusion)
        )
        self.swarm.stream[0] = seed

    @property
    def needed(self) -> int:
        """The m of the m-of-n test, which the first iteration chooses."""
        return int(self.problem.counters[_NEEDED])

    def adopt(self, poses: Sequence[Pose]) -> None:
        """Give the first agents these poses, as if they had just passed a test."""
        for agent, pose in enumerate(poses[: _AGENTS // 2]):
            self.swarm.hypotheses[agent], self.swarm.active[agent] = self._as_hypothesis(pose), True

    def advance(self) -> bool:
        """Do one iteration, and say whether there are more."""
        _search(self.problem, self.swarm, 1)
        return bool(self.problem.counters[_IDLE] <= _STREAK)

    def finish(self) -> None:
        _search(self.problem, self.swarm, 2**62)

    def harvest(self) -> list[Rough]:
        """The poses that kept passing, settled."""
        agreeing, task = self.problem.agreeing.ravel(), self.task
        bins = (agreeing >= int(_ROUGHNESS * task.faintest * _RANKED)).nonzero()[0]
        rows = self.problem.poses.reshape(-1, GROUP + 1)[bins[agreeing[bins].argsort(kind="stable")[::-1]]]
        return settle(self.problem.field, task, rows)

    def agents(self) -> tuple[list[Pose], Bools, Bools]:
        """Per agent with a pose: the pose, whether it passed its test, and whether that was its first."""
        field, marks = self.problem.field, self.problem.entries.marks
        posed = self.swarm.hypotheses[:, ENTRY] >= 0
        rows = self.swarm.hypotheses[posed]
        entries = rows[:, ENTRY].astype(int)
        arms = (marks.x[entries] + 1j * marks.y[entries]) * rows[:, SCALE] * np.exp(1j * rows[:, ANGLE])
        centres = (field.left, field.top) + rows[:, [X, Y]] * field.step - np.c_[arms.real, arms.imag]
        poses = [Pose(*row) for row in np.c_[centres, rows[:, [ANGLE, SCALE, POLARITY]]].tolist()]
        return poses, self.problem.passed[posed] >= self.needed, rows[:, STREAK] == 1

    def pass_rate(self, pose: Pose) -> float:
        """The share of all possible tests that a pose passes, in the view nearest its size."""
        row, needed = self._as_hypothesis(pose), self.needed
        counts = [_count_agreeing(self.problem, row, first, TEST_SIZE) for first in range(_TESTS)]
        return float(np.mean(np.array(counts) >= needed))

    def _as_hypothesis(self, pose: Pose) -> Floats:
        field, index = self.problem.field, self.problem.entries
        misfits = [abs(math.log(zoom * field.step / pose.scale)) for zoom in index.zoom.tolist()]
        entry = ENTRIES * misfits.index(min(misfits))
        arm = complex(index.marks.x[entry], index.marks.y[entry]) * cmath.rect(pose.scale, pose.angle)
        x, y = (pose.x + arm.real - field.left) / field.step, (pose.y + arm.imag - field.top) / field.step
        return np.array([x, y, pose.angle, pose.scale, pose.polarity % 2, entry, 0])


@cache
def _blank(diffusion: str) -> Any:
    """A swarm to copy, which is five times as quick as making one."""
    return new_swarm(_AGENTS, STREAK + 1, 0, cap=_FAMILY, diffusion=diffusion)


@cache
def _thresholds(faintest: float) -> Ints:
    """Per step of the background's rate, the m under which the faintest match clears alpha_min by most."""
    backgrounds = np.arange(0, _MOST_BACKGROUND * faintest, _BACKGROUND_STEP)
    return np.array([choose_test(faintest, background, TEST_SIZE).m for background in backgrounds.tolist()])


@borrowing_kernel
def _search(problem: Problem, swarm: Swarm, iterations: int) -> int:
    return run(problem, swarm, iterations, _draw, _jitter, _test, _harvest)


@borrowing_kernel
def _draw(problem: Problem, swarm: Swarm, agents: Ints) -> None:
    """Give each agent the pose that the next promising sighting suggests."""
    sightings, index, limits, counters = problem.sightings, problem.entries, problem.limits, problem.counters
    count, width = len(sightings.place), problem.field.gradient.shape[1]
    for agent in agents:
        pose, slot, sighting = swarm.hypotheses[agent], -1, 0
        while counters[_DRAWN] < count and slot < 0:
            sighting = counters[_DRAWN] * _SPREAD % count
            counters[_DRAWN] += 1
            slot = best_slot(sightings, sighting, index, problem.allowed)
        pose[ENTRY], pose[POLARITY], pose[STREAK] = slot // 2, slot % 2, 0
        if slot >= 0:
            pose[Y], pose[X] = divmod(sightings.place[sighting], width)
            pose[ANGLE] = allowed_angle(turn_of(sightings, sighting, index, slot) * (math.tau / TURN), limits)
            pose[SCALE] = allowed_scale(index.zoom[slot // 2 // ENTRIES] * problem.field.step, limits)
    counters[_IDLE] += counters[_DRAWN] == count


@borrowing_kernel
def _jitter(problem: Problem, swarm: Swarm, agents: Ints) -> None:
    for agent in agents:
        pose, bits = swarm.hypotheses[agent], signed(random_bits(swarm.stream))
        pose[X] += _JITTER_SHIFT * _either_way(bits)
        pose[Y] += _JITTER_SHIFT * _either_way(bits >> 16)
        pose[ANGLE] = allowed_angle(pose[ANGLE] + _JITTER_TURN * _either_way(bits >> 32), problem.limits)
        pose[SCALE] = allowed_scale(
            pose[SCALE] * (1 + _JITTER_ZOOM * _either_way(bits >> 48)), problem.limits
        )


@borrowing_kernel
def _either_way(bits: int) -> float:
    """The low 16 bits as a number in [-1, 1)."""
    return (bits & 0xFFFF) / 0x8000 - 1


@borrowing_kernel
def _test(problem: Problem, swarm: Swarm) -> None:
    """The m-of-n test, on a random run of the group's edgels."""
    for agent in range(len(swarm.active)):
        pose, passed = swarm.hypotheses[agent], -1
        if pose[ENTRY] >= 0:
            passed = _count_agreeing(problem, pose, random_below(swarm.stream, _TESTS), signed(TEST_SIZE))
        problem.passed[agent] = passed
        pose[STREAK] += 1
    if problem.counters[_NEEDED] == 0:
        problem.counters[_NEEDED] = _choose_threshold(problem)
    for agent in range(len(swarm.active)):
        swarm.active[agent] = problem.passed[agent] >= problem.counters[_NEEDED]


@borrowing_kernel
def _choose_threshold(problem: Problem) -> int:
    """The first draws measure the background: the rate at which an edgel agrees with a wrong pose."""
    agreeing, tested = 0, 1
    for passed in problem.passed:
        agreeing, tested = agreeing + max(passed, 0), tested + TEST_SIZE * (passed >= 0)
    step = nearest(agreeing / tested / _BACKGROUND_STEP)
    return problem.thresholds[min(step, len(problem.thresholds) - 1)]


@borrowing_kernel
def _placement(problem: Problem, pose: Floats) -> Placement:
    marks, entry, zoom = problem.entries.marks, int(pose[ENTRY]), pose[SCALE] / problem.field.step
    turn = nearest(pose[ANGLE] * (TURN / math.tau)) & 255
    cos, sin = zoom * COS[turn], zoom * SIN[turn]
    x = pose[X] - cos * marks.x[entry] + sin * marks.y[entry]
    y = pose[Y] - sin * marks.x[entry] - cos * marks.y[entry]
    return Placement(x, y, cos, sin, turn + int(pose[POLARITY]) * HALF_TURN, problem.bits)


@borrowing_kernel
def _count_agreeing(problem: Problem, pose: Floats, first: int, count: int) -> int:
    """How many of a run of the edgels in the hypothesis's group agree with the image."""
    at, marks, gradient = _placement(problem, pose), problem.entries.marks, problem.field.gradient
    start, passed = int(pose[ENTRY]) // ENTRIES * ENTRIES + first, 0
    for entry in range(np.uint64(start), np.uint64(start + count)):
        x, y = placed(at, marks.x[entry], marks.y[entry])
        passed += agrees(read(gradient, place_of(gradient, x, y)), marks.direction[entry] + at.turn, at.bits)
    return passed


@borrowing_kernel
def _harvest(problem: Problem, swarm: Swarm, iteration: int) -> bool:
    """Keep the poses that have kept passing, and dismiss their agents. The best family so far stays."""
    field, counters = problem.field, problem.counters
    rows, columns = problem.agreeing.shape[:2]
    for agent in range(len(swarm.active)):
        pose = swarm.hypotheses[agent]
        if not swarm.active[agent] or pose[STREAK] < _STREAK:
            continue
        agreeing, at = _count_agreeing(problem, pose, signed(0), signed(_RANKED)), _placement(problem, pose)
        row = min(max(int(at.y) - problem.first_row, 0) // _BIN, rows - 1)
        column, way = min(max(int(at.x), 0) // _BIN, columns - 1), is_steep(at.turn)
        if agreeing > problem.agreeing[row, column, way]:
            problem.agreeing[row, column, way] = agreeing
            x, y = field.left + at.x * field.step, field.top + at.y * field.step
            for index, value in enumerate(
                (x, y, pose[ANGLE], pose[SCALE], pose[POLARITY], pose[ENTRY] // ENTRIES)
            ):
                problem.poses[row, column, way, index] = value
        if agreeing > counters[_RECORD]:
            counters[_RECORD], counters[_LEADER] = agreeing, swarm.family[agent]
        swarm.active[agent] = swarm.family[agent] == counters[_LEADER]
    return counters[_IDLE] > _STREAK
