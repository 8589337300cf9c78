"""Agent-steps a second of `grouping.sds.search` and of PyPI's `sds` 2.0.1, on one text search.

    python -m scripts.benchmark_sds

Needs ``pip install sds==2.0.1``. Both run passive diffusion with one letter a test, on one thread. In the
"settled" case the text holds the pattern with a fifth of its letters changed; in "exploring" it does not.
"""

import argparse
import random
import time
from collections.abc import Callable
from functools import partial

import numba
import numpy as np
import sds as peer

import grouping
from grouping._typing import Array

TEXT_LENGTH, PATTERN_LENGTH, CHANGED, START = 10_000, 30, 6, 6_000
OUR_STEPS, PEER_STEPS = 10_000_000, 500_000  # agent-steps in a timed run; both are enough to settle


def letters_agree(start: Array, letter: Array, text: Array, pattern: Array) -> Array:
    return text[start + letter] == pattern[letter]


def make_text(planted: bool) -> tuple[Array, Array]:
    rng = np.random.default_rng(0)
    text = rng.integers(ord("a"), ord("z") + 1, TEXT_LENGTH, dtype=np.uint8)
    pattern = rng.integers(ord("a"), ord("z") + 1, PATTERN_LENGTH, dtype=np.uint8)
    if planted:
        text[START : START + PATTERN_LENGTH] = pattern
        text[START + rng.choice(PATTERN_LENGTH, CHANGED, replace=False)] = ord("?")
    return text, pattern


def run_ours(test: Callable[..., Array], text: Array, pattern: Array, agents: int, iterations: int) -> object:
    starts = len(text) - len(pattern) + 1
    return grouping.sds.search(
        test, starts, len(pattern), args=(text, pattern), agents=agents, iterations=iterations
    ).best


def run_peer(text: Array, pattern: Array, agents: int, iterations: int) -> object:
    haystack, needle, rng = text.tobytes().decode(), pattern.tobytes().decode(), random.Random(0)
    microtests = [
        lambda start, i=i, letter=letter: haystack[start + i] == letter for i, letter in enumerate(needle)
    ]
    swarm = peer.Swarm(agent_count=agents)
    diffusion = peer.D_passive(peer.DH_uniform(range(len(text) - len(pattern) + 1), rng), swarm, rng)
    test = peer.T_boolean(peer.TM_uniform(microtests, rng))
    peer.SDS(peer.I_sync(diffusion, test, swarm), peer.H_fixed(iterations))
    return swarm.largest_cluster.hyp


def steps_per_second(run: Callable[[int, int], object], agents: int, steps: int, planted: bool) -> float:
    iterations = steps // agents
    started = time.process_time()
    found = run(agents, iterations)
    seconds = time.process_time() - started
    if planted and found != START:
        raise SystemExit(f"{run} found {found}, not {START}")
    return agents * iterations / seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--agents", type=int, nargs="+", default=[100, 1_000, 10_000])
    parser.add_argument("--repeats", type=int, default=3, help="the median is reported")
    options = parser.parse_args()

    compiled = numba.njit(letters_agree)
    for name, test in (("NumPy", letters_agree), ("compiled", compiled)):
        started = time.process_time()
        run_ours(test, *make_text(planted=True), 10, 10)
        print(f"First call, {name} test: {time.process_time() - started:.1f} s")

    print("\n| Case | Agents | Peer, million steps/s | Compiled test | NumPy test |\n" + "| --- " * 5 + "|")
    for case, planted in (("settled", True), ("exploring", False)):
        problem = make_text(planted)
        runs = [
            (partial(run_peer, *problem), PEER_STEPS),
            (partial(run_ours, compiled, *problem), OUR_STEPS),
            (partial(run_ours, letters_agree, *problem), OUR_STEPS),
        ]
        for agents in options.agents:
            rates = [
                [steps_per_second(run, agents, steps, planted) for run, steps in runs]
                for _ in range(options.repeats)
            ]
            theirs, *ours = np.median(rates, axis=0) / 1e6
            cells = " | ".join(f"{rate:.0f} ({rate / theirs:.0f} x)" for rate in ours)
            print(f"| {case} | {agents:,} | {theirs:.2f} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
