"""The parameters of eq. (2), checked once for every method."""

from typing import Any, NamedTuple

import numpy as np

from grouping._typing import Floats
from grouping.clm.links import Graph, read_compatibility, real_array, whole_number
from grouping.errors import InputError

# Of the problem's scale: enough self-support to break every tie, too little to change anything else.
_LEAST_SELF_SUPPORT = 1e-9


class Problem(NamedTuple):
    """Eq. (2) but for J."""

    graph: Graph
    diagonal: Floats
    excitation: Floats
    layers: int | None
    inhibition: float
    ground: Floats | None
    scale: float  # the largest of |f|, k and |g|: the unit of every tolerance

    @property
    def agents(self) -> int:
        return len(self.diagonal)

    @property
    def bound(self) -> float:
        """What J must exceed by Theorem 1."""
        return float((self.diagonal + self.excitation).max(initial=0))

    def with_raised_diagonal(self) -> "Problem":
        """The nearest problem in which f_rr - k > 0, without which an agent may rest undecided."""
        least = self.inhibition + _LEAST_SELF_SUPPORT * self.scale
        return self._replace(diagonal=np.maximum(self.diagonal, least))


def read_problem(f: Any, layers: int | None, inhibition: float, ground: Any) -> Problem:
    graph, diagonal, excitation, largest = read_compatibility(f)
    layers = None if layers is None else whole_number(layers, "layers", 1)
    inhibition = non_negative(inhibition, "inhibition")
    scale = max(largest, inhibition)
    if ground is not None:
        ground = real_array(ground, "ground")
        if ground.shape not in ((), diagonal.shape):
            raise InputError(f"ground must be one number or {len(diagonal)}, not of shape {ground.shape}")
        ground = np.full(len(diagonal), ground)
        scale = max(scale, float(np.abs(ground).max(initial=0)))
    return Problem(graph, diagonal, excitation, layers, inhibition, ground, scale or 1.0)


def non_negative(value: Any, name: str) -> float:
    number = real_array(value, name)
    if number.ndim or number < 0:
        raise InputError(f"{name} must be one number, 0 or more, not {value!r}")
    return float(number)
