"""Ways to share work between the threads. None of them may change a result."""

from collections.abc import Callable
from typing import Any, TypeVar

from grouping._threads import map_threads, thread_count

First = TypeVar("First")
Second = TypeVar("Second")
Work = Callable[[int, int], object]  # does the items from `first` up to `stop`

_CHUNK = 2048  # rows of features, which stay in the cache between being made and being read
_FEWEST_SHARED = 1 << 15  # points; work on fewer is done before another thread has woken


def in_chunks(count: int, work: Work, size: int = _CHUNK) -> None:
    map_threads(lambda first: work(first, min(first + size, count)), range(0, count, size))


def in_shares(points: int, work: Work) -> None:
    """In one chunk for each thread."""
    in_chunks(points, work, max(_FEWEST_SHARED, -(-points // thread_count())))


def side_by_side(points: int, one: Callable[[], First], other: Callable[[], Second]) -> tuple[First, Second]:
    """The results of two jobs, whose sizes go with so many points."""
    if points < _FEWEST_SHARED:
        return one(), other()
    jobs: list[Callable[[], Any]] = [one, other]
    first, second = map_threads(lambda job: job(), jobs)
    return first, second
