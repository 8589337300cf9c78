"""Where a command's files are worked on: here, in worker processes, or on a Dask cluster."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import cv2

from grouping.batch import Outcome, Task, attempt, core_count, outcomes_in_order, run_task
from grouping.cli.process import ending_with
from grouping.errors import InputError
from grouping.io.images import STANDARD_INPUT

CONNECT_SECONDS = 10
WORKER_WAIT_SECONDS = 60

Store = Callable[[Path, Any], Any]  # writes a file's result, and returns what is left of it


@contextmanager
def working(
    task: Task, store: Store, files: Sequence[Path], jobs: int | None, scheduler: str | None
) -> Iterator[Iterator[Outcome]]:
    """Yield the outcomes of the task and then `store` for the files, in order. A cluster only reads."""
    cores = jobs or core_count()
    cv2.setNumThreads(cores)
    work, keep = partial(run_task, task, Path.cwd()), partial(_stored, store)
    piped = Path(STANDARD_INPUT) in files  # only this process can read it
    if scheduler and not piped:
        with _cluster(scheduler) as client:
            executor = client.get_executor(pure=False)
            outcomes = outcomes_in_order(task, files, executor, jobs or sum(client.nthreads().values()))
            yield map(keep, outcomes)
    elif min(cores, len(files)) > 1 and not piped:
        from grouping.cli.pool import Pool, Steps

        pool = Pool(Steps(work, keep), min(cores, len(files)), threads=max(1, cores // len(files)))
        with ending_with(pool.close):
            pool.start()
            yield pool.outcomes(files)
    else:
        yield (keep(work(file)) for file in files)


def _stored(store: Store, outcome: Outcome) -> Outcome:
    return outcome if outcome.error else attempt(partial(store, outcome.path, outcome.result), outcome.path)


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
