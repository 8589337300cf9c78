"""The geometry of one polyline: size, corners, and the circle, ellipse and line that fit it.

Inside, a point is the complex number x + iy: NumPy is several times slower along the short axis of (N, 2).
"""

import cmath
import math
from dataclasses import dataclass

import cv2
import numpy as np

from grouping._typing import Array, Box, Floats, Ints, Point

CORNER_TURN = math.radians(35)  # the least change of direction that counts as a corner
CORNER_ARMS = (2, 6)  # points; the turn is measured over a short and a long arm
CORNER_SHARPNESS = 0.6  # short-arm turn over long-arm turn: 1 at a true corner, 1/3 on any circle
_ELLIPSE_STEPS = 4  # towards the nearest point; enough for a thousandth of a pixel near the curve
_NO_AREA = 1e-9  # square pixels; a closed curve that encloses less is a wire
_STRAIGHT = 1e-6  # a bend below this, relative to the points' spread, is none
_TINY = 1e-12  # keeps a direction defined at the ellipse's centre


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


def length(points: Floats, closed: bool) -> float:
    before, after = _steps(_as_complex(points), closed)
    return float(np.abs(after - before).sum())


def area_and_centroid(points: Floats, closed: bool) -> tuple[float, Point]:
    """Of the enclosed region. An open curve has no area, and the centroid of a wire."""
    z = _as_complex(points)
    before, after = _steps(z - z[0], closed)  # far from the origin, the shoelace sum would lose digits
    if closed:
        doubled = (before.conj() * after).imag
        if abs(total := float(doubled.sum())) > _NO_AREA:
            return abs(total) / 2, _point(z[0] + doubled @ (before + after) / (3 * total))
    steps = np.abs(after - before)
    return 0.0, _point(z[0] + steps @ (before + after) / (2 * steps.sum() or 1))


def box(points: Floats) -> Box:
    x, y = points.T
    left, top = float(x.min()), float(y.min())
    return left, top, float(x.max()) - left, float(y.max()) - top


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
    middle, z = _centred(points)
    squares = z.real**2 + z.imag**2
    mean_square = float(squares.sum()) / len(z)
    spread = 2 * math.sqrt(mean_square) or 1
    design = np.array([(squares - mean_square) / spread, z.real, z.imag])
    bend, *slope = np.linalg.svd(design, full_matrices=False).U[:, -1].tolist()
    if abs(bend) < _STRAIGHT:
        return None
    center = -complex(*slope) * spread / (2 * bend)
    distances = np.abs(z - center)
    radius = float(distances.sum()) / len(z)
    return Circle(_point(middle + center), radius, _rms(distances - radius))


def fit_ellipse(points: Floats) -> Ellipse | None:
    """Fitzgibbon's direct fit, of points that are not straight. None for fewer than five."""
    if len(points) < 5:
        return None
    middle, z = _centred(points)
    (x, y), axes, angle = cv2.fitEllipseDirect(z.astype(np.complex64).view(np.float32).reshape(-1, 2))
    if not (all(map(math.isfinite, (x, y, *axes))) and min(axes) > 0):
        return None
    center, angle = complex(x, y), (angle if axes[0] >= axes[1] else angle + 90) % 180
    major, minor = max(axes) / 2, min(axes) / 2
    local = (z - center) * cmath.rect(1, -math.radians(angle))
    distances = _ellipse_distances(np.abs(local.real), np.abs(local.imag), major, minor)
    return Ellipse(_point(middle + center), major, minor, angle, _rms(distances))


def fit_line(points: Floats) -> Line | None:
    """The line of least squared distance. None for a single point."""
    if len(points) < 2:
        return None
    middle, z = _centred(points)
    angle = cmath.phase(z @ z) / 2  # squaring doubles each point's angle, so the two ends agree
    along = cmath.rect(1, angle)
    local = z / along
    ends = [middle + float(reach) * along for reach in (local.real.min(), local.real.max())]
    start, end = ends[::-1] if local[0].real > local[-1].real else ends
    return Line(_point(start), _point(end), math.degrees(angle + math.pi) % 180, _rms(local.imag))


def _ellipse_distances(x: Floats, y: Floats, a: float, b: float) -> Floats:
    """Distances of first-quadrant points from an upright ellipse, by way of its circles of curvature."""
    cos, sin = x / a, y / b  # of the nearest point's parameter, once scaled to length 1
    for _ in range(_ELLIPSE_STEPS):
        cos, sin = np.maximum(cos, _TINY), np.maximum(sin, _TINY)
        size = np.hypot(cos, sin)
        cos, sin = cos / size, sin / size
        near_x, near_y = a * cos, b * sin
        centre_x, centre_y = (a - b * b / a) * cos * cos * cos, (b - a * a / b) * sin * sin * sin
        out_x, out_y = x - centre_x, y - centre_y
        stretch = np.hypot(near_x - centre_x, near_y - centre_y) / (np.hypot(out_x, out_y) + _TINY)
        cos, sin = (centre_x + out_x * stretch) / a, (centre_y + out_y * stretch) / b
    return np.hypot(x - near_x, y - near_y)


def _turns(points: Floats, arm: int) -> Floats:
    """The angle at each point between the chords to `arm` points before and after, wrapping round."""
    z = _as_complex(points)
    return np.abs(np.angle((np.roll(z, -arm) - z) * np.conj(z - np.roll(z, arm))))


def _as_complex(points: Floats) -> Array:
    return np.ascontiguousarray(points, np.float64).view(np.complex128)[:, 0]


def _centred(points: Floats) -> tuple[complex, Array]:
    """The points' mean, and the points relative to it."""
    z = _as_complex(points)
    middle = complex(z.sum()) / len(z)
    return middle, z - middle


def _steps(z: Array, closed: bool) -> tuple[Array, Array]:
    """Where each step along the curve starts, and where it ends."""
    return (z, np.concatenate([z[1:], z[:1]])) if closed else (z[:-1], z[1:])


def _rms(values: Floats) -> float:
    return math.sqrt(values @ values / len(values))


def _point(z: complex) -> Point:
    return float(z.real), float(z.imag)
