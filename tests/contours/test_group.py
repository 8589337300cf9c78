import pickle

import cv2
import numpy as np
import pytest

from grouping import Edgels, InputError, group_contours
from tests.scenes import washer_and_square


@pytest.fixture(scope="module")
def scene():
    return washer_and_square()


def areas(result):
    return sorted(contour.area for contour in result.contours)


def test_holes_know_their_parent_and_cut_outlines_say_so(scene):
    contours = group_contours(scene).contours
    cut, hole, square, rim = sorted(contours, key=lambda contour: contour.area)
    assert [hole.area, square.area, rim.area] == pytest.approx([np.pi * 15**2, 2500, np.pi * 40**2], rel=0.01)
    assert contours[hole.parent] is rim and rim.parent is square.parent is None
    assert [contour.cut_by_frame for contour in (cut, hole, square, rim)] == [True, False, False, False]
    assert [len(contour.corners) for contour in (hole, square, rim)] == [0, 4, 0]


def test_a_cut_outline_can_be_closed_along_the_frame(scene):
    (cut,) = (c for c in group_contours(scene, close_at_frame=True).contours if c.cut_by_frame)
    assert cut.closed and cut.area == pytest.approx(np.pi * 30**2 / 2, rel=0.02)


def test_filters_work_in_real_units_and_renumber_the_labels(scene):
    result = group_contours(scene, closed=True, min_length=15, pixel_size=0.1)
    assert areas(result) == pytest.approx([25, np.pi * 4**2], rel=0.01)
    assert set(result.labels.tolist()) == {-1, 0, 1}
    for index, contour in enumerate(result.contours):
        assert result.edgels.xy[result.labels == index].mean(axis=0) / 10 == pytest.approx(
            contour.centroid, abs=0.3
        )
    assert (
        len(group_contours(scene, closed=False).contours)
        == len(group_contours(scene, max_contours=1).contours)
        == 1
    )


def test_a_region_or_a_mask_keeps_the_picture_s_coordinates(scene):
    mask = np.zeros(scene.shape, bool)
    mask[30:110, 130:210] = True
    for limit in (
        {"region": (130, 30, 80, 80)},
        {"mask": mask},
        {"mask": mask, "region": (20, 20, 900, 900)},
    ):
        result = group_contours(scene, **limit)
        (square,) = result.contours
        assert square.centroid == pytest.approx((170, 70), abs=0.1)
        assert result.edgels.xy[result.labels == 0].mean(axis=0) == pytest.approx((170, 70), abs=1)
    assert len(group_contours(scene, mask=np.ones(scene.shape)).contours) == 4
    assert group_contours(scene, mask=np.zeros(scene.shape)).contours == []


def test_edgels_outside_the_region_are_ground():
    turn = np.linspace(0, 2 * np.pi, 200, endpoint=False)
    ring = 40 * np.c_[np.cos(turn), np.sin(turn)]
    edgels = Edgels(np.r_[ring + 50, ring + 200], np.r_[turn, turn] + np.pi / 2)
    assert group_contours(edgels, region=(150, 150, 100, 100)).labels.tolist() == [-1] * 200 + [0] * 200


def test_a_result_pickles_draws_and_shows_in_a_notebook(scene):
    result = pickle.loads(pickle.dumps(group_contours(scene)))
    shown = cv2.imdecode(np.frombuffer(result._repr_png_(), np.uint8), cv2.IMREAD_COLOR_RGB)
    assert np.array_equal(shown, result.draw(scene)) and np.ptp(shown[70, 100].astype(int)) > 50
    filled = result.label_image(filled=True)
    assert result.contours[filled[70, 60] - 1].parent == filled[70, 90] - 1
    assert np.array_equal(
        result.label_image() > 0, cv2.drawContours(0 * scene, result.to_opencv(), -1, 1) > 0
    )


@pytest.mark.parametrize("image", [np.zeros((1, 1)), np.full((50, 60, 3), 77, np.uint8)])
def test_a_blank_picture_gives_an_empty_result(image):
    result = group_contours(image)
    assert result.to_dict()["contours"] == [] and result.draw().shape[:2] == image.shape[:2]


@pytest.mark.parametrize(
    "option",
    [
        {"mode": "ridges"},
        {"min_saliency": 2},
        {"min_length": np.nan},
        {"pixel_size": 0},
        {"max_contours": 0},
        {"scale": -1},
        {"region": (1, 2, 3)},
        {"region": (900, 0, 5, 5)},
        {"mask": np.ones((3, 3))},
        {"channels": "gbr"},
    ],
)
def test_a_bad_option_is_named(scene, option):
    with pytest.raises(InputError, match=next(iter(option))):
        group_contours(scene, **option)
