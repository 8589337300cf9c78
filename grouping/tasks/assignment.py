"""The CLM paper's proposed application: machines form teams for tasks, or stay idle.

Each machine is an agent, each task a layer, and the ground is idleness.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from grouping._options import as_count, as_generator
from grouping._typing import Floats, Ints, Seed
from grouping.clm.links import Links, real_array
from grouping.clm.solver import solve
from grouping.errors import InputError

IDLE = -1

# Just above the best μ, so that one machine too many never pays, while teams can still trade members.
_CROWDING = 1.05
# J over the largest sum of parameters: activities are then 1 to within 1e-4, and count machines.
_STIFFNESS = 1e4
# Machines times tasks, summed over the quick runs that follow the two long ones: small cases get many.
_ATTEMPT_BUDGET = 3600
_MAX_ATTEMPTS = 150
# Sweeps in which teams take shape, and then in which their members commit. More gained nothing.
_SHAPING_SWEEPS, _COMMITTING_SWEEPS = 450, 50
# In units of μ: the finest difference that annealing resolves.
_COLDEST = 0.01
# T over the crowding in a quick run: its course by sweep, and the range of a factor drawn for each task.
# Near 1 members can trade teams; below it more of the random start survives. Cases differ in their need.
_QUICK_COURSE = np.repeat([1, 0.7], 10)
_QUICK_HEAT = (0.5, 1.2)


@dataclass(frozen=True, eq=False, repr=False)
class Assignment:
    """Who cooperates on what.

    Attributes
    ----------
    task : (machines,) int
        Each machine's task, or -1 if it is idle.
    sizes : (tasks,) int
        The machines that each task wanted.
    energy : float
        What `assign_tasks` minimises.
    converged : bool
        Whether the machines came to rest.
    """

    task: Ints
    sizes: Ints
    energy: float
    converged: bool

    @property
    def teams(self) -> list[list[int]]:
        """The machines of each task."""
        return [np.flatnonzero(self.task == task).tolist() for task in range(len(self.sizes))]

    @property
    def idle(self) -> list[int]:
        return np.flatnonzero(self.task == IDLE).tolist()

    @property
    def missing(self) -> list[int]:
        """How many machines each task wanted and did not get."""
        return [int(size) - len(team) for size, team in zip(self.sizes, self.teams, strict=True)]

    def __repr__(self) -> str:
        return (
            f"Assignment({len(self.task)} machines on {len(self.sizes)} tasks, {len(self.idle)} idle, "
            f"{sum(self.missing)} missing, energy={self.energy:.6g})"
        )

    def to_dict(self) -> dict[str, Any]:
        names = "teams", "idle", "missing", "energy", "converged"
        return {"task": self.task.tolist(), **{name: getattr(self, name) for name in names}}


def evaluate_tasks(resources: Any, needs: Any) -> Floats:
    """The paper's task evaluation μ_r(T_n): how well each machine suits each task.

    Parameters
    ----------
    resources : (machines, kinds) array
        What each machine has, such as cores, memory and cache.
    needs : (tasks, kinds) array
        What a task needs on every machine that works on it, in the same units.

    Returns
    -------
    (machines, tasks) float
        0 if the machine lacks anything. Otherwise from 0.5 to 1, rising with the mean share of its
        resources that the task uses, so that large machines are kept for large tasks.

    Examples
    --------
    >>> evaluate_tasks([[4, 16], [8, 64]], [[4, 16], [8, 32]]).tolist()
    [[1.0, 0.0], [0.6875, 0.875]]
    """
    has, wants = _amounts(resources, "resources"), _amounts(needs, "needs")
    if has.ndim != 2 or wants.ndim != 2 or not has.shape[1] == wants.shape[1] > 0:
        raise InputError(
            f"resources must be machines x kinds, and needs tasks x kinds, not {has.shape} and {wants.shape}"
        )
    has, wants = np.broadcast_arrays(has[:, None], wants)
    used = np.divide(wants, has, out=np.ones(has.shape), where=has > 0)
    return np.where((has >= wants).all(axis=2), (1 + used.mean(axis=2)) / 2, 0.0)


def assign_tasks(
    resources: Any,
    needs: Any,
    network: Any,
    *,
    sizes: Any = None,
    traffic: Any = 1.0,
    evaluate: Callable[[Any, Any], Any] = evaluate_tasks,
    attempts: int | None = None,
    rng: Seed = 0,
) -> Assignment:
    """Give each task a team of suitable, well-connected machines. A machine joins one team at most.

    A team never has an unsuitable machine, more machines than its task wants, or, if the task has
    traffic, two machines without a connection. Within that, the CLM seeks the least sum over tasks of::

        (1.05 + traffic) d (d - 1) / 2  -  Σ_members μ  -  traffic / size Σ_pairs speed

    where the team is d machines short, and speeds are relative to the fastest.

    Parameters
    ----------
    resources : (machines, kinds) array
    needs : (tasks, kinds) array
        See `evaluate_tasks`.
    network : (machines, machines) array or scipy.sparse matrix
        The speed between each two machines, by any route and in any unit; 0 if they cannot talk. The
        slower direction counts, and the diagonal does not.
    sizes : int or (tasks,) int, optional
        How many machines each task wants. By default, an equal share.
    traffic : float or (tasks,) float
        How much a fast network matters to each task, beside μ; 0 if its machines need not talk.
    evaluate : callable
        Your own ``evaluate(resources, needs)``, giving μ from 0 (unsuitable) to 1.
    attempts : int, optional
        The runs to take the best of: two long ones, then quick ones from random starts. By default
        from 150 for a few machines down to 2 for hundreds.
    rng : int, numpy.random.Generator or None

    Returns
    -------
    Assignment

    Examples
    --------
    >>> resources = [[8, 64], [8, 64], [8, 64], [2, 8], [1, 1]]
    >>> network = np.ones((5, 5))
    >>> network[0, 2] = network[2, 0] = 10
    >>> result = assign_tasks(resources, [[8, 32], [2, 4]], network, sizes=[2, 1])
    >>> result.teams, result.idle
    ([[0, 2], [3]], [1, 4])
    """
    cluster = _read_cluster(evaluate(resources, needs), network, sizes, traffic)
    if attempts is None:
        attempts = min(_MAX_ATTEMPTS, 2 + _ATTEMPT_BUDGET // max(cluster.suitability.size, 1))
    attempts = as_count(attempts, "attempts")
    if not cluster.sizes.size:
        return Assignment(np.full(len(cluster.speed), IDLE), cluster.sizes, 0.0, True)
    parameters, generator = _clm_parameters(cluster), as_generator(rng)
    runs = (
        solve(**parameters, **plan, rng=generator) for plan in islice(_plans(cluster, generator), attempts)
    )
    best = min(runs, key=lambda state: (not state.converged, state.energy))
    return Assignment(best.labels, cluster.sizes, _energy(cluster, best.labels), best.converged)


class _Cluster(NamedTuple):
    suitability: Floats  # (machines, tasks): μ
    speed: Floats  # (machines, machines), from 0 to 1
    sizes: Ints  # (tasks,)
    traffic: Floats  # (tasks,)

    @property
    def crowding(self) -> Floats:
        """More than a machine can bring to a full team."""
        return _CROWDING + self.traffic


def _amounts(values: Any, name: str) -> Floats:
    array = real_array(values, name)
    if (array < 0).any():
        raise InputError(f"{name} must not be negative")
    return array


def _per_task(values: Any, name: str, tasks: int) -> Floats:
    array = _amounts(values, name)
    if array.shape not in ((), (tasks,)):
        raise InputError(f"{name} must be one number or one for each of {tasks} tasks, not {array.shape}")
    return np.full(tasks, array)


def _read_cluster(evaluation: Any, network: Any, sizes: Any, traffic: Any) -> _Cluster:
    suitability = real_array(evaluation, "the evaluation")
    if suitability.ndim != 2 or ((suitability < 0) | (suitability > 1)).any():
        raise InputError("the evaluation must be machines x tasks, from 0 to 1")
    machines, tasks = suitability.shape
    speed = _amounts(network.toarray() if hasattr(network, "toarray") else network, "network")
    if speed.shape != (machines, machines):
        raise InputError(f"network must be {machines} x {machines}, as there are machines, not {speed.shape}")
    speed = np.minimum(speed, speed.T)
    np.fill_diagonal(speed, 0)
    speed /= speed.max(initial=0) or 1
    wanted = _per_task(max(1, machines // max(tasks, 1)) if sizes is None else sizes, "sizes", tasks)
    if (wanted < 1).any() or (wanted % 1).any():
        raise InputError("sizes must be whole numbers of 1 or more")
    return _Cluster(suitability, speed, wanted.astype(np.int64), _per_task(traffic, "traffic", tasks))


def _clm_parameters(cluster: _Cluster) -> dict[str, Any]:
    """The energy of `assign_tasks` as eq. (2): the shortfall's term expands into k and a preference."""
    whole_team = cluster.crowding * cluster.sizes  # more than a machine can bring to any team
    f, inhibition = [], cluster.crowding
    for task, suits in enumerate(cluster.suitability.T):
        able = np.flatnonzero(suits)
        first, second = (able[ends] for ends in np.triu_indices(len(able), 1))
        speed = cluster.speed[first, second]
        weight = cluster.traffic[task] / cluster.sizes[task] * speed
        if cluster.traffic[task]:
            weight[speed == 0] = -whole_team[task]
        # Most pairs of a real network are alike. Moving their weight into k leaves f sparse.
        usual = np.quantile(weight, 0.5, method="lower") if len(weight) else 0.0
        unusual = weight != usual
        f.append(Links(len(suits), first[unusual], second[unusual], weight[unusual] - usual))
        inhibition[task] -= usual
    welcome = cluster.suitability + whole_team - cluster.crowding
    return {
        "f": f,
        "inhibition": inhibition,
        "preference": np.where(cluster.suitability > 0, welcome, -whole_team),
        "ground": 0.0,
        "J": _STIFFNESS * whole_team.max() * max(len(cluster.speed), 1),
    }


def _plans(cluster: _Cluster, rng: np.random.Generator) -> Iterator[dict[str, Any]]:
    """Two long courses of the self-inhibition T, by sweep and column, then short ones from random starts.

    A machine does not crowd itself, so once T is below the crowding it clings to whichever team it is in.
    Teams must take shape just above that. One course starts at the scale of μ, and the other at that of
    a missing connection, which matters when the network falls into parts.
    """
    crowding = np.append(cluster.crowding, 0)
    for hottest in (crowding.max(), crowding.max() * cluster.sizes.max()):
        shaping = crowding + np.geomspace(hottest, _COLDEST, _SHAPING_SWEEPS)[:, None]
        yield {"annealing": np.vstack([shaping, np.linspace(crowding, 0, _COMMITTING_SWEEPS)])}
    while True:
        yield {
            "annealing": np.outer(_QUICK_COURSE, crowding * rng.uniform(*_QUICK_HEAT, len(crowding))),
            "start": rng.dirichlet(np.ones(len(crowding)), len(cluster.speed)),
        }


def _energy(cluster: _Cluster, task_of: Ints) -> float:
    energy = 0.0
    for task, size in enumerate(cluster.sizes):
        team = np.flatnonzero(task_of == task)
        short = size - len(team)
        energy += cluster.crowding[task] * short * (short - 1) / 2 - cluster.suitability[team, task].sum()
        energy -= cluster.traffic[task] / size * cluster.speed[np.ix_(team, team)].sum() / 2
    return float(energy)
