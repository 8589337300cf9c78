"""Eyes and mouths, and locators that users train for their own objects."""

from typing import TYPE_CHECKING

from grouping._lazy import lazy_exports

if TYPE_CHECKING:
    from grouping.faces.result import Face as Face

__getattr__, __dir__, __all__ = lazy_exports(__name__, __file__)
