"""What `search` returns."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from grouping._typing import Array, Floats, Ints

Hypothesis = int | tuple[int, ...] | tuple[float, ...]


def plain_hypothesis(hypothesis: Array) -> Hypothesis:
    """One hypothesis as Python numbers."""
    return tuple(hypothesis.tolist()) if hypothesis.ndim else hypothesis.item()


@dataclass(frozen=True, eq=False, repr=False)
class Cluster:
    """Active agents that agree.

    Attributes
    ----------
    hypothesis : int or tuple
        What they hold; in a continuous space, their mean.
    size : int
        How many they are.
    share : float
        `size` over the number of agents.
    history : (iterations,) int array
        Its size after each iteration; 0 while it was not among the `max_clusters` largest.
    """

    hypothesis: Hypothesis
    size: int
    share: float
    history: Ints

    def to_dict(self) -> dict[str, Any]:
        return {
            "hypothesis": np.asarray(self.hypothesis).tolist(),
            "size": self.size,
            "share": self.share,
            "history": self.history.tolist(),
        }

    def __repr__(self) -> str:
        return f"Cluster(hypothesis={self.hypothesis}, size={self.size})"


@dataclass(frozen=True, eq=False, repr=False)
class History:
    """The swarm after each test phase.

    Attributes
    ----------
    activity : (iterations,) array
        The share of the agents that were active.
    sizes : (iterations, max_clusters) int array
        The sizes of the largest clusters, largest first; 0 where there were fewer.
    hypotheses : (iterations, max_clusters) or (iterations, max_clusters, width) array
        Their hypotheses, meaningless where the size is 0.
    """

    activity: Floats
    sizes: Ints
    hypotheses: Array

    def to_dict(self) -> dict[str, Any]:
        return {name: array.tolist() for name, array in vars(self).items()}

    def __repr__(self) -> str:
        return f"History({len(self.activity)} iterations)"


@dataclass(frozen=True, eq=False, repr=False)
class SearchResult:
    """The end of a search.

    Attributes
    ----------
    clusters : tuple of Cluster
        The largest clusters after the last iteration, largest first.
    halted_by : str
        The rule that ended it: "activity", "cluster" or "stable"; "iterations" if none was met.
    history : History
    """

    clusters: tuple[Cluster, ...]
    halted_by: str
    history: History

    @property
    def best(self) -> Hypothesis | None:
        """The hypothesis of the largest cluster; None if no agent is active."""
        return self.clusters[0].hypothesis if self.clusters else None

    @property
    def iterations(self) -> int:
        """How many were run."""
        return len(self.history.activity)

    def to_dict(self) -> dict[str, Any]:
        return {
            "clusters": [cluster.to_dict() for cluster in self.clusters],
            "halted_by": self.halted_by,
            "iterations": self.iterations,
            "history": self.history.to_dict(),
        }

    def __repr__(self) -> str:
        largest = self.clusters[0] if self.clusters else "no cluster"
        return f"SearchResult({largest}, iterations={self.iterations}, halted_by={self.halted_by!r})"
