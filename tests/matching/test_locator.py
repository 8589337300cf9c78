import json
import math
import pickle
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from grouping import InputError, Template, locate, read_image
from tests.reference.matching import bracket, glyph, noisy, paste, posing

HEAD = (239.5, 149.5)


def moved(camera, angle, scale, x=300.3, y=250.6):
    matrix = posing((300, 480), x, y, angle, scale)
    smooth = cv2.GaussianBlur(camera, (0, 0), 0.01 + 0.5 * math.sqrt(max(scale**-2 - 1, 0)))
    return cv2.warpAffine(smooth, matrix, (600, 500), flags=cv2.INTER_CUBIC).astype(float)


@given(st.floats(-180, 180), st.floats(0.5, 2), st.sampled_from([None, 1]))
def test_any_pose_is_found_to_a_fraction_of_a_pixel(camera, head, angle, scale, most):
    (match,) = locate(head, noisy(moved(camera, angle, scale)), max_matches=most)
    assert match.center == pytest.approx((300.3, 250.6), abs=0.15)
    assert abs(math.remainder(match.angle - angle, 360)) < 0.2
    assert match.scale == pytest.approx(scale, rel=0.005)
    assert match.score > 0.85 and match.visible > 0.9 and match.symmetry == 1


def test_matrix_corners_and_crop_agree(camera, head):
    image = noisy(moved(camera, 50, 1.5), 0)
    (match,) = locate(head, image)
    assert match.matrix == pytest.approx(posing(head.shape, 300.3, 250.6, 50, 1.5), abs=0.15)
    assert match.corners[0] == pytest.approx(match.matrix @ (-0.5, -0.5, 1))
    crop = match.crop(image)
    assert crop.shape == (150, 180) and crop.dtype == np.uint8
    assert np.abs(cv2.resize(crop, (120, 100), interpolation=cv2.INTER_AREA) - head.astype(int)).mean() < 4


@pytest.mark.parametrize("light", [lambda v: 255 - v, lambda v: 255 * (v / 255) ** 2.5, lambda v: 90 + v / 4])
def test_lighting_and_reversed_contrast_still_match(astronaut, light):
    (match,) = locate(astronaut[340:440, 120:220], noisy(light(astronaut.astype(float))))
    assert match.center == pytest.approx((169.5, 389.5), abs=0.3)


def test_a_colour_cast_still_matches(astronaut):
    assert len(locate(astronaut[340:440, 120:220], noisy(astronaut * (1.0, 0.85, 0.65)))) == 1


def test_a_half_covered_copy_says_how_much_shows(camera, head, coffee):
    image = camera.copy()
    image[80:220, 240:330] = coffee[100:240, 200:290, 1]
    (match,) = locate(head, image)
    assert match.center == pytest.approx(HEAD, abs=0.2)
    assert 0.25 < match.visible < 0.7 and 0.6 < match.score < 0.85


def test_an_absent_template_gives_nothing_but_says_how_close(head, coffee):
    matches = locate(head, coffee)
    assert matches == [] and matches.best_rejected.score < 0.5
    assert "edges" in matches.best_rejected.rejection
    assert pickle.loads(pickle.dumps(matches)).best_rejected == matches.best_rejected


def test_a_round_badge_is_not_found_on_the_rim_of_a_cup(images, coffee):
    badge = cv2.resize(read_image(images / "patch.png")[..., 1], (64, 64), interpolation=cv2.INTER_AREA)
    cup = cv2.resize(cv2.cvtColor(coffee, cv2.COLOR_RGB2GRAY), (320, 240), interpolation=cv2.INTER_AREA)
    assert not any(locate(badge, cup, rng=rng) for rng in range(30))


@pytest.mark.parametrize("options", [{}, {"angles": 0, "scales": 1}])
def test_no_cut_always_gives_a_guess(head, coffee, options):
    (guess,) = locate(head, coffee, min_score=0, max_matches=1, **options)
    assert 0 <= guess.score < 0.5 and guess.rejection is None


def test_hundreds_of_parts_give_one_match_each():
    rng, image, part = np.random.default_rng(0), np.full((800, 800), 220.0), bracket(40)
    for top in range(0, 800, 50):
        for left in range(0, 800, 50):
            paste(image[top : top + 50, left : left + 50], part, 40, 24.5, 24.5, rng.uniform(0, 360))
    matches = locate(220 - 180 * part, noisy(image))
    cells = {(round((x - 24.5) / 50), round((y - 24.5) / 50)) for x, y in (match.center for match in matches)}
    assert len(matches) == len(cells) == 256
    assert len(locate(220 - 180 * part, noisy(image), max_matches=5)) == 5


def test_small_discs_that_all_but_touch_are_all_found():
    image, centres = np.full((200, 260), 40, np.uint8), 20 + 13.8 * np.mgrid[:16, :12].reshape(2, -1).T
    for centre in np.int32(16 * centres).tolist():
        cv2.circle(image, centre, 16 * 6, 200, -1, cv2.LINE_AA, shift=4)
    disc = cv2.circle(np.full((21, 21), 40, np.uint8), (10, 10), 6, 200, -1, cv2.LINE_AA)
    found = np.array([match.center for match in locate(disc, noisy(image, 4))])
    distances = np.linalg.norm(found[:, None] - centres, axis=2)
    assert distances.min(axis=1).max() < 0.5
    assert len(set(distances.argmin(axis=1))) == len(found) >= 0.98 * len(centres)


@pytest.mark.parametrize(("x", "visible"), [(150, 1.0), (2, 0.7), (-10, 0.5)])
def test_a_part_cut_by_the_frame_is_found(x, visible):
    image = paste(np.full((200, 300), 220.0), bracket(), 40, x, 100, 180)
    (match,) = locate(220 - 180 * bracket(), noisy(image))
    assert match.center == pytest.approx((x, 100), abs=0.4)
    assert match.visible == pytest.approx(visible, abs=0.15)


def test_overlapping_parts_of_one_tone_are_both_found():
    image = np.full((240, 240), 230.0)
    paste(paste(image, bracket(120), 20, 100, 110), bracket(120), 20, 140, 120, 75)
    found = sorted(match.center for match in locate(230 - 210 * bracket(120), noisy(image)))
    assert np.array(found) == pytest.approx(np.array([(100, 110), (140, 120)]), abs=0.3)


def test_a_part_lighter_and_darker_than_its_ground_is_found():
    image = np.where(np.arange(300) // 37 % 2, 230.0, 20.0) * np.ones((200, 1))
    (match,) = locate(
        220 - 180 * bracket(110), noisy(paste(image, bracket(110), 125, 150, 100, 33)), scales=1
    )
    assert match.center == pytest.approx((150, 100), abs=0.3)


def test_a_flat_part_is_found_on_a_texture_of_its_own_brightness():
    image = cv2.GaussianBlur(np.random.default_rng(0).normal(128, 60, (240, 300)), (0, 0), 0.8)
    (match,) = locate(
        220 - 180 * bracket(140), noisy(paste(image, bracket(140), 128, 150, 120, 33)), scales=1
    )
    assert match.center == pytest.approx((150, 120), abs=1.5)


@pytest.mark.parametrize("rng", range(4))
def test_the_one_marked_cell_of_a_grid_wins(rng):
    image = np.full((400, 400), 220.0)
    image[::20] = image[1::20] = image[:, ::20] = image[:, 1::20] = 40
    image[225:236, 145:150] = 40
    image = cv2.GaussianBlur(image, (0, 0), 0.7)
    (match,) = locate(image[190:270, 110:190], noisy(image), max_matches=1, rng=rng)
    assert match.center == pytest.approx((149.5, 229.5), abs=0.3) and abs(match.angle) < 1


@pytest.mark.parametrize("most", [1, None])
@pytest.mark.parametrize("marker", ["chequered", "halved", "two bars"])
def test_a_marker_whose_turn_is_its_negative_is_found_in_its_own_contrast(marker, most):
    y, x = np.mgrid[-160:160, -160:160] + 0.5
    inside = (abs(x) < 120) & (abs(y) < 60) if marker == "two bars" else np.hypot(x, y) < 130
    tones = 128 + 90 * np.sign(x * y if marker == "chequered" else x) * inside
    template = cv2.resize(tones, (64, 64), interpolation=cv2.INTER_AREA)
    for angle in range(-170, 180, 41):
        image = paste(np.full((200, 260), 128.0), np.ones((64, 64)), template, 130.3, 99.1, angle)
        (match,) = locate(template, noisy(image), max_matches=most)
        assert abs(math.remainder(match.angle - angle, 360 / match.symmetry)) < 1
        assert match.symmetry == (2 if marker == "chequered" else 1) and match.score > 0.9


def test_angles_and_scales_are_limits(camera, head):
    image = noisy(moved(camera, 175, 1.4))
    assert len(locate(head, image, angles=(170, 200), scales=(1.3, 1.5))) == 1
    assert len(locate(head, image, angles=175, scales=1.4)) == 1
    assert locate(head, image, angles=(-90, 90)) == locate(head, image, scales=(0.5, 1)) == []


def test_a_region_or_a_match_limits_the_search():
    image, card = np.full((200, 400), 220.0), np.full((120, 150), 220.0)
    paste(paste(card, bracket(), 40, 50, 60), glyph("tick", 36), 40, 115, 40)
    paste(paste(image, np.ones(card.shape), card, 100, 100, 20), glyph("tick", 36), 40, 320, 100)
    image, tick = noisy(image), 220 - 180 * glyph("tick", 36)
    assert len(locate(tick, image)) == 2
    assert [round(match.center[0]) for match in locate(tick, image, region=(300, 80, 40, 40))] == [320]
    (inside,) = locate(tick, image, region=locate(card, image)[0])
    assert inside.angle == pytest.approx(20, abs=1)


def test_several_templates_give_labelled_matches():
    names, image = ["plus", "minus", "E", "F"], np.full((80, 320), 240.0)
    for place, name in enumerate(names):
        paste(image, glyph(name, 32), 30, 39.5 + 80 * place, 39.5)
    templates = {name: 240 - 210 * glyph(name, 32) for name in names}

    def labels(given):
        return [match.label for match in sorted(locate(given, image), key=lambda match: match.center)]

    assert labels(templates) == names
    assert labels(list(templates.values())) == ["0", "1", "2", "3"]
    assert labels([Template(picture, label=name) for name, picture in templates.items()]) == names


def test_a_mask_hides_what_is_under_it(camera, head):
    spoilt, mask = head.copy(), np.ones(head.shape, bool)
    spoilt[:, 70:], mask[:, 70:] = np.random.default_rng(0).integers(0, 256, (100, 50)), False
    (match,) = locate(spoilt, camera, mask=mask)
    assert match.center == pytest.approx(HEAD, abs=0.1) and match.score > 0.95


def test_a_mask_around_a_plain_part_is_its_shape():
    image = noisy(paste(np.full((200, 300), 220.0), bracket(), 40, 150, 100, 70))
    (match,) = locate(220 - 180 * bracket(), image, mask=bracket() > 0.5)
    assert match.center == pytest.approx((150, 100), abs=0.5)


@pytest.mark.parametrize(
    "form",
    [
        lambda a: a.astype(">u2") * 16,
        lambda a: a / 255,
        lambda a: np.asfortranarray(a),
        lambda a: np.broadcast_to(a, a.shape),
        lambda a: np.dstack([np.zeros((*a.shape, 3), np.uint8), 255 - a]),
    ],
)
def test_every_form_of_a_picture_matches_as_the_plain_one(camera, head, form):
    (plain,), (other,) = locate(head, camera), locate(form(head), form(camera))
    assert other.corners == pytest.approx(plain.corners, abs=0.03)
    assert other.score == pytest.approx(plain.score, abs=0.01)


def test_bgr_order(astronaut):
    badge = astronaut[340:440, 120:220]
    assert locate(badge[..., ::-1], astronaut[..., ::-1], channels="bgr") == locate(badge, astronaut)


def test_results_are_the_same_on_any_threads_and_are_plain_data(camera, head):
    image, template, threads = np.tile(camera, (3, 3)), Template(head), cv2.getNumThreads()
    try:
        cv2.setNumThreads(1)
        serial = locate(head, image)
        cv2.setNumThreads(2)
        with ThreadPoolExecutor(3) as pool:
            assert list(pool.map(lambda _: locate(template, image), range(3))) == [serial] * 3
    finally:
        cv2.setNumThreads(threads)
    assert len(serial) == 9 and pickle.loads(pickle.dumps(serial)) == serial
    assert json.loads(json.dumps(serial[0].to_dict()))["center"] == list(serial[0].center)


@pytest.mark.parametrize("image", [np.zeros((1, 1)), np.full((300, 300), 7), np.eye(3, 50_000)])
def test_a_blank_or_tiny_image_gives_nothing(head, image):
    assert locate(head, image) == []


def test_noise_and_checkerboards_hold_nothing(head):
    assert locate(head, np.random.default_rng(0).random((400, 400))) == []
    assert locate(head, np.indices((400, 400)).sum(axis=0) % 2) == []
    assert locate(head, (np.indices((400, 400)) // 8).sum(axis=0) % 2) == []


def test_a_template_matches_itself(head):
    (match,) = locate(head, head)
    assert match.center == pytest.approx((59.5, 49.5), abs=0.05) and match.score > 0.95


@given(st.tuples(*[st.integers(1, 40)] * 4), st.integers(0, 99), st.sampled_from([0, 0.5]), st.booleans())
def test_odd_sizes_never_crash(sides, seed, min_score, alpha):
    rng = np.random.default_rng(seed)
    template, image = rng.random((*sides[:2], 3 + alpha)), rng.random((*sides[2:], 3))
    try:
        assert all(0 <= match.score <= 1 for match in locate(template, image, min_score=min_score))
    except InputError as error:
        assert "structure" in str(error) or "cannot fit" in str(error)


def test_swapped_arguments_get_a_hint(camera, head):
    with pytest.raises(InputError, match="order"):
        locate(camera, head)


@pytest.mark.parametrize(
    "options",
    [
        {"angles": (10, -10)},
        {"angles": math.nan},
        {"scales": (0, 1)},
        {"scales": (1, math.inf)},
        {"max_matches": 0},
        {"min_score": 2},
        {"region": (900, 900, 5, 5)},
        {"region": "left"},
        {"mask": np.ones((3, 3))},
        {"channels": "hsv"},
        {"rng": -1},
    ],
)
def test_bad_options_are_named(camera, head, options):
    with pytest.raises(InputError, match=next(iter(options))):
        locate(head, camera, **options)
