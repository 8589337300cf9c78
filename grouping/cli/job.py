"""The work on one input, from its file to the bytes of its results. It may run in another process."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from grouping._picture import Picture, as_picture
from grouping._typing import Array
from grouping.cli import summaries
from grouping.cli.process import quiet_codecs
from grouping.cli.streams import encode
from grouping.export.pictures import to_gif
from grouping.export.report import Report
from grouping.io.images import STANDARD_INPUT, read_page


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
    """What a command does to one input. It must pickle, to be sent to workers."""

    word: str  # in the names of its outputs: NAME.word.png

    def analyse(self, file: Path, folder: Path) -> Finding: ...


class Product(NamedTuple):
    """All that one input gives, ready to be written and printed."""

    encoded: dict[str, bytes]  # by format
    crops: Sequence[bytes]
    found: int
    text: str  # the table or the line for a person to read
    notes: Sequence[str]  # for standard error


def read_source(file: Path, folder: Path = Path(), page: int = 1) -> Source:
    with quiet_codecs():
        image, pages = read_page(STANDARD_INPUT if str(file) == STANDARD_INPUT else folder / file, page)
    return Source(image, as_picture(image), {"page": page, "pages": pages} if pages > 1 else {})


def produce(job: Job, formats: set[str], file: Path, folder: Path, *, with_table: bool) -> Product:
    report, history, explanation, crops = job.analyse(file, folder)
    encoded = encode(report, formats - {"gif"})
    if "gif" in formats:
        encoded["gif"] = to_gif(report, history)
    notes = explanation.splitlines()
    if "pages" in report.context:
        notes.append("{}: used page {page} of {pages}; --page chooses another".format(file, **report.context))
    text = summaries.table(report) if with_table else summaries.headline(report)
    return Product(encoded, crops, len(report.items), text, notes)
