"""The methods that follow every activity of every agent, from an undecided start to rest."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from grouping._random import new_stream
from grouping._typing import Floats, Ints
from grouping.clm.decided import GROUND
from grouping.clm.links import Graph
from grouping.clm.network import Network, Terms, unrest
from grouping.clm.problem import Problem
from grouping.clm.state import History, Outcome, Settings
from grouping.clm.updates import Activities, Wiring, agent_updates, full_sum_sweep

# Changes x in place: (x, terms, sweeps, whether agents also exchange activity between layers).
Advance = Callable[[Floats, Terms, int, bool], None]

# Sweeps between two looks at the state. A look costs about one sweep.
_SWEEPS_PER_STEP = 10
# Relative: the paper's ε at the start. It also makes annealing uneven, which keeps breaking the symmetry.
_JITTER = 0.01
# Of the first self-inhibition: by here every group of any weight has formed.
_LAST_SELF_INHIBITION = 1e-2
# Of J: below this |dx/dt|, an agent that is still split between layers would take ages to tip by itself.
_CREEPING = 1e-3
# Open layers are tried in this number first, then in twice as many.
_FIRST_LAYERS = 8
# Sweeps after which an agent believes only half of a message's news. Under strong inhibition, agents
# that act on old messages overshoot, and a growing doubt calms them.
_DOUBT_SWEEPS = 2000


def run_dynamics(problem: Problem, settings: Settings, rng: np.random.Generator) -> Outcome:
    layers = problem.layers or _FIRST_LAYERS
    while True:
        outcome = _run(Network(problem, settings.J, layers), settings, rng)
        if problem.layers or not outcome.converged:
            return outcome
        if (outcome.amount >= 1 - settings.tolerance).all():  # then no agent is drawn to an empty layer
            return outcome
        layers *= 2


def _run(network: Network, settings: Settings, rng: np.random.Generator) -> Outcome:
    x = rng.uniform(1 - _JITTER, 1 + _JITTER, network.shape) / network.shape[1]
    if settings.start is not None:
        x[:] = settings.start
    advance = _METHODS[settings.method](network, x, rng)
    schedule = settings.annealing
    if isinstance(schedule, int):
        schedule = network.largest_coupling() * np.geomspace(1, _LAST_SELF_INHIBITION, schedule)
    unevenness = rng.uniform(1 - _JITTER, 1 + _JITTER, network.shape)
    steps: list[tuple[Floats, float, int]] = []
    exchange, sweeps = settings.method == "exchange", 0
    while True:
        terms, annealing = network.terms, sweeps < len(schedule)
        if annealing:
            terms = terms._replace(damping=terms.damping + schedule[sweeps] * unevenness)
        if settings.record:
            steps.append((x.copy(), network.energy(x, terms), sweeps))
        speed = np.inf if annealing else unrest(x, network.velocity(x, terms)) / network.J
        decided = bool((np.count_nonzero(x, axis=1) <= 1).all())
        converged = speed <= settings.tolerance and decided
        if converged or sweeps == settings.max_sweeps:
            break
        count = min(_SWEEPS_PER_STEP, settings.max_sweeps - sweeps)
        advance(x, terms, count, exchange or (speed < _CREEPING and not decided))
        sweeps += count

    history = None
    if settings.record:
        activity, energy, elapsed = (np.array(column) for column in zip(*steps, strict=True))
        history = History(*_strongest(activity, network.layers), energy, elapsed, activity)
    labels, amount = _strongest(x, network.layers)
    return Outcome(
        labels, amount, x, network.layers, network.energy(x, network.terms), converged, sweeps, history
    )


def _strongest(x: Floats, layers: int) -> tuple[Ints, Floats]:
    column, amount = x.argmax(axis=-1).astype(np.int32), x.max(axis=-1)
    return np.where((column < layers) & (amount > 0), column, GROUND), amount


def _synchronous(network: Network, start: Floats, rng: np.random.Generator) -> Advance:
    """Euler steps of eq. (2), short enough that the energy cannot rise."""
    fastest = network.terms.competition.sum(axis=2).max(initial=network.J) + network.largest_coupling()
    fastest += network.terms.inhibition.max() * len(start)
    tip_over = _asynchronous(network, start, rng)

    def advance(x: Floats, terms: Terms, sweeps: int, exchange: bool) -> None:
        if exchange:  # all at once, two agents could swap layers for ever
            tip_over(x, terms, 1, True)
        step = 1 / (fastest + terms.damping.max(initial=0))
        for _ in range(sweeps - exchange):
            np.maximum(0, x + step * network.velocity(x, terms), out=x)

    return advance


def _asynchronous(network: Network, start: Floats, rng: np.random.Generator) -> Advance:
    wiring, before = _wire(network, network.matrices), np.empty(network.shape[1])

    def advance(x: Floats, terms: Terms, sweeps: int, exchange: bool) -> None:
        state = Activities(x, network.field(x), x.sum(axis=0))
        for _ in range(sweeps):
            full_sum_sweep(terms, wiring, state, rng.permutation(len(x)), exchange, before)

    return advance


def _agent(network: Network, start: Floats, rng: np.random.Generator) -> Advance:
    """No agent knows a layer's mass, so k becomes part of f: each pays it to the agents that it has heard."""
    matrices, (agents, columns) = network.matrices, network.shape
    if np.any(network.problem.inhibition):
        costs = np.atleast_1d(network.problem.inhibition)[:, None, None] * (1 - np.eye(agents))
        matrices = [sparse.csr_array(f) for f in np.array([f.toarray() for f in matrices]) - costs]
    wiring, stream = _wire(network, matrices), new_stream(rng)
    heard = np.zeros((len(wiring.graph.weight), network.layers if len(matrices) == 1 else 1))
    per_sweep, elapsed = max(heard.size, agents * columns), 0
    state = Activities(start, network.inner_field(start), start.sum(axis=0))

    def advance(x: Floats, terms: Terms, sweeps: int, exchange: bool) -> None:
        nonlocal elapsed
        terms, belief = terms._replace(inhibition=np.zeros(columns)), 1 / (1 + elapsed / _DOUBT_SWEEPS)
        agent_updates(terms, wiring, state, heard, belief, sweeps * per_sweep, exchange, stream)
        elapsed += sweeps

    return advance


def _wire(network: Network, matrices: list[Any]) -> Wiring:
    """Stack the matrices, and an empty one for the ground."""
    agents, columns = network.shape
    stack = sparse.vstack([*matrices, sparse.csr_array((agents, agents))], format="csr")
    graph = Graph(stack.indptr.astype(np.int64), stack.indices.astype(np.int32), stack.data)
    matrix_of = np.full(columns, len(matrices), np.int64)
    matrix_of[: network.layers] = np.arange(len(matrices))
    return Wiring(graph, matrix_of * agents)


_METHODS = {
    "synchronous": _synchronous,
    "asynchronous": _asynchronous,
    "exchange": _asynchronous,
    "agent": _agent,
}
