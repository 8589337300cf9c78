"""The record of a search's clusters, and the rules that read it to end the search early."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from grouping._jit import borrowing_kernel
from grouping._options import as_count, as_number
from grouping._typing import Array, Floats, Ints
from grouping.sds.census import is_near
from grouping.sds.loop import Swarm

REASONS = ("iterations", "activity", "cluster", "stable")
_ITERATIONS, _ACTIVITY, _CLUSTER, _STABLE = range(len(REASONS))


class Limits(NamedTuple):
    """A `Halt` for kernels: a rule that is off has a limit that is never reached."""

    activity: float
    cluster: float
    stable: int
    tolerance: float


@dataclass(frozen=True, kw_only=True)
class Halt:
    """Rules that end a search before its last iteration. The first one that is met ends it.

    Attributes
    ----------
    activity : float, optional
        Halt when this share of the agents is active.
    cluster : float, optional
        Halt when this share of the agents is active in the largest cluster.
    stable : int, optional
        Halt when the largest cluster has lasted this many iterations, at a steady size.
    tolerance : float
        Steady means that the mean sizes in the two halves of that time differ by at most this share.

    Examples
    --------
    >>> Halt(cluster=0.5, stable=50).stable
    50
    """

    activity: float | None = None
    cluster: float | None = None
    stable: int | None = None
    tolerance: float = 0.05

    def __post_init__(self) -> None:
        self.limits()

    def limits(self) -> Limits:
        """The rules, checked, in the form that the compiled loop reads."""
        return Limits(
            np.inf if self.activity is None else as_number(self.activity, "activity", high=1),
            np.inf if self.cluster is None else as_number(self.cluster, "cluster", high=1),
            np.iinfo(np.int64).max if self.stable is None else as_count(self.stable, "stable", least=2),
            as_number(self.tolerance, "tolerance", high=1),
        )


class Record(NamedTuple):
    """The largest clusters after each test phase, largest first. Rows not yet reached are zero."""

    active: Ints  # (iterations,)
    sizes: Ints  # (iterations, clusters)
    centres: Array  # (iterations, clusters, width)


def new_record(swarm: Swarm, clusters: int) -> Record:
    centres = np.zeros((0, clusters, swarm.hypotheses.shape[1]), swarm.hypotheses.dtype)
    return Record(np.zeros(0, np.int64), np.zeros((0, clusters), np.int64), centres)


def with_room(record: Record, iterations: int) -> Record:
    """The record, or a copy with room for `iterations`. It at least doubles, so copying stays linear."""
    rows = len(record.active)
    if rows >= iterations:
        return record
    added = max(rows, iterations - rows)
    return Record(*(np.concatenate([old, np.zeros((added, *old.shape[1:]), old.dtype)]) for old in record))


@borrowing_kernel
def halting_reason(record: Record, limits: Limits, swarm: Swarm, iteration: int) -> int:
    """The index in REASONS of the first rule that is met; 0 if none is."""
    agents = len(swarm.active)
    if record.active[iteration] / agents >= limits.activity:
        return _ACTIVITY
    if record.sizes[iteration, 0] / agents >= limits.cluster:
        return _CLUSTER
    if iteration + 1 >= limits.stable and _is_stable(record, limits, swarm.radius, iteration):
        return _STABLE
    return _ITERATIONS


@borrowing_kernel
def _is_stable(record: Record, limits: Limits, radius: Floats, iteration: int) -> bool:
    """Chance clusters are steady in size too, but they do not last: so follow the leader back in time."""
    leader, half = record.centres[iteration, 0], limits.stable // 2
    recent = earlier = 0
    for age in range(limits.stable):
        size = _size_at(record, iteration - age, leader, radius)
        if size < 2:  # a lone agent is no cluster
            return False
        recent += size * (age < half)
        earlier += size * (age >= limits.stable - half)
    return abs(recent - earlier) <= limits.tolerance * recent


@borrowing_kernel
def _size_at(record: Record, iteration: int, centre: Array, radius: Floats) -> int:
    """The size then of the cluster at `centre`; 0 if it was not among the largest."""
    for place in range(record.sizes.shape[1]):
        if is_near(record.centres[iteration], place, centre, radius):
            return record.sizes[iteration, place]
    return 0


@borrowing_kernel
def follow_cluster(record: Record, centre: Array, radius: Floats, sizes: Ints) -> None:
    """Fill `sizes` with the size in each iteration of the cluster at `centre`."""
    for iteration in range(len(sizes)):
        sizes[iteration] = _size_at(record, iteration, centre, radius)
