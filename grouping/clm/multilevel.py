"""The multilevel method: agents choose layers, groups become agents and choose again, and so on.

That search treats J as infinite, so that every activity is 0 or 1. It ends at the real J, where the
state is brought to rest under eq. (2) itself.
"""

import numpy as np

from grouping._random import Stream, new_stream
from grouping._typing import Array, Bools, Floats, Ints
from grouping.clm import decided
from grouping.clm.decided import GROUND, OPEN, Groups, Level, Rules
from grouping.clm.levels import connected_groups, lasting_names, merge, single_agents, spread
from grouping.clm.problem import Problem
from grouping.clm.state import History, Outcome, Settings

# Sweeps: what still moves after these is moved more cheaply as part of a group, a level up.
_SWEEPS_PER_LEVEL = 8
# Levels: groups usually shrink a level to under half, so this only bounds contrived cases.
_MAX_LEVELS = 40
# Of the problem's scale: well above rounding, and well below the least self-support.
_LEAST_GAIN = 1e-12
# Share of the agents: leaving out fewer does not pay for a second copy of the links.
_FEW_LONERS = 0.25
_NO_AGENTS = Outcome(np.empty(0, np.int32), np.empty(0), None, 0, 0.0, True, 1, None)


def run_multilevel(problem: Problem, settings: Settings, rng: np.random.Generator) -> Outcome:
    stream, loners = new_stream(rng), problem.excitation == 0
    count = np.count_nonzero(loners)
    if problem.layers is not None or count <= _FEW_LONERS * len(loners):
        return _Run(problem, settings, rng, stream).solve()
    # With open layers, an agent without a positive link never shares one. In a photo most are such.
    if count == len(loners) and not settings.record:
        return _add_loners(_NO_AGENTS, problem, settings.J, loners)
    outcome = _Run(_only(problem, ~loners), settings, rng, stream).solve()
    return _add_loners(outcome, problem, settings.J, loners)


def _only(problem: Problem, chosen: Bools) -> Problem:
    """The problem of the chosen agents alone."""
    singles = single_agents(chosen)
    kept, unused = singles.members, problem.diagonal  # only the links of the merged level are wanted
    return problem._replace(
        graphs=(merge(Level(problem.graphs[0], unused, unused), singles, 0.0).graph,),
        diagonal=problem.diagonal.take(kept),
        excitation=problem.excitation.take(kept),
        ground=None if problem.ground is None else problem.ground.take(kept),
    )


def _add_loners(others: Outcome, problem: Problem, J: float, loners: Bools) -> Outcome:
    """Give each loner a layer of its own or the ground, whichever has the lower energy."""
    alone, together = loners.nonzero()[0], (~loners).nonzero()[0]
    amount = J / (J - problem.self_support[alone])
    depth = amount  # the energy at rest is J/2 (1 - depth)
    in_layer = np.ones(len(alone), np.bool_)
    if problem.ground is not None:
        in_ground = np.maximum(0, 1 + problem.ground[alone] / J)
        in_layer = in_ground**2 <= depth
        amount, depth = np.where(in_layer, amount, in_ground), np.maximum(depth, in_ground**2)
    new_layers = np.count_nonzero(in_layer)
    labels = np.full(len(alone), GROUND, np.int32)
    labels[in_layer] = np.arange(others.layers, others.layers + new_layers)
    energy = J * float((1 - depth).sum()) / 2

    def join(of_others: Array, of_loners: Array) -> Array:
        whole = np.empty((*of_others.shape[:-1], problem.agents), of_others.dtype)
        whole[..., together], whole[..., alone] = of_others, of_loners
        return whole

    history = others.history
    if history is not None:
        renamed = np.where(history.labels < others.layers, history.labels, history.labels + int(new_layers))
        history = History(
            join(renamed, labels), join(history.amount, amount), history.energy + energy, history.sweeps, None
        )
    return others._replace(
        labels=join(others.labels, labels),
        amount=join(others.amount, amount),
        layers=others.layers + int(new_layers),
        energy=others.energy + energy,
        history=history,
    )


class _Run:
    """One run: what its levels share, and the steps that it has recorded."""

    def __init__(
        self, problem: Problem, settings: Settings, rng: np.random.Generator, stream: Stream
    ) -> None:
        self.problem, self.settings, self.J, self.rng = problem, settings, settings.J, rng
        self.stream = stream
        self.rules = Rules(OPEN, problem.inhibition, _LEAST_GAIN * problem.scale)
        self.self_support = problem.self_support
        self.ground = np.full(problem.agents, -np.inf) if problem.ground is None else problem.ground
        self.ones = np.ones(problem.agents)
        self.merges: list[Ints] = []  # from the original agents up to the level now at work
        self.steps: list[tuple[Ints, Floats, int]] | None = [] if settings.record else None
        self.sweeps = self.moves = 0

    def solve(self) -> Outcome:
        agents = self._original_agents(self.ones)
        labels: Ints = np.arange(self.problem.agents, dtype=np.int32)
        self._record(labels, self.ones)
        labels = self._search(agents, labels)
        if self.problem.ground is not None:
            labels = self._rescue_from_ground(agents, labels)
        if self.problem.layers is not None:
            self.rules = self.rules._replace(layers=self.problem.layers)
            labels = self._search(agents, self._pack(agents, labels))
        labels, amount, converged = self._come_to_rest(labels)
        layers = self.problem.layers or int(labels.max(initial=GROUND)) + 1
        energy, history = self._energy(labels, amount), self._history()
        return Outcome(
            np.where(amount > 0, labels, GROUND),
            amount,
            None,
            layers,
            energy,
            converged,
            self.sweeps,
            history,
        )

    def _original_agents(self, amount: Floats) -> Level:
        return Level(self.problem.graphs[0], self.ones, self.ground - self.self_support * amount / 2)

    def _search(self, level: Level, labels: Ints) -> Ints:
        """Choose layers at this level, then as groups at the levels above, then here again."""
        self._choose(level, labels)
        groups = connected_groups(level.graph, labels)
        all_single = groups.start[-1] == len(groups.start) - 1
        if all_single or len(self.merges) == _MAX_LEVELS:
            return labels
        if self.rules.layers == OPEN:
            group_labels: Ints = np.arange(len(groups.start) - 1, dtype=np.int32)
        else:
            group_labels = labels[groups.members[groups.start[:-1]]]
        moves = self.moves
        labels = self._search_groups(level, groups, group_labels)
        if self.moves > moves:
            self._choose(level, labels)
        return labels

    def _search_groups(self, level: Level, groups: Groups, group_labels: Ints) -> Ints:
        self.merges.append(groups.of_agent)
        group_labels = self._search(merge(level, groups, self.rules.inhibition), group_labels)
        return spread(group_labels, self.merges.pop())

    def _rescue_from_ground(self, agents: Level, labels: Ints) -> Ints:
        """Find the groups that beat the ground as a whole, though no single link of theirs does.

        Their agents fell into it one by one. Here they first group among themselves, without a ground.
        """
        hopeful = (labels == GROUND) & (self.problem.excitation > agents.ground)
        if not decided.could_beat_ground(agents, hopeful):
            return labels
        singles = single_agents(hopeful)
        fallen = merge(agents, singles, self.rules.inhibition)
        steps, self.steps = self.steps, None  # a trial, of which only the result is a step of the run
        groundless = fallen._replace(ground=np.full_like(fallen.ground, -np.inf))
        risen = self._search(fallen, self._search(groundless, np.arange(len(fallen.size), dtype=np.int32)))
        self.steps = steps
        if (risen == GROUND).all():
            return labels
        labels[singles.members] = np.where(risen == GROUND, GROUND, risen + len(labels))
        labels = connected_groups(agents.graph, labels).of_agent
        self._record(labels, self.ones)
        return self._search(agents, labels)

    def _pack(self, agents: Level, labels: Ints) -> Ints:
        """Fit any number of groups into the fixed layers: they enter one by one, from the ground."""
        groups = connected_groups(agents.graph, labels)
        return self._search_groups(agents, groups, np.full(len(groups.start) - 1, GROUND, np.int32))

    def _choose(self, level: Level, labels: Ints, amount: Floats | None = None) -> int:
        """Let the agents change `labels` in place. Returns the number of moves."""
        count = len(labels)
        order = np.empty(count, np.int32)
        decided.shuffle_runs(order, self.stream)
        tally = decided.new_tally(self.rules.layers or count)
        weighted, amount = amount is not None, self.ones if amount is None else amount
        arguments = level, self.rules, amount, weighted, labels, np.ones(count, np.bool_), order, tally
        moves = 0
        for sweeps in [_SWEEPS_PER_LEVEL] if self.steps is None else [1] * _SWEEPS_PER_LEVEL:
            if moved := decided.choose_layers(*arguments, sweeps):
                moves += moved
                self._record(labels, amount)
        self.moves += moves
        return moves

    def _come_to_rest(self, labels: Ints) -> tuple[Ints, Floats, bool]:
        """Balance the amounts and let agents move, in turn, until neither changes anything."""
        problem, amount = self.problem, self.ones.copy()
        tolerance, max_sweeps = self.settings.tolerance, self.settings.max_sweeps
        in_ground = np.maximum(0, 1 + self.ground / self.J)
        while True:
            if self.rules.layers == OPEN:
                labels = connected_groups(problem.graphs[0], labels).of_agent
            amount = np.where(labels == GROUND, in_ground, amount)
            order = (labels != GROUND).nonzero()[0]
            mass = np.bincount(labels[order], amount[order], minlength=1).astype(np.float64, copy=False)
            change = np.inf
            while change > tolerance and self.sweeps < max_sweeps:
                if problem.inhibition:  # in a fixed order, a crowded layer would swing for a long time
                    self.rng.shuffle(order)
                change = decided.balance_amounts(
                    problem.graphs[0],
                    self.self_support,
                    problem.inhibition,
                    self.J,
                    labels,
                    order,
                    mass,
                    amount,
                )
                self.sweeps += 1
            self._record(labels, amount)
            if change > tolerance or not self._choose(self._original_agents(amount), labels, amount):
                return labels, amount, change <= tolerance

    def _energy(self, labels: Ints, amount: Floats) -> float:
        problem = self.problem
        in_layer = amount * (labels != GROUND)
        energy = self.J * np.square(1 - amount).sum() / 2 - (problem.diagonal * in_layer**2).sum() / 2
        energy -= decided.mutual_support(problem.graphs[0], labels, amount)
        if problem.inhibition:
            energy += problem.inhibition * np.square(np.bincount(labels + 1, in_layer)).sum() / 2
        if problem.ground is not None:
            energy -= (problem.ground * (amount - in_layer)).sum()
        return float(energy)

    def _record(self, labels: Ints, amount: Floats) -> None:
        if self.steps is not None:
            for group_of in reversed(self.merges):
                labels = spread(labels, group_of)
            self.steps.append((labels.copy(), amount.copy(), self.sweeps))

    def _history(self) -> History | None:
        if self.steps is None:
            return None
        labels, amount, sweeps = (np.array(column) for column in zip(*self.steps, strict=True))
        energy = np.array([self._energy(*step) for step in zip(labels, amount, strict=True)])
        if self.problem.layers is None:
            labels = lasting_names(labels)
        return History(np.where(amount > 0, labels, GROUND), amount, energy, sweeps, None)
