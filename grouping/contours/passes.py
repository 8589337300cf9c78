"""The grouping itself: in each pass the CLM sorts curves into layers, and the layers become longer curves."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from grouping._typing import Floats, Ints
from grouping.clm.links import Links
from grouping.clm.solver import solve
from grouping.contours.appearance import Evidence, fragment_features
from grouping.contours.candidates import Search, candidate_links
from grouping.contours.curves import Curves, Ends, Looks, curve_features, describe_ends
from grouping.contours.links import context_features, link_features
from grouping.contours.network import Features, Network, Verdict, judge
from grouping.contours.tracing import trace_layers

_INHIBITION = 0.3  # of an unlikely link's logit: that it is not the next piece says little against one layer
_DOUBTFUL = 1.0  # logits below a pass's threshold at which a link still counts, if others made the layer
_GROUND_PULL = 4.0  # logits per px and unit of belief


class Pass(NamedTuple):
    search: Search
    threshold: float  # the logit above which a link is excitatory
    ground: float  # the belief below which a curve is drawn to the ground layer
    link_networks: tuple[Network, ...]  # the first sees a link alone, each other also the verdicts around it
    curve_network: Network


class Grouper(NamedTuple):
    """The learned compatibility for one kind of input."""

    fragment_network: Network
    least_belief: float  # a fragment below this is ground from the start, which saves most of the time
    passes: tuple[Pass, ...]


class Progress(NamedTuple):
    """The curves so far."""

    evidence: Evidence
    looks: Looks
    curves: Curves
    chances: Floats  # per curve: that its points lie on contours, and that it is the main piece of one

    @property
    def belief(self) -> Floats:
        return np.ascontiguousarray(self.chances[:, 0])


class Proposal(NamedTuple):
    """The candidate links of a pass."""

    ends: Ends
    links: Ints
    features: Features
    turns: Floats


# Given f and the ground's pull, each agent's layer or -1.
Solver = Callable[[Links, Floats], Ints]


class LayerSolver:
    """The CLM. If asked to, it keeps the steps of its last run."""

    def __init__(self, rng: np.random.Generator, record: bool = False) -> None:
        self.rng, self.record = rng, record
        self.steps: Ints = np.empty((0, 0), np.int32)

    def __call__(self, f: Links, ground: Floats) -> Ints:
        state = solve(f, ground=ground, record=self.record, rng=self.rng)
        if state.history is not None:
            self.steps = state.history.labels
        return state.labels


def begin(evidence: Evidence, network: Network, least_belief: float) -> Progress:
    """Each fragment that may lie on a contour, as a curve of its own."""
    features, sides = fragment_features(evidence)
    verdict = judge(network, features)
    chances = verdict.chances
    kept = np.flatnonzero(chances >= least_belief)
    return Progress(
        evidence, Looks(chances.ravel(), verdict.summary, sides), Curves.singles(kept), chances[kept]
    )


def run_pass(progress: Progress, step: Pass, solver: Solver) -> Progress:
    proposal = propose(progress, step.search)
    verdict = judge(step.link_networks[0], proposal.features)
    for network in step.link_networks[1:]:
        verdict = judge(network, in_context(proposal, verdict))
    curves = link_up(progress, proposal, verdict, step.threshold, step.ground, solver)
    chances = judge(step.curve_network, describe(progress, curves)).chances
    return progress._replace(curves=curves, chances=chances)


def propose(progress: Progress, search: Search) -> Proposal:
    evidence = progress.evidence
    ends = describe_ends(evidence.fragments, progress.looks, progress.curves, progress.belief)
    links = candidate_links(ends.shape, evidence.extent, search)
    return Proposal(ends, links, *link_features(evidence, ends, links))


def in_context(proposal: Proposal, verdict: Verdict) -> Features:
    return context_features(proposal.ends, proposal.links, proposal.turns, verdict)


def link_up(
    progress: Progress, proposal: Proposal, verdict: Verdict, threshold: float, ground: float, solver: Solver
) -> Curves:
    """Let the curves settle into layers, and trace those."""
    logits = verdict.logits.ravel()
    plausible = np.flatnonzero(logits > threshold - _DOUBTFUL)
    links, logits = proposal.links[plausible], logits[plausible]
    first, second = links.T >> 1
    between = np.flatnonzero(first != second)
    support = logits[between] - np.float64(threshold)
    f = Links(
        progress.curves.total, first[between], second[between], np.maximum(support, _INHIBITION * support)
    )
    pull = _GROUND_PULL * np.abs(proposal.ends.shape["length"][::2]) * (ground - progress.belief)
    return trace_layers(progress.curves, links, logits, solver(f, pull))


def describe(progress: Progress, longer: Curves) -> Features:
    """The features of the curves that were made from those of `progress`."""
    earlier = np.zeros(progress.evidence.fragments.total, np.float32)
    earlier[progress.curves.entries >> 1] = progress.curves.per_member(progress.belief)
    return curve_features(progress.evidence, progress.looks, longer, earlier)
