"""The grouping itself: in each pass the CLM sorts curves into layers, and the layers become longer curves."""

from typing import NamedTuple

import numpy as np

from grouping._jit import borrowing_kernel
from grouping._typing import Array, Bools, Floats, Ints
from grouping.clm.links import Links
from grouping.clm.solver import solve
from grouping.contours.appearance import SIDE_SIZE, Evidence, fragment_features
from grouping.contours.candidates import Search, candidate_links
from grouping.contours.context import context_features, hopeful_links
from grouping.contours.curves import Curves, Ends, Looks, describe_ends
from grouping.contours.links import link_features
from grouping.contours.network import SUMMARY, Features, Network, Verdict, judge
from grouping.contours.standing import crowd_maps, curve_features
from grouping.contours.tracing import trace_layers
from grouping.edges.points import norm

DEFAULT_MIN_SALIENCY = 0.25

_FAINT_CEILING = np.float32(0.999 * DEFAULT_MIN_SALIENCY)
_WHOLENESS = 0.3  # the weight in saliency of being the main piece of a contour, against just lying on one
_LONE_PIECE = np.float32(0.1)  # the chance that a fragment on a contour is its main piece
_INHIBITION = 0.3  # of an unlikely link's logit: that it is not the next piece says little against one layer
DOUBTFUL = 1.0  # logits below its threshold at which a link still counts, if others made the layer
_SHARP_TURN, _SHARP_BEND = 0.6, 0.06  # radians, and radians more per px of gap, that make a link a corner
_TOUCHING = 6.0  # px; only a corner whose ends are this near is favoured
_SURE = 0.6  # the belief at which a curve takes part however short it is
_ROOM = 130.0  # px² of picture for each fragment that is described however dim it is
_DIM = 120.0  # levels of mean contrast times the root of a chain's points
_LEAST_CHANCE = np.float32(1e-6)  # a belief of 0 marks a fragment that has not been judged
_SMALLEST_LOOP = 6  # points; fewer are twins that were linked at both ends
_GROUND_PULL = 4.0  # logits per px and unit of belief


class Rules(NamedTuple):
    """Who takes part in a pass, and how sure a link must be."""

    belief: float  # the least that an agent has
    ground: float  # the belief below which an agent is drawn to the ground layer
    threshold: float  # the logit above which a link is excitatory
    worth: float = 0.0  # the least that an agent's belief times its points comes to
    caution: float = 0.0  # logits more between two certain contours, where a wrong link would spoil most
    corner: float = 0.0  # more again at their corners, which wait for the bridges and are favoured last
    gap: float = 0.0  # logits more per px between uncertain contours, where a wrong bridge is an invention
    turn: float = 0.0  # more again per radian at their corners, which in a photo are often junctions
    faint: float = 0.0  # 1 if the pass is for curves below the default cut, and runs only if those are wanted


class Pass(NamedTuple):
    search: Search
    rules: Rules
    link_networks: tuple[Network, ...]  # the first sees a link alone, each other also the verdicts around it
    curve_network: Network


class Grouper(NamedTuple):
    """The learned compatibility for one kind of input."""

    fragment_network: Network
    passes: tuple[Pass, ...]


class Progress(NamedTuple):
    """The curves so far."""

    evidence: Evidence
    looks: Looks
    curves: Curves
    belief: Floats  # per curve, the share of it that is expected to lie on contours
    saliency: Floats


class Proposal(NamedTuple):
    """The agents of a pass, and their candidate links."""

    chosen: Bools  # per curve of the progress
    agents: Curves
    ends: Ends
    links: Ints
    turns: Floats  # per link; filled along with its features


class LayerSolver:
    """The CLM. If asked to, it keeps the steps of its last run."""

    def __init__(self, rng: np.random.Generator, record: bool = False) -> None:
        self.rng, self.record = rng, record
        self.steps: Ints = np.empty((0, 0), np.int32)

    def __call__(self, f: Links, ground: Floats) -> Ints:
        """Each agent's layer, or -1 for the ground."""
        state = solve(f, ground=ground, record=self.record, rng=self.rng)
        if state.history is not None:
            self.steps = state.history.labels
        return state.labels


def begin(evidence: Evidence, network: Network) -> Progress:
    """Each fragment as a curve of its own, but for the dimmest of a busy picture."""
    total = evidence.fragments.total
    shapes = total, (total, SUMMARY), (total, 2, SIDE_SIZE), (0, 0, 0)
    looks = Looks._make(np.zeros(shape, np.float32) for shape in shapes)
    nothing = Progress(
        evidence, looks, Curves.singles(evidence.fragments, np.arange(0)), looks.belief[:0], looks.belief[:0]
    )
    progress = _admit(nothing, network, ~_dim(evidence), faint=False)
    return progress._replace(looks=looks._replace(crowd=crowd_maps(evidence, looks.belief)))


def before_pass(progress: Progress, network: Network, rules: Rules) -> Progress:
    """The first pass for faint curves lets in the fragments that `begin` left out."""
    return _admit(progress, network, progress.looks.belief == 0, faint=True) if rules.faint else progress


def _dim(evidence: Evidence) -> Bools:
    """Most fragments of a photo are texture, and the dimmest of those are not worth describing."""
    fragments, room = evidence.fragments, int(evidence.extent[0] * evidence.extent[1] / _ROOM)
    if not evidence.textures or evidence.strokes or fragments.total <= room + 1:
        return np.zeros(fragments.total, np.bool_)
    clarity = fragments.contrasts() / fragments.sizes() * np.sqrt(fragments.chain_size)
    return clarity < min(_DIM, np.partition(clarity, -room - 1)[-room - 1])


def _admit(progress: Progress, network: Network, chosen: Bools, faint: bool) -> Progress:
    """Judge some fragments, note their looks in place, and add them as curves."""
    which, looks = np.flatnonzero(chosen), progress.looks
    verdict = judge(network, fragment_features(progress.evidence, which, looks.sides))
    belief = np.maximum(verdict.chances.ravel(), _LEAST_CHANCE)
    looks.belief[which], looks.summary[which] = belief, verdict.summary
    return progress._replace(
        curves=progress.curves.joined(Curves.singles(progress.evidence.fragments, which)),
        belief=np.concatenate([progress.belief, belief]),
        saliency=np.concatenate([progress.saliency, _saliency(belief, belief * _LONE_PIECE, faint)]),
    )


def _saliency(belief: Floats, main_piece: Floats, faint: float) -> Floats:
    """A faint curve stays below the default cut, so that asking for more never changes the salient ones."""
    saliency = belief ** (1 - _WHOLENESS) * np.minimum(main_piece, belief) ** _WHOLENESS
    return np.minimum(saliency, _FAINT_CEILING) if faint else saliency


def run_pass(progress: Progress, chosen: Bools, step: Pass, solver: LayerSolver) -> Progress:
    proposal, features = propose(progress, chosen, step.search)
    verdict = judge(step.link_networks[0], features)
    for network in step.link_networks[1:]:
        proposal, features, _ = in_context(proposal, verdict)
        verdict = judge(network, features)
    longer = link_up(progress, proposal, verdict, step.rules, solver)
    verdict = judge(step.curve_network, describe(progress, proposal, longer))
    return advance(progress, proposal, longer, verdict, step.rules)


def taking_part(progress: Progress, rules: Rules) -> Bools:
    worth = progress.belief * progress.curves.sizes
    worthy = (worth >= rules.worth) | (progress.belief >= _SURE)
    chosen = worthy & (progress.belief >= rules.belief) & ~progress.curves.closed
    return chosen & (progress.saliency < DEFAULT_MIN_SALIENCY) if rules.faint else chosen


def propose(progress: Progress, chosen: Bools, search: Search) -> tuple[Proposal, Features]:
    evidence = progress.evidence
    agents = progress.curves.taken(np.flatnonzero(chosen))
    ends = describe_ends(evidence.fragments, progress.looks, agents, progress.belief[chosen])
    links = candidate_links(ends.shape, evidence.extent, search)
    features, turns = link_features(evidence, ends, links)
    return Proposal(chosen, agents, ends, links, turns), features


def in_context(proposal: Proposal, verdict: Verdict) -> tuple[Proposal, Features, Ints]:
    """The proposal without its hopeless links, the features of the others, and their former indices."""
    kept = hopeful_links(verdict.logits)
    links, turns = proposal.links.take(kept, axis=0), proposal.turns[kept]
    logits, summary = verdict.logits.take(kept), verdict.summary.take(kept, axis=0)
    features = context_features(proposal.ends.shape, links, turns, logits, summary)
    return proposal._replace(links=links, turns=turns), features, kept


def link_up(
    progress: Progress, proposal: Proposal, verdict: Verdict, rules: Rules, solver: LayerSolver
) -> Curves:
    """Let the agents settle into layers, and trace those."""
    logits, shapes = verdict.logits.ravel(), proposal.ends.shape[::2]
    first, second = proposal.links.T >> 1
    support = np.empty(len(logits))
    _lateral_support(proposal.ends.shape, proposal.links, proposal.turns, logits, rules, support)
    plausible = support > -DOUBTFUL
    between = np.flatnonzero(plausible & (first != second))
    weights = np.maximum(support, _INHIBITION * support)[between]
    f = Links(proposal.agents.total, first[between], second[between], weights)
    layers = solver(f, _GROUND_PULL * shapes["length"] * (rules.ground - shapes["belief"]))
    longer = trace_layers(
        proposal.agents, proposal.links.compress(plausible, axis=0), logits[plausible], layers
    )
    return longer._replace(closed=longer.closed & (longer.sizes >= _SMALLEST_LOOP))


@borrowing_kernel
def _lateral_support(
    shapes: Array, links: Ints, turns: Floats, logits: Floats, rules: Rules, support: Floats
) -> None:
    """Each link's logit, less what this pass asks of such a link."""
    for link in range(len(links)):
        a, b = shapes[links[link, 0]], shapes[links[link, 1]]
        gap, certainty = norm(np.float64(a.x - b.x), np.float64(a.y - b.y)), (a.belief * b.belief) ** 2
        doubt = rules.gap * gap + rules.turn * min(max(abs(turns[link]) - _SHARP_TURN, 0.0), 1.0)
        asked = rules.threshold + rules.caution * certainty + doubt * (1 - certainty)
        if abs(turns[link]) > _SHARP_TURN + _SHARP_BEND * gap and (rules.corner > 0 or gap < _TOUCHING):
            asked += rules.corner * certainty**3
        support[link] = logits[link] - asked


def describe(progress: Progress, proposal: Proposal, longer: Curves) -> Features:
    """The features of curves that were made from the proposal's agents."""
    earlier = np.empty(progress.evidence.fragments.total, np.float32)
    earlier[proposal.agents.entries >> 1] = proposal.agents.per_member(progress.belief[proposal.chosen])
    return curve_features(progress.evidence, progress.looks, longer, earlier)


def advance(
    progress: Progress, proposal: Proposal, longer: Curves, verdict: Verdict, rules: Rules
) -> Progress:
    """Put the longer curves in the place of the agents that they were made from."""
    rest = np.flatnonzero(~proposal.chosen)
    belief, main_piece = verdict.chances.T
    saliency = _saliency(belief, main_piece, rules.faint)
    return progress._replace(
        curves=longer.joined(progress.curves.taken(rest)),
        belief=np.concatenate([belief, progress.belief[rest]]),
        saliency=np.concatenate([saliency, progress.saliency[rest]]),
    )
