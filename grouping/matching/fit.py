"""From a rough pose to a sub-pixel one: robust least squares along the normals of the template's edgels."""

import math

import numpy as np

from grouping._jit import subroutine
from grouping._records import layout, local
from grouping._typing import Floats
from grouping._vectors import LANES, Lanes, filled, gather, load, total, where
from grouping.matching.field import (
    COS,
    FAINTEST,
    SIN,
    Field,
    Gradient,
    across,
    is_steep,
    place_of,
    ridge_offset,
)
from grouping.matching.marks import Marks
from grouping.matching.pose import Limits, Placement, Pose, allowed_angle, allowed_scale, place, placed

MISSING = 9.0  # px; the distance reported where there is no edge
LIKE = 20  # 256ths of a turn within which an image edge may be the edgel's own

_REACH = 2  # px along its normal, either way, within which an edgel first looks for its edge
_DISCOUNT = 16  # an edge counts for one part in so many less, for each px that it lies away
_DAMPING = 1e-3  # of the total weight: holds still what the edges leave free, such as a disc's angle
_FIXED = 1e15  # damping that allows no change
_SETTLED = 0.03  # px that the last step moved the rim
_CLOSE = 0.5  # px moved, after which the edges lie within one pixel
_FIRST_CUTOFF, _LEAST_CUTOFF = 3.0, 0.9  # px at which Tukey's weight falls to nothing: at first, and at last
_SHIFT_X, _SHIFT_Y, _TURN, _ZOOM, _RIGHT_SIDE = range(5)  # the columns of the normal equations
_EQUATIONS = layout(system=(np.float64, (4, 5)))


@subroutine
def nearest_edges(
    gradient: Gradient, x: Lanes, y: Lanes, direction: Lanes, bits: int, reach: int
) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """The distance to the best like-oriented ridge nearby, the gradient there, and the normal's x and y."""
    start, stride, steep = place_of(gradient, x, y), across(gradient, direction), is_steep(direction)
    best = steps = before = peak = after = here = ahead = filled(0)
    for step in range(-reach - 2, reach + 1):  # the first two only read ahead
        behind, here, ahead = here, ahead, gather(gradient, start + (step + 1) * stride)
        if step >= -reach:
            like = (here - direction + LIKE) & bits <= 2 * LIKE
            merit = where(like, (here >> 8) * (_DISCOUNT - abs(step)), 0)
            better, best = merit >= best, max(merit, best)
            steps, peak = where(better, step, steps), where(better, here, peak)
            before, after = where(better, behind, before), where(better, ahead, after)
    offset = ridge_offset(before >> 8, peak >> 8, after >> 8)
    dx, dy = int(x + 0.5) - x + (steps + offset) * (1 - steep), int(y + 0.5) - y + (steps + offset) * steep
    nx, ny = gather(COS, direction & 255), gather(SIN, direction & 255)
    found = (best >= FAINTEST * _DISCOUNT) & (abs(offset) <= 1)
    return where(found, dx * nx + dy * ny, MISSING), peak, nx, ny


@subroutine
def fit_pose(
    field: Field, marks: Marks, first: int, end: int, pose: Pose, limits: Limits, steps: int
) -> Pose:
    """The pose of a run of marks after at most so many steps. It may start about 2 px from the truth."""
    system, reach, cutoff = local(_EQUATIONS).system, _REACH, _FIRST_CUTOFF
    for _ in range(steps):
        radius = _normal_equations(
            field.gradient, marks, first, end, place(field, pose), reach, cutoff, system
        )
        system[_TURN, _TURN] += 0.0 if limits.leeway > 0 else _FIXED
        system[_ZOOM, _ZOOM] += 0.0 if limits.largest > limits.smallest else _FIXED
        dx, dy, turn, zoom = _solve(system)
        pose = Pose(
            pose.x + dx * field.step,
            pose.y + dy * field.step,
            allowed_angle(pose.angle + turn / radius, limits),
            allowed_scale(pose.scale * (1 + zoom / radius), limits),
            pose.polarity,
        )
        moved = abs(dx) + abs(dy) + abs(turn) + abs(zoom)
        if moved < _SETTLED and reach == 1:
            break
        reach = 1 if moved < _CLOSE else reach
        cutoff = max(_LEAST_CUTOFF, min(cutoff, cutoff / 2 + moved))
    return pose


@subroutine
def _normal_equations(
    gradient: Gradient,
    marks: Marks,
    start: int,
    end: int,
    at: Placement,
    reach: int,
    cutoff: float,
    system: Floats,
) -> float:
    """Fill ``[A | b]`` for a shift, a turn and a zoom, the last two in px at the radius that it returns."""
    xx = xy = xt = xz = yy = yt = yz = tt = tz = zz = xd = yd = td = zd = spread = count = filled(0.0)
    for first in range(start, end, LANES):
        x, y = placed(at, load(marks.x, first), load(marks.y, first))
        direction, strength = load(marks.direction, first) + at.turn, load(marks.strength, first)
        distance, value, nx, ny = nearest_edges(gradient, x, y, direction, at.bits, reach)
        tukey = max(0.0, 1 - distance * distance * (1 / (cutoff * cutoff)))
        weight = tukey * tukey * strength * min(value >> 8, 2 * strength)
        u, v = x - at.x, y - at.y
        nt, nz = u * ny - v * nx, u * nx + v * ny  # how a turn and a zoom move it along its normal
        wx, wy, wt, wz = weight * nx, weight * ny, weight * nt, weight * nz
        xx, xy, xt, xz, xd = xx + wx * nx, xy + wx * ny, xt + wx * nt, xz + wx * nz, xd + wx * distance
        yy, yt, yz, yd = yy + wy * ny, yt + wy * nt, yz + wy * nz, yd + wy * distance
        tt, tz, td = tt + wt * nt, tz + wt * nz, td + wt * distance
        zz, zd = zz + wz * nz, zd + wz * distance
        spread, count = spread + (u * u + v * v) * (strength > 0), count + (strength > 0)
    radius = math.sqrt(total(spread) / max(total(count), 1.0)) + 1
    rows = (xx, xy, xt, xz, xd), (xy, yy, yt, yz, yd), (xt, yt, tt, tz, td), (xz, yz, tz, zz, zd)
    units = (1.0, 1.0, 1 / radius, 1 / radius, 1.0)
    for row in range(4):
        for column in range(5):
            system[row, column] = total(rows[row][column]) * units[row] * units[column]
        system[row, row] += _DAMPING * total(xx + yy) + 1
    return radius


@subroutine
def _solve(system: Floats) -> tuple[float, float, float, float]:
    """Gauss-Jordan on a positive definite ``[A | b]``."""
    for pivot in range(4):
        inverse = 1 / system[pivot, pivot]
        for column in range(5):
            system[pivot, column] *= inverse
        for row in range(4):
            factor = system[row, pivot] * (row != pivot)
            for column in range(5):
                system[row, column] -= factor * system[pivot, column]
    change = system[:, _RIGHT_SIDE]
    return change[_SHIFT_X], change[_SHIFT_Y], change[_TURN], change[_ZOOM]
