"""Eyes and mouths, and locators that users train for their own objects."""

from typing import TYPE_CHECKING

from grouping._lazy import lazy_exports

if TYPE_CHECKING:
    from grouping.faces.locate import locate_faces as locate_faces
    from grouping.faces.model import Locator as Locator
    from grouping.faces.result import Face as Face
    from grouping.faces.training.train import train_locator as train_locator

__getattr__, __dir__, __all__ = lazy_exports(__name__, __file__)
