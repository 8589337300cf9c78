"""Agents that stay on one face from frame to frame.

A hypothesis is a pose. The partial test compares one small part of the picture there with the same part
of the face as it was remembered, so a face that is half covered still passes half its tests.
"""

import cmath
from typing import NamedTuple

import numpy as np

from grouping._jit import borrowing_kernel
from grouping._random import Stream, random_below, random_unit
from grouping._typing import Floats, Ints, Seed
from grouping.faces.patches import sample_patch
from grouping.faces.pose import Complexes
from grouping.faces.pyramid import Pyramids
from grouping.sds.loop import Swarm, never_halt, new_swarm, run

Pose = tuple[complex, complex]  # centre and axis, as in `Poses`

_CENTRE, _AXIS = range(2)  # the columns of a hypothesis
_AGENTS = 48
_ITERATIONS = (8, 24)  # for a start for the cascade, and for a final answer
_ROW = np.linspace(-0.9, 0.9, 5)
# The parts' centres in window radii: a grid without its corners, raised to take in the hairline.
_PLACES = np.array([complex(x, y - 0.15) for y in _ROW for x in _ROW if abs(x) + abs(y) < 1.5])
_SAMPLES, _SPACING = 7, 0.085  # a part's side in samples, and their distance in window radii
_RAMP = np.arange(_SAMPLES) - (_SAMPLES - 1) / 2
_RAMP /= np.sqrt(_SAMPLES * _RAMP @ _RAMP)  # of length 1 over a whole part
_UNLIKE, _ALIKE = 0.45, 0.9  # the correlations at which a part never passes, and always does
_FLAT = 1.0  # grey levels of spread, below which a part is mostly noise
_DRAW_SHIFT, _DRAW_TWIST = 0.8, 0.1  # the most that an explorer strays: window radii; radians and log size
_JITTER_SHIFT, _JITTER_TWIST = 0.06, 0.04  # the same for a recruit
_JUDGED = 12  # active agents whose poses are compared on every part
_CLIMBS = 40  # jittered copies of the best pose that are tried when it is the final answer
_STIFFNESS = 1.0  # likeness that a change of tilt or log size must gain, per radian; few parts fix neither


class _Problem(NamedTuple):
    pyramids: Pyramids
    looks: Floats  # (parts, _SAMPLES, _SAMPLES) as remembered
    expected: Complexes  # (2,) the pose
    best: Complexes  # (2,) the answer
    trial: Complexes  # (2,) work space
    patch: Floats  # work space, for one part


class Agents:
    """The swarm on one face."""

    def __init__(self, pose: Pose, rng: Seed) -> None:
        self._swarm = new_swarm(_AGENTS, 2, rng, dtype=np.complex128)
        self._pose = np.array(pose)
        self._swarm.hypotheses[:], self._swarm.active[:] = pose, True

    def pursue(self, pyramids: Pyramids, looks: Floats, expected: Pose, *, finely: bool = False) -> Pose:
        """Carry the agents to the expected pose, let them search, and return the best pose that they hold."""
        start = np.array(expected)
        self._swarm.hypotheses[:] += start - self._pose
        self._pose = start.copy()
        problem = _Problem(pyramids, looks, start, self._pose, start.copy(), np.empty_like(looks[0]))
        _search(problem, self._swarm, _ITERATIONS[finely], _CLIMBS * finely)
        return complex(self._pose[_CENTRE]), complex(self._pose[_AXIS])


def look_at(pyramids: Pyramids, pose: Pose) -> Floats:
    """The parts of the picture at a pose, to remember or to compare."""
    looks = np.empty((len(_PLACES), _SAMPLES, _SAMPLES), np.float32)
    _look_at(pyramids, np.array(pose), looks)
    return looks


def agreements(one: Floats, other: Floats) -> Floats:
    """For two results of `look_at`, the chance that each part passes its test."""
    return np.fromiter(map(_agreement, one, other), float)


def one_sidedness(parts: Floats) -> float:
    """How far to one side the agreeing parts lie: 0 if they are scattered, 0.25 if they fill one half."""
    return float(abs(parts @ (_PLACES - _PLACES.mean())) / len(parts))


@borrowing_kernel
def _search(problem: _Problem, swarm: Swarm, iterations: int, climbs: int) -> None:
    run(problem, swarm, iterations, _draw, _jitter, _test, never_halt)
    merit, judged = _keep_if_better(problem, problem.expected, -np.inf), 0
    for agent in range(len(swarm.active)):
        if swarm.active[agent] and judged < _JUDGED:
            merit, judged = _keep_if_better(problem, swarm.hypotheses[agent], merit), judged + 1
    for _ in range(climbs):
        _stray(problem.best, problem.trial, _JITTER_SHIFT, _JITTER_TWIST, swarm.stream)
        merit = _keep_if_better(problem, problem.trial, merit)


@borrowing_kernel
def _draw(problem: _Problem, swarm: Swarm, agents: Ints) -> None:
    for agent in agents:
        _stray(problem.expected, swarm.hypotheses[agent], _DRAW_SHIFT, _DRAW_TWIST, swarm.stream)


@borrowing_kernel
def _jitter(problem: _Problem, swarm: Swarm, agents: Ints) -> None:
    for agent in agents:
        _stray(swarm.hypotheses[agent], swarm.hypotheses[agent], _JITTER_SHIFT, _JITTER_TWIST, swarm.stream)


@borrowing_kernel
def _test(problem: _Problem, swarm: Swarm) -> None:
    for agent in range(len(swarm.active)):
        part = random_below(swarm.stream, len(_PLACES))
        _read_part(problem.pyramids, swarm.hypotheses[agent], part, problem.patch)
        swarm.active[agent] = random_unit(swarm.stream) < _agreement(problem.patch, problem.looks[part])


@borrowing_kernel
def _stray(pose: Complexes, moved: Complexes, shift: float, twist: float, stream: Stream) -> None:
    """A pose near another; small moves are the likeliest."""
    step = cmath.rect(shift * random_unit(stream), 2 * cmath.pi * random_unit(stream))
    turn = cmath.rect(twist * random_unit(stream), 2 * cmath.pi * random_unit(stream))
    moved[_CENTRE], moved[_AXIS] = pose[_CENTRE] + pose[_AXIS] * step, pose[_AXIS] * (1 + turn)


@borrowing_kernel
def _keep_if_better(problem: _Problem, pose: Complexes, best_merit: float) -> float:
    """Test every part at a pose, and make it the answer if it beats the best. Returns the best merit."""
    merit = -_STIFFNESS * abs(pose[_AXIS] - problem.expected[_AXIS]) / abs(problem.expected[_AXIS])
    for part in range(len(_PLACES)):
        _read_part(problem.pyramids, pose, part, problem.patch)
        merit += _agreement(problem.patch, problem.looks[part]) / len(_PLACES)
    if merit > best_merit:
        problem.best[_CENTRE], problem.best[_AXIS] = pose[_CENTRE], pose[_AXIS]
    return max(merit, best_merit)


@borrowing_kernel
def _agreement(one: Floats, other: Floats) -> float:
    """The chance that one part passes for another."""
    correlation = np.float32(0)
    for row in range(_SAMPLES):
        for column in range(_SAMPLES):
            correlation += one[row, column] * other[row, column]
    return min(max((float(correlation) - _UNLIKE) / (_ALIKE - _UNLIKE), 0.0), 1.0)


@borrowing_kernel
def _look_at(pyramids: Pyramids, pose: Complexes, looks: Floats) -> None:
    for part in range(len(looks)):
        _read_part(pyramids, pose, part, looks[part])


@borrowing_kernel
def _read_part(pyramids: Pyramids, pose: Complexes, part: int, patch: Floats) -> None:
    """One part, scaled to length 1; all 0 if it is flat or outside the picture.

    Its mean and its slope are taken out, because any two shaded patches would otherwise be alike.
    """
    place = pose[_CENTRE] + pose[_AXIS] * _PLACES[part]
    sample_patch(pyramids, len(pyramids.first) - 2, place, pose[_AXIS] * _SPACING, patch)  # the only picture
    total = squares = across = down = 0.0
    for row in range(_SAMPLES):
        for column in range(_SAMPLES):
            value = float(patch[row, column])
            total, squares = total + value, squares + value * value
            across, down = across + value * _RAMP[column], down + value * _RAMP[row]
    mean = total / patch.size
    energy = squares - total * mean - across * across - down * down
    inside = 0 <= place.real < pyramids.width[0] and 0 <= place.imag < pyramids.height[0]
    gain = 1 / np.sqrt(energy) if inside and energy > _FLAT**2 * patch.size else 0.0
    for row in range(_SAMPLES):
        for column in range(_SAMPLES):
            patch[row, column] = (
                patch[row, column] - mean - across * _RAMP[column] - down * _RAMP[row]
            ) * gain
