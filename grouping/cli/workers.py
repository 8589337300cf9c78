"""Where a command's files are worked on: here, in worker processes, or on a Dask cluster."""

import logging
import os
import signal
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from typing import Any

import cv2

from grouping.batch import core_count
from grouping.cli.process import FAILED, set_up_process, shared_notice
from grouping.errors import InputError

CONNECT_SECONDS = 10
WORKER_WAIT_SECONDS = 60


@contextmanager
def workers(files: int, jobs: int | None, scheduler: str | None) -> Iterator[tuple[Executor | None, int]]:
    """Yield an executor, or None to work in this process; and how many tasks it runs at once."""
    cores = jobs or core_count()
    cv2.setNumThreads(cores)
    if scheduler:
        with _cluster(scheduler) as client:
            yield client.get_executor(pure=False), jobs or sum(client.nthreads().values())
    elif min(cores, files) > 1:
        with _processes(min(cores, files), threads=max(1, cores // files)) as pool:
            yield pool, cores
    else:
        yield None, 1


@contextmanager
def _processes(count: int, threads: int) -> Iterator[Executor]:
    """Processes, because writing JSON and tables holds the GIL. They write no file, so may be killed."""
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    # A fork spares each worker the imports. It is safe on Linux once OpenCV's threads have ended.
    cv2.setNumThreads(1)
    context: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    pool = ProcessPoolExecutor(count, context, _start_worker, (threads, shared_notice(context.Lock())))
    try:
        # Workers inherit deafness to Ctrl-C if they start now, and so print no traceback of their own.
        handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
        for _ in range(count):
            pool.submit(int)
        signal.signal(signal.SIGINT, handler)
        yield pool
    finally:
        for worker in multiprocessing.active_children():
            worker.kill()
        pool.shutdown(cancel_futures=True)


def _start_worker(threads: int, notice_token: Any) -> None:
    from multiprocessing import parent_process

    def end_with_parent() -> None:
        parent_process().join()  # type: ignore[union-attr]
        os._exit(FAILED)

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
