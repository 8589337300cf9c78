"""Runs that are cut off, and workers that die."""

import json
import multiprocessing
import os
import pty
import resource
import signal
import subprocess
import sys
import termios
import time
from multiprocessing.connection import Connection
from pathlib import Path

import pytest
from PIL import Image

from grouping.cli import pool
from grouping.cli.contour_job import ContourJob

forks = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


def hear_ctrl_c():
    """A test run that was started in the background passes its deafness on."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


OWN_GROUP = {"start_new_session": True, "preexec_fn": hear_ctrl_c}


@pytest.fixture(autouse=True)
def workers_keep_pytest_s_output(monkeypatch):
    monkeypatch.setattr(pool, "set_up_process", lambda token: None)


def copies(count):
    Path("in").mkdir()
    for number in range(count):
        os.link("coins.png", f"in/{number:03}.png")


def once(name):
    """True only the first time, in whichever process."""
    first = not Path(name).exists()
    Path(name).touch()
    return first


def whole_results(folder):
    """How many inputs have their JSON in the folder. No file may be a draft, or be cut short."""
    paths = list(Path(folder).rglob("*"))
    for path in paths:
        assert ".contours." in path.name
        assert json.loads(path.read_text()) if path.suffix == ".json" else Image.open(path).load()
    return sum(path.suffix == ".json" for path in paths)


@forks
def test_a_killed_worker_costs_only_the_file_that_kills_it_again(contours, monkeypatch):
    copies(24)
    serial = contours("in", "--json").out.splitlines()
    analyse = ContourJob.analyse

    def dying(job, file, folder):
        if file.name == "003.png" or (file.name == "017.png" and once("tried")):
            os.kill(os.getpid(), signal.SIGKILL)
        return analyse(job, file, folder)

    monkeypatch.setattr(ContourJob, "analyse", dying)
    run = contours("in", "--json", "--jobs", 2)
    assert run.out.splitlines() == serial[:3] + serial[4:] and Path("tried").exists()
    assert run.status == 2 and run.err.count("\n") == 1 and "in/003.png: a worker process died" in run.err


@forks
def test_a_worker_that_dies_halfway_through_its_answer_is_replaced(contours, monkeypatch):
    copies(6)
    serial = contours("in", "--json")
    send = Connection._send

    def dying(pipe, message):
        if b"002.png" in bytes(message) and len(message) > 1000 and once("tried"):
            send(pipe, message[: len(message) // 2])
            os.kill(os.getpid(), signal.SIGKILL)
        send(pipe, message)

    monkeypatch.setattr(Connection, "_send", dying)
    assert contours("in", "--json", "--jobs", 2) == serial and Path("tried").exists()


@forks
def test_a_worker_that_is_signalled_while_it_writes_finishes_the_file(contours, monkeypatch):
    copies(2)
    write = Path.write_bytes

    def interrupted(draft, content):
        write(draft, b"")
        os.kill(os.getpid(), signal.SIGTERM)
        write(draft, content)

    monkeypatch.setattr(Path, "write_bytes", interrupted)
    assert contours("in", "--jobs", 2).status == 0 and whole_results("results") == 2


@forks
def test_workers_that_die_while_idle_cost_no_file():
    workers = pool.Pool(pool.Steps(str, str), 3, threads=1)
    try:
        workers.start()
        for worker in multiprocessing.active_children():
            worker.kill()
            worker.join()
        assert list(workers.outcomes([Path("last")])) == ["last"]
    finally:
        workers.close()


@forks
def test_ended_workers_finish_storing_but_not_working():
    def work(file):
        if file.name == "slow work":
            Path("working").touch()
            time.sleep(60)
            Path("worked").touch()
        return file

    def store(file):
        if file.name == "slow store":
            Path("storing").touch()
            time.sleep(0.5)
            Path("stored").touch()
        return file

    workers = pool.Pool(pool.Steps(work, store), 3, threads=1)
    try:
        assert next(workers.outcomes([Path("quick"), Path("slow work"), Path("slow store")])) == Path("quick")
        while not (Path("working").exists() and Path("storing").exists()):
            time.sleep(0.01)
    finally:
        workers.close()
    assert Path("stored").exists() and not Path("worked").exists()


@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.parametrize("how", ["SIGINT", "SIGTERM", "closed pipe"])
def test_a_run_that_is_cut_off_leaves_no_half_file_and_no_traceback(start, contours, how, jobs):
    contours("coins.png", "-o", "compiled")
    copies(400)
    arguments = ["in", "--json", "-o", "out", "-o", "out/all.csv", "--jobs", jobs]
    process = start("group_contours", *arguments, **OWN_GROUP)
    process.stdout.readline()
    if how == "closed pipe":
        process.stdout.close()
    else:
        for _ in range(20):  # an impatient user
            os.killpg(process.pid, getattr(signal, how))
            time.sleep(0.0005)
    assert (process.stderr.read(), process.wait()) == (b"", 141 if how == "closed pipe" else 130)
    assert 0 < whole_results("out") < 400


def test_a_stalled_terminal_does_not_hold_up_the_end(start, contours):
    contours("coins.png", "-o", "compiled")
    copies(400)
    unread, terminal = pty.openpty()
    termios.tcflow(terminal, termios.TCOOFF)  # as Ctrl-S does
    process = start("group_contours", "in", "-o", "out", "-o", "out/all.csv", stderr=terminal)
    while not list(Path("out").glob(".*")):
        time.sleep(0.01)
    process.terminate()
    assert process.wait(timeout=60) == 130 and not list(Path("out").glob(".*"))
    os.close(unread)
    os.close(terminal)


def test_workers_end_with_a_command_that_is_killed(start, contours):
    contours("coins.png", "-o", "compiled")
    copies(400)
    process = start("group_contours", "in", "--json", "-o", "out", "--jobs", 2)
    process.stdout.readline()
    process.kill()
    assert process.communicate(timeout=60)[1] == b""  # the pipes close when the last worker ends
    assert 0 < whole_results("out") < 400


def test_ctrl_c_is_heard_where_exceptions_are_swallowed():
    code = """
import ctypes, signal
from grouping.cli.process import run_command
callback = ctypes.CFUNCTYPE(None)(lambda: signal.raise_signal(signal.SIGINT))  # as the compiler has
run_command("name", lambda arguments: callback() or print("went on") or 0)
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, **OWN_GROUP)
    assert (done.returncode, done.stdout, done.stderr) == (130, b"", b"")


def test_a_full_disk_gives_one_line_and_keeps_the_old_result(start, contours):
    contours("coins.png", "-o", "out")
    before = {path: path.read_bytes() for path in Path("out").iterdir()}
    small_disk = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))}
    process = start("group_contours", "coins.png", "-o", "out", "--max-contours", 9, **small_disk)
    err = process.communicate()[1]
    assert process.returncode == 2 and err.count(b"\n") == 1 and b"cannot write" in err
    assert {path: path.read_bytes() for path in Path("out").iterdir()} == before
