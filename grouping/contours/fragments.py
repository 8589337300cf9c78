"""Short, smooth runs of edgels: the agents of the first pass."""

import math
from typing import NamedTuple

import numpy as np

from grouping._jit import borrowing_kernel
from grouping._typing import Floats, Ints
from grouping.edges.points import Points

LONGEST = 14  # points; a longer fragment too often runs on through a junction

_CELL = 1.5  # px; points in the same or touching cells of this size may be chained
_MOST_CROWDED = 24  # neighbours looked at, so that a heap of coincident edgels takes linear time
_LEAST_ALIGNED = 0.7  # cosine of the turn between neighbours
_MOST_SIDEWAYS = 0.9  # px between neighbours, across their direction
_CORNER_ARM = 2  # points on each side of a corner at which its turn is measured
_CORNER_COSINE = math.cos(0.42)  # cables that cross at 25° must be cut apart
_SHORTEST_PIECE = 3  # points
_BOLD = 60.0  # levels of contrast at which a chain may be that short: it may be the side of a small part


class Fragments(NamedTuple):
    points: Points  # fragment after fragment, in order, with tangents that point forward
    starts: Ints  # fragment f is the points from starts[f] up to starts[f + 1]
    source: Ints  # the edgel that each point is
    chain_size: Floats  # per fragment, the points of the chain from which it was cut

    @property
    def total(self) -> int:
        return len(self.chain_size)

    def contrasts(self) -> Floats:
        """The sum of each fragment's strengths."""
        return np.add.reduceat(self.points.strength, self.starts[:-1])


class Floor(NamedTuple):
    """What a chain needs to be worth grouping."""

    size: int  # points
    contrast: float  # levels: the mean strength times the root of the size, which noise rarely reaches


def in_cell_order(points: Points) -> tuple[Ints, Ints, int]:
    """The order of scattered points by cell, their cells in that order, and the cells in a row."""
    columns, rows = np.floor(points.xy.T / _CELL).astype(np.int64)
    columns -= columns.min(initial=0)
    stride = int(columns.max(initial=0)) + 2
    cell = rows * stride + columns
    order = np.argsort(cell, kind="stable")
    return order, cell[order], stride


def split_into_fragments(points: Points, cell: Ints, stride: int, floor: Floor) -> Fragments:
    """Chain mutual best neighbours, and cut the chains at corners and into short pieces.

    The points are sorted by `cell`, which is ``row * stride + column``; the last column is empty.
    """
    count = len(cell)
    neighbour = np.full(2 * count, -1, np.int32)
    _choose_neighbours(
        points.xy, points.tangent, cell, stride, neighbour, np.full(2 * count, np.inf, np.float32)
    )
    entered, chain_starts = np.empty(count, np.int32), np.zeros(count + 1, np.int64)
    chains = _walk_chains(neighbour, points.strength, floor, np.zeros(count, np.bool_), entered, chain_starts)
    entered = entered[: chain_starts[chains]]
    ordered = Points.empty(len(entered))
    _line_up(points, entered, ordered)
    starts, chain_size = np.zeros(len(entered) + 1, np.int64), np.empty(len(entered), np.float32)
    total = _cut_chains(ordered.tangent, chain_starts[: chains + 1], starts, chain_size)
    return Fragments(ordered, starts[: total + 1].copy(), entered >> 1, chain_size[:total].copy())


@borrowing_kernel
def _choose_neighbours(
    xy: Floats, tangent: Floats, cell: Ints, stride: int, neighbour: Ints, cost: Floats
) -> None:
    """Point i has a back (2i) and a front (2i + 1). Each takes the best side of another that faces it."""
    above = 0
    for i in range(len(cell)):
        while cell[above] < cell[i] - stride - 1:
            above += 1
        beside = i
        while beside > 0 and cell[beside - 1] >= cell[i] - 1 and i - beside < _MOST_CROWDED:
            beside -= 1
        stop = above
        while stop < beside and cell[stop] <= cell[i] - stride + 1 and stop - above < _MOST_CROWDED:
            stop += 1
        for k in range(above, stop + i - beside):
            j = k if k < stop else k - stop + beside
            aligned = tangent[i, 0] * tangent[j, 0] + tangent[i, 1] * tangent[j, 1]
            sign = np.float32(1 if aligned > 0 else -1)
            tx, ty = tangent[i, 0] + sign * tangent[j, 0], tangent[i, 1] + sign * tangent[j, 1]
            dx, dy = xy[j, 0] - xy[i, 0], xy[j, 1] - xy[i, 1]
            along, sideways = (dx * tx + dy * ty) / 2, abs(dx * ty - dy * tx) / 2
            if abs(aligned) < _LEAST_ALIGNED or sideways > _MOST_SIDEWAYS:
                continue
            price = abs(along) + 2 * sideways + 2 * (1 - abs(aligned))
            mine, theirs = 2 * i + (along > 0), 2 * j + ((along > 0) != (aligned > 0))
            if price < cost[mine]:
                cost[mine], neighbour[mine] = price, theirs
            if price < cost[theirs]:
                cost[theirs], neighbour[theirs] = price, mine


@borrowing_kernel
def _walk_chains(
    neighbour: Ints, strength: Floats, floor: Floor, seen: Ints, entered: Ints, starts: Ints
) -> int:
    """List the side by which each point is entered, chain after chain: first open chains, then loops."""
    for side in range(len(neighbour)):
        if neighbour[side] >= 0 and neighbour[neighbour[side]] != side:
            neighbour[side] = -1
    chains = 0
    for loops in range(2):
        for point in range(len(seen)):
            if seen[point] or not (loops or min(neighbour[2 * point], neighbour[2 * point + 1]) < 0):
                continue
            side = 2 * point + (neighbour[2 * point] >= 0)
            size, total = 0, 0.0
            while side >= 0 and not seen[side >> 1]:
                seen[side >> 1], entered[starts[chains] + size] = True, side
                size, total = size + 1, total + strength[side >> 1]
                side = neighbour[side ^ 1]
            long_enough = size >= floor.size or (size >= _SHORTEST_PIECE and total >= _BOLD * size)
            if long_enough and total >= floor.contrast * math.sqrt(size):
                starts[chains + 1] = starts[chains] + size
                chains += 1
    return chains


@borrowing_kernel
def _line_up(points: Points, entered: Ints, ordered: Points) -> None:
    for k in range(len(entered)):
        i, forward = entered[k] >> 1, np.float32(1 - 2 * (entered[k] & 1))
        ordered.xy[k, 0], ordered.xy[k, 1] = points.xy[i, 0], points.xy[i, 1]
        ordered.tangent[k, 0], ordered.tangent[k, 1] = (
            forward * points.tangent[i, 0],
            forward * points.tangent[i, 1],
        )
        ordered.strength[k], ordered.width[k] = points.strength[i], points.width[i]


@borrowing_kernel
def _cut_chains(tangent: Floats, chain_starts: Ints, starts: Ints, chain_size: Floats) -> int:
    """Cut where the turn peaks, and share what lies between such corners evenly."""
    total = 0
    for chain in range(len(chain_starts) - 1):
        first, stop = chain_starts[chain], chain_starts[chain + 1]
        last_cosine = 1.0
        sharpening = False
        for i in range(first + _CORNER_ARM, max(stop, first + _CORNER_ARM) + 1):
            cosine = 1.0
            if i + _CORNER_ARM <= stop:
                before, after = i - _CORNER_ARM, i + _CORNER_ARM - 1
                cosine = tangent[before, 0] * tangent[after, 0] + tangent[before, 1] * tangent[after, 1]
            corner = sharpening and last_cosine < min(cosine, _CORNER_COSINE)
            sharpening, last_cosine = cosine <= last_cosine, cosine
            cut = stop if i >= stop else i - 1
            begin = starts[total]
            if i >= stop or (corner and min(cut - begin, stop - cut) >= _SHORTEST_PIECE):
                pieces = (cut - begin + LONGEST - 1) // LONGEST
                for piece in range(pieces):
                    chain_size[total], starts[total + 1] = (
                        stop - first,
                        begin + (cut - begin) * (piece + 1) // pieces,
                    )
                    total += 1
    return total
