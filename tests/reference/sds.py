"""Slow, plain twins of the SDS kernels."""

import random
from collections import Counter

import numpy as np


def mean_cluster_shares(scores, diffusion, agents, iterations, seed):
    """SDS an agent at a time, on hypotheses with these test scores: each one's mean active share."""
    rng = random.Random(seed)
    held = [rng.randrange(len(scores)) for _ in range(agents)]
    totals = np.zeros(len(scores))
    for iteration in range(iterations):
        active = [rng.random() < scores[hypothesis] for hypothesis in held]
        if iteration >= iterations // 2:
            totals += np.bincount(np.array(held)[active], minlength=len(scores))
        before = list(held)
        for agent in range(agents):
            other = (agent + rng.randrange(1, agents)) % agents
            agrees = diffusion == "context-sensitive" and before[other] == before[agent]
            if not active[agent]:
                recruited = active[other] and diffusion != "none"
                held[agent] = before[other] if recruited else rng.randrange(len(scores))
            elif active[other] and (diffusion == "context-free" or agrees):
                held[agent] = rng.randrange(len(scores))
    return totals / agents / (iterations - iterations // 2)


def cluster_sizes(hypotheses, active):
    """How many active agents hold each row."""
    return Counter(tuple(row) for row in hypotheses[active].tolist())


def text_fits(pattern, text):
    """(start, score) wherever a letter agrees: best first, then earliest."""
    starts = range(len(text) - len(pattern) + 1)
    counts = [
        sum(a == b for a, b in zip(pattern, text[at : at + len(pattern)], strict=True)) for at in starts
    ]
    return [
        (at, counts[at] / len(pattern)) for at in sorted(starts, key=lambda at: -counts[at]) if counts[at]
    ]
