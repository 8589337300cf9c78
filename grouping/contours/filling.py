"""What lies between two points of a curve that are far apart: a corner, an arc or a straight line."""

from typing import cast

import numpy as np

from grouping._jit import borrowing_kernel, subroutine
from grouping._runs import pair
from grouping._typing import Floats
from grouping.contours.arcs import GOOD_FIT, MOST_POINTS, TANGENT_LEVER, Arc, bridge_at, fit_tip, meeting
from grouping.contours.circles import ON_CIRCLE, Circle, along_circle, off_circle
from grouping.edges.points import Points, norm, step_between, turn_between

BREAK = 1.9  # px; a longer step is filled in
GAP = 3.2  # px; a longer step was not seen, and what fills it is marked
LEAST_CORNER = 0.5  # radians
MOST_CORNER = 2.85  # radians; more is the round end of something thin
FLANK_SHARE = 0.35  # of a corner's turn that the bend of its flanks may explain
CORNER_LEVER = 0.5  # px; near a corner the blur turns tangents well before it moves points
_SHORT_GAP = 2 * GAP  # px; a shorter gap is filled straight, or with a corner
_FARTHEST_APEX = 2.5  # gaps from either flank
_LONG_GAP = 14.0  # px
_SLACK_PER_GAP = 0.015  # px of misfit; a long bridge is better aimed by a long, rough fit than by a short one
# Steps along a curve, and a count. Plain literals would compile each callee once for every value.
BACK, ON, NONE = cast(tuple[int, int, int], tuple(np.array([-1, 1, 0])))


@subroutine
def turn_from(tangent: Floats, i: int, j: int) -> float:
    (x, y), (to_x, to_y) = pair(tangent, i), pair(tangent, j)
    return turn_between(x, y, to_x, to_y)


@borrowing_kernel
def smooth_points(points: Points, tip: int, inward: int, last: int) -> int:
    """How many points lie from `tip` towards `last` before the next corner."""
    count = 1
    while count < MOST_POINTS and tip != last:
        if (
            step_between(points.xy, tip, tip + inward) > BREAK
            and abs(turn_from(points.tangent, tip, tip + inward)) > LEAST_CORNER
        ):
            break
        tip, count = tip + inward, count + 1
    return count


@borrowing_kernel
def fill_straight(x: float, y: float, to_x: float, to_y: float, xy: Floats, count: int) -> int:
    """Append the points strictly between two places."""
    pieces = int(norm(to_x - x, to_y - y) + 0.5)
    for k in range(1, pieces):
        xy[count, 0], xy[count, 1] = x + (to_x - x) * k / pieces, y + (to_y - y) * k / pieces
        count += 1
    return count


@subroutine
def fill_gap(
    points: Points, i: int, first: int, last: int, smoothed: bool, circle: Circle, xy: Floats, count: int
) -> int:
    """Append what lies between point i and the next: a corner if both flanks are straight, else an arc."""
    j, path, tangent = i + 1, points.xy, points.tangent
    (x, y), (to_x, to_y) = pair(path, i), pair(path, j)
    dx, dy, gap = to_x - x, to_y - y, step_between(path, i, j)
    if (
        gap > _SHORT_GAP
        and circle[2] > 0
        and max(off_circle(path, i, circle), off_circle(path, j, circle)) < ON_CIRCLE
    ):
        (ax, ay), (bx, by) = along_circle(points, i, circle), along_circle(points, j, circle)
        return _arc(x, y, ax, ay, -bx, -by, dx, dy, xy, count)

    behind, ahead = smooth_points(points, i, BACK, first), smooth_points(points, j, ON, last)
    lever = CORNER_LEVER if smoothed else TANGENT_LEVER
    a = fit_tip(path, tangent, i, BACK, behind, NONE, lever, GOOD_FIT / 2)
    b = fit_tip(path, tangent, j, ON, ahead, NONE, lever, GOOD_FIT / 2)
    # Of a short side, the blur leaves only a point or two. A lone sparse edgel is no side.
    run = _run_to_corner(a, b, dx, dy) if min(behind, ahead) > 2 or (smoothed and gap < _SHORT_GAP) else 0.0
    if run > 0:
        apex_x, apex_y = x + run * a.tx, y + run * a.ty
        count = fill_straight(x, y, apex_x, apex_y, xy, count)
        xy[count, 0], xy[count, 1] = apex_x, apex_y
        return fill_straight(apex_x, apex_y, to_x, to_y, xy, count + 1)
    if gap < _SHORT_GAP:
        return fill_straight(x, y, to_x, to_y, xy, count)
    # Across a wide gap, the long run of a curve tells more than a kink near its tip.
    good = GOOD_FIT + _SLACK_PER_GAP * gap
    a = fit_tip(path, tangent, i, BACK, i - first + 1, NONE, lever, good)
    b = fit_tip(path, tangent, j, ON, last - j + 1, NONE, lever, good)
    return _arc(x, y, a.tx, a.ty, b.tx, b.ty, dx, dy, xy, count)


@subroutine
def _run_to_corner(a: Arc, b: Arc, dx: float, dy: float) -> float:
    """How far the first flank goes on to meet the second, at (dx, dy) from it; 0 if they make no corner."""
    gap, turn = norm(dx, dy), turn_between(a.tx, a.ty, -b.tx, -b.ty)
    run_a, run_b = meeting(a.tx, a.ty, b.tx, b.ty, dx, dy)
    meet = min(run_a, run_b) > 0 and max(run_a, run_b) < _FARTHEST_APEX * (gap + 1)
    bend = (a.curvature * a.span - b.curvature * b.span) / (a.span + b.span + 1e-9)
    straight = bend * gap / turn < FLANK_SHARE
    if gap > _LONG_GAP:  # only long sides are evidence of a hidden corner
        straight &= min(a.span, b.span) > max(_LONG_GAP, gap / 3)
    return run_a if LEAST_CORNER < abs(turn) < MOST_CORNER and meet and straight else 0.0


@borrowing_kernel
def _arc(
    x: float,
    y: float,
    ax: float,
    ay: float,
    bx: float,
    by: float,
    dx: float,
    dy: float,
    xy: Floats,
    count: int,
) -> int:
    """Append the points strictly inside the bridge that starts at (x, y)."""
    half_x, half_y = bridge_at(0.5, ax, ay, bx, by, dx, dy)
    halves = norm(half_x, half_y) + norm(dx - half_x, dy - half_y)
    pieces = int((4 * halves - norm(dx, dy)) / 3 + 0.5)  # Huygens's formula for an arc's length
    for k in range(1, pieces):
        along_x, along_y = bridge_at(k / pieces, ax, ay, bx, by, dx, dy)
        xy[count, 0], xy[count, 1] = x + along_x, y + along_y
        count += 1
    return count
