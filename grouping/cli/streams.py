"""The outputs that grow a line at a time: gathered CSV and JSON lines, and standard output."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import BinaryIO

from grouping._threads import map_threads
from grouping.cli.outputs import Targets
from grouping.cli.process import beside_progress
from grouping.errors import InputError
from grouping.export.formats import WRITERS
from grouping.export.report import Report
from grouping.export.tables import csv_header, csv_rows
from grouping.io.files import replacing

_ENCODERS = WRITERS | {"header": csv_header, "rows": csv_rows}


def encode(report: Report, formats: set[str]) -> dict[str, bytes]:
    """The report in each format. Besides whole files, there are the "header" and the "rows" of a CSV."""
    names = sorted(formats)
    return dict(zip(names, map_threads(lambda name: _ENCODERS[name](report), names), strict=True))


class Streams:
    """The files, and standard output, to which every input or frame adds its lines."""

    def __init__(self, files: Sequence[tuple[BinaryIO, str]], json_to_stdout: bool) -> None:
        self._tables = [file for file, name in files if name == "csv"]
        self._lines = [file for file, name in files if name != "csv"] + [sys.stdout.buffer] * json_to_stdout
        self._header: bytes | None = None

    @property
    def formats(self) -> set[str]:
        """What `add` needs."""
        return ({"header", "rows"} if self._tables else set()) | ({"json"} if self._lines else set())

    def add(self, encoded: dict[str, bytes]) -> None:
        if self._tables:
            self._add_rows(encoded["header"], encoded["rows"])
        with beside_progress():
            for file in self._lines:
                file.write(encoded["json"])
            sys.stdout.flush()

    def _add_rows(self, header: bytes, rows: bytes) -> None:
        if self._header not in (None, header):
            raise InputError("images and videos have different columns: give each kind its own CSV")
        for file in self._tables:
            file.write(rows if self._header else header + rows)
        self._header = header


@contextmanager
def streaming(targets: Targets, json_to_stdout: bool = False) -> Iterator[Streams]:
    """Each file appears whole when the block ends well."""
    with ExitStack() as stack:
        drafts = [(stack.enter_context(replacing(path)), name) for path, name in targets.items()]
        files = [(stack.enter_context(draft.open("wb")), name) for draft, name in drafts]
        yield Streams(files, json_to_stdout)
