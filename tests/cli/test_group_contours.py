import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import grouping
from tests.scenes import washer_and_square


def new_files():
    return {str(path) for path in Path().rglob("*") if path.is_file()} - {
        "coins.png",
        "patch.png",
        "astronaut.jpg",
    }


def test_bare_it_prints_a_table_and_writes_an_overlay_and_json(contours):
    run = contours("coins.png")
    record = json.loads(Path("coins.contours.json").read_text())
    expected = grouping.group_contours(grouping.read_image("coins.png"))
    assert run.status == 0 and new_files() == {"coins.contours.png", "coins.contours.json"}
    assert record == {"format": 1, "image": "coins.png", "width": 384, "height": 303} | expected.to_dict()
    assert run.out.startswith(f"coins.png: {len(expected.contours)} contours") and "saliency" in run.out
    assert grouping.read_image("coins.contours.png").shape == (303, 384, 3)


def test_json_writes_only_what_is_asked_for(contours):
    options = ["--closed", "--max-contours", 3, "--pixel-size", 0.5, "--fits"]
    (line,) = contours("coins.png", "--json", "-o", "a.svg", "-o", "sub/a.csv", *options).out.splitlines()
    assert new_files() == {"a.svg", "sub/a.csv"}
    assert [8 < contour["circle"]["radius"] < 17 for contour in json.loads(line)["contours"]] == [True] * 3


def test_a_csv_of_edgels_is_grouped(contours):
    turn = np.linspace(0, 2 * np.pi, 60, endpoint=False)
    np.savetxt(
        "ring.csv", np.c_[50 * np.cos(turn), 50 * np.sin(turn), (turn + np.pi / 2) % np.pi], delimiter=","
    )
    assert contours("ring.csv").out.startswith("ring.csv: 1 contour, 1 closed")
    assert grouping.read_image("ring.contours.png").any()


def test_a_multi_page_file_says_which_page_was_used(contours):
    Image.new("L", (260, 160)).save("two.tif", append_images=[Image.fromarray(washer_and_square())])
    first, second = contours("two.tif"), contours("two.tif", "--page", 2)
    assert "page 1 of 2" in first.err and "no contours" in first.out
    assert "page 2 of 2" in second.err and "4 contours" in second.out
    assert {"two.contours.json", "two.page2.contours.json"} < new_files()


def test_the_animation_shows_the_layers_change(contours):
    assert contours("coins.png", "--json", "--animate", "run.gif").out == contours("coins.png", "--json").out
    assert Image.open("run.gif").n_frames > 2


@pytest.mark.parametrize("content", [None, b"", b"<html>", "cut"])
def test_a_bad_file_gives_one_line_and_no_output(start, content):
    if content is not None:
        Path("bad.png").write_bytes(Path("coins.png").read_bytes()[:30_000] if content == "cut" else content)
    process = start("group_contours", "bad.png", "-o", "out.csv", "-o", "out.png")
    out, err = process.communicate()
    assert (process.returncode, out, err.count(b"\n")) == (2, b"", 1)
    assert err.startswith(b"group-contours: bad.png: ") and new_files() <= {"bad.png"}


@pytest.mark.parametrize(
    "arguments", [["--min-saliency", "7"], ["-o", "a.xyz"], ["--formats", "doc"], ["-o", "coins.png"]]
)
def test_a_bad_option_gives_one_line(start, arguments):
    before = Path("coins.png").read_bytes()
    process = start("group_contours", "coins.png", *arguments)
    assert (process.communicate()[1].count(b"\n"), process.returncode) == (1, 2)
    assert Path("coins.png").read_bytes() == before and not new_files()


def test_standard_input_is_read(start, contours):
    with Path("coins.png").open("rb") as file:
        out = start("group_contours", "-", "--json", stdin=file).communicate()[0]
    assert json.loads(out)["contours"] == json.loads(contours("coins.png", "--json").out)["contours"]


def test_the_first_run_says_that_it_is_compiling(start, monkeypatch, folder):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(folder / "cache"))
    with start("group_contours", "coins.png") as process:
        assert b"compiling" in process.stderr.readline()
        process.kill()
