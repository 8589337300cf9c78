"""Poses, and the limits that a search sets on them."""

import math
from typing import NamedTuple

from grouping._jit import kernel


class Pose(NamedTuple):
    """Where a template lies. All are floats, so that kernels see one type."""

    x: float  # of its middle, in image px
    y: float
    angle: float  # radians, clockwise on screen
    scale: float
    mirror: float  # 1 if its contrast is reversed, else 0


class Limits(NamedTuple):
    angle: float  # radians; the middle of the allowed range
    leeway: float  # radians either side; pi or more allows every angle
    smallest: float  # scale
    largest: float


@kernel
def allowed_angle(angle: float, limits: Limits) -> float:
    """The nearest angle within the limits."""
    turn = angle - limits.angle
    turn -= math.tau * math.floor(turn / math.tau + 0.5)
    return limits.angle + min(max(turn, -limits.leeway), limits.leeway)


@kernel
def allowed_scale(scale: float, limits: Limits) -> float:
    return min(max(scale, limits.smallest), limits.largest)
