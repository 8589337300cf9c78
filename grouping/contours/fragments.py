"""Short, smooth runs of edgels: the agents of the first pass."""

import math
from typing import NamedTuple

import numpy as np

from grouping._jit import borrowing_kernel, subroutine
from grouping._runs import gather_run, pair, scatter_run
from grouping._sharing import in_shares
from grouping._typing import Bools, Floats, Ints
from grouping._vectors import LANES, batch, gather, where
from grouping.edges.points import Points, offset

LONGEST = 14  # points; a longer fragment too often runs on through a junction

_CELL = 1.5  # px; points in the same or touching cells of this size may be chained
_MOST_CROWDED = 24  # neighbours looked at, so that a heap of coincident edgels takes linear time
_LEAST_ALIGNED = 0.7  # cosine of the turn between neighbours
_MOST_SIDEWAYS = 0.9  # px between neighbours, across their direction
_SIDEWAYS_PRICE, _TURN_PRICE = 2.0, 2.0  # px along, per px across and per unit of cosine lost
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

    def sizes(self) -> Ints:
        """In points."""
        return self.starts[1:] - self.starts[:-1]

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
    neighbour, cost = np.full(2 * count, -1, np.int32), np.full(2 * count, np.inf, np.float32)
    in_shares(
        count, lambda first, stop: _choose_neighbours(points, cell, stride, first, stop, neighbour, cost)
    )
    entered, chain_starts = cost.view(np.int32), np.zeros(count + 1, np.int32)  # the costs are spent
    chains = _walk_chains(neighbour, points.strength, floor, np.zeros(count, np.bool_), entered, chain_starts)
    entered = entered[: chain_starts[chains]]
    ordered = Points.empty(len(entered))
    in_shares(len(entered), lambda first, stop: _line_up(points, entered, first, stop, ordered))
    starts, chain_size = np.zeros(len(entered) + 1, np.int64), np.empty(len(entered), np.float32)
    total = _cut_chains(ordered.tangent, chain_starts[: chains + 1], starts, chain_size)
    return Fragments(ordered, starts[: total + 1].copy(), entered >> 1, chain_size[:total].copy())


@subroutine
def _offer(points: Points, i: int, j: int, first: int, stop: int, neighbour: Ints, cost: Floats) -> None:
    """Offer two points to each other, if they lie in line."""
    (ax, ay), (bx, by), (dx, dy) = pair(points.tangent, i), pair(points.tangent, j), offset(points.xy, i, j)
    aligned = ax * bx + ay * by
    sign = math.copysign(1.0, aligned)
    tx, ty = (ax + sign * bx) / 2, (ay + sign * by) / 2
    along, sideways = dx * tx + dy * ty, abs(dx * ty - dy * tx)
    price = np.float32(abs(along) + _SIDEWAYS_PRICE * sideways + _TURN_PRICE * (1 - abs(aligned)))
    fits = (abs(aligned) >= _LEAST_ALIGNED) & (sideways <= _MOST_SIDEWAYS)
    mine, theirs = 2 * i + (along > 0), 2 * j + ((along > 0) != (aligned > 0))
    for side, other in ((mine, theirs), (theirs, mine)):
        if 2 * first <= side < 2 * stop:
            held = cost[np.uint64(side)], neighbour[np.uint64(side)]
            cost[np.uint64(side)], neighbour[np.uint64(side)] = where(
                fits & (price < held[0]), (price, other), held
            )


@borrowing_kernel
def _choose_neighbours(
    points: Points, cell: Ints, stride: int, first: int, stop: int, neighbour: Ints, cost: Floats
) -> None:
    """Point i has a back (2i) and a front (2i + 1). Each takes the best side of another that faces it.

    Every point is paired with those above and before it, but only those from `first` up to `stop` choose.
    """
    above, last_cell = 0, cell[stop - 1] + stride + 1
    for i in range(max(first, 0), len(cell)):  # indices that are plainly not negative compile to less
        here = cell[i]
        if here > last_cell:
            break
        while cell[above] < here - stride - 1:
            above += 1
        for j in range(above, min(above + _MOST_CROWDED, i)):
            if cell[j] > min(here - stride + 1, here - 2):
                break
            _offer(points, i, j, first, stop, neighbour, cost)
        beside = i
        while beside > max(i - _MOST_CROWDED, 0) and cell[np.uint64(beside - 1)] >= here - 1:
            beside -= 1
        for j in range(max(beside, 0), i):
            _offer(points, i, j, first, stop, neighbour, cost)


@borrowing_kernel
def _walk_chains(
    neighbour: Ints, strength: Floats, floor: Floor, seen: Bools, entered: Ints, starts: Ints
) -> int:
    """List the side by which each point is entered, chain after chain: first open chains, then loops."""
    for side in range(len(neighbour)):
        neighbour[side] = where(neighbour[neighbour[side]] == side, neighbour[side], -1)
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
def _line_up(points: Points, entered: Ints, first: int, stop: int, ordered: Points) -> None:
    for block in range(first, stop, LANES):
        k = batch(block, stop)
        side = gather(entered, k)
        i, forward = side >> 1, 1 - 2 * (side & 1)
        tx, ty = gather_run(points.tangent, i, 0, 2)
        scatter_run(ordered.xy, k, 0, gather_run(points.xy, i, 0, 2))
        scatter_run(ordered.tangent, k, 0, (forward * tx, forward * ty))
        scatter_run(ordered.strength, k, 0, (gather(points.strength, i),))
        scatter_run(ordered.width, k, 0, (gather(points.width, i),))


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
                (ax, ay), (bx, by) = pair(tangent, i - _CORNER_ARM), pair(tangent, i + _CORNER_ARM - 1)
                cosine = ax * bx + ay * by
            corner = sharpening and last_cosine < min(cosine, _CORNER_COSINE)
            sharpening, last_cosine = cosine <= last_cosine, cosine
            cut = stop if i >= stop else i - 1
            begin = starts[total]
            if i >= stop or (corner and min(cut - begin, stop - cut) >= _SHORTEST_PIECE):
                pieces = (cut - begin + LONGEST - 1) // LONGEST
                for piece in range(pieces):
                    starts[total + 1] = begin + (cut - begin) * (piece + 1) // pieces
                    chain_size[total] = stop - first
                    total += 1
    return total
