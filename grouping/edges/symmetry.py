"""Symmetry–proximity: how well two edgels lie on one short, gently bent arc.

Two tangents of a circle make equal and opposite angles a and b with their chord. So ``a + b`` (the
asymmetry) is zero on any arc, and ``a − b`` (the bend) is zero on a straight one.
"""

import math
from typing import NamedTuple

import numpy as np

from grouping._jit import kernel, subroutine
from grouping._typing import Floats
from grouping._vectors import Real
from grouping.edges.edgels import Edgels


class Tolerance(NamedTuple):
    """The standard deviations of `affinity`. Give floats. The defaults suit edgels about 8 px apart."""

    reach: float = 22.0  # px between the two
    angle: float = 0.16  # radians of asymmetry or bend that noise in the tangents explains
    position: float = 2.0  # px of noise, which makes a short chord's direction unsure
    curvature: float = 0.011  # radians of bend per px


@subroutine
def wrap_half_turn(angle: float) -> float:
    """An angle between two undirected lines, in [−π/2, π/2)."""
    return angle - math.pi * math.floor(angle / math.pi + 0.5)


@subroutine
def arc_terms(dx: float, dy: float, theta: float, other_theta: float) -> tuple[float, float, float]:
    """Distance, asymmetry and bend of an edgel and another that lies at (dx, dy) from it."""
    bend = wrap_half_turn(other_theta - theta)
    asymmetry = 2 * wrap_half_turn(theta + bend / 2 - math.atan2(dy, dx))
    return math.sqrt(dx * dx + dy * dy), asymmetry, bend


@subroutine
def affinity(distance: Real, asymmetry: Real, bend: Real, tolerance: Tolerance) -> Real:
    """Symmetry–proximity of `arc_terms`, in [0, 1]. At zero range only likeness of direction is left."""
    square = distance * distance
    noise = tolerance.angle**2
    far = square / tolerance.reach**2
    skewed = asymmetry * asymmetry * square / (noise * square + tolerance.position**2)
    bent = bend * bend / (noise + tolerance.curvature**2 * square)
    return math.exp(-(far + skewed + bent) / 2)


def symmetry_proximity(edgels: Edgels, *, tolerance: Tolerance | None = None) -> Floats:
    """The affinity of every pair of a few thousand edgels at most.

    Parameters
    ----------
    edgels : Edgels
    tolerance : Tolerance, optional

    Returns
    -------
    ndarray, shape (N, N)
        Symmetric, in [0, 1], with a zero diagonal.

    Examples
    --------
    >>> f = symmetry_proximity(Edgels([[0, 0], [8, 0], [0, 8]], [0, 0, 0]))
    >>> f[0].round(2).tolist()
    [0.0, 0.94, 0.0]
    """
    f = np.zeros((len(edgels), len(edgels)))
    _fill_pairs(edgels.xy, edgels.theta, Tolerance(*map(float, tolerance or Tolerance())), f)
    return f


@kernel
def _fill_pairs(xy: Floats, theta: Floats, tolerance: Tolerance, f: Floats) -> None:
    for i in range(len(theta)):
        for j in range(i):
            distance, asymmetry, bend = arc_terms(
                xy[j, 0] - xy[i, 0], xy[j, 1] - xy[i, 1], theta[i], theta[j]
            )
            f[i, j] = f[j, i] = affinity(distance, asymmetry, bend, tolerance)
