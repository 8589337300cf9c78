"""CSV tables as people and spreadsheets save them."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from grouping._typing import FilePath, Floats
from grouping.errors import InputError
from grouping.io.files import reading

SEPARATORS = ",;\t "
HEADER_ROWS = 50  # how far down the header may stand, below titles and export details

Row = tuple[int, list[str]]  # the line number, and the cells


@dataclass(frozen=True)
class Table:
    """The data rows of a CSV file. Column names are in lower case, with ``_`` between words."""

    path: str
    columns: list[str]
    spellings: list[str]  # the columns' names before aliases were replaced
    rows: list[Row]
    decimal_comma: bool

    def error(self, row: int, cause: str) -> InputError:
        """An error that names the line of the data row with this index."""
        return InputError(f"{self.path}, line {self.rows[row][0]}: {cause}")

    def texts(self, column: str) -> list[str]:
        if self.columns.count(column) != 1:
            raise InputError(f"{self.path}: needs exactly one column named '{column}'")
        place = self.columns.index(column)
        return [cells[place] for _, cells in self.rows]

    def numbers(self, column: str, *, allow_empty: bool = False) -> Floats:
        """The column's finite numbers, with NaN for an empty cell where that is allowed."""
        texts = self.texts(column)
        values = np.array([_number(text, self.decimal_comma) for text in texts], np.float64)
        for row in np.flatnonzero(~np.isfinite(values)).tolist():
            if texts[row]:
                raise self.error(row, f"{column} is {texts[row][:40]!r}, not a plain number such as -1234.5")
            if not allow_empty:
                raise self.error(row, f"{column} is empty")
        return values


def read_table(
    path: FilePath, required: Sequence[str], *, aliases: Mapping[str, str] = {}, header_optional: bool = False
) -> Table:
    """Read a UTF-8 table whose header is the first row that names all the `required` columns.

    `aliases` maps other spellings to column names. With `header_optional`, a table of nothing but the
    required columns, in order, needs no header.
    """
    try:
        with reading(path):
            text = Path(path).read_text(encoding="utf-8-sig")
        return _parse(str(path), text, required, aliases, header_optional)
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text; save it as 'CSV UTF-8'") from error
    except csv.Error as error:
        raise InputError(f"{path}: not a CSV table ({error}); is a quote left open?") from error


def _parse(path: str, text: str, required: Sequence[str], aliases: Mapping[str, str], bare: bool) -> Table:
    if not text.strip():
        raise InputError(f"{path}: the file is empty")
    missing = list(required)
    for separator in SEPARATORS:
        rows = _rows(text, separator)
        for index, (_, cells) in enumerate(islice(rows, HEADER_ROWS)):
            spellings = [_column_name(cell) for cell in cells]
            columns = [aliases.get(name, name) for name in spellings]
            if set(required) <= set(columns):
                return _table(path, columns, spellings, list(rows), separator)
            missing = min(missing, [name for name in required if name not in columns], key=len)
            numeric = all(math.isfinite(_number(cell, separator != ",")) for cell in cells)
            if bare and index == 0 and numeric and len(cells) == len(required):
                return _table(path, list(required), list(required), list(_rows(text, separator)), separator)
    raise InputError(
        f"{path}: no column named {' or '.join(missing)}; the header must name {', '.join(required)}"
    )


def _rows(text: str, separator: str) -> Iterator[Row]:
    """The rows that hold anything, without the empty cells at their ends."""
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    line = 1
    for row in reader:
        cells = [cell.strip() for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        if cells and not cells[0].startswith("```"):
            yield line, cells[1:] if cells[0] == "#" and separator == " " else cells
        line = reader.line_num + 1


def _table(path: str, columns: list[str], spellings: list[str], rows: list[Row], separator: str) -> Table:
    # Where any number has a decimal point, a comma in another could be a thousands mark: refuse those.
    decimal_comma = separator != "," and not any(
        "." in cell and math.isfinite(_number(cell, False)) for _, cells in rows for cell in cells
    )
    table = Table(path, columns, spellings, rows, decimal_comma)
    if not rows:
        raise InputError(f"{path}: the table has a header but no rows")
    for index, (_, cells) in enumerate(rows):
        if len(cells) > len(columns):
            raise table.error(index, f"{len(cells)} cells under {len(columns)} column names")
        cells += [""] * (len(columns) - len(cells))
    return table


def _column_name(cell: str) -> str:
    return "_".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", cell).lower()))


def _number(text: str, decimal_comma: bool) -> float:
    try:
        return float((text.replace(",", ".") if decimal_comma else text).replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return math.nan
