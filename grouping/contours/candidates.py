"""The few pairs of ends that are worth a network's verdict."""

from typing import NamedTuple

import numpy as np

from grouping._jit import borrowing_kernel
from grouping._typing import Array, Floats, Ints
from grouping.contours.curves import grid_shape
from grouping.contours.network import in_chunks

_MOST_PER_ROW = (
    1024  # ends looked at in a row of cells, so that a heap of coincident edgels takes linear time
)
_CELLS_PER_REACH = 1.0
_SELF_LENGTH = 10.0  # px; a shorter curve cannot close on itself
_CORNER_GAP = 7.0  # px; ends this near may meet at any angle
_ANGLE_PRICE = 2.0  # how much longer a gap counts if both ends must turn by 60° to cross it
_SKEW_PRICE = 10.0  # the same if they turn opposite ways, by 30° each


class Search(NamedTuple):
    """An end reaches `least` px plus `growth` times its curve's length, up to `most` px."""

    least: float
    growth: float
    most: float
    partners: int  # that each end proposes at most
    spread: float  # how many times dearer than an end's best partner its others may be


class _Grid(NamedTuple):
    """The ends, sorted by cell. Cell numbers wrap round."""

    starts: Ints
    end: Ints
    x: Floats
    y: Floats
    tx: Floats
    ty: Floats
    handicap: Floats  # multiplies the price of an end whose curve is short or doubtful
    rows: int
    columns: int
    cell: float


def candidate_links(shapes: Array, extent: tuple[float, float], search: Search) -> Ints:
    """Pairs of ends (links x 2), each once, the end of the longer curve first."""
    count, cell = len(shapes), search.most / _CELLS_PER_REACH
    rows, columns = grid_shape(extent, cell)
    x, y, tx, ty, handicap = np.empty((5, count), np.float32)
    grid = _Grid(
        np.zeros(rows * columns + 2, np.int32),
        np.empty(count, np.int32),
        x,
        y,
        tx,
        ty,
        handicap,
        rows,
        columns,
        cell,
    )
    _fill_grid(shapes, search, grid)
    partners, prices = (
        np.full((count, search.partners), -1, np.int32),
        np.full((count, search.partners), np.inf, np.float32),
    )
    in_chunks(
        count,
        lambda first, stop: _propose(shapes, grid, search, first, stop, partners, prices),
    )
    links = np.empty((partners.size, 2), np.int64)
    return links[: _list_once(shapes, partners, links)]


@borrowing_kernel
def _fill_grid(shapes: Array, search: Search, grid: _Grid) -> None:
    """A counting sort: the first sweep counts the ends of each cell, and the second places them."""
    for placing in range(2):
        for index in range(len(shapes)):
            end = shapes[index]
            row, column = int(np.floor(end.y / grid.cell)), int(np.floor(end.x / grid.cell))
            cell = (row * grid.columns + column) & (grid.rows * grid.columns - 1)
            k = grid.starts[cell + 2 - placing]
            grid.starts[cell + 2 - placing] += 1
            if placing:
                grid.end[k], grid.x[k], grid.y[k] = index, end.x, end.y
                grid.tx[k], grid.ty[k] = end.arc_tx, end.arc_ty
                grid.handicap[k] = 1 / (
                    np.sqrt(end.belief + 0.05) * np.sqrt(min(end.length, search.most) + 8)
                )
        if not placing:
            for cell in range(1, len(grid.starts)):
                grid.starts[cell] += grid.starts[cell - 1]


@borrowing_kernel
def _ends_between(grid: _Grid, first: int, cells: int) -> tuple[int, int]:
    """Where the ends of some consecutive cells begin, and how many they are."""
    mask = grid.rows * grid.columns - 1
    first, stop = first & mask, (first + cells) & mask
    return grid.starts[first], grid.starts[stop] - grid.starts[first] + len(grid.end) * (stop < first)


@borrowing_kernel
def _propose(
    shapes: Array, grid: _Grid, search: Search, first: int, stop: int, partners: Ints, prices: Floats
) -> None:
    """Each end keeps the cheapest others by a rough symmetry–proximity that needs no angles."""
    one, last = np.float32(1), search.partners - 1
    for k in range(first, stop):
        me, x, y, tx, ty = grid.end[k], grid.x[k], grid.y[k], grid.tx[k], grid.ty[k]
        length, limit = shapes[me].length, np.float32(np.inf)
        barred = me ^ (length < _SELF_LENGTH)
        reach = min(search.least + search.growth * length, search.most)
        # Far partners lie ahead, so the disc that is searched is moved that way.
        shift = max(0.0, reach - 2 * _CORNER_GAP) / 3
        centre_x, centre_y, radius = x + shift * tx, y + shift * ty, reach - shift
        top, bottom = (
            int(np.floor((centre_y - radius) / grid.cell)),
            int(np.floor((centre_y + radius) / grid.cell)),
        )
        left, right = (
            int(np.floor((centre_x - radius) / grid.cell)),
            int(np.floor((centre_x + radius) / grid.cell)),
        )
        for row in range(top, bottom + 1):
            begin, count = _ends_between(grid, row * grid.columns + left, right + 1 - left)
            for place in range(begin, begin + min(count, _MOST_PER_ROW)):
                j = np.uint64(place - len(grid.end) * (place >= len(grid.end)))
                dx, dy = grid.x[j] - x, grid.y[j] - y
                gap = np.sqrt(dx * dx + dy * dy)
                inverse = one / (gap + np.float32(1e-3))
                facing = (dx * (tx - grid.tx[j]) + dy * (ty - grid.ty[j])) * inverse  # cos a + cos b
                skew = (dy * (tx - grid.tx[j]) - dx * (ty - grid.ty[j])) * inverse  # sin a − sin b
                trust = min(one, gap * np.float32(0.5 / _CORNER_GAP))
                crooked = (
                    np.float32(_ANGLE_PRICE) * (one + one - facing) + np.float32(_SKEW_PRICE) * skew * skew
                )
                price = (gap + one + one) * (one + trust * crooked) * grid.handicap[j]
                other = grid.end[j]
                reachable = (gap <= reach) & ((facing > -0.5) | (gap <= _CORNER_GAP))
                if (price < limit) & reachable & (other != me) & (other != barred):
                    slot = last
                    while slot > 0 and prices[me, slot - 1] > price:
                        prices[me, slot], partners[me, slot] = prices[me, slot - 1], partners[me, slot - 1]
                        slot -= 1
                    prices[me, slot], partners[me, slot] = price, other
                    limit = min(prices[me, last], np.float32(search.spread) * prices[me, 0])
        for slot in range(search.partners):
            if prices[me, slot] > limit:
                partners[me, slot] = -1


@borrowing_kernel
def _list_once(shapes: Array, partners: Ints, links: Ints) -> int:
    count = 0
    for me in range(len(partners)):
        for slot in range(partners.shape[1]):
            other = np.int64(partners[me, slot])
            listed = other < 0
            if 0 <= other < me:
                for theirs in range(partners.shape[1]):
                    listed |= partners[other, theirs] == me
            if not listed:
                longer = shapes[me].length >= shapes[other].length
                links[count, 0], links[count, 1] = (me, other) if longer else (other, me)
                count += 1
    return count
