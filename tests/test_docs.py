"""Every example in the manual and in the docstrings runs."""

import doctest
import importlib
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import grouping

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")), *sorted(ROOT.glob("models/*.md"))]
MODULES = sorted(
    ".".join(file.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for file in ROOT.glob("grouping/**/*.py")
    if ">>>" in file.read_text("utf-8")
)
COMMANDS = {"group-contours": "group_contours", "sds-locate": "sds_locate"}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


def pages_with(language):
    found = [page for page in PAGES if blocks(page, language)]
    return pytest.mark.parametrize("page", found, ids=[str(page.relative_to(ROOT)) for page in found])


@pytest.fixture(autouse=True)
def beside_the_samples(tmp_path, images, monkeypatch):
    shutil.copytree(images, tmp_path / "images")
    monkeypatch.chdir(tmp_path)


@pages_with("python")
def test_python_examples_run(page, tmp_path):
    script = tmp_path / "example.py"  # a real file, which numba needs for the examples that compile
    script.write_text("\n".join(blocks(page, "python")), "utf-8")
    exec(compile(script.read_text("utf-8"), script, "exec"), {"__name__": "example"})


@pages_with("sh")
def test_command_examples_succeed(page):
    functions = [
        f'{name}() {{ "{sys.executable}" -c "from grouping.cli.{module} import run; run()" "$@"; }}'
        for name, module in COMMANDS.items()
    ]
    lines = [line for block in blocks(page, "sh") for line in block.replace("\\\n", "").splitlines()]
    script = "\n".join(["set -e", *functions, *(line for line in lines if line.startswith(tuple(COMMANDS)))])
    done = subprocess.run(
        ["bash", "-c", script], env=os.environ | {"PYTHONPATH": str(ROOT)}, capture_output=True
    )
    assert done.returncode == 0, done.stderr.decode()


@pytest.mark.parametrize("name", MODULES)
def test_docstring_examples_hold(name):
    known = {"grouping": grouping, "np": np, "Path": Path}
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    failed, attempted = doctest.testmod(importlib.import_module(name), extraglobs=known, optionflags=flags)
    assert attempted and not failed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
