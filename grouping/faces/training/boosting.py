"""Choosing ferns by boosting: the gate's stages one after another, and each jury on its own."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from grouping._jit import kernel
from grouping._typing import Bytes, Floats, Ints
from grouping.faces.atlas import LEVEL_RATIO, PLANES, RADIUS, REACH, TURNS, Atlas, build_atlas, probe_offsets
from grouping.faces.ferns import BITS, Ferns
from grouping.faces.gate import LEVEL, TURN, X, Y, open_windows
from grouping.faces.pose import Poses
from grouping.faces.training.material import Scenes, Tiles, some_turns, stacked

STAGES, JURIES = 12, 8
_STAGE_FERNS, _JURY_FERNS = 8, 32
_STAGE_LOSS = 0.006  # of the object's windows, at each stage; an object has several windows to spare
_JURY_PASS_RATE = 0.9  # the α of the object's nearest window
_SLACK = 1.15  # training windows are off by up to this many half steps of level and of turn
_VOTES_PER_NAT = 24
_SHRINKAGE = 0.7  # of each vote; slower boosting fits the noise less
_SMOOTHING = 0.002  # of each class's weight, added at every address
_WEIGHT_CAP = 0.99  # the quantile at which weights are clipped, so that covered objects do not take over
_SAMPLE, _PAIRS = 2048, 3000  # windows of each class, and pairs of probes, from which a fern is chosen
_FERNS_A_SAMPLE = 4

_X, _Y = (axis.ravel() for axis in np.mgrid[-REACH : REACH + 1, -REACH : REACH + 1])
_DISC = np.column_stack([_X, _Y])[_X**2 + _Y**2 <= REACH**2]
_PROBES = np.array([(plane, x, y) for plane in range(PLANES) for x, y in _DISC], np.int8)
_BY_DISTANCE = np.linalg.norm(_DISC - _DISC[:, None], axis=2).argsort(axis=1, kind="stable")


def train_ferns(
    tiles: Tiles, scenes: Scenes, count: int, rng: np.random.Generator, advance: Callable[[], None]
) -> tuple[Ferns, Ferns]:
    """The gate and the juries, from `count` windows of each class. Windows are (probes, n) bytes."""
    objects = np.ascontiguousarray(np.array([_object_window(tiles, rng) for _ in range(count)]).T)
    clutter = np.empty((len(_PROBES), 0), np.uint8)
    gate = Ferns(
        np.empty((0, _STAGE_FERNS, 2 * BITS, 3), np.int8),
        np.empty((0, _STAGE_FERNS, 2**BITS), np.int8),
        np.empty(0, np.int16),
    )
    for _ in range(STAGES):
        clutter = _with_new_mistakes(clutter, scenes, gate, count, rng)
        totals = _totals(gate, objects), _totals(gate, clutter)
        stage = _boost((objects, clutter), totals, _STAGE_FERNS, _STAGE_LOSS, rng)
        gate = stacked([gate, stage])
        objects = objects.compress(totals[0] >= stage.floors[0], axis=1)
        advance()
    clutter = _with_new_mistakes(clutter, scenes, gate, count, rng)
    juries = []
    for _ in range(JURIES):
        totals = np.zeros(objects.shape[1], np.int64), np.zeros(clutter.shape[1], np.int64)
        juries.append(_boost((objects, clutter), totals, _JURY_FERNS, 1 - _JURY_PASS_RATE, rng))
        advance()
    return gate, stacked(juries)


def _read_windows(atlas: Atlas, windows: Floats, turns: Ints) -> Bytes:
    """Every probe (n, probes) of the windows."""
    level, turn = windows[:, LEVEL].astype(int), windows[:, TURN].astype(int)
    column, row = np.rint((windows[:, [X, Y]].T - atlas.origin[level]) / atlas.pitch[level]).astype(int)
    row, column = row.clip(0, atlas.rows[level] - 1), column.clip(0, atlas.columns[level] - 1)
    centres = atlas.corner[level] + row * atlas.stride + column
    return atlas.cells[centres[:, None] + probe_offsets(_PROBES, turns, atlas)[turn]]


def _object_window(tiles: Tiles, rng: np.random.Generator) -> Bytes:
    tile = int(rng.integers(len(tiles.points)))
    centre, axis = tiles.poses.pick(tile)
    octaves = tiles.pyramids.octaves(tile)
    pitch = float(abs(axis)) / RADIUS * LEVEL_RATIO ** (rng.uniform(-0.5, 0.5) * _SLACK)
    atlas = build_atlas(octaves, [min(pitch, min(octaves[0].shape) / REACH)])
    turn = round(float(np.angle(axis)) / (2 * np.pi) * TURNS + rng.uniform(-1, 1) * (_SLACK - 1))
    return _read_windows(atlas, np.array([[centre.real, centre.imag, 0, 0]]), np.array([turn]))[0]


def _with_new_mistakes(
    clutter: Bytes, scenes: Scenes, gate: Ferns, count: int, rng: np.random.Generator
) -> Bytes:
    """The `count` windows that the gate likes best, of the old clutter and of what it now lets through."""
    visits = max(count // 150, 10)
    found = [clutter]
    for scene in rng.integers(len(scenes.objects), size=visits).tolist():
        atlas, turns = scenes.atlas(scene, rng), some_turns(rng)
        windows = open_windows(atlas, gate, turns)
        windows = windows[rng.choice(len(windows), min(len(windows), 2 * count // visits), replace=False)]
        poses = Poses(windows[:, X] + 1j * windows[:, Y], RADIUS * atlas.pitch[windows[:, LEVEL].astype(int)])
        found.append(_read_windows(atlas, windows[scenes.are_mistakes(scene, poses)], turns).T)
    clutter = np.ascontiguousarray(np.concatenate(found, axis=1))
    totals = _totals(gate, clutter)
    passed = totals >= (gate.floors[-1] if len(gate.floors) else 0)
    rank = np.where(passed, totals.max() + rng.random(len(totals)), totals)
    return clutter.take(np.sort(np.argsort(-rank, kind="stable")[:count]), axis=1)


def _addresses(windows: Bytes, probes: Ints) -> Bytes:
    bits = windows[probes[::2]] > windows[probes[1::2]]
    return (bits.view(np.uint8) << np.arange(BITS, dtype=np.uint8)[:, None]).sum(axis=0, dtype=np.uint8)


def _totals(ferns: Ferns, windows: Bytes) -> Ints:
    index = np.zeros((PLANES, 2 * REACH + 1, 2 * REACH + 1), np.int64)
    index[tuple(_PROBES.T)] = np.arange(len(_PROBES))
    totals = np.zeros(windows.shape[1], np.int64)
    for probes, votes in zip(
        ferns.probes.reshape(-1, 2 * BITS, 3), ferns.votes.reshape(-1, 2**BITS), strict=True
    ):
        totals += votes.take(_addresses(windows, index[tuple(probes.T)]))
    return totals


def _boost(
    classes: tuple[Bytes, Bytes], totals: tuple[Ints, Ints], ferns: int, loss: float, rng: np.random.Generator
) -> Ferns:
    """One group of ferns by Real AdaBoost, whose floor turns away `loss` of the objects.

    `classes` are the windows of objects and of clutter. The ferns' votes are added to their `totals`.
    """
    chosen, tables = [], []
    for fern in range(ferns):
        weights = [_weights(sign * total) for sign, total in zip((-1, 1), totals, strict=True)]
        if fern % _FERNS_A_SAMPLE == 0:
            picks = [np.sort(rng.choice(len(weight), 2 * _SAMPLE, p=weight)) for weight in weights]
            samples = [windows.take(pick, axis=1) for windows, pick in zip(classes, picks, strict=True)]
            drawn_at = [weight[pick] for weight, pick in zip(weights, picks, strict=True)]
            pairs = _random_pairs(rng)
            answers = np.array(
                [np.packbits(s[pairs[:, 0]] > s[pairs[:, 1]], axis=1).view(np.uint64) for s in samples]
            )
        # Thin the sample so that it follows the weights as they are now.
        change = [weight[pick] / old for weight, pick, old in zip(weights, picks, drawn_at, strict=True)]
        kept = np.array(
            [np.packbits(rng.random(len(c)) * np.quantile(c, 0.85) < c).view(np.uint64) for c in change]
        )
        probes = pairs[_best_pairs(answers, kept)].ravel()
        addresses = [_addresses(windows, probes) for windows in classes]
        for_, against = (
            np.bincount(a, w, 2**BITS) + _SMOOTHING for a, w in zip(addresses, weights, strict=True)
        )
        votes = np.rint(_SHRINKAGE * _VOTES_PER_NAT * np.log(for_ / against) / 2).astype(np.int8)
        for total, address in zip(totals, addresses, strict=True):
            total += votes.take(address)
        chosen.append(_PROBES[probes])
        tables.append(votes)
    return Ferns(np.array([chosen]), np.array([tables]), np.array([np.quantile(totals[0], loss)], np.int16))


def _weights(mistake: Ints) -> Floats:
    weights = np.exp(np.minimum(mistake - np.quantile(mistake, _WEIGHT_CAP), 0) / _VOTES_PER_NAT)
    return weights / weights.sum()


def _random_pairs(rng: np.random.Generator) -> Ints:
    """Pairs (n, 2) of probes, mostly near one another: both in grey, or both in edge planes."""
    place = rng.integers(len(_DISC), size=_PAIRS)
    other = _BY_DISTANCE[place, (len(_DISC) * rng.random(_PAIRS) ** 3).astype(int)]
    planes = rng.integers(1, PLANES, (_PAIRS, 2)) * (rng.random((_PAIRS, 1)) < 0.6)
    return planes * len(_DISC) + np.column_stack([place, other])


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
    return types.int64(types.uint64), lambda context, builder, signature, arguments: builder.ctpop(
        arguments[0]
    )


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
