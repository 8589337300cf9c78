"""Curves, which are runs of fragments: their points, their two ends, and their features."""

from typing import NamedTuple

import cv2
import numpy as np

from grouping._jit import borrowing_kernel
from grouping._typing import Array, Bools, Floats, Ints
from grouping.contours.appearance import (
    FAR,
    LEFT,
    NEAR,
    RIGHT,
    SIDE_BUSY,
    SIDE_FLOW,
    SIDE_GRAIN,
    SIDE_SIZE,
    WIDE,
    Evidence,
)
from grouping.contours.arcs import GOOD_FIT, TANGENT_LEVER, fit_tip
from grouping.contours.fragments import Fragments
from grouping.contours.network import SUMMARY, Features, in_chunks, soft
from grouping.edges.points import norm, turn_between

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
_OWN_TRAITS = 38
CURVE_TRAITS = _OWN_TRAITS + SUMMARY

_TIP = 4.5  # px over which the last tangent is averaged
_BENT_TIP = 2.5  # px that a junction bends
_TIP_POINTS = 20  # over which an end's look is averaged
_CROWD_CELL = 4  # px
_CLOSE_REACH = 5.0
_CROWD_REACH = 12.0  # px to each side of a curve, and ahead of its ends
_CROWD_WINDOWS = (3, 13, 61)  # cells: the neighbourhood, and the district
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
    crowd: Floats  # from `crowd_maps`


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


def crowd_maps(evidence: Evidence, belief: Floats) -> Floats:
    """The expected number of contour points in each cell, and its means over `_CROWD_WINDOWS`."""
    crowd = np.zeros((1 + len(_CROWD_WINDOWS), *grid_shape(evidence.extent, _CROWD_CELL)), np.float32)
    _gather_crowd(evidence.fragments, belief, crowd[0])
    for window, blurred in zip(_CROWD_WINDOWS, crowd[1:], strict=True):
        cv2.blur(crowd[0], (window, window), dst=blurred)
    return crowd


def curve_features(evidence: Evidence, looks: Looks, curves: Curves, earlier: Floats) -> Features:
    """`earlier` is each fragment's belief after the pass before."""

    def fill(first: int, rows: Floats) -> None:
        _curve_traits(
            evidence.fragments, looks, curves, earlier, looks.crowd, np.empty(SIDE_SIZE), first, rows
        )

    return Features(curves.total, CURVE_TRAITS, fill)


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


@borrowing_kernel
def _crowd_cell(x: float, y: float, rows: int, columns: int) -> tuple[int, int]:
    return int(y / _CROWD_CELL + 4) & (rows - 1), int(x / _CROWD_CELL + 4) & (columns - 1)


@borrowing_kernel
def _gather_crowd(fragments: Fragments, belief: Floats, crowd: Floats) -> None:
    """The expected number of contour points in each cell."""
    xy = fragments.points.xy
    for f in range(len(belief)):
        if belief[f] > 0:
            for i in range(fragments.starts[f], fragments.starts[f + 1]):
                crowd[_crowd_cell(1.0 * xy[i, 0], 1.0 * xy[i, 1], crowd.shape[0], crowd.shape[1])] += belief[
                    f
                ]


@borrowing_kernel
def _crowd_near(crowd: Floats, level: int, x: float, y: float) -> float:
    row, column = _crowd_cell(x, y, crowd.shape[1], crowd.shape[2])
    return 1.0 * crowd[level, row, column]


@borrowing_kernel
def _curve_traits(
    fragments: Fragments,
    looks: Looks,
    curves: Curves,
    earlier: Floats,
    crowd: Floats,
    steps: Floats,
    first: int,
    rows: Floats,
) -> None:
    xy, tangent, sides = fragments.points.xy, fragments.points.tangent, looks.sides
    for row in range(len(rows)):
        curve = first + row
        start, stop, closed = curves.starts[curve], curves.starts[curve + 1], curves.closed[curve]
        for k in range(SUMMARY):
            rows[row, _OWN_TRAITS + k] = 0
        points = seen = gaps = widest_gap = turning = winding = sharpest = area = 0.0
        belief = best = before = joints = strength = left = right = around = district = 0.0
        for slot in range(SIDE_SIZE):
            steps[slot] = 0
        close_left = close_right = 0.0
        worst, weakest_joint = 1.0, 8.0
        # A closed curve is entered from its last member, an open one from its own first point.
        entry = curves.entries[stop - 1] ^ 1 if closed else curves.entries[start]
        i = fragments.starts[(entry >> 1) + (entry & 1)] - (entry & 1)
        sign = (1 - 2.0 * (entry & 1)) * (-1 if closed else 1)
        x, y, tx, ty = 1.0 * xy[i, 0], 1.0 * xy[i, 1], sign * tangent[i, 0], sign * tangent[i, 1]
        x0, y0 = x, y
        behind = _crowd_near(crowd, 1, x - 9 * tx, y - 9 * ty)
        for member in range(start, stop):
            f, backward = curves.entries[member] >> 1, curves.entries[member] & 1
            size, sign = fragments.starts[f + 1] - fragments.starts[f], 1 - 2.0 * backward
            for leaving in range(2):
                i = fragments.starts[f + (backward ^ leaving)] - (backward ^ leaving)
                dx, dy = xy[i, 0] - x, xy[i, 1] - y
                turn, step = turn_between(tx, ty, sign * tangent[i, 0], sign * tangent[i, 1]), norm(dx, dy)
                turning, winding, sharpest = turning + turn, winding + abs(turn), max(sharpest, abs(turn))
                area += ((x - x0) * dy - (y - y0) * dx) / 2
                if leaving:
                    seen += step + 1
                else:
                    gaps, widest_gap = gaps + max(step - 1, 0.0), max(widest_gap, step)
                x, y, tx, ty = x + dx, y + dy, sign * tangent[i, 0], sign * tangent[i, 1]
            if closed or member > start:
                joints, weakest_joint = (
                    joints + curves.joints[member],
                    min(weakest_joint, curves.joints[member]),
                )
            i = fragments.starts[f] + size // 2
            across_x, across_y = _CROWD_REACH * sign * tangent[i, 1], -_CROWD_REACH * sign * tangent[i, 0]
            left += size * _crowd_near(crowd, 1, xy[i, 0] + across_x, xy[i, 1] + across_y)
            right += size * _crowd_near(crowd, 1, xy[i, 0] - across_x, xy[i, 1] - across_y)
            close_left += size * _crowd_near(
                crowd,
                0,
                xy[i, 0] + across_x * (_CLOSE_REACH / _CROWD_REACH),
                xy[i, 1] + across_y * (_CLOSE_REACH / _CROWD_REACH),
            )
            close_right += size * _crowd_near(
                crowd,
                0,
                xy[i, 0] - across_x * (_CLOSE_REACH / _CROWD_REACH),
                xy[i, 1] - across_y * (_CLOSE_REACH / _CROWD_REACH),
            )
            around += size * _crowd_near(crowd, 2, 1.0 * xy[i, 0], 1.0 * xy[i, 1])
            district += size * _crowd_near(crowd, 3, 1.0 * xy[i, 0], 1.0 * xy[i, 1])
            points, strength = points + size, strength + size * fragments.points.strength[i]
            belief, before = belief + size * looks.belief[f], before + size * earlier[f]
            best, worst = max(best, looks.belief[f]), min(worst, looks.belief[f])
            for slot in range(SIDE_SIZE):
                steps[slot] += sign * size * (sides[f, LEFT, slot] - sides[f, RIGHT, slot])
            for k in range(SUMMARY):
                rows[row, _OWN_TRAITS + k] += np.float32(size) * looks.summary[f, k]
        ahead = _crowd_near(crowd, 1, x + 9 * tx, y + 9 * ty)
        length, polarity = seen + gaps, np.copysign(1 / points, steps[NEAR])
        traits = (
            soft(soft(min(length, 1000.0))),
            soft(soft(min(points, 1000.0))),
            soft(soft(min(belief, 1000.0))),
            1.0 * closed,
            gaps / length,
            soft(widest_gap),
            norm(x - x0, y - y0) / length,
            soft(abs(area)) / length,
            min(abs(turning), 7.0),
            soft((winding - abs(turning)) / length),
            soft(winding / length),
            sharpest,
            belief / points,
            soft(belief / points),
            soft(before / points),
            best,
            worst,
            joints / max(stop - start - 1 + closed, 1),
            weakest_joint,
            soft(strength / points),
            soft(steps[NEAR] * polarity),
            soft(steps[FAR] * polarity),
            soft(steps[WIDE] * polarity),
            soft(norm(steps[FAR + 1], steps[FAR + 2]) / points),
            soft(norm(steps[WIDE + 1], steps[WIDE + 2]) / points),
            abs(steps[SIDE_BUSY]) / points,
            abs(steps[SIDE_GRAIN]) / points,
            abs(steps[SIDE_FLOW]) / points,
            steps[SIDE_BUSY] * polarity,
            soft(steps[NEAR] / points) * min(max(turning, -3.0), 3.0),
            soft(min(close_left, close_right) / points),
            soft(max(close_left, close_right) / points),
            soft(min(left, right) / points),
            soft(max(left, right) / points),
            soft(around / points),
            soft(district / points),
            soft(min(ahead, behind) * (1 - closed)),
            soft(max(ahead, behind) * (1 - closed)),
        )
        for k in range(_OWN_TRAITS):
            rows[row, k] = traits[k]
        for k in range(SUMMARY):
            rows[row, _OWN_TRAITS + k] /= np.float32(points)
