"""Results as short text for a person."""

from collections.abc import Sequence
from typing import Any

from grouping.cli.process import printable
from grouping.export.report import Report

MOST_ROWS = 30
_SINGULAR = {"contours": "contour", "matches": "match", "faces": "face"}


def headline(report: Report) -> str:
    count = len(report.items)
    text = f"{report.name}: {count or 'no'} {_SINGULAR[report.kind] if count == 1 else report.kind}"
    if report.kind == "contours" and count:
        text += f", {sum(contour.closed for contour in report.items)} closed"
    elif not count and (closest := getattr(report.result, "best_rejected", None)):
        text += f"; the closest, at {_point(closest.center)}, scored {closest.score:.2f}: {closest.rejection}"
    return printable(text)


def table(report: Report) -> str:
    row_of = {"contours": _contour_row, "matches": _match_row, "faces": _face_row}[report.kind]
    rows = [
        {"#": str(number)} | row_of(item, report) for number, item in enumerate(report.items[:MOST_ROWS], 1)
    ]
    more = [f"... and {len(report.items) - MOST_ROWS} more"] * (len(report.items) > MOST_ROWS)
    return "\n".join([headline(report), *aligned(rows), *more])


def aligned(rows: Sequence[dict[str, str]]) -> list[str]:
    """A header and the rows, right-aligned, without the columns that are empty throughout."""
    columns = [name for name in (rows[0] if rows else ()) if any(row[name] for row in rows)]
    cells = [columns, *([printable(row[name]) for name in columns] for row in rows)] if rows else []
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(map(str.rjust, line, widths)).rstrip() for line in cells]


def _contour_row(contour: Any, report: Report) -> dict[str, str]:
    circle = contour.fit_circle() if report.fits else None
    return {
        "shape": "closed" if contour.closed else "open",
        "saliency": f"{contour.saliency:.2f}",
        "length": _size(contour.length),
        "area": _size(contour.area) if contour.closed else "",
        "width": "" if contour.width is None else _size(contour.width),
        "centroid": ", ".join(map(_size, contour.centroid)),
        "radius": _size(circle.radius) if circle else "",
        "residual": f"{circle.residual:.2g}" if circle else "",
        "inside": "" if contour.parent is None else f"#{contour.parent + 1}",
        "frame": "cut" if contour.cut_by_frame else "",
    }


def _match_row(match: Any, _: Report) -> dict[str, str]:
    return {
        "label": match.label or "",
        "center": _point(match.center),
        "origin": _point(match.origin) if _point(match.origin) != _point(match.center) else "",
        "angle": f"{match.angle:z.1f}",
        "scale": f"{match.scale:.3f}",
        "score": f"{match.score:.2f}",
        "visible": f"{match.visible:.0%}",
        "symmetry": {0: "round", 1: ""}.get(match.symmetry, str(match.symmetry)),
    }


def _face_row(face: Any, report: Report) -> dict[str, str]:
    points = {name: _point(point) for name, point in report.shown_points(face).items()}
    return {"score": f"{face.score:.2f}", "angle": f"{face.angle:z.0f}"} | points


def _size(value: float) -> str:
    """To a tenth, or to three significant digits in a unit that makes it small."""
    return f"{value:.1f}" if abs(value) >= 10 else f"{value:.3g}"


def _point(point: Sequence[float]) -> str:
    return f"{point[0]:.1f}, {point[1]:.1f}"
