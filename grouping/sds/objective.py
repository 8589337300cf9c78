"""A user's partial test, NumPy or compiled, as the loop's m-of-n `test` step."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import numba
import numpy as np

from grouping._jit import kernel
from grouping._options import as_count
from grouping._random import Stream, random_below
from grouping._typing import Array, Bools, Ints
from grouping.errors import InputError
from grouping.sds.loop import Swarm
from grouping.sds.space import Space, as_given

Test = Callable[..., Any]

_COMPILED_TESTS = 32  # how many users' tests keep their machine code for a later call


@dataclass(frozen=True)
class Objective:
    """The options of `search` that have these names."""

    test: Test
    parts: int
    m: int
    n: int
    args: tuple[Any, ...]

    def __post_init__(self) -> None:
        if not callable(self.test):
            raise InputError(f"test must be a function, not {type(self.test).__name__}")
        if not isinstance(self.args, tuple):
            raise InputError("args must be a tuple: write args=(value,) for one")
        as_count(self.parts, "parts")
        as_count(self.m, "m", most=as_count(self.n, "n"))

    def test_phase(self, space: Space, swarm: Swarm) -> Callable[[], None]:
        """A function that tests every agent of this swarm once."""
        hypotheses = as_given(space, swarm.hypotheses).view()
        hypotheses.flags.writeable = False  # the test must not move the agents
        phase = self._compiled_phase if numba.extending.is_jitted(self.test) else self._batch_phase
        return phase(hypotheses, swarm.active, swarm.stream)

    def _batch_phase(self, hypotheses: Array, active: Bools, stream: Stream) -> Callable[[], None]:
        parts = np.zeros(len(active), np.int64)
        draw_parts = _bound(_draw_parts, parts, int(self.parts), stream)

        def probe() -> Bools:
            draw_parts()
            passed = np.asarray(self.test(hypotheses, parts, *self.args))
            if passed.shape != parts.shape or passed.dtype.kind != "b":
                raise InputError(
                    f"test must return one bool for each of the {len(parts)} hypotheses that it is given, "
                    f"not {passed.dtype} of shape {passed.shape}"
                )
            return passed

        def phase() -> None:
            active[:] = probe() if self.n == 1 else sum(probe() for _ in range(self.n)) >= self.m

        return phase

    def _compiled_phase(self, hypotheses: Array, active: Bools, stream: Stream) -> Callable[[], None]:
        counts = int(self.parts), int(self.m), int(self.n)
        try:
            return _bound(_compile_phase(self.test), hypotheses, active, stream, *counts, self.args)
        except (numba.TypingError, ValueError) as error:
            raise InputError(
                "a compiled test must take one hypothesis, one part and args, and return one bool: "
                "numba cannot compile this one so"
            ) from error


def _bound(compiled: Any, *arguments: Any) -> Callable[[], None]:
    """A compiled call whose types are looked up now, and not again in every iteration."""
    return partial(compiled.compile(tuple(map(numba.typeof, arguments))), *arguments)


@kernel
def _draw_parts(parts: Ints, count: int, stream: Stream) -> None:
    for agent in range(len(parts)):
        parts[agent] = random_below(stream, count)


@lru_cache(_COMPILED_TESTS)
def _compile_phase(test: Test) -> Any:
    @numba.njit(nogil=True)  # not a `kernel`: code that holds a user's function cannot be kept on disk
    def phase(
        hypotheses: Array, active: Bools, stream: Stream, parts: int, m: int, n: int, args: Any
    ) -> None:
        if n == 1:  # the usual test is faster without the inner loop
            for agent in range(len(active)):
                active[agent] = _only_bool(test(hypotheses[agent], random_below(stream, parts), *args))
            return
        for agent in range(len(active)):
            passed = 0
            for _ in range(n):
                passed += _only_bool(test(hypotheses[agent], random_below(stream, parts), *args))
            active[agent] = passed >= m

    return phase


@numba.extending.intrinsic
def _only_bool(typing_context: Any, value: Any) -> Any:
    """Pass a bool through, and refuse to compile for a score, which would count as True unless 0."""
    if isinstance(value, numba.types.Boolean):
        return value(value), lambda context, builder, signature, arguments: arguments[0]
    return None
