"""The few pairs of ends that are worth a network's verdict."""

from typing import NamedTuple

import numpy as np

from grouping._jit import kernel
from grouping._typing import Array, Floats, Ints
from grouping.contours.curves import grid_shape
from grouping.contours.network import in_chunks

_MOST_PER_CELL = 256  # ends looked at, so that a heap of coincident edgels takes linear time
_SELF_LENGTH = 10.0  # px; a shorter curve cannot close on itself
_CORNER_GAP = 7.0  # px; ends this near may meet at any angle
_ANGLE_PRICE = 2.0  # how much longer a gap counts if both ends must turn by 60° to cross it
_SKEW_PRICE = 10.0  # the same if they turn opposite ways, by 30° each


class Search(NamedTuple):
    """An end reaches `least` px plus `growth` times its curve's length, up to `most` px."""

    least: float
    growth: float
    most: float
    partners: int  # that each end proposes


class _Grid(NamedTuple):
    """The open ends, sorted by cell."""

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
    count, cell = len(shapes), max(search.least, search.most / 3)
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
    _fill_grid(shapes, search.most, grid)
    partners, prices = (
        np.full((count, search.partners), -1, np.int32),
        np.full((count, search.partners), np.inf, np.float32),
    )
    in_chunks(
        int(grid.starts[-1]),
        lambda first, stop: _propose(shapes, grid, search, first, stop, partners, prices),
    )
    links = np.empty((partners.size, 2), np.int64)
    return links[: _list_once(shapes, partners, links)]


@kernel
def _fill_grid(shapes: Array, reach: float, grid: _Grid) -> None:
    """A counting sort: the first sweep counts the ends of each cell, and the second places them."""
    for placing in range(2):
        for index in range(len(shapes)):
            end = shapes[index]
            if end.length < 0:
                continue
            row, column = int(np.floor(end.y / grid.cell)), int(np.floor(end.x / grid.cell))
            cell = (row & (grid.rows - 1)) * grid.columns + (column & (grid.columns - 1))
            k = grid.starts[cell + 2 - placing]
            grid.starts[cell + 2 - placing] += 1
            if placing:
                grid.end[k], grid.x[k], grid.y[k] = index, end.x, end.y
                grid.tx[k], grid.ty[k] = end.arc_tx, end.arc_ty
                grid.handicap[k] = 1 / (np.sqrt(end.belief + 0.05) * np.sqrt(min(end.length, reach) + 8))
        if not placing:
            for cell in range(1, len(grid.starts)):
                grid.starts[cell] += grid.starts[cell - 1]


@kernel
def _propose(
    shapes: Array, grid: _Grid, search: Search, first: int, stop: int, partners: Ints, prices: Floats
) -> None:
    """Each end keeps the cheapest others by a rough symmetry–proximity that needs no angles."""
    one, last = np.float32(1), search.partners - 1
    for k in range(first, stop):
        me, x, y, tx, ty = grid.end[k], grid.x[k], grid.y[k], grid.tx[k], grid.ty[k]
        length = shapes[me].length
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
            for column in range(left, right + 1):
                cell = (row & (grid.rows - 1)) * grid.columns + (column & (grid.columns - 1))
                for j in range(
                    grid.starts[cell], min(grid.starts[cell + 1], grid.starts[cell] + _MOST_PER_CELL)
                ):
                    dx, dy = grid.x[j] - x, grid.y[j] - y
                    gap = np.sqrt(dx * dx + dy * dy)
                    inverse = one / (gap + np.float32(1e-3))
                    facing = (dx * (tx - grid.tx[j]) + dy * (ty - grid.ty[j])) * inverse  # cos a + cos b
                    skew = (dy * (tx - grid.tx[j]) - dx * (ty - grid.ty[j])) * inverse  # sin a − sin b
                    trust = min(one, gap * np.float32(0.5 / _CORNER_GAP))
                    crooked = (
                        np.float32(_ANGLE_PRICE) * (one + one - facing)
                        + np.float32(_SKEW_PRICE) * skew * skew
                    )
                    price = (gap + one + one) * (one + trust * crooked) * grid.handicap[j]
                    if price >= prices[me, last] or gap > reach or (facing < -0.5 and gap > _CORNER_GAP):
                        continue
                    other = grid.end[j]
                    if other == me or (other == me ^ 1 and length < _SELF_LENGTH):
                        continue
                    slot = last
                    while slot > 0 and prices[me, slot - 1] > price:
                        prices[me, slot], partners[me, slot] = prices[me, slot - 1], partners[me, slot - 1]
                        slot -= 1
                    prices[me, slot], partners[me, slot] = price, other


@kernel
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
