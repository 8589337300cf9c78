"""How a curve arrives at a point: the circle, or line, through its last stretch."""

import math
from typing import NamedTuple

from grouping._jit import borrowing_kernel, subroutine
from grouping._runs import pair
from grouping._typing import Floats
from grouping._vectors import Real
from grouping.edges.points import norm, offset

TANGENT_LEVER = 4.0  # px; an error in a tangent counts as much as one in position at this distance
GOOD_FIT = 0.65  # px, root mean square

_WINDOWS = (64.0, 24.0, 9.0)  # px; the longest that a circle fits is used
MOST_POINTS = 64  # in a window
_SAMPLES = 12  # points that enter a fit
_STIFFNESS = 30.0  # px⁴; keeps a very short stretch straight
_LEAST_SLOPE = 0.5  # keeps the curvature and misfit of a degenerate fit finite


class Arc(NamedTuple):
    x: float  # the tip, moved onto the circle
    y: float
    tx: float  # the direction in which the curve would go on
    ty: float
    curvature: float  # radians per px, positive from x towards y
    misfit: float  # px, root mean square
    span: float  # px of the curve that were used


@borrowing_kernel
def fit_tip(
    xy: Floats,
    tangent: Floats,
    tip: int,
    inward: int,
    available: int,
    skipped: int,
    lever: float,
    good: float,
) -> Arc:
    """The arc at point `tip`, from the `available` points that lie in steps of `inward` (±1) from it.

    The first `skipped` points stay out of the fit: a junction bends them. `lever` weighs the tangents,
    as `TANGENT_LEVER` does, and a fit is `good` up to that misfit.
    """
    arc = Arc(0.0, 0.0, 0.0, 0.0, 0.0, math.inf, math.inf)
    for window in _WINDOWS:
        if arc.misfit > good and arc.span > window:
            arc = _fit_within(xy, tangent, tip, inward, min(available, MOST_POINTS), skipped, lever, window)
    return arc


@subroutine
def _fit_within(
    xy: Floats,
    tangent: Floats,
    tip: int,
    inward: int,
    available: int,
    skipped: int,
    lever: float,
    window: float,
) -> Arc:
    """Least squares for y = a (x² + y²) + b x + c in the tip's frame, on positions and tangents alike."""
    used, reach = skipped + 1, 0.0
    while used < available:
        dx, dy = offset(xy, tip, tip + inward * used)
        square = dx * dx + dy * dy
        if square > window * window:
            break
        used, reach = used + 1, max(reach, square)
    ux, uy = pair(tangent, tip + inward * skipped)
    ux, uy = -inward * ux, -inward * uy
    n = sr = sx = sy = srr = srx = sry = sxx = sxy = syy = 0.0  # sums over positions; r is x² + y²
    tqq = tqu = tuu = tqv = tuv = 0.0  # sums over tangents (u, v); q is 2 (x u + y v)
    for k in range(skipped, used, 1 + (used - skipped - 1) // _SAMPLES):
        (dx, dy), (tx, ty) = offset(xy, tip, tip + inward * k), pair(tangent, tip + inward * k)
        x, y = dx * ux + dy * uy, dy * ux - dx * uy
        u, v = tx * ux + ty * uy, ty * ux - tx * uy
        r, q = x * x + y * y, 2 * (x * u + y * v)
        n, sr, sx, sy = n + 1, sr + r, sx + x, sy + y
        srr, srx, sry = srr + r * r, srx + r * x, sry + r * y
        sxx, sxy, syy = sxx + x * x, sxy + x * y, syy + y * y
        tqq, tqu, tuu, tqv, tuv = tqq + q * q, tqu + q * u, tuu + u * u, tqv + q * v, tuv + u * v
    srr, srx, sry = srr - sr * sr / n, srx - sr * sx / n, sry - sr * sy / n
    sxx, sxy, syy = sxx - sx * sx / n, sxy - sx * sy / n, syy - sy * sy / n
    lever *= lever
    aa, ab, bb = srr + lever * tqq + _STIFFNESS, srx + lever * tqu, sxx + lever * tuu + 1e-9
    ay, by = sry + lever * tqv, sxy + lever * tuv
    a, b = (ay * bb - by * ab) / (aa * bb - ab * ab), (by * aa - ay * ab) / (aa * bb - ab * ab)
    c = (sy - a * sr - b * sx) / n
    error = syy + a * a * srr + b * b * sxx + 2 * (a * b * srx - a * sry - b * sxy)
    slope = max(math.sqrt(max(1 + b * b - 4 * a * c, 0.0)), _LEAST_SLOPE)  # turns an error in y into px
    size, (x, y) = norm(1.0, b), pair(xy, tip)
    tx, ty, shift = (ux - b * uy) / size, (uy + b * ux) / size, c / size
    misfit = math.sqrt(abs(error) / n) / slope
    return Arc(x - shift * ty, y + shift * tx, tx, ty, 2 * a / slope, misfit, math.sqrt(reach))


@subroutine
def meeting(ax: Real, ay: Real, bx: Real, by: Real, dx: Real, dy: Real) -> tuple[Real, Real]:
    """How far two rays run before they meet, if the second starts at (dx, dy) from the first."""
    sine = ax * by - ay * bx
    sine = math.copysign(max(abs(sine), 1e-3), sine)
    return (dx * by - dy * bx) / sine, (dx * ay - dy * ax) / sine


@subroutine
def bridge_at(t: float, ax: Real, ay: Real, bx: Real, by: Real, dx: Real, dy: Real) -> tuple[Real, Real]:
    """A cubic that leaves along a and arrives at (dx, dy) against b. It follows a circle if one fits."""
    gap = norm(dx, dy)
    cosine = ((ax - bx) * dx + (ay - by) * dy) / (2 * gap + 1e-9)
    speed = 2 * gap / (1 + max(cosine, -0.5))
    leave, arrive, share = speed * t * (1 - t) ** 2, speed * t * t * (1 - t), t * t * (3 - 2 * t)
    return share * dx + leave * ax + arrive * bx, share * dy + leave * ay + arrive * by
