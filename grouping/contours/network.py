"""Small rectifier networks, and the rows of features that they read."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import intrinsic

from grouping._jit import borrowing_kernel, subroutine
from grouping._lanes import REALS, WHOLE, WHOLES, LanesType, convert
from grouping._runs import add_scaled, read_run, scatter_run, zeros
from grouping._sharing import in_chunks
from grouping._typing import Floats
from grouping._vectors import LANES, Lanes, batch, filled, in_lanes, load, store

HIDDEN = 48  # units in the first hidden layer; like SUMMARY, a multiple of LANES
SUMMARY = 16  # units in the last hidden layer, which later networks read as a summary of the inputs


class Network(NamedTuple):
    """Three float32 layers. The last row of each is its bias."""

    first: Floats  # inputs + 1 x HIDDEN
    second: Floats  # HIDDEN + 1 x SUMMARY
    last: Floats  # SUMMARY + 1 x outputs


class Features(NamedTuple):
    """A table that is made a few rows at a time: ``fill(first, blocks)`` writes the rows from `first` on.

    `blocks` is N x columns x LANES, with a row in each lane. Lanes beyond the table repeat its last row.
    """

    rows: int
    columns: int
    fill: Callable[[int, Floats], None]

    def blocks(self, first: int, stop: int) -> Floats:
        blocks = np.empty((in_lanes(stop - first) // LANES, self.columns, LANES), np.float32)
        self.fill(first, blocks)
        return blocks

    def table(self) -> Floats:
        return self.blocks(0, self.rows).transpose(0, 2, 1).reshape(-1, self.columns)[: self.rows]


class Verdict(NamedTuple):
    logits: Floats  # rows x outputs
    summary: Floats  # rows x SUMMARY

    @property
    def chances(self) -> Floats:
        return sigmoid(self.logits)


def sigmoid(logits: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(0.5 * logits)


def judge(network: Network, features: Features) -> Verdict:
    widths = network.last.shape[1], SUMMARY
    verdict = Verdict(*(np.empty((features.rows, width), np.float32) for width in widths))

    def judge_chunk(first: int, stop: int) -> None:
        units = np.empty((2, HIDDEN, LANES), np.float32)
        _run_network(network, features.blocks(first, stop), units, first, verdict)

    in_chunks(features.rows, judge_chunk)
    return verdict


@borrowing_kernel
def _run_network(network: Network, blocks: Floats, units: Floats, first: int, verdict: Verdict) -> None:
    """Eight rows at a time, and eight units of each. `units` is room for the two hidden layers.

    A layer has a row of weights for each input, and then its biases.
    """
    for block in range(len(blocks)):
        rows = batch(first + block * LANES, len(verdict.logits))
        for depth in range(2):
            layer, inputs, source = (network.second, units, 0) if depth else (network.first, blocks, block)
            for unit in range(0, layer.shape[1], LANES):
                sums = add_scaled(zeros(LANES), 1.0, read_run(layer, (len(layer) - 1, unit)))
                for k in range(len(layer) - 1):
                    sums = add_scaled(sums, load(inputs, (source, k)), read_run(layer, (k, unit)))
                activities = _rectified(sums)
                store(units, (depth, unit), activities)
                if depth:
                    scatter_run(verdict.summary, rows, unit, activities)
        for output in range(network.last.shape[1]):
            logit = filled(network.last[SUMMARY, output])
            for k in range(SUMMARY):
                logit += load(units, (1, k)) * network.last[k, output]
            scatter_run(verdict.logits, rows, output, (logit,))


@subroutine
def _rectified(sums: tuple[Lanes, ...]) -> tuple[Lanes, ...]:
    """Spelt out, since a kernel cannot build a tuple in a loop."""
    a, b, c, d, e, f, g, h = sums
    return max(a, 0), max(b, 0), max(c, 0), max(d, 0), max(e, 0), max(f, 0), max(g, 0), max(h, 0)


@intrinsic
def soft(typing: Any, value: Any) -> Any:
    """About the signed square root of a float or of lanes, which tames outliers: half the exponent."""
    kind = REALS if isinstance(value, LanesType) else types.float32

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if kind == REALS:
            real, whole = convert(context, builder, values[0], value, REALS), WHOLES.vector
        else:
            real, whole = context.cast(builder, values[0], value, kind), WHOLE
        sign_bit, half_of_one = whole(-(1 << 31)), whole(127 << 22)  # in the bits of a float32
        sign = builder.and_(bits := builder.bitcast(real, whole), sign_bit)
        halved = builder.add(builder.lshr(builder.xor(bits, sign), whole(1)), half_of_one)
        return builder.bitcast(builder.or_(halved, sign), real.type)

    return kind(value), build
