"""Poses, and the limits that a search sets on them."""

import cmath
import math
from typing import NamedTuple

from grouping._jit import subroutine
from grouping._vectors import Lanes, gather, load
from grouping.matching.field import HALF_TURN, TURN, Field, Gradient, agrees, nearest, place_of
from grouping.matching.marks import Marks

# How a match's contrast compares with the template's. Each adds so many half turns to its gradients.
SAME, REVERSED, MIXED = 0.0, 1.0, 2.0


class Pose(NamedTuple):
    """Where a template lies. All are floats, so that kernels see one type."""

    x: float  # of its middle, in image px
    y: float
    angle: float  # radians, clockwise on screen
    scale: float
    polarity: float  # SAME, REVERSED or MIXED


ITSELF = Pose(0.0, 0.0, 0.0, 1.0, SAME)  # lays a view on its own field


class Limits(NamedTuple):
    angle: float  # radians; the middle of the allowed range
    leeway: float  # radians either side; pi or more allows every angle
    smallest: float  # scale
    largest: float
    upright: float = 0.0  # radians; of poses that look the same, the one nearest this angle is given


class Placement(NamedTuple):
    """A pose in the pixels and direction bytes of one field."""

    x: float
    y: float
    cos: float  # field px per template px, times the cosine of the angle
    sin: float
    turn: int  # added to each direction
    bits: int  # of a direction that count: all but the top one under MIXED polarity


@subroutine
def place(field: Field, pose: Pose) -> Placement:
    zoom = pose.scale / field.step
    return Placement(
        (pose.x - field.left) / field.step,
        (pose.y - field.top) / field.step,
        zoom * math.cos(pose.angle),
        zoom * math.sin(pose.angle),
        nearest(pose.angle * (TURN / math.tau)) + int(pose.polarity) * HALF_TURN,
        HALF_TURN - 1 if pose.polarity == MIXED else TURN - 1,
    )


@subroutine
def placed(at: Placement, x: Lanes, y: Lanes) -> tuple[Lanes, Lanes]:
    """Where a point of the template lies in the field."""
    return at.x + at.cos * x - at.sin * y, at.y + at.sin * x + at.cos * y


@subroutine
def marks_agree(gradient: Gradient, marks: Marks, first: int, at: Placement) -> Lanes:
    """Whether each of eight marks lies on an edge like itself."""
    x, y = placed(at, load(marks.x, first), load(marks.y, first))
    return agrees(gather(gradient, place_of(gradient, x, y)), load(marks.direction, first) + at.turn, at.bits)


@subroutine
def turned(pose: Pose, pivot: complex, turn: float) -> Pose:
    """The pose after the template has turned about one of its own points."""
    angle = pose.angle + turn
    cos, sin = math.cos(pose.angle) - math.cos(angle), math.sin(pose.angle) - math.sin(angle)
    x, y = cos * pivot.real - sin * pivot.imag, sin * pivot.real + cos * pivot.imag
    return Pose(pose.x + pose.scale * x, pose.y + pose.scale * y, angle, pose.scale, pose.polarity)


def zoomed(pose: Pose, pivot: complex, scale: float) -> Pose:
    """The pose at another scale, with one of the template's points where it was."""
    shift = cmath.rect(pose.scale - scale, pose.angle) * pivot
    return Pose(pose.x + shift.real, pose.y + shift.imag, pose.angle, scale, pose.polarity)


@subroutine
def allowed_angle(angle: float, limits: Limits) -> float:
    """The nearest angle within the limits."""
    turn = angle - limits.angle
    turn -= math.tau * math.floor(turn / math.tau + 0.5)
    return limits.angle + min(max(turn, -limits.leeway), limits.leeway)


@subroutine
def allowed_scale(scale: float, limits: Limits) -> float:
    return min(max(scale, limits.smallest), limits.largest)
