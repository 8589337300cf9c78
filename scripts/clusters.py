"""Generated clusters of machines, and two rivals of `assign_tasks` that minimise the same energy."""

from typing import NamedTuple

import numpy as np

from grouping._typing import Floats, Ints
from grouping.tasks import Assignment, assign_tasks, evaluate_tasks

CROWDING = 1.05  # as documented for assign_tasks
NETWORKS = ("racks", "islands", "random")


class Cluster(NamedTuple):
    resources: Floats
    needs: Floats
    network: Floats  # the fastest link is 1
    sizes: Ints
    traffic: Floats

    def assign(self) -> Assignment:
        return assign_tasks(self.resources, self.needs, self.network, sizes=self.sizes, traffic=self.traffic)


def random_cluster(seed: int, machines: int, tasks: int, network: str) -> Cluster:
    """Tasks that want from 60% to 110% of the machines, on one of three kinds of network.

    "racks" are fast inside and slow between; "islands" are three sets of racks that cannot talk to one
    another; "random" has any speeds, and of a machine's links about one is missing.
    """
    rng = np.random.default_rng(seed)
    resources, needs = 2.0 ** rng.integers(1, 6, (machines, 3)), 2.0 ** rng.integers(0, 4, (tasks, 3))
    if network == "random":
        speed = np.triu(
            rng.random((machines, machines)) * (rng.random((machines, machines)) > 1 / machines), 1
        )
        speed += speed.T
    else:
        rack = rng.integers(0, max(3, machines // 40), machines)
        speed = np.where(rack[:, None] == rack, 1.0, 0.1)
        if network == "islands":
            speed *= rack[:, None] % 3 == rack % 3
        np.fill_diagonal(speed, 0)
    shares = rng.uniform(0.5, 1.5, tasks)
    sizes = np.maximum(1, np.round(shares / shares.sum() * machines * rng.uniform(0.6, 1.1))).astype(int)
    traffic = rng.choice([0, 0.5, 1, 2], tasks)
    return Cluster(resources, needs, speed / speed.max(), sizes, traffic)


def energies(cluster: Cluster, task_of: Ints) -> Floats:
    """The energy of each row of assignments: infinite where a team breaks a rule."""
    suitability = evaluate_tasks(cluster.resources, cluster.needs)
    cut = (cluster.network == 0) - np.eye(len(cluster.network))
    total = np.zeros(len(task_of))
    for task, (size, traffic) in enumerate(zip(cluster.sizes, cluster.traffic, strict=True)):
        team = (task_of == task).astype(float)
        short = size - team.sum(axis=1)
        total += (CROWDING + traffic) * short * (short - 1) / 2 - team @ suitability[:, task]
        total -= traffic / size * (team @ cluster.network * team).sum(axis=1) / 2
        unconnected = traffic * (team @ cut * team).sum(axis=1) > 0
        total[(short < 0) | (team @ (suitability[:, task] == 0) > 0) | unconnected] = np.inf
    return total


def least_energy(cluster: Cluster) -> float:
    """By brute force."""
    machines = len(cluster.resources)
    every = np.indices((len(cluster.needs) + 1,) * machines, np.int8).reshape(machines, -1).T - 1
    return float(energies(cluster, every).min())


def assign_greedily(cluster: Cluster) -> Ints:
    """Again and again, make the one placement of an idle machine that lowers the energy most."""
    suitability = evaluate_tasks(cluster.resources, cluster.needs)
    gain = np.where(suitability > 0, suitability, -np.inf)
    short, task_of = cluster.sizes.copy(), np.full(len(gain), -1)
    while True:
        offer = np.where(short > 0, gain + (CROWDING + cluster.traffic) * (short - 1), -np.inf)
        machine, task = np.unravel_index(offer.argmax(), offer.shape)
        if offer[machine, task] <= 0:
            return task_of
        task_of[machine], gain[machine] = task, -np.inf
        short[task] -= 1
        if cluster.traffic[task]:
            speed = cluster.network[machine]
            gain[:, task] += np.where(speed > 0, cluster.traffic[task] / cluster.sizes[task] * speed, -np.inf)
