"""The one way in to every method."""

import warnings
from typing import Any, Literal, NamedTuple

import numpy as np

from grouping._options import as_count, as_generator, as_number
from grouping._typing import Floats, Seed
from grouping.clm.links import real_array
from grouping.clm.multilevel import run_multilevel
from grouping.clm.problem import Problem, read_problem
from grouping.clm.state import Settings, State
from grouping.errors import InputError

Method = Literal["multilevel", "exchange", "synchronous", "asynchronous", "agent"]


class _Defaults(NamedTuple):
    margin: float  # J over Theorem 1's bound
    annealing: int  # sweeps


# In the paper's methods an agent decides at a rate of f / J, so they want J small. The other two do not
# slow down, and take a J that keeps activities within about a tenth of 1.
_DEFAULTS = {
    "multilevel": _Defaults(10.0, 0),
    "exchange": _Defaults(10.0, 500),
    "synchronous": _Defaults(1.1, 5000),
    "asynchronous": _Defaults(1.1, 3000),
    "agent": _Defaults(1.1, 1000),
}


def solve(
    f: Any,
    *,
    layers: int | None = None,
    inhibition: Any = 0.0,
    ground: Any = None,
    preference: Any = None,
    interactions: Any = None,
    J: float | None = None,
    method: Method | None = None,
    annealing: Any = None,
    start: Any = None,
    max_sweeps: int = 50_000,
    tolerance: float = 1e-9,
    record: bool = False,
    rng: Seed = 0,
) -> State:
    """Let N agents settle into layers of mutually compatible agents.

    The result is an attractor, under x ≥ 0, of eq. (2) of Steil's paper with an optional ground::

        layer l:  dx_rl/dt = J (1 - Σ_c x_rc) + Σ_r' (f_rr' - k) x_r'l
        ground:   dx_rg/dt = J (1 - Σ_c x_rc) + g_r

    Here c runs over the layers and the ground, and r' over all agents, r included. x is
    ``state.activity``, J is ``state.J`` and f_rr is ``state.diagonal``.

    Parameters
    ----------
    f : (N, N) array, scipy.sparse matrix or Links; or a sequence of them, one per layer
        Symmetric. Positive where two agents belong together, negative where they do not. Theorem 1
        needs f_rr > k, so a lower f_rr is raised to k plus 1e-9 of the largest parameter.
    layers : int, optional
        The number of layers. By default there are as many as the agents want.
    inhibition : float or (layers,) array
        The communication cost k, paid between any two agents of a layer, linked or not.
    ground : float or (N,) array, optional
        g: the support that an agent needs from a layer to stay out of the ground. By default there is
        no ground.
    preference : (layers,) or (N, layers) array, optional
        A prior h_rl in the units of f, added to dx_rl/dt.
    interactions : (C, C) or (N, C, C) array, optional
        The inner-agent interactions I, all 1 by default: Σ_c x_rc becomes Σ_c I_lc x_rc. C counts the
        layers and then the ground. A smaller I_ll is a prior preference for layer l.
    J : float, optional
        Must exceed Theorem 1's bound. By default 10 times the bound, or 1.1 times for the paper's three
        methods; the largest parameter stands in for a bound that is below it.
    method : {"multilevel", "exchange", "synchronous", "asynchronous", "agent"}, optional
        By default "multilevel", which needs all layers alike, and otherwise "exchange". The last three
        are the paper's. All but "multilevel" hold N x layers activities.
    annealing : int, or (sweeps,) or (sweeps, C) array, optional
        The sweeps over which a self-inhibition T, a term -T x_rc, falls to 0. More find lower energies;
        0 turns it off. The default depends on the method, and "multilevel" has none. An array gives T
        itself, which is read at every tenth sweep.
    start : (N, C) array, optional
        The first activities, for fixed layers and any method but "multilevel". By default all are nearly
        equal. Annealing forgets them.
    max_sweeps : int
        When they run out, annealing included, ``state.converged`` is False and a warning is given.
    tolerance : float
        At rest, no |dx/dt| exceeds this times J.
    record : bool
        Keep the steps of the run in ``state.history``.
    rng : int, numpy.random.Generator or None

    Returns
    -------
    State

    Raises
    ------
    InputError
        For malformed parameters, and those under which activities could diverge or stay ambiguous.

    Examples
    --------
    >>> f = [[0, 2, -1, 0], [2, 0, -1, 0], [-1, -1, 0, 0.1], [0, 0, 0.1, 0]]
    >>> solve(f).labels.tolist()
    [0, 0, 1, 1]
    >>> solve(f, ground=0.5).labels.tolist()
    [0, 0, -1, -1]
    """
    problem = read_problem(f, layers, inhibition, ground, preference, interactions).with_raised_diagonal()
    annealing = _read_annealing(problem, annealing)
    anneals = annealing is not None and bool(np.any(annealing))
    method = _choose_method(method, suits_multilevel=problem.layers_alike and not anneals and start is None)
    defaults = _DEFAULTS[method]
    settings = Settings(
        method,
        _choose_J(problem, J, defaults.margin),
        defaults.annealing if annealing is None else annealing,
        None if start is None else _read_start(problem, start),
        as_count(max_sweeps, "max_sweeps"),
        as_number(tolerance, "tolerance", positive=True),
        record,
    )
    if method == "multilevel":
        outcome = run_multilevel(problem, settings, as_generator(rng))
    else:
        from grouping.clm.dynamics import run_dynamics  # imports scipy

        outcome = run_dynamics(problem, settings, as_generator(rng))
    if not outcome.converged:
        warnings.warn(f"the CLM did not settle in {max_sweeps} sweeps: raise max_sweeps", RuntimeWarning, 2)
    return State(
        labels=outcome.labels,
        amount=outcome.amount,
        layers=outcome.layers,
        open_layers=problem.layers is None,
        J=settings.J,
        diagonal=problem.diagonal,
        inhibition=problem.inhibition,
        ground=problem.ground,
        preference=problem.preference,
        interactions=problem.interactions,
        method=method,
        energy=outcome.energy,
        converged=outcome.converged,
        sweeps=outcome.sweeps,
        history=outcome.history,
        _activity=outcome.activity,
    )


def _read_annealing(problem: Problem, annealing: Any) -> int | Floats | None:
    if annealing is None:
        return None
    schedule = real_array(annealing, "annealing")
    if not schedule.ndim:
        return as_count(annealing, "annealing", least=0)
    if schedule.shape[1:] not in ((), (problem.columns,)) or (schedule < 0).any():
        raise InputError(
            "annealing must give a T of 0 or more for each sweep, or each sweep and fixed column"
        )
    return schedule


def _read_start(problem: Problem, start: Any) -> Floats:
    x = real_array(start, "start")
    if x.shape != (problem.agents, problem.columns) or (x < 0).any():
        raise InputError("start needs fixed layers, and an activity of 0 or more for each agent and column")
    return x


def _choose_method(method: Method | None, suits_multilevel: bool) -> Method:
    if method is None:
        return "multilevel" if suits_multilevel else "exchange"
    if method not in _DEFAULTS:
        raise InputError(f"method must be one of {', '.join(_DEFAULTS)}, not {method!r}")
    if method == "multilevel" and not suits_multilevel:
        raise InputError('"multilevel" needs all layers alike, and no annealing or start: use "exchange"')
    return method


def _choose_J(problem: Problem, J: float | None, margin: float) -> float:
    """A J that meets Theorem 1, with a problem that does too."""
    if not problem.exclusive:
        raise InputError("agents could rest undecided: Theorem 1 needs I[l, l] I[m, m] <= I[l, m]**2")
    bound = problem.bound
    if J is None:
        return margin * max(bound, problem.scale)
    if as_number(J, "J") <= bound:
        raise InputError(f"activities could diverge at J = {J:.6g}: Theorem 1 needs J > {bound:.6g}")
    return float(J)
