"""Locating templates at any angle and scale, by Stochastic Diffusion Search."""

from typing import TYPE_CHECKING

from grouping._lazy import lazy_exports

if TYPE_CHECKING:
    from grouping.matching.result import Match as Match
    from grouping.matching.result import Matches as Matches

__getattr__, __dir__, __all__ = lazy_exports(__name__, __file__)
