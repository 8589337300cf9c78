"""Checks of the options that the searches and the theory share."""

from numbers import Integral
from typing import Any

import numpy as np

from grouping._typing import Array, Floats, Seed
from grouping.errors import InputError

_MOST = 2**32 - 1  # kernels index agents, and draw whole numbers, in 32 bits


def whole(name: str, value: Any, *, least: int = 1, most: int = _MOST) -> int:
    """`value` as an int, if it is a whole number in the range."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= int(value) <= most:
        raise InputError(f"{name} must be a whole number from {least} to {most}, not {value!r}")
    return int(value)


def shares(**values: Any) -> tuple[Floats, ...]:
    """The values as float arrays of one shape, if all lie in [0, 1]."""
    arrays = [numbers(name, value) for name, value in values.items()]
    for name, array in zip(values, arrays, strict=True):
        if not ((array >= 0) & (array <= 1)).all():
            raise InputError(f"{name} must lie between 0 and 1")
    try:
        return tuple(np.broadcast_arrays(*(array.astype(np.float64) for array in arrays)))
    except ValueError:
        raise InputError(f"{' and '.join(values)} have shapes that do not match") from None


def share(name: str, value: Any) -> float:
    """`value` as a float, if it is one number in [0, 1]."""
    (array,) = shares(**{name: value})
    if array.ndim:
        raise InputError(f"{name} must be one number between 0 and 1")
    return float(array)


def numbers(name: str, value: Any) -> Array:
    """`value` as an array, if it is a regular one of finite real numbers."""
    try:
        array = np.asarray(value)
    except ValueError:
        raise InputError(f"{name} must have rows of one length") from None
    if array.dtype.kind not in "biuf" or not np.isfinite(array).all():
        raise InputError(f"{name} must be made of finite numbers")
    return array


def generator(rng: Seed) -> np.random.Generator:
    """The generator that a user's `rng` option names."""
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError):
        raise InputError(f"rng must be a seed from 0, a NumPy Generator or None, not {rng!r}") from None
