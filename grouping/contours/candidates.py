"""The few pairs of ends that are worth a network's verdict."""

import math
from typing import NamedTuple

import numpy as np

from grouping._jit import borrowing_kernel, subroutine
from grouping._runs import gather_run
from grouping._sharing import in_chunks
from grouping._typing import Array, Floats, Ints
from grouping._vectors import (
    LANES,
    Lanes,
    as_bits,
    batch,
    filled,
    gather,
    greatest,
    in_lanes,
    load,
    store,
    where,
)
from grouping.contours.curves import grid_shape
from grouping.edges.points import norm

_MOST_PER_ROW = 2048  # ends looked at in a row of cells, so that a heap of edgels takes linear time
_ENDS_PER_CELL = 8  # on average, where the reach allows: those of one cell fill the lanes
_MOST_CELLS_PER_REACH = 8  # bounds the rows of cells that an end looks through
_SELF_LENGTH = 10.0  # px; a shorter curve cannot close on itself
_CORNER_GAP = 7.0  # px; ends this near may meet at any angle
_ANGLE_PRICE = 2.0  # how much longer a gap counts if both ends must turn by 60° to cross it
_SKEW_PRICE = 10.0  # the same if they turn opposite ways, by 30° each
_LEAST_FACING = -0.5  # the sum of the cosines of the two turns, of ends that are not that near
_LEAST_PRICE = 2.0  # px that every gap counts more
_LEAST_BELIEF, _LEAST_LENGTH = 0.05, 8.0  # added to those of a curve, so that none is out of the running


class Search(NamedTuple):
    """An end reaches `least` px plus `growth` times its curve's length, up to `most` px."""

    least: float
    growth: float
    most: float
    partners: int  # that each end proposes at most
    spread: float  # how many times dearer than an end's best partner its others may be


class _Grid(NamedTuple):
    """The ends, sorted by cell. Cell numbers wrap round."""

    starts: Ints  # per cell, and two more for the sort
    cell: Ints
    end: Ints
    pose: Floats  # x, y, tx, ty
    handicap: Floats  # multiplies the price of an end whose curve is short or doubtful
    length: Floats
    columns: int
    side: float  # px


class _Seekers(NamedTuple):
    """Ends that look for partners: within their reach, and inside a box."""

    end: Lanes
    barred: Lanes  # the other end of a curve that cannot close
    x: Lanes
    y: Lanes
    tx: Lanes
    ty: Lanes
    reach: Lanes
    left: Lanes
    right: Lanes
    top: Lanes
    bottom: Lanes


def candidate_links(shapes: Array, extent: tuple[float, float], search: Search) -> Ints:
    """Pairs of ends (links x 2), each once, the end of the longer curve first."""
    count = len(shapes)
    side = math.sqrt(_ENDS_PER_CELL * extent[0] * extent[1] / max(count, 1))
    side = min(max(side, search.most / _MOST_CELLS_PER_REACH), search.most)
    rows, columns = grid_shape(extent, side)
    cell, end, place = np.empty((3, count), np.int32)
    pose, (handicap, length) = np.empty((count, 4), np.float32), np.empty((2, count), np.float32)
    grid = _Grid(np.zeros(rows * columns + 2, np.int32), cell, end, pose, handicap, length, columns, side)
    _fill_grid(shapes, search.most, grid, place)
    partners = np.empty((search.partners, in_lanes(count)), np.int32)

    def propose(first: int, stop: int) -> None:
        near, prices = np.empty(_MOST_PER_ROW, np.uint32), np.empty((search.partners, LANES), np.float32)
        _propose(grid, search, first, stop, near, prices, partners)

    in_chunks(count, propose)
    links = np.empty((partners.size, 2), np.int32)
    return links[: _list_once(shapes, place, partners, links)]


@borrowing_kernel
def _fill_grid(shapes: Array, longest: float, grid: _Grid, place: Ints) -> None:
    """A counting sort. `place` holds each end's cell at first, and then its place in the grid."""
    cells = len(grid.starts) - 2
    for index in range(len(shapes)):
        row, column = math.floor(shapes[index].y / grid.side), math.floor(shapes[index].x / grid.side)
        place[index] = (row * grid.columns + column) & (cells - 1)
        grid.starts[place[index] + 2] += 1
    for cell in range(1, len(grid.starts)):
        grid.starts[cell] += grid.starts[cell - 1]
    for index in range(len(shapes)):
        end, cell = shapes[index], place[index]
        k = place[index] = grid.starts[cell + 1]
        grid.starts[cell + 1] += 1
        grid.cell[k], grid.end[k], grid.length[k] = cell, index, end.length
        grid.pose[k, 0], grid.pose[k, 1] = end.x, end.y
        grid.pose[k, 2], grid.pose[k, 3] = end.arc_tx, end.arc_ty
        worth = (end.belief + _LEAST_BELIEF) * (min(end.length, longest) + _LEAST_LENGTH)
        grid.handicap[k] = 1 / math.sqrt(worth)


@subroutine
def _ends_before(grid: _Grid, cell: int) -> int:
    """Counted on through every lap of the cell numbers, so that it never falls."""
    cells = len(grid.starts) - 2
    return grid.starts[cell & (cells - 1)] + len(grid.end) * (cell // cells)


@subroutine
def _seekers(grid: _Grid, search: Search, k: Lanes) -> _Seekers:
    x, y, tx, ty = gather_run(grid.pose, k, 0, 4)
    end, length, side = gather(grid.end, k), gather(grid.length, k), search.most
    reach = min(search.least + search.growth * length, side)
    # Far partners lie ahead, so only the squares of the longest reach under a disc moved that way count.
    shift = max(reach - 2 * _CORNER_GAP, 0) / 3
    centre_x, centre_y, radius = x + shift * tx, y + shift * ty, reach - shift
    left, right = math.floor((centre_x - radius) / side), math.floor((centre_x + radius) / side) + 1
    top, bottom = math.floor((centre_y - radius) / side), math.floor((centre_y + radius) / side) + 1
    barred = end ^ (length < _SELF_LENGTH)
    return _Seekers(end, barred, x, y, tx, ty, reach, left * side, right * side, top * side, bottom * side)


@subroutine
def _within(me: _Seekers, x: float, y: float) -> Lanes:
    dx, dy = x - me.x, y - me.y
    inside = (x >= me.left) & (x < me.right) & (y >= me.top) & (y < me.bottom)
    return inside & (dx * dx + dy * dy <= me.reach * me.reach)


@subroutine
def _price(me: _Seekers, grid: _Grid, j: int) -> Lanes:
    """Of the end at place j, by a rough symmetry–proximity that needs no angles. Infinite if it is unfit."""
    x, y = grid.pose[j, 0], grid.pose[j, 1]
    dx, dy, both_x, both_y = x - me.x, y - me.y, me.tx - grid.pose[j, 2], me.ty - grid.pose[j, 3]
    gap = norm(dx, dy)
    inverse = 1 / (gap + 1e-3)
    facing = (dx * both_x + dy * both_y) * inverse  # cos a + cos b
    skew = (dy * both_x - dx * both_y) * inverse  # sin a − sin b
    trust = min(gap * (0.5 / _CORNER_GAP), 1)
    crooked = _ANGLE_PRICE * (2 - facing) + _SKEW_PRICE * skew * skew
    reachable = _within(me, x, y) & ((facing > _LEAST_FACING) | (gap <= _CORNER_GAP))
    fit = reachable & (grid.end[j] != me.end) & (grid.end[j] != me.barred)
    return where(fit, (gap + _LEAST_PRICE) * (1 + trust * crooked) * grid.handicap[j], np.inf)


@subroutine
def _insert(price: Lanes, other: int, prices: Floats, partners: Ints, block: int) -> None:
    """Each dearer partner moves down by a slot."""
    above, partner_above = filled(0.0), filled(-1)
    for slot in range(len(prices)):
        held, partner = load(prices, (slot, 0)), load(partners, (slot, block))
        store(prices, (slot, 0), max(above, min(price, held)))
        store(
            partners, (slot, block), where(price < above, partner_above, where(price < held, other, partner))
        )
        above, partner_above = held, partner


@borrowing_kernel
def _propose(
    grid: _Grid, search: Search, first: int, stop: int, near: Ints, prices: Floats, partners: Ints
) -> None:
    """Each end keeps its cheapest others. Eight neighbours in the grid search together."""
    count = len(grid.end)
    for block in range(first, stop, LANES):
        me = _seekers(grid, search, batch(block, count))
        for slot in range(search.partners):
            store(prices, (slot, 0), np.inf)
        cells = greatest(int(-math.floor(-me.reach / grid.side)))  # to each side
        lowest, highest = grid.cell[block] - cells, grid.cell[min(block + LANES, count) - 1] + cells
        done = _ends_before(grid, lowest - cells * grid.columns)
        lap = done + count
        for row in range(-cells, cells + 1):
            begin = max(done, _ends_before(grid, lowest + row * grid.columns))
            done = min(lap, _ends_before(grid, highest + 1 + row * grid.columns))
            place, found = begin % count, 0
            # Most are out of reach, and are sifted out first.
            for _ in range(min(done - begin, _MOST_PER_ROW)):
                j = near[np.uint64(found)] = np.uint64(place)
                found += as_bits(_within(me, grid.pose[j, 0], grid.pose[j, 1])) > 0
                place = 0 if place + 1 == count else place + 1
            for k in range(found):
                _insert(_price(me, grid, near[k]), grid.end[near[k]], prices, partners, block)
        limit = search.spread * load(prices, 0)
        for slot in range(search.partners):
            fair = (load(prices, (slot, 0)) <= limit) & (limit < np.inf)
            store(partners, (slot, block), where(fair, load(partners, (slot, block)), -1))


@borrowing_kernel
def _list_once(shapes: Array, place: Ints, partners: Ints, links: Ints) -> int:
    count = 0
    for me in range(len(place)):
        for slot in range(len(partners)):
            other = np.int64(partners[slot, place[me]])
            listed = other < 0
            if 0 <= other < me:
                for theirs in range(len(partners)):
                    listed |= partners[theirs, place[other]] == me
            if not listed:
                longer = shapes[me].length >= shapes[other].length
                links[count, 0], links[count, 1] = (me, other) if longer else (other, me)
                count += 1
    return count
