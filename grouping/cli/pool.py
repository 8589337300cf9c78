"""Worker processes that may die, or be ended, at any moment.

Each has a pipe of its own, which closes with it. `ProcessPoolExecutor` shares one pipe between its workers,
and waits for ever if one dies in the middle of a result. Threads would wait for the GIL to write JSON.
"""

import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any, NamedTuple, NoReturn, cast

import cv2

from grouping.batch import TASKS_PER_JOB, Outcome, worker_died
from grouping.cli.process import DONE, ENDING_SIGNALS, ignore_ending_signals, set_up_process, shared_notice

# A fork spares each worker the imports. It is safe on Linux once OpenCV's threads have ended.
_CONTEXT: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")


class Steps(NamedTuple):
    """What a worker does with each file. Only `work` can be cut off."""

    work: Callable[[Path], Outcome]
    store: Callable[[Outcome], Outcome]


class Pool:
    """Each worker is given the steps once, so it keeps what a template or a model prepares on first use."""

    def __init__(self, steps: Steps, count: int, threads: int) -> None:
        cv2.setNumThreads(1)
        self._lifeline = _CONTEXT.Pipe(duplex=False)  # workers end when it closes, as it does if we die
        self._setup = (steps, threads, self._lifeline, shared_notice(_CONTEXT.Lock()))
        self._count = count
        self._workers: dict[Connection, Any] = {}
        self._idle: list[Connection] = []
        self._busy: dict[Connection, int] = {}  # with the number of the file in hand
        self._finished: dict[int, Outcome | None] = {}  # None if the worker died

    def start(self) -> None:
        """Now, while this process has no other thread to hold a lock across the fork."""
        self._idle = [self._start_worker() for _ in range(self._count)]

    def outcomes(self, files: Sequence[Path]) -> Iterator[Outcome]:
        waiting = deque(range(len(files)))
        for turn, file in enumerate(files):
            while True:
                while waiting and self._has_room(waiting[0] - turn):
                    self._hand_out(waiting[0], files[waiting.popleft()])
                if turn in self._finished:
                    break
                self._collect()
            yield self._finished.pop(turn) or self._try_alone(turn, file) or worker_died(file)

    def close(self) -> None:
        for end in self._lifeline:
            end.close()
        for pipe in list(self._workers):
            self._bury(pipe)

    def _has_room(self, places_ahead: int) -> bool:
        return len(self._busy) < self._count and places_ahead < TASKS_PER_JOB * self._count

    def _try_alone(self, number: int, file: Path) -> Outcome | None:
        """The memory that ran out may be enough for one file at a time."""
        while self._busy:
            self._collect()
        for pipe in _ready(self._idle, timeout=0):  # only death makes an idle worker speak
            self._idle.remove(pipe)
            self._bury(pipe)
        self._hand_out(number, file)
        self._collect()
        return self._finished.pop(number)

    def _hand_out(self, number: int, file: Path) -> None:
        pipe = self._idle.pop() if self._idle else self._start_worker()
        self._busy[pipe] = number
        with suppress(OSError):  # it died while idle, as `_collect` will find
            pipe.send(file)

    def _collect(self) -> None:
        """Wait for at least one busy worker to answer or to die."""
        for pipe in _ready(self._busy):
            number = self._busy.pop(pipe)
            try:
                self._finished[number] = pipe.recv()
                self._idle.append(pipe)
            except (EOFError, OSError):
                self._finished[number] = None
                self._bury(pipe)

    def _start_worker(self) -> Connection:
        ours, theirs = _CONTEXT.Pipe()
        with theirs, _ending_signals_held():
            worker = _CONTEXT.Process(target=_serve, args=(theirs, *self._setup))
            worker.start()
            self._workers[ours] = worker
        return ours

    def _bury(self, pipe: Connection) -> None:
        self._workers[pipe].join()
        del self._workers[pipe]
        pipe.close()


def _ready(pipes: Iterable[Connection], timeout: float | None = None) -> list[Connection]:
    return cast(list[Connection], wait(pipes, timeout))


@contextmanager
def _ending_signals_held() -> Iterator[None]:
    """Ours wait until the block ends. A process started within never gets any, so prints no traceback."""
    if sys.platform == "win32":
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, ENDING_SIGNALS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _serve(
    pipe: Connection, steps: Steps, threads: int, lifeline: tuple[Connection, Connection], notice_token: Any
) -> NoReturn:
    """A worker's life. It ends with the lifeline, even inside a kernel, but not while it stores."""
    watched, held = lifeline
    storing = threading.Lock()

    def end_with_lifeline() -> None:
        wait([watched])
        with storing:
            os._exit(DONE)

    held.close()
    ignore_ending_signals()
    threading.Thread(target=end_with_lifeline, daemon=True).start()
    set_up_process(notice_token)
    cv2.setNumThreads(threads)
    with suppress(EOFError, OSError, MemoryError):  # the command has died, or will report that we have
        while True:
            outcome = steps.work(pipe.recv())
            with storing:
                outcome = steps.store(outcome)
            pipe.send(outcome)
    os._exit(DONE)
