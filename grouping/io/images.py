"""Image files in and out."""

import io
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import cv2
import numpy as np
from PIL import Image

from grouping._options import as_count
from grouping._picture import check_size, swap_red_and_blue
from grouping._typing import Array, FilePath
from grouping.errors import InputError, OutputError
from grouping.io import tiff
from grouping.io.files import as_path, reading
from grouping.io.headers import Header, foreign_format, read_header
from grouping.io.video import is_video

STANDARD_INPUT = "-"

_ORIENTATION, _SOFTWARE = 274, 305  # EXIF tags
DRAWING_MARK = "contour-grouping drawing"
_MARK_WITHIN = 1024  # bytes from the file's start

_UPRIGHT: dict[int, Callable[[Array], Array]] = {
    2: lambda stored: cv2.flip(stored, 1),
    3: lambda stored: cv2.flip(stored, -1),
    4: lambda stored: cv2.flip(stored, 0),
    5: cv2.transpose,
    6: lambda stored: cv2.rotate(stored, cv2.ROTATE_90_CLOCKWISE),
    7: lambda stored: cv2.flip(cv2.transpose(stored), -1),
    8: lambda stored: cv2.rotate(stored, cv2.ROTATE_90_COUNTERCLOCKWISE),
}


def read_image(path: FilePath, *, page: int = 1) -> Array:
    """Read an image file, whatever its name ends in.

    Parameters
    ----------
    path : str or path
        ``"-"`` reads standard input.
    page : int
        The page or frame of a file that has several, from 1.

    Returns
    -------
    image : array
        H x W, or H x W x 3 (RGB) or 4 (RGBA); upright, and as deep as it was stored.

    Raises
    ------
    InputError
        If the file is missing, cut short, over 400 megapixels or not in a readable format.

    Examples
    --------
    >>> read_image("images/coins.png").shape
    (303, 384)
    """
    as_path(path)
    return read_page(path, as_count(page, "page"))[0]


def read_page(path: FilePath, page: int) -> tuple[Array, int]:
    """`read_image`'s result, and how many pages the file has."""
    name = "standard input" if path == STANDARD_INPUT else str(path)
    with reading(name), _opened(path) as file:
        header = read_header(file, page)
        check_size(header.width, header.height, name)
        if page > header.pages:
            raise InputError(f"{name}: has no page {page}, only {header.pages}")
        file.seek(0)
        content = file.read()
    # The first frame of a cut animation still decodes.
    whole = header.whole and (header.format != "PNG" or content.rfind(b"IEND") > 0)
    image, exif = (
        _decode(content, header, page, name) if whole and not header.unreadable_kind else (None, b"")
    )
    if image is None:
        raise InputError(f"{name}: {_why_unreadable(name, content, header)}")
    check_size(image.shape[1], image.shape[0], name)
    if header.tiff_tags is None:  # OpenCV turns a TIFF itself
        image = _UPRIGHT.get(_orientation(header.exif or exif), np.asarray)(image)
    else:
        image = tiff.mended(image, header.tiff_tags)
    return swap_red_and_blue(image), header.pages


def check_file_size(path: Path, page: int) -> None:
    """Refuse a file that is missing or over the limit, from its header alone."""
    if str(path) != STANDARD_INPUT and (path.is_file() or not path.exists()):
        with reading(path), path.open("rb") as file:
            header = read_header(file, page)
        check_size(header.width, header.height, str(path))


def encode_image(image: Array, ending: str, *, drawing: bool = False) -> bytes:
    """A grey, RGB or RGBA image as a file's bytes. A `drawing` is marked so that `is_drawing` knows it."""
    exif = Image.Exif()
    exif[_SOFTWARE] = DRAWING_MARK
    mark = [np.frombuffer(exif.tobytes().removeprefix(b"Exif\0\0"), np.uint8)] if drawing else []
    kinds = [cv2.IMAGE_METADATA_EXIF] * len(mark)
    done, content = cv2.imencodeWithMetadata(ending, swap_red_and_blue(image), kinds, mark)
    if not done:
        raise OutputError(f"cannot store {image.shape[1]} x {image.shape[0]} pixels as {ending}")
    return content.tobytes()


def is_drawing(path: Path) -> bool:
    """Whether this package drew the file, as an overlay or a label image."""
    with suppress(OSError):
        if path.is_file():  # a look into a pipe would use up its data
            with path.open("rb") as file:
                return DRAWING_MARK.encode() in file.read(_MARK_WITHIN)
    return False


def _opened(path: FilePath) -> BinaryIO:
    """The file, in a form that can be rewound."""
    if path == STANDARD_INPUT:
        return io.BytesIO(sys.stdin.buffer.read())
    file = Path(path).open("rb")  # noqa: SIM115
    if file.seekable():
        return file
    with file:
        return io.BytesIO(file.read())


def _decode(content: bytes, header: Header, page: int, name: str) -> tuple[Array | None, bytes]:
    """The page as stored, or None; and the file's EXIF block."""
    buffer = np.frombuffer(content, np.uint8)
    try:
        if page > 1:
            first = page - 1 if header.format == "TIFF" else 0  # an animation's frames build on each other
            pages = cv2.imdecodemulti(buffer, cv2.IMREAD_UNCHANGED, range=(first, page))[1]
            return pages[-1] if len(pages) == page - first else None, b""
        image, kinds, blocks = cv2.imdecodeWithMetadata(buffer, flags=cv2.IMREAD_UNCHANGED)
    except cv2.error as error:
        if error.code == cv2.Error.StsNoMem:
            raise InputError(f"{name}: not enough memory to decode it") from error
        return None, b""
    metadata = dict(zip(np.ravel(kinds).tolist(), blocks, strict=True))
    return image, bytes(metadata.get(cv2.IMAGE_METADATA_EXIF, b""))


def _why_unreadable(name: str, content: bytes, header: Header) -> str:
    if not content:
        return "the file is empty"
    if foreign := header.unreadable_kind or foreign_format(content):
        return f"cannot read {foreign}; convert it to PNG"
    if header.format:
        return f"the {header.format} file is cut short or damaged"
    if is_video(Path(name)):
        return "is a video, and a picture is needed here"
    return "not an image, or cut short or damaged"


def _orientation(exif: bytes) -> int:
    with suppress(Exception):  # damaged EXIF turns nothing
        tags = Image.Exif()
        tags.load(exif)
        return int(tags.get(_ORIENTATION, 1))
    return 1
