"""The final points of contours: sharp corners, bridged gaps, and none of the smoothing's inward bias."""

import math
from typing import NamedTuple

import numpy as np

from grouping._jit import borrowing_kernel, subroutine
from grouping._runs import pair
from grouping._typing import Bools, Floats, Ints
from grouping.contours.arcs import GOOD_FIT, fit_tip, meeting
from grouping.contours.circles import ON_CIRCLE, main_circle, off_circle
from grouping.contours.curves import Curves, unroll
from grouping.contours.filling import (
    BACK,
    BREAK,
    CORNER_LEVER,
    FLANK_SHARE,
    GAP,
    LEAST_CORNER,
    MOST_CORNER,
    NONE,
    ON,
    fill_gap,
    fill_straight,
    smooth_points,
    turn_from,
)
from grouping.contours.fragments import Fragments
from grouping.edges.lines import WIDEST
from grouping.edges.points import Points, norm, offset, step_between

_OVERLAP = 80  # points by which a closed curve is carried on at both ends, so that no step need wrap round
_TWIN = 0.45  # px; a point nearer than this to the last adds nothing
_BENT_POINTS = 2  # at each side of a gap
_RUN_PER_BENT = 6  # points that a run needs for each that it loses
_CORNER_ARM = 1.7  # blurs from a corner, beyond which an edge is back in its place
_ROUNDING = 0.5  # blur cuts a corner by up to this + (1 - this) tan(turn / 2) blurs; more is the shape's own
_BIAS_ARM = 4  # points to each side, over which curvature is measured
_CHORD_SAG = 0.15  # px²; adds to the blur's variance what a polygon loses against its arc
_MOST_BIAS = 0.2  # blurs
_FRAME_BEND = 2.0  # px from the frame, within which the filters bend an edge
_FRAME_REACH = 3.5  # px from the frame, within which a curve is carried on to it
# Together, more than `fill_gap` and `_to_frame` can add.
_POINTS_PER_PX, _POINTS_PER_POINT, _POINTS_PER_CURVE = 6, 12, 200


class Outlines(NamedTuple):
    """Curve c is the points from ``starts[c]`` up to ``starts[c + 1]``."""

    xy: Floats
    width: Floats
    bridged: Bools
    starts: Ints


class Frame(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float


NO_FRAME = Frame(-math.inf, -math.inf, math.inf, math.inf)


class _Runs(NamedTuple):
    """The points of curves; those of a closed one overlap."""

    points: Points
    own: Bools  # false in the overlap
    gaps: Ints  # how many gaps come before each point
    starts: Ints


def draw_outlines(fragments: Fragments, curves: Curves, blur: float | None, frame: Frame) -> Outlines:
    """Points about a working pixel apart.

    `blur` is the deviation in px by which the points were smoothed: 0 takes them as they are, and None
    reads it from their widths.
    """
    paths = unroll(fragments, curves, 0, curves.total)
    sizes, width = curves.sizes, fragments.points.width[paths.point]
    if blur is None:
        blurs = (np.add.reduceat(np.maximum(width, 1.0) ** -2.0, paths.starts[:-1]) / sizes) ** -0.5
    else:
        blurs = np.full(curves.total, blur)

    overlap = np.minimum(sizes, _OVERLAP) * curves.closed
    starts = np.concatenate([[0], np.cumsum(sizes + 2 * overlap)])
    curve = np.repeat(np.arange(curves.total), sizes + 2 * overlap)
    along = np.arange(starts[-1]) - (starts[:-1] + overlap)[curve]
    wrapped = along % sizes[curve]
    points = Points(paths.xy, paths.tangent, width, width).taken(paths.starts[curve] + wrapped)
    runs = _Runs(points, along == wrapped, np.empty(len(along), np.int64), starts)

    sound = np.ones(len(along), np.bool_)
    length = _strike_at_gaps(runs, blurs, sound)
    _strike_corners(runs, blurs, sound)
    _strike_at_frame(runs, curves.closed, frame, sound)
    circles = np.zeros((curves.total, 3))
    _find_circles(runs, blurs, circles, sound)
    sound[starts[:-1] + overlap] |= ~np.logical_or.reduceat(sound & runs.own, starts[:-1])  # none goes whole
    kept = np.flatnonzero(sound)
    runs = _Runs(points.taken(kept), runs.own[kept], runs.gaps[kept], np.searchsorted(kept, starts))
    _undo_bias(runs.points.xy.copy(), runs.starts, blurs, runs.points.xy)

    room = int(_POINTS_PER_PX * length) + _POINTS_PER_POINT * len(kept) + _POINTS_PER_CURVE * curves.total
    drawn = Outlines(np.empty((room, 2)), np.empty(room), np.empty(room, np.bool_), np.zeros_like(starts))
    _draw(runs, curves.closed, blurs, circles, frame, drawn)
    used = drawn.starts[-1]
    return Outlines(
        drawn.xy[:used].copy(), drawn.width[:used].copy(), drawn.bridged[:used].copy(), drawn.starts
    )


def respaced(outlines: Outlines, closed: Bools, spacing: float) -> Outlines:
    """The same polylines with points about `spacing` apart. Making them denser moves none."""
    xy, width, bridged, starts = outlines
    following = np.arange(1, len(xy) + 1)
    following[starts[1:] - 1] = np.where(closed, starts[:-1], starts[1:] - 1)
    steps = np.hypot(*(xy[following] - xy).T) / spacing
    if spacing > 1:
        pieces = np.diff(np.floor(np.cumsum(steps)), prepend=0).astype(np.int64)
        pieces[starts[:-1]] = pieces[starts[1:] - 1] = 1
    else:
        pieces = np.maximum(1, np.rint(steps)).astype(np.int64)
    firsts = np.concatenate([[0], np.cumsum(pieces)])
    source = np.repeat(np.arange(len(xy)), pieces)
    share = (np.arange(len(source)) - firsts[source]) / pieces[source]
    return Outlines(
        xy[source] + share[:, None] * (xy[following] - xy)[source],
        width[source],
        bridged[source] | (bridged[following][source] & (share > 0)),
        firsts[starts],
    )


@subroutine
def _inset(xy: Floats, i: int, frame: Frame) -> float:
    x, y = pair(xy, i)
    return min(min(x - frame.left, frame.right - x), min(y - frame.top, frame.bottom - y))


@subroutine
def _cut_off(xy: Floats, tangent: Floats, i: int, arm: int) -> float:
    """How far short the curve stays of the apex of its two flanks, `arm` points to each side of point i."""
    (ax, ay), (bx, by) = pair(tangent, i - arm), pair(tangent, i + arm)
    dx, dy = offset(xy, i - arm, i + arm)
    run = meeting(ax, ay, bx, by, dx, dy)[0]
    (x, y), (next_x, next_y) = offset(xy, i - arm, i), offset(xy, i - arm, i + 1)
    x, y, next_x, next_y = x - run * ax, y - run * ay, next_x - run * ax, next_y - run * ay
    return min(min(norm(x, y), norm(next_x, next_y)), norm(x + next_x, y + next_y) / 2)


@borrowing_kernel
def _strike_at_gaps(runs: _Runs, blurs: Floats, sound: Bools) -> float:
    """Count the gaps, and strike out the bent points beside them, and twins. Returns the whole length."""
    xy, tangent = runs.points.xy, runs.points.tangent
    length, gaps = 0.0, 0
    for curve in range(len(blurs)):
        start, stop = runs.starts[curve], runs.starts[curve + 1]
        begun = kept = start
        runs.gaps[start] = gaps
        for i in range(start + 1, stop + 1):
            step = step_between(xy, i - 1, i) if i < stop else np.inf
            if step > GAP:
                for k in range(min(_BENT_POINTS, (i - begun) // _RUN_PER_BENT) if blurs[curve] > 0 else 0):
                    sound[begun + k] &= begun == start
                    sound[i - 1 - k] &= i == stop
                begun, gaps = i, gaps + 1
            if i < stop:
                (dx, dy), (ax, ay), (bx, by) = offset(xy, i - 1, i), pair(tangent, i - 1), pair(tangent, i)
                ahead = dx * (ax + bx) + dy * (ay + by)
                sound[i] = step > GAP or (ahead > 0 and step_between(xy, kept, i) > _TWIN)
                runs.gaps[i], length, kept = gaps, length + step, i if sound[i] else kept
    return length


@borrowing_kernel
def _strike_corners(runs: _Runs, blurs: Floats, sound: Bools) -> None:
    """Strike out the points of each corner that is no rounder than the blur has made it."""
    xy, tangent = runs.points.xy, runs.points.tangent
    for curve in range(len(blurs)):
        start, stop = runs.starts[curve], runs.starts[curve + 1]
        arm = math.ceil(_CORNER_ARM * blurs[curve])
        i = start + arm - 1
        while arm and i + 1 < stop - arm:
            i += 1
            turn = turn_from(tangent, i - arm, i + arm)
            if not LEAST_CORNER < abs(turn) < MOST_CORNER:
                continue
            # The corner is at the first point that has made half of the turn.
            midway = (turn_from(tangent, i - arm, i) + turn_from(tangent, i - arm, i + 1)) / turn >= 1
            before, after = max(start, i - 2 * arm + 1), min(stop - 1, i + 2 * arm - 1)
            flanks = abs(turn_from(tangent, before, i - arm)) + abs(turn_from(tangent, i + arm, after))
            rounding = blurs[curve] * (_ROUNDING + math.tan(abs(turn) / 2) * (1 - _ROUNDING))
            if midway and flanks < FLANK_SHARE * abs(turn) and _cut_off(xy, tangent, i, arm) < rounding:
                for k in range(i - arm + 1, i + arm):
                    sound[k] = False
                i += 2 * arm - 1


@borrowing_kernel
def _strike_at_frame(runs: _Runs, closed: Bools, frame: Frame, sound: Bools) -> None:
    """Strike out the bent tip of each curve that runs into the frame."""
    xy = runs.points.xy
    for curve in range(len(closed)):
        start, stop = runs.starts[curve], runs.starts[curve + 1]
        for side in range(0 if closed[curve] or stop - start < _RUN_PER_BENT * _BENT_POINTS else 2):
            tip, inward = (stop - 1, -1) if side else (start, 1)
            inner = tip + inward * 2 * _BENT_POINTS
            if _inset(xy, inner, frame) > _FRAME_BEND:
                for k in range(tip, inner, inward):
                    sound[k] &= _inset(xy, k, frame) > _FRAME_BEND


@borrowing_kernel
def _find_circles(runs: _Runs, blurs: Floats, circles: Floats, sound: Bools) -> None:
    """The main circle of each curve that has a gap. What strays from it beside a gap belongs to the cover."""
    xy = runs.points.xy
    for curve in range(len(blurs)):
        start, stop = runs.starts[curve], runs.starts[curve + 1]
        if runs.gaps[start] == runs.gaps[stop - 1]:
            continue
        circle = main_circle(xy, runs.own, start, stop)
        circles[curve, 0], circles[curve, 1], circles[curve, 2] = circle
        for i in range(start + 1, stop if circle[2] > 0 and blurs[curve] > 0 else start):
            if runs.gaps[i] > runs.gaps[i - 1]:
                for k, step in ((i - 1, BACK), (i, ON)):
                    while start < k < stop - 1 and off_circle(xy, k, circle) > ON_CIRCLE / 2:
                        sound[k], k = False, k + step


@borrowing_kernel
def _undo_bias(xy: Floats, starts: Ints, blurs: Floats, moved: Floats) -> None:
    """A blur of σ draws an edge of curvature κ towards its centre by σ²κ/2."""
    for curve in range(len(blurs)):
        begun, blur = starts[curve], blurs[curve]
        for stop in range(begun + 1, starts[curve + 1] + 1 if blur > 0 else 0):
            if stop < starts[curve + 1] and step_between(xy, stop - 1, stop) <= BREAK:
                continue
            arm = min(_BIAS_ARM, (stop - begun - 1) // 2)
            for i in range(begun, stop if arm >= 2 else begun):
                middle = min(max(i, begun + arm), stop - 1 - arm)
                (ax, ay), (bx, by) = offset(xy, middle - arm, middle), offset(xy, middle, middle + arm)
                chords = norm(ax, ay) * norm(bx, by) * norm(ax + bx, ay + by)
                shift = (blur * blur + _CHORD_SAG) * (ax * by - ay * bx) / (chords + 1e-9)
                dx, dy = offset(xy, max(begun, i - 1), min(stop - 1, i + 1))
                shift = min(max(shift, -_MOST_BIAS * blur), _MOST_BIAS * blur) / (norm(dx, dy) + 1e-9)
                moved[i, 0] += shift * dy
                moved[i, 1] -= shift * dx
            begun = stop


@borrowing_kernel
def _to_frame(points: Points, tip: int, inward: int, last: int, frame: Frame) -> tuple[float, float]:
    """Where a curve that ends just short of the frame would meet it; its own tip if it does not."""
    x, y = pair(points.xy, tip)
    reach = _FRAME_REACH + min(points.width[tip], WIDEST)
    if _inset(points.xy, tip, frame) > reach:
        return x, y
    smooth = smooth_points(points, tip, inward, last)
    arc = fit_tip(points.xy, points.tangent, tip, inward, smooth, NONE, CORNER_LEVER, GOOD_FIT)
    across = ((frame.right if arc.tx > 0 else frame.left) - x) / arc.tx if arc.tx else math.inf
    down = ((frame.bottom if arc.ty > 0 else frame.top) - y) / arc.ty if arc.ty else math.inf
    run = min(across, down)
    return (x + run * arc.tx, y + run * arc.ty) if _TWIN < run < 3 * reach else (x, y)


@borrowing_kernel
def _draw(runs: _Runs, closed: Bools, blurs: Floats, circles: Floats, frame: Frame, drawn: Outlines) -> None:
    points, xy = runs.points, runs.points.xy
    count = drawn.starts[0]
    for curve in range(len(closed)):
        first, last = runs.starts[curve], runs.starts[curve + 1] - 1
        circle = circles[curve, 0], circles[curve, 1], circles[curve, 2]
        for i in range(first, last + 1):
            if not runs.own[i]:
                continue
            begun, (x, y) = count, pair(xy, i)
            if i == first and not closed[curve]:
                end_x, end_y = _to_frame(points, first, ON, last, frame)
                if (end_x, end_y) != (x, y):
                    drawn.xy[count, 0], drawn.xy[count, 1] = end_x, end_y
                    count = fill_straight(end_x, end_y, x, y, drawn.xy, count + 1)
            drawn.xy[count, 0], drawn.xy[count, 1] = x, y
            count = seen = count + 1
            if i < last and step_between(xy, i, i + 1) > BREAK:
                count = fill_gap(points, i, first, last, blurs[curve] > 0, circle, drawn.xy, count)
            elif i == last and not closed[curve]:
                end_x, end_y = _to_frame(points, last, BACK, first, frame)
                if (end_x, end_y) != (x, y):
                    count = fill_straight(x, y, end_x, end_y, drawn.xy, count) + 1
                    drawn.xy[count - 1, 0], drawn.xy[count - 1, 1] = end_x, end_y
            over_gap = runs.gaps[min(i + 1, last)] > runs.gaps[i]
            for k in range(begun, count):
                drawn.width[k], drawn.bridged[k] = points.width[i], over_gap & (k >= seen)
        drawn.starts[curve + 1] = count
