"""Polygons, thin marks and dots: shapes of which one part says little about the whole."""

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


def placed(points, angle, scale, side):
    """Points given from the middle of a square picture, in the pixels of its enlarged canvas."""
    fine = (np.array(points) * cmath.rect(scale, math.radians(angle)) + side * (1 + 1j) / 2) * FINE
    return np.rint(np.c_[fine.real, fine.imag] - 0.5).astype(np.int32)


def drawn(shape, radius, angle, side, interpolation=cv2.INTER_AREA):
    """White on black, in the middle of a square picture."""
    points = placed(SHAPES[shape], angle, radius, side)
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


def strokes(lines, angle, scale, side):
    """Thin white lines through points given from the middle of a square picture."""
    canvas = np.zeros((side * FINE,) * 2, np.uint8)
    points = [placed(line, angle, scale, side) for line in lines]
    cv2.polylines(canvas, points, False, 255, round(3 * scale * FINE))
    return cv2.resize(canvas, (side, side), interpolation=cv2.INTER_AREA)


@pytest.mark.parametrize("scale", [0.7, 1, 1.4])
@pytest.mark.parametrize(
    "lines", [[[-40 - 40j, -40 + 40j, 25 + 40j]], [[-40, 40], [-40j, 40j]]], ids=["L", "+"]
)
def test_a_thin_mark_takes_its_size_from_its_tips(lines, scale):
    template = strokes(lines, 0, 1, 101)
    for angle in range(-170, 180, 32):
        (match,) = locate(template, strokes(lines, angle, scale, 221))
        assert (*match.center, 40 * match.scale) == pytest.approx((110, 110, 40 * scale), abs=1.5)


@pytest.mark.parametrize("scales", [1, (0.5, 2)])
def test_patterns_of_dots_are_nearly_always_found(scales):
    found = []
    for seed in range(6):
        cells = np.random.default_rng(seed).permutation(16)[:5]
        dots = [[dot, dot] for dot in 5 * (cells % 4 - 1.5 + 1j * (cells // 4 - 1.5))]
        for angle in range(-170, 180, 32):
            matches = locate(strokes(dots, 0, 3.4, 81), strokes(dots, angle, 3.4, 161), scales=scales)
            found.append([match.center for match in matches] == [pytest.approx((80, 80), abs=0.5)])
    assert np.mean(found) > 0.93


def test_a_crop_of_a_grid_finds_each_crossing_at_its_own_size():
    image = np.full((200, 260), 230, np.uint8)
    for at in range(40, 260, 60):
        image[:, at : at + 2] = image[at : at + 2] = 30
    matches = locate(image[76:126, 76:126], image)
    cells = (np.array([match.center for match in matches]) - 40.5) / 60
    assert len(np.unique(cells.round(), axis=0)) == len(matches) == 12
    assert 60 * abs(cells - cells.round()).max() < 0.6 and {match.scale for match in matches} == {1}
