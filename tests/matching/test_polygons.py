"""Bare shapes, whose corners fit at every size."""

import cmath
import math

import cv2
import numpy as np
import pytest

from grouping import locate

SHAPES = {
    "rectangle": [-1 - 0.55j, 1 - 0.55j, 1 + 0.55j, -1 + 0.55j],
    "square": [-1 - 1j, 1 - 1j, 1 + 1j, -1 + 1j],
    "triangle": [-1 - 0.8j, 1 - 0.8j, -1 + 0.9j],
    "corner": [-1 - 1j, 1 - 1j, 1 - 0.3j, -0.3 - 0.3j, -0.3 + 1j, -1 + 1j],
}
FINE = 5  # samples to a pixel's side


def drawn(shape, radius, angle, side, interpolation=cv2.INTER_AREA):
    """White on black, in the middle of a square picture."""
    corners = (np.array(SHAPES[shape]) * cmath.rect(radius, math.radians(angle)) + side * (1 + 1j) / 2) * FINE
    points = np.rint(np.c_[corners.real, corners.imag] - 0.5).astype(np.int32)
    canvas = cv2.fillPoly(np.zeros((side * FINE,) * 2, np.uint8), [points], 255)
    return cv2.resize(canvas, (side, side), interpolation=interpolation)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("radius", "scale"), [(14, 1), (23, 1.45), (30, 1), (57, 0.9)])
def test_a_lone_polygon_is_found_once_and_at_its_own_size(shape, radius, scale):
    template = drawn(shape, radius, 0, 2 * radius + 11)
    for angle in range(-170, 180, 16):
        (match,) = locate(template, drawn(shape, radius * scale, angle, 201))
        assert (*match.center, radius * match.scale) == pytest.approx((100, 100, radius * scale), abs=0.5)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("angle", [43, 45, 135])
def test_a_black_and_white_shape_is_found_on_the_diagonal(shape, angle):
    template = drawn(shape, 14, 0, 39, cv2.INTER_NEAREST_EXACT)
    (match,) = locate(template, drawn(shape, 14, angle, 101, cv2.INTER_NEAREST_EXACT))
    assert match.center == pytest.approx((50, 50), abs=1) and match.visible > 0.85
