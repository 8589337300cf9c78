"""Fitting one step's network by gradient descent."""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from grouping._jit import vector_kernel
from grouping._typing import Floats

BATCH = 256
_WIDTHS = (192, 64)  # units in the hidden layers
_RATE, _WARM_UP = 0.002, 0.05  # the peak step size, and the share of the batches in which it is reached
_DECAY = 0.1  # of the weights, times the step size, at every batch
_MOMENTUM, _MEMORY = 0.9, 0.99  # Adam's two averages
_TINY = 1e-12  # spares a division by zero, and keeps an unused weight's averages from slow denormal numbers
_ROUNDING = 0.1  # target units; below this the loss on a distance is quadratic
_ODDS_WEIGHT = 0.7  # of the loss on the verdict, beside that on the points


class Batch(NamedTuple):
    features: Floats  # (n, FEATURES)
    real: Floats  # (n,) 1 for the object, 0 for clutter
    targets: Floats  # (n, points, 2), of about unit size; NaN where nothing is to be learned


def fit_network(draw: Callable[[], Batch], batches: int, rng: np.random.Generator) -> list[Floats]:
    """AdamW on fresh batches: cross-entropy on the verdict, plus the mean distance to the targets.

    Returns each layer's weights, with its biases as a last row.
    """
    first = draw()
    mean, spread = first.features.mean(axis=0), first.features.std()
    sizes = len(mean), *_WIDTHS, 1 + first.targets[0].size
    layers = [rng.standard_normal((m + 1, n), np.float32) / np.float32(m**0.5) for m, n in pairwise(sizes)]
    averages = [np.zeros((2, layer.size), np.float32) for layer in layers]
    for done in range(batches):
        batch = draw()
        rate = _RATE * min((done + 1) / (_WARM_UP * batches), 1 - done / batches)
        gradients = _gradients(layers, (batch.features - mean) / spread, batch)
        for layer, gradient, (momentum, power) in zip(layers, gradients, averages, strict=True):
            _adam(layer.reshape(-1), gradient.reshape(-1), momentum, power, np.float32(rate))
    layers[0][:-1] /= spread
    layers[0][-1] -= mean @ layers[0][:-1]
    return layers


def _gradients(layers: list[Floats], features: Floats, batch: Batch) -> list[Floats]:
    inputs = [features]
    for layer in layers[:-1]:
        inputs.append(np.maximum(inputs[-1] @ layer[:-1] + layer[-1], 0))
    slope = _loss_slope(inputs[-1] @ layers[-1][:-1] + layers[-1][-1], batch)
    gradients = [np.empty_like(layer) for layer in layers]
    for depth in reversed(range(len(layers))):
        np.matmul(inputs[depth].T, slope, out=gradients[depth][:-1])
        gradients[depth][-1] = slope.sum(axis=0)
        if depth:
            slope = (slope @ layers[depth][:-1].T) * (inputs[depth] > 0)
    return gradients


def _loss_slope(answers: Floats, batch: Batch) -> Floats:
    miss = answers[:, 1:].reshape(batch.targets.shape) - batch.targets
    known = ~np.isnan(miss)
    miss = np.where(known, miss, 0)
    pull = (
        miss / np.sqrt((miss**2).sum(axis=2, keepdims=True) + _ROUNDING**2) * (2 / max(int(known.sum()), 1))
    )
    doubt = (np.tanh(answers[:, 0] / 2) / 2 + 0.5 - batch.real) * (_ODDS_WEIGHT / len(answers))
    return np.column_stack([doubt, pull.reshape(len(answers), -1)]).astype(np.float32)


@vector_kernel
def _adam(weights: Floats, gradient: Floats, momentum: Floats, power: Floats, rate: np.float32) -> None:
    tiny = np.float32(_TINY)
    for k in range(len(weights)):
        momentum[k] += np.float32(1 - _MOMENTUM) * (gradient[k] + tiny - momentum[k])
        power[k] += np.float32(1 - _MEMORY) * (gradient[k] * gradient[k] + tiny - power[k])
        weights[k] -= rate * (momentum[k] / np.sqrt(power[k]) + np.float32(_DECAY) * weights[k])
