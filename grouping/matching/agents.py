"""Stochastic Diffusion Search over poses.

An agent draws a pose from the prior, and tests it on a few of the template's edgels. Recruits copy a pose
with a little noise, so a family climbs towards the best pose nearby. A pose that has kept passing is
harvested, and its family is dismissed to look elsewhere.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from grouping._jit import borrowing_kernel, subroutine
from grouping._random import random_below, random_bits
from grouping._records import Record, Records, copier
from grouping._typing import Floats, Ints
from grouping._vectors import LANES, filled, total
from grouping.matching.field import COS, HALF_TURN, SIN, TURN, Field, is_steep, nearest
from grouping.matching.index import ENTRIES, Index
from grouping.matching.pose import Limits, Placement, allowed_angle, allowed_scale, marks_agree
from grouping.matching.prior import ANGLE, ENTRY, POLARITY, SCALE, STREAK, X, Y, write_hypothesis
from grouping.matching.sightings import Sightings
from grouping.sds.loop import new_swarm, run
from grouping.sds.theory import choose_test

TEST_SIZE = 24  # edgels: the n of the m-of-n test

AGENTS = 64  # room for a few families beside the explorers
_FAMILY = 6  # agents; more would only repeat each other
_TESTS = ENTRIES - TEST_SIZE + 1  # each is a run of a group's shuffled edgels
_RANKED = 96  # edgels by which harvested poses are ranked
HARVEST_STREAK = 4  # tests passed in a row, by an agent and its recruiters, before its pose is harvested
_JITTER_SHIFT, _JITTER_TURN, _JITTER_ZOOM = 0.7, 0.06, 0.06  # px, radians and share: the most, either way
_ROUGHNESS = 0.75  # of its edgels that a pose still has before it is refined
_MOST_BACKGROUND = 0.7  # of the faintest match; above that, the first draws were mostly true matches
_BACKGROUND_STEP = 0.02  # about half an edgel of a test
BIN = 8  # px; the harvest keeps the best pose in each square, lying each of two ways
_SPREAD = 1_000_003  # a prime; stepping by it visits the sightings in a scattered order


class Problem(NamedTuple):
    field: Field
    sightings: Sightings
    suggestions: Records  # per sighting
    entries: Index
    limits: Limits
    bits: int  # of a direction that the test compares
    bins: Ints  # per bin of the harvest, 1 + the place of its pose among those kept; 0 for none
    kept: Records
    first_row: int  # of the field, where the bins begin


@cache
def swarm_maker(diffusion: str, faintest: float) -> Callable[[], Records]:
    """Makes a `Swarm` as one record, with all else that a search changes."""
    backgrounds = np.minimum(
        np.arange(0, 1 + _BACKGROUND_STEP, _BACKGROUND_STEP), _MOST_BACKGROUND * faintest
    ).tolist()
    tests = {background: choose_test(faintest, background, TEST_SIZE) for background in set(backgrounds)}
    return copier(
        **new_swarm(AGENTS, STREAK + 1, 0, cap=_FAMILY, diffusion=diffusion)._asdict(),
        # Per step of the background's rate, the m under which the faintest match clears alpha_min by most.
        thresholds=[tests[background].m for background in backgrounds],
        needed=0,  # the m in use
        passed=[0] * AGENTS,  # the edgels that agreed in each one's last test; -1 without a pose
        drawn=0,  # sightings
        idle=0,  # iterations since the last draw
        worth_keeping=int(_ROUGHNESS * faintest * _RANKED),  # edgels
        harvested=0,
        record=0,  # the most edgels that have agreed
        leader=-1,  # the family that holds it
    )


@borrowing_kernel
def iterate(problem: Problem, swarms: Records, iterations: int) -> None:
    """Do at most so many iterations."""
    run(problem, swarms[0], iterations, _draw, _jitter, _test, _harvest)


@subroutine
def _draw(problem: Problem, swarm: Record, agents: Ints) -> None:
    """Give each agent the pose that the next promising sighting suggests."""
    count = len(problem.sightings)
    step, number = _SPREAD % count, swarm.drawn * _SPREAD % count
    for agent in agents:
        pose, slot = swarm.hypotheses[agent], -1
        while swarm.drawn < count and slot < 0:
            number += step - count * (number + step >= count)
            swarm.drawn, slot = swarm.drawn + 1, problem.suggestions[number].slot
        pose[ENTRY] = -1
        if slot >= 0:
            write_hypothesis(
                problem.field, problem.sightings[number], slot, problem.entries, problem.limits, pose
            )
    swarm.idle += swarm.drawn == count


@subroutine
def _jitter(problem: Problem, swarm: Record, agents: Ints) -> None:
    for agent in agents:
        pose, bits = swarm.hypotheses[agent], np.int64(random_bits(swarm.stream))
        pose[X] += _JITTER_SHIFT * _either_way(bits)
        pose[Y] += _JITTER_SHIFT * _either_way(bits >> 16)
        pose[ANGLE] = allowed_angle(pose[ANGLE] + _JITTER_TURN * _either_way(bits >> 32), problem.limits)
        pose[SCALE] = allowed_scale(
            pose[SCALE] * (1 + _JITTER_ZOOM * _either_way(bits >> 48)), problem.limits
        )


@subroutine
def _either_way(bits: np.int64) -> float:
    """The low 16 bits as a number in [-1, 1)."""
    return float(bits & 0xFFFF) / 0x8000 - 1


@subroutine
def _test(problem: Problem, swarm: Record) -> None:
    """The m-of-n test, on a random run of the group's edgels."""
    for agent in range(AGENTS):
        pose, passed = swarm.hypotheses[agent], -1
        if pose[ENTRY] >= 0:
            passed, _ = _count_agreeing(problem, pose, random_below(swarm.stream, _TESTS), TEST_SIZE)
        swarm.passed[agent] = passed
        pose[STREAK] += 1
    if swarm.needed == 0:
        swarm.needed = swarm.thresholds[nearest(_background(swarm.passed) / _BACKGROUND_STEP)]
    for agent in range(AGENTS):
        swarm.active[agent] = swarm.passed[agent] >= swarm.needed


@subroutine
def _background(first_tests: Ints) -> float:
    """The rate at which an edgel agrees with a wrong pose, as the first draws measure it."""
    agreeing, tested = 0, 1
    for passed in first_tests:
        agreeing, tested = agreeing + max(passed, 0), tested + TEST_SIZE * (passed >= 0)
    return agreeing / tested


@borrowing_kernel
def pass_rate(problem: Problem, pose: Floats, needed: int) -> float:
    passes = 0
    for first in range(_TESTS):
        passes += _count_agreeing(problem, pose, first, TEST_SIZE)[0] >= needed
    return passes / _TESTS


@subroutine
def _count_agreeing(problem: Problem, pose: Floats, skipped: int, count: int) -> tuple[int, Placement]:
    """How many of a run of the edgels in the hypothesis's group agree with the image, and where it lies."""
    group = problem.entries.groups[int(pose[ENTRY]) // ENTRIES]
    marks, entry = problem.entries.marks[group.source], group.first + int(pose[ENTRY]) % ENTRIES
    zoom, turn = pose[SCALE] / problem.field.step, nearest(pose[ANGLE] * (TURN / math.tau)) & 255
    cos, sin = zoom * COS[turn], zoom * SIN[turn]
    x = pose[X] - cos * marks.x[entry] + sin * marks.y[entry]
    y = pose[Y] - sin * marks.x[entry] - cos * marks.y[entry]
    at, agreeing = Placement(x, y, cos, sin, turn + int(pose[POLARITY]) * HALF_TURN, problem.bits), filled(0)
    for first in range(group.first + skipped, group.first + skipped + count, LANES):
        agreeing += marks_agree(problem.field.gradient, marks, first, at)
    return total(agreeing), at


@subroutine
def _harvest(problem: Problem, swarm: Record, iteration: int) -> bool:
    """Keep the poses that have kept passing, and dismiss their agents. The best family so far stays."""
    for agent in range(AGENTS):
        pose = swarm.hypotheses[agent]
        if swarm.active[agent] & (pose[STREAK] >= HARVEST_STREAK):
            agreeing, at = _count_agreeing(problem, pose, 0, _RANKED)
            if agreeing >= swarm.worth_keeping:
                _keep(problem, swarm, pose, at, agreeing)
            if agreeing > swarm.record:
                swarm.record, swarm.leader = agreeing, swarm.family[agent]
            swarm.active[agent] = swarm.family[agent] == swarm.leader
    return bool(swarm.idle > HARVEST_STREAK)


@subroutine
def _keep(problem: Problem, swarm: Record, pose: Floats, at: Placement, agreeing: int) -> None:
    """Unless its bin holds a better one."""
    field, bins = problem.field, problem.bins
    row = min(max(int(at.y) - problem.first_row, 0) // BIN, bins.shape[0] - 1)
    column, way = min(max(int(at.x), 0) // BIN, bins.shape[1] - 1), is_steep(at.turn)
    if bins[row, column, way] == 0:
        problem.kept[swarm.harvested].agreeing = 0
        swarm.harvested = bins[row, column, way] = swarm.harvested + 1
    kept = problem.kept[bins[row, column, way] - 1]
    if agreeing > kept.agreeing:
        kept.x, kept.y = field.left + at.x * field.step, field.top + at.y * field.step
        kept.angle, kept.scale, kept.polarity = pose[ANGLE], pose[SCALE], pose[POLARITY]
        kept.group, kept.agreeing = int(pose[ENTRY]) // ENTRIES, agreeing
