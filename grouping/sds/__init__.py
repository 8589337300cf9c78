"""Stochastic Diffusion Search for any decomposable objective, and the theory of when it converges."""

from typing import TYPE_CHECKING

from grouping._lazy import lazy_exports

if TYPE_CHECKING:
    from grouping.sds.assessment import Assessment as Assessment
    from grouping.sds.assessment import assess as assess
    from grouping.sds.halting import Halt as Halt
    from grouping.sds.result import Cluster as Cluster
    from grouping.sds.result import History as History
    from grouping.sds.result import SearchResult as SearchResult
    from grouping.sds.searching import search as search
    from grouping.sds.simulation import simulate as simulate
    from grouping.sds.theory import Feasibility as Feasibility
    from grouping.sds.theory import alpha_min as alpha_min
    from grouping.sds.theory import choose_test as choose_test
    from grouping.sds.theory import growth as growth
    from grouping.sds.theory import inactive_share as inactive_share
    from grouping.sds.theory import next_size as next_size
    from grouping.sds.theory import pass_rate as pass_rate
    from grouping.sds.theory import steady_size as steady_size
    from grouping.sds.theory import survival as survival

__getattr__, __dir__, __all__ = lazy_exports(__name__, __file__)
