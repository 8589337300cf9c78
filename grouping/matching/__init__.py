"""Locating templates at any angle and scale, by Stochastic Diffusion Search."""

from typing import TYPE_CHECKING

from grouping._lazy import lazy_exports

if TYPE_CHECKING:
    from grouping.matching.explanation import Explanation as Explanation
    from grouping.matching.explanation import explain as explain
    from grouping.matching.follow import Follower as Follower
    from grouping.matching.locator import locate as locate
    from grouping.matching.result import Match as Match
    from grouping.matching.result import Matches as Matches
    from grouping.matching.template import Template as Template

__getattr__, __dir__, __all__ = lazy_exports(__name__, __file__)
