"""Running kernels on several cores. ``cv2.setNumThreads`` sets how many, for OpenCV and for us alike."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

import cv2

Item = TypeVar("Item")
Result = TypeVar("Result")


class _ThreadState(threading.local):
    alone = False


_this_thread = _ThreadState()


def thread_count() -> int:
    return 1 if _this_thread.alone else max(1, cv2.getNumThreads())


def work_alone() -> None:
    """Keep the calling thread's work to itself from now on, as when each core has a picture of its own."""
    _this_thread.alone = True


def map_threads(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """``[function(item) for item in items]``, shared between the caller's thread and a pool.

    How work is cut into items must not change the result, or must not depend on `thread_count`.
    """
    if len(items) < 2 or (helpers := min(thread_count(), len(items)) - 1) < 1:
        return [function(item) for item in items]
    results: dict[int, Result] = {}
    waiting = iter(list(enumerate(items)))

    def work() -> None:
        for index, item in waiting:
            results[index] = function(item)

    started = [_pool().submit(work) for _ in range(helpers)]
    try:
        work()
    finally:
        for _ in waiting:  # after an error, leave the helpers nothing more to start
            pass
        # A helper still queued behind other calls is not waited for, so nested calls cannot deadlock.
        for helper in started:
            if not helper.cancel():
                helper.result()
    return [results[index] for index in range(len(items))]


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(thread_name_prefix="grouping")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # threads do not survive a fork
