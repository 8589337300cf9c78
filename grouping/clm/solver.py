"""The one way in to every method."""

from typing import Any

import numpy as np

from grouping._typing import Seed
from grouping.clm.multilevel import run_multilevel
from grouping.clm.problem import read_problem
from grouping.clm.state import State

# Times Theorem 1's bound: activities stay within about a tenth of 1, and balance in a few sweeps.
_J_MARGIN = 10.0
_TOLERANCE = 1e-9
_MAX_SWEEPS = 10_000


def solve(
    f: Any,
    *,
    layers: int | None = None,
    inhibition: float = 0.0,
    ground: Any = None,
    record: bool = False,
    rng: Seed = 0,
) -> State:
    """Let agents settle into layers under eq. (2), given their compatibility f."""
    problem = read_problem(f, layers, inhibition, ground).with_raised_diagonal()
    J = _J_MARGIN * max(problem.bound, problem.scale)
    outcome = run_multilevel(problem, J, _TOLERANCE, _MAX_SWEEPS, record, np.random.default_rng(rng))
    return State(
        labels=outcome.labels,
        amount=outcome.amount,
        layers=outcome.layers,
        J=J,
        diagonal=problem.diagonal,
        inhibition=problem.inhibition,
        ground=problem.ground,
        energy=outcome.energy,
        converged=outcome.converged,
        sweeps=outcome.sweeps,
        history=outcome.history,
        _open_layers=layers is None,
        _activity=outcome.activity,
    )
