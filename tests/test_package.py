"""The package as a whole: its layers, its start-up and its kernel cache."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import grouping

PACKAGE = Path(grouping.__file__).parent
LAYERS = [
    "io",
    "clm",
    "sds",
    "edges",
    "tasks",
    "contours",
    "matching",
    "faces",
    "tracking",
    "export",
    "batch",
    "cli",
]


def python(code, folder=PACKAGE.parent, **environment):
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=folder, env=os.environ | environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def test_each_layer_imports_only_earlier_ones():
    def rank(name):
        return LAYERS.index(name) if name in LAYERS else -1

    for file in set(PACKAGE.rglob("*.py")) - {PACKAGE / "__init__.py"}:
        own = file.relative_to(PACKAGE).parts[0].removesuffix(".py")
        assert own in LAYERS or own == "errors" or own.startswith("_")
        for used in re.findall(r"(?:from|import) grouping(?:\.| import )(\w+)", file.read_text("utf-8")):
            assert rank(used) <= rank(own), f"{file} imports {used}"


def test_the_solvers_know_nothing_of_images():
    for file in [*PACKAGE.glob("clm/*.py"), *PACKAGE.glob("sds/*.py")]:
        assert not re.search(r"cv2|grouping\.io|_picture", file.read_text("utf-8")), file


@pytest.mark.parametrize("command", ["group_contours", "sds_locate"])
@pytest.mark.parametrize("option", ["--help", "--version"])
def test_help_and_version_load_nothing_heavy(command, option):
    printed = python(f"""
import contextlib, sys
from grouping.cli.{command} import main
with contextlib.suppress(SystemExit):
    main([{option!r}])
print(sorted({{"numba", "cv2", "numpy"}} & set(sys.modules)))""")
    assert printed.endswith("[]")
    assert ("examples:" if option == "--help" else grouping.__version__) in printed


def test_every_export_loads():
    assert {"group_contours", "locate", "locate_faces", "Tracker", "clm", "sds", "tasks"} <= set(
        dir(grouping)
    )
    for name in grouping.__all__:
        assert getattr(grouping, name).__doc__, name
    with pytest.raises(AttributeError):
        _ = grouping.no_such_name


@pytest.fixture
def copy_with_kernels(tmp_path):
    """A copy of the package's base, with a kernel that calls one in another file."""
    (tmp_path / "grouping").mkdir()
    for name in ("__init__.py", "_lazy.py", "_jit.py"):
        shutil.copy(PACKAGE / name, tmp_path / "grouping")
    head = "from grouping._jit import kernel\n"
    (tmp_path / "grouping/inner.py").write_text(f"{head}@kernel\ndef inner(): return 1\n")
    (tmp_path / "grouping/outer.py").write_text(
        f"{head}from grouping.inner import inner\n@kernel\ndef outer(): return inner()\n"
    )
    return tmp_path


CALL = "from grouping.outer import outer; print(outer(), len(outer.stats.cache_hits))"


def test_an_upgrade_never_runs_stale_code(copy_with_kernels):
    cache = {"NUMBA_CACHE_DIR": str(copy_with_kernels / "cache")}
    assert python(CALL, copy_with_kernels, **cache) == "1 0"
    assert python(CALL, copy_with_kernels, **cache) == "1 1"
    inner = copy_with_kernels / "grouping/inner.py"
    inner.write_text(inner.read_text().replace("return 1", "return 22"))
    assert python(CALL, copy_with_kernels, **cache) == "22 0"


def test_kernels_run_where_nothing_can_be_written(copy_with_kernels):
    # A file in a folder's place stops even root, whom permissions do not.
    blocked = copy_with_kernels / "grouping/__pycache__"
    blocked.touch()
    before = set(copy_with_kernels.rglob("*"))
    assert python(CALL, copy_with_kernels, HOME=str(blocked), NUMBA_CACHE_DIR="", XDG_CACHE_HOME="") == "1 0"
    assert set(copy_with_kernels.rglob("*")) == before
