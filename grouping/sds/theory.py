"""When a cluster of agents can last: the mean-field theory of passive diffusion.

``alpha`` is the chance that the best hypothesis passes a test, and ``beta`` the chance that any other
does. ``size`` is the share of all agents that hold the best hypothesis and are active. The functions of
these take numbers or arrays.

References
----------
D. R. Myatt, J. M. Bishop and S. J. Nasuto, "Minimum stable convergence criteria for Stochastic
Diffusion Search", 2003. Equation numbers are theirs.
"""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from grouping._options import as_count, as_number
from grouping.errors import InputError
from grouping.sds._checks import shares

_BISECTIONS = 60  # halvings of [0, 1]: past the precision of a float


def inactive_share(size: ArrayLike, alpha: ArrayLike, beta: ArrayLike) -> Any:
    """The share of agents that fail their test, g of eq. (2).

    Examples
    --------
    >>> print(round(inactive_share(0.4, 0.8, 0.2), 3))
    0.5
    """
    size, alpha, beta = shares(size=size, alpha=alpha, beta=beta)
    if np.any(size > alpha):
        raise InputError("size cannot exceed alpha: that is the active share when all agents agree")
    holding = size / np.where(alpha > 0, alpha, 1)
    return (1 - alpha) * holding + (1 - beta) * (1 - holding)


def next_size(size: ArrayLike, alpha: ArrayLike, beta: ArrayLike) -> Any:
    """The mean size of the cluster one iteration later, f of eq. (3).

    Examples
    --------
    >>> print(round(next_size(0.4, 0.8, 0.2), 3))
    0.48
    """
    size, alpha, beta = shares(size=size, alpha=alpha, beta=beta)
    return alpha * size * (1 + inactive_share(size, alpha, beta))


def growth(size: ArrayLike, alpha: ArrayLike, beta: ArrayLike) -> Any:
    """The slope of `next_size`, eq. (5). At size 0 it is the factor by which a small cluster grows.

    Examples
    --------
    >>> print(round(growth(0, 0.8, 0.2), 3))
    1.44
    """
    size, alpha, beta = shares(size=size, alpha=alpha, beta=beta)
    return alpha * (2 - beta) - 2 * size * (alpha - beta)


def alpha_min(beta: ArrayLike) -> Any:
    """The test score below which every cluster dies out, 1 / (2 - beta): eq. (6).

    Examples
    --------
    >>> print(alpha_min(0.75))
    0.8
    """
    (beta,) = shares(beta=beta)
    return 1 / (2 - beta)


def steady_size(alpha: ArrayLike, beta: ArrayLike) -> Any:
    """The size at which the cluster settles: the stable fixed point of eq. (3), 0 up to `alpha_min`.

    Examples
    --------
    >>> print(round(steady_size(0.8, 0.2), 3))
    0.733
    """
    alpha, beta = shares(alpha=alpha, beta=beta)
    surplus = np.maximum(growth(0, alpha, beta) - 1, 0)
    return surplus / np.where(surplus > 0, alpha - beta, 1)


def survival(alpha: ArrayLike, beta: ArrayLike) -> Any:
    """The chance that one agent that has just drawn the best hypothesis founds a lasting cluster.

    It passes with chance alpha, and then stays and gains a Poisson number of recruits with mean
    1 - beta. So the chance s solves s = alpha (1 - (1 - s) exp(-(1 - beta) s)), in a large swarm.

    Examples
    --------
    >>> print(round(survival(0.8, 0.2), 3))
    0.606
    """
    alpha, beta = shares(alpha=alpha, beta=beta)
    chance = np.zeros_like(alpha)
    for halving in range(1, _BISECTIONS):
        trial = chance + 0.5**halving
        sustained = alpha * (trial - (1 - trial) * np.expm1(-(1 - beta) * trial))
        chance = np.where(sustained >= trial, trial, chance)
    return chance * ((growth(0, alpha, beta) > 1) | (alpha == 1))


def pass_rate(rate: ArrayLike, m: int, n: int) -> Any:
    """The chance that at least `m` of `n` independent probes pass, when each does with chance `rate`.

    Examples
    --------
    >>> print(round(pass_rate(0.5, 2, 3), 3))
    0.5
    """
    (rate,) = shares(rate=rate)
    n = as_count(n, "n")
    return _pass_rates(rate, n)[..., as_count(m, "m", most=n) - 1][()]


def _pass_rates(rate: Any, n: int) -> Any:
    """The binomial tails for m = 1 to n, along a new last axis."""
    passed = np.arange(1, n + 1)
    log_ways = np.cumsum(np.log((n + 1 - passed) / passed))
    rate = np.asarray(rate)[..., None]
    with np.errstate(divide="ignore", invalid="ignore"):  # rates of 0 and 1 have no logarithm
        log_failures = np.where(passed < n, (n - passed) * np.log1p(-rate), 0)
        exactly = np.exp(log_ways + passed * np.log(rate) + log_failures)
    return np.minimum(np.cumsum(exactly[..., ::-1], axis=-1)[..., ::-1], 1)


@dataclass(frozen=True, repr=False)
class Feasibility:
    """Whether passive diffusion can hold a cluster on a problem. ``str()`` says so in words.

    Attributes
    ----------
    alpha, beta : float
        The chance that the best hypothesis, and that one from the prior, passes the whole test.
    m, n : int
        The test passes when at least `m` of its `n` probes do.

    Examples
    --------
    >>> Feasibility(alpha=0.8, beta=0.2).holds
    True
    """

    alpha: float
    beta: float
    m: int = 1
    n: int = 1

    def __post_init__(self) -> None:
        object.__setattr__(self, "alpha", as_number(self.alpha, "alpha", high=1))
        object.__setattr__(self, "beta", as_number(self.beta, "beta", high=1))
        object.__setattr__(self, "n", as_count(self.n, "n"))
        object.__setattr__(self, "m", as_count(self.m, "m", most=self.n))

    @property
    def alpha_min(self) -> float:
        """The least `alpha` that holds a cluster against this `beta`."""
        return float(alpha_min(self.beta))

    @property
    def holds(self) -> bool:
        """Whether a cluster lasts, in a large swarm."""
        return self.alpha > self.alpha_min

    @property
    def steady_size(self) -> float:
        """The share of the agents that are active in the settled cluster."""
        return float(steady_size(self.alpha, self.beta))

    @property
    def survival(self) -> float:
        """The chance that one discovery of the best hypothesis grows into a cluster."""
        return float(survival(self.alpha, self.beta))

    def to_dict(self) -> dict[str, Any]:
        derived = ("alpha_min", "holds", "steady_size", "survival")
        return asdict(self) | {name: getattr(self, name) for name in derived}

    def __repr__(self) -> str:
        scores = f"alpha={self.alpha:.3f}, beta={self.beta:.3f}"
        return f"Feasibility({scores}, m={self.m}, n={self.n}, holds={self.holds})"

    def __str__(self) -> str:
        scores = (
            f"{self.m}-of-{self.n} test: alpha {self.alpha:.3f}, beta {self.beta:.3f}, "
            f"alpha_min {self.alpha_min:.3f}."
        )
        if not self.holds:
            return f"{scores} SDS cannot hold a cluster."
        return (
            f"{scores} SDS can hold a cluster of {self.steady_size:.0%} of the agents; "
            f"{self.survival:.0%} of discoveries grow into one."
        )


def choose_test(target_rate: float, background_rate: float, n: int) -> Feasibility:
    """The m-of-n test under which a small cluster grows fastest, by eq. (5).

    Growth is alpha / alpha_min, so this is the test that clears eq. (6) by the largest factor.

    Parameters
    ----------
    target_rate, background_rate : float
        The chance that one probe passes at the weakest hypothesis worth finding, and at a wrong one.
    n : int
        The probes in a test. They are taken to be independent.

    Examples
    --------
    >>> choose_test(0.4, 0.15, 16)
    Feasibility(alpha=0.935, beta=0.210, m=4, n=16, holds=True)
    """
    rates = (
        as_number(target_rate, "target_rate", high=1),
        as_number(background_rate, "background_rate", high=1),
    )
    alpha, beta = _pass_rates(np.array(rates), as_count(n, "n"))
    best = int(np.argmax(alpha * (2 - beta)))
    return Feasibility(alpha[best], beta[best], best + 1, n)
