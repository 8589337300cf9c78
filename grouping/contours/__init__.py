"""Whole contours from edgels, and their measurements."""

from typing import TYPE_CHECKING

from grouping._lazy import lazy_exports

if TYPE_CHECKING:
    from grouping.contours.result import Contour as Contour
    from grouping.contours.result import Grouping as Grouping
    from grouping.contours.shapes import Circle as Circle
    from grouping.contours.shapes import Ellipse as Ellipse
    from grouping.contours.shapes import Line as Line

__getattr__, __dir__, __all__ = lazy_exports(__name__, __file__)
