"""Kernels for states in which every agent has decided: it is active in one layer, or in the ground.

Such a state is a label and an amount per agent, however many layers there are. Each kernel that
changes it lowers the energy.
"""

import math
from typing import NamedTuple

import numpy as np

from grouping._jit import borrowing_kernel
from grouping._random import Stream, random_below
from grouping._typing import Bools, Floats, Ints
from grouping.clm.links import Graph

GROUND = -1
OPEN = 0  # as a number of layers: as many as the agents want

# Agents: shuffling only within runs of this length keeps a sweep in the processor's cache.
_SHUFFLED_RUN = 256


class Level(NamedTuple):
    """Agents that may each stand for a whole group of the original ones."""

    graph: Graph
    size: Floats  # how many original agents each stands for
    ground: Floats  # the support from others that it needs to stay out of the ground; -inf without one


class Rules(NamedTuple):
    """What holds at every level."""

    layers: int
    inhibition: float
    least_gain: float  # a move must gain more, so that rounding cannot make agents circle


class Tally(NamedTuple):
    """Work space with one entry per layer."""

    support: Floats  # all zero between uses
    mass: Floats
    members: Ints
    empty: Ints  # a stack of the layers without members


class Groups(NamedTuple):
    """Group g's agents are ``members[start[g]:start[g + 1]]``."""

    of_agent: Ints  # GROUND for agents in the ground
    members: Ints
    start: Ints


@borrowing_kernel
def shuffle_runs(order: Ints, stream: Stream) -> None:
    """Fill `order` with the agents, in random order within each run."""
    for agent in range(len(order)):
        place = agent - random_below(stream, agent % _SHUFFLED_RUN + 1)
        order[agent] = order[place]
        order[place] = agent


@borrowing_kernel
def choose_layers(
    level: Level,
    rules: Rules,
    amount: Floats,
    weighted: bool,
    labels: Ints,
    waiting: Bools,
    order: Ints,
    tally: Tally,
    max_sweeps: int,
) -> int:
    """Each waiting agent takes the layer of most support, eq. (1), and wakes the neighbours it affects.

    With open layers it need only weigh its neighbours' layers, one empty layer and the ground.
    Unless `weighted`, every amount is 1, which spares a trip to memory for each link.
    Returns the number of moves.
    """
    start, neighbour, weight = level.graph
    support, mass, members, empty = tally
    for layer in range(len(mass)):
        mass[layer] = members[layer] = 0
    for agent in range(len(labels)):
        if labels[agent] != GROUND:
            mass[labels[agent]] += level.size[agent] * amount[agent]
            members[labels[agent]] += 1
    spare = 0
    for layer in range(len(mass) - 1):
        empty[spare] = layer
        spare += members[layer] == 0

    moves = 0
    for _ in range(max_sweeps):
        moves_before = moves
        for agent in order:
            if not waiting[agent]:
                continue
            waiting[agent] = False
            links = range(start[agent], start[agent + 1])
            for link in links:
                other = neighbour[link]
                support[labels[other]] += weight[link] * (amount[other] if weighted else 1.0)

            own, own_mass = labels[agent], level.size[agent] * amount[agent]
            cost = rules.inhibition * level.size[agent]
            mass[own] -= own_mass
            members[own] -= 1
            best = own
            most = level.ground[agent] if own == GROUND else support[own] - cost * mass[own]
            most += rules.least_gain
            if level.ground[agent] > most:
                best, most = GROUND, level.ground[agent]
            if rules.layers == OPEN and most < 0:
                best, most = empty[spare - 1], 0.0
            for layer in range(rules.layers):
                if support[layer] - cost * mass[layer] > most:
                    best, most = layer, support[layer] - cost * mass[layer]
            for link in links:
                layer = labels[neighbour[link]]
                offer = support[layer] - cost * mass[layer]
                support[layer] = 0
                if offer > most and layer != GROUND and rules.layers == OPEN:
                    best, most = layer, offer
            mass[best] += own_mass
            members[best] += 1
            if best == own:
                continue

            moves += 1
            labels[agent] = best
            if rules.layers == OPEN:
                spare -= best != GROUND and members[best] == 1
                if own != GROUND and members[own] == 0:
                    empty[spare], mass[own] = own, 0
                    spare += 1
            for link in links:
                waiting[neighbour[link]] |= (labels[neighbour[link]] != best) | (weight[link] < 0)
        if moves == moves_before:
            break
    return moves


@borrowing_kernel
def find_groups(graph: Graph, labels: Ints, groups: Groups) -> int:
    """Split each layer into the parts that positive links hold together. Returns their number."""
    group_of, members = groups.of_agent, groups.members
    for agent in range(len(labels)):
        group_of[agent] = GROUND
    count = found = visited = 0
    for seed in range(len(labels)):
        if labels[seed] == GROUND or group_of[seed] != GROUND:
            continue
        groups.start[count] = found
        group_of[seed], members[found] = count, seed
        found += 1
        while visited < found:
            agent = members[visited]
            visited += 1
            for link in range(graph.start[agent], graph.start[agent + 1]):
                other = graph.neighbour[link]
                if (labels[other] == labels[seed]) & (group_of[other] == GROUND) & (graph.weight[link] > 0):
                    group_of[other], members[found] = count, other
                    found += 1
        count += 1
    groups.start[count] = found
    return count


@borrowing_kernel
def merge_groups(fine: Level, groups: Groups, inhibition: float, coarse: Level, link_to: Ints) -> None:
    """Make each group one agent of `coarse`, such that moving it changes the energy by the same amount.

    `link_to` is work space, one entry per group.
    """
    start, neighbour, weight = fine.graph
    for group in range(len(link_to)):
        link_to[group] = -1
    filled = 0
    for group in range(len(coarse.size)):
        coarse.graph.start[group] = row_start = filled
        size = ground = 0.0
        for member in range(groups.start[group], groups.start[group + 1]):
            agent = groups.members[member]
            ground += fine.ground[agent] + inhibition * size * fine.size[agent]
            size += fine.size[agent]
            for link in range(start[agent], start[agent + 1]):
                other = groups.of_agent[neighbour[link]]
                if other == group:
                    ground -= weight[link] / 2  # each inner link is met from both ends
                elif other == GROUND:
                    continue
                elif link_to[other] >= row_start:
                    coarse.graph.weight[link_to[other]] += weight[link]
                else:
                    link_to[other] = filled
                    coarse.graph.neighbour[filled], coarse.graph.weight[filled] = other, weight[link]
                    filled += 1
        coarse.size[group], coarse.ground[group] = size, ground
    coarse.graph.start[len(coarse.size)] = filled


@borrowing_kernel
def could_beat_ground(level: Level, chosen: Bools) -> bool:
    """False if no group of the chosen agents can beat the ground. Each link serves two, and counts half."""
    start, neighbour, weight = level.graph
    for agent in range(len(chosen)):
        if chosen[agent]:
            support = 0.0
            for link in range(start[agent], start[agent + 1]):
                support += max(weight[link], 0.0) * chosen[neighbour[link]]
            if support / 2 > level.ground[agent]:
                return True
    return False


@borrowing_kernel
def balance_amounts(
    graph: Graph,
    self_support: Floats,
    inhibition: float,
    J: float,
    labels: Ints,
    order: Ints,
    mass: Floats,
    amount: Floats,
) -> float:
    """Solve eq. (2) for the one activity of each agent of `order` in turn. Returns the largest change.

    `mass` is the summed amount of each layer, and is kept so.
    """
    largest = 0.0
    for agent in order:
        layer = labels[agent]
        support = -inhibition * (mass[layer] - amount[agent])
        for link in range(graph.start[agent], graph.start[agent + 1]):
            other = graph.neighbour[link]
            support += graph.weight[link] * amount[other] * (labels[other] == layer)
        balanced = max(0.0, (J + support) / (J - self_support[agent]))
        largest = max(largest, math.fabs(balanced - amount[agent]))
        mass[layer] += balanced - amount[agent]
        amount[agent] = balanced
    return largest


@borrowing_kernel
def mutual_support(graph: Graph, labels: Ints, amount: Floats) -> float:
    """Σ f_rr' x_r x_r' over the pairs that share a layer, each pair once."""
    total = 0.0
    for agent in range(len(labels)):
        if labels[agent] != GROUND:
            support = 0.0
            for link in range(graph.start[agent], graph.start[agent + 1]):
                other = graph.neighbour[link]
                support += graph.weight[link] * amount[other] * (labels[other] == labels[agent])
            total += support * amount[agent]
    return total / 2


def new_tally(layers: int) -> Tally:
    """One entry more than `layers`: the label GROUND indexes it, which spares the kernels a branch."""
    size = layers + 1
    return Tally(np.zeros(size), np.empty(size), np.empty(size, np.int32), np.empty(size, np.int32))
