"""The paper's experiment: one best hypothesis in homogeneous background noise, on the real loop."""

from typing import NamedTuple

import numpy as np

from grouping._jit import kernel
from grouping._options import as_count, as_generator, as_number
from grouping._random import random_unit
from grouping._typing import Floats, Ints, Seed
from grouping.sds.loop import Swarm, exact_copies, new_swarm, run

_BACKGROUND, _OPTIMUM = 0.0, 1.0  # the two hypotheses


class _Noise(NamedTuple):
    alpha: float
    beta: float
    sizes: Floats  # (iterations,) the result


def simulate(
    alpha: float,
    beta: float,
    agents: int = 10_000,
    iterations: int = 5_000,
    *,
    start: float = 1.0,
    rng: Seed = 0,
) -> Floats:
    """Follow the optimal cluster in a search space where no draw ever finds the optimum again.

    Parameters
    ----------
    alpha, beta : float
        The chance that the optimum, and that any other hypothesis, passes a test.
    agents, iterations : int
    start : float
        The share of the agents that begin at the optimum.
    rng : int, numpy.random.Generator or None

    Returns
    -------
    (iterations,) array
        The share of the agents that hold the optimum and are active, after each test phase.

    Examples
    --------
    >>> print(simulate(0.8, 0.2, iterations=200)[100:].mean().round(2))
    0.73
    >>> print(simulate(0.5, 0.2, iterations=200)[-1])
    0.0
    """
    alpha, beta = as_number(alpha, "alpha", high=1), as_number(beta, "beta", high=1)
    noise = _Noise(alpha, beta, np.zeros(as_count(iterations, "iterations")))
    swarm = new_swarm(as_count(agents, "agents"), 1, as_generator(rng))
    swarm.hypotheses[: round(as_number(start, "start", high=1) * agents)] = _OPTIMUM
    swarm.active[:] = True  # so that the first diffusion phase moves nobody
    _simulate(noise, swarm)
    return noise.sizes


@kernel
def _simulate(noise: _Noise, swarm: Swarm) -> None:
    run(noise, swarm, len(noise.sizes), _draw, exact_copies, _test, _record)


@kernel
def _draw(noise: _Noise, swarm: Swarm, agents: Ints) -> None:
    for agent in agents:
        swarm.hypotheses[agent, 0] = _BACKGROUND


@kernel
def _test(noise: _Noise, swarm: Swarm) -> None:
    hypotheses, active, stream = swarm.hypotheses, swarm.active, swarm.stream
    for agent in range(len(active)):
        score = noise.alpha if hypotheses[agent, 0] == _OPTIMUM else noise.beta
        active[agent] = random_unit(stream) < score


@kernel
def _record(noise: _Noise, swarm: Swarm, iteration: int) -> bool:
    """Note the cluster's size, and halt when it is gone: it cannot come back."""
    hypotheses, active = swarm.hypotheses, swarm.active
    members = 0
    for agent in range(len(active)):
        members += active[agent] & (hypotheses[agent, 0] == _OPTIMUM)
    noise.sizes[iteration] = members / len(active)
    return members == 0
