"""What the networks are told about a whole curve: its shape, its sides, and the contours around it."""

import cv2
import numpy as np

from grouping._jit import borrowing_kernel
from grouping._typing import Floats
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
from grouping.contours.network import SUMMARY, Features, soft
from grouping.edges.points import norm, turn_between

_OWN_TRAITS = 38
CURVE_TRAITS = _OWN_TRAITS + SUMMARY

_CROWD_CELL = 4  # px
_CROWD_WINDOWS = (3, 13, 61)  # cells
_CELL, _PATCH, _NEIGHBOURHOOD, _DISTRICT = range(4)  # the crowd maps: the cells, and their means over those
_CLOSE, _BESIDE = 5.0, 12.0  # px to each side of a curve: where a double of it would lie, and a texture
_AHEAD = 9.0  # px beyond an end, where it may meet another contour
_LONGEST = 1000.0  # px; the networks have seen few longer curves
_NO_JOINT = 8.0  # the logit of the weakest link of a curve that has none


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
        belief = best = before = joints = strength = 0.0
        left = right = close_left = close_right = around = district = 0.0
        for slot in range(SIDE_SIZE):
            steps[slot] = 0
        worst, weakest_joint = 1.0, _NO_JOINT
        # A closed curve is entered from its last member, an open one from its own first point.
        entry = curves.entries[stop - 1] ^ 1 if closed else curves.entries[start]
        i = fragments.starts[(entry >> 1) + (entry & 1)] - (entry & 1)
        sign = (1 - 2.0 * (entry & 1)) * (-1 if closed else 1)
        x, y, tx, ty = 1.0 * xy[i, 0], 1.0 * xy[i, 1], sign * tangent[i, 0], sign * tangent[i, 1]
        x0, y0 = x, y
        behind = _crowd_near(crowd, _PATCH, x - _AHEAD * tx, y - _AHEAD * ty)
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
                joints += curves.joints[member]
                weakest_joint = min(weakest_joint, curves.joints[member])
            i = fragments.starts[f] + size // 2
            px, py, nx, ny = 1.0 * xy[i, 0], 1.0 * xy[i, 1], sign * tangent[i, 1], -sign * tangent[i, 0]
            left += size * _crowd_near(crowd, _PATCH, px + _BESIDE * nx, py + _BESIDE * ny)
            right += size * _crowd_near(crowd, _PATCH, px - _BESIDE * nx, py - _BESIDE * ny)
            close_left += size * _crowd_near(crowd, _CELL, px + _CLOSE * nx, py + _CLOSE * ny)
            close_right += size * _crowd_near(crowd, _CELL, px - _CLOSE * nx, py - _CLOSE * ny)
            around += size * _crowd_near(crowd, _NEIGHBOURHOOD, px, py)
            district += size * _crowd_near(crowd, _DISTRICT, px, py)
            points, strength = points + size, strength + size * fragments.points.strength[i]
            belief, before = belief + size * looks.belief[f], before + size * earlier[f]
            best, worst = max(best, looks.belief[f]), min(worst, looks.belief[f])
            for slot in range(SIDE_SIZE):
                steps[slot] += sign * size * (sides[f, LEFT, slot] - sides[f, RIGHT, slot])
            for k in range(SUMMARY):
                rows[row, _OWN_TRAITS + k] += np.float32(size) * looks.summary[f, k]
        ahead = _crowd_near(crowd, _PATCH, x + _AHEAD * tx, y + _AHEAD * ty)
        length, polarity = seen + gaps, np.copysign(1 / points, steps[NEAR])
        traits = (
            # Size and shape
            soft(soft(min(length, _LONGEST))),
            soft(soft(min(points, _LONGEST))),
            soft(soft(min(belief, _LONGEST))),
            1.0 * closed,
            gaps / length,
            soft(widest_gap),
            norm(x - x0, y - y0) / length,
            soft(abs(area)) / length,
            min(abs(turning), 7.0),
            soft((winding - abs(turning)) / length),
            soft(winding / length),
            sharpest,
            # What was believed of its parts, and of the links between them
            belief / points,
            soft(belief / points),
            soft(before / points),
            best,
            worst,
            joints / max(stop - start - 1 + closed, 1),
            weakest_joint,
            # The steps from side to side, which cancel out unless they keep their sign along the curve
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
            # The other contours around it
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
