"""Fitting a grouper's networks one after another, each on what the earlier ones produce."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from grouping._typing import Floats
from grouping.contours import passes
from grouping.contours.appearance import SIDE_SIZE, fragment_features
from grouping.contours.curves import Curves
from grouping.contours.network import HIDDEN, SUMMARY, Features, Network, Verdict, judge, sigmoid
from grouping.contours.passes import Grouper, LayerSolver, Pass, Progress
from grouping.contours.truth import Example, Targets, curve_targets, link_targets

_BATCH = 256  # rows in a step
_MOST_ROWS = 1_000_000  # kept for one network; bounds the memory
_SAMPLE = 20_000  # rows that give the features' means and spreads
_WARM_UP = 0.03  # of the steps
_MOMENTUM, _SQUARE_MOMENTUM = 0.9, 0.99  # Adam's
_DECAY = 0.12  # of the weights, per unit of learning rate
_LEAST_SPREAD = 0.05  # of a feature; one that hardly varies in the examples must not be magnified

# Stands for a network that is to be learned from nothing.
UNTRAINED = Network(*np.empty((3, 0, 0), np.float32))


class Effort(NamedTuple):
    steps: int  # of Adam, for each network
    rate: float


def fit_grouper(
    examples: Sequence[Example],
    start: Grouper,
    effort: Effort,
    rng: np.random.Generator,
    progress: Callable[[int, int], object] | None = None,
) -> Grouper:
    """A grouper with the settings of `start`, whose networks go on from those of `start`."""
    total, done = 1 + sum(len(step.link_networks) + 1 for step in start.passes), 0

    def fit(network: Network, tables: Iterable[tuple[Features, Targets]]) -> Network:
        nonlocal done
        fitted = _fit_network(network, *_pooled(tables, _MOST_ROWS // len(examples), rng), effort, rng)
        done += 1
        if progress:
            progress(done, total)
        return fitted

    fragment_network = fit(start.fragment_network, map(_fragment_table, examples))
    states = [passes.begin(example.evidence, fragment_network) for example in examples]
    fitted = []
    for step in start.passes:
        states = [passes.before_pass(state, fragment_network, step.rules) for state in states]
        step, states = _fit_pass(examples, states, step, fit, LayerSolver(rng))
        fitted.append(step)
    return Grouper(fragment_network, tuple(fitted))


def _fragment_table(example: Example) -> tuple[Features, Targets]:
    every = np.arange(example.evidence.fragments.total)
    values, weights = curve_targets(example, Curves.singles(example.evidence.fragments, every))
    sides = np.zeros((len(every), 2, SIDE_SIZE), np.float32)
    return fragment_features(example.evidence, every, sides), Targets(values[:, :1], weights)


def _fit_pass(
    examples: Sequence[Example],
    states: list[Progress],
    step: Pass,
    fit: Callable[[Network, Iterable[tuple[Features, Targets]]], Network],
    solver: LayerSolver,
) -> tuple[Pass, list[Progress]]:
    """The fitted pass, and each example's state after it."""
    proposals, features = zip(
        *(passes.propose(state, passes.taking_part(state, step.rules), step.search) for state in states),
        strict=True,
    )
    targets, link_networks = list(map(link_targets, examples, proposals)), []
    verdicts: list[Verdict] = []
    for network in step.link_networks:
        if verdicts:
            proposals, features, kept = zip(*map(passes.in_context, proposals, verdicts), strict=True)
            targets = [
                Targets(values[rows], weights[rows])
                for (values, weights), rows in zip(targets, kept, strict=True)
            ]
        link_networks.append(fit(network, zip(features, targets, strict=True)))
        verdicts = [judge(link_networks[-1], table) for table in features]
    curves = [
        passes.link_up(*one, step.rules, solver) for one in zip(states, proposals, verdicts, strict=True)
    ]
    features = tuple(map(passes.describe, states, proposals, curves))
    curve_network = fit(step.curve_network, zip(features, map(curve_targets, examples, curves), strict=True))
    states = [
        passes.advance(state, proposal, longer, judge(curve_network, table), step.rules)
        for state, proposal, longer, table in zip(states, proposals, curves, features, strict=True)
    ]
    return step._replace(link_networks=tuple(link_networks), curve_network=curve_network), states


def _pooled(
    tables: Iterable[tuple[Features, Targets]], most: int, rng: np.random.Generator
) -> tuple[Floats, Targets]:
    """All tables as one. Of a long table, light rows are thinned out and the survivors weigh more."""
    parts = []
    for features, (values, weights) in tables:
        chance = (
            np.minimum(1, weights * most / (weights.sum() + 1e-30))
            if features.rows > most
            else np.ones(features.rows)
        )
        kept = np.flatnonzero(rng.random(features.rows) < chance)
        parts.append((features.table()[kept], values[kept], weights[kept] / chance[kept]))
    inputs, values, weights = map(np.concatenate, zip(*parts, strict=True))
    return inputs, Targets(values.astype(np.float32), weights)


def _fit_network(
    start: Network, inputs: Floats, targets: Targets, effort: Effort, rng: np.random.Generator
) -> Network:
    """Adam on the cross-entropy, with rows drawn by their weight. Overwrites `inputs`."""
    if not targets.weights.any():
        return start
    draws = np.repeat(
        np.arange(len(inputs)),
        rng.multinomial(effort.steps * _BATCH, targets.weights / targets.weights.sum()),
    )
    rng.shuffle(draws)
    sample = inputs[draws[:_SAMPLE]]
    mean, spread = sample.mean(axis=0), np.maximum(sample.std(axis=0), _LEAST_SPREAD)
    inputs -= mean
    inputs /= spread

    shapes = (inputs.shape[1] + 1, HIDDEN), (HIDDEN + 1, SUMMARY), (SUMMARY + 1, targets.values.shape[1])
    stops = np.cumsum([rows * columns for rows, columns in shapes])
    weights, gradient, velocity, square = np.zeros((4, stops[-1]), np.float32)
    network, slopes = (
        Network(
            *(part.reshape(shape) for part, shape in zip(np.split(flat, stops[:-1]), shapes, strict=True))
        )
        for flat in (weights, gradient)
    )
    if start is UNTRAINED:
        for layer in network:
            layer[:-1] = rng.normal(0, len(layer) ** -0.5, layer[:-1].shape)
    else:
        for layer, given in zip(network, _rescaled(start, -mean / spread, 1 / spread), strict=True):
            layer[:] = given

    for step, batch in enumerate(draws.reshape(effort.steps, _BATCH), 1):
        _backpropagate(network, inputs.take(batch, axis=0), targets.values.take(batch, axis=0), slopes)
        velocity += (1 - _MOMENTUM) * (gradient - velocity)
        square += (1 - _SQUARE_MOMENTUM) * (gradient * gradient + 1e-16 - square)
        rate = effort.rate * min(step / (_WARM_UP * effort.steps), 1 - step / effort.steps)
        weights -= rate * ((velocity + 1e-20) / np.sqrt(square) + _DECAY * weights)
    return _rescaled(network, mean, spread)


def _rescaled(network: Network, mean: Floats, spread: Floats) -> Network:
    """The network that makes of x what this one makes of ``(x - mean) / spread``."""
    weights = network.first[:-1] / spread[:, None]
    return network._replace(first=np.vstack([weights, network.first[-1] - mean @ weights]))


def _backpropagate(network: Network, inputs: Floats, wanted: Floats, slopes: Network) -> None:
    activity = [inputs]
    for layer in network[:-1]:
        activity.append(np.maximum(activity[-1] @ layer[:-1] + layer[-1], 0))
    error = sigmoid(activity[-1] @ network.last[:-1] + network.last[-1]) - wanted
    ones = np.ones(len(inputs), np.float32)
    for depth in (2, 1, 0):
        slopes[depth][:-1], slopes[depth][-1] = activity[depth].T @ error, ones @ error
        if depth:
            error = (error @ network[depth][:-1].T) * (activity[depth] > 0)
