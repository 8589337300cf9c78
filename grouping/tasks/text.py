"""Best-fit text search by Stochastic Diffusion Search.

A hypothesis is a start in the text, and a probe compares one letter of the pattern there. The draws
sweep through the text. A start whose agents keep passing is compared in full, once, and its agents are
released, so a good fit cannot keep the swarm from a better one.
"""

import math
import reprlib
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from grouping._jit import kernel
from grouping._options import as_count, as_generator, as_number
from grouping._random import random_below
from grouping._typing import Bytes, Ints, Seed
from grouping.errors import InputError
from grouping.sds.loop import Swarm, exact_copies, new_swarm, run
from grouping.sds.theory import Feasibility, choose_test

_AGENTS = 256  # enough to hide the fixed cost of an iteration
_STRETCH = 4096  # iterations between returns to Python, where Ctrl-C is heard
_PASSES = 3  # tests passed at a start, by its finder and any recruits, that earn a full comparison
_LEAST_ALPHA, _MOST_BETA = 0.95, 0.05  # a test this sharp needs few sweeps, and few comparisons in vain
_CHEAP_PROBES = 16  # a test of up to this many is always worth trying
_LETTERS_PER_PROBE = 64  # a probe in each sweep costs as much as comparing this many letters in a row
_MISS = 1e-6  # the most that the chance of overlooking a given match may be
_FIRST_BAR = 0.75  # the score sought first: close fits are the usual case, and the cheapest to find
_UNKNOWN = -1  # no start for an agent, or no count for a start


@dataclass(frozen=True)
class TextMatch:
    """A place where a pattern fits.

    Attributes
    ----------
    start : int
        Its index in the text.
    score : float
        The share of the pattern's letters that agree.
    text : str or bytes
        What stands there.
    """

    start: int
    score: float
    text: str | bytes

    def to_dict(self) -> dict[str, Any]:
        """Bytes are given as Latin-1 text, a character for each."""
        text = self.text.decode("latin-1") if isinstance(self.text, bytes) else self.text
        return {"start": self.start, "score": self.score, "text": text}

    def __repr__(self) -> str:
        return f"TextMatch(start={self.start}, score={self.score:.2f}, text={reprlib.repr(self.text)})"


class _Sweep(NamedTuple):
    pattern: Ints
    text: Ints
    m: int
    n: int
    agreeing: Ints  # (starts,) letters that agree, where compared in full
    passes: Bytes  # (starts,) tests passed in this sweep
    drawn: Ints  # (1,) starts handed out so far


def find_text(
    pattern: str | bytes,
    text: str | bytes,
    *,
    max_matches: int | None = 1,
    min_score: float = 0.0,
    rng: Seed = 0,
) -> list[TextMatch]:
    """Find where the most letters of a pattern agree with a text.

    Letters may be changed, but not added or dropped. The time to find a good fit follows the length of
    the text, and hardly that of the pattern. A match is overlooked at most once in a million times. Where
    no short test tells the best fit from chance, every start is compared in full.

    Parameters
    ----------
    pattern, text : both str, or both bytes
    max_matches : int or None
        How many to return; None for all that reach `min_score`. They may overlap.
    min_score : float
        The least share of letters that must agree. At least one letter must.
    rng : int, numpy.random.Generator or None

    Returns
    -------
    list of TextMatch
        Best first, and of equals the earliest.

    Examples
    --------
    >>> find_text("diffusion", "a stochastic dyffuzion search")
    [TextMatch(start=13, score=0.78, text='dyffuzion')]
    """
    needle, haystack = _letters(pattern, text)
    length, starts = len(needle), len(haystack) - len(needle) + 1
    wanted = starts if max_matches is None else as_count(max_matches, "max_matches")
    min_score = as_number(min_score, "min_score", high=1)
    floor = max(1, int(np.searchsorted(np.arange(length + 1) / length, min_score)))  # in letters
    rng, chance = as_generator(rng), _chance_of_agreeing(needle, haystack)
    if chance == 0:
        return []

    agreeing = np.full(starts, _UNKNOWN, np.int32)
    bar = floor if max_matches is None else max(floor, math.ceil(_FIRST_BAR * length))
    while True:
        _compare_all_above(bar / length, chance, needle, haystack, agreeing, rng)
        found = np.flatnonzero(agreeing >= floor)
        found = found[np.argsort(-agreeing[found], kind="stable")[:wanted]].tolist()
        to_beat = int(agreeing[found[-1]]) if len(found) == wanted else floor
        if to_beat >= bar:
            return [TextMatch(at, int(agreeing[at]) / length, text[at : at + length]) for at in found]
        bar = max(to_beat, bar // 2)


def _letters(pattern: str | bytes, text: str | bytes) -> list[Ints]:
    """Both as arrays with a number for each letter."""
    if not any(isinstance(pattern, kind) and isinstance(text, kind) for kind in (str, bytes)):
        raise InputError("pattern and text must both be str, or both be bytes")
    if not pattern:
        raise InputError("the pattern is empty")
    if len(pattern) > len(text):
        raise InputError("the pattern is longer than the text: the pattern comes first")
    return [
        np.frombuffer(letters.encode("utf-32-le", "surrogatepass"), "<u4")
        if isinstance(letters, str)
        else np.frombuffer(letters, np.uint8)
        for letters in (pattern, text)
    ]


def _chance_of_agreeing(pattern: Ints, text: Ints) -> float:
    """The chance that a random letter of the pattern equals a random one of the text."""
    counts = np.zeros(int(max(pattern.max(), text.max())) + 1, np.int64)
    np.add.at(counts, text, 1)
    return float(counts[pattern].mean() / len(text))


def _compare_all_above(
    score: float, chance: float, pattern: Ints, text: Ints, agreeing: Ints, rng: np.random.Generator
) -> None:
    """Sweep until every start that reaches `score` is in `agreeing`, but for a chance of `_MISS`."""
    test = _shortest_test(score, chance, len(pattern))
    if test is None:
        stretch = 1 + _STRETCH * _AGENTS // len(pattern)
        for first in range(0, len(agreeing), stretch):
            _compare_every_start(pattern, text[first:], agreeing[first : first + stretch])
        return
    missed = 1.0
    while missed > _MISS:
        passes, drawn = np.zeros(len(agreeing), np.uint8), np.zeros(1, np.int64)
        sweep = _Sweep(pattern, text, test.m, test.n, agreeing, passes, drawn)
        swarm = new_swarm(_AGENTS, 1, rng, dtype=np.int64)
        while drawn[0] < len(agreeing) or swarm.active.any():
            _advance(sweep, swarm)
        missed *= 1 - test.alpha**_PASSES  # the finder alone; recruits only better the odds


def _shortest_test(score: float, chance: float, length: int) -> Feasibility | None:
    """An m-of-n test that tells `score` from `chance`; None if comparing every start is the better way."""
    longest = max(min(length, _CHEAP_PROBES), length // _LETTERS_PER_PROBE)
    for doublings in range(longest.bit_length()):
        test = choose_test(score, chance, 1 << doublings)
        if test.alpha >= _LEAST_ALPHA and test.beta <= _MOST_BETA:
            return test
    return None


@kernel
def _advance(sweep: _Sweep, swarm: Swarm) -> None:
    run(sweep, swarm, _STRETCH, _draw, exact_copies, _test, _harvest)


@kernel
def _draw(sweep: _Sweep, swarm: Swarm, agents: Ints) -> None:
    starts, drawn = len(sweep.agreeing), sweep.drawn[0]
    for agent in agents:
        swarm.hypotheses[agent, 0] = drawn if drawn < starts else _UNKNOWN
        drawn += 1
    sweep.drawn[0] = drawn


@kernel
def _test(sweep: _Sweep, swarm: Swarm) -> None:
    pattern, text, stream = sweep.pattern, sweep.text, swarm.stream
    for agent in range(len(swarm.active)):
        start, passed = swarm.hypotheses[agent, 0], 0
        if start != _UNKNOWN and sweep.agreeing[start] == _UNKNOWN:
            for _ in range(sweep.n):
                letter = random_below(stream, len(pattern))
                passed += text[np.uint64(start + letter)] == pattern[letter]
        swarm.active[agent] = passed >= sweep.m


@kernel
def _harvest(sweep: _Sweep, swarm: Swarm, iteration: int) -> bool:
    """Compare in full where enough tests have passed; halt when the sweep is through and all are idle."""
    busy = False
    for agent in range(len(swarm.active)):
        if swarm.active[agent]:
            busy = True
            start = swarm.hypotheses[agent, 0]
            sweep.passes[start] += 1
            if sweep.passes[start] == _PASSES:
                sweep.agreeing[start] = _compare(sweep.pattern, sweep.text, start)
    return not busy and sweep.drawn[0] >= len(sweep.agreeing)


@kernel
def _compare_every_start(pattern: Ints, text: Ints, agreeing: Ints) -> None:
    for start in range(len(agreeing)):
        if agreeing[start] == _UNKNOWN:
            agreeing[start] = _compare(pattern, text, start)


@kernel
def _compare(pattern: Ints, text: Ints, start: int) -> int:
    """How many letters agree."""
    count = 0
    for letter in range(len(pattern)):
        count += text[np.uint64(start + letter)] == pattern[letter]
    return count
