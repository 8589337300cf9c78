"""Kernels that change one activity, or one agent, at a time."""

import math
from typing import NamedTuple

from grouping._jit import borrowing_kernel, subroutine
from grouping._random import Stream, random_below
from grouping._typing import Floats, Ints
from grouping.clm.links import Graph
from grouping.clm.network import Terms


class Wiring(NamedTuple):
    """Agent r's links in column c are row ``first_row[c] + r`` of the graph."""

    graph: Graph
    first_row: Ints


class Activities(NamedTuple):
    """x, and the sums over it that every change keeps up to date."""

    x: Floats  # (N, C)
    field: Floats  # (N, C): see `Network.field`
    mass: Floats  # (C,): Σ_r x_rc


@subroutine
def _velocity(terms: Terms, state: Activities, agent: int, column: int) -> float:
    own = state.x[agent, column]
    crowding = terms.inhibition[column] * (state.mass[column] - own)
    return state.field[agent, column] - terms.damping[agent, column] * own - crowding


@subroutine
def _change(terms: Terms, state: Activities, agent: int, column: int, change: float) -> None:
    """Change one activity, as far as the agent itself is concerned."""
    state.x[agent, column] += change
    state.mass[column] += change
    table = min(agent, len(terms.competition) - 1)
    for rival in range(len(state.mass)):
        state.field[agent, rival] -= terms.competition[table, column, rival] * change


@subroutine
def _balance(terms: Terms, state: Activities, agent: int, column: int) -> None:
    """Solve dx_rc/dt = 0 for x_rc, down to 0 at the least: section 5's update, corrected."""
    table = min(agent, len(terms.competition) - 1)
    slope = terms.competition[table, column, column] + terms.damping[agent, column]
    change = max(_velocity(terms, state, agent, column) / slope, -state.x[agent, column])
    if change != 0:
        _change(terms, state, agent, column, change)


@subroutine
def _exchange(terms: Terms, state: Activities, agent: int) -> None:
    """Move activity from the agent's worst active column to its best, as far as that lowers the energy.

    Activities are weighed by √I_cc, so that the competition does not resist the move, however large J is.
    """
    table = min(agent, len(terms.competition) - 1)
    source = target = 0
    lowest, highest = math.inf, -math.inf
    for column in range(len(state.mass)):
        pull = _velocity(terms, state, agent, column) / math.sqrt(terms.competition[table, column, column])
        if pull < lowest and state.x[agent, column] > 0:
            source, lowest = column, pull
        if pull >= highest:
            target, highest = column, pull
    if source == target or lowest == math.inf:
        return
    per_source = 1 / math.sqrt(terms.competition[table, source, source])
    per_target = 1 / math.sqrt(terms.competition[table, target, target])
    curvature = 2 - 2 * terms.competition[table, source, target] * per_source * per_target
    curvature += terms.damping[agent, source] * per_source**2 + terms.damping[agent, target] * per_target**2
    taken = state.x[agent, source]
    if curvature > 0:
        taken = min(taken, (highest - lowest) / curvature * per_source)
    _change(terms, state, agent, source, -taken)
    _change(terms, state, agent, target, taken / per_source * per_target)


@borrowing_kernel
def full_sum_sweep(
    terms: Terms, wiring: Wiring, state: Activities, order: Ints, exchange: bool, before: Floats
) -> None:
    """Each agent in turn balances each of its activities against the support of all the others.

    `before` is work space, one entry per column.
    """
    start, neighbour, weight = wiring.graph
    x, field = state.x, state.field
    for agent in order:
        for column in range(len(before)):
            before[column] = x[agent, column]
        for turn in range(len(before)):  # agents start at different columns, so that none is favoured
            _balance(terms, state, agent, (agent + turn) % len(before))
        if exchange:
            _exchange(terms, state, agent)
        for column in range(len(before)):
            change, row = x[agent, column] - before[column], wiring.first_row[column] + agent
            if change != 0:
                for link in range(start[row], start[row + 1]):
                    field[neighbour[link], column] += weight[link] * change


@borrowing_kernel
def agent_updates(
    terms: Terms,
    wiring: Wiring,
    state: Activities,
    heard: Floats,
    belief: float,
    count: int,
    exchange: bool,
    stream: Stream,
) -> None:
    """Section 5: draw (r, r', l), let r hear x_r'l, and balance x_rl.

    `heard` remembers each link's activity, by column, or in its one column if links differ by layer, and
    moves by the share `belief` towards each message. The field is made of those memories alone.
    """
    start, neighbour, weight = wiring.graph
    agents, columns = state.x.shape
    for _ in range(count):
        agent, column = random_below(stream, agents), random_below(stream, columns)
        row = wiring.first_row[column] + agent
        if start[row + 1] > start[row]:
            link = start[row] + random_below(stream, start[row + 1] - start[row])
            slot = min(column, heard.shape[1] - 1)
            news = belief * (state.x[neighbour[link], column] - heard[link, slot])
            state.field[agent, column] += weight[link] * news
            heard[link, slot] += news
        _balance(terms, state, agent, column)
        if exchange:
            _exchange(terms, state, agent)
