"""The test-and-diffusion loop that every search in this package runs on.

A problem supplies four steps. Each is called once an iteration, for many agents at once:

``draw(problem, swarm, agents)``
    Write a hypothesis from the prior into the row of each listed agent.
``jitter(problem, swarm, agents)``
    Disturb the rows that the listed recruits have just copied. `exact_copies` does nothing.
``test(problem, swarm)``
    Set ``swarm.active`` of every agent by one partial evaluation of its row.
``halt(problem, swarm, iteration)``
    Look at the tested swarm, and return True to stop. It may harvest clusters, and dismiss an agent by
    clearing its ``active``. `never_halt` does nothing.

The steps are kernels. Call `run` from a kernel of the problem's own, which is then cached.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from grouping._jit import borrowing_kernel, inlined, subroutine
from grouping._random import Stream, new_stream, random_below
from grouping._typing import Array, Bools, Floats, Ints, Seed

DIFFUSIONS = ("none", "passive", "context-free", "context-sensitive")
_NONE, _PASSIVE, _CONTEXT_FREE, _CONTEXT_SENSITIVE = range(len(DIFFUSIONS))


class Swarm(NamedTuple):
    """The whole state of a search. It is changed in place, so a later `run` carries on."""

    hypotheses: Array  # (agents, width)
    active: Bools  # (agents,) the hypothesis passed its last test
    stream: Stream  # random numbers, for the problem's steps too
    diffusion: int  # an index into DIFFUSIONS
    radius: Floats  # (width,) hypotheses this near in every column are the same one
    cap: int  # the most agents in one family; 0 for no limit, and then families are not followed
    family: Ints  # (agents,) in [0, agents); shared by all who descend from one draw, reused when they end
    family_size: Ints  # (agents,) the members of each family, active or not
    explorers: Ints  # work space: the agents that draw in this iteration
    recruits: Ints  # work space: the agents that copy
    recruiters: Ints  # work space: whom each of those copies


def new_swarm(
    agents: int,
    width: int,
    rng: Seed,
    *,
    diffusion: str = "passive",
    cap: int = 0,
    radius: ArrayLike = 0.0,
    dtype: DTypeLike = np.float64,
) -> Swarm:
    """A swarm of inactive agents, all of whom will draw from the prior in the first iteration."""
    return Swarm(
        hypotheses=np.zeros((agents, width), dtype),
        active=np.zeros(agents, np.bool_),
        stream=new_stream(rng),
        diffusion=DIFFUSIONS.index(diffusion),
        radius=np.full(width, radius, np.float64),
        cap=int(cap),
        family=np.arange(agents, dtype=np.uint32),
        family_size=np.ones(agents, np.int64),
        explorers=np.zeros(agents, np.uint32),  # unsigned indices need no check for a negative one
        recruits=np.zeros(agents, np.uint32),
        recruiters=np.zeros(agents, np.uint32),
    )


@inlined
def run(
    problem: Any,
    swarm: Swarm,
    iterations: int,
    draw: Callable[..., None],
    jitter: Callable[..., None],
    test: Callable[..., None],
    halt: Callable[..., bool],
) -> int:
    """Iterate until `halt` says so, at most `iterations` times, and return how many were done.

    An iteration ends with the test phase, so `halt` and the caller see activity that belongs to the
    hypotheses beside it.
    """
    for iteration in range(iterations):
        exploring, recruited = diffuse(swarm)
        jitter(problem, swarm, swarm.recruits[:recruited])
        draw(problem, swarm, swarm.explorers[:exploring])
        test(problem, swarm)
        if halt(problem, swarm, iteration):
            return iteration + 1
    return iterations


@borrowing_kernel
def exact_copies(problem: Any, swarm: Swarm, agents: Ints) -> None:
    """The `jitter` step of a problem whose recruits copy exactly."""


@borrowing_kernel
def never_halt(problem: Any, swarm: Swarm, iteration: int) -> bool:
    """The `halt` step of a problem that runs all its iterations."""
    return False


@borrowing_kernel
def diffuse(swarm: Swarm) -> tuple[int, int]:
    """The diffusion phase: list explorers and recruits, copy the recruits' rows, and return both counts.

    ``swarm.active`` is only read, so nobody recruits in the phase in which it was recruited: eq. (3)
    of the paper depends on that.
    """
    exploring, recruited = _poll(swarm)
    if swarm.diffusion >= _CONTEXT_FREE:
        exploring = _release_active(swarm, exploring)
    if swarm.cap:
        exploring, recruited = _cap_families(swarm, exploring, recruited)
    hypotheses, recruits, recruiters = swarm.hypotheses, swarm.recruits, swarm.recruiters
    for column in range(hypotheses.shape[1]):
        for place in range(recruited):
            hypotheses[recruits[place], column] = hypotheses[recruiters[place], column]
    return exploring, recruited


@subroutine
def _poll(swarm: Swarm) -> tuple[int, int]:
    """Each inactive agent asks another: it is a recruit if that one is active, and else an explorer.

    Activity is a coin toss that no processor predicts, so the lists grow by arithmetic, not by branches.
    """
    active, stream = swarm.active, swarm.stream
    explorers, recruits, recruiters = swarm.explorers, swarm.recruits, swarm.recruiters
    inactive = 0
    for agent in range(len(active)):
        explorers[inactive] = agent
        inactive += not active[agent]
    if swarm.diffusion == _NONE:
        return inactive, 0
    recruited = 0
    for place in range(inactive):
        agent = explorers[place]
        other = _another(stream, agent, len(active))
        explorers[place - recruited] = recruits[recruited] = agent
        recruiters[recruited] = other
        recruited += active[other]
    return inactive - recruited, recruited


@subroutine
def _another(stream: Stream, agent: int, agents: int) -> int:
    """Any agent but this one, unless it is alone."""
    other = agent + 1 + random_below(stream, agents - 1)
    return other - agents if other >= agents else other


@subroutine
def _release_active(swarm: Swarm, exploring: int) -> int:
    """Add to the explorers each active agent that meets an active one (context-sensitive: a like one)."""
    active, hypotheses, radius = swarm.active, swarm.hypotheses, swarm.radius
    compared = len(radius) if swarm.diffusion == _CONTEXT_SENSITIVE else 0
    for agent in range(len(active)):
        if active[agent]:
            other = _another(swarm.stream, agent, len(active))
            released = active[other] & (other != agent)
            for column in range(compared):
                released &= abs(hypotheses[agent, column] - hypotheses[other, column]) <= radius[column]
            swarm.explorers[exploring] = agent
            exploring += released
    return exploring


@subroutine
def _cap_families(swarm: Swarm, exploring: int, recruited: int) -> tuple[int, int]:
    """Turn those whom a full family recruited into explorers, and give each explorer a new family."""
    family, size = swarm.family, swarm.family_size
    explorers, recruits, recruiters = swarm.explorers, swarm.recruits, swarm.recruiters
    for place in range(exploring):
        size[family[explorers[place]]] -= 1
    for place in range(recruited):
        size[family[recruits[place]]] -= 1
    admitted = 0
    for place in range(recruited):
        agent, other = recruits[place], recruiters[place]
        if size[family[other]] < swarm.cap:
            family[agent] = family[other]
            size[family[other]] += 1
            recruits[admitted], recruiters[admitted] = agent, other
            admitted += 1
        else:
            explorers[exploring] = agent
            exploring += 1
    unused = 0
    for place in range(exploring):
        while size[unused]:
            unused += 1
        family[explorers[place]] = unused
        size[unused] = 1
    return exploring, admitted
