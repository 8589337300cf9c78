"""What an image file says about itself, read without decoding its pixels."""

import importlib
from contextlib import suppress
from typing import Any, BinaryIO, NamedTuple

from PIL import Image

from grouping.io import tiff

# Pillow's readers are called directly because ``Image.open`` applies a pixel limit below ours, which
# can be lifted only for the whole process.
_READERS = ("Jpeg", "Png", "WebP", "Bmp", "Gif", "Ppm", "Jpeg2K", "Avif", "Sun")

# Files that people take for pictures and OpenCV cannot decode: where their signature stands, and what it is.
_FOREIGN = {
    "HEIC": (4, (b"ftyphei", b"ftyphev", b"ftypmif1", b"ftypmsf1")),
    "JPEG XL": (0, (b"\xff\x0a", b"\0\0\0\x0cJXL ")),
    "OpenEXR": (0, (b"v/1\x01",)),
    "Photoshop": (0, (b"8BPS",)),
    "PDF": (0, (b"%PDF",)),
    "SVG or XML": (0, (b"<svg", b"<?xml")),
    "DICOM": (128, (b"DICM",)),
    "ICO": (0, (b"\0\0\1\0",)),
}


class Header(NamedTuple):
    format: str | None = None  # None if unknown
    width: int = 0
    height: int = 0
    pages: int = 1
    exif: bytes = b""
    whole: bool = True  # False if it promises more than the file holds
    unreadable_kind: str | None = None
    tiff_tags: tiff.Tags | None = None


def read_header(file: BinaryIO, page: int = 1) -> Header:
    """The header of one page. It is empty if the file is unknown or damaged: the decoder may yet read it."""
    with suppress(Exception):  # Pillow raises many types
        file.seek(0)
        return _tiff_header(file, page) if file.read(4) in tiff.SIGNATURES else _plain_header(file)
    return Header()


def foreign_format(content: bytes) -> str | None:
    """The name of the file's format, if it is a well-known one that we do not read."""
    return next((name for name, (at, marks) in _FOREIGN.items() if content.startswith(marks, at)), None)


def _plain_header(file: BinaryIO) -> Header:
    for name in _READERS:
        file.seek(0)
        reader = getattr(importlib.import_module(f"PIL.{name}ImagePlugin"), f"{name}ImageFile")
        with suppress(SyntaxError, OSError, ValueError, RuntimeError):
            if _accepts(reader, file):
                image = reader(file)
                pages, exif = getattr(image, "n_frames", 1), image.info.get("exif", b"")
                return Header(image.format, image.width, image.height, pages, exif)
    return Header()


def _accepts(reader: Any, file: BinaryIO) -> bool:
    """Check the signature first: some readers would load the whole file to find out."""
    accepts: Any = Image.OPEN[reader.format][1]
    signature = file.read(16)
    file.seek(0)
    return accepts(signature) is True


def _tiff_header(file: BinaryIO, page: int) -> Header:
    pages, whole = tiff.read_tags(file)
    tags = pages[min(page, len(pages)) - 1]
    size = int(tags["ImageWidth"]), int(tags["ImageLength"])
    return Header("TIFF", *size, len(pages), b"", whole, tiff.unreadable_kind(tags), tags)
