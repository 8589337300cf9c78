"""Partly hidden round things: the circle that most of a curve lies on is the best guide across its gaps."""

import math

from grouping._jit import subroutine
from grouping._runs import pair
from grouping._typing import Bools, Floats
from grouping.edges.points import Points, norm, offset

ON_CIRCLE = 1.5  # px

# px off the last fit, beyond which a point stays out of the next
_TRIMS = (math.inf, 6.0, 3.0, 2.0, ON_CIRCLE)
_LEAST_SHARE = 0.75  # of the curve's points lie on the circle
_LEAST_ARC = 2.0  # radians of it are seen

Circle = tuple[float, float, float]  # x, y, radius; the radius is 0 if there is none


@subroutine
def off_circle(xy: Floats, i: int, circle: Circle) -> float:
    x, y = pair(xy, i)
    return abs(norm(x - circle[0], y - circle[1]) - circle[2])


@subroutine
def main_circle(xy: Floats, own: Bools, start: int, stop: int) -> Circle:
    """Algebraic least squares on a curve's `own` points, repeated without the outliers."""
    x0, y0 = pair(xy, start)
    circle, total = (x0, y0, 0.0), 0.0
    for trim in _TRIMS:
        n = sx = sy = sr = sxx = sxy = syy = sxr = syr = 0.0  # r is x² + y²
        for i in range(start, stop):
            if own[i] and off_circle(xy, i, circle) < trim:
                x, y = offset(xy, start, i)
                r = x * x + y * y
                n, sx, sy, sr = n + 1, sx + x, sy + y, sr + r
                sxx, sxy, syy, sxr, syr = sxx + x * x, sxy + x * y, syy + y * y, sxr + x * r, syr + y * r
        total = max(total, n)
        sxx, sxy, syy = sxx - sx * sx / n, sxy - sx * sy / n, syy - sy * sy / n
        sxr, syr, determinant = sxr - sx * sr / n, syr - sy * sr / n, 2 * (sxx * syy - sxy * sxy)
        if not determinant > 1:
            return 0.0, 0.0, 0.0
        x, y = (sxr * syy - syr * sxy) / determinant, (syr * sxx - sxr * sxy) / determinant
        circle = x0 + x, y0 + y, math.sqrt(x * x + y * y + (sr - 2 * (x * sx + y * sy)) / n)
    return circle if n >= max(_LEAST_SHARE * total, _LEAST_ARC * circle[2]) else (0.0, 0.0, 0.0)


@subroutine
def along_circle(points: Points, i: int, circle: Circle) -> tuple[float, float]:
    """The circle's tangent beside point i, pointing the way that the point's own does."""
    (x, y), (tx, ty) = pair(points.xy, i), pair(points.tangent, i)
    x, y = circle[1] - y, x - circle[0]
    size = math.copysign(norm(x, y), x * tx + y * ty)
    return x / size, y / size
