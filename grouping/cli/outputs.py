"""Which files a run writes, named so that none replaces an input or another input's result."""

import argparse
import itertools
import json
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from grouping.errors import InputError, OutputError
from grouping.export.formats import ENDINGS, WRITERS, format_of
from grouping.io.files import write_bytes
from grouping.io.images import STANDARD_INPUT, is_drawing
from grouping.io.video import CODECS, is_video

RESULTS_FOLDER = Path("results")
JOINED_FORMATS = ("csv", "jsonl")  # one such file can hold the results of many inputs
VIDEO_FORMATS = tuple(ending.removeprefix(".") for ending in CODECS)
_NAME_WITHIN = 8192  # characters from a JSON result's start

Targets = dict[Path, str]  # each file to write, and its format


class Outputs:
    """The plan for one run.

    Attributes
    ----------
    folders : list of Path
        Each gets its own files for every input.
    joined : Targets
        The files that gather the rows or lines of all inputs.
    """

    def __init__(
        self, args: argparse.Namespace, files: Sequence[Path], word: str, also_read: Sequence[Path]
    ) -> None:
        several = len(args.inputs) > 1 or args.inputs[0].is_dir()
        self._word, self._crops = word, getattr(args, "crops", None)
        self._inputs = _identities([*files, *also_read])
        self._formats = _folder_formats(args.formats, files)
        self.folders, named = _sorted_out(args.output)
        if not args.output and not args.json:
            self.folders = [RESULTS_FOLDER if several else Path()]
        if args.formats and not self.folders:
            raise InputError("--formats says what a folder gets: add -o FOLDER")
        self.joined = {path: name for path, name in named.items() if name in JOINED_FORMATS}
        self._single = {path: name for path, name in named.items() if name not in JOINED_FORMATS}
        self._single |= {args.animate: "gif"} if args.animate else {}
        self._check_named(files, several, args.skip_existing)

        self._taken = {_key(path) for path in (*self.joined, *self._single)}
        self._stems: dict[Path, Path] = {}
        relative = _relative_names(args.inputs, files)
        sharing = Counter(str(name.with_suffix("")).casefold() for name in relative.values())
        for file, name in relative.items():
            shared = sharing[str(name.with_suffix("")).casefold()] > 1
            self._stems[file] = next(
                stem for stem in _stems(name, shared, args.page) if self._claim(file, stem)
            )

    def targets(self, file: Path) -> Targets:
        """The files that are this input's alone."""
        return self._in_folders(file, self._stems[file]) | self._single

    def is_done(self, file: Path) -> bool:
        targets = self.targets(file)
        return bool(targets) and all(path.is_file() for path in targets)

    def crop_path(self, file: Path, number: int) -> Path:
        return Path(self._crops or "") / f"{self._stems[file]}.match-{number}.png"

    def write(self, path: Path, content: bytes) -> None:
        _refuse_input(path, self._inputs)
        write_bytes(path, content)

    def _check_named(self, files: Sequence[Path], several: bool, resuming: bool) -> None:
        for path in (*self.joined, *self._single):
            _refuse_input(path, self._inputs)
        for path, name in self._single.items():
            if several:
                raise InputError(f"{path} holds one input's result: for several, use -o FOLDER and --formats")
            if is_video(files[0]) != (name in VIDEO_FORMATS) and name != "json":
                source = "a video" if is_video(files[0]) else "an image"
                raise InputError(f"{path}: {source} gives no such file")
        if resuming and self.joined:
            raise InputError(
                f"--skip-existing would leave the skipped inputs out of {next(iter(self.joined))}"
            )

    def _in_folders(self, file: Path, stem: Path) -> Targets:
        if is_video(file):
            formats = ["jsonl" if name == "json" else name for name in self._formats]
            formats = [name for name in formats if name in (*JOINED_FORMATS, *VIDEO_FORMATS)] or ["jsonl"]
        else:
            formats = [name for name in self._formats if name in WRITERS]
        return {folder / f"{stem}.{self._word}.{name}": name for folder in self.folders for name in formats}

    def _claim(self, file: Path, stem: Path) -> bool:
        """Reserve this stem for the file's results, unless that would replace something of another's."""
        targets = self._in_folders(file, stem)
        keys = {_key(path) for path in (*targets, stem)}
        records = [
            folder / f"{stem}.{self._word}.{name}" for folder in self.folders for name in ("json", "jsonl")
        ]
        pictures = [path for path, name in targets.items() if name.endswith(("png", "jpg", "jpeg"))]
        if (
            keys & self._taken
            or any(_identity(path) in self._inputs for path in targets)
            or any(_describes_another(record, file) for record in records)
            or any(path.is_file() and not is_drawing(path) for path in pictures)
        ):
            return False
        self._taken |= keys
        return True


def stored_file_target(names: Sequence[str | Path], inputs: Sequence[Path]) -> Path:
    """Where to write a model or a template, checked before the work begins."""
    if len(names) != 1 or Path(names[0]).suffix.lower() != ".npz":
        raise InputError("name one .npz file to write, as in -o mine.npz or --save-template part.npz")
    _refuse_input(Path(names[0]), _identities(inputs))
    return Path(names[0])


def _folder_formats(given: str | None, files: Sequence[Path]) -> list[str]:
    formats = [name.strip().lower().lstrip(".") for name in (given or "png,json").split(",")]
    for name in set(formats) - {*WRITERS, *VIDEO_FORMATS}:
        raise InputError(f"--formats: unknown format {name!r}; choose from {', '.join(WRITERS)}, mp4")
    if WRITERS.keys().isdisjoint(formats) and not all(map(is_video, files)):
        raise InputError(f"--formats {given} is only for videos; add a format for the images")
    return formats


def _identities(paths: Sequence[Path]) -> set[tuple[int, int]]:
    """What tells these files apart from all others, under any of their names."""
    return {identity for path in paths if (identity := _identity(path))}


def _refuse_input(path: Path, inputs: set[tuple[int, int]]) -> None:
    if _identity(path) in inputs:
        raise OutputError(f"{path} is an input, and will not be replaced")


def _sorted_out(names: Sequence[str]) -> tuple[list[Path], Targets]:
    """The folders and the files among the values of -o."""
    folders: list[Path] = []
    files: Targets = {}
    for name in names:
        path = Path(name)
        if name == "-" or path.is_char_device() or path.is_fifo():
            raise InputError(f"-o names a file or a folder, not {name}; --json prints the result")
        if name.endswith(("/", os.sep)) or path.is_dir() or not path.suffix[1:2].isalpha():
            folders.append(path)
        elif format_name := path.suffix.lower()[1:] if path.suffix.lower() in CODECS else format_of(path):
            files[path] = format_name
        else:
            raise InputError(f"{name}: end it in {ENDINGS}; in .mp4 for a video; or in / for a folder")
    return folders, files


def _relative_names(given: Sequence[Path], files: Sequence[Path]) -> dict[Path, Path]:
    """Each file's path below the folder that holds all that was given."""
    absolute = {path: Path(os.path.abspath(path)) for path in (*given, *files)}  # noqa: PTH100 (keeps links' names)
    root = os.path.commonpath([absolute[path] if path.is_dir() else absolute[path].parent for path in given])
    names = {file: absolute[file].relative_to(root) for file in files}
    return {
        file: name if name.name not in (STANDARD_INPUT, "") else Path("stdin") for file, name in names.items()
    }


def _stems(name: Path, shared: bool, page: int) -> Iterator[Path]:
    """Names to try for one input's results: ``x``, then ``x.png``, then ``x.png-2`` and so on."""
    tail = f".page{page}" if page > 1 else ""
    if not shared:
        yield Path(f"{name.with_suffix('')}{tail}")
    yield Path(f"{name}{tail}")
    yield from (Path(f"{name}-{number}{tail}") for number in itertools.count(2))


def _describes_another(record: Path, file: Path) -> bool:
    """Whether an earlier run wrote this JSON result for a different input."""
    with suppress(OSError, ValueError, IndexError), record.open(encoding="ascii") as text:
        name = json.JSONDecoder().raw_decode(text.read(_NAME_WITHIN).split('"image":', 1)[1])[0]
        return name != str(file) and _identity(Path(str(name))) != _identity(file)
    return False


def _identity(path: Path) -> tuple[int, int] | None:
    with suppress(OSError):
        status = path.stat()
        return status.st_dev, status.st_ino
    return None


def _key(path: Path) -> str:
    """Equal for names that are one file on a disk that ignores case."""
    return os.path.abspath(path).casefold()  # noqa: PTH100
