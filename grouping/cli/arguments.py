"""The options that both commands share."""

import argparse
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from grouping import __version__
from grouping.errors import InputError


class Parser(argparse.ArgumentParser):
    def __init__(self, prog: str, usage: str, description: str, epilog: str) -> None:
        formatter = argparse.RawDescriptionHelpFormatter
        super().__init__(prog, usage, description, epilog, formatter_class=formatter, allow_abbrev=False)
        self.add_argument("--version", action="version", version=f"%(prog)s {__version__}")

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see {self.prog} --help)")


def _number(kind: type, fits: Callable[[float], bool], wanted: str) -> Callable[[str], Any]:
    def parse(text: str) -> Any:
        try:
            value = kind(text)
        except ValueError:
            value = math.nan
        if not (math.isfinite(value) and fits(value)):
            raise argparse.ArgumentTypeError(f"must be {wanted}, not {text!r}")
        return value

    return parse


real = _number(float, lambda value: True, "a number")
positive = _number(float, lambda value: value > 0, "a number above 0")
not_negative = _number(float, lambda value: value >= 0, "a number of 0 or more")
share = _number(float, lambda value: 0 <= value <= 1, "a number from 0 to 1")
count = _number(int, lambda value: value >= 1, "a whole number of 1 or more")
seed = _number(int, lambda value: value >= 0, "a whole number of 0 or more")


def _gif(text: str) -> Path:
    if not text.lower().endswith(".gif"):
        raise argparse.ArgumentTypeError(f"must end in .gif, not {text!r}")
    return Path(text)


def add_region(group: Any) -> None:
    group.add_argument(
        "--region", type=real, nargs=4, metavar=("X", "Y", "W", "H"), help="look only in this box"
    )


def add_shared(parser: Parser, endings: str) -> Any:
    """Add the options on outputs and batches. Returns the group of the former."""
    output = parser.add_argument_group("output")
    add = output.add_argument
    add("-o", "--output", action="append", default=[], metavar="PATH", help=f"a folder, or a file: {endings}")
    add("--formats", metavar="LIST", help="what a folder gets for each input (png,json)")
    add("--json", action="store_true", help="print a JSON line for each image; write only what -o asks for")
    add("--animate", type=_gif, metavar="GIF", help="record the run as an animation")

    add = parser.add_argument_group("running").add_argument
    add("--page", type=count, default=1, metavar="N", help="the page of a multi-page file (1)")
    add("--seed", type=seed, default=0, metavar="N", help="the random seed (0)")
    add("-j", "--jobs", type=count, metavar="N", help="cores to use (all)")
    add("--skip-existing", action="store_true", help="resume: pass over inputs whose results are there")
    add("--scheduler", metavar="ADDRESS", help="run on a Dask cluster that sees the same paths")
    return output


def given(args: argparse.Namespace, *names: str) -> dict[str, Any]:
    """The named options that the user set, so that the library's defaults stand for the rest."""
    return {name: getattr(args, name) for name in names if getattr(args, name) is not None}
