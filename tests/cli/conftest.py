import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from grouping.cli import group_contours, sds_locate

ROOT = Path(__file__).parent.parent.parent


class Run(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture(autouse=True)
def folder(tmp_path, images, monkeypatch):
    """An empty working folder but for a few samples."""
    for name in ("coins.png", "patch.png", "astronaut.jpg"):
        shutil.copy(images / name, tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    return tmp_path


def _in_this_process(command, capfd):
    def run(*arguments):
        status = command.main([*map(str, arguments), *([] if "--jobs" in arguments else ["--jobs", "1"])])
        return Run(status, *capfd.readouterr())

    return run


@pytest.fixture
def contours(capfd):
    return _in_this_process(group_contours, capfd)


@pytest.fixture
def locate(capfd):
    return _in_this_process(sds_locate, capfd)


@pytest.fixture
def start():
    """Start a command as a process of its own."""

    def started(command, *arguments, **options):
        code = f"from grouping.cli.{command} import run; run()"
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen([sys.executable, "-c", code, *map(str, arguments)], **pipes | options)

    return started
