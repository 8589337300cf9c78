"""Stochastic Diffusion Search on the caller's own objective."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from grouping._jit import borrowing_kernel, inlined
from grouping._options import as_count, as_generator
from grouping._typing import Ints, Seed
from grouping.errors import InputError
from grouping.sds._callback import call_python
from grouping.sds.census import Census, new_census, take_census
from grouping.sds.halting import (
    REASONS,
    Halt,
    Limits,
    Record,
    follow_cluster,
    halting_reason,
    new_record,
    with_room,
)
from grouping.sds.loop import DIFFUSIONS, Swarm, new_swarm, run
from grouping.sds.objective import Objective, Test
from grouping.sds.result import Cluster, History, SearchResult, plain_hypothesis
from grouping.sds.space import Prior, Sampler, Space, as_given, draw, jitter, new_prior, new_space, sample

_STRETCH = 1 << 21  # probes between returns to Python, where Ctrl-C is heard: about 20 ms
_LONGEST_STRETCH = 4096  # iterations, so that an early halt leaves little of the record unused


class _Problem(NamedTuple):
    space: Space
    prior: Prior
    limits: Limits
    census: Census
    test_phase: int  # the id of a Python function
    sampler: int  # the same, or 0 to draw from `prior`
    exploring: Ints  # (1,) tells the sampler how many agents draw
    record: Record
    first: int = 0  # the row of the record for this stretch's first iteration


def search(
    test: Test,
    space: ArrayLike,
    parts: int,
    *,
    args: tuple[Any, ...] = (),
    prior: ArrayLike | Sampler | None = None,
    agents: int = 1000,
    iterations: int = 1000,
    halt: Halt | None = None,
    diffusion: str = "passive",
    m: int = 1,
    n: int = 1,
    jitter: ArrayLike | None = None,
    radius: ArrayLike | None = None,
    max_clusters: int = 8,
    rng: Seed = 0,
) -> SearchResult:
    """Find the hypotheses that pass the most parts of a decomposable objective.

    Parameters
    ----------
    test : callable
        ``test(hypotheses, parts, *args)`` says whether each hypothesis passes the part beside it, as an
        (agents,) bool array. A function compiled with ``numba.njit`` instead gets one hypothesis and one
        part, and returns one bool.
    space : int, tuple of int, or list of (low, high)
        A count: hypotheses are whole numbers below it, (agents,). A tuple of counts: they are indices
        into that shape, (agents, width). Pairs: they are real points in that box, (agents, width).
    parts : int
        How many partial evaluations the objective has. Each probe draws one from ``range(parts)``.
    args : tuple
        Passed on to `test`.
    prior : array or callable, optional
        Where new hypotheses come from; uniform by default. An array has a weight for each discrete
        hypothesis, or for each cell of a grid over the box. ``prior(rng, count)`` returns hypotheses.
    agents : int
    iterations : int
        The most to run.
    halt : Halt, optional
        Rules that end the search sooner.
    diffusion : {"passive", "context-free", "context-sensitive", "none"}
        Passive is the paper's. In context-free diffusion an active agent that meets another active one
        draws afresh; in context-sensitive, only if they agree, which keeps several clusters alive.
    m, n : int
        An agent is active if at least `m` of `n` probes pass. See `choose_test`.
    jitter : float or (width,) array, optional
        In a box, a recruit's longest step from the point that it copies. Default: 5% of each range.
    radius : float or (width,) array, optional
        In a box, how near two points must be in each column to agree. Default: 5% of each range.
    max_clusters : int
        How many of the largest clusters to record and return.
    rng : int, numpy.random.Generator or None

    Returns
    -------
    SearchResult
        A few agents agree by chance even where no hypothesis can hold a cluster; `assess` tells which.

    Examples
    --------
    >>> text, word = np.array(list("a stochastic difusion search")), np.array(list("fusion"))
    >>> search(lambda start, i: text[start + i] == word[i], len(text) - len(word) + 1, len(word)).best
    15
    """
    box = new_space(space, jitter, radius)
    objective = Objective(test, parts, m, n, args)
    if diffusion not in DIFFUSIONS:
        raise InputError(f"diffusion must be one of {', '.join(DIFFUSIONS)}, not {diffusion!r}")
    if not isinstance(halt, Halt | None):
        raise InputError(f"halt must be a Halt, such as Halt(stable=50), not {halt!r}")
    limits, rng = (halt or Halt()).limits(), as_generator(rng)
    agents, iterations = as_count(agents, "agents"), as_count(iterations, "iterations")
    swarm = new_swarm(agents, len(box.span), rng, diffusion=diffusion, radius=box.radius, dtype=box.dtype)
    record = new_record(swarm, min(as_count(max_clusters, "max_clusters"), agents))

    test_phase, exploring = objective.test_phase(box, swarm), np.zeros(1, np.int64)
    if callable(prior):
        weights, sampler = None, lambda: sample(box, prior, rng, swarm, swarm.explorers[: exploring[0]])
    else:
        weights, sampler = prior, None
    callbacks = id(test_phase), id(sampler) if sampler else 0
    problem = _Problem(box, new_prior(box, weights), limits, new_census(swarm), *callbacks, exploring, record)

    stretch = min(1 + _STRETCH // (agents * int(n)), _LONGEST_STRETCH)
    done = reason = 0
    while done < iterations and not reason:
        count = min(stretch, iterations - done)
        record = with_room(record, done + count)
        done += _advance(problem._replace(record=record, first=done), swarm, count)
        reason = halting_reason(record, limits, swarm, done - 1)
    return _result(Record(*(rows[:done].copy() for rows in record)), REASONS[reason], box, agents)


@borrowing_kernel
def _advance(problem: _Problem, swarm: Swarm, count: int) -> int:
    return run(problem, swarm, count, _draw, _jitter, _test, _observe)


@inlined
def _draw(problem: _Problem, swarm: Swarm, agents: Ints) -> None:
    if problem.sampler:
        problem.exploring[0] = len(agents)
        call_python(problem.sampler)
    else:
        draw(problem.prior, swarm, agents)


@inlined
def _jitter(problem: _Problem, swarm: Swarm, agents: Ints) -> None:
    jitter(problem.space, swarm, agents)


@inlined
def _test(problem: _Problem, swarm: Swarm) -> None:
    call_python(problem.test_phase)


@inlined
def _observe(problem: _Problem, swarm: Swarm, iteration: int) -> bool:
    """Record this iteration's clusters, and say whether a halting rule is met."""
    record, row = problem.record, problem.first + iteration
    record.active[row] = take_census(problem.census, swarm, record.centres[row], record.sizes[row])
    return halting_reason(record, problem.limits, swarm, row) != 0


def _result(record: Record, halted_by: str, space: Space, agents: int) -> SearchResult:
    clusters = []
    for centre, size in zip(record.centres[-1], record.sizes[-1].tolist(), strict=True):
        if size:
            sizes = np.zeros_like(record.active)
            follow_cluster(record, centre, space.radius, sizes)
            sizes[-1] = size  # not that of a larger neighbour
            clusters.append(Cluster(plain_hypothesis(as_given(space, centre)), size, size / agents, sizes))
    history = History(record.active / agents, record.sizes, as_given(space, record.centres))
    return SearchResult(tuple(clusters), halted_by, history)
