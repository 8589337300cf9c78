import contextlib
import pickle

import cv2
import numpy as np
import pytest

from grouping import ContourModel, InputError, fit_contour_model, group_contours
from grouping.contours.learning import _as_labels, _outlines
from tests.scenes import washer_and_square


def discs_and_squares(seed):
    """Light discs, which are labelled, beside dark squares, which are not."""
    rng = np.random.default_rng(seed)
    image, mask = np.full((130, 190), 128, np.uint8), np.zeros((130, 190, 3), np.uint8)
    for k, x in enumerate(range(35, 190, 60)):
        centre, radius = (x, 35 + int(rng.integers(-4, 5))), int(rng.integers(14, 24))
        cv2.circle(image, centre, radius, 220, -1, cv2.LINE_AA)
        cv2.circle(mask, centre, radius, (255, 80 * k, 0), -1)
        cv2.rectangle(image, (x - radius, 75), (x + 15, 115), 30, -1)
    return image + rng.normal(0, 2, image.shape), mask


def test_a_fitted_model_finds_what_was_labelled_and_survives_saving(tmp_path):
    told, (unseen, _) = [], discs_and_squares(9)
    images, masks = zip(*map(discs_and_squares, range(3)), strict=True)
    model = fit_contour_model(iter(images), iter(masks), progress=lambda *counts: told.append(counts))
    assert told[-1][0] == told[-1][1] == len(told)
    assert len(group_contours(unseen).contours) == 6
    found = group_contours(unseen, model=model)
    assert [contour.closed and contour.centroid[1] < 50 for contour in found.contours] == [True] * 3
    model.save(tmp_path / "discs.npz")
    for copy in (tmp_path / "discs.npz", pickle.loads(pickle.dumps(model))):
        assert group_contours(unseen, model=copy).to_dict() == found.to_dict()


def test_lines_can_be_fitted_too():
    mask = np.zeros((120, 120), np.uint8)
    cv2.line(cv2.line(mask, (10, 10), (110, 100), 1, 3), (10, 100), (110, 30), 2, 3)
    model = fit_contour_model([mask > 0], [mask], mode="lines")
    assert len(group_contours(mask > 0, mode="lines", model=model).contours) == 2


def test_a_shared_border_belongs_to_the_thing_on_top():
    mask = cv2.circle(cv2.circle(np.zeros((100, 140), np.uint8), (50, 50), 30, 7, -1), (90, 50), 30, 3, -1)
    over, under = _outlines(_as_labels(mask, mask.shape, "mask"), 1.0)
    assert over.visible.all() and 0.65 < under.visible.mean() < 0.8


@pytest.mark.parametrize(
    ("images", "masks", "words"),
    [
        ([], [], "nothing to learn"),
        ([np.eye(9)], [], "as many"),
        ([np.eye(9)], [np.eye(8)], "mask 1 is 8 x 8"),
        ([np.eye(9)], [np.full((9, 9), np.nan)], "finite"),
        ([np.eye(9)], [np.zeros((9, 9))], "nothing to learn"),
    ],
)
def test_bad_examples_are_refused(images, masks, words):
    with pytest.raises(InputError, match=words):
        fit_contour_model(images, masks)


def test_the_generated_model_is_shipped():
    assert len(group_contours(washer_and_square(), model="generated").contours) == 4


def test_a_damaged_model_is_refused_or_harmless(tmp_path):
    rng, path = np.random.default_rng(0), tmp_path / "model.npz"
    ContourModel.load("photos").save(path)
    with np.load(path) as file:
        sound = dict(file)
    refused = 0
    for _ in range(60):
        name = rng.choice(["edges_passes", "edges_passes", "edges_weights"])
        values = sound[name].copy()
        values.flat[rng.integers(values.size)] = rng.choice([-1, 0, 1, 3, 30, 1000, 1e30, np.nan])
        np.savez(path, **sound | {name: values[: rng.choice([None, None, None, -1])]})
        refused += 1
        with contextlib.suppress(InputError):
            contours = group_contours(washer_and_square(), model=path, min_saliency=0).contours
            assert all(np.isfinite(contour.points).all() for contour in contours)
            refused -= 1
    assert 10 < refused < 55
    with pytest.raises(InputError, match="model must be"):
        group_contours(np.eye(9), model=3)
