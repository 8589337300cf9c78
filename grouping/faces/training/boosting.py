"""Choosing ferns by boosting: the gate's stages one after another, and each jury on its own."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from grouping._jit import kernel
from grouping._typing import Bytes, Floats, Ints
from grouping.faces.atlas import PLANES
from grouping.faces.ferns import BITS, Ferns
from grouping.faces.training.material import Scenes, Tiles, stacked
from grouping.faces.training.windows import (
    DISC,
    PROBES,
    addresses,
    object_windows,
    total_votes,
    with_new_mistakes,
)

STAGES, JURIES = 16, 8
_STAGE_FERNS, _JURY_FERNS = 8, 56
_STAGE_LOSS = 0.0105  # of the object's windows, at each stage; an object has several windows to spare
_JURY_PASS_RATE = 0.9  # the α of the object's nearest window
_LEAST_BETA = 0.12  # of the clutter always passes: an easy object's spare margin goes to unseen views of it
_VOTES_PER_NAT = 24
_SHRINKAGE = 0.7  # of each vote; slower boosting fits the noise less
_SMOOTHING = 0.002  # of each class's weight, added at every address
_WEIGHT_CAP = 0.99  # the quantile at which weights are clipped, so that covered objects do not take over
_SAMPLE, _PAIRS = 4096, 3000  # windows of each class, and pairs of probes, from which a fern is chosen
_FERNS_A_SAMPLE = 4  # a sample costs more to read than to choose from
_THINNING = 0.85  # the quantile of the growth in weight at which a sampled window is sure to be kept
_EDGE_PAIRS = 0.6  # the share of the pairs that read edge planes

_BY_DISTANCE = np.linalg.norm(DISC - DISC[:, None], axis=2).argsort(axis=1, kind="stable")


def train_ferns(
    tiles: Tiles, scenes: Scenes, count: int, rng: np.random.Generator, advance: Callable[[], None]
) -> tuple[Ferns, Ferns]:
    """The gate and the juries, from `count` windows of each class."""
    objects = object_windows(tiles, count, rng)
    clutter = np.empty((len(PROBES), 0), np.uint8)
    gate = Ferns(
        np.empty((0, _STAGE_FERNS, 2 * BITS, 3), np.int8),
        np.empty((0, _STAGE_FERNS, 2**BITS), np.int8),
        np.empty(0, np.int16),
    )
    for _ in range(STAGES):
        clutter = with_new_mistakes(clutter, scenes, gate, count, rng)
        totals = total_votes(gate, objects), total_votes(gate, clutter)
        stage = _boost((objects, clutter), totals, _STAGE_FERNS, _STAGE_LOSS, rng)
        gate = stacked([gate, stage])
        objects = objects.compress(totals[0] >= stage.floors[0], axis=1)
        advance()
    clutter = with_new_mistakes(clutter, scenes, gate, count, rng)
    juries = []
    for _ in range(JURIES):
        totals = np.zeros(objects.shape[1], np.int64), np.zeros(clutter.shape[1], np.int64)
        juries.append(_boost((objects, clutter), totals, _JURY_FERNS, 1 - _JURY_PASS_RATE, rng))
        advance()
    return gate, stacked(juries)


def _boost(
    classes: tuple[Bytes, Bytes], totals: tuple[Ints, Ints], ferns: int, loss: float, rng: np.random.Generator
) -> Ferns:
    """One group of ferns by Real AdaBoost, whose floor turns away at most `loss` of the objects.

    `classes` are the windows of objects and of clutter. The ferns' votes are added to their `totals`.
    """
    chosen, tables = [], []
    for fern in range(ferns):
        weights = [_weights(sign * total) for sign, total in zip((-1, 1), totals, strict=True)]
        if fern % _FERNS_A_SAMPLE == 0:
            pairs = _random_pairs(rng)
            samples = [_Sample(*each, pairs, rng) for each in zip(classes, weights, strict=True)]
            answers = np.array([sample.answers for sample in samples])
        kept = np.array([sample.thinned(now, rng) for sample, now in zip(samples, weights, strict=True)])
        probes = pairs[_best_pairs(answers, kept)].ravel()
        reached = [addresses(windows, probes) for windows in classes]
        for_, against = (
            np.bincount(*each, minlength=2**BITS) + _SMOOTHING for each in zip(reached, weights, strict=True)
        )
        votes = np.rint(_SHRINKAGE * _VOTES_PER_NAT * np.log(for_ / against) / 2).astype(np.int8)
        for total, address in zip(totals, reached, strict=True):
            total += votes.take(address)
        chosen.append(PROBES[probes])
        tables.append(votes)
    floor = min(np.quantile(totals[0], loss), np.quantile(totals[1], 1 - _LEAST_BETA))
    return Ferns(np.array([chosen]), np.array([tables]), np.array([floor], np.int16))


class _Sample:
    """Windows of one class, drawn by weight, with each pair's answers packed a bit a window."""

    def __init__(self, windows: Bytes, weights: Floats, pairs: Ints, rng: np.random.Generator) -> None:
        self._picks = np.sort(rng.choice(len(weights), _SAMPLE, p=weights))
        self._drawn_at = weights[self._picks]
        picked = windows.take(self._picks, axis=1)
        self.answers = np.packbits(picked[pairs[:, 0]] > picked[pairs[:, 1]], axis=1).view(np.uint64)

    def thinned(self, weights: Floats, rng: np.random.Generator) -> Ints:
        """The bits of a subset that follows the weights as they are now."""
        growth = weights[self._picks] / self._drawn_at
        return np.packbits(rng.random(_SAMPLE) * np.quantile(growth, _THINNING) < growth).view(np.uint64)


def _weights(mistake: Ints) -> Floats:
    weights = np.exp(np.minimum(mistake - np.quantile(mistake, _WEIGHT_CAP), 0) / _VOTES_PER_NAT)
    return weights / weights.sum()


def _random_pairs(rng: np.random.Generator) -> Ints:
    """Pairs (n, 2) of probes, mostly near one another: both in grey, or both in edge planes."""
    place = rng.integers(len(DISC), size=_PAIRS)
    other = _BY_DISTANCE[place, (len(DISC) * rng.random(_PAIRS) ** 3).astype(int)]
    planes = rng.integers(1, PLANES, (_PAIRS, 2)) * (rng.random((_PAIRS, 1)) < _EDGE_PAIRS)
    return planes * len(DISC) + np.column_stack([place, other])


def _best_pairs(answers: Ints, kept: Ints) -> list[int]:
    """Greedily, the pairs that leave the classes least mixed (by Bhattacharyya's coefficient).

    `answers` (classes, pairs, words) holds a bit for each sampled window, and `kept` marks those that count.
    """
    leaves, best = kept[None], []
    mixed = np.empty(answers.shape[1])
    for _ in range(BITS):
        _mixing(answers, leaves, np.bitwise_count(leaves).sum(axis=2, dtype=np.int64), mixed)
        best.append(int(mixed.argmin()))
        leaves = np.concatenate([leaves & answers[:, best[-1]], leaves & ~answers[:, best[-1]]])
    return best


@intrinsic
def _count_bits(context: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.uint64), emit


@kernel
def _mixing(answers: Ints, leaves: Ints, sizes: Ints, mixed: Floats) -> None:
    for pair in range(len(mixed)):
        mixed[pair] = 0
        for leaf in range(len(leaves)):
            objects = clutter = 0
            for word in range(answers.shape[2]):
                objects += _count_bits(answers[0, pair, word] & leaves[leaf, 0, word])
                clutter += _count_bits(answers[1, pair, word] & leaves[leaf, 1, word])
            rest = (sizes[leaf, 0] - objects + 1) * (sizes[leaf, 1] - clutter + 1)
            mixed[pair] += np.sqrt((objects + 1) * (clutter + 1)) + np.sqrt(rest)
