"""Following faces and templates through video."""

from typing import TYPE_CHECKING

from grouping._lazy import lazy_exports

if TYPE_CHECKING:
    from grouping.tracking.tracker import Tracker as Tracker

__getattr__, __dir__, __all__ = lazy_exports(__name__, __file__)
