"""The kernels against their plain definitions."""

import math

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from grouping.edges.symmetry import Tolerance, affinity, arc_terms
from grouping.matching.correlation import correlate
from grouping.matching.evidence import take_reading
from grouping.matching.field import FAINTEST, TOLERANCE, agrees, gradient_of
from grouping.matching.index import ENTRIES, QUARTERS, UNDIVIDED, make_index
from grouping.matching.ink import border_tones, find_ink
from grouping.matching.pose import MIXED, REVERSED, SAME, Limits, Pose
from grouping.matching.prior import suggest
from grouping.matching.pyramid import Pyramid
from grouping.matching.sightings import CELL, find_sightings
from grouping.matching.swatches import border_of
from grouping.matching.views import make_view, resample
from tests.reference.matching import cell_ridges, polar_gradient, rough_agreement, slot_counts

small_pictures = arrays(np.uint8, array_shapes(min_dims=2, max_dims=2, max_side=24))


def test_the_gradient_is_scharrs(camera):
    gradient, (contrast, direction) = gradient_of(camera), polar_gradient(camera)
    inner = np.s_[1:-1, 1:-1]
    assert np.abs((gradient >> 8) - 15 * np.sqrt(contrast))[inner].max() < 0.7
    assert np.abs(((gradient & 255) - direction + 128) % 256 - 128)[inner][contrast[inner] > 0].max() < 0.8
    assert not gradient[[0, -1]].any() and not gradient[:, [0, -1]].any()


@pytest.mark.parametrize("seed", range(3))
def test_the_strongest_gradients_fit_their_byte(seed):
    pixels = np.random.default_rng(seed).choice(np.array([0, 255], np.uint8), (60, 60))
    strength = 15 * np.sqrt(polar_gradient(pixels)[0][1:-1, 1:-1])
    assert strength.max() > 256
    assert np.abs((gradient_of(pixels) >> 8)[1:-1, 1:-1] - np.minimum(strength, 255)).max() < 0.7


def test_the_byte_test_is_symmetry_proximity_at_zero_range():
    step, tolerance = math.tau / 256, Tolerance()
    least = affinity(0.0, 0.0, (TOLERANCE + 0.5) * step, tolerance)
    for seen in range(0, 256, 5):
        for wanted in range(256):
            near = affinity(*arc_terms(0.0, 0.0, wanted * step, seen * step), tolerance) > least
            same_side = math.cos((seen - wanted) * step) > 0
            assert agrees(200 << 8 | seen, wanted, 127) == near
            assert agrees(200 << 8 | seen, wanted, 255) == (near and same_side)
    assert not agrees((FAINTEST - 1) << 8, 0, 255)


@given(st.integers(0, 3), st.integers(-40, 560), st.integers(-40, 560))
def test_a_window_is_a_part_of_its_level(camera, level, x, y):
    whole, part = Pyramid(camera).field(level), Pyramid(camera).window(level, x, y, 50, 30)
    left, top = round((part.left - whole.left) / whole.step), round((part.top - whole.top) / whole.step)
    height, width = part.gradient.shape
    assert (part.gradient == whole.gradient[top : top + height, left : left + width])[2:-2, 2:-2].all()


@pytest.mark.parametrize("zoom", [0.13, 0.3, 0.5, 0.84, 1, 1.4])
def test_resampling_keeps_the_middle_and_the_scale(zoom):
    y, x = np.mgrid[:151, :202]
    blob = np.uint8(250 * np.exp(-((x - 120) ** 2 + (y - 60) ** 2) / 300))
    small = resample(Pyramid(blob), zoom, 1)
    moments = cv2.moments(small)
    found = (
        np.array([moments["m10"], moments["m01"]]) / moments["m00"] - np.subtract(small.shape[::-1], 1) / 2
    )
    assert found / zoom == pytest.approx((19.5, -15), abs=0.1)


@given(small_pictures)
def test_a_gradient_of_any_shape_is_a_part_of_a_larger_ones(pixels):
    gradient, larger = gradient_of(pixels), gradient_of(np.pad(pixels, 9))[9:-9, 9:-9]
    assert not border_of(gradient).any()
    if gradient[1:-1, 1:-1].size >= 8:
        assert (gradient == larger)[1:-1, 1:-1].all()


@given(small_pictures)
def test_border_tones_are_quantiles(pixels):
    tones = np.sort(border_of(pixels)).tolist()
    eighth = len(tones) // 8
    assert border_tones(pixels) == (tones[len(tones) // 2], tones[-1 - eighth] - tones[eighth])


@given(small_pictures, st.integers(0, 255))
def test_ink_is_what_opencv_finds(pixels, ground):
    contrast = abs(pixels.astype(int) - ground)
    mask, ink = np.uint8(255 * (contrast > 0.2 * contrast.max())), find_ink(pixels, ground)
    outline = np.count_nonzero(mask - cv2.erode(mask, None))
    assert (ink.mask == mask).all() and ink.size == cv2.boundingRect(mask)[2:]
    assert ink.thickness == pytest.approx(2 * np.count_nonzero(mask) / max(outline, 1))


@pytest.mark.parametrize("width", [5, 33, 70])
def test_sightings_are_the_ridges_of_their_cells(camera, width):
    gradient = gradient_of(camera[100:150, 200 : 200 + width].copy())
    sightings = find_sightings(gradient, range(20), 1)
    assert sightings["place"].tolist() == cell_ridges(gradient, 0, CELL) != []
    assert (sightings["direction"] == gradient.flat[sightings["place"]] & 255).all()


@pytest.mark.parametrize("shift", range(4))
def test_a_crisp_edge_counts_wherever_it_lies_in_a_cell(shift):
    square = np.zeros((72, 72), np.uint8)
    square[12 + shift : 60 + shift, 12 + shift : 60 + shift] = 200
    assert make_view(Pyramid(square), None, 1, True).length == pytest.approx(4 * 48, rel=0.1)
    assert len(find_sightings(gradient_of(square), range(18), 1)) == pytest.approx(4 * 48 / CELL, rel=0.1)


def test_marks_lie_on_the_strong_ridges_of_their_view(head):
    view = make_view(Pyramid(head), None, 0.4, False)
    field, strength = view.field, view.of_marks("strength")
    x, y = ((view.of_marks(name) - edge) / field.step for name, edge in (("x", field.left), ("y", field.top)))
    rows, columns = np.unravel_index(cell_ridges(field.gradient, 1, 1), field.gradient.shape)
    ridges = field.gradient[rows, columns]
    distances = np.hypot(x[:, None] - columns, y[:, None] - rows)
    distances[(strength[:, None] != ridges >> 8) | (view.of_marks("direction")[:, None] != ridges & 255)] = 9
    assert distances.min(axis=1).max() <= 0.501
    assert (
        len(set(distances.argmin(axis=1)))
        == view.edgels
        > 0.8 * np.count_nonzero(ridges >> 8 >= strength.min())
    )
    assert ((view.of_marks("worth") > 0) & (view.of_marks("worth") <= 1)).all()


@pytest.mark.parametrize("parts", [UNDIVIDED, QUARTERS])
def test_bit_sets_count_what_a_loop_counts(camera, head, parts):
    index = make_index([make_view(Pyramid(head), None, zoom, False) for zoom in (0.3, 0.6)], parts)
    sightings = find_sightings(Pyramid(camera).field(1).gradient, range(10, 26), 7)
    anywhere, upright = (
        suggest(sightings, index, Limits(0.0, leeway, 1.0, 1.0)) for leeway in (math.pi, 0.0)
    )
    assert 10 < np.count_nonzero(anywhere["slot"] >= 0) < len(sightings)
    for sighting, slot, upright_slot in zip(
        sightings, anywhere["slot"], upright["slot"].tolist(), strict=True
    ):
        counts = slot_counts(index, sighting["probes"].astype(int))
        assert slot == (counts.argmax() if counts.max() >= index.least_fit else -1)
        if upright_slot >= 0:
            group = index.groups[upright_slot // 2 // ENTRIES]
            direction = index.marks["direction"][
                group["source"], group["first"] + upright_slot // 2 % ENTRIES
            ]
            assert (
                abs(math.remainder(int(sighting["direction"]) - int(direction) + 128 * upright_slot, 256))
                <= 32
            )


@pytest.mark.parametrize("polarity", [SAME, REVERSED, MIXED])
@pytest.mark.parametrize("x", [240.1, 20.3])
def test_agreement_is_what_a_loop_finds(camera, head, x, polarity):
    field, view = Pyramid(camera).field(0), make_view(Pyramid(head), None, 1, False)
    pose = Pose(x, 149.2, 0.02, 1.0, polarity)
    reading, expected = take_reading(field, view, pose, None), rough_agreement(field.gradient, view, pose)
    assert reading.agreement[: view.edgels] == pytest.approx(expected, abs=1e-3)
    assert not reading.agreement[view.edgels :].any() and expected.any()
    if x > head.shape[1]:
        assert reading.share == pytest.approx(
            np.average(expected, weights=view.of_marks("strength") ** 2.0), abs=1e-3
        )


@given(st.floats(-1, 1), st.floats(-1, 1), st.floats(-0.012, 0.012), st.floats(0.99, 1.01))
def test_a_fit_comes_home(camera, head, dx, dy, angle, scale):
    field, view = Pyramid(camera).field(0), make_view(Pyramid(head), None, 1, False)
    start = Pose(239.5 + dx, 149.5 + dy, angle, scale, SAME)
    pose = take_reading(field, view, start, Limits(0.0, math.pi, 0.5, 2.0)).pose
    assert (pose.x, pose.y, 60 * pose.angle, 60 * pose.scale) == pytest.approx(
        (239.5, 149.5, 0, 60), abs=0.05
    )


def test_correlation_is_pearsons(camera, head):
    view = make_view(Pyramid(head), None, 1, False)
    found = correlate(Pyramid(camera).field(0), view.field, Pose(242.5, 151.5, 0.0, 1.0, SAME), False)
    assert found == pytest.approx(np.corrcoef(head.ravel(), camera[102:202, 183:303].ravel())[0, 1])
