"""Choosing a writer by a file's ending."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from grouping._picture import Picture, as_picture
from grouping._typing import FilePath
from grouping.contours import rendering
from grouping.contours.result import Contour, Grouping
from grouping.errors import InputError
from grouping.export import pictures, tables, vectors
from grouping.export.report import Report, to_json
from grouping.faces.result import Face
from grouping.io.files import as_path, write_bytes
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
ENDINGS = ".png, .jpg, .json, .jsonl, .csv, .svg, .dxf or labels.png"  # as messages list them


def format_of(path: FilePath) -> str | None:
    ending = "labels.png" if str(path).lower().endswith("labels.png") else Path(path).suffix.lower()[1:]
    return ending if ending in WRITERS else None


def save(
    result: Any,
    path: FilePath,
    *,
    image: Any = None,
    name: FilePath = "",
    unit: str | None = None,
    channels: str = "rgb",
) -> None:
    """Write a result, whole or not at all, in the format that the path's ending names.

    Parameters
    ----------
    result : Grouping, Match, Face, or a list of Match or of Face
    path : str or path
        Ends in ``.json``, ``.csv``, ``.svg`` or ``.dxf``; ``.png`` or ``.jpg`` for an overlay; or
        ``labels.png`` for a label image.
    image : array, optional
        The picture that was searched. Matches and faces need it; a contour overlay is full size with it.
    name : str or path
        What the file calls the picture.
    unit : {"mm", "cm", "m", "um", "in"}, optional
        The unit of `pixel_size`, which a DXF file records.
    channels : {"rgb", "bgr"}

    Examples
    --------
    >>> save(grouping.group_contours(grouping.read_image("images/coins.png")), "coins.svg")
    """
    ending = format_of(as_path(path))
    if ending is None:
        raise InputError(f"{path}: the name must end in {ENDINGS}")
    picture = None if image is None else as_picture(image, channels)
    write_bytes(path, WRITERS[ending](_report(result, picture, str(name), unit)))


def _report(result: Any, picture: Picture | None, name: str, unit: str | None) -> Report:
    if isinstance(result, Grouping):
        pixels = None if picture is None else picture.pixels
        return Report(name, "contours", result, rendering.extent(result), pixels, unit=unit)
    items = result if isinstance(result, list | tuple) else [result]
    kinds = set(map(type, items))
    if Contour in kinds:
        raise InputError("save takes the whole result of group_contours, whose options can filter it")
    if kinds not in (set(), {Match}, {Face}):
        found = " and ".join(sorted(kind.__name__ for kind in kinds))
        raise InputError(f"save takes a result of group_contours, locate or locate_faces, not {found}")
    if picture is None:
        raise InputError("matches and faces are saved with the picture that they are in: pass image=")
    if Match in kinds or isinstance(items, Matches):
        return Report(name, "matches", items, picture.shape, picture.pixels)
    point_names = tuple(items[0].points) if items else ()
    return Report(name, "faces", items, picture.shape, picture.pixels, point_names=point_names)
