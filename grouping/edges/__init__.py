"""Edgels: finding them in a picture, and how well two of them continue each other."""

from typing import TYPE_CHECKING

from grouping._lazy import lazy_exports

if TYPE_CHECKING:
    from grouping.edges.detect import detect_edges as detect_edges
    from grouping.edges.edgels import Edgels as Edgels
    from grouping.edges.symmetry import Tolerance as Tolerance
    from grouping.edges.symmetry import symmetry_proximity as symmetry_proximity

__getattr__, __dir__, __all__ = lazy_exports(__name__, __file__)
