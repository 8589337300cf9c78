"""Stochastic Diffusion Search for the poses of faces.

An agent's hypothesis is a window: place, size and turn. Explorers draw from the windows that the gate
left open. The partial test is the vote of one jury of ferns, picked at random. Recruits step to a
neighbouring window, so a family spreads over the poses that pass, and its mean is finer than the grid.
"""

import math
from typing import NamedTuple

import numpy as np

from grouping._jit import borrowing_kernel
from grouping._random import random_below, random_unit
from grouping._typing import Bools, Floats, Ints, Seed
from grouping.faces.atlas import RADIUS, TURNS, Atlas, nearest_cell, probe_offsets
from grouping.faces.ferns import Ferns, total_vote
from grouping.faces.gate import LEVEL, TURN, X, Y
from grouping.faces.pose import Complexes, Poses
from grouping.sds.loop import Swarm, new_swarm, run

_AGE = 4  # the column after a window's: tests passed in a row, by the agent and by those it copied
_DRAWN, _FOUND = range(2)  # what is counted: windows of the prior, and clusters
_IDLE = -1  # the level of an agent that found the prior used up

_AGENTS = 64
_FAMILY = 6  # agents; more on one face would only slow the exploring
_RIPE_AGE = 5  # tests; a line of agents on clutter seldom lasts so long
_SIDESTEP = 0.15  # the chance that a recruit changes level, and that it changes turn
_SAME_PLACE = 0.3  # radii; clusters nearer than this, and
_SAME_AXIS = 0.5  # radii; with axes that differ by less than this, hold one face


class _Problem(NamedTuple):
    atlas: Atlas
    juries: Ferns
    offsets: Ints  # (turns, juries, ferns, probes)
    turns: Ints
    prior: Floats  # (n, 4) windows, each drawn once
    clusters: Poses  # room for one a window
    counts: Ints  # (2,) at _DRAWN and _FOUND


def turns_between(low: float, high: float) -> Ints:
    """The fewest turns that come within half a step of every angle, in degrees, of a range."""
    step = 360 / TURNS
    first = math.floor(low / step + 0.5)
    last = max(first, math.ceil(high / step - 0.5))
    return (first % TURNS + np.arange(min(last + 1 - first, TURNS), dtype=np.int64)) % TURNS


def search_poses(
    atlas: Atlas, prior: Floats, juries: Ferns, turns: Ints, rng: Seed, diffusion: str = "passive"
) -> Poses:
    """The poses on which clusters of agents formed, who drew from the `prior` windows."""
    clusters = Poses(np.empty(len(prior), np.complex128), np.empty(len(prior), np.complex128))
    offsets = probe_offsets(juries.probes, turns, atlas)
    problem = _Problem(atlas, juries, offsets, turns, prior, clusters, np.zeros(2, np.int64))
    swarm = new_swarm(_AGENTS, _AGE + 1, rng, cap=_FAMILY, diffusion=diffusion, dtype=np.float32)
    _search(problem, swarm, len(prior) * _RIPE_AGE)
    return _merged(clusters.pick(slice(problem.counts[_FOUND])))


@borrowing_kernel
def _search(problem: _Problem, swarm: Swarm, iterations: int) -> int:
    return run(problem, swarm, iterations, _draw, _step_aside, _test, _harvest)


@borrowing_kernel
def _draw(problem: _Problem, swarm: Swarm, agents: Ints) -> None:
    for agent in agents:
        drawn = problem.counts[_DRAWN]
        swarm.hypotheses[agent, LEVEL], swarm.hypotheses[agent, _AGE] = _IDLE, 0
        if drawn < len(problem.prior):
            for column in range(_AGE):
                swarm.hypotheses[agent, column] = problem.prior[drawn, column]
            problem.counts[_DRAWN] += 1


@borrowing_kernel
def _step_aside(problem: _Problem, swarm: Swarm, agents: Ints) -> None:
    hypotheses, pitches = swarm.hypotheses, problem.atlas.pitch
    for agent in agents:
        pitch = pitches[int(hypotheses[agent, LEVEL])]
        for column in (X, Y):
            hypotheses[agent, column] += pitch * (2 * random_unit(swarm.stream) - 1)
        for column, count in ((LEVEL, len(pitches)), (TURN, len(problem.turns))):
            chance = random_unit(swarm.stream)
            step = (chance < _SIDESTEP / 2) - (chance > 1 - _SIDESTEP / 2)
            hypotheses[agent, column] = min(max(hypotheses[agent, column] + step, 0), count - 1)


@borrowing_kernel
def _test(problem: _Problem, swarm: Swarm) -> None:
    atlas, juries, hypotheses = problem.atlas, problem.juries, swarm.hypotheses
    for agent in range(len(hypotheses)):
        level, turn = int(hypotheses[agent, LEVEL]), int(hypotheses[agent, TURN])
        swarm.active[agent] = False
        if level != _IDLE:
            centre = nearest_cell(atlas, level, float(hypotheses[agent, X]), float(hypotheses[agent, Y]))
            jury = random_below(swarm.stream, len(juries.floors))
            vote = total_vote(atlas.cells, centre, problem.offsets[turn, jury], juries.votes[jury])
            swarm.active[agent] = vote >= juries.floors[jury]
            hypotheses[agent, _AGE] += 1


@borrowing_kernel
def _harvest(problem: _Problem, swarm: Swarm, iteration: int) -> bool:
    """Record and dismiss each ripe family. The search ends when all is drawn and nobody is active."""
    busy = problem.counts[_DRAWN] < len(problem.prior)
    for agent in range(len(swarm.active)):
        if swarm.active[agent] and swarm.hypotheses[agent, _AGE] >= _RIPE_AGE:
            _record_family(problem, swarm, swarm.family[agent])
        busy |= swarm.active[agent]
    return not busy


@borrowing_kernel
def _record_family(problem: _Problem, swarm: Swarm, family: int) -> None:
    centre, axis, members = 0j, 0j, 0
    for agent in range(len(swarm.active)):
        if swarm.active[agent] and swarm.family[agent] == family:
            window = swarm.hypotheses[agent]
            angle = 2 * math.pi * problem.turns[int(window[TURN])] / TURNS
            centre += complex(window[X], window[Y])
            axis += (
                RADIUS * problem.atlas.pitch[int(window[LEVEL])] * complex(math.cos(angle), math.sin(angle))
            )
            members += 1
            swarm.active[agent] = False
    found = problem.counts[_FOUND]
    problem.clusters.centre[found], problem.clusters.axis[found] = centre / members, axis / members
    problem.counts[_FOUND] += 1


def _merged(clusters: Poses) -> Poses:
    """The mean pose of each set of clusters that hold the same face."""
    clusters = clusters.pick(clusters.centre.imag.argsort(kind="stable"))
    return clusters.pick(slice(_merge(*clusters, np.zeros(len(clusters.centre), np.bool_))))


@borrowing_kernel
def _merge(centre: Complexes, axis: Complexes, taken: Bools) -> int:
    """Merge poses, which are in order of y, into the first places of their arrays. Returns how many."""
    kept = 0
    for first in range(len(centre)):
        if taken[first]:
            continue
        mean_centre, mean_axis, members = centre[first], axis[first], 1
        for other in range(first + 1, len(centre)):
            radius = abs(mean_axis)
            if centre[other].imag - mean_centre.imag > _SAME_PLACE * radius:
                break
            shift, change = centre[other] - mean_centre, axis[other] - mean_axis
            if not taken[other] and abs(shift) < _SAME_PLACE * radius and abs(change) < _SAME_AXIS * radius:
                taken[other] = True
                members += 1
                mean_centre += shift / members
                mean_axis += change / members
        centre[kept], axis[kept] = mean_centre, mean_axis
        kept += 1
    return kept
