"""The hidden files that results are written to, before they take their names."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_open_drafts: set[Path] = set()


@contextmanager
def draft_beside(target: Path) -> Iterator[Path]:
    """Yield an unused name. Whatever has that name when the block ends is removed."""
    draft = target.with_name(f".{os.urandom(8).hex()}.part{target.suffix}")
    _open_drafts.add(draft)
    try:
        yield draft
    finally:
        _remove(draft)


def remove_drafts() -> None:
    """For a process that is about to end without leaving its blocks."""
    for draft in list(_open_drafts):
        _remove(draft)


def _remove(draft: Path) -> None:
    with suppress(OSError):
        draft.unlink()
    _open_drafts.discard(draft)
