"""Where a command's files are worked on: here, in worker processes, or on a Dask cluster."""

import logging
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import cv2

from grouping.batch import Outcome, Task, attempt, core_count, outcomes_in_order
from grouping.cli.process import FAILED, set_up_process, shared_notice
from grouping.errors import InputError
from grouping.io.images import STANDARD_INPUT

CONNECT_SECONDS = 10
WORKER_WAIT_SECONDS = 60

Store = Callable[[Path, Any], Any]  # writes a file's result, and returns what is left of it

_own_task: Task  # in a worker process


@contextmanager
def working(
    task: Task, store: Store, files: Sequence[Path], jobs: int | None, scheduler: str | None
) -> Iterator[Iterator[Outcome]]:
    """Yield the outcomes of the task and then `store` for the files, in order. A cluster only reads."""
    cores = jobs or core_count()
    cv2.setNumThreads(cores)
    piped = Path(STANDARD_INPUT) in files  # only this process can read it
    if scheduler and not piped:
        with _cluster(scheduler) as client:
            executor = client.get_executor(pure=False)
            outcomes = outcomes_in_order(task, files, executor, jobs or sum(client.nthreads().values()))
            yield (_stored(outcome, store) for outcome in outcomes)
    elif min(cores, len(files)) > 1 and not piped:
        both = partial(_run_and_store, task, store)
        with _Processes(both, min(cores, len(files)), threads=max(1, cores // len(files))) as executor:
            yield outcomes_in_order(_run_own_task, files, executor, cores)
    else:
        yield (_stored(outcome, store) for outcome in outcomes_in_order(task, files, None, 1))


def _run_and_store(task: Task, store: Store, file: Path, folder: Path) -> Any:
    """In a worker. SIGTERM ends it at once, even inside a kernel, unless that would leave half a file."""
    result, ended = task(file, folder), []
    signal.signal(signal.SIGTERM, lambda number, _: ended.append(number))
    try:
        return store(file, result)
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        if ended:
            os._exit(FAILED)


def _stored(outcome: Outcome, store: Store) -> Outcome:
    return outcome if outcome.error else attempt(partial(store, outcome.path, outcome.result), outcome.path)


class _Processes(Executor):
    """Worker processes that are replaced if one dies. Threads would wait for the GIL to write JSON.

    Each is given the task once, so that it keeps what a template or a model prepares on first use.
    """

    def __init__(self, task: Task, count: int, threads: int) -> None:
        import multiprocessing

        # A fork spares each worker the imports. It is safe on Linux once OpenCV's threads have ended.
        cv2.setNumThreads(1)
        self._context: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
        self._count, self._setup = count, (task, threads, shared_notice(self._context.Lock()))
        self._start()

    def submit(self, *call: Any, **options: Any) -> Future[Any]:
        try:
            return self._pool.submit(*call, **options)
        except BrokenExecutor:
            self.shutdown()
            self._start()
            return self._pool.submit(*call, **options)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = True) -> None:
        for worker in self._context.active_children():
            worker.terminate()
        self._pool.shutdown(wait, cancel_futures=cancel_futures)

    def _start(self) -> None:
        from concurrent.futures import ProcessPoolExecutor

        self._pool = ProcessPoolExecutor(self._count, self._context, _start_worker, self._setup)
        # Workers inherit deafness to Ctrl-C if they start now, and so print no traceback of their own.
        handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
        for _ in range(self._count):
            self._pool.submit(int)
        signal.signal(signal.SIGINT, handler)


def _run_own_task(file: Path, folder: Path) -> Any:
    return _own_task(file, folder)


def _start_worker(task: Task, threads: int, notice_token: Any) -> None:
    from multiprocessing import parent_process

    def end_with_parent() -> None:
        parent_process().join()  # type: ignore[union-attr]
        os.kill(os.getpid(), signal.SIGTERM)

    global _own_task
    _own_task = task
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=end_with_parent, daemon=True).start()
    set_up_process(notice_token)
    cv2.setNumThreads(threads)


@contextmanager
def _cluster(address: str) -> Iterator[Any]:
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError(
            '--scheduler needs Dask: install the extra, as in pip install ".[cluster]"'
        ) from error
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    try:
        client = Client(address, timeout=CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(f"{address}: no Dask scheduler answers there") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=WORKER_WAIT_SECONDS)
        except TimeoutError as error:
            raise InputError(f"{address}: the cluster has no worker") from error
        yield client
