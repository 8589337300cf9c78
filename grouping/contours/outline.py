"""The final points of contours: sharp corners, bridged gaps, and none of the smoothing's inward bias."""

import math
from typing import NamedTuple, cast

import numpy as np

from grouping._jit import kernel
from grouping._typing import Bools, Floats, Ints
from grouping.contours.arcs import TANGENT_LEVER, bridge_at, fit_tip, meeting
from grouping.contours.curves import Curves, unroll
from grouping.contours.fragments import Fragments
from grouping.edges.points import Points, norm, turn_between

_OVERLAP = 80  # points by which a closed curve is carried on at both ends, so that no step need wrap round
_TWIN = 0.45  # px; a point nearer than this to the last adds nothing
_BREAK = 1.9  # px; a longer step is filled in
_GAP = 3.2  # px; a longer step was not seen, and what fills it is marked
_BENT_POINTS = 2  # at each side of a gap
_CORNER_ARM = 1.9  # blurs from a corner, beyond which an edge is back in its place
_LEAST_CORNER = 0.5  # radians
_MOST_CORNER = 2.85  # radians; more is the round end of something thin
_FLANK_SHARE = 0.35  # of a corner's turn that the bend of its flanks may explain
_CORNER_LEVER = 0.5  # px; near a corner the blur turns tangents well before it moves points
_BIAS_ARM = 4  # points to each side, over which curvature is measured
_CHORD_SAG = 0.15  # px²; adds to the blur's variance what a polygon loses against its arc
_MOST_BIAS = 0.2  # blurs
_FRAME_BEND = 2.0  # px from the frame, within which the filters bend an edge
_FRAME_REACH = 3.5  # px from the frame, within which a curve is carried on to it

# Steps along a curve, and a count. Plain literals would compile each callee once for every value.
_BACK, _ON, _NONE = cast(tuple[int, int, int], tuple(np.array([-1, 1, 0])))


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
    paths = unroll(fragments, curves)
    sizes, width = np.diff(paths.starts), fragments.points.width[paths.point]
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
    length = _mark_unsound(runs, curves.closed, blurs, frame, sound)
    kept = np.flatnonzero(sound)
    runs = _Runs(points.taken(kept), runs.own[kept], runs.gaps[kept], np.searchsorted(kept, starts))
    _undo_bias(runs.points.xy.copy(), runs.starts, blurs, runs.points.xy)

    room = int(6 * length) + 12 * len(kept) + 200 * curves.total  # more than `_fill` and `_to_frame` can add
    drawn = Outlines(np.empty((room, 2)), np.empty(room), np.empty(room, np.bool_), np.zeros_like(starts))
    _draw(runs, curves.closed, blurs, frame, drawn)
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


@kernel
def _step(xy: Floats, i: int, j: int) -> float:
    return norm(1.0 * xy[j, 0] - xy[i, 0], 1.0 * xy[j, 1] - xy[i, 1])


@kernel
def _turn(tangent: Floats, i: int, j: int) -> float:
    return turn_between(1.0 * tangent[i, 0], 1.0 * tangent[i, 1], 1.0 * tangent[j, 0], 1.0 * tangent[j, 1])


@kernel
def _inset(x: float, y: float, frame: Frame) -> float:
    return min(x - frame.left, frame.right - x, y - frame.top, frame.bottom - y)


@kernel
def _mark_unsound(runs: _Runs, closed: Bools, blurs: Floats, frame: Frame, sound: Bools) -> float:
    """Strike out the points that the smoothing has bent: beside gaps, at corners and at the frame.

    Also counts the gaps, and returns the length of all curves.
    """
    xy, tangent = runs.points.xy, runs.points.tangent
    length, gaps = 0.0, 0
    for curve in range(len(closed)):
        start, stop, smoothed = runs.starts[curve], runs.starts[curve + 1], blurs[curve] > 0
        begun = start
        runs.gaps[start] = gaps
        for i in range(start + 1, stop + 1):
            step = _step(xy, i - 1, i) if i < stop else 0.0
            if step > _GAP or i == stop:
                for k in range(min(_BENT_POINTS, (i - begun) // 6) if smoothed else 0):
                    sound[begun + k] &= begun == start
                    sound[i - 1 - k] &= i == stop
                begun, gaps = i, gaps + 1
            if i < stop:
                ahead = (xy[i, 0] - xy[i - 1, 0]) * (tangent[i, 0] + tangent[i - 1, 0])
                ahead += (xy[i, 1] - xy[i - 1, 1]) * (tangent[i, 1] + tangent[i - 1, 1])
                sound[i] &= step > _GAP or (step > _TWIN and ahead > 0)
                runs.gaps[i], length = gaps, length + step
        if not smoothed:
            continue
        arm = int(_CORNER_ARM * blurs[curve] + 0.5)
        i = start + arm
        while i < stop - arm:
            if tangent[i - arm, 0] * tangent[i + arm, 0] + tangent[i - arm, 1] * tangent[
                i + arm, 1
            ] < math.cos(_LEAST_CORNER):
                turn = _turn(tangent, i - arm, i + arm)
                # The corner is at the point that has made half of the turn.
                midway = _turn(tangent, i - arm, i) / turn + _turn(tangent, i - arm, i + 1) / turn >= 1
                before, after = max(start, i - 2 * arm + 1), min(stop - 1, i + 2 * arm - 1)
                flanks = abs(_turn(tangent, before, i - arm)) + abs(_turn(tangent, i + arm, after))
                if midway and abs(turn) < _MOST_CORNER and flanks < _FLANK_SHARE * abs(turn):
                    for k in range(i - arm + 1, i + arm):
                        sound[k] = False
                    i += arm
            i += 1
        for side in range(0 if closed[curve] or stop - start < 12 else 2):
            tip, inward = (stop - 1, -1) if side else (start, 1)
            inner = tip + inward * 2 * _BENT_POINTS
            if _inset(1.0 * xy[inner, 0], 1.0 * xy[inner, 1], frame) > _FRAME_BEND:
                for k in range(tip, inner, inward):
                    sound[k] &= _inset(1.0 * xy[k, 0], 1.0 * xy[k, 1], frame) > _FRAME_BEND
    return length


@kernel
def _undo_bias(xy: Floats, starts: Ints, blurs: Floats, moved: Floats) -> None:
    """A blur of σ draws an edge of curvature κ towards its centre by σ²κ/2."""
    for curve in range(len(blurs)):
        begun, blur = starts[curve], blurs[curve]
        for stop in range(begun + 1, starts[curve + 1] + 1 if blur > 0 else 0):
            if stop < starts[curve + 1] and _step(xy, stop - 1, stop) <= _BREAK:
                continue
            arm = min(_BIAS_ARM, (stop - begun - 1) // 2)
            for i in range(begun, stop if arm >= 2 else begun):
                middle = min(max(i, begun + arm), stop - 1 - arm)
                ax, ay = 1.0 * xy[middle, 0] - xy[middle - arm, 0], 1.0 * xy[middle, 1] - xy[middle - arm, 1]
                bx, by = 1.0 * xy[middle + arm, 0] - xy[middle, 0], 1.0 * xy[middle + arm, 1] - xy[middle, 1]
                chords = math.sqrt(
                    (ax * ax + ay * ay) * (bx * bx + by * by) * ((ax + bx) ** 2 + (ay + by) ** 2)
                )
                shift = (blur * blur + _CHORD_SAG) * (ax * by - ay * bx) / (chords + 1e-9)
                before, after = max(begun, i - 1), min(stop - 1, i + 1)
                shift = min(max(shift, -_MOST_BIAS * blur), _MOST_BIAS * blur) / (
                    _step(xy, before, after) + 1e-9
                )
                moved[i, 0] += shift * (xy[after, 1] - xy[before, 1])
                moved[i, 1] -= shift * (xy[after, 0] - xy[before, 0])
            begun = stop


@kernel
def _smooth_points(points: Points, tip: int, inward: int, last: int) -> int:
    """How many points lie from `tip` towards `last` before the next corner."""
    count = 1
    while count < _OVERLAP and tip != last:
        if (
            _step(points.xy, tip, tip + inward) > _BREAK
            and abs(_turn(points.tangent, tip, tip + inward)) > _LEAST_CORNER
        ):
            break
        tip, count = tip + inward, count + 1
    return count


@kernel
def _straight(x: float, y: float, to_x: float, to_y: float, xy: Floats, count: int) -> int:
    """Append the points strictly between two places."""
    pieces = int(norm(to_x - x, to_y - y) + 0.5)
    for k in range(1, pieces):
        xy[count, 0], xy[count, 1] = x + (to_x - x) * k / pieces, y + (to_y - y) * k / pieces
        count += 1
    return count


@kernel
def _fill(
    points: Points, i: int, j: int, first: int, last: int, smoothed: bool, xy: Floats, count: int
) -> int:
    """Append what lies between points i and j: a corner if their flanks are straight, and else an arc."""
    behind, ahead = (
        _smooth_points(points, i, _BACK, first),
        _smooth_points(points, j, _ON, last),
    )
    lever = _CORNER_LEVER if smoothed else TANGENT_LEVER
    a = fit_tip(points.xy, points.tangent, i, _BACK, behind, _NONE, lever)
    b = fit_tip(points.xy, points.tangent, j, _ON, ahead, _NONE, lever)
    x, y, to_x, to_y = (
        1.0 * points.xy[i, 0],
        1.0 * points.xy[i, 1],
        1.0 * points.xy[j, 0],
        1.0 * points.xy[j, 1],
    )
    dx, dy, gap = to_x - x, to_y - y, _step(points.xy, i, j)
    turn = turn_between(a.tx, a.ty, -b.tx, -b.ty)
    run_a, run_b = meeting(a.tx, a.ty, b.tx, b.ty, dx, dy)
    explained = (a.curvature * a.span - b.curvature * b.span) / (a.span + b.span + 1e-9) * gap / turn
    meet = min(run_a, run_b) > 0 and max(run_a, run_b) < 2.5 * gap + 2
    if (
        _LEAST_CORNER < abs(turn) < _MOST_CORNER
        and meet
        and explained < _FLANK_SHARE
        and min(behind, ahead) > 2
    ):
        apex_x, apex_y = x + run_a * a.tx, y + run_a * a.ty
        count = _straight(x, y, apex_x, apex_y, xy, count)
        xy[count, 0], xy[count, 1] = apex_x, apex_y
        return _straight(apex_x, apex_y, to_x, to_y, xy, count + 1)
    if gap < 2 * _GAP:
        return _straight(x, y, to_x, to_y, xy, count)
    pieces = int(gap * (1 + turn * turn / 18) + 0.5)  # about the arc's length
    for k in range(1, pieces):
        along_x, along_y = bridge_at(k / pieces, a.tx, a.ty, b.tx, b.ty, dx, dy)
        xy[count, 0], xy[count, 1] = x + along_x, y + along_y
        count += 1
    return count


@kernel
def _to_frame(points: Points, tip: int, inward: int, last: int, frame: Frame) -> tuple[float, float]:
    """Where a curve that ends just short of the frame would meet it; its own tip if it does not."""
    x, y = 1.0 * points.xy[tip, 0], 1.0 * points.xy[tip, 1]
    reach = _FRAME_REACH + min(points.width[tip], 20.0)
    if _inset(x, y, frame) > reach:
        return x, y
    arc = fit_tip(
        points.xy,
        points.tangent,
        tip,
        inward,
        _smooth_points(points, tip, inward, last),
        _NONE,
        _CORNER_LEVER,
    )
    across = ((frame.right if arc.tx > 0 else frame.left) - x) / arc.tx if arc.tx else math.inf
    down = ((frame.bottom if arc.ty > 0 else frame.top) - y) / arc.ty if arc.ty else math.inf
    run = min(across, down)
    return (x + run * arc.tx, y + run * arc.ty) if _TWIN < run < 3 * reach else (x, y)


@kernel
def _draw(runs: _Runs, closed: Bools, blurs: Floats, frame: Frame, drawn: Outlines) -> None:
    points, xy = runs.points, runs.points.xy
    count = drawn.starts[0]
    for curve in range(len(closed)):
        first, last = runs.starts[curve], runs.starts[curve + 1] - 1
        for i in range(first, last + 1):
            if not runs.own[i]:
                continue
            begun, x, y = count, 1.0 * xy[i, 0], 1.0 * xy[i, 1]
            if i == first and not closed[curve]:
                end_x, end_y = _to_frame(points, first, _ON, last, frame)
                if (end_x, end_y) != (x, y):
                    drawn.xy[count, 0], drawn.xy[count, 1] = end_x, end_y
                    count = _straight(end_x, end_y, x, y, drawn.xy, count + 1)
            drawn.xy[count, 0], drawn.xy[count, 1] = x, y
            count = seen = count + 1
            if i < last and _step(xy, i, i + 1) > _BREAK:
                count = _fill(points, i, i + 1, first, last, blurs[curve] > 0, drawn.xy, count)
            elif i == last and not closed[curve]:
                end_x, end_y = _to_frame(points, last, _BACK, first, frame)
                if (end_x, end_y) != (x, y):
                    count = _straight(x, y, end_x, end_y, drawn.xy, count) + 1
                    drawn.xy[count - 1, 0], drawn.xy[count - 1, 1] = end_x, end_y
            for k in range(begun, count):
                drawn.width[k], drawn.bridged[k] = (
                    points.width[i],
                    k >= seen and runs.gaps[min(i + 1, last)] > runs.gaps[i],
                )
        drawn.starts[curve + 1] = count
