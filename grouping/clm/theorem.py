"""Theorem 1 as two checks: of parameters before a run, and of a state after it."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from scipy import sparse

from grouping._options import as_number
from grouping._typing import Floats, Ints
from grouping.clm.links import real_array
from grouping.clm.network import Network, as_matrix, unrest
from grouping.clm.problem import Problem, read_problem
from grouping.clm.state import State
from grouping.errors import InputError


@dataclass(frozen=True)
class Conditions:
    """Which of Theorem 1's conditions hold. True if all do.

    Attributes
    ----------
    bound : float
        The largest (f_rr + Σ_{r' ≠ r} max(0, f_rr')) / I_ll of any agent and layer.
    bounded : bool
        J exceeds `bound`, so no activity can diverge.
    self_supporting : bool
        Every f_rr exceeds k. `solve` sees to this itself.
    exclusive : bool
        I_ll I_l'l' ≤ (I_ll')² throughout.
    """

    bound: float
    bounded: bool
    self_supporting: bool
    exclusive: bool

    def __bool__(self) -> bool:
        return self.bounded and self.self_supporting and self.exclusive

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True)
class Verdict:
    """Whether a state is an unambiguous attractor. True if it is.

    Attributes
    ----------
    residual : float
        The largest |dx/dt| over J, where an activity of 0 cannot fall.
    at_rest : bool
        `residual` is within the tolerance.
    unambiguous : bool
        No agent is active in two layers.
    stable : bool
        The state is unambiguous, and a small push to its active variables dies away.
    """

    residual: float
    at_rest: bool
    unambiguous: bool
    stable: bool

    def __bool__(self) -> bool:
        return self.at_rest and self.unambiguous and self.stable

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def check_parameters(
    f: Any, *, J: float, layers: int | None = None, inhibition: Any = 0.0, interactions: Any = None
) -> Conditions:
    """Whether parameters meet Theorem 1, so that every attractor is bounded and unambiguous.

    The parameters are those of `solve`, but f's diagonal is taken as it is. A ground or a preference
    has no bearing on the conditions: leave the ground out of `interactions`.

    Examples
    --------
    >>> check_parameters([[0.5, 2], [2, 0.5]], J=2)
    Conditions(bound=2.5, bounded=False, self_supporting=True, exclusive=True)
    """
    problem = read_problem(f, layers, inhibition, None, None, interactions)
    bounded = as_number(J, "J") > problem.bound
    return Conditions(problem.bound, bounded, bool((problem.self_support > 0).all()), problem.exclusive)


def check_state(f: Any, state: State, *, tolerance: float = 1e-7) -> Verdict:
    """Whether a result of `solve` is an unambiguous attractor of eq. (2).

    J, the diagonal and the other parameters are read from `state`. If its layers are open, it must
    also withstand one more, empty layer.

    Examples
    --------
    >>> from grouping import clm
    >>> f = [[0, 2, -1], [2, 0, -1], [-1, -1, 0]]
    >>> bool(check_state(f, clm.solve(f)))
    True
    """
    interactions = state.interactions
    if interactions is not None and len(interactions) == 1:
        interactions = interactions[0]
    layers = None if state.open_layers else state.layers
    problem = read_problem(f, layers, state.inhibition, state.ground, state.preference, interactions)
    if problem.agents != len(state.labels):
        raise InputError(f"f has {problem.agents} agents, but the state has {len(state.labels)}")
    return _judge(problem._replace(diagonal=state.diagonal), state.J, state.activity, tolerance)


def check_activity(
    f: Any,
    activity: Any,
    *,
    J: float,
    inhibition: Any = 0.0,
    ground: Any = None,
    preference: Any = None,
    interactions: Any = None,
    tolerance: float = 1e-7,
) -> Verdict:
    """`check_state` for activities from anywhere: (N, layers), and a last column if there is a ground.

    The parameters are those of `solve`, but f's diagonal is taken as it is.

    Examples
    --------
    >>> f = [[1, 0], [0, 1]]
    >>> bool(check_activity(f, [[2, 0], [0, 2]], J=2)), bool(check_activity(f, [[1, 0], [0, 2]], J=2))
    (True, False)
    """
    x = real_array(activity.toarray() if sparse.issparse(activity) else activity, "activity")
    if x.ndim != 2 or (x < 0).any():
        raise InputError("activity must be agents x layers, and not negative")
    problem = read_problem(f, x.shape[1] - (ground is not None), inhibition, ground, preference, interactions)
    if problem.agents != len(x):
        raise InputError(f"f has {problem.agents} agents, but activity has {len(x)}")
    return _judge(problem, as_number(J, "J", positive=True), x, tolerance)


def _judge(problem: Problem, J: float, activity: Any, tolerance: float) -> Verdict:
    tolerance = as_number(tolerance, "tolerance")
    layers = activity.shape[1] - (problem.ground is not None)
    if problem.layers is None:
        residual = _unrest_of_open_layers(problem, J, sparse.csr_array(activity), layers) / J
    else:
        network = Network(problem, J, layers)
        residual = unrest(activity, network.velocity(activity, network.terms)) / J
    agents, columns = activity.nonzero()
    unambiguous = len(np.unique(agents)) == len(agents)
    labels = np.full(problem.agents, -1)
    labels[agents] = np.where(columns < layers, columns, -1)
    return Verdict(residual, residual <= tolerance, unambiguous, unambiguous and _stable(problem, J, labels))


def _unrest_of_open_layers(problem: Problem, J: float, activity: Any, layers: int) -> float:
    """Without N x layers work: a layer with no link to an agent draws it no more than an empty one."""
    in_empty = J * (1 - activity.sum(axis=1))
    x = activity[:, :layers]
    mass = x.sum(axis=0)
    support = as_matrix(problem.graphs[0]) @ x + x.multiply(problem.diagonal[:, None])
    agent, layer = (abs(support) + x).nonzero()
    worst = float(in_empty.max(initial=0))
    if len(agent):
        velocity = in_empty[agent] + support[agent, layer] - problem.inhibition * mass[layer]
        worst = max(worst, unrest(x[agent, layer], velocity))
    if problem.ground is not None:
        worst = max(worst, unrest(activity[:, [layers]].toarray()[:, 0], in_empty + problem.ground))
    return worst


def _stable(problem: Problem, J: float, labels: Ints) -> bool:
    """Whether J I_ll - (f - k) is positive definite among the members of each layer."""
    agents, graphs = np.arange(problem.agents), problem.graphs
    leak: Floats = np.full(problem.agents, J)
    if problem.interactions is not None:
        leak *= problem.interactions[agents % len(problem.interactions), labels, labels]
    leak -= problem.diagonal if problem.diagonal.ndim == 1 else problem.diagonal[labels, agents]
    coupling = np.zeros(problem.agents)
    for layer, graph in enumerate(graphs):
        pairs = as_matrix(graph).tocoo()
        inside = (labels[pairs.row] == labels[pairs.col]) & (len(graphs) == 1 or labels[pairs.row] == layer)
        coupling += np.bincount(pairs.row[inside], np.abs(pairs.data[inside]), problem.agents)
    # Gershgorin's discs clear most layers, since k only adds to stability. The rest need their eigenvalues.
    for layer in np.unique(labels[(coupling >= leak) & (labels >= 0)]):
        members = np.flatnonzero(labels == layer)
        f = as_matrix(graphs[layer % len(graphs)])[members][:, members].toarray()
        inhibition = np.take(problem.inhibition, layer, mode="wrap")
        if np.linalg.eigvalsh(np.diag(leak[members]) - f + inhibition)[0] <= 0:
            return False
    return True
