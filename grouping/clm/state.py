"""What a run of the CLM returns."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from grouping._typing import Floats, Ints


@dataclass(frozen=True, eq=False, repr=False)
class History:
    """The steps of a run, from its start to its result: every tenth sweep, or for the multilevel method
    every sweep at any level in which an agent moved.

    Attributes
    ----------
    labels : (steps, N) int
        As `State.labels`. A layer keeps its number from step to step, so numbers can serve as colours.
    amount : (steps, N) float
        As `State.amount`.
    energy : (steps,) float
        While annealing lasts, this includes the self-inhibition's ``½ Σ T x²``.
    sweeps : (steps,) int
        As `State.sweeps`, so far.
    activity : (steps, N, columns) float or None
        As `State.activity`. None for the multilevel method, whose `labels` and `amount` say it all.
    """

    labels: Ints
    amount: Floats
    energy: Floats
    sweeps: Ints
    activity: Floats | None

    def __len__(self) -> int:
        return len(self.energy)

    def __repr__(self) -> str:
        return f"History({len(self)} steps, energy {self.energy[0]:.6g} to {self.energy[-1]:.6g})"

    def to_dict(self) -> dict[str, Any]:
        return {name: _plain(value) for name, value in vars(self).items()}


class Settings(NamedTuple):
    """How to run, with the meanings of `solve`."""

    method: str
    J: float
    annealing: int | Floats
    start: Floats | None
    max_sweeps: int
    tolerance: float
    record: bool


class Outcome(NamedTuple):
    """What a method hands back, with the meanings of `State`."""

    labels: Ints
    amount: Floats
    activity: Floats | None  # None where labels and amount say it all
    layers: int
    energy: float
    converged: bool
    sweeps: int
    history: History | None


@dataclass(frozen=True, eq=False, repr=False)
class State:
    """Where the agents came to rest. `solve` gives the equations.

    Attributes
    ----------
    labels : (N,) int
        Each agent's layer, or -1 for an agent in the ground or inactive.
    amount : (N,) float
        Its activity there, or in the ground: near 1 but not exactly 1, and 0 if it is inactive.
    activity : (N, layers) or (N, layers + 1) float
        x of eq. (2). If a ground was given it is the last column, so ``activity[r, labels[r]]`` is
        ``amount[r]``. A NumPy array, but a ``scipy.sparse.csr_array`` from the multilevel method with
        open layers.
    layers : int
        The number of layers, without the ground.
    open_layers : bool
        Whether the agents could have had more.
    J : float
    diagonal : (N,) float, or (layers, N) if f or k differs by layer
        The f_rr that was used: the caller's, raised to just above `inhibition` where it was not.
    inhibition : float or (layers,) float
    ground : (N,) float or None
    preference : (N, layers) float or None
    interactions : (1 or N, C, C) float or None
    method : str
    energy : float
        ``J/2 Σ_r (1 - Σ_c x_rc)² - ½ Σ_lrr' (f_rr' - k) x_rl x_r'l - Σ_r g_r x_rg - Σ_rl h_rl x_rl``. With
        interactions, the first term is ``J/2 Σ_r (1 - 2 Σ_c x_rc + Σ_cc' I_cc' x_rc x_rc')``.
    converged : bool
        Whether `activity` is an attractor. False means that the sweeps ran out.
    sweeps : int
        The sweeps of eq. (2) over all agents, at the finite J.
    history : History or None
        The steps of the run, if it was recorded.
    """

    labels: Ints
    amount: Floats
    layers: int
    open_layers: bool
    J: float
    diagonal: Floats
    inhibition: float | Floats
    ground: Floats | None
    preference: Floats | None
    interactions: Floats | None
    method: str
    energy: float
    converged: bool
    sweeps: int
    history: History | None
    _activity: Floats | None

    @cached_property
    def activity(self) -> Any:
        if self._activity is not None:
            return self._activity
        shape = len(self.labels), self.layers + (self.ground is not None)
        rows = np.flatnonzero(self.amount)
        columns = np.where(self.labels[rows] < 0, self.layers, self.labels[rows])
        if self.open_layers:
            from scipy import sparse

            return sparse.csr_array((self.amount[rows], (rows, columns)), shape=shape)
        activity = np.zeros(shape)
        activity[rows, columns] = self.amount[rows]
        return activity

    def __repr__(self) -> str:
        used = len(np.unique(self.labels[self.labels >= 0]))
        return (
            f"State({len(self.labels)} agents, {np.sum(self.labels >= 0)} of them in {used} layers, "
            f"energy={self.energy:.6g}, converged={self.converged})"
        )

    def to_dict(self) -> dict[str, Any]:
        """Every attribute but `activity`, in plain JSON types."""
        return {
            name: _plain(value) for name, value in vars(self).items() if name[0] != "_" and name != "activity"
        }


def _plain(value: Any) -> Any:
    if isinstance(value, History):
        return value.to_dict()
    return value.tolist() if isinstance(value, np.ndarray) else value
