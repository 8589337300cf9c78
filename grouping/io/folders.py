"""Finding the pictures in folders."""

import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from grouping._typing import FilePath
from grouping.io.files import as_path
from grouping.io.headers import read_header
from grouping.io.images import is_drawing

# Those that we cannot decode are listed too, so that they are reported and not passed over.
# fmt: off
IMAGE_ENDINGS = frozenset({
    ".avif", ".bmp", ".gif", ".heic", ".heif", ".jp2", ".jpeg", ".jpg", ".jxl", ".pam", ".pbm", ".pfm",
    ".pgm", ".png", ".pnm", ".ppm", ".tif", ".tiff", ".webp",
})
# fmt: on


def find_images(
    paths: Iterable[FilePath], *, endings: Collection[str] = IMAGE_ENDINGS, skip: Collection[Path] = ()
) -> list[Path]:
    """The paths in order, with each folder replaced by the pictures anywhere below it, by name.

    Hidden files, the folders in `skip` and our own overlays are left out; a lone file is always taken.
    """
    given = [as_path(path) for path in paths]
    skipped = {folder.resolve() for folder in skip}
    found = [file for path in given for file in (_walk(path, endings, skipped) if path.is_dir() else [path])]
    return found if found == given[:1] else [file for file in found if not is_drawing(file)]


def _walk(folder: Path, endings: Collection[str], skipped: set[Path]) -> Iterator[Path]:
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError:
        yield folder  # reading it will report the cause
        return
    seen = skipped | {folder.resolve()}  # a link may lead back up
    for path in (Path(entry) for entry in entries if not entry.name.startswith(".")):
        if path.is_dir():
            if path.resolve() not in seen:
                yield from _walk(path, endings, seen)
        elif path.suffix.lower() in endings or _has_image_header(path):
            yield path


def _has_image_header(path: Path) -> bool:
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return read_header(file).format is not None
    return False
