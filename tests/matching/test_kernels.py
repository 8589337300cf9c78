"""The kernels against their plain definitions."""

import math

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from grouping.edges.symmetry import Tolerance, affinity, arc_terms
from grouping.matching.correlation import correlate
from grouping.matching.field import FAINTEST, TOLERANCE, Pyramid, agrees, gradient_of
from grouping.matching.pose import SAME, Limits, Pose
from grouping.matching.prior import UNDIVIDED, allowed_slots, best_slot, make_index
from grouping.matching.sightings import find_sightings
from grouping.matching.views import make_view, resample
from tests.reference.matching import polar_gradient, slot_counts


def test_the_gradient_is_scharrs(camera):
    gradient, (contrast, direction) = gradient_of(camera), polar_gradient(camera)
    inner = np.s_[1:-1, 1:-1]
    assert np.abs((gradient >> 8) - 15 * np.sqrt(contrast))[inner].max() < 0.7
    assert np.abs(((gradient & 255) - direction + 128) % 256 - 128)[inner][contrast[inner] > 0].max() < 0.8
    assert not gradient[[0, -1]].any() and not gradient[:, [0, -1]].any()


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


def test_bit_sets_count_what_a_loop_counts(camera, head):
    index = make_index([make_view(Pyramid(head), None, zoom, False) for zoom in (0.5, 0.6)], UNDIVIDED)
    sightings = find_sightings(Pyramid(camera).field(1).gradient, range(10, 26), 3)
    anywhere, upright = (allowed_slots(index, Limits(0.0, leeway, 1.0, 1.0)) for leeway in (math.pi, 0.0))
    slots = [best_slot(sightings, number, index, anywhere) for number in range(len(sightings.place))]
    assert 10 < sum(slot >= 0 for slot in slots) < len(slots)
    for number, slot in enumerate(slots):
        counts = slot_counts(index, sightings.probes[number].astype(int))
        assert slot == (counts.argmax() if counts.max() >= index.least_fit else -1)
        if (slot := best_slot(sightings, number, index, upright)) >= 0:
            turn = int(sightings.direction[number]) - int(index.marks.direction[slot // 2]) + 128 * slot
            assert abs(math.remainder(turn, 256)) <= 32


def test_correlation_is_pearsons(camera, head):
    view = make_view(Pyramid(head), None, 1, False)
    found = correlate(Pyramid(camera).field(0), view.field, Pose(242.5, 151.5, 0.0, 1.0, SAME), False)
    assert found == pytest.approx(np.corrcoef(head.ravel(), camera[102:202, 183:303].ravel())[0, 1])
