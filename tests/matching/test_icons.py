"""Small transparent shapes, their look-alikes and their symmetries."""

import math

import cv2
import numpy as np
import pytest

from grouping import locate
from tests.reference.matching import bracket, glyph, noisy, paste, transparent

BLUE, RED, GREY = (30, 110, 230), (220, 50, 50), (150, 150, 150)
WHITE, DARK = (255, 255, 255), (32, 33, 38)


def screen(icons, ground=WHITE):
    """Icons in a row, 100 px apart, over some coloured text."""
    image = np.full((160, 100 * len(icons) + 100, 3), ground, np.uint8)
    cv2.putText(
        image, "Open Save 0+8 Quit", (5, 140), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (40, 160, 60), 1, cv2.LINE_AA
    )
    for place, (cover, colour) in enumerate(icons):
        patch = image[20 : 20 + len(cover), 20 + 100 * place : 20 + 100 * place + len(cover)]
        patch[:] = np.rint(patch + cover[..., None] * (np.array(colour) - patch))
    return image


def places(matches):
    return [int(match.center[0] // 100) for match in matches if match.center[1] < 110]


@pytest.mark.parametrize("ground", [WHITE, DARK])
@pytest.mark.parametrize("name", ["left", "E", "tick"])
@pytest.mark.parametrize(("side", "shown"), [(12, 12), (12, 21), (16, 20), (24, 12), (24, 48), (64, 40)])
def test_a_transparent_icon_is_found_at_any_zoom(name, side, shown, ground):
    matches = locate(transparent(glyph(name, side), BLUE), screen([(glyph(name, shown), BLUE)], ground))
    assert len(matches) == 1 and matches[0].center == pytest.approx((19.5 + shown / 2,) * 2, abs=0.6)


@pytest.mark.parametrize("opaque", [False, True])
@pytest.mark.parametrize("side", [16, 24, 48])
def test_another_colour_is_rejected_unless_allowed(side, opaque):
    cover = glyph("tick", side, ring=True)
    template = screen([(cover, BLUE)])[20 : 20 + side, 20 : 20 + side] if opaque else transparent(cover, BLUE)
    image = screen([(cover, RED), (cover, BLUE), (cover, GREY)])
    matches = locate(template, image)
    assert places(matches) == [1] and "colour" in matches.best_rejected.rejection
    assert sorted(places(locate(template, image, match_colour=False))) == [0, 1, 2]
    assert sorted(places(locate(template, cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)))) == [0, 1, 2]


@pytest.mark.parametrize("ring", [False, True])
@pytest.mark.parametrize("side", [16, 24, 48, 80])
@pytest.mark.parametrize(("name", "other"), [("plus", "minus"), ("minus", "plus"), ("E", "F"), ("F", "E")])
def test_another_shape_is_rejected(name, other, side, ring):
    image = screen([(glyph(other, side, ring), DARK), (glyph(name, side, ring), DARK)])
    assert places(locate(transparent(glyph(name, side, ring), DARK), image)) == [1]


HALF, SPOT = np.s_[10:110, 62:130], np.s_[66:94, 46:76]


@pytest.mark.parametrize(
    ("cover", "box"), [("grey", HALF), ("ink", HALF), ("photo", HALF), ("grey", SPOT), ("photo", SPOT)]
)
def test_a_covered_shape_is_not_another_shape(cover, box, coffee):
    image = screen([(glyph("plus", 80, ring=True), DARK)])
    image[box] = {"grey": 140, "ink": DARK, "photo": coffee[100:, 200:][box]}[cover]
    (match,) = locate(transparent(glyph("plus", 80, ring=True), DARK), image)
    assert match.center == pytest.approx((59.5, 59.5), abs=0.4) and match.visible < 0.95


def test_a_part_is_not_rejected_for_what_shows_through_its_hole(coffee):
    image = paste(cv2.cvtColor(coffee, cv2.COLOR_RGB2GRAY).astype(float), bracket(140), 250, 330, 260, 40)
    (match,) = locate(200 * bracket(140), noisy(image))
    assert match.center == pytest.approx((330, 260), abs=0.3)


def test_the_left_arrow_comes_before_the_right_one():
    left = glyph("left", 32)
    image = screen([(left[:, ::-1], DARK), (left, DARK), (left.T, DARK)])
    assert places(locate(transparent(left, DARK), image)) == [1, 2, 0]
    assert places(locate(transparent(left, DARK), image, max_matches=1)) == [1]
    assert places(locate(transparent(left, DARK), image, angles=0)) == [1]


def gear(teeth):
    y, x = np.mgrid[-60:60, -60:60] + 0.5
    radius = np.hypot(x, y)
    return np.clip(
        np.minimum(44 + 7 * bool(teeth) * np.cos(teeth * np.arctan2(y, x)) - radius, radius - 18), 0, 1
    )


@pytest.mark.parametrize("order", [0, 2, 3, 5, 12])
def test_symmetry_is_reported_with_the_smallest_turn(order):
    template = np.pad(200 * gear(order), ((0, 14), (8, 0)))
    (match,) = locate(template, noisy(paste(np.full((220, 260), 20.0), gear(order), 200, 130, 110, 100)))
    assert match.symmetry == order
    assert match.angle == pytest.approx(math.remainder(100, 360 / order) if order else 0, abs=0.5)
    assert match.matrix @ (67.5, 59.5, 1) == pytest.approx((130, 110), abs=0.2)


@pytest.mark.parametrize("angle", [-150, -20, 75])
def test_a_small_notch_fixes_the_angle_of_a_ring(angle):
    keyed = gear(0)
    keyed[55:65, 70:88] = 0
    image = noisy(paste(np.full((220, 260), 20.0), keyed, 200, 130, 110, angle))
    (match,) = locate(200 * keyed, image, max_matches=1)
    assert match.symmetry == 1 and match.angle == pytest.approx(angle, abs=1)


@pytest.mark.parametrize("ground", [WHITE, DARK])
def test_an_icon_of_two_colours_is_found_on_light_and_dark(ground):
    badge, mark = np.pad(np.ones((36, 36)), 2), glyph("tick", 40)
    template = transparent(badge, BLUE)
    template[..., :3] = BLUE + mark[..., None] * np.subtract(WHITE, BLUE)
    image = screen([(badge, BLUE)] * 2, ground)
    image[22:58, 22:58] = template[2:-2, 2:-2, :3]
    matches = locate(template, image)
    assert places(matches) == [0] and matches[0].score > 0.9


def test_a_cut_out_of_a_photo_ignores_what_is_transparent(astronaut):
    alpha = cv2.circle(np.zeros((100, 100), np.uint8), (50, 50), 44, 255, -1)
    (match,) = locate(np.dstack([astronaut[340:440, 120:220], alpha]), astronaut)
    assert match.center == pytest.approx((169.5, 389.5), abs=0.1) and match.score > 0.95


def test_a_transparent_shape_is_found_on_a_photo(coffee):
    image = paste(coffee.astype(float), bracket(60), np.array(BLUE), 300, 200, 40, 1.3)
    (match,) = locate(transparent(bracket(60), BLUE), noisy(image))
    assert match.center == pytest.approx((300, 200), abs=0.5)


def test_colours_of_equal_brightness_are_told_apart():
    red, green = (230, 60, 60), (40, 150, 96)
    image = screen([(glyph("E", 40), red)], green)
    assert places(locate(image[15:65, 15:65], image)) == [0]
    assert places(locate(transparent(glyph("E", 40), red), image)) == [0]


def test_colour_alone_may_break_a_symmetry():
    icon = np.full((48, 48, 3), 255, np.uint8)
    icon[8:40, 6:22], icon[8:40, 26:42] = (230, 60, 60), (40, 150, 96)
    image = np.pad(icon[::-1, ::-1], ((40, 40), (40, 40), (0, 0)), constant_values=255)
    (match,) = locate(icon, image)
    assert abs(match.angle) == pytest.approx(180, abs=1)
