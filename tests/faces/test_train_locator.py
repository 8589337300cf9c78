import cv2
import numpy as np
import pytest

from grouping import InputError, Locator, Tracker, locate_faces, train_locator
from grouping.faces.training.examples import Example, mean_shape, mirrored, read_examples
from tests.portraits import ground

ARROW = np.array([1.2, 0.2 + 0.7j, 0.2 + 0.25j, -1.2 + 0.25j, -1.2 - 0.25j, 0.2 - 0.25j, 0.2 - 0.7j])
MARKED = np.array([1.2, -1.2, 0.2 + 0.7j])
HEADER = "file,tip_x,tip_y,tail_x,tail_y,barb_x,barb_y"


def arrow(rng):
    picture = np.roll(ground(160, 140), rng.integers(140), axis=(0, 1)) // 2
    centre, axis = complex(*rng.uniform(55, 85, 2)), rng.uniform(22, 34) * np.exp(1j * rng.uniform(-1.4, 1.4))
    outline = np.rint((centre + axis * ARROW).view(float).reshape(-1, 2) * 16).astype(np.int32)
    return cv2.fillPoly(picture, [outline], 230, cv2.LINE_AA, 4), centre + axis * MARKED


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, rng, lines = tmp_path_factory.mktemp("arrows"), np.random.default_rng(0), [HEADER]
    for index in range(16):
        picture, points = arrow(rng)
        cv2.imwrite(str(folder / f"{index}.png"), picture)
        cells = [f"{value:.2f}" for value in points.view(float)]
        lines.append(",".join([f"{index}.png", *(cells if index else [*cells[:4], "", ""])]))
    (folder / "points.csv").write_text("\n".join(lines))
    (folder / "broken.png").write_bytes(b"not a picture")
    (folder / "empty").mkdir()
    cv2.imwrite(str(folder / "empty" / "ground.png"), ground())
    cv2.imwrite(str(folder / "empty" / "tiny.png"), ground(2, 1))
    return folder


@pytest.fixture(scope="module")
def trained(folder):
    calls = []
    model = train_locator(
        folder,
        folder / "points.csv",
        negatives=folder / "empty",
        effort=0.1,
        progress=lambda *now: calls.append(now),
    )
    model.save(folder / "arrow.npz")
    return Locator.load(folder / "arrow.npz"), calls


def test_a_trained_model_finds_new_copies_at_the_tilts_it_was_shown(trained):
    model, rng = trained[0], np.random.default_rng(1)
    assert model.names == model.point_names == ("tip", "tail", "barb")
    for _ in range(15):
        picture, points = arrow(rng)
        (found,) = locate_faces(picture, model=model)
        assert np.abs([complex(*found.points[name]) for name in model.names] - points).max() < 3
    assert found.left_eye is None and list(found.regions) == ["face"]
    assert locate_faces(ground(), model=model) == []


def test_a_trained_model_can_be_tracked(trained):
    tracker, picture = Tracker(trained[0]), arrow(np.random.default_rng(2))[0]
    assert [found.track_id for k in range(4) for found in tracker.update(np.roll(picture, 3 * k, 1))] == [
        1
    ] * 4


def test_progress_counts_up_to_its_total(trained):
    calls = trained[1]
    assert calls == [(done, len(calls) - 1) for done in range(len(calls))]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("1.png,9,9,50,x,30,30", "tail_y is 'x'"),
        ("1.png,9,9,50,,30,30", "only one of x and y"),
        ("1.png,9,9,,,,", "fewer than two"),
        ("1.png,0.1,0.1,0.5,0.1,0.3,0.3", "in pixels"),
        ("1.png,9,9,500,9,30,30", "outside 1.png"),
        ("gone.png,9,9,50,9,30,30", "no file 'gone.png'"),
        (",9,9,50,9,30,30", "no file ''"),
        ("broken.png,9,9,50,9,30,30", "broken.png"),
    ],
)
def test_a_bad_row_is_named_by_its_line(folder, tmp_path, row, cause):
    (tmp_path / "bad.csv").write_text(f"{HEADER}\n0.png,9,9,50,9,30,30\n\n{row}\n")
    with pytest.raises(InputError, match=f"line 4: .*{cause}"):
        train_locator(folder, tmp_path / "bad.csv")


def test_a_table_needs_two_points(folder, tmp_path):
    (tmp_path / "bad.csv").write_text("file,tip_x,tip_y\n0.png,9,9\n")
    with pytest.raises(InputError, match="two or more"):
        train_locator(folder, tmp_path / "bad.csv")


def test_rows_of_one_file_are_one_example(folder, tmp_path):
    (tmp_path / "two.csv").write_text(
        "Image;A X;A Y;B X;B Y;note\n0.png;9;9;50,5;9;x\nphotos\\0.png;9;60;50;60;y\n"
    )
    names, (example,) = read_examples(folder, tmp_path / "two.csv")
    assert names == ("a", "b")
    assert example.points.tolist() == [[9 + 9j, 50.5 + 9j], [9 + 60j, 50 + 60j]]


def test_mirroring_swaps_left_and_right():
    example = Example(np.arange(20, dtype=np.uint8).reshape(2, 10), np.array([[1, 6 + 1j, 4]]))
    assert mirrored(example, ("left_eye", "right_eye", "nose")).points.tolist() == [[3 + 1j, 8, 5]]
    with pytest.raises(InputError, match="right_eye"):
        mirrored(example, ("left_eye", "ear", "nose"))


def test_the_mean_shape_ignores_pose_and_gaps():
    points = np.array([5 + 9 * ARROW * np.exp(0.5j), 7j + 3 * ARROW * np.exp(-0.5j), ARROW])
    points[0, 0] = points[1, 1] = points[2, 2] = np.nan
    ratios = mean_shape(points) / (ARROW - ARROW.mean())
    np.testing.assert_allclose(ratios, abs(ratios[0]), atol=1e-6)
