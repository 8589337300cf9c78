"""The decorators that compile hot loops.

numba's own cache notices a change only in a kernel's own file, so after an upgrade a caller could keep
the old code of a callee. Here each module's cache folder is named by a hash of the module and of all
that it imports from this package.
"""

import hashlib
import os
import re
import tempfile
import threading
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

_ROOT = Path(__file__).parent.parent
_IMPORT = re.compile(r"^(?:from|import) (grouping[\w.]*)", re.MULTILINE)
_CONFIG_LOCK = threading.Lock()

# Lets sums be reordered and fused, which vector code needs, while NaN and infinity keep their meaning.
_VECTOR_MATH = {"reassoc", "contract", "arcp", "nsz"}


class _Library(JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        """Skip a pass over each function that the module's passes repeat: 8% of the compile time."""
        module.data_layout = self._codegen._data_layout


class _Compiler(Compiler):
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _Library(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True, "pipeline_class": _Compiler}


def kernel(function: Function) -> Function:
    """Compile on first call, release the GIL, and keep the machine code between runs.

    Division by zero follows NumPy's rules. Every dtype, stride pattern and read-only flag compiles
    anew, so callers normalise their arrays first.
    """
    return _compile(function)


def vector_kernel(function: Function) -> Function:
    """A `kernel` whose floating-point sums may be reordered, so that they compile to vector code."""
    return _compile(function, fastmath=_VECTOR_MATH)


def borrowing_kernel(function: Function) -> Function:
    """A `kernel` that cannot allocate or return an array, and so counts no references to any.

    Counting those of a tuple of arrays, atomically in each call, can cost more than a small kernel's work.
    """
    return _compile(function, _nrt=False)


def subroutine(function: Function) -> Function:
    """A part of kernels that allocates nothing. It compiles sooner, having no entry from Python.

    A call from Python runs the plain function.
    """
    return cast(Function, register_jitable(_nrt=False, forceinline=True, **_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """A piece that is pasted into each kernel that calls it, and so may take kernels as arguments.

    Pasting is slow to compile: a small helper that takes no function is better a `subroutine`.
    """
    return cast(Function, numba.njit(function, inline="always", nogil=True, error_model="numpy"))


def _compile(function: Function, **options: Any) -> Function:
    compiled = numba.njit(function, nogil=True, **_OPTIONS, **options)
    root = _cache_root()
    if root is not None and not numba.config.DISABLE_JIT:
        with _CONFIG_LOCK:
            usual = numba.config.CACHE_DIR
            numba.config.CACHE_DIR = str(root / _fingerprint(Path(function.__code__.co_filename)))
            try:
                compiled.enable_caching()
            finally:
                numba.config.CACHE_DIR = usual
    return cast(Function, compiled)


@cache
def _cache_root() -> Path | None:
    """The folder for machine code, or None where it cannot be written."""
    try:
        base = os.environ.get("NUMBA_CACHE_DIR") or os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
        root = Path(base) / "contour-grouping"
        root.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=root).close()
    except (OSError, RuntimeError):  # RuntimeError: the user has no home
        return None
    return root


@cache
def _fingerprint(file: Path) -> str:
    """A hash of all that decides the machine code of one file's kernels, beyond what numba checks."""
    found, waiting = set(), {file, Path(__file__)}
    while waiting:
        found |= waiting
        waiting = {imported for source in waiting for imported in _imported_files(source)} - found
    text = "".join(_source(source) for source in sorted(found))
    return hashlib.sha256(f"{bool(numba.config.BOUNDSCHECK)}{text}".encode()).hexdigest()[:16]


@cache
def _imported_files(file: Path) -> list[Path]:
    """This package's files that `file` imports at its top. Importing a folder counts as all of it."""
    files: list[Path] = []
    for module in _IMPORT.findall(_source(file)):
        path = _ROOT.joinpath(*module.split("."))
        files += path.rglob("*.py") if path.is_dir() else [path.with_suffix(".py")]
    return files


@cache
def _source(file: Path) -> str:
    return file.read_text(encoding="utf-8")
