"""Carrying a job over all of a command's inputs: work, write, print."""

import argparse
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, Protocol

from grouping._picture import Picture, as_picture
from grouping._typing import Array
from grouping.batch import Outcome, attempt, outcomes_in_order, with_progress
from grouping.cli import summaries
from grouping.cli.outputs import Outputs, Targets
from grouping.cli.process import DONE, FAILED, NOTHING_FOUND, beside_progress, printable, quiet_codecs, say
from grouping.cli.workers import workers
from grouping.errors import InputError
from grouping.export.formats import WRITERS
from grouping.export.pictures import to_gif
from grouping.export.report import Report
from grouping.export.tables import csv_header, csv_rows
from grouping.io.files import replacing
from grouping.io.folders import IMAGE_ENDINGS, find_images
from grouping.io.images import STANDARD_INPUT, read_page
from grouping.io.video import VIDEO_ENDINGS, is_video


class Source(NamedTuple):
    """One input, read."""

    image: Array
    picture: Picture
    context: dict[str, Any]  # the page, if the file has several


class Finding(NamedTuple):
    report: Report
    history: Sequence[Any] = ()  # for --animate
    explanation: str = ""  # for --explain
    crops: Sequence[bytes] = ()


class Job(Protocol):
    """What a command does to one input. It is pickled, to be sent to workers."""

    word: str  # in the names of its outputs: NAME.word.png

    def analyse(self, file: Path, folder: Path) -> Finding: ...


class Product(NamedTuple):
    """All that one input gives, encoded by a worker so that the main process only writes and prints."""

    encoded: dict[str, bytes]  # by format
    crops: Sequence[bytes]
    found: int
    text: str  # the table or the line for a person to read
    notes: Sequence[str]  # for standard error


class _AllFailedError(Exception):
    """Leaves `streaming` early, so that no empty file replaces an earlier result."""


class Streams:
    """The files, and standard output, to which every input or frame adds its lines."""

    def __init__(self, files: Sequence[tuple[BinaryIO, str]], json_to_stdout: bool) -> None:
        self._files = [*files, *[(sys.stdout.buffer, "jsonl")] * json_to_stdout]
        self._headed: dict[BinaryIO, bytes] = {}

    @property
    def formats(self) -> set[str]:
        return {
            part for _, name in self._files for part in (("header", "rows") if name == "csv" else ("json",))
        }

    def add(self, encoded: dict[str, bytes]) -> None:
        with beside_progress():
            for file, name in self._files:
                if name == "csv" and file not in self._headed:
                    file.write(self._headed.setdefault(file, encoded["header"]))
                if name == "csv" and self._headed[file] != encoded["header"]:
                    raise InputError("images and videos have different columns: give each kind its own CSV")
                file.write(encoded["rows" if name == "csv" else "json"])
            sys.stdout.flush()


@contextmanager
def streaming(targets: Targets, json_to_stdout: bool = False) -> Iterator[Streams]:
    """Each file appears whole when the block ends well."""
    with ExitStack() as stack:
        drafts = [(stack.enter_context(replacing(path)), name) for path, name in targets.items()]
        yield Streams(
            [(stack.enter_context(draft.open("wb")), name) for draft, name in drafts], json_to_stdout
        )


def read_source(file: Path, folder: Path, page: int) -> Source:
    with quiet_codecs():
        image, pages = read_page(STANDARD_INPUT if str(file) == STANDARD_INPUT else folder / file, page)
    return Source(image, as_picture(image), {"page": page, "pages": pages} if pages > 1 else {})


def encode(report: Report, formats: set[str]) -> dict[str, bytes]:
    writers = WRITERS | {"header": csv_header, "rows": csv_rows}
    return {name: writers[name](report) for name in formats}


def run_job(
    name: str,
    job: Job,
    args: argparse.Namespace,
    also_read: Sequence[Path],
    follow_video: Callable[[Path, Targets, Streams], Product] | None = None,
) -> int:
    """Returns the exit status. `also_read` are templates, masks and models, which must not be replaced."""
    files = _input_files(args, with_videos=follow_video is not None)
    outputs = Outputs(args, files, job.word, also_read)
    todo = [file for file in files if not (args.skip_existing and outputs.is_done(file))]
    stills = [file for file in todo if not (follow_video and is_video(file))]
    piped = Path(STANDARD_INPUT) in stills  # only this process can read it
    failed = found = 0
    with (
        suppress(_AllFailedError),
        workers(1 if piped else len(stills), args.jobs, None if piped else args.scheduler) as (
            executor,
            jobs,
        ),
        streaming(outputs.joined, args.json) as streams,
    ):
        formats = streams.formats | {name for file in stills[:1] for name in outputs.targets(file).values()}
        outcomes = outcomes_in_order(partial(_produce, job, formats, len(files) == 1), stills, executor, jobs)
        for file in with_progress(todo, len(todo), "file"):
            if follow_video and is_video(file):
                outcome = attempt(
                    lambda video, _: follow_video(video, outputs.targets(video), streams), file, Path()
                )
            else:
                outcome = _stored(next(outcomes), outputs, streams)
            if outcome.error:
                say(f"{name}: {outcome.error}")
                failed += 1
            else:
                _show(outcome.result, quiet=args.json)
                found += outcome.result.found
        if failed == len(todo) > 0:
            raise _AllFailedError
    if not args.json and (failed < len(todo) or not todo):
        print(printable(_closing_line(outputs, files, len(todo), failed)))
    return FAILED if failed else NOTHING_FOUND if todo and not found and job.word != "contours" else DONE


def _input_files(args: argparse.Namespace, with_videos: bool) -> list[Path]:
    endings = IMAGE_ENDINGS | VIDEO_ENDINGS if with_videos else IMAGE_ENDINGS
    crops = getattr(args, "crops", None)
    files = find_images(args.inputs, endings=endings, skip=[crops] if crops else [])
    if len(files) > 1:  # an annotated video carries no mark, so is known by its name
        files = [file for file in files if not (is_video(file) and file.stem.endswith(".matches"))]
    if not files:
        raise InputError(f"{', '.join(map(str, args.inputs))}: no pictures there, other than earlier results")
    return files


def _produce(job: Job, formats: set[str], alone: bool, file: Path, folder: Path) -> Product:
    report, history, explanation, crops = job.analyse(file, folder)
    encoded = encode(report, formats - {"gif"}) | (
        {"gif": to_gif(report, history)} if "gif" in formats else {}
    )
    notes = explanation.splitlines()
    if "pages" in report.context:
        notes.append("{}: used page {page} of {pages}; --page chooses another".format(file, **report.context))
    text = summaries.table(report) if alone else summaries.headline(report)
    return Product(encoded, crops, len(report.items), text, notes)


def _stored(outcome: Outcome, outputs: Outputs, streams: Streams) -> Outcome:
    def write(file: Path, _: Path) -> Product:
        for number, crop in enumerate(outcome.result.crops, start=1):
            outputs.write(outputs.crop_path(file, number), crop)
        # JSON first: it says whose results these are, should the run be cut off.
        for path, name in sorted(outputs.targets(file).items(), key=lambda target: target[1] != "json"):
            outputs.write(path, outcome.result.encoded[name])
        return outcome.result

    written = outcome if outcome.error else attempt(write, outcome.path, Path())
    if not written.error:
        streams.add(outcome.result.encoded)
    return written


def _show(product: Product, quiet: bool) -> None:
    if not quiet:
        with beside_progress():
            print(product.text, flush=True)
    for note in product.notes:
        say(note)


def _closing_line(outputs: Outputs, files: Sequence[Path], tried: int, failed: int) -> str:
    if len(files) == 1 and tried:
        return f"Wrote {', '.join(map(str, [*outputs.targets(files[0]), *outputs.joined]))}"
    counts = {"done": tried - failed, "failed": failed, "already done": len(files) - tried}
    places = ", ".join(map(str, [*outputs.folders, *outputs.joined]))
    tally = ", ".join(f"{count} {state}" for state, count in counts.items() if count)
    return f"{tally}. Results are in {places}"
