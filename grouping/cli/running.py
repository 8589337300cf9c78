"""Carrying a job over all of a command's inputs: work, write, print."""

import argparse
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from grouping.batch import attempt, with_progress
from grouping.cli.job import Job, Product, produce
from grouping.cli.outputs import Outputs, Targets
from grouping.cli.process import DONE, FAILED, NOTHING_FOUND, beside_progress, printable, say
from grouping.cli.streams import Streams, streaming
from grouping.cli.workers import working
from grouping.errors import InputError
from grouping.io.folders import IMAGE_ENDINGS, find_images
from grouping.io.video import VIDEO_ENDINGS, is_video


class _AllFailedError(Exception):
    """Leaves `streaming` early, so that no empty file replaces an earlier result."""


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
    failed = found = 0
    with suppress(_AllFailedError), streaming(outputs.joined, args.json) as streams:
        formats = streams.formats | set(outputs.targets(stills[0]).values() if stills else ())
        task = partial(produce, job, formats, with_table=len(files) == 1)
        store = partial(_store, outputs, streams.formats)
        with working(task, store, stills, args.jobs, args.scheduler) as outcomes:
            for file in with_progress(todo, len(todo), "file"):
                if follow_video and is_video(file):
                    outcome = attempt(partial(follow_video, file, outputs.targets(file), streams), file)
                else:
                    outcome = next(outcomes)
                    if not outcome.error:
                        streams.add(outcome.result.encoded)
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
        raise InputError(
            f"{', '.join(map(str, args.inputs))}: no pictures there (earlier results do not count)"
        )
    return files


def _store(outputs: Outputs, streamed: set[str], file: Path, product: Product) -> Product:
    """Write the input's own files, and return the product without what only they needed."""
    for number, crop in enumerate(product.crops, start=1):
        outputs.write(outputs.crop_path(file, number), crop)
    # JSON first: it says whose results these are, should the run be cut off.
    for path, name in sorted(outputs.targets(file).items(), key=lambda target: target[1] != "json"):
        outputs.write(path, product.encoded[name])
    return product._replace(encoded={name: product.encoded[name] for name in streamed}, crops=())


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
