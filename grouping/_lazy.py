"""Exports that load on first use, so that importing a package costs neither numba nor OpenCV."""

import importlib
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

_EXPORT = re.compile(r"^    from (\S+) import (\w+) as \2$", re.MULTILINE)


def lazy_exports(package: str, file: str) -> tuple[Callable[[str], Any], Callable[[], list[str]], list[str]]:
    """A package's ``__getattr__``, ``__dir__`` and ``__all__``.

    The exports are the ``from module import name as name`` lines under ``if TYPE_CHECKING:`` in its
    ``__init__.py``, so one list serves both type checkers and the interpreter.
    """
    homes = {name: module for module, name in _EXPORT.findall(Path(file).read_text(encoding="utf-8"))}

    def load(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        if homes[name] == package:
            return importlib.import_module(f"{package}.{name}")
        value = getattr(importlib.import_module(homes[name]), name)
        setattr(sys.modules[package], name, value)
        return value

    return load, lambda: sorted(homes), sorted(homes)
