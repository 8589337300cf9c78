"""TIFF's many kinds: which OpenCV cannot read, and how to mend those that it reads almost rightly."""

import os
from typing import Any, BinaryIO

import cv2
import numpy as np

from grouping._typing import Array

SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")

Tags = dict[str, Any]

_UNREAD_COMPRESSIONS = {34887: "LERC", 34925: "LZMA", 50000: "zstd", 50001: "WebP", 50002: "JPEG XL"}
_WHITE_IS_ZERO, _BLACK_IS_ZERO, _CMYK = 0, 1, 5  # values of PhotometricInterpretation
_PREMULTIPLIED, _STRAIGHT = (1,), (2,)  # values of ExtraSamples
_MIRRORING = (2, 3, 6, 7)  # values of Orientation
_SEPARATE_PLANES = 2  # a value of PlanarConfiguration
_FLOAT = (3,)  # the first value of SampleFormat


def read_tags(file: BinaryIO) -> tuple[list[Tags], bool]:
    """Each page's tags, and whether the file holds all that they promise.

    Only the tags are parsed, since Pillow opens fewer kinds of TIFF than OpenCV decodes.
    """
    from PIL.TiffImagePlugin import ImageFileDirectory_v2

    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    start = file.read(16)
    directory = ImageFileDirectory_v2(start if b"+" in start[:4] else start[:8])
    pages: dict[int, Tags] = {}
    while directory.next and directory.next < size and directory.next not in pages:
        offset = file.seek(directory.next)
        directory.load(file)
        pages[offset] = directory.named()
    last = pages[offset]
    starts = last.get("StripOffsets") or last.get("TileOffsets") or (size,)
    lengths = last.get("StripByteCounts") or last.get("TileByteCounts") or (0,)
    return list(pages.values()), directory.next < size and starts[-1] + lengths[-1] <= size


def unreadable_kind(tags: Tags) -> str | None:
    """What to call this page if OpenCV would refuse it or, worse, scramble it."""
    bits, samples = _bits(tags), tags.get("SamplesPerPixel", 1)
    colours = tags.get("PhotometricInterpretation")
    if compression := _UNREAD_COMPRESSIONS.get(tags.get("Compression", 1)):
        return f"{compression}-compressed TIFF"
    if bits > 8 and samples > 1 and tags.get("PlanarConfiguration") == _SEPARATE_PLANES:
        return f"{bits}-bit TIFF with separate colour planes"
    if bits > 8 and colours == _CMYK:
        return f"{bits}-bit CMYK TIFF"
    if bits == 16 and tags.get("SampleFormat", ())[:1] == _FLOAT:
        return "half-float TIFF"
    if samples > 1 and colours in (_WHITE_IS_ZERO, _BLACK_IS_ZERO):
        return "grey TIFF with alpha or extra channels"
    if bits <= 8 and "TileWidth" in tags and tags.get("Orientation") in _MIRRORING:
        return "tiled TIFF with an orientation tag"
    return None


def mended(image: Array, tags: Tags) -> Array:
    """The decoded page with straight alpha, and with zero for black."""
    deep = _bits(tags) > 8
    if deep and tags.get("PhotometricInterpretation") == _WHITE_IS_ZERO:
        return image.max() - image if image.dtype.kind == "f" else ~image
    # OpenCV's 8-bit path multiplies even straight colours by their alpha.
    premultiplied = (_PREMULTIPLIED,) if deep else (_PREMULTIPLIED, _STRAIGHT)
    if image.shape[2:] == (4,) and tags.get("ExtraSamples") in premultiplied:
        opaque = 1 if image.dtype.kind == "f" else np.iinfo(image.dtype).max
        for channel in range(3):
            straight = cv2.divide(image[..., channel], image[..., 3], scale=opaque)
            image[..., channel] = np.where(image[..., 3] > 0, straight, 0)
    return image


def _bits(tags: Tags) -> int:
    return int(tags.get("BitsPerSample", (1,))[0])
