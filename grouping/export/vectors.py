"""SVG and DXF."""

import io
import re
from typing import Any
from xml.etree import ElementTree

import numpy as np

from grouping.errors import InputError
from grouping.export.outlines import outlines
from grouping.export.report import Report
from grouping.io.drawing import colour_of

DXF_UNITS = {None: 0, "in": 1, "mm": 4, "cm": 5, "m": 6, "um": 13}  # values of $INSUNITS

_NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def to_svg(report: Report) -> bytes:
    """One stroked path an outline, in pixel coordinates, on a page that covers the picture exactly."""
    height, width = report.shape
    page = {"width": str(width), "height": str(height), "viewBox": f"-0.5 -0.5 {width} {height}"}
    svg = ElementTree.Element("svg", {"xmlns": "http://www.w3.org/2000/svg", **page})
    _add_title(svg, report.name)
    for outline in outlines(report):
        steps = " L".join(f"{x:.2f} {y:.2f}" for x, y in outline.points.tolist())
        style = {
            "fill": "none",
            "stroke": "#{:02x}{:02x}{:02x}".format(*colour_of(outline.number - 1)),
            "stroke-width": f"{outline.width or 1:.3g}",
            "stroke-linejoin": "round",
        }
        path = ElementTree.SubElement(svg, "path", {"d": f"M{steps}{' Z' * outline.closed}", **style})
        _add_title(path, f"{outline.number} {outline.label}" if outline.label else str(outline.number))
    ElementTree.indent(svg)
    return ElementTree.tostring(svg, encoding="utf-8", xml_declaration=True) + b"\n"


def to_dxf(report: Report) -> bytes:
    """One polyline an outline, y up, in the unit of `pixel_size`. It holds none of the user's text."""
    from ezdxf.filemanagement import new

    if report.unit not in DXF_UNITS:
        raise InputError(f"unit must be one of {', '.join(filter(None, DXF_UNITS))}, not {report.unit!r}")
    pixel_size = getattr(report.result, "pixel_size", 1.0)
    drawing = new(units=DXF_UNITS[report.unit])
    for outline in outlines(report):
        x, y = outline.points.T
        vertices = np.column_stack([x, report.shape[0] - 1 - y]) * pixel_size
        drawing.modelspace().add_lwpolyline(vertices.tolist(), format="xy", close=outline.closed)
    text = io.StringIO()
    drawing.write(text)
    return text.getvalue().encode()


def _add_title(element: Any, text: str) -> None:
    ElementTree.SubElement(element, "title").text = _NOT_IN_XML.sub("\N{REPLACEMENT CHARACTER}", text)
