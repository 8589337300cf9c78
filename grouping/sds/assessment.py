"""Measuring alpha and beta of a user's problem."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from grouping._options import as_count, as_generator
from grouping._typing import Array, Floats, Seed
from grouping.sds._checks import numbers
from grouping.sds.loop import new_swarm
from grouping.sds.objective import Objective, Test
from grouping.sds.result import Hypothesis, plain_hypothesis
from grouping.sds.space import Sampler, Space, as_given, as_rows, draw, new_prior, new_space, sample
from grouping.sds.theory import Feasibility

_MOST_LISTED = 4_000_000  # hypotheses that all enter the tournament: a few seconds
_FIRST_PROBES = 32  # for each candidate: a score of 0.3 fails them all once in 100,000 times
_KEPT = 1 / 8  # of the candidates after each round; with twice the probes, the next costs a quarter
_FINALISTS = 16  # candidates in the last round
_FINAL_PROBES = 4096  # for each finalist: tells scores 0.03 apart
_BATCH = 1 << 16  # hypotheses in a call of the test, when few candidates are probed many times


@dataclass(frozen=True, repr=False)
class Assessment(Feasibility):
    """A `Feasibility` measured by `assess`.

    Attributes
    ----------
    best : int or tuple
        The hypothesis at which `alpha` was measured.
    """

    best: Hypothesis = field(kw_only=True)

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"best": np.asarray(self.best).tolist()}


def assess(
    test: Test,
    space: ArrayLike,
    parts: int,
    *,
    args: tuple[Any, ...] = (),
    prior: ArrayLike | Sampler | None = None,
    m: int = 1,
    n: int = 1,
    best: ArrayLike | None = None,
    samples: int = 200_000,
    rng: Seed = 0,
) -> Assessment:
    """Estimate alpha and beta of a problem, and say whether passive diffusion can hold a cluster on it.

    Parameters
    ----------
    test, space, parts, args, prior, m, n, rng
        As for `search`.
    best : int or tuple, optional
        The hypothesis to be found, if it is known. Otherwise it is picked by a tournament, which needs no
        cluster to hold: among all hypotheses of a discrete space of up to 4 million with no `prior`, and
        else among `samples` draws. Draws can miss the best, and then alpha is too low.
    samples : int
        The tests behind each estimate. Its standard error is at most ``0.5 / sqrt(samples)``.

    Returns
    -------
    Assessment

    Examples
    --------
    >>> text, word = np.array(list("a stochastic difusion search")), np.array(list("fashion"))
    >>> found = assess(lambda start, i: text[start + i] == word[i], len(text) - len(word) + 1, len(word))
    >>> found.best, round(found.alpha, 2), found.holds
    (14, 0.43, False)
    """
    box, objective = new_space(space), Objective(test, parts, m, n, args)
    rng, samples = as_generator(rng), as_count(samples, "samples")
    drawn = _draws(box, prior, samples, rng)
    if best is not None:
        winner = as_rows(box, numbers("best", best)[None], 1, "best")
    elif box.discrete and prior is None and math.prod(box.span) <= _MOST_LISTED:
        winner = _tournament(objective, box, np.argwhere(np.ones(box.span.astype(int), bool)), rng)
    else:
        winner = _tournament(objective, box, np.unique(drawn, axis=0), rng)
    others = drawn[(drawn != winner).any(axis=1)]
    alpha = _scores(objective, box, winner, samples, rng)[0]
    beta = _scores(objective, box, others, 1, rng).mean() if len(others) else 0.0
    return Assessment(alpha, beta, m, n, best=plain_hypothesis(as_given(box, winner[0])))


def _draws(space: Space, prior: ArrayLike | Sampler | None, count: int, rng: np.random.Generator) -> Array:
    swarm = new_swarm(count, len(space.span), rng, dtype=space.dtype)
    everyone = np.arange(count, dtype=np.uint32)
    if callable(prior):
        sample(space, prior, rng, swarm, everyone)
    else:
        draw(new_prior(space, prior), swarm, everyone)
    return swarm.hypotheses


def _tournament(objective: Objective, space: Space, candidates: Array, rng: np.random.Generator) -> Array:
    """The best of the candidates as a (1, width) row: probe all, keep the best few, and probe those more."""
    objective, probes = replace(objective, m=1, n=1), _FIRST_PROBES
    while len(candidates) > _FINALISTS:
        ranked = np.argsort(-_scores(objective, space, candidates, probes, rng), kind="stable")
        candidates = candidates[ranked[: max(int(_KEPT * len(ranked)), _FINALISTS)]]
        probes *= 2
    return candidates[[np.argmax(_scores(objective, space, candidates, _FINAL_PROBES, rng))]]


def _scores(objective: Objective, space: Space, rows: Array, tests: int, rng: np.random.Generator) -> Floats:
    """The share of at least `tests` tests that each row passes."""
    copies = min(tests, 1 + _BATCH // len(rows))
    rounds = math.ceil(tests / copies)
    swarm = new_swarm(copies * len(rows), rows.shape[1], rng, dtype=space.dtype)
    swarm.hypotheses[:] = np.tile(rows, (copies, 1))
    test_phase = objective.test_phase(space, swarm)
    passed = np.zeros(len(swarm.active))
    for _ in range(rounds):
        test_phase()
        passed += swarm.active
    return passed.reshape(copies, -1).mean(axis=0) / rounds
