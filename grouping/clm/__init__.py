"""The Competitive Layer Model: agents settle into layers of mutually compatible agents.

Start with `solve`. Nothing here knows of images.
"""

from typing import TYPE_CHECKING

from grouping._lazy import lazy_exports

if TYPE_CHECKING:
    from grouping.clm.links import Links as Links
    from grouping.clm.solver import solve as solve
    from grouping.clm.state import History as History
    from grouping.clm.state import State as State

__getattr__, __dir__, __all__ = lazy_exports(__name__, __file__)
