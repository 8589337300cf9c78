"""Any result as numbered polylines, for the formats that draw."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from grouping._typing import Floats
from grouping.export.report import Report


class Outline(NamedTuple):
    number: int  # as in the table: the rank, or in a video the track
    points: Floats
    closed: bool = True
    label: str | None = None
    width: float | None = None  # pixels, of a traced stroke


def outlines(report: Report) -> Iterator[Outline]:
    for rank, item in enumerate(report.items, start=1):
        if report.kind == "contours":
            yield Outline(
                rank, item.simplified(), item.closed, None, item.width and item.width / item.pixel_size
            )
        elif report.kind == "matches":
            yield Outline(item.track_id or rank, item.corners, label=item.label)
        else:
            for name, (x, y, width, height) in item.regions.items():
                if name in (report.regions or item.regions):
                    corners = np.array([[x, y], [x + width, y], [x + width, y + height], [x, y + height]])
                    yield Outline(item.track_id or rank, corners, label=name)
