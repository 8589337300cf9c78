"""Passing between agents and the groups that stand for them."""

import numpy as np

from grouping._typing import Bools, Ints
from grouping.clm import decided
from grouping.clm.decided import GROUND, Groups, Level
from grouping.clm.links import Graph

_IN_GROUND = np.array([GROUND], np.int32)


def connected_groups(graph: Graph, labels: Ints) -> Groups:
    groups = Groups(np.empty_like(labels), np.empty_like(labels), np.empty(len(labels) + 1, np.int32))
    count = decided.find_groups(graph, labels, groups)
    return Groups(groups.of_agent, groups.members, groups.start[: count + 1])


def single_agents(chosen: Bools) -> Groups:
    """A group for each chosen agent. Merging these leaves the others out."""
    members = chosen.nonzero()[0]
    start = np.arange(len(members) + 1, dtype=np.int32)
    group_of = np.full(len(chosen), GROUND, np.int32)
    group_of[members] = start[:-1]
    return Groups(group_of, members.astype(np.int32), start)


def merge(fine: Level, groups: Groups, inhibition: float) -> Level:
    count, links = len(groups.start) - 1, fine.graph.start[-1]
    graph = Graph(np.empty(count + 1, np.int64), np.empty(links, np.int32), np.empty(links))
    coarse = Level(graph, np.empty(count), np.empty(count))
    decided.merge_groups(fine, groups, inhibition, coarse, np.empty(count, np.int64))
    return coarse


def spread(group_labels: Ints, group_of: Ints) -> Ints:
    """Each agent's label, given its group's."""
    return np.concatenate((group_labels, _IN_GROUND)).take(group_of)


def lasting_names(steps: Ints) -> Ints:
    """Rename the open layers of every step, so that a layer keeps its number while it grows.

    Going back from the last step, each layer hands its number to the largest of the layers it came from.
    """
    named = steps.copy()
    unused = int(steps[-1].max(initial=GROUND)) + 1
    for step in range(len(steps) - 2, -1, -1):
        now, later = steps[step], named[step + 1]
        name = np.full(now.max(initial=GROUND) + 1, GROUND, np.int32)
        stays = (now != GROUND) & (later != GROUND)
        pairs, shared = np.unique(now[stays].astype(np.int64) * unused + later[stays], return_counts=True)
        source, target = np.divmod(pairs[np.argsort(-shared, kind="stable")], max(unused, 1))
        heirs = np.sort(np.unique(target, return_index=True)[1])[::-1]
        name[source[heirs]] = target[heirs]
        nameless = np.intersect1d(np.flatnonzero(name == GROUND), now)
        name[nameless] = unused + np.arange(len(nameless))
        unused += len(nameless)
        named[step] = spread(name, now)
    return named
