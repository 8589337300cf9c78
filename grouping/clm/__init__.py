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
    from grouping.clm.theorem import Conditions as Conditions
    from grouping.clm.theorem import Verdict as Verdict
    from grouping.clm.theorem import check_activity as check_activity
    from grouping.clm.theorem import check_parameters as check_parameters
    from grouping.clm.theorem import check_state as check_state

__getattr__, __dir__, __all__ = lazy_exports(__name__, __file__)
