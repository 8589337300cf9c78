"""Curves, which are runs of fragments: their points and their two ends."""

from typing import NamedTuple

import numpy as np

from grouping._jit import borrowing_kernel
from grouping._typing import Array, Bools, Floats, Ints
from grouping.contours.appearance import (
    SIDE_SIZE,
)
from grouping.contours.arcs import GOOD_FIT, TANGENT_LEVER, fit_tip
from grouping.contours.fragments import Fragments
from grouping.contours.network import in_chunks
from grouping.edges.points import norm

# Curve c has the ends 2c and 2c + 1. Directions, turns and sides are those of one who leaves by the end.
END = np.dtype(
    [
        (name, np.float64)
        for name in (
            *("x", "y", "tx", "ty"),  # the last point, and the mean tangent of the last few
            *("arc_x", "arc_y", "arc_tx", "arc_ty", "curvature", "misfit", "span"),  # as in `Arc`
            *("length", "turning", "belief"),  # of the whole curve
            *("tip_belief", "strength", "width"),  # of the last few fragments
            "exit",  # the last fragment: 2f + 1 if it runs towards this end, and else 2f
        )
    ]
)

_TIP = 4.5  # px over which the last tangent is averaged
_BENT_TIP = 2.5  # px that a junction bends
_TIP_POINTS = 20  # over which an end's look is averaged
_MOST_CELLS = 1 << 22


class Curves(NamedTuple):
    entries: Ints  # curve after curve, each member as 2f if fragment f runs forward and 2f + 1 if backward
    starts: Ints  # curve c is the members from starts[c] up to starts[c + 1]
    closed: Bools
    joints: Floats  # per member, the logit of the link that leads into it

    @staticmethod
    def singles(fragments: Ints) -> "Curves":
        count = len(fragments)
        return Curves(
            2 * fragments, np.arange(count + 1), np.zeros(count, np.bool_), np.zeros(count, np.float32)
        )

    @property
    def total(self) -> int:
        return len(self.closed)

    def per_member(self, values: Array) -> Array:
        return np.repeat(values, self.starts[1:] - self.starts[:-1])

    def joined(self, other: "Curves") -> "Curves":
        shifted = other._replace(starts=other.starts[1:] + self.starts[-1])
        return Curves._make(map(np.concatenate, zip(self, shifted, strict=True)))

    def sizes(self, fragments: Fragments) -> Ints:
        """In points."""
        members = self.entries >> 1
        return np.add.reduceat(fragments.starts[members + 1] - fragments.starts[members], self.starts[:-1])

    def openings(self, fragments: Fragments) -> Floats:
        """The distance in px between each curve's two ends."""
        sides = np.stack([self.entries[self.starts[:-1]], self.entries[self.starts[1:] - 1] ^ 1])
        first, last = fragments.points.xy[fragments.starts[(sides + 1) >> 1] - (sides & 1)]
        return np.hypot(*(last - first).T)

    def taken(self, which: Ints) -> "Curves":
        sizes = self.starts[which + 1] - self.starts[which]
        starts = np.concatenate([[0], np.cumsum(sizes)])
        members = np.repeat(self.starts[which] - starts[:-1], sizes) + np.arange(starts[-1])
        return Curves(self.entries[members], starts, self.closed[which], self.joints[members])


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


def unroll(fragments: Fragments, curves: Curves) -> Paths:
    room = len(fragments.source)
    xy, tangent = np.empty((2, room, 2), np.float32)
    paths = Paths(xy, tangent, np.empty(room, np.int32), np.zeros(curves.total + 1, np.int64))
    _unroll(fragments, curves, paths)
    used = paths.starts[-1]
    return Paths(xy[:used], tangent[:used], paths.point[:used], paths.starts)


def describe_ends(fragments: Fragments, looks: Looks, curves: Curves, belief: Floats) -> Ends:
    """Of open curves. `belief` is each one's chance of being a contour."""
    paths = unroll(fragments, curves)
    ends = Ends(np.empty(2 * curves.total, END), np.zeros((2 * curves.total, 2, SIDE_SIZE), np.float32))

    def describe(first: int, stop: int) -> None:
        _end_shapes(paths, first, stop, ends.shape)
        _end_looks(fragments, looks, curves, belief, first, stop, ends)

    in_chunks(curves.total, describe)
    return ends


def grid_shape(extent: tuple[float, float], cell: float) -> tuple[int, int]:
    """Rows and columns, each a power of two, of a grid whose indices wrap round if it cannot cover all."""
    columns, rows = (1 << int(side / cell + 8).bit_length() for side in extent)
    while rows * columns > _MOST_CELLS:
        rows, columns = (rows // 2, columns) if rows > columns else (rows, columns // 2)
    return rows, columns


@borrowing_kernel
def _unroll(fragments: Fragments, curves: Curves, paths: Paths) -> None:
    xy, tangent = fragments.points.xy, fragments.points.tangent
    k = 0
    for curve in range(len(curves.closed)):
        for member in range(curves.starts[curve], curves.starts[curve + 1]):
            f, backward = curves.entries[member] >> 1, curves.entries[member] & 1
            step = 1 - 2 * backward
            i = fragments.starts[f + backward] - backward
            for _ in range(fragments.starts[f + 1] - fragments.starts[f]):
                paths.xy[k, 0], paths.xy[k, 1], paths.point[k] = xy[i, 0], xy[i, 1], i
                paths.tangent[k, 0], paths.tangent[k, 1] = step * tangent[i, 0], step * tangent[i, 1]
                i, k = i + step, k + 1
        paths.starts[curve + 1] = k


@borrowing_kernel
def _end_shapes(paths: Paths, first: int, stop: int, shapes: Array) -> None:
    xy, tangent = paths.xy, paths.tangent
    for curve in range(first, stop):
        start, size = paths.starts[curve], paths.starts[curve + 1] - paths.starts[curve]
        length, turning = 1.0, 0.0
        for i in range(start + 1, start + size):
            length += np.sqrt((xy[i, 0] - xy[i - 1, 0]) ** 2 + (xy[i, 1] - xy[i - 1, 1]) ** 2)
            turning += tangent[i - 1, 0] * tangent[i, 1] - tangent[i - 1, 1] * tangent[i, 0]
        for side in range(2):
            end, inward, tip = shapes[2 * curve + side], 1 - 2 * side, start + side * (size - 1)
            tx = ty = 0.0
            bent = 0
            for k in range(size):
                i = tip + inward * k
                square = (xy[i, 0] - xy[tip, 0]) ** 2 + (xy[i, 1] - xy[tip, 1]) ** 2
                if square > _TIP**2:
                    break
                tx, ty = tx - inward * tangent[i, 0], ty - inward * tangent[i, 1]
                bent = k if square < _BENT_TIP**2 else bent
            end.x, end.y = xy[tip, 0], xy[tip, 1]
            end.tx, end.ty = tx / (norm(tx, ty) + 1e-9), ty / (norm(tx, ty) + 1e-9)
            arc = fit_tip(xy, tangent, tip, inward, size, min(bent, size // 5), TANGENT_LEVER, GOOD_FIT)
            end.arc_x, end.arc_y, end.arc_tx, end.arc_ty, end.curvature, end.misfit, end.span = arc
            end.length, end.turning = length, -inward * turning


@borrowing_kernel
def _end_looks(
    fragments: Fragments, looks: Looks, curves: Curves, belief: Floats, first: int, stop: int, ends: Ends
) -> None:
    for index in range(2 * first, 2 * stop):
        curve, at_last = index >> 1, index & 1
        start, members = curves.starts[curve], curves.starts[curve + 1] - curves.starts[curve]
        total = tip_belief = strength = width = 0.0
        for k in range(members):
            entry = curves.entries[start + (members - 1 - k if at_last else k)]
            f, swap = entry >> 1, (entry & 1) ^ at_last ^ 1
            size = fragments.starts[f + 1] - fragments.starts[f]
            middle = fragments.starts[f] + size // 2
            total, tip_belief = total + size, tip_belief + size * looks.belief[f]
            strength, width = (
                strength + size * fragments.points.strength[middle],
                width + size * fragments.points.width[middle],
            )
            share = np.float32(size / total)
            for side in range(2):
                for slot in range(SIDE_SIZE):
                    ends.sides[index, side, slot] += share * (
                        looks.sides[f, side ^ swap, slot] - ends.sides[index, side, slot]
                    )
            if total >= _TIP_POINTS:
                break
        end = ends.shape[index]
        end.exit = curves.entries[start + (members - 1) * at_last] ^ at_last
        end.belief, end.tip_belief, end.strength, end.width = (
            belief[curve],
            tip_belief / total,
            strength / total,
            width / total,
        )
