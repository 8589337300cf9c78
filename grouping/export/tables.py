"""CSV: a row for each contour, match or face."""

import csv
import io
from collections.abc import Iterable
from typing import Any

from grouping.export.report import Report

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")
_PARTS = ("x", "y", "width", "height")  # of a point or a box
_DIGITS = 9  # significant; a thousandth of a pixel in the largest picture

# fmt: off
_COLUMNS = {
    "contours": (
        "closed", "saliency", "length", "area", "width", "centroid_x", "centroid_y",
        "box_x", "box_y", "box_width", "box_height", "parent_number", "cut_by_frame", "bridged_share",
        "circle_center_x", "circle_center_y", "circle_radius", "circle_residual",
        "ellipse_center_x", "ellipse_center_y", "ellipse_semi_major", "ellipse_semi_minor", "ellipse_angle",
        "ellipse_residual",
        "line_start_x", "line_start_y", "line_end_x", "line_end_y", "line_angle", "line_residual",
    ),
    "matches": (
        "label", "center_x", "center_y", "angle", "scale", "score", "visible", "origin_x", "origin_y",
        "symmetry",
    ),
    "faces": ("score", "angle", "box_x", "box_y", "box_width", "box_height"),
}
# fmt: on


def to_csv(report: Report) -> bytes:
    return csv_header(report) + csv_rows(report)


def csv_header(report: Report) -> bytes:
    return _encoded([_columns(report)])


def csv_rows(report: Report) -> bytes:
    """A video frame in which nothing was found still gets a row."""
    rows = [
        {"number": number} | _flat(_values(report.kind, item)) for number, item in enumerate(report.items, 1)
    ]
    if "frame" in report.context and not rows:
        rows = [{}]
    source, columns = {"image": report.name, **report.context}, _columns(report)
    return _encoded([source.get(column, row.get(column)) for column in columns] for row in rows)


def _columns(report: Report) -> list[str]:
    numbering = ["frame", "time", "track_id"] if "frame" in report.context else ["number"]
    points = [f"{name}_{axis}" for name in report.point_names for axis in "xy"]
    return ["image", *numbering, *_COLUMNS[report.kind], *points]


def _values(kind: str, item: Any) -> dict[str, Any]:
    if kind == "contours":
        parent_number = None if item.parent is None else item.parent + 1
        return item.measurements(fits=True) | {
            "parent_number": parent_number,
            "bridged_share": item.bridged.mean(),
        }
    return item.to_dict() | ({"box": item.regions["face"], **item.points} if kind == "faces" else {})


def _flat(values: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested values under joined names: ``circle_center_x``."""
    flat: dict[str, Any] = {}
    for name, value in values.items():
        if isinstance(value, dict):
            flat |= _flat(value, f"{prefix}{name}_")
        elif isinstance(value, list | tuple):
            flat |= {f"{prefix}{name}_{part}": each for part, each in zip(_PARTS, value, strict=False)}
        else:
            flat[prefix + name] = value
    return flat


def _encoded(rows: Iterable[list[Any]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows([_cell(value) for value in row] for row in rows)
    return text.getvalue().encode(errors="backslashreplace")


def _cell(value: Any) -> Any:
    if isinstance(value, str) and (value.startswith(_FORMULA_STARTS) or value.lstrip().startswith("=")):
        return f"'{value}"  # or a spreadsheet would run it
    if isinstance(value, bool):
        return int(value)
    return f"{value:.{_DIGITS}g}" if isinstance(value, float) else value
