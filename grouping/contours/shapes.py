"""The geometry of one polyline: size, corners, and the circle, ellipse and line that fit it."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from grouping._typing import Floats, Ints, Point

CORNER_TURN = math.radians(35)  # the least change of direction that counts as a corner
CORNER_ARMS = (2, 6)  # points; the turn is measured over a short and a long arm
CORNER_SHARPNESS = 0.6  # short-arm turn over long-arm turn: 1 at a true corner, 1/3 on any circle
_ELLIPSE_STEPS = 4  # towards the nearest point; enough for a thousandth of a pixel near the curve
_TINY = 1e-12 + 1e-12j  # keeps a direction defined at the ellipse's centre


@dataclass(frozen=True)
class Circle:
    """A fitted circle. `residual` is the root-mean-square distance of the points from it."""

    center: Point
    radius: float
    residual: float


@dataclass(frozen=True)
class Ellipse:
    """A fitted ellipse, with half-axes. `angle` is the major axis's, in degrees clockwise, in [0, 180)."""

    center: Point
    semi_major: float
    semi_minor: float
    angle: float
    residual: float


@dataclass(frozen=True)
class Line:
    """A fitted line, as the segment that spans the points. `angle` is in degrees clockwise, in [0, 180)."""

    start: Point
    end: Point
    angle: float
    residual: float


def path_of(points: Floats, closed: bool) -> Floats:
    """The points in drawing order: a closed path ends where it began."""
    return np.concatenate([points, points[:1]]) if closed else points


def step_lengths(points: Floats, closed: bool) -> Floats:
    return np.hypot(*np.diff(path_of(points, closed), axis=0).T)


def area_and_centroid(points: Floats, closed: bool) -> tuple[float, Point]:
    """Of the enclosed region. An open curve has no area, and the centroid of a wire."""
    origin = points[0].astype(np.float64)  # far from the origin, the shoelace sum would lose digits
    path = path_of(points, closed) - origin
    before, after = path[:-1], path[1:]
    doubled = before[:, 0] * after[:, 1] - before[:, 1] * after[:, 0]
    if closed and abs(doubled.sum()) > 1e-9:
        return abs(float(doubled.sum())) / 2, _point(
            origin + doubled @ (before + after) / (3 * doubled.sum())
        )
    steps = step_lengths(points, closed)
    return 0.0, _point(origin + steps @ (before + after) / (2 * steps.sum() or 1))


def simplify(points: Floats, closed: bool, tolerance: float) -> Floats:
    """Douglas and Peucker's subset of the points, within `tolerance` of all of them."""
    origin = points[0].astype(np.float64)
    return cv2.approxPolyDP((points - origin).astype(np.float32), tolerance, closed).reshape(-1, 2) + origin


def find_corners(points: Floats, closed: bool) -> Ints:
    """The indices of the points at which the direction changes abruptly."""
    short, long = CORNER_ARMS
    if len(points) <= 2 * long:
        return np.empty(0, np.intp)
    near, far = _turns(points, short), _turns(points, long)
    if not closed:
        near[:short] = near[-short:] = far[:long] = far[-long:] = 0
    sharp = (far > CORNER_TURN) & (near > CORNER_SHARPNESS * far)
    for shift in range(1, short + 2):
        sharp &= (near > np.roll(near, shift)) & (near >= np.roll(near, -shift))
    return np.flatnonzero(sharp)


def fit_circle(points: Floats) -> Circle | None:
    """Taubin's fit, which unlike the plain algebraic one does not shrink a short arc. None if straight."""
    if len(points) < 3:
        return None
    middle = points.mean(axis=0)
    centred = points - middle
    squares = (centred**2).sum(axis=1)
    spread = 2 * math.sqrt(squares.mean()) or 1
    design = np.column_stack([(squares - squares.mean()) / spread, centred])
    bend, *slope = np.linalg.svd(design, full_matrices=False).Vh[-1]
    if abs(bend) < 1e-6:
        return None
    center = -np.array(slope) * spread / (2 * bend)
    distances = np.hypot(*(centred - center).T)
    return Circle(_point(middle + center), float(distances.mean()), float(distances.std()))


def fit_ellipse(points: Floats) -> Ellipse | None:
    """Fitzgibbon's direct fit. None for fewer than five points, or for straight ones."""
    if len(points) < 5 or fit_circle(points) is None:
        return None
    middle = points.mean(axis=0)
    center, axes, angle = cv2.fitEllipseDirect((points - middle).astype(np.float32))
    if not (np.isfinite([*center, *axes]).all() and min(axes) > 0):
        return None
    angle = (angle if axes[0] >= axes[1] else angle + 90) % 180
    major, minor = max(axes) / 2, min(axes) / 2
    local = (points - middle - center) @ [1, 1j] * np.exp(-1j * math.radians(angle))
    distances = _ellipse_distances(np.abs(local.real), np.abs(local.imag), major, minor)
    return Ellipse(_point(middle + center), major, minor, angle, _rms(distances))


def fit_line(points: Floats) -> Line | None:
    """The line of least squared distance. None for a single point."""
    if len(points) < 2:
        return None
    middle = points.mean(axis=0)
    along, across = np.linalg.svd(points - middle, full_matrices=False).Vh
    reach = (points - middle) @ along
    if reach[0] > reach[-1]:
        along, reach = -along, -reach
    start, end = _point(middle + reach.min() * along), _point(middle + reach.max() * along)
    return Line(
        start, end, math.degrees(math.atan2(along[1], along[0])) % 180, _rms((points - middle) @ across)
    )


def _ellipse_distances(x: Floats, y: Floats, a: float, b: float) -> Floats:
    """Distances of first-quadrant points from an upright ellipse, by way of its circles of curvature."""
    points = x + 1j * y
    direction = x / a + 1j * y / b + _TINY  # cosine and sine of the nearest point's parameter
    for _ in range(_ELLIPSE_STEPS):
        direction /= np.abs(direction)
        cos, sin = direction.real, direction.imag
        nearest = a * cos + 1j * b * sin
        curvature_centre = (a * a - b * b) * (cos * cos * cos / a - 1j * sin * sin * sin / b)
        outward = points - curvature_centre + _TINY
        on_circle = curvature_centre + outward * np.abs((nearest - curvature_centre) / outward)
        direction = np.maximum(on_circle.real / a, 0) + 1j * np.maximum(on_circle.imag / b, 0) + _TINY
    return np.abs(points - nearest)


def _turns(points: Floats, arm: int) -> Floats:
    """The angle at each point between the chords to `arm` points before and after, wrapping round."""
    z = points @ [1, 1j]
    return np.abs(np.angle((np.roll(z, -arm) - z) * np.conj(z - np.roll(z, arm))))


def _rms(values: Floats) -> float:
    return math.sqrt(np.mean(values**2))


def _point(xy: Floats) -> Point:
    return float(xy[0]), float(xy[1])
