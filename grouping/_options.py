"""Checks of callers' options, with errors that name the option."""

import math
from numbers import Integral, Real
from typing import Any

from grouping.errors import InputError

Box = tuple[float, float, float, float]  # x, y, width, height
Window = tuple[slice, slice]  # rows, columns


def as_number(value: Any, name: str, *, high: float = math.inf, positive: bool = False) -> float:
    """A finite number from 0, or above 0 if `positive`, up to `high`."""
    number = float(value) if isinstance(value, Real) else math.nan
    if not (0 <= number <= high and math.isfinite(number)) or (positive and number == 0):
        bounds = f"from 0 to {high:g}" if high < math.inf else "above 0" if positive else "of 0 or more"
        raise InputError(f"{name} must be a number {bounds}, not {value!r}")
    return number


def as_count(value: Any, name: str) -> int:
    if not isinstance(value, Integral) or int(value) < 1:
        raise InputError(f"{name} must be a whole number of 1 or more, not {value!r}")
    return int(value)


def as_window(region: Any, shape: tuple[int, int]) -> Window:
    """The pixels of a picture of this height and width that a box covers; all of them for None."""
    try:
        x, y, width, height = (0, 0, shape[1], shape[0]) if region is None else map(float, region)
        rows, columns = (
            slice(max(0, math.floor(start)), min(limit, math.ceil(start + size)))
            for start, size, limit in ((y, height, shape[0]), (x, width, shape[1]))
        )
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"region must be four numbers, x, y, width and height, not {region!r}") from error
    if rows.start >= rows.stop or columns.start >= columns.stop:
        raise InputError(f"region {tuple(region)} covers no pixel of the image")
    return rows, columns
