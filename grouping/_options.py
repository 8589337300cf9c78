"""Checks of callers' options, with errors that name the option."""

import math
from numbers import Integral, Real
from typing import Any

import numpy as np

from grouping._typing import Seed
from grouping.errors import InputError

MOST_COUNTED = 2**32 - 1  # kernels index agents, and draw whole numbers, in 32 bits

_NUMBERS, _WHOLE_NUMBERS = (float, Real), (int, Integral)  # the abstract classes are slow to check

Window = tuple[slice, slice]  # rows, columns


def as_number(value: Any, name: str, *, high: float = math.inf, positive: bool = False) -> float:
    """A finite number from 0, or above 0 if `positive`, up to `high`."""
    number = float(value) if isinstance(value, _NUMBERS) else math.nan
    if not (0 <= number <= high and math.isfinite(number)) or (positive and number == 0):
        bounds = f"from 0 to {high:g}" if high < math.inf else "above 0" if positive else "of 0 or more"
        raise InputError(f"{name} must be a number {bounds}, not {value!r}")
    return number


def as_count(value: Any, name: str, *, least: int = 1, most: int = MOST_COUNTED) -> int:
    if isinstance(value, bool) or not isinstance(value, _WHOLE_NUMBERS) or not least <= int(value) <= most:
        raise InputError(f"{name} must be a whole number from {least} to {most}, not {value!r}")
    return int(value)


def as_range(value: Any, name: str) -> tuple[float, float]:
    """Two finite numbers in order; one number stands for both."""
    is_pair = isinstance(value, tuple) or (np.iterable(value) and not isinstance(value, str))
    try:
        low, high = map(float, value if is_pair else (value, value))
    except (TypeError, ValueError):
        low = high = math.nan
    if not -math.inf < low <= high < math.inf:
        raise InputError(f"{name} must be a number, or two numbers with the lower first, not {value!r}")
    return low, high


def as_generator(rng: Seed) -> np.random.Generator:
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError) as error:
        raise InputError(f"rng must be a seed from 0, a NumPy Generator or None, not {rng!r}") from error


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
