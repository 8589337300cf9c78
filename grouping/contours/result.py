"""What `group_contours` returns."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from grouping._picture import as_picture
from grouping._typing import Array, Bools, Box, Bytes, Floats, Ints, Point
from grouping.contours import rendering, shapes
from grouping.contours.shapes import Circle, Ellipse, Line
from grouping.edges.edgels import Edgels

POINT_DECIMALS = 3  # kept in dictionaries: a thousandth of a pixel is far below any contour's accuracy


@dataclass(frozen=True, eq=False, repr=False)
class Contour:
    """One ordered curve.

    `points`, `widths`, `corners` and `simplified` are in pixels. The measurements (`length`, `area`,
    `width`, `centroid`, `box` and the fits) are in the unit of `pixel_size`.

    Attributes
    ----------
    points : (N, 2) float array
        x and y, about a pixel apart. A closed contour does not repeat its first point.
    closed : bool
    saliency : float
        In [0, 1]: how strongly this stands out as a contour.
    bridged : (N,) bool array
        The points that were inferred rather than seen.
    widths : (N,) float array or None
        The stroke's width at each point, for centre lines.
    parent : int or None
        For a closed contour, the index of the smallest closed contour around it.
    cut_by_frame : bool
        Whether it runs into the picture's border.
    pixel_size : float
        The side of a pixel, in the unit of the measurements.
    """

    points: Floats
    closed: bool
    saliency: float
    bridged: Bools
    widths: Floats | None = None
    parent: int | None = None
    cut_by_frame: bool = False
    pixel_size: float = 1.0

    @cached_property
    def length(self) -> float:
        """Along the curve, bridges included."""
        return shapes.length(self.points, self.closed) * self.pixel_size

    @property
    def area(self) -> float:
        """Enclosed by the curve, holes included; 0 if it is open."""
        return self._area_and_centroid[0] * self.pixel_size**2

    @property
    def centroid(self) -> Point:
        """Of the enclosed region, or of the curve itself if it is open."""
        x, y = self._area_and_centroid[1]
        return x * self.pixel_size, y * self.pixel_size

    @property
    def box(self) -> Box:
        """The upright bounding box: x, y, width, height."""
        x, y, width, height = (value * self.pixel_size for value in shapes.box(self.points))
        return x, y, width, height

    @property
    def width(self) -> float | None:
        """A centre line's median stroke width; None for an edge."""
        return None if self.widths is None else float(np.median(self.widths[self._seen])) * self.pixel_size

    @property
    def corners(self) -> Floats:
        """The points at which the curve turns abruptly, (K, 2), in order."""
        return self.points[shapes.find_corners(self.points, self.closed)]

    def fit_circle(self) -> Circle | None:
        """The circle nearest to the seen points; None if they are straight."""
        return self._circle

    def fit_ellipse(self) -> Ellipse | None:
        """The ellipse nearest to the seen points; None if they are straight or fewer than five."""
        return None if self._circle is None else shapes.fit_ellipse(self._measured_points)

    def fit_line(self) -> Line | None:
        """The line nearest to the seen points; None for a single point."""
        return shapes.fit_line(self._measured_points)

    def simplified(self, tolerance: float = 0.25) -> Floats:
        """Few points, (K, 2), whose polyline stays within `tolerance` pixels of the curve."""
        return shapes.simplify(self.points, self.closed, tolerance)

    def to_opencv(self) -> Ints:
        """Whole-pixel points, (N, 1, 2) int32, for ``cv2.drawContours`` and its relatives.

        OpenCV closes every contour, so an open one runs to its end and back, as in ``cv2.findContours``.
        """
        path = self.points if self.closed else np.concatenate([self.points, self.points[-2:0:-1]])
        return np.rint(path).astype(np.int32).reshape(-1, 1, 2)

    def measurements(self, *, fits: bool = False) -> dict[str, Any]:
        """All but the per-point arrays, as plain types."""
        values: dict[str, Any] = {
            "closed": bool(self.closed),
            "saliency": float(self.saliency),
            "length": self.length,
            "area": self.area,
            "width": self.width,
            "centroid": list(self.centroid),
            "box": list(self.box),
            "parent": self.parent,
            "cut_by_frame": self.cut_by_frame,
        }
        if fits:
            fitted = {"circle": self.fit_circle(), "ellipse": self.fit_ellipse(), "line": self.fit_line()}
            values |= {name: shape and dict(vars(shape)) for name, shape in fitted.items()}
        return values

    def point_arrays(self) -> dict[str, Array | None]:
        """What `measurements` leaves out, rounded as it is written to files."""
        return {
            "points": _rounded(self.points),
            "bridged": np.ascontiguousarray(self.bridged),
            "widths": None if self.widths is None else _rounded(self.widths),
        }

    def to_dict(self, *, fits: bool = False) -> dict[str, Any]:
        lists = {
            name: None if array is None else array.tolist() for name, array in self.point_arrays().items()
        }
        return self.measurements(fits=fits) | lists

    def __repr__(self) -> str:
        kind = "closed" if self.closed else "open"
        return f"Contour({kind}, length={self.length:.4g}, saliency={self.saliency:.2f})"

    @cached_property
    def _area_and_centroid(self) -> tuple[float, Point]:
        return shapes.area_and_centroid(self.points, self.closed)

    @cached_property
    def _circle(self) -> Circle | None:
        return shapes.fit_circle(self._measured_points)

    @property
    def _seen(self) -> Bools:
        return self.bridged if self.bridged.all() else ~self.bridged

    @property
    def _measured_points(self) -> Floats:
        return np.multiply(self.points.compress(self._seen, axis=0), self.pixel_size, dtype=np.float64)


@dataclass(frozen=True, eq=False, repr=False)
class Grouping:
    """The contours of one picture. In a notebook it shows as its overlay.

    Attributes
    ----------
    edgels : Edgels
    labels : (N,) int array
        For each edgel the index of its contour, or -1 for ground.
    contours : list of Contour
        Most salient first.
    shape : (int, int) or None
        The picture's height and width; None if the input was `Edgels`.
    history : tuple of (N,) int arrays
        With ``record=True``, each edgel's layer at each step of the CLM.
    scale : float
        The side of a working pixel, in the picture's pixels.
    pixel_size : float
        The side of a pixel, in the unit of the measurements.
    preview : array or None
        A small copy of the picture, which `draw` uses when it is given none.
    """

    edgels: Edgels
    labels: Ints
    contours: list[Contour]
    shape: tuple[int, int] | None
    history: tuple[Ints, ...] = ()
    scale: float = 1.0
    pixel_size: float = 1.0
    preview: Bytes | None = None

    def draw(self, image: Any = None, *, channels: str = "rgb") -> Bytes:
        """The numbered contours over `image`, or over a small copy of it, as RGB. Bridges are white."""
        return rendering.overlay(self, self.preview if image is None else as_picture(image, channels).pixels)

    def label_image(self, *, filled: bool = False) -> Ints:
        """H x W int32: 0 for background, and i + 1 on contour i.

        With `filled`, closed contours are painted whole, the smaller over the larger.
        """
        return rendering.label_image(self, filled)

    def to_opencv(self) -> list[Ints]:
        """The contours as ``cv2.drawContours`` takes them."""
        return [contour.to_opencv() for contour in self.contours]

    def to_dict(self, *, fits: bool = False) -> dict[str, Any]:
        """The contours as plain types. With `fits`, each has its circle, ellipse and line too."""
        return {
            "pixel_size": self.pixel_size,
            "contours": [contour.to_dict(fits=fits) for contour in self.contours],
        }

    def __repr__(self) -> str:
        closed = sum(contour.closed for contour in self.contours)
        return f"Grouping({len(self.contours)} contours, {closed} closed, from {len(self.labels)} edgels)"

    def _repr_png_(self) -> bytes:
        from grouping.io.images import encode_image

        return encode_image(self.draw(), ".png")


def _rounded(values: Floats) -> Floats:
    return np.ascontiguousarray(values, np.float64).round(POINT_DECIMALS)
