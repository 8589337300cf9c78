"""Many files, on many cores or machines, in order."""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from grouping._options import as_count
from grouping._threads import thread_count, work_alone
from grouping._typing import Array, FilePath
from grouping.errors import InputError, describe
from grouping.io.folders import find_images
from grouping.io.images import read_image

Item = TypeVar("Item")
Task = Callable[[Path, Path], Any]  # takes a file, and the folder that its path is relative to

TASKS_PER_JOB = 4  # submitted ahead: enough to keep workers busy, few enough to bound memory


@dataclass(frozen=True)
class Outcome:
    """One file's `result`, or else its `error`: one line that names the file and the cause."""

    path: Path
    result: Any = None
    error: str | None = None

    def to_dict(self) -> dict[str, Any]:
        def plain(value: Any) -> Any:
            if isinstance(value, list):
                return [plain(item) for item in value]
            return value.to_dict() if hasattr(value, "to_dict") else value

        return {"path": str(self.path), "result": plain(self.result), "error": self.error}


def run_batch(
    function: Callable[[Array], Any],
    paths: FilePath | Iterable[FilePath],
    *,
    jobs: int | None = None,
    executor: Executor | None = None,
    progress: bool | None = None,
) -> Iterator[Outcome]:
    """Read each picture, call `function` on it, and yield the outcomes in order. One failure stops nothing.

    Parameters
    ----------
    function : callable
        Takes an image, such as `group_contours` or ``functools.partial(locate, template)``.
    paths : path or paths
        Files, and folders to search at any depth.
    jobs : int, optional
        How many files to work on at once. The default is one for each core of this machine.
    executor : concurrent.futures.Executor, optional
        Where to run; threads by default. For Dask, pass ``client.get_executor(pure=False)``.
    progress : bool, optional
        Whether to show a progress bar. By default it shows on a terminal.

    Examples
    --------
    >>> for outcome in run_batch(grouping.group_contours, ["images/coins.png", "missing.png"]):
    ...     print(outcome.path.name, outcome.error is None)
    coins.png True
    missing.png False
    """
    if not callable(function):
        raise InputError(f"the function comes first, and then the paths; not {type(function).__name__}")
    if not isinstance(executor, Executor | None):
        raise InputError(f"executor must be a concurrent.futures.Executor, not {executor!r}")
    workers = core_count() if jobs is None else as_count(jobs, "jobs")
    files = find_images([paths] if isinstance(paths, str | os.PathLike) else paths)

    def outcomes() -> Iterator[Outcome]:
        setup = work_alone if min(workers, len(files)) >= thread_count() else None
        with nullcontext(executor) if executor else ThreadPoolExecutor(workers, initializer=setup) as running:
            yield from outcomes_in_order(partial(_read_and_call, function), files, running, workers)

    return iter(with_progress(outcomes(), len(files), "file", progress))


def outcomes_in_order(task: Task, files: Sequence[Path], executor: Executor, jobs: int) -> Iterator[Outcome]:
    """Run the task for each file on the executor."""
    folder = Path.cwd()  # a worker elsewhere has its own
    waiting: deque[tuple[Path, Future[Outcome]]] = deque()
    try:
        for file in files:
            waiting.append((file, _submit(executor, partial(run_task, task, folder, file))))
            if len(waiting) >= TASKS_PER_JOB * jobs:
                yield _collect(*waiting.popleft())
        while waiting:
            yield _collect(*waiting.popleft())
    finally:
        for _, future in waiting:
            future.cancel()


def run_task(task: Task, folder: Path, file: Path) -> Outcome:
    return attempt(partial(task, file, folder), file, folder)


def worker_died(file: Path) -> Outcome:
    return _failure(file, "a worker process died; the system may have run out of memory")


def attempt(call: Callable[[], Any], file: Path, folder: Path = Path()) -> Outcome:
    """The call's result, or its error with the file's name before it, once."""
    try:
        return Outcome(file, call())
    except Exception as error:
        return _failure(file, describe(error).removeprefix(f"{folder / file}: "))


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def with_progress(
    items: Iterable[Item], total: int | None, unit: str, show: bool | None = None
) -> Iterable[Item]:
    if not (total != 1 and sys.stderr.isatty() if show is None else show):
        return items
    from tqdm import tqdm

    return tqdm(items, total=total, unit=unit, leave=False)


def _read_and_call(function: Callable[[Array], Any], file: Path, folder: Path) -> Any:
    return function(read_image(folder / file))


def _submit(executor: Executor, call: Callable[[], Outcome]) -> Future[Outcome]:
    try:
        return executor.submit(call)
    except BrokenExecutor as error:
        failed: Future[Outcome] = Future()
        failed.set_exception(error)
        return failed


def _collect(file: Path, future: Future[Outcome]) -> Outcome:
    try:
        return future.result()
    except BrokenExecutor:
        return worker_died(file)
    except Exception as error:  # the task could not be sent, or its result could not be sent back
        return _failure(file, describe(error))


def _failure(file: Path, cause: str) -> Outcome:
    return Outcome(file, error=f"{file}: {cause.removeprefix(f'{file}: ')}")
