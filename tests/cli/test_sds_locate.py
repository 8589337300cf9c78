import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import grouping
from grouping.io.video import Video, writing_video
from tests.scenes import drifting

BADGE = (170.5, 387.5)  # where patch.png was cut from the astronaut


def test_bare_it_prints_a_table_and_writes_an_overlay_and_json(locate):
    run = locate("patch.png", "astronaut.jpg")
    (match,) = json.loads(Path("astronaut.matches.json").read_text())["matches"]
    assert run.status == 0 and run.out.startswith("astronaut.jpg: 1 match")
    assert (*match["center"], match["angle"], 100 * match["scale"]) == pytest.approx(
        (*BADGE, 30, 83.3), abs=0.8
    )
    assert grouping.read_image("astronaut.matches.png").shape == (512, 512, 3)


def test_nothing_found_is_status_1(locate):
    for target, key in (("patch.png", "matches"), ("face", "faces")):
        run = locate(target, "coins.png", "--json")
        assert run.status == 1 and json.loads(run.out)[key] == []
    assert locate("patch.png", "coins.png", "astronaut.jpg").status == 0


def test_swapped_arguments_get_a_hint(locate):
    run = locate("astronaut.jpg", "patch.png")
    assert run.status == 2 and "order" in run.err and run.err.count("\n") == 1


def test_a_blank_template_is_named(locate):
    Image.new("L", (40, 40)).save("blank.png")
    with pytest.raises(grouping.InputError, match=r"blank\.png: "):
        locate("blank.png", "coins.png")


def test_a_saved_template_keeps_its_origin(locate):
    assert locate("patch.png", "--origin", 10, 20, "--save-template", "badge.npz").status == 0
    (match,) = json.loads(locate("badge.npz", "astronaut.jpg", "--json").out)["matches"]
    assert match["origin"] == pytest.approx(np.dot(match["matrix"], [10, 20, 1]))


def test_a_folder_of_templates_gives_labelled_rows_and_upright_crops(locate):
    Path("parts").mkdir()
    shutil.copy("patch.png", "parts/badge.png")
    Image.open("astronaut.jpg").crop((170, 60, 280, 180)).save("parts/head.png")
    locate("parts", "astronaut.jpg", "-o", "found.csv", "--crops", "crops")
    with Path("found.csv").open(newline="") as file:
        numbers = {row["label"]: row["number"] for row in csv.DictReader(file)}
    assert numbers.keys() == {"badge", "head"}
    crop = grouping.read_image(f"crops/astronaut.match-{numbers['head']}.png")
    assert np.abs(crop.astype(int) - grouping.read_image("parts/head.png")).mean() < 2


def test_explain_and_animate_show_the_real_run(locate):
    run = locate("patch.png", "astronaut.jpg", "--json", "--explain", "--animate", "run.gif")
    assert run.out == locate("patch.png", "astronaut.jpg", "--json").out
    assert run.err.count("\n") > 1 and Image.open("run.gif").n_frames > 2


@pytest.mark.parametrize(
    ("word", "shown", "hidden"), [("eyes", "left_eye", "mouth"), ("mouth", "mouth_left", "eye")]
)
def test_eyes_and_mouths_need_no_template(locate, word, shown, hidden):
    run = locate(word, "astronaut.jpg", "-o", ".", "-o", "faces.csv")
    (face,) = json.loads(Path("astronaut.matches.json").read_text())["faces"]
    with Path("faces.csv").open(newline="") as file:
        assert [float(row["mouth_x"]) for row in csv.DictReader(file)] == pytest.approx(face["mouth"][:1])
    assert shown in run.out and hidden not in run.out
    assert (*face["left_eye"], *face["right_eye"], *face["mouth"]) == pytest.approx(
        (203, 101, 247, 104, 224, 143), abs=5
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("face astronaut.jpg --scales 1 2", "--scales is for templates"),
        ("face astronaut.jpg --effort 2", "only for --train"),
        ("faces astronaut.jpg", "or face, eyes or mouth"),
        ("patch.png astronaut.jpg --angles 10 -10", "lower number first"),
        ("patch.png astronaut.jpg --animate run.mp4", "must end in .gif"),
        ("patch.png astronaut.jpg --formats mp4", "only for videos"),
        ("patch.png astronaut.jpg --formats svg --json", "add -o FOLDER"),
    ],
)
def test_an_argument_that_cannot_apply_is_refused(locate, arguments, cause):
    with pytest.raises(grouping.InputError, match=cause):
        locate(*arguments.split())


@pytest.fixture
def clip():
    """Eight frames of a drifting astronaut, then four of nothing."""
    with writing_video(Path("clip.avi"), 10) as add:
        for frame in [
            *drifting(grouping.read_image("astronaut.jpg"), 8),
            *np.zeros((4, 512, 512, 3), np.uint8),
        ]:
            add(frame)
    return Path("clip.avi")


@pytest.mark.parametrize(
    ("target", "key", "point"), [("face", "faces", "mouth"), ("patch.png", "matches", "center")]
)
def test_a_video_gives_a_line_and_a_row_a_frame(locate, clip, target, key, point):
    run = locate(target, clip, "--json", "-o", "tracks.csv", "-o", "annotated.mp4")
    records = [json.loads(line) for line in run.out.splitlines()]
    assert [[item["track_id"] for item in record[key]] for record in records] == [[1]] * 8 + [[]] * 4
    assert np.subtract(records[7][key][0][point], records[0][key][0][point]) == pytest.approx((21, 14), abs=2)
    assert [track for record in records for track in record["lost"]] == [1]
    with Path("tracks.csv").open(newline="") as file:
        assert [int(row["frame"]) for row in csv.DictReader(file)] == list(range(12))
    assert (run.status, run.err, len(list(Video("annotated.mp4")))) == (0, "", 12)


def test_a_second_run_does_not_read_the_annotated_video(locate, clip):
    runs = [locate("face", ".", "-o", ".", "--formats", "json,mp4").out for _ in range(2)]
    assert runs[0] == runs[1] and Path("clip.matches.mp4").is_file()


def test_a_cut_video_gives_its_frames_and_says_so(locate, clip):
    clip.write_bytes(clip.read_bytes()[: clip.stat().st_size // 2])
    run = locate("face", clip)
    assert run.status == 0 and "cut short" in run.err
    assert 2 < len(Path("clip.matches.jsonl").read_text().splitlines()) < 8
