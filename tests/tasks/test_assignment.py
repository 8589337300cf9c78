import json

import numpy as np
import pytest
from scipy import sparse

from grouping import InputError
from grouping.tasks import assign_tasks, evaluate_tasks
from scripts.clusters import NETWORKS, assign_greedily, energies, least_energy, random_cluster


def test_a_machine_suits_a_task_if_it_lacks_nothing_and_best_if_it_wastes_nothing():
    assert evaluate_tasks([[4, 0], [8, 2], [3, 9]], [[4, 0]]).tolist() == [[1], [0.625], [0]]


@pytest.mark.parametrize("seed", range(12))
def test_small_cases_reach_the_optimum(seed):
    cluster = random_cluster(seed, 8, 3, NETWORKS[seed % 3])
    result = cluster.assign()
    assert result.converged
    assert result.energy == pytest.approx(energies(cluster, result.task[None])[0])
    assert result.energy == pytest.approx(least_energy(cluster))


@pytest.mark.parametrize("network", NETWORKS)
def test_large_cases_keep_the_rules_and_beat_greedy(network):
    clusters = [random_cluster(seed, 200, 5, network) for seed in range(3)]
    ours, greedy = np.sum(
        [
            energies(cluster, np.array([cluster.assign().task, assign_greedily(cluster)]))
            for cluster in clusters
        ],
        axis=0,
    )
    assert ours < greedy < np.inf


def test_machines_that_cannot_talk_share_only_a_task_without_traffic():
    network = sparse.csr_array(([1, 1], ([0, 1], [1, 0])), shape=(3, 3))
    talking, silent = (assign_tasks(np.ones((3, 1)), [[1]], network, traffic=traffic) for traffic in (1, 0))
    assert (talking.teams, talking.idle, talking.missing) == ([[0, 1]], [2], [1])
    assert silent.teams == [[0, 1, 2]]
    assert json.loads(json.dumps(talking.to_dict()))["task"] == [0, 0, -1]


def test_the_callers_own_evaluation_is_used():
    def evaluate(systems, wanted):
        return np.array(systems)[:, None] == wanted

    result = assign_tasks(["arm", "x86", "mips"], ["x86", "arm"], np.ones((3, 3)), evaluate=evaluate)
    assert result.task.tolist() == [1, 0, -1]


def test_no_tasks_and_no_machines():
    assert assign_tasks(np.ones((2, 1)), np.ones((0, 1)), np.ones((2, 2))).idle == [0, 1]
    assert assign_tasks(np.ones((0, 1)), np.ones((2, 1)), np.ones((0, 0))).missing == [1, 1]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"resources": [1, 2]}, "machines x kinds"),
        ({"needs": [[1, 2]]}, "tasks x kinds"),
        ({"needs": [[-1]]}, "negative"),
        ({"network": np.ones((3, 3))}, "2 x 2"),
        ({"network": [[0, np.nan], [1, 0]]}, "NaN"),
        ({"sizes": 1.5}, "whole"),
        ({"sizes": [1, 1]}, "each of 1"),
        ({"traffic": -1}, "negative"),
        ({"attempts": 0}, "attempts"),
        ({"evaluate": lambda *_: [[2], [1]]}, "0 to 1"),
    ],
)
def test_bad_input_names_its_cause(change, cause):
    with pytest.raises(InputError, match=cause):
        assign_tasks(**{"resources": [[1], [2]], "needs": [[1]], "network": np.ones((2, 2))} | change)
