"""Finding the largest clusters of active agents, in time proportional to the number of agents."""

from typing import NamedTuple

import numpy as np

from grouping._jit import borrowing_kernel
from grouping._typing import Array, Floats, Ints
from grouping.sds.loop import Swarm

_MIX = np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio: spreads neighbouring cells over a table
_SLOTS_PER_AGENT = 4  # so that few cells collide
_MEAN_SHIFTS = 2  # moves of a continuous cluster's centre, from a member to the middle


class Census(NamedTuple):
    """Work space. Agents are counted by cell: a discrete hypothesis, or a box of twice the radius."""

    cells_per_unit: Floats  # (width,)
    members: Ints  # (agents,) the active agents
    cells: Ints  # (agents,) the cell of each of those
    slots: Ints  # (agents,) the slot of each cell that is in use
    keys: Ints  # a hash table: the cell in each slot,
    counts: Ints  # its active agents (0 in a free slot),
    examples: Ints  # and one of them
    total: Floats  # (width,) a sum of hypotheses


def new_census(swarm: Swarm) -> Census:
    agents, width = swarm.hypotheses.shape
    slots = 1 << (_SLOTS_PER_AGENT * agents - 1).bit_length()
    return Census(
        cells_per_unit=1 / np.where(swarm.radius > 0, 2 * swarm.radius, 1),
        members=np.zeros(agents, np.uint32),
        cells=np.zeros(agents, np.uint64),
        slots=np.zeros(agents, np.uint64),
        keys=np.zeros(slots, np.uint64),
        counts=np.zeros(slots, np.uint32),
        examples=np.zeros(slots, np.uint32),
        total=np.zeros(width),
    )


@borrowing_kernel
def take_census(census: Census, swarm: Swarm, centres: Array, sizes: Ints) -> int:
    """Write the largest clusters to `centres` and the zeroed `sizes`, and count the active agents."""
    active, members, counts = swarm.active, census.members, census.counts
    count = 0
    for agent in range(len(active)):
        members[np.uint64(count)] = agent
        count += active[agent]
    _name_cells(swarm.hypotheses, census.cells_per_unit, members, census.cells, count)
    for place in range(_count_cells(census, count)):
        slot = census.slots[place]
        if counts[slot] > sizes[-1]:
            _rank(centres, sizes, len(sizes) - 1, swarm.hypotheses[census.examples[slot]], counts[slot])
        counts[slot] = 0
    if swarm.radius[0] > 0:
        _gather(census, swarm, count, centres, sizes)
    return count


@borrowing_kernel
def _name_cells(hypotheses: Array, cells_per_unit: Floats, members: Ints, cells: Ints, count: int) -> None:
    """Hash the cell of each of the first `count` members to 64 bits."""
    for column in range(len(cells_per_unit)):
        scale = cells_per_unit[column]
        for place in range(count):
            value = hypotheses[members[place], column]
            cell = np.int64(np.floor(value * scale)) if isinstance(value, float) else np.int64(value)
            cells[place] = ((cells[place] if column else np.uint64(0)) + np.uint64(cell)) * _MIX


@borrowing_kernel
def _count_cells(census: Census, count: int) -> int:
    """Enter the first `count` members into the hash table, and return the number of slots in use."""
    members, cells, slots = census.members, census.cells, census.slots
    keys, counts, examples = census.keys, census.counts, census.examples
    last_slot = np.uint64(len(keys) - 1)
    used = 0
    for place in range(count):
        key = cells[place]
        slot = (key >> np.uint64(32)) & last_slot
        while counts[slot] * np.uint64(keys[slot] != key):
            slot = (slot + np.uint64(1)) & last_slot
        slots[np.uint64(used)] = slot
        used += counts[slot] == 0
        counts[slot] += 1
        keys[slot], examples[slot] = key, members[place]
    return used


@borrowing_kernel
def _rank(centres: Array, sizes: Ints, place: int, centre: Array, size: int) -> None:
    """Overwrite the cluster at `place`, and move the new one ahead of all smaller ones."""
    while place > 0 and sizes[place - 1] < size:
        sizes[place] = sizes[place - 1]
        for column in range(len(centre)):
            centres[place, column] = centres[place - 1, column]
        place -= 1
    sizes[place] = size
    for column in range(len(centre)):
        centres[place, column] = centre[column]


@borrowing_kernel
def _gather(census: Census, swarm: Swarm, unclaimed: int, centres: Array, sizes: Ints) -> None:
    """Grow the fullest cells into clusters that do not end at a cell's edge. An agent joins only one."""
    hypotheses, members, total = swarm.hypotheses, census.members, census.total
    for place in range(len(sizes)):
        if sizes[place] == 0:
            return
        centre = centres[place]
        for _ in range(_MEAN_SHIFTS):
            _shift_to_mean(centre, swarm, members[:unclaimed], total)
        others = 0
        for agent in members[:unclaimed]:
            members[others] = agent
            others += not is_near(hypotheses, agent, centre, swarm.radius)
        for column in range(len(centre)):
            total[column] = centre[column]  # ranking overwrites `centre`
        _rank(centres, sizes, place, total, unclaimed - others)
        unclaimed = others


@borrowing_kernel
def _shift_to_mean(centre: Array, swarm: Swarm, agents: Ints, total: Floats) -> None:
    """Move `centre` to the mean of those `agents` that are near it."""
    total.fill(0)
    count = 0
    for agent in agents:
        if is_near(swarm.hypotheses, agent, centre, swarm.radius):
            count += 1
            for column in range(len(centre)):
                total[column] += swarm.hypotheses[agent, column]
    if count:
        for column in range(len(centre)):
            centre[column] = total[column] / count


@borrowing_kernel
def is_near(rows: Array, row: int, centre: Array, radius: Floats) -> bool:
    """Whether one of `rows` is within `radius` of `centre` in every column."""
    near = True
    for column in range(len(radius)):
        near &= abs(rows[row, column] - centre[column]) <= radius[column]
    return near
