"""What the networks are told about a whole curve: its shape, its sides, and the contours around it."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from grouping._jit import borrowing_kernel, subroutine
from grouping._runs import add_scaled, gather_run, pair, zeros
from grouping._typing import Floats, Ints
from grouping._vectors import LANES, Lanes, batch, filled, gather, greatest, store, where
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
from grouping.contours.curves import Curves, Looks, grid_shape
from grouping.contours.fragments import Fragments
from grouping.contours.links import MOST_TURNING
from grouping.contours.network import SUMMARY, Features, soft
from grouping.edges.points import norm, turn_between

_OWN_TRAITS = 38
CURVE_TRAITS = _OWN_TRAITS + SUMMARY

_CROWD_CELL = 4  # px
_CROWD_MARGIN = 4  # cells before the first that the picture covers
_CROWD_WINDOWS = (3, 13, 61)  # cells
_CELL, _PATCH, _NEIGHBOURHOOD, _DISTRICT = range(4)  # the crowd maps: the cells, and their means over those
_CLOSE, _BESIDE = 5.0, 12.0  # px to each side of a curve: where a double of it would lie, and a texture
_AHEAD = 9.0  # px beyond an end, where it may meet another contour
_LONGEST = 1000.0  # px; the networks have seen few longer curves
_NO_JOINT = 8.0  # the logit of the weakest link of a curve that has none
_HALF_LOOP = 3.0  # radians of turning, at which a curve has a clear inside


class _Course(NamedTuple):
    """How a curve runs, judged from the ends of its members."""

    length: Lanes  # px, gaps included
    gaps: Lanes
    widest_gap: Lanes
    opening: Lanes  # px between its ends
    area: Lanes  # signed
    turning: Lanes  # radians, signed
    winding: Lanes  # the same without signs
    sharpest: Lanes
    crowd_behind: Lanes  # just beyond each end
    crowd_ahead: Lanes


def crowd_maps(evidence: Evidence, belief: Floats) -> Floats:
    """The expected number of contour points in each cell, and its means over `_CROWD_WINDOWS`."""
    crowd = np.zeros((1 + len(_CROWD_WINDOWS), *grid_shape(evidence.extent, _CROWD_CELL)), np.float32)
    _gather_crowd(evidence.fragments, belief, crowd[0])
    for window, blurred in zip(_CROWD_WINDOWS, crowd[1:], strict=True):
        cv2.blur(crowd[0], (window, window), dst=blurred)
    return crowd


def curve_features(evidence: Evidence, looks: Looks, curves: Curves, earlier: Floats) -> Features:
    """`earlier` is each fragment's belief after the pass before."""
    return Features(
        curves.total,
        CURVE_TRAITS,
        lambda first, blocks: _curve_traits(evidence.fragments, looks, curves, earlier, first, blocks),
    )


@borrowing_kernel
def _gather_crowd(fragments: Fragments, belief: Floats, crowd: Floats) -> None:
    """The expected number of contour points in each cell."""
    xy, (rows, columns) = fragments.points.xy, crowd.shape
    for f in range(len(belief)):
        if belief[f] > 0:
            for i in range(fragments.starts[f], fragments.starts[f + 1]):
                x, y = pair(xy, i)
                row, column = int(y / _CROWD_CELL + _CROWD_MARGIN), int(x / _CROWD_CELL + _CROWD_MARGIN)
                crowd[row & (rows - 1), column & (columns - 1)] += belief[f]


@subroutine
def _crowd_near(crowd: Floats, level: Lanes, x: Lanes, y: Lanes) -> Lanes:
    _, rows, columns = crowd.shape
    row, column = int(y / _CROWD_CELL + _CROWD_MARGIN), int(x / _CROWD_CELL + _CROWD_MARGIN)
    return gather(crowd, level * rows + (row & (rows - 1)), column & (columns - 1))


@subroutine
def _way_in(fragments: Fragments, entry: Lanes) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """The point at which a member is entered, and the direction there."""
    i, sign = gather(fragments.starts, (entry + 1) >> 1) - (entry & 1), 1 - 2 * (entry & 1)
    x, y = gather_run(fragments.points.xy, i, 0, 2)
    tx, ty = gather_run(fragments.points.tangent, i, 0, 2)
    return x, y, sign * tx, sign * ty


@subroutine
def _follow(
    fragments: Fragments, crowd: Floats, entries: Ints, start: Lanes, last: Lanes, closed: Lanes
) -> _Course:
    """A closed curve is entered from its last member, an open one from its own first point."""
    x, y, tx, ty = _way_in(fragments, where(closed, gather(entries, last) ^ 1, gather(entries, start)))
    x0, y0, tx, ty = x, y, where(closed, -tx, tx), where(closed, -ty, ty)
    behind = _crowd_near(crowd, filled(_PATCH), x - _AHEAD * tx, y - _AHEAD * ty)
    seen, gaps, widest_gap, area, turning, winding, sharpest = zeros(7)
    for k in range(greatest(last - start) + 1):
        entry, inside = gather(entries, min(start + k, last)), start + k <= last
        for leaving in range(2):
            to_x, to_y, to_tx, to_ty = _way_in(fragments, entry ^ leaving)
            onward = to_x, to_y, to_tx * (1 - 2 * leaving), to_ty * (1 - 2 * leaving)
            to_x, to_y, to_tx, to_ty = where(inside, onward, (x, y, tx, ty))
            turn, step = turn_between(tx, ty, to_tx, to_ty), norm(to_x - x, to_y - y)
            turning, winding, sharpest = turning + turn, winding + abs(turn), max(sharpest, abs(turn))
            area += ((x - x0) * (to_y - y) - (y - y0) * (to_x - x)) / 2
            if leaving:
                seen += step + inside
            else:
                gaps, widest_gap = gaps + max(step - 1, 0), max(widest_gap, step)
            x, y, tx, ty = to_x, to_y, to_tx, to_ty
    ahead = _crowd_near(crowd, filled(_PATCH), x + _AHEAD * tx, y + _AHEAD * ty)
    return _Course(
        seen + gaps, gaps, widest_gap, norm(x - x0, y - y0), area, turning, winding, sharpest, behind, ahead
    )


@subroutine
def _crowd_around(crowd: Floats, x: Lanes, y: Lanes, nx: Lanes, ny: Lanes) -> tuple[Lanes, ...]:
    """Close by on the side (nx, ny) and on the other, the same farther out, and ever more widely."""
    return (
        _crowd_near(crowd, filled(_CELL), x + _CLOSE * nx, y + _CLOSE * ny),
        _crowd_near(crowd, filled(_CELL), x - _CLOSE * nx, y - _CLOSE * ny),
        _crowd_near(crowd, filled(_PATCH), x + _BESIDE * nx, y + _BESIDE * ny),
        _crowd_near(crowd, filled(_PATCH), x - _BESIDE * nx, y - _BESIDE * ny),
        _crowd_near(crowd, filled(_NEIGHBOURHOOD), x, y),
        _crowd_near(crowd, filled(_DISTRICT), x, y),
    )


@borrowing_kernel
def _curve_traits(
    fragments: Fragments, looks: Looks, curves: Curves, earlier: Floats, first: int, blocks: Floats
) -> None:
    points = fragments.points
    for block in range(len(blocks)):
        curve = batch(first + block * LANES, len(curves.closed))
        start, last = gather(curves.starts, curve), gather(curves.starts, curve + 1) - 1
        closed, size = gather(curves.closed, curve) > 0, gather(curves.sizes, curve)
        # Means over the curve's points
        means, crowds, steps, summary = zeros(3), zeros(6), zeros(SIDE_SIZE), zeros(SUMMARY)
        best, worst, joints, weakest_joint = filled(0.0), filled(1.0), filled(0.0), filled(_NO_JOINT)
        for k in range(greatest(last - start) + 1):
            member, inside = min(start + k, last), start + k <= last
            entry, joint = gather(curves.entries, member), gather(curves.joints, member)
            f, sign = entry >> 1, 1 - 2 * (entry & 1)
            begin, end = gather(fragments.starts, f), gather(fragments.starts, f + 1)
            share, middle, own = inside * (end - begin) / size, (begin + end) >> 1, gather(looks.belief, f)
            x, y = gather_run(points.xy, middle, 0, 2)
            tx, ty = gather_run(points.tangent, middle, 0, 2)
            means = add_scaled(means, share, (own, gather(earlier, f), gather(points.strength, middle)))
            crowds = add_scaled(crowds, share, _crowd_around(looks.crowd, x, y, sign * ty, -(sign * tx)))
            left = gather_run(looks.sides, 2 * f + LEFT, 0, SIDE_SIZE)
            step = add_scaled(left, -1.0, gather_run(looks.sides, 2 * f + RIGHT, 0, SIDE_SIZE))
            steps = add_scaled(steps, sign * share, step)
            summary = add_scaled(summary, share, gather_run(looks.summary, f, 0, SUMMARY))
            best, worst = max(best, own), min(worst, own)
            joined = inside & (closed | (k > 0))
            joints, weakest_joint = (
                joints + joined * joint,
                min(weakest_joint, where(joined, joint, _NO_JOINT)),
            )
        belief, before, strength = means
        close_left, close_right, on_left, on_right, around, district = crowds
        course, polarity = (
            _follow(fragments, looks.crowd, curves.entries, start, last, closed),
            math.copysign(1.0, steps[NEAR]),
        )
        traits = (
            # Size and shape
            soft(soft(min(course.length, _LONGEST))),
            soft(soft(min(size, _LONGEST))),
            soft(soft(min(belief * size, _LONGEST))),
            closed,
            course.gaps / course.length,
            soft(course.widest_gap),
            course.opening / course.length,
            soft(abs(course.area)) / course.length,
            min(abs(course.turning), MOST_TURNING),
            soft((course.winding - abs(course.turning)) / course.length),
            soft(course.winding / course.length),
            course.sharpest,
            # What was believed of its parts, and of the links between them
            belief,
            soft(belief),
            soft(before),
            best,
            worst,
            joints / max(last - start + closed, 1),
            weakest_joint,
            # The steps from side to side, which cancel out unless they keep their sign along the curve
            soft(strength),
            soft(steps[NEAR] * polarity),
            soft(steps[FAR] * polarity),
            soft(steps[WIDE] * polarity),
            soft(norm(steps[FAR + 1], steps[FAR + 2])),
            soft(norm(steps[WIDE + 1], steps[WIDE + 2])),
            abs(steps[SIDE_BUSY]),
            abs(steps[SIDE_GRAIN]),
            abs(steps[SIDE_FLOW]),
            steps[SIDE_BUSY] * polarity,
            soft(steps[NEAR]) * min(max(course.turning, -_HALF_LOOP), _HALF_LOOP),
            # The other contours around it
            soft(min(close_left, close_right)),
            soft(max(close_left, close_right)),
            soft(min(on_left, on_right)),
            soft(max(on_left, on_right)),
            soft(around),
            soft(district),
            soft(min(course.crowd_ahead, course.crowd_behind) * (1 - closed)),
            soft(max(course.crowd_ahead, course.crowd_behind) * (1 - closed)),
        )
        store(blocks, (block, 0), traits)
        store(blocks, (block, _OWN_TRAITS), summary)
