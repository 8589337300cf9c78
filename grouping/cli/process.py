"""A command as a process: its start, its messages, and its ways to end."""

import gc
import importlib
import os
import re
import select
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from typing import Any, NoReturn

from grouping.errors import describe
from grouping.io.drafts import remove_drafts

DONE, NOTHING_FOUND, FAILED = 0, 1, 2
INTERRUPTED, PIPE_CLOSED = 130, 141  # as a shell reports SIGINT and SIGPIPE
ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM)

_KEPT_BYTES = 30 * 2**20  # just under the most that glibc adapts to
_CLEAR_LINE = b"\r\x1b[K"  # of its progress bar
_CONTROL_CHARACTERS = re.compile("[\0-\x1f\x7f-\x9f]")
_notice_token: Any = threading.Lock()  # whoever takes it says that we are compiling
_last_steps: list[Callable[[], None]] = [remove_drafts]  # of a command that is interrupted


def run_command(name: str, main: Callable[[Sequence[str]], int]) -> NoReturn:
    """Run `main` and exit. Every failure becomes one line."""
    set_up_process()
    for number in ENDING_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:  # as Ctrl-C is for a script's background job
            signal.signal(number, _end_at_once)
    try:
        status = main(sys.argv[1:])
        sys.stdout.flush()
    except BrokenPipeError:
        status = PIPE_CLOSED
    except Exception as error:
        say(f"{name}: {describe(error)}")
        status = FAILED
    if status > NOTHING_FOUND:
        with suppress(OSError):
            sys.stdout.flush()
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the flush at exit fails again
    gc.freeze()  # spares a last walk over numba's million objects
    sys.exit(status)


def _end_at_once(*_: object) -> NoReturn:
    """Raising `KeyboardInterrupt` would not do: the compiler's callbacks swallow it, and the run goes on."""
    try:
        ignore_ending_signals()
        for step in _last_steps:
            step()
        if os.isatty(2) and select.select([], [2], [], 0)[1]:  # a stalled terminal must not hold us
            os.write(2, _CLEAR_LINE)
    finally:
        os._exit(INTERRUPTED)


def ignore_ending_signals() -> None:
    for number in ENDING_SIGNALS:
        signal.signal(number, signal.SIG_IGN)


@contextmanager
def ending_with(step: Callable[[], None]) -> Iterator[None]:
    """Take this step when the block ends, even by a signal."""
    _last_steps.append(step)
    try:
        yield
    finally:
        step()
        _last_steps.remove(step)


def set_up_process(notice_token: Any = None) -> None:
    global _notice_token
    _notice_token = notice_token or _notice_token
    gc.set_threshold(200_000)  # loading numba would set off hundreds of collections that free nothing
    # Once glibc has freed so large a block, it stops returning each picture's memory to the system.
    bytes(_KEPT_BYTES)
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")  # silent
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin, and our matrices are tiny
    os.environ.setdefault("PYTHONWARNINGS", "ignore")  # for the process that frees our locks after a signal
    warnings.simplefilter("ignore")
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]


def shared_notice(token: Any) -> Any:
    """A lock for worker processes to use as their notice token, taken already if ours is."""
    if _notice_token.locked():
        token.acquire()
    return token


def printable(text: str) -> str:
    """With control characters escaped, so that a name can neither split a line nor drive a terminal."""
    return _CONTROL_CHARACTERS.sub(lambda found: repr(found[0])[1:-1], text)


def say(message: str) -> None:
    """One line on standard error."""
    with beside_progress():
        print(printable(message), file=sys.stderr, flush=True)


@contextmanager
def beside_progress() -> Iterator[None]:
    """Lift any progress bar off the terminal while printing."""
    if "tqdm" not in sys.modules:
        yield
        return
    with sys.modules["tqdm"].tqdm.external_write_mode():
        yield


@contextmanager
def progress_bar() -> Iterator[Callable[[int, int], None]]:
    """Yield a function that takes the work done and the total. Off a terminal it prints seldom."""
    from tqdm import tqdm

    style = "Training {percentage:3.0f}% |{bar}| {elapsed}<{remaining}"
    interval = 0.1 if sys.stderr.isatty() else 10  # seconds
    with ExitStack() as stack:

        @cache
        def bar() -> Any:  # made on first use, so that it does not stand before an error in the inputs
            return stack.enter_context(tqdm(total=1, bar_format=style, mininterval=interval))

        def advance(done: int, total: int) -> None:
            bar().total = total
            bar().update(done - bar().n)

        yield advance


@contextmanager
def quiet_codecs() -> Iterator[None]:
    """Drop what libpng and libjpeg print by themselves; our own error names the cause."""
    if threading.current_thread() is not threading.main_thread():  # a cluster's worker: not ours to change
        yield
        return
    sys.stderr.flush()
    real = os.dup(2)
    try:
        with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(real, 2)
        os.close(real)


@cache
def start_compiler() -> None:
    """Load numba, and from now on say so when it first has to compile."""
    from numba.core import event

    # This module would load scipy.linalg, an eighth of a short run, to learn of a BLAS that no kernel calls.
    if (blas := "scipy.linalg.cython_blas") not in sys.modules:
        sys.modules[blas] = None  # type: ignore[assignment]
        try:
            importlib.import_module("numba.np.arraymath")
        finally:
            del sys.modules[blas]

    class Notice(event.Listener):
        def on_start(self, _: Any) -> None:
            if _notice_token.acquire(False):
                say("First run: compiling for this machine. It takes up to a minute, and is done once.")

        def on_end(self, _: Any) -> None:
            pass

    event.register("numba:compile", Notice())
