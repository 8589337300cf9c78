"""Small rectifier networks, and the rows of features that they read."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from grouping._jit import borrowing_kernel
from grouping._threads import map_threads
from grouping._typing import Floats

HIDDEN = 48
SUMMARY = 16  # units in the last hidden layer, which later networks read as a summary of the inputs

_BLOCK = 64  # rows in one matrix product: few enough that BLAS starts no threads of its own
_CHUNK = 32 * _BLOCK  # rows described and judged at a time, to stay in the cache
_HALF_EXPONENT_BIAS = 1023 << 51  # of a float64


class Network(NamedTuple):
    """Three float32 layers. The last row of each is its bias."""

    first: Floats  # inputs + 1 x HIDDEN
    second: Floats  # HIDDEN + 1 x SUMMARY
    last: Floats  # SUMMARY + 1 x outputs


class Features(NamedTuple):
    """A table that is made a few rows at a time: ``fill(first, rows)`` writes the rows from `first` on."""

    rows: int
    columns: int
    fill: Callable[[int, Floats], None]

    def table(self) -> Floats:
        table = np.empty((self.rows, self.columns), np.float32)
        self.fill(0, table)
        return table


class Verdict(NamedTuple):
    logits: Floats  # rows x outputs
    summary: Floats  # rows x SUMMARY

    @property
    def chances(self) -> Floats:
        return sigmoid(self.logits)


def sigmoid(logits: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(0.5 * logits)


def judge(network: Network, features: Features) -> Verdict:
    padded = -(-features.rows // _BLOCK) * _BLOCK
    logits = np.empty((padded, network.last.shape[1]), np.float32)
    summary = np.empty((padded, SUMMARY), np.float32)

    def judge_chunk(first: int) -> None:
        part = slice(first, min(first + _CHUNK, padded))
        inputs = np.empty((part.stop - first, features.columns), np.float32)
        inputs[features.rows - first :] = 0
        features.fill(first, inputs[: features.rows - first])
        hidden = np.empty((len(inputs), HIDDEN), np.float32)
        _apply(network.first, inputs, 0.0, hidden)
        _apply(network.second, hidden, 0.0, summary[part])
        _apply(network.last, summary[part], -np.inf, logits[part])

    map_threads(judge_chunk, range(0, padded, _CHUNK))
    return Verdict(logits[: features.rows], summary[: features.rows])


def in_chunks(rows: int, work: Callable[[int, int], object]) -> None:
    """Share ``work(first, stop)`` over some rows between the threads."""
    map_threads(lambda first: work(first, min(first + _CHUNK, rows)), range(0, rows, _CHUNK))


def _apply(layer: Floats, inputs: Floats, floor: float, outputs: Floats) -> None:
    blocks = len(inputs) // _BLOCK
    np.matmul(inputs.reshape(blocks, _BLOCK, -1), layer[:-1], out=outputs.reshape(blocks, _BLOCK, -1))
    _add_bias(layer, floor, outputs)


@borrowing_kernel
def _add_bias(layer: Floats, floor: float, outputs: Floats) -> None:
    bias, least = layer[-1], np.float32(floor)
    for row in range(len(outputs)):
        for i in range(len(bias)):
            outputs[row, i] = max(outputs[row, i] + bias[i], least)


@borrowing_kernel
def soft(value: float) -> float:
    """About the signed square root, which tames a feature's outliers. Halving the exponent is enough."""
    halved = (np.float64(abs(value)).view(np.int64) >> 1) + _HALF_EXPONENT_BIAS
    return np.copysign(np.int64(halved).view(np.float64), value)
