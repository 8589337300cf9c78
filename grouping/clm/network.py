"""Eq. (2) with an activity for every agent in every layer: its right-hand side and its energy."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from grouping._typing import Floats
from grouping.clm.links import Graph
from grouping.clm.problem import Problem


class Terms(NamedTuple):
    """Eq. (2) by column, the ground being one that has no links. With r' ≠ r:

    dx_rc/dt = drive_rc - Σ_c' competition_rcc' x_rc' - damping_rc x_rc + Σ_r' (f_rr' - inhibition_c) x_r'c
    """

    drive: Floats  # (N, C): J plus the preference or the ground's g
    competition: Floats  # (1 or N, C, C): J I
    damping: Floats  # (N, C): k - f_rr, plus the self-inhibition of annealing
    inhibition: Floats  # (C,)


def as_matrix(graph: Graph) -> Any:
    agents, links = len(graph.start) - 1, graph.start[-1]
    return sparse.csr_array(
        (graph.weight[:links], graph.neighbour[:links], graph.start), shape=(agents, agents)
    )


class Network:
    """A problem at one J and with a fixed number of layers."""

    def __init__(self, problem: Problem, J: float, layers: int) -> None:
        self.problem, self.J, self.layers = problem, J, layers
        self.matrices = [as_matrix(graph) for graph in problem.graphs]
        self.shape = agents, columns = problem.agents, layers + (problem.ground is not None)
        drive, damping, inhibition = np.full(self.shape, J), np.zeros(self.shape), np.zeros(columns)
        if problem.preference is not None:
            drive[:, :layers] += problem.preference
        if problem.ground is not None:
            drive[:, layers] += problem.ground
        damping[:, :layers] = -np.broadcast_to(problem.self_support, (layers, agents)).T
        inhibition[:layers] = problem.inhibition
        interactions = (
            np.ones((1, columns, columns)) if problem.interactions is None else problem.interactions
        )
        self.terms = Terms(drive, J * interactions, damping, inhibition)

    def inner_field(self, x: Floats) -> Floats:
        """The drive, less the competition inside each agent."""
        if self.problem.interactions is None:
            return self.terms.drive - self.J * x.sum(axis=1, keepdims=True)
        return self.terms.drive - (self.terms.competition @ x[:, :, None])[:, :, 0]

    def field(self, x: Floats) -> Floats:
        """The inner field, plus Σ_r' f_rr' x_r'c."""
        field = self.inner_field(x)
        if len(self.matrices) == 1:
            field[:, : self.layers] += self.matrices[0] @ x[:, : self.layers]
        else:
            for layer, matrix in enumerate(self.matrices):
                field[:, layer] += matrix @ x[:, layer]
        return field

    def velocity(self, x: Floats, terms: Terms) -> Floats:
        """dx/dt. `terms` are this network's, with any damping."""
        return self.field(x) - terms.damping * x - terms.inhibition * (x.sum(axis=0) - x)

    def energy(self, x: Floats, terms: Terms) -> float:
        """The function that eq. (2) runs down: its gradient is minus the velocity."""
        return float((len(x) * self.J - (x * (terms.drive + self.velocity(x, terms))).sum()) / 2)

    def largest_coupling(self) -> float:
        """max_r Σ_r' |f_rr'|, which no eigenvalue of f exceeds."""
        rows = np.array([abs(matrix.copy()).sum(axis=1) for matrix in self.matrices])
        return float((rows + np.abs(self.problem.diagonal)).max(initial=0))


def unrest(x: Floats, velocity: Floats) -> float:
    """The largest |dx/dt|, where an activity of 0 cannot fall."""
    return float(np.where(x > 0, np.abs(velocity), velocity).max(initial=0))
