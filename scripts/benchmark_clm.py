"""Measure the CLM: its size and speed, the agreement of its methods, and task assignment.

    python -m scripts.benchmark_clm [scaling] [methods] [optimum] [greedy] [--seed N]

Times are CPU seconds on one thread, after compiling. The exit status is 1 if a target is missed.
"""

import argparse
import resource
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from typing import Any, get_args

import numpy as np
from scipy import sparse

from grouping import clm
from grouping.clm.solver import Method
from scripts.clusters import NETWORKS, assign_greedily, energies, least_energy, random_cluster
from scripts.crossing_circles import adjusted_rand_index, crossing_circles, group_circles

NEIGHBOURS = 10
NEAR = 100  # agents: how far along the list a link of a "near" graph reaches
MEMORY_TARGET = 1000  # MB
AGREEMENT_TARGET = 0.95
OPTIMUM_TARGET = 0.95
SCENES, SMALL_CASES, LARGE_CASES = 10, 200, 5


def timed(function: Callable[[], Any]) -> tuple[Any, float]:
    start = time.process_time()
    return function(), time.process_time() - start


def random_graph(agents: int, wiring: str, seed: int) -> Any:
    """Normal weights, on links that go to near agents, as in an image, or to any."""
    rng = np.random.default_rng(seed)
    first = np.repeat(np.arange(agents, dtype=np.int32), NEIGHBOURS // 2)
    second = (first + rng.integers(1, NEAR if wiring == "near" else agents, len(first), np.int32)) % agents
    half = sparse.csr_array((rng.normal(size=len(first)), (first, second)), shape=(agents, agents))
    return half + half.T


def solve_graph(agents: int, wiring: str, seed: int) -> tuple[float, float, bool]:
    """Seconds, the whole process's peak in MB, and whether the result is an attractor."""
    clm.solve(random_graph(1000, wiring, seed), ground=0.5)
    f = random_graph(agents, wiring, seed)
    state, seconds = timed(lambda: clm.solve(f, ground=0.5))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6
    return seconds, peak, bool(clm.check_state(f, state))


def scaling(seed: int) -> bool:
    print("| Links go to | Agents | Seconds | µs per agent | Peak MB | Attractor |")
    met = True
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh_process:
        for wiring in ("near", "any"):
            for agents in (10_000, 100_000, 1_000_000):
                seconds, peak, attractor = fresh_process.submit(solve_graph, agents, wiring, seed).result()
                each = seconds / agents * 1e6
                print(f"| {wiring} | {agents:,} | {seconds:.3f} | {each:.1f} | {peak:.0f} | {attractor} |")
                met &= attractor and peak < MEMORY_TARGET
    return met


def methods(seed: int) -> bool:
    print("| Method | ARI with the truth | ARI with the full sum (least) | Sweeps | Seconds |")
    scenes = [crossing_circles(seed + index) for index in range(SCENES)]
    full_sums = [group_circles(edgels, method="asynchronous") for edgels, _ in scenes]
    agreement = {}
    for method in get_args(Method):
        group_circles(scenes[0][0], method=method, annealing=0)
        rows = []
        for (edgels, truth), full_sum in zip(scenes, full_sums, strict=True):
            state, seconds = timed(partial(group_circles, edgels, method=method))
            scores = (adjusted_rand_index(state.labels, other) for other in (truth, full_sum.labels))
            rows.append((*scores, state.sweeps, seconds))
        (right, agreement[method], sweeps, seconds), least = np.mean(rows, axis=0), np.min(rows, axis=0)[1]
        agrees = f"{agreement[method]:.3f} ({least:.3f})"
        print(f"| {method} | {right:.3f} | {agrees} | {sweeps:.0f} | {seconds:.3f} |")
    return bool(agreement["agent"] >= AGREEMENT_TARGET)


def optimum(seed: int) -> bool:
    random_cluster(seed, 8, 3, "racks").assign()
    rows = []
    for index in range(SMALL_CASES):
        cluster = random_cluster(seed + index, 8, 3, NETWORKS[index % len(NETWORKS)])
        result, seconds = timed(cluster.assign)
        reached = energies(cluster, np.array([result.task, assign_greedily(cluster)]))
        rows.append((*np.isclose(reached, least_energy(cluster)), seconds))
    ours, greedy, seconds = np.mean(rows, axis=0)
    print(f"8 machines, 3 tasks, {SMALL_CASES} cases: the optimum in {ours:.1%}, at {seconds:.3f} s a case")
    print(f"greedy: the optimum in {greedy:.1%}")
    return bool(ours >= OPTIMUM_TARGET)


def greedy(seed: int) -> bool:
    print("| Network | CLM energy | Greedy energy | CLM lower in | CLM seconds | Greedy seconds |")
    random_cluster(seed, 8, 3, "racks").assign()
    met = True
    for network in NETWORKS:
        rows = []
        for index in range(LARGE_CASES):
            cluster = random_cluster(seed + index, 1000, 20, network)
            (result, seconds), (rival, rival_seconds) = map(
                timed, (cluster.assign, partial(assign_greedily, cluster))
            )
            ours, theirs = energies(cluster, np.array([result.task, rival]))
            rows.append((ours, theirs, ours < theirs, seconds, rival_seconds))
        ours, theirs, won, seconds, rival_seconds = np.mean(rows, axis=0)
        wins = f"{won * LARGE_CASES:.0f} of {LARGE_CASES}"
        print(f"| {network} | {ours:.1f} | {theirs:.1f} | {wins} | {seconds:.1f} | {rival_seconds:.2f} |")
        met &= bool(ours < theirs)
    return met


def main() -> None:
    parts = {part.__name__: part for part in (scaling, methods, optimum, greedy)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", choices=[*parts, "all"], default="all")
    parser.add_argument("--seed", type=int, default=100)
    options = parser.parse_args()
    missed = [
        name for name in (parts if "all" in options.parts else options.parts) if not parts[name](options.seed)
    ]
    if missed:
        raise SystemExit(f"missed the target of: {', '.join(missed)}")


if __name__ == "__main__":
    main()
