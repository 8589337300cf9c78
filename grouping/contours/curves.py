"""Curves, which are runs of fragments: their points and their two ends."""

from typing import NamedTuple

import numpy as np

from grouping._jit import borrowing_kernel
from grouping._runs import add_scaled, gather_run, pair, scatter_run, zeros
from grouping._sharing import in_chunks
from grouping._typing import Array, Bools, Floats, Ints
from grouping._vectors import LANES, Lanes, as_bits, batch, filled, gather, where
from grouping.contours.appearance import SIDE_SIZE
from grouping.contours.arcs import GOOD_FIT, TANGENT_LEVER, fit_tip
from grouping.contours.fragments import Fragments
from grouping.edges.points import norm, offset, step_between

_TIP = 4.5  # px over which the last tangent is averaged
_BENT_TIP = 2.5  # px that a junction bends
_POINTS_PER_BENT = 5  # that a curve needs for each that stays out of its fit
_TIP_POINTS = 20  # over which an end's look is averaged
_MOST_CELLS = 1 << 22  # of a grid; bounds its memory
_SPARE_CELLS = 8  # beyond the extent, so that what lies just outside does not wrap round
_CURVES_AT_ONCE = 512  # whose ends are described; few, so that two threads get even shares


class End(NamedTuple):
    """Curve c has the ends 2c and 2c + 1. Directions, turns and sides are those of one who leaves by it."""

    # The last point, and the mean tangent of the last few
    x: Lanes
    y: Lanes
    tx: Lanes
    ty: Lanes
    # As in `Arc`
    arc_x: Lanes
    arc_y: Lanes
    arc_tx: Lanes
    arc_ty: Lanes
    curvature: Lanes
    misfit: Lanes
    span: Lanes
    # Of the whole curve
    length: Lanes
    turning: Lanes
    belief: Lanes
    # Of the last few fragments
    tip_belief: Lanes
    strength: Lanes
    width: Lanes


END, END_SIZE = np.dtype([(name, np.float32) for name in End._fields]), len(End._fields)
_FIRST_LOOK = End._fields.index("belief")


class Curves(NamedTuple):
    entries: Ints  # curve after curve, each member as 2f if fragment f runs forward and 2f + 1 if backward
    joints: Floats  # per member, the logit of the link that leads into it
    starts: Ints  # curve c is the members from starts[c] up to starts[c + 1]
    closed: Bools
    sizes: Ints  # in points

    @staticmethod
    def singles(fragments: Fragments, which: Ints) -> "Curves":
        count = len(which)
        joints, closed = np.zeros(count, np.float32), np.zeros(count, np.bool_)
        return Curves(2 * which, joints, np.arange(count + 1), closed, fragments.sizes()[which])

    @property
    def total(self) -> int:
        return len(self.closed)

    def per_member(self, values: Array) -> Array:
        return values.repeat(self.starts[1:] - self.starts[:-1])

    def joined(self, other: "Curves") -> "Curves":
        shifted = other._replace(starts=other.starts[1:] + self.starts[-1])
        return Curves._make(map(np.concatenate, zip(self, shifted, strict=True)))

    def openings(self, fragments: Fragments) -> Floats:
        """The distance in px between each curve's two ends."""
        sides = np.stack([self.entries[self.starts[:-1]], self.entries[self.starts[1:] - 1] ^ 1])
        first, last = fragments.points.xy[fragments.starts[(sides + 1) >> 1] - (sides & 1)]
        return np.hypot(*(last - first).T)

    def taken(self, which: Ints) -> "Curves":
        members, starts = np.empty(len(self.entries), np.int64), np.zeros(len(which) + 1, np.int64)
        members = members[: _list_members(self.starts, which, members, starts)]
        return Curves(
            self.entries[members], self.joints[members], starts, self.closed[which], self.sizes[which]
        )


class Paths(NamedTuple):
    """The points of curves, in order."""

    xy: Floats
    tangent: Floats  # pointing forward
    point: Ints  # the index among the fragments' points
    starts: Ints


class Looks(NamedTuple):
    """What the fragment network made of each fragment."""

    belief: Floats  # the chance that it lies on a contour
    summary: Floats  # fragments x SUMMARY
    sides: Floats  # fragments x 2 x SIDE_SIZE
    crowd: Floats  # from `standing.crowd_maps`


class Ends(NamedTuple):
    shape: Array  # of END
    sides: Floats  # ends x 2 x SIDE_SIZE
    exits: Ints  # the last fragment: 2f + 1 if it runs towards this end, and else 2f


def unroll(fragments: Fragments, curves: Curves, first: int, stop: int) -> Paths:
    """Of the curves from `first` up to `stop`."""
    room = curves.sizes[first:stop].sum()
    xy, tangent = np.empty((2, room, 2), np.float32)
    paths = Paths(xy, tangent, np.empty(room, np.int32), np.zeros(stop - first + 1, np.int64))
    _unroll(fragments, curves, first, paths)
    return paths


def describe_ends(fragments: Fragments, looks: Looks, curves: Curves, belief: Floats) -> Ends:
    """Of open curves. `belief` is each one's chance of being a contour."""
    count = 2 * curves.total
    ends = Ends(np.empty(count, END), np.empty((count, 2, SIDE_SIZE), np.float32), np.empty(count, np.int64))
    ends.exits[::2], ends.exits[1::2] = (
        curves.entries[curves.starts[:-1]],
        curves.entries[curves.starts[1:] - 1] ^ 1,
    )

    def describe(first: int, stop: int) -> None:
        _end_shapes(unroll(fragments, curves, first, stop), ends.shape[2 * first : 2 * stop])
        _end_looks(fragments, looks, curves, belief, first, stop, ends)

    in_chunks(curves.total, describe, _CURVES_AT_ONCE)
    return ends


def grid_shape(extent: tuple[float, float], cell: float) -> tuple[int, int]:
    """Rows and columns, each a power of two, of a grid whose indices wrap round if it cannot cover all."""
    columns, rows = (1 << int(side / cell + _SPARE_CELLS).bit_length() for side in extent)
    while rows * columns > _MOST_CELLS:
        rows, columns = (rows // 2, columns) if rows > columns else (rows, columns // 2)
    return rows, columns


@borrowing_kernel
def _list_members(starts: Ints, which: Ints, members: Ints, new_starts: Ints) -> int:
    count = 0
    for k in range(len(which)):
        for member in range(starts[which[k]], starts[which[k] + 1]):
            members[count] = member
            count += 1
        new_starts[k + 1] = count
    return count


@borrowing_kernel
def _unroll(fragments: Fragments, curves: Curves, first: int, paths: Paths) -> None:
    xy, tangent = fragments.points.xy, fragments.points.tangent
    k = 0
    for curve in range(len(paths.starts) - 1):
        for member in range(curves.starts[first + curve], curves.starts[first + curve + 1]):
            f, backward = curves.entries[member] >> 1, curves.entries[member] & 1
            step = 1 - 2 * backward
            i = fragments.starts[f + backward] - backward
            for _ in range(fragments.starts[f + 1] - fragments.starts[f]):
                (x, y), (tx, ty) = pair(xy, i), pair(tangent, i)
                paths.xy[k, 0], paths.xy[k, 1], paths.point[k] = x, y, i
                paths.tangent[k, 0], paths.tangent[k, 1] = step * tx, step * ty
                i, k = i + step, k + 1
        paths.starts[curve + 1] = k


@borrowing_kernel
def _end_shapes(paths: Paths, shapes: Array) -> None:
    xy, tangent = paths.xy, paths.tangent
    for curve in range(len(paths.starts) - 1):
        start, size = paths.starts[curve], paths.starts[curve + 1] - paths.starts[curve]
        length, turning = 1.0, 0.0
        for i in range(start + 1, start + size):
            (ax, ay), (bx, by) = pair(tangent, i - 1), pair(tangent, i)
            length, turning = length + step_between(xy, i - 1, i), turning + ax * by - ay * bx
        for side in range(2):
            end, inward, tip = shapes[2 * curve + side], 1 - 2 * side, start + side * (size - 1)
            tx = ty = 0.0
            bent = 0
            for k in range(size):
                (dx, dy), (ux, uy) = offset(xy, tip, tip + inward * k), pair(tangent, tip + inward * k)
                if dx * dx + dy * dy > _TIP * _TIP:
                    break
                tx, ty = tx - inward * ux, ty - inward * uy
                bent = k if dx * dx + dy * dy < _BENT_TIP * _BENT_TIP else bent
            end.x, end.y = pair(xy, tip)
            end.tx, end.ty = tx / (norm(tx, ty) + 1e-9), ty / (norm(tx, ty) + 1e-9)
            bent = min(bent, size // _POINTS_PER_BENT)
            arc = fit_tip(xy, tangent, tip, inward, size, bent, TANGENT_LEVER, GOOD_FIT)
            end.arc_x, end.arc_y, end.arc_tx, end.arc_ty, end.curvature, end.misfit, end.span = arc
            end.length, end.turning = length, -inward * turning


@borrowing_kernel
def _end_looks(
    fragments: Fragments, looks: Looks, curves: Curves, belief: Floats, first: int, stop: int, ends: Ends
) -> None:
    """Means over the fragments that hold each end's last `_TIP_POINTS`."""
    points = fragments.points
    for index in range(2 * first, 2 * stop, LANES):
        end = batch(index, 2 * stop)
        curve, at_last = end >> 1, end & 1
        start, last = gather(curves.starts, curve), gather(curves.starts, curve + 1) - 1
        left, right, tip, total = zeros(SIDE_SIZE), zeros(SIDE_SIZE), zeros(3), filled(0)
        for k in range(_TIP_POINTS):
            wanted = (start + k <= last) & (total < _TIP_POINTS)
            if not as_bits(wanted):
                break
            entry = gather(curves.entries, where(at_last > 0, max(last - k, start), min(start + k, last)))
            f, facing = entry >> 1, entry ^ at_last ^ 1
            begin = gather(fragments.starts, f)
            size = wanted * (gather(fragments.starts, f + 1) - begin)
            middle = begin + (size >> 1)
            look = gather(looks.belief, f), gather(points.strength, middle), gather(points.width, middle)
            left = add_scaled(left, size, gather_run(looks.sides, facing, 0, SIDE_SIZE))
            right = add_scaled(right, size, gather_run(looks.sides, facing ^ 1, 0, SIDE_SIZE))
            tip, total = add_scaled(tip, size, look), total + size
        scatter_run(ends.sides, 2 * end, 0, add_scaled(zeros(SIDE_SIZE), 1 / total, left))
        scatter_run(ends.sides, 2 * end + 1, 0, add_scaled(zeros(SIDE_SIZE), 1 / total, right))
        tip_belief, strength, width = add_scaled(zeros(3), 1 / total, tip)
        scatter_run(ends.shape, end, _FIRST_LOOK, (gather(belief, curve), tip_belief, strength, width))
