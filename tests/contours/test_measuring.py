import pickle

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import cKDTree

from grouping.contours import Contour, topology
from grouping.contours.outline import Outlines


def contour(points, closed=True, **fields):
    return Contour(
        np.asarray(points, float), closed, 1.0, fields.pop("bridged", np.zeros(len(points), bool)), **fields
    )


def ellipse(center, a, b, degrees=0.0, turn=2 * np.pi, count=None):
    along = np.linspace(0, turn, count or int(turn * a), endpoint=False)
    z = complex(*center) + np.exp(1j * np.radians(degrees)) * (a * np.cos(along) + 1j * b * np.sin(along))
    return np.c_[z.real, z.imag]


def polygon(*corners):
    sides = zip(corners, [*corners[1:], corners[0]], strict=True)
    return np.vstack(
        [np.linspace(p, q, round(np.hypot(*np.subtract(q, p))), endpoint=False) for p, q in sides]
    )


def test_a_rectangle_is_measured_in_real_units():
    corners = [(10, 20), (50, 20), (50, 45), (10, 45)]
    box = contour(polygon(*corners), pixel_size=0.5)
    assert (box.length, box.area, box.centroid, box.box) == (65, 250, (15, 16.25), (5, 10, 20, 12.5))
    assert box.corners.tolist() == [list(corner) for corner in corners]
    assert len(box.simplified()) == 4
    assert pickle.loads(pickle.dumps(box)).to_dict() == box.to_dict()


def test_an_open_curve_has_no_area_and_the_centroid_of_a_wire():
    bent = contour([(0, 0), (30, 0), (30, 10)], closed=False)
    assert (bent.length, bent.area, bent.centroid) == (40, 0, (18.75, 1.25))


@pytest.mark.parametrize("radius", [3, 6, 20, 200])
def test_a_circle_has_no_corners(radius):
    assert len(contour(ellipse((0, 0), radius, radius)).corners) == 0


def test_a_short_noisy_arc_gives_its_radius_without_bias():
    rng, arc = np.random.default_rng(0), ellipse((500, 300), 80, 80, turn=1.0)
    fits = [contour(arc + rng.normal(0, 0.3, arc.shape), closed=False).fit_circle() for _ in range(60)]
    assert np.mean([fit.radius for fit in fits]) == pytest.approx(80, abs=0.35)
    assert np.mean([fit.residual for fit in fits]) == pytest.approx(0.3, abs=0.02)


@given(st.floats(20, 90), st.floats(0.2, 0.9), st.floats(1, 179))
def test_an_ellipse_is_recovered_with_its_true_residual(a, roundness, degrees):
    points = ellipse((9000, 40), a, a * roundness, degrees)
    points += np.random.default_rng(0).normal(0, 0.1, points.shape)
    fit = contour(points).fit_ellipse()
    assert (*fit.center, fit.semi_major, fit.semi_minor) == pytest.approx(
        (9000, 40, a, a * roundness), abs=0.15
    )
    assert fit.angle == pytest.approx(degrees, abs=1)
    dense = ellipse(fit.center, fit.semi_major, fit.semi_minor, fit.angle, count=50_000)
    assert fit.residual == pytest.approx(np.sqrt(np.mean(cKDTree(dense).query(points)[0] ** 2)), abs=1e-3)


def test_a_straight_line_fits_only_a_line():
    straight = contour(np.linspace((0, 0), (30, 30), 43), closed=False)
    line = straight.fit_line()
    assert (*line.start, *line.end, line.angle, line.residual) == pytest.approx(
        (0, 0, 30, 30, 45, 0), abs=1e-9
    )
    assert straight.fit_circle() is None and straight.fit_ellipse() is None


def test_fits_ignore_the_inferred_part():
    points = ellipse((0, 0), 30, 30)
    bridged = points[:, 0] > 20
    points[bridged, 0] = 20
    assert contour(points, bridged=bridged).fit_circle().radius == pytest.approx(30)


def test_opencv_draws_an_open_contour_without_its_chord():
    arc = contour(ellipse((40, 10), 30, 30, turn=np.pi), closed=False)
    drawn = cv2.drawContours(np.zeros((60, 80), np.uint8), [arc.to_opencv()], -1, 1)
    assert drawn[40, 40] and not drawn[10, 20:60].any()


@given(st.lists(st.tuples(st.floats(-99, 99), st.floats(-99, 99), st.floats(3, 120)), max_size=12))
def test_parents_are_the_smallest_enclosing_contours(circles):
    def clearance(inner, outer):
        return outer[2] - inner[2] - np.hypot(inner[0] - outer[0], inner[1] - outer[1])

    distinct = []
    for circle in circles:  # leave out those that all but touch, or are all but equal in size
        gaps = [
            (clearance(circle, other), clearance(other, circle), circle[2] - other[2]) for other in distinct
        ]
        if np.all(np.abs(gaps) > 0.5):
            distinct.append(circle)
    expected = {}
    for index, circle in enumerate(distinct):
        if around := [k for k, other in enumerate(distinct) if clearance(circle, other) > 0]:
            expected[index] = min(around, key=lambda k: distinct[k][2])
    assert topology.find_parents([contour(ellipse(c[:2], c[2], c[2])) for c in distinct]) == expected


@pytest.mark.parametrize("direction", [1, -1])
@pytest.mark.parametrize(
    ("center", "start", "share"),
    [((50, -0.5), 0, 1 / 2), ((-0.5, -0.5), 0, 1 / 4), ((99.5, 79.5), 180, 1 / 4)],
)
def test_a_cut_outline_closes_along_the_frame(center, start, share, direction):
    cut = contour(ellipse(center, 20, 20, start, turn=2 * np.pi * share)[::direction], closed=False)
    outline = Outlines(cut.points, None, cut.bridged, np.array([0, len(cut.points)]))
    assert topology.cut_by_frame(outline, np.array([False]), (80, 100), 1).all()
    whole = topology.closed_along_frame(cut, (80, 100), 1)
    assert whole.closed and whole.area == pytest.approx(share * np.pi * 400, rel=0.005)
    assert np.array_equal(whole.points[~whole.bridged], cut.points)


def test_an_outline_with_a_free_end_stays_open():
    cut = contour(ellipse((50, -0.5), 20, 20, turn=2), closed=False)
    assert not topology.closed_along_frame(cut, (80, 100), 1).closed
