"""Whole files in and out, with errors that name the file."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from grouping._typing import FilePath
from grouping.errors import GroupingError, InputError, OutputError
from grouping.io.drafts import draft_beside


def as_path(path: object) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"the path must be a str or a Path, not {type(path).__name__}")
    return Path(path)


@contextmanager
def reading(path: FilePath) -> Iterator[None]:
    """Turn the system's errors about `path` into an `InputError`."""
    as_path(path)
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: {(error.strerror or str(error)).lower()}") from error


@contextmanager
def replacing(path: FilePath) -> Iterator[Path]:
    """Yield a hidden name to write to. It becomes `path` if the block ends well, and is removed if not."""
    target = Path(os.path.realpath(as_path(path)))
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with draft_beside(target) as draft:
            yield draft
            draft.replace(target)
    except OSError as error:
        if isinstance(error, GroupingError | BrokenPipeError):
            raise
        raise OutputError(f"{path}: cannot write: {(error.strerror or str(error)).lower()}") from error


def write_bytes(path: FilePath, content: bytes) -> None:
    """Write the whole file or nothing."""
    with replacing(path) as draft:
        draft.write_bytes(content)
