"""Many inputs: names, order, failures and clusters."""

import csv
import json
import os
import signal
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from grouping import ContourModel, InputError
from grouping.errors import OutputError
from tests.scenes import washer_and_square


def draw(*names):
    """Each picture is a pixel narrower than the last, which tells their results apart."""
    for index, name in enumerate(names):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(washer_and_square()[:, index:]).save(name, None if Path(name).suffix else "PNG")


def sources(folder):
    """Each JSON result's name, and the image that it describes."""
    records = sorted(Path(folder).rglob("*.json"))
    return {str(path.relative_to(folder)): json.loads(path.read_text())["image"] for path in records}


def test_results_of_like_named_inputs_do_not_collide(contours):
    draw("in/a/x.png", "in/b/x.png", "in/b/x.jpg", "in/b/X.bmp", "in/no ending", "in/.hidden/x.png")
    Path("in/notes.txt").write_text("not a picture")
    assert contours("in").status == 0
    assert sources("results") == {
        "a/x.contours.json": "in/a/x.png",
        "b/X.bmp.contours.json": "in/b/X.bmp",
        "b/x.jpg.contours.json": "in/b/x.jpg",
        "b/x.png.contours.json": "in/b/x.png",
        "no ending.contours.json": "in/no ending",
    }


def test_separate_runs_replace_only_their_own_results(contours):
    draw("a/x.png", "b/x.png")
    for name in ("a/x.png", "b/x.png", "a/x.png", "b/x.png"):
        contours(name, "-o", "out", "--skip-existing")
    assert sources("out") == {"x.contours.json": "a/x.png", "x.png.contours.json": "b/x.png"}


def test_a_second_run_does_not_read_the_first_run_s_pictures(contours):
    draw("in/x.png", "in/x.contours.png")  # the second is the user's own
    before = Path("in/x.contours.png").read_bytes()
    runs = [contours("in", "-o", "in", "--formats", "png,jpg,labels.png,json").out for _ in range(2)]
    assert runs[0] == runs[1] and "2 done" in runs[1] and Path("in/x.contours.png").read_bytes() == before
    assert "2 done" in contours(*Path("in").glob("*.png")).out


def test_skip_existing_redoes_only_what_is_missing(contours):
    draw("in/a.png", "in/b.png", "in/c.png")
    contours("in")
    Path("results/b.contours.png").unlink()
    lines = contours("in", "--skip-existing").out.splitlines()
    assert [line.split(":")[0] for line in lines] == [
        "in/b.png",
        "1 done, 2 already done. Results are in results",
    ]
    with pytest.raises(InputError, match="leave the skipped inputs out"):
        contours("in", "--skip-existing", "-o", "all.csv")


def test_workers_keep_the_order_and_go_on_after_a_bad_file(start, contours):
    names = [f"in/{number}.png" for number in (5, 3, 9, 1, 7, 2)]
    draw(*names)
    Path(names[2]).write_text("damaged")
    serial = contours(*names, "--json")
    process = start("group_contours", *names, "--json", "--jobs", 2, "-o", "all.csv", text=True)
    out, err = process.communicate()
    assert (process.returncode, out, err) == serial and serial.status == 2 and err.count("in/9.png") == 1
    with Path("all.csv").open(newline="") as file:
        assert [row["image"] for row in csv.DictReader(file)] == np.repeat(names[:2] + names[3:], 4).tolist()


def test_no_output_may_be_an_input_or_hold_several_pictures(contours):
    Path("link.png").symlink_to("coins.png")
    with pytest.raises(OutputError, match="is an input"):
        contours("coins.png", "-o", "link.png")
    with pytest.raises(OutputError, match="is an input"):
        contours("patch.png", "--mask", "coins.png", "-o", "coins.png")
    ContourModel.load("generated").save("model.json")
    with pytest.raises(OutputError, match="is an input"):
        contours("patch.png", "--model", "model.json", "-o", "model.json")
    with pytest.raises(InputError, match="-o FOLDER"):
        contours("coins.png", "patch.png", "-o", "both.svg")


def test_a_cluster_that_loses_a_worker_gives_the_serial_results(start, contours):
    from distributed import LocalCluster

    draw(*(f"in/{number:02}.png" for number in range(40)))
    serial = contours("in", "--json", "-o", "serial")
    loopback = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster:
        doomed = cluster.workers[0]
        doomed.auto_restart = False
        Path("elsewhere").mkdir()  # the workers stay in the folder above
        Path("in").rename("elsewhere/in")
        arguments = ["in", "--json", "-o", "out", "--scheduler", cluster.scheduler_address]
        with start("group_contours", *arguments, cwd="elsewhere", text=True) as process:
            first = process.stdout.readline()
            os.kill(doomed.pid, signal.SIGKILL)
            assert (first + process.stdout.read(), process.wait()) == (serial.out, 0)
    for path in Path("serial").iterdir():
        assert path.read_bytes() == Path("elsewhere/out", path.name).read_bytes()
