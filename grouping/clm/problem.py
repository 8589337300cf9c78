"""The parameters of eq. (2), checked once for every method."""

from typing import Any, NamedTuple

import numpy as np

from grouping._options import as_count
from grouping._typing import Floats
from grouping.clm.links import Graph, Links, read_compatibility, real_array
from grouping.errors import InputError

# Of the problem's scale: enough self-support to break every tie, too little to change anything else.
_LEAST_SELF_SUPPORT = 1e-9
# Lets I_ll I_l'l' = (I_ll')² through when it holds but for rounding.
_ROUNDING = 1e-12
# Beyond these, products of the parameters would leave the range of floats.
_SCALE_LIMITS = (1e-100, 1e100)


class Problem(NamedTuple):
    """Eq. (2) but for J. `solve` gives the meanings."""

    graphs: tuple[Graph, ...]  # one for all layers, or one for each
    diagonal: Floats  # (N,) or (L, N)
    excitation: Floats  # likewise
    layers: int | None
    inhibition: Any  # a float, or (L,)
    ground: Floats | None  # (N,)
    preference: Floats | None  # (N, L)
    interactions: Floats | None  # (1 or N, columns, columns)
    scale: float  # the largest of |f|, k, |g| and |h|: the unit of every tolerance

    @property
    def agents(self) -> int:
        return self.diagonal.shape[-1]

    @property
    def columns(self) -> int | None:
        """The fixed layers and the ground."""
        return self.layers and self.layers + (self.ground is not None)

    @property
    def layers_alike(self) -> bool:
        """Whether nothing tells one layer from another."""
        general = len(self.graphs) > 1 or not isinstance(self.inhibition, float)
        return not general and self.preference is None and self.interactions is None

    @property
    def self_support(self) -> Floats:
        """f_rr - k."""
        return self.diagonal - self._inhibition_by_row

    @property
    def bound(self) -> float:
        """What J must exceed by Theorem 1."""
        support = self.diagonal + self.excitation
        if self.interactions is not None:
            support = support / np.einsum("rll->lr", self.interactions)[: self.layers]
        return float(support.max(initial=0))

    @property
    def exclusive(self) -> bool:
        """Theorem 1's condition on the interactions: I_ll I_l'l' ≤ (I_ll')²."""
        if self.interactions is None:
            return True
        own = np.einsum("rll->rl", self.interactions)
        return bool((own[:, :, None] * own[:, None, :] <= self.interactions**2 * (1 + _ROUNDING)).all())

    @property
    def _inhibition_by_row(self) -> Any:
        return self.inhibition if isinstance(self.inhibition, float) else self.inhibition[:, None]

    def with_raised_diagonal(self) -> "Problem":
        """The nearest problem in which f_rr - k > 0, without which an agent may rest undecided."""
        least = self._inhibition_by_row + _LEAST_SELF_SUPPORT * self.scale
        return self._replace(diagonal=np.maximum(self.diagonal, least))


def read_problem(
    f: Any, layers: int | None, inhibition: Any, ground: Any, preference: Any, interactions: Any
) -> Problem:
    layers = None if layers is None else as_count(layers, "layers")
    if _is_per_layer(f):
        if layers not in (None, len(f)):
            raise InputError(f"f has a matrix for each of {len(f)} layers, but layers is {layers}")
        layers = as_count(len(f), "the number of matrices in f")
        graphs, diagonals, excitations, magnitudes = zip(*map(read_compatibility, f), strict=True)
        if len(set(map(len, diagonals))) > 1:
            raise InputError("the matrices in f must all have the same number of agents")
        diagonal, excitation, scale = np.array(diagonals), np.array(excitations), max(magnitudes)
    else:
        graph, diagonal, excitation, scale = read_compatibility(f)
        graphs = (graph,)
    agents = diagonal.shape[-1]

    inhibition = real_array(inhibition, "inhibition")
    if layers is None and (inhibition.ndim or preference is not None or interactions is not None):
        raise InputError(
            "give `layers` too: preference, interactions and inhibition by layer need their number"
        )
    if inhibition.min(initial=0) < 0:
        raise InputError("inhibition must not be negative")
    inhibition = (
        _spread_to(inhibition, "inhibition", (layers or 0,)) if inhibition.ndim else float(inhibition)
    )
    if ground is not None:
        ground = _spread_to(ground, "ground", (agents,))
    if preference is not None:
        preference = _spread_to(preference, "preference", (agents, layers or 0))
    if interactions is not None:
        interactions = _read_interactions(interactions, agents, (layers or 0) + (ground is not None))

    given = [part for part in (inhibition, ground, preference) if part is not None]
    scale = max(scale, *(float(np.abs(part).max(initial=0)) for part in given)) or 1.0
    if not _SCALE_LIMITS[0] < scale < _SCALE_LIMITS[1]:
        raise InputError(f"the largest parameter is {scale:.3g}: scale them all nearer to 1")
    return Problem(graphs, diagonal, excitation, layers, inhibition, ground, preference, interactions, scale)


def _is_per_layer(f: Any) -> bool:
    if isinstance(f, Links) or not isinstance(f, list | tuple):
        return isinstance(f, np.ndarray) and f.ndim == 3
    return len(f) > 0 and (
        isinstance(f[0], Links) or hasattr(f[0], "tocsr") or real_array(f[0], "f").ndim == 2
    )


def _spread_to(values: Any, name: str, shape: tuple[int, ...]) -> Floats:
    """A copy of `values`, repeated along the leading axes that it lacks."""
    array = real_array(values, name)
    if array.shape != shape[len(shape) - array.ndim :]:
        raise InputError(f"{name} must be one number or have shape {shape}, not {array.shape}")
    return np.full(shape, array)


def _read_interactions(values: Any, agents: int, columns: int) -> Floats:
    array = real_array(values, "interactions")
    if array.shape not in ((columns, columns), (agents, columns, columns)):
        raise InputError(
            f"interactions must have shape {(columns, columns)} or {(agents, columns, columns)}, "
            f"the ground counting as a last layer, not {array.shape}"
        )
    array = array.reshape(-1, columns, columns)
    if (array <= 0).any() or not np.allclose(array, array.mT, atol=0):
        raise InputError("interactions must be positive and symmetric")
    return np.ascontiguousarray((array + array.mT) / 2)
