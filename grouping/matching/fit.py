"""From a rough pose to a sub-pixel one: robust least squares along the normals of the template's edgels."""

import math

import numpy as np

from grouping._jit import kernel
from grouping._typing import Floats
from grouping.matching.field import (
    COS,
    FAINTEST,
    HALF_TURN,
    SIN,
    TURN,
    Field,
    Gradient,
    across,
    nearest,
    read,
    ridge_offset,
    turn_between,
)
from grouping.matching.pose import Limits, Pose, allowed_angle, allowed_scale
from grouping.matching.views import Marks, View

MISSING = 9.0  # px; the distance reported where there is no edge
OUTSIDE = -1.0  # the agreement of an edgel beyond the frame

_LIKE = 20  # 256ths of a turn within which an image edge may be the edgel's own
_NEAR = 1.3  # px at which agreement falls to nothing
_DAMPING = 1e-3  # of the total weight: holds still what the edges leave free, such as a disc's angle
_SETTLED = 0.02  # px that the last step moved the rim


def refine(field: Field, marks: Marks, pose: Pose, limits: Limits, reach: int, steps: int, most: int) -> Pose:
    """The pose after at most `steps` steps on `most` edgels, starting `reach` px from the truth at most."""
    return Pose(*_refine(field, marks, pose, limits, reach, steps, most, np.empty((4, 5))))


def distances_to_edges(view: View, pose: Pose) -> Floats:
    """How far each edgel of a posed view lies from a like-oriented edge of the view itself, in px."""
    distances = np.empty(len(view.marks.x))
    _fill_distances(view.field, view.marks, pose, distances)
    return distances


@kernel
def _fill_distances(field: Field, marks: Marks, pose: Pose, distances: Floats) -> None:
    x, y = (pose.x - field.left) / field.step, (pose.y - field.top) / field.step
    cos, sin = pose.scale / field.step * math.cos(pose.angle), pose.scale / field.step * math.sin(pose.angle)
    turn = nearest(pose.angle * (TURN / math.tau))
    for mark in range(len(marks.x)):
        u, v = x + cos * marks.x[mark] - sin * marks.y[mark], y + sin * marks.x[mark] + cos * marks.y[mark]
        distances[mark] = abs(_nearest_edge(field.gradient, u, v, (marks.direction[mark] + turn) & 255, 1)[0])


@kernel
def _nearest_edge(gradient: Gradient, x: float, y: float, direction: int, reach: int) -> tuple[float, int]:
    """The distance along the normal to the best like-oriented ridge nearby, and the gradient there."""
    column, row = int(x + 0.5), int(y + 0.5)
    dx, dy = across(direction)
    best = 0
    for step in range(-reach, reach + 1):
        value = read(gradient, column + step * dx, row + step * dy)
        like = (value - direction + _LIKE) & 255 <= 2 * _LIKE
        best = max(best, like * (value >> 8) * (16 - abs(step)) << 4 | step + 8)
    step = (best & 15) - 8
    column, row = column + step * dx, row + step * dy
    value = read(gradient, column, row)
    before, after = read(gradient, column - dx, row - dy), read(gradient, column + dx, row + dy)
    offset = ridge_offset(before >> 8, value >> 8, after >> 8)
    distance = (column + offset * dx - x) * COS[direction & 255] + (row + offset * dy - y) * SIN[
        direction & 255
    ]
    found = (best >> 4 >= FAINTEST * 16) & (abs(offset) <= 1)
    return (distance if found else MISSING), value


@kernel
def _refine(
    field: Field, marks: Marks, pose: Pose, limits: Limits, reach: int, steps: int, most: int, system: Floats
) -> tuple[float, float, float, float, float]:
    x, y, angle, scale = (
        (pose.x - field.left) / field.step,
        (pose.y - field.top) / field.step,
        pose.angle,
        pose.scale,
    )
    cutoff = reach + 1.0
    for _ in range(steps):
        radius = _normal_equations(field, marks, x, y, angle, scale, pose.mirror, reach, cutoff, most, system)
        for unknown, free in ((2, limits.leeway > 0), (3, limits.largest > limits.smallest)):
            system[unknown, unknown] += 0.0 if free else 1e12
        _solve(system)
        x, y = x + system[0, 4], y + system[1, 4]
        angle = allowed_angle(angle + system[2, 4] / radius, limits)
        scale = allowed_scale(scale * (1 + system[3, 4] / radius), limits)
        moved = abs(system[0, 4]) + abs(system[1, 4]) + abs(system[2, 4]) + abs(system[3, 4])
        if moved < _SETTLED and reach == 1:
            break
        if moved < 0.5:
            reach = 1
        cutoff = max(0.9, min(cutoff, 0.6 * cutoff + moved))
    return field.left + x * field.step, field.top + y * field.step, angle, scale, pose.mirror


@kernel
def _normal_equations(
    field: Field,
    marks: Marks,
    x: float,
    y: float,
    angle: float,
    scale: float,
    mirror: float,
    reach: int,
    cutoff: float,
    most: int,
    system: Floats,
) -> float:
    """Fill ``[A | b]`` for a shift, a turn and a zoom, the last two in px at the radius that it returns."""
    cos, sin = scale / field.step * math.cos(angle), scale / field.step * math.sin(angle)
    turn = nearest(angle * (TURN / math.tau)) + int(mirror) * HALF_TURN
    xx = xy = xt = xz = yy = yt = yz = tt = tz = zz = xd = yd = td = zd = spread = 0.0
    count = min(most, len(marks.x))
    for mark in range(count):
        u, v = cos * marks.x[mark] - sin * marks.y[mark], sin * marks.x[mark] + cos * marks.y[mark]
        direction = (marks.direction[mark] + turn) & 255
        distance, value = _nearest_edge(field.gradient, x + u, y + v, direction, reach)
        tukey = max(0.0, 1 - distance * distance / (cutoff * cutoff))
        weight = tukey * tukey * marks.strength[mark] * min(value >> 8, 2 * marks.strength[mark])
        nx, ny = COS[direction], SIN[direction]
        turning, zooming = u * ny - v * nx, u * nx + v * ny
        wx, wy, wt, wz = weight * nx, weight * ny, weight * turning, weight * zooming
        xx, xy, xt, xz, xd = (
            xx + wx * nx,
            xy + wx * ny,
            xt + wx * turning,
            xz + wx * zooming,
            xd + wx * distance,
        )
        yy, yt, yz, yd = yy + wy * ny, yt + wy * turning, yz + wy * zooming, yd + wy * distance
        tt, tz, td = tt + wt * turning, tz + wt * zooming, td + wt * distance
        zz, zd = zz + wz * zooming, zd + wz * distance
        spread += u * u + v * v
    radius = math.sqrt(spread / max(count, 1)) + 1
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


@kernel
def _solve(system: Floats) -> None:
    """Gauss-Jordan on a positive definite ``[A | b]``. The solution replaces b."""
    for pivot in range(4):
        for row in range(4):
            if row != pivot:
                factor = system[row, pivot] / system[pivot, pivot]
                for column in range(5):
                    system[row, column] -= factor * system[pivot, column]
    for row in range(4):
        system[row, 4] /= system[row, row]


@kernel
def measure_agreement(field: Field, marks: Marks, pose: Pose, agreement: Floats, contrast: Floats) -> None:
    """Per edgel, from 0 to 1, how near and like-oriented an image edge is; and its relative strength."""
    x, y = (pose.x - field.left) / field.step, (pose.y - field.top) / field.step
    cos, sin = pose.scale / field.step * math.cos(pose.angle), pose.scale / field.step * math.sin(pose.angle)
    turn = nearest(pose.angle * (TURN / math.tau)) + int(pose.mirror) * HALF_TURN
    height, width = field.gradient.shape
    for mark in range(len(marks.x)):
        u, v = x + cos * marks.x[mark] - sin * marks.y[mark], y + sin * marks.x[mark] + cos * marks.y[mark]
        direction = (marks.direction[mark] + turn) & 255
        distance, value = _nearest_edge(field.gradient, u, v, direction, 1)
        near = max(0.0, 1 - (distance / _NEAR) ** 2)
        like = max(0.0, 1 - (turn_between(value, direction) / _LIKE) ** 2)
        inside = (u >= 1) & (u <= width - 2) & (v >= 1) & (v <= height - 2)
        agreement[mark] = near * like if inside else OUTSIDE
        contrast[mark] = (value >> 8) / marks.strength[mark]
