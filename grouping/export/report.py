"""One picture's result, with what the writers need to know beside it."""

import json
from dataclasses import dataclass, field
from typing import Any

import orjson

from grouping._typing import Bytes

JSON_FORMAT = 1


@dataclass(frozen=True)
class Report:
    name: str  # of the input
    kind: str  # "contours", "matches" or "faces"
    result: Any  # a Grouping, or a list of Match or Face
    shape: tuple[int, int]  # height, width
    pixels: Bytes | None = None  # what overlays are drawn on
    context: dict[str, Any] = field(default_factory=dict)  # the page, or the frame and its time
    fits: bool = False  # whether JSON holds the contours' fitted shapes
    unit: str | None = None  # of `pixel_size`, for DXF
    point_names: tuple[str, ...] = ()  # the face model's, for the columns of a CSV
    regions: tuple[str, ...] = ()  # the face regions to draw; all if empty

    @property
    def items(self) -> list[Any]:
        return self.result.contours if self.kind == "contours" else self.result

    def shown_points(self, face: Any) -> dict[str, tuple[float, float]]:
        """The face's points in the chosen regions, whose names they start with."""
        return {name: point for name, point in face.points.items() if name.startswith(self.regions or "")}


def to_json(report: Report) -> bytes:
    """One line, in ASCII, so that no file name can break it."""
    height, width = report.shape
    record = {"format": JSON_FORMAT, "image": report.name, "width": width, "height": height, **report.context}
    if report.kind == "contours":
        return _with_contours(record, report)
    record[report.kind] = [item.to_dict() for item in report.items]
    if not report.items and (rejected := getattr(report.result, "best_rejected", None)):
        record["best_rejected"] = rejected.to_dict()
    return json.dumps(record, separators=(",", ":"), allow_nan=False).encode() + b"\n"


def _with_contours(record: dict[str, Any], report: Report) -> bytes:
    """orjson writes the many points straight from their arrays, but cannot escape a name to ASCII."""
    record = record | {
        "image": orjson.Fragment(json.dumps(report.name)),
        "pixel_size": report.result.pixel_size,
        "contours": [each.measurements(fits=report.fits) | each.point_arrays() for each in report.items],
    }
    return orjson.dumps(record, option=orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_APPEND_NEWLINE)
