import errno

import numpy as np
import pytest

from grouping import InputError
from grouping.errors import OutputError
from grouping.io.files import replacing
from grouping.io.stored import load_arrays, save_arrays
from grouping.io.video import Video, writing_video

LAYOUT = {"xy": (np.float64, ("n", 2)), "weight": (np.int32, ("n",))}
ARRAYS = {"xy": np.ones((3, 2)), "weight": np.arange(3, dtype=np.int32)}


@pytest.mark.parametrize(
    ("failure", "seen"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "No space"), OutputError)],
)
def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, failure, seen):
    target = tmp_path / "result.json"
    target.write_text("old")
    with pytest.raises(seen), replacing(target) as draft:
        draft.write_text("half")
        raise failure
    assert list(tmp_path.iterdir()) == [target] and target.read_text() == "old"


def test_stored_arrays_come_back(tmp_path):
    save_arrays(tmp_path / "a.npz", "thing", 1, ARRAYS)
    assert load_arrays(tmp_path / "a.npz", "thing", 1, LAYOUT)["weight"].tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"kind": "other"}, "not a thing"),
        ({"format": 2}, "format '2'"),
        ({"weight": np.zeros(4, np.int32)}, "'weight'"),
        ({"weight": np.zeros(3)}, "'weight'"),
        ({"xy": np.full((3, 2), np.nan)}, "'xy'"),
        ({"xy": np.array([print], object)}, "damaged"),
    ],
)
def test_foreign_and_damaged_files_are_refused(tmp_path, changes, cause):
    np.savez(tmp_path / "a.npz", **{"kind": "thing", "format": 1} | ARRAYS | changes)
    with pytest.raises(InputError, match=cause):
        load_arrays(tmp_path / "a.npz", "thing", 1, LAYOUT)


def write_reddening_video(path, frames=30):
    noise = np.random.default_rng(0).integers(0, 20, (48, 64, 3), np.uint8)
    with writing_video(path, 10) as add:
        for index in range(frames):
            add(noise + np.array([7 * index, 0, 0], np.uint8))


@pytest.mark.parametrize("ending", [".avi", ".mp4", ".mkv", ".webm"])
def test_a_video_comes_back_in_order_and_in_rgb(tmp_path, ending):
    write_reddening_video(tmp_path / f"größe %d{ending}")
    video = Video(tmp_path / f"größe %d{ending}")
    seconds, frames = zip(*video, strict=True)
    assert np.allclose(seconds, np.arange(30) / 10) and not video.cut_short
    assert np.allclose([frame[..., 0].mean() for frame in frames], 10 + 7 * np.arange(30), atol=6)


def test_a_cut_video_gives_the_frames_that_it_has(tmp_path):
    path = tmp_path / "clip.avi"
    write_reddening_video(path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    video = Video(path)
    assert 5 < len(list(video)) < 25 and video.cut_short


def test_a_file_that_is_no_video_is_an_error(tmp_path):
    (tmp_path / "clip.mp4").write_text("not a video")
    with pytest.raises(InputError, match="not a video"):
        Video(tmp_path / "clip.mp4")
