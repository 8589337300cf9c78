"""Choosing a writer by a file's ending."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from grouping._picture import as_picture
from grouping._typing import FilePath
from grouping.contours import rendering
from grouping.contours.result import Grouping
from grouping.errors import InputError
from grouping.export import pictures, tables, vectors
from grouping.export.report import Report, to_json
from grouping.io.files import write_bytes
from grouping.io.images import encode_image
from grouping.matching.result import Match, Matches

WRITERS: dict[str, Callable[[Report], bytes]] = {
    "labels.png": pictures.to_label_png,
    "png": lambda report: encode_image(pictures.overlay(report), ".png", drawing=True),
    "jpg": lambda report: encode_image(pictures.overlay(report), ".jpg", drawing=True),
    "jpeg": lambda report: WRITERS["jpg"](report),
    "json": to_json,
    "jsonl": to_json,
    "csv": tables.to_csv,
    "svg": vectors.to_svg,
    "dxf": vectors.to_dxf,
}


def format_of(path: FilePath) -> str | None:
    ending = "labels.png" if str(path).lower().endswith("labels.png") else Path(path).suffix.lower()[1:]
    return ending if ending in WRITERS else None


def save(
    result: Any,
    path: FilePath,
    *,
    image: Any = None,
    name: str = "",
    unit: str | None = None,
    channels: str = "rgb",
) -> None:
    """Write a result, whole or not at all, in the format that the path's ending names.

    Parameters
    ----------
    result : Grouping, or a list of Match or Face
    path : str or path
        Ends in ``.json``, ``.csv``, ``.svg`` or ``.dxf``; ``.png`` or ``.jpg`` for an overlay; or
        ``labels.png`` for a label image.
    image : array, optional
        The picture that was searched. Matches and faces need it; a contour overlay is full size with it.
    name : str
        What the file calls the picture.
    unit : {"mm", "cm", "m", "um", "in"}, optional
        The unit of `pixel_size`, which a DXF file records.
    channels : {"rgb", "bgr"}

    Examples
    --------
    >>> save(grouping.group_contours(grouping.read_image("images/coins.png")), "coins.svg")
    """
    ending = format_of(path)
    if ending is None:
        raise InputError(f"{path}: the name must end in one of .{', .'.join(WRITERS)}")
    picture = None if image is None else as_picture(image, channels)
    if isinstance(result, Grouping):
        pixels = None if picture is None else picture.pixels
        report = Report(name, "contours", result, rendering.extent(result), pixels, unit=unit)
    elif picture is None:
        raise InputError("matches and faces are saved with the picture that they are in: pass image=")
    elif isinstance(result, Matches) or any(isinstance(item, Match) for item in result):
        report = Report(name, "matches", result, picture.shape, picture.pixels)
    else:
        point_names = tuple(result[0].points) if result else ()
        report = Report(name, "faces", result, picture.shape, picture.pixels, point_names=point_names)
    write_bytes(path, WRITERS[ending](report))
