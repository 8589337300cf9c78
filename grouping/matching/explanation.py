"""`explain`: what the agents did in a search, and whether the theory says that they could succeed."""

import inspect
import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from grouping._typing import Bools, Floats
from grouping.matching.agents import TEST_SIZE
from grouping.matching.finder import Finder, Job
from grouping.matching.locator import locate, locate_with
from grouping.matching.pose import Pose
from grouping.matching.result import Match, Matches
from grouping.matching.scene import Scene
from grouping.matching.search import Search
from grouping.sds.theory import Feasibility


class Snapshot(NamedTuple):
    """The agents that hold a pose, after one iteration."""

    centers: Floats  # (agents, 2): where each puts the template's middle, in image px
    active: Bools  # (agents,): it passed its test


@dataclass(frozen=True, repr=False)
class Explanation:
    """The result of `explain`. ``str()`` gives it in words.

    Attributes
    ----------
    matches : Matches
        What `locate` returns.
    alpha : float
        The share of tests that the best match passes, or the best rejected candidate; 0 without either.
    beta : float
        The share of poses drawn from the prior that passed their first test.
    m, n : int
        The chosen test: at least `m` of `n` edgels agree.
    history : tuple of Snapshot
        Every iteration of every swarm, one swarm after another.
    """

    matches: Matches
    alpha: float
    beta: float
    m: int
    n: int
    history: tuple[Snapshot, ...]

    @property
    def _feasibility(self) -> Feasibility:
        return Feasibility(self.alpha, self.beta, self.m, self.n)

    @property
    def alpha_min(self) -> float:
        """``1 / (2 - beta)``: the least `alpha` that holds a cluster."""
        return self._feasibility.alpha_min

    @property
    def holds(self) -> bool:
        """Whether SDS can hold a cluster on the best pose."""
        return self._feasibility.holds

    @property
    def verdict(self) -> str:
        closest = self.matches.best_rejected
        if self.matches:
            count = len(self.matches)
            return f"Found {count} match{'es' * (count > 1)}; the best scores {self.matches[0].score:.2f}."
        if closest is None:
            return "Not found: no pose kept passing its tests."
        return f"Not found: the closest candidate scores {closest.score:.2f}, and {closest.rejection}."

    def to_dict(self) -> dict[str, Any]:
        """All but the history, in plain JSON types."""
        matches = [match.to_dict() for match in self.matches]
        return self._feasibility.to_dict() | {"verdict": self.verdict, "matches": matches}

    def __str__(self) -> str:
        return f"{self._feasibility}\n{self.verdict}"

    def __repr__(self) -> str:
        return f"Explanation({len(self.matches)} matches, alpha={self.alpha:.3f}, beta={self.beta:.3f})"


def explain(template: Any, image: Any, **options: Any) -> Explanation:
    """Run `locate`, and report on its search.

    Parameters
    ----------
    template, image, **options
        As for `locate`.

    Examples
    --------
    >>> image = np.zeros((120, 160))
    >>> image[40:80, 60:70] = image[70:80, 60:90] = 1
    >>> explain(image[30:90, 50:100], image).holds
    True
    """
    arguments = inspect.signature(locate).bind(template, image, **options)
    arguments.apply_defaults()
    records: list[_Record] = []
    matches = locate_with(lambda scene, seed: _Recorder(scene, seed, records), **arguments.arguments)
    if not records:
        return Explanation(matches, 0.0, 0.0, 1, TEST_SIZE, ())
    records.sort(key=lambda record: record.number)
    best = matches[0] if matches else matches.best_rejected
    alpha, record = max(
        ((_alpha(record.search, best), record) for record in records), key=lambda pair: pair[0]
    )
    history = tuple(snapshot for each in records for snapshot in each.history)
    return Explanation(matches, alpha, record.beta, record.m, TEST_SIZE, history)


class _Record(NamedTuple):
    number: int
    search: Search
    m: int
    beta: float
    history: list[Snapshot]


class _Recorder(Finder):
    """Runs each swarm an iteration at a time, which changes nothing in its result."""

    def __init__(self, scene: Scene, seed: int, records: list[_Record]) -> None:
        super().__init__(scene, seed)
        self._records = records

    def run(self, search: Search, job: Job) -> None:
        history, first_tests, running = [], [], True
        while running:
            running = search.advance()
            poses, active, fresh = search.agents()
            history.append(Snapshot(np.array([(pose.x, pose.y) for pose in poses]).reshape(-1, 2), active))
            first_tests += active[fresh].tolist()
        beta = sum(first_tests) / max(len(first_tests), 1)
        self._records.append(_Record(job.number, search, search.needed, beta, history))


def _alpha(search: Search, match: Match | None) -> float:
    if match is None:
        return 0.0
    poses = (Pose(*match.center, math.radians(match.angle), match.scale, mirror) for mirror in (0.0, 1.0))
    return max(search.pass_rate(pose) for pose in poses)
