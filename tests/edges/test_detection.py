import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import ndtr

from grouping import detect_edges, read_image
from grouping.edges import steps
from grouping.edges.lines import find_centres
from grouping.edges.noise import noise_level
from grouping.edges.points import Points
from grouping.edges.scale import choose_scale
from tests.reference.contours import step_edges


def across(degrees, x, y):
    """Distance from a line that passes near the middle of an 81 x 81 picture."""
    return (y - 40.2) * np.cos(np.radians(degrees)) - (x - 40.3) * np.sin(np.radians(degrees))


def inner(xy):
    return (np.abs(xy - 40) < 25).all(axis=1)


@given(st.floats(-np.pi, np.pi))
def test_an_edgel_s_angle_is_near_atan2(angle):
    points = Points.empty(1)
    points.xy[:], points.tangent[:], points.strength[:] = 0, (np.cos(angle), np.sin(angle)), 1
    (theta,) = points.to_edgels(1.0).theta
    assert 0 <= theta < np.pi and abs(np.sin(theta - angle)) < 1e-4


def test_steps_match_their_plain_twin(images):
    grey = read_image(images / "coins.png")[20:90, 10:130].copy()
    found = steps.find_steps(grey).points.to_edgels(1.0)
    plain = step_edges(grey, max(steps._FAINTEST, steps._NOISE_MARGIN * noise_level(grey)))
    assert len(found) == len(plain) > 500
    assert np.quantile(np.abs(found.xy - plain[:, :2]), 0.95) < 0.005  # the series is rough for sharp peaks
    assert np.abs(np.sin(found.theta - plain[:, 2])).max() < 1e-3
    np.testing.assert_allclose(found.strength, plain[:, 3], rtol=1e-3)


@given(st.floats(0, 180))
def test_a_straight_edge_is_placed_within_hundredths_of_a_pixel(degrees):
    edgels = detect_edges(ndtr(across(degrees, *np.indices((81, 81))[::-1]) / 0.7))
    edgels = edgels[inner(edgels.xy)]
    assert len(edgels) >= 48
    assert np.abs(across(degrees, *edgels.xy.T)).max() < 0.03
    assert np.abs(np.sin(edgels.theta - np.radians(degrees))).max() < 0.03


def test_an_edge_of_hue_alone_is_found():
    image = np.zeros((20, 20, 3), np.uint8)
    image[:, :8], image[:, 8:] = (255, 0, 0), (0, 130, 0)
    np.testing.assert_allclose(detect_edges(image).xy[:, 0], [7.5] * 20, atol=0.01)


def test_bands_leave_no_seams(images, monkeypatch):
    photo = read_image(images / "coffee.jpg")[:203, :150].copy()
    whole = steps.find_steps(photo)
    monkeypatch.setattr(steps, "_BAND_PIXELS", 1)
    banded = steps.find_steps(photo)
    np.testing.assert_equal(tuple(banded), tuple(whole))


@pytest.mark.parametrize(("shape", "level"), [((90, 300), 8), ((300, 90, 3), 8 * 1.15 * 2**0.5)])
def test_the_noise_level_is_the_deviation_of_white_noise_on_a_slope(shape, level):
    picture = np.random.default_rng(0).normal(60, 8, shape) + np.indices(shape)[0] / 3
    assert noise_level(picture.round().astype(np.uint8)) == pytest.approx(level, rel=0.06)


def test_the_threshold_follows_the_noise():
    assert len(detect_edges(np.random.default_rng(0).normal(size=(200, 200)))) < 400  # of some 10,000 maxima


@pytest.mark.parametrize("width", [1.5, 3, 7, 15])
@pytest.mark.parametrize("ink", [20, 240])
def test_a_stroke_gives_its_middle_and_its_width(width, ink):
    cover = np.clip(width / 2 + 0.5 - np.abs(across(25, *np.indices((81, 81))[::-1])), 0, 1)
    pixels = np.rint(130 + (ink - 130) * cover).astype(np.uint8)
    centres = find_centres(pixels, steps.find_steps(pixels).points)
    centres = centres.taken(np.flatnonzero(inner(centres.xy)))
    assert 40 <= len(centres.xy) <= 70
    assert np.abs(across(25, *centres.xy.T)).max() < 0.15
    assert np.median(centres.width) == pytest.approx(width, abs=0.3)


def test_a_step_is_no_stroke():
    pixels = (across(25, *np.indices((81, 81))[::-1]) > 0).astype(np.uint8) * 255
    assert len(find_centres(pixels, steps.find_steps(pixels).points).xy) == 0


def test_the_scale_undoes_enlarging_and_keeps_fine_detail(images):
    photo = read_image(images / "camera.png")
    assert choose_scale(cv2.resize(photo, None, fx=5, fy=5, interpolation=cv2.INTER_CUBIC), strokes=False) > 3
    assert choose_scale(np.tile(photo, (4, 4)), strokes=False) == 1
    plate = cv2.circle(np.zeros((2000, 2000), np.uint8), (1000, 1000), 800, 200, -1)
    noise = np.random.default_rng(0).integers(0, 40, plate.shape, np.uint8)
    assert choose_scale(plate, strokes=False) > 3
    for x in range(600, 1400, 50):
        cv2.circle(plate, (x, 1000), 6, 0, -1)
    assert choose_scale(plate, strokes=False) == choose_scale(plate + noise, strokes=False) == 1
