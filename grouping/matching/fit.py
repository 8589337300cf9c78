"""From a rough pose to a sub-pixel one: robust least squares along the normals of the template's edgels."""

import math
from typing import Any

import numpy as np

from grouping._jit import borrowing_kernel
from grouping._typing import Floats
from grouping.matching.field import (
    COS,
    FAINTEST,
    SIN,
    Field,
    Gradient,
    across,
    is_steep,
    place_of,
    read,
    ridge_offset,
    signed,
)
from grouping.matching.pose import Limits, Placement, Pose, allowed_angle, allowed_scale, place, placed
from grouping.matching.views import Marks

MISSING = 9.0  # px; the distance reported where there is no edge
LIKE = 20  # 256ths of a turn within which an image edge may be the edgel's own

_REACH = 2  # px along its normal, either way, within which an edgel first looks for its edge
_DAMPING = 1e-3  # of the total weight: holds still what the edges leave free, such as a disc's angle
_SETTLED = 0.03  # px that the last step moved the rim
_CLOSE = 0.5  # px moved, after which the edges lie within one pixel
_FIRST_CUTOFF, _LEAST_CUTOFF = 3.0, 0.9  # px at which Tukey's weight falls to nothing: at first, and at last
_SHIFT_X, _SHIFT_Y, _TURN, _ZOOM, _RIGHT_SIDE = range(5)  # the columns of the normal equations


@borrowing_kernel
def nearest_edge(
    gradient: Gradient, x: float, y: float, direction: int, bits: int, reach: int
) -> tuple[float, int]:
    """The distance along the normal to the best like-oriented ridge nearby, and the gradient there."""
    start, stride, steep = place_of(gradient, x, y), across(gradient, direction), is_steep(direction)
    best = 0  # a strength, discounted by distance, over 4 bits that hold the step
    for step in range(-_REACH, _REACH + 1):  # constant bounds compile to straight code
        if abs(step) <= reach:
            value = read(gradient, start + step * stride)
            like = (value - direction + LIKE) & bits <= 2 * LIKE
            best = max(best, like * (value >> 8) * (16 - abs(step)) << 4 | step + 8)
    step = (best & 15) - 8
    peak = start + step * stride
    value = read(gradient, peak)
    offset = ridge_offset(read(gradient, peak - stride) >> 8, value >> 8, read(gradient, peak + stride) >> 8)
    dx, dy = int(x + 0.5) - x + (step + offset) * (1 - steep), int(y + 0.5) - y + (step + offset) * steep
    distance = dx * COS[np.uint8(direction)] + dy * SIN[np.uint8(direction)]
    found = (best >> 4 >= FAINTEST * 16) & (abs(offset) <= 1)
    return (distance if found else MISSING), value


@borrowing_kernel
def fit_pose(field: Field, marks: Marks, pose: Pose, limits: Limits, steps: int, scratch: Any) -> Pose:
    """The pose after at most so many steps. It may start about 2 px from the truth."""
    system, reach, cutoff = scratch.system, signed(_REACH), _FIRST_CUTOFF
    for _ in range(steps):
        radius = _normal_equations(field.gradient, marks, place(field, pose), reach, cutoff, system)
        system[_TURN, _TURN] += 0.0 if limits.leeway > 0 else 1e15
        system[_ZOOM, _ZOOM] += 0.0 if limits.largest > limits.smallest else 1e15
        _solve(system)
        change = system[:, _RIGHT_SIDE]
        pose = Pose(
            pose.x + change[_SHIFT_X] * field.step,
            pose.y + change[_SHIFT_Y] * field.step,
            allowed_angle(pose.angle + change[_TURN] / radius, limits),
            allowed_scale(pose.scale * (1 + change[_ZOOM] / radius), limits),
            pose.polarity,
        )
        moved = abs(change[_SHIFT_X]) + abs(change[_SHIFT_Y]) + abs(change[_TURN]) + abs(change[_ZOOM])
        if moved < _SETTLED and reach == 1:
            break
        reach = 1 if moved < _CLOSE else reach
        cutoff = max(_LEAST_CUTOFF, min(cutoff, cutoff / 2 + moved))
    return pose


@borrowing_kernel
def _normal_equations(
    gradient: Gradient, marks: Marks, at: Placement, reach: int, cutoff: float, system: Floats
) -> float:
    """Fill ``[A | b]`` for a shift, a turn and a zoom, the last two in px at the radius that it returns."""
    xx = xy = xt = xz = yy = yt = yz = tt = tz = zz = xd = yd = td = zd = spread = 0.0
    for mark in range(len(marks.x)):
        x, y = placed(at, marks.x[mark], marks.y[mark])
        direction = (marks.direction[mark] + at.turn) & 255
        distance, value = nearest_edge(gradient, x, y, direction, at.bits, reach)
        tukey = max(0.0, 1 - distance * distance * (1 / (cutoff * cutoff)))
        weight = tukey * tukey * marks.strength[mark] * min(value >> 8, 2 * marks.strength[mark])
        u, v, nx, ny = x - at.x, y - at.y, COS[np.uint8(direction)], SIN[np.uint8(direction)]
        nt, nz = u * ny - v * nx, u * nx + v * ny  # how a turn and a zoom move it along its normal
        wx, wy, wt, wz = weight * nx, weight * ny, weight * nt, weight * nz
        xx, xy, xt, xz, xd = xx + wx * nx, xy + wx * ny, xt + wx * nt, xz + wx * nz, xd + wx * distance
        yy, yt, yz, yd = yy + wy * ny, yt + wy * nt, yz + wy * nz, yd + wy * distance
        tt, tz, td = tt + wt * nt, tz + wt * nz, td + wt * distance
        zz, zd = zz + wz * nz, zd + wz * distance
        spread += u * u + v * v
    radius = math.sqrt(spread / max(len(marks.x), 1)) + 1
    xt, xz, yt, yz, td, zd = xt / radius, xz / radius, yt / radius, yz / radius, td / radius, zd / radius
    tt, tz, zz = tt / radius**2, tz / radius**2, zz / radius**2
    damping = _DAMPING * (xx + yy) + 1
    rows = (
        (xx + damping, xy, xt, xz, xd),
        (xy, yy + damping, yt, yz, yd),
        (xt, yt, tt + damping, tz, td),
        (xz, yz, tz, zz + damping, zd),
    )
    for row in range(4):
        for column in range(5):
            system[row, column] = rows[row][column]
    return radius


@borrowing_kernel
def _solve(system: Floats) -> None:
    """Gauss-Jordan on a positive definite ``[A | b]``. The solution replaces b."""
    for pivot in range(4):
        for row in range(4):
            if row != pivot:
                factor = system[row, pivot] / system[pivot, pivot]
                for column in range(5):
                    system[row, column] -= factor * system[pivot, column]
    for row in range(4):
        system[row, _RIGHT_SIDE] /= system[row, row]
