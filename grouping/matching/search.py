"""Stochastic Diffusion Search over poses.

An agent draws a pose from the prior, and tests it on a few of the template's edgels. Recruits copy a pose
with a little noise, so a family climbs towards the best pose nearby. A pose that has kept passing is
harvested, and its family is dismissed to look elsewhere.
"""

import cmath
import math
from functools import cache
from typing import NamedTuple

import numpy as np

from grouping._jit import kernel
from grouping._random import random_below, random_bits
from grouping._typing import Bools, Bytes, Floats, Ints
from grouping.matching.field import COS, HALF_TURN, SIN, TURN, Field, agrees, nearest, read, signed
from grouping.matching.pose import Limits, Pose, allowed_angle, allowed_scale
from grouping.matching.prior import ENTRIES, Index, Sightings, best_entry, turn_of
from grouping.sds.loop import Swarm, new_swarm, run
from grouping.sds.theory import Feasibility, choose_test

AGENTS = 64
PROBES = 24  # edgels in one test

_RUNS = ENTRIES - PROBES + 1  # the different tests: runs of a view's shuffled edgels
_FAMILY = 6  # agents; more would only repeat each other
_LEAST_FIT = 24  # of `best_entry`; a draw that fits worse is not worth a test
_DIRECTION_NOISE = 14  # 256ths of a turn by which one edgel's direction may be off
_STREAK = 4  # tests passed in a row, by an agent and its recruiters, before its pose is harvested
_JITTER_SHIFT, _JITTER_TURN, _JITTER_ZOOM = 0.7, 0.06, 0.06  # px, radians and share: the most, either way
_BIN = 8  # px; the harvest keeps the best pose in each square, lying each of two ways
_SPREAD = 1_000_003  # a prime; stepping by it visits the sightings in a scattered order

# The columns of a hypothesis. X and Y are where the entry lies in the field; ENTRY is -1 for no pose.
X, Y, ANGLE, SCALE, MIRROR, ENTRY, STREAK = range(7)
# The counters of a search.
_DRAWN, _LAST_DRAW, _NEEDED, _RECORD, _LEADER = range(5)


class Problem(NamedTuple):
    field: Field
    sightings: Sightings
    entries: Index
    limits: Limits
    mirrors: int  # 2 to try reversed contrast as well, else 1
    counters: Ints
    passed: Ints  # per agent, the probes that passed in its last test
    agreeing: Bytes  # per bin of the harvest, how many of the ENTRIES agree with its pose
    poses: Floats  # per bin, the fields of a Pose
    first_row: int  # of the field, where the bins begin


class Search:
    """One swarm, on some sightings in one field."""

    def __init__(
        self,
        field: Field,
        sightings: Sightings,
        index: Index,
        limits: Limits,
        mirrors: int,
        rng: int,
        diffusion: str,
    ) -> None:
        first, last = int(sightings.y[0]), int(sightings.y[-1])
        bins = ((last - first) // _BIN + 2, field.gradient.shape[1] // _BIN + 1, 2)
        counters = np.array([0, 0, PROBES + 1, 0, -1])
        harvest = np.zeros(bins, np.uint8), np.empty((*bins, 5))
        passed = np.zeros(AGENTS, np.int64)
        self.problem = Problem(field, sightings, index, limits, mirrors, counters, passed, *harvest, first)
        self.swarm = new_swarm(AGENTS, STREAK + 1, rng, cap=_FAMILY, diffusion=diffusion)

    def choose_test(self, target: float) -> Feasibility:
        """Measure the background on a first draw, and set the test that holds a cluster best against it.

        `target` is the share of edgels that agree in the faintest match worth finding.
        """
        self.advance(1)
        background = _background(self.swarm, self.problem.passed)
        test = _test_for(target, round(min(background, 0.7 * target), 2))
        self.problem.counters[_NEEDED] = test.m
        _start_again(self.problem, self.swarm)
        return test

    def advance(self, iterations: int) -> bool:
        """Run on, and say whether there is more to do."""
        _search(self.problem, self.swarm, iterations)
        return bool(self.problem.counters[_LAST_DRAW] <= _STREAK)

    def agents(self) -> tuple[Floats, Bools, Bools]:
        """Per agent with a pose: its centre in the image, whether it passed, whether it has just drawn."""
        field, index = self.problem.field, self.problem.entries
        posed = self.swarm.hypotheses[:, ENTRY] >= 0
        rows = self.swarm.hypotheses[posed]
        entries = rows[:, ENTRY].astype(int)
        arms = (index.x[entries] + 1j * index.y[entries]) * rows[:, SCALE] * np.exp(1j * rows[:, ANGLE])
        centres = (field.left, field.top) + rows[:, [X, Y]] * field.step - np.c_[arms.real, arms.imag]
        return centres, self.problem.passed[posed] >= self.problem.counters[_NEEDED], rows[:, STREAK] == 1

    def pass_rate(self, pose: Pose) -> float:
        """The share of all possible tests that a pose passes, in the view nearest its size."""
        row, problem = self.hypothesis(pose), self.problem
        counts = [
            count_agreeing(problem.field, problem.entries, row, first, PROBES) for first in range(_RUNS)
        ]
        return float(np.mean(np.array(counts) >= problem.counters[_NEEDED]))

    def hypothesis(self, pose: Pose) -> Floats:
        field, index = self.problem.field, self.problem.entries
        entry = ENTRIES * int(abs(np.log(index.zoom * field.step / pose.scale)).argmin())
        arm = complex(index.x[entry], index.y[entry]) * cmath.rect(pose.scale, pose.angle)
        x, y = (pose.x + arm.real - field.left) / field.step, (pose.y + arm.imag - field.top) / field.step
        return np.array([x, y, pose.angle, pose.scale, pose.mirror, entry, 0])

    def harvest(self, least_share: float) -> tuple[Floats, Floats]:
        """The share of edgels that agree with each harvested pose, and those poses as rows."""
        agreeing = self.problem.agreeing.ravel()
        bins = (agreeing >= max(1, int(least_share * ENTRIES))).nonzero()[0]
        return agreeing[bins] / ENTRIES, self.problem.poses.reshape(-1, 5)[bins]


@cache
def _test_for(target: float, background: float) -> Feasibility:
    return choose_test(target, background, PROBES)


@kernel
def _background(swarm: Swarm, passed: Ints) -> float:
    """The share of probes that passed, over the agents that have a pose."""
    total, posed = 0, 0
    for agent in range(len(passed)):
        total += passed[agent]
        posed += swarm.hypotheses[agent, ENTRY] >= 0
    return total / max(posed, 1) / PROBES


@kernel
def _start_again(problem: Problem, swarm: Swarm) -> None:
    """Judge the first test, now that it has a threshold."""
    for agent in range(len(swarm.active)):
        swarm.active[agent] = problem.passed[agent] >= problem.counters[_NEEDED]


@kernel
def _search(problem: Problem, swarm: Swarm, iterations: int) -> int:
    return run(problem, swarm, iterations, _draw, _jitter, _test, _harvest)


@kernel
def _draw(problem: Problem, swarm: Swarm, agents: Ints) -> None:
    """Give each agent the pose that the next promising sighting suggests."""
    sightings, index, limits, counters = problem.sightings, problem.entries, problem.limits, problem.counters
    count = len(sightings.x)
    middle = nearest(limits.angle * (TURN / math.tau))
    leeway = min(int(limits.leeway * (TURN / math.tau)) + _DIRECTION_NOISE, HALF_TURN)
    for agent in agents:
        pose = swarm.hypotheses[agent]
        pose[ENTRY] = -1
        while counters[_DRAWN] < count and pose[ENTRY] < 0:
            sighting = counters[_DRAWN] * _SPREAD % count
            counters[_DRAWN] += 1
            fit, entry, mirror = _LEAST_FIT - 1, -1, 0
            for way in range(problem.mirrors):
                facing = signed(sightings.direction[sighting]) - middle + way * HALF_TURN
                candidate, its_fit = best_entry(sightings.probes, sighting, way, index, facing, leeway)
                if its_fit > fit:
                    fit, entry, mirror = its_fit, candidate, way
            if entry >= 0:
                turn = turn_of(sightings, sighting, mirror, index, entry)
                pose[X], pose[Y] = sightings.x[sighting], sightings.y[sighting]
                pose[ANGLE] = allowed_angle(turn * (math.tau / TURN), limits)
                pose[SCALE] = allowed_scale(index.zoom[entry // ENTRIES] * problem.field.step, limits)
                pose[MIRROR], pose[ENTRY], pose[STREAK] = mirror, entry, 0
    counters[_LAST_DRAW] += counters[_DRAWN] == count


@kernel
def _jitter(problem: Problem, swarm: Swarm, agents: Ints) -> None:
    for agent in agents:
        pose, bits = swarm.hypotheses[agent], signed(random_bits(swarm.stream))
        pose[X] += _JITTER_SHIFT * _signed(bits)
        pose[Y] += _JITTER_SHIFT * _signed(bits >> 16)
        pose[ANGLE] = allowed_angle(pose[ANGLE] + _JITTER_TURN * _signed(bits >> 32), problem.limits)
        pose[SCALE] = allowed_scale(pose[SCALE] * (1 + _JITTER_ZOOM * _signed(bits >> 48)), problem.limits)


@kernel
def _signed(bits: int) -> float:
    """The low 16 bits as a number in [-1, 1)."""
    return (bits & 0xFFFF) / 0x8000 - 1


@kernel
def _test(problem: Problem, swarm: Swarm) -> None:
    """The m-of-n test, on a random run of the view's edgels."""
    for agent in range(len(swarm.active)):
        pose, passed = swarm.hypotheses[agent], 0
        if pose[ENTRY] >= 0:
            first = random_below(swarm.stream, _RUNS)
            passed = count_agreeing(problem.field, problem.entries, pose, first, PROBES)
        problem.passed[agent] = passed
        swarm.active[agent] = passed >= problem.counters[_NEEDED]
        pose[STREAK] += 1


@kernel
def _placement(field: Field, index: Index, pose: Floats) -> tuple[float, float, float, float, int]:
    """A hypothesis in the field: the template's middle, scaled cosine and sine, and turn of directions."""
    entry, turn = int(pose[ENTRY]), nearest(pose[ANGLE] * (TURN / math.tau)) & 255
    cos, sin = pose[SCALE] / field.step * COS[turn], pose[SCALE] / field.step * SIN[turn]
    x = pose[X] - cos * index.x[entry] + sin * index.y[entry]
    y = pose[Y] - sin * index.x[entry] - cos * index.y[entry]
    return x, y, cos, sin, turn + int(pose[MIRROR]) * HALF_TURN


@kernel
def count_agreeing(field: Field, index: Index, pose: Floats, first: int, count: int) -> int:
    """How many of a run of the hypothesis's view's edgels agree with the image."""
    x, y, cos, sin, turn = _placement(field, index, pose)
    start = int(pose[ENTRY]) // ENTRIES * ENTRIES + first
    passed = 0
    for entry in range(np.uint64(start), np.uint64(start + count)):
        u, v = index.x[entry], index.y[entry]
        value = read(field.gradient, int(x + 0.5 + cos * u - sin * v), int(y + 0.5 + sin * u + cos * v))
        passed += agrees(value, index.direction[entry] + turn)
    return passed


@kernel
def _harvest(problem: Problem, swarm: Swarm, iteration: int) -> bool:
    """Keep the poses that have kept passing, and dismiss their agents. The best family so far stays."""
    field, counters = problem.field, problem.counters
    for agent in range(len(swarm.active)):
        pose = swarm.hypotheses[agent]
        if not swarm.active[agent] or pose[STREAK] < _STREAK:
            continue
        agreeing = count_agreeing(field, problem.entries, pose, 0, ENTRIES)
        x, y, _, _, turn = _placement(field, problem.entries, pose)
        rows, columns = problem.agreeing.shape[:2]
        row = min(max(int(y) - problem.first_row, 0) // _BIN, rows - 1)
        column, way = min(max(int(x), 0) // _BIN, columns - 1), (turn + TURN // 8) >> 6 & 1
        if agreeing > problem.agreeing[row, column, way]:
            problem.agreeing[row, column, way] = agreeing
            kept = problem.poses[row, column, way]
            kept[0], kept[1] = field.left + x * field.step, field.top + y * field.step
            kept[2], kept[3], kept[4] = pose[ANGLE], pose[SCALE], pose[MIRROR]
        if agreeing > counters[_RECORD]:
            counters[_RECORD], counters[_LEADER] = agreeing, swarm.family[agent]
        swarm.active[agent] = swarm.family[agent] == counters[_LEADER]
    return counters[_LAST_DRAW] > _STREAK
