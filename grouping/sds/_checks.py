"""Checks of the options that the searches and the theory share."""

from typing import Any

import numpy as np

from grouping._typing import Array, Floats
from grouping.errors import InputError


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


def numbers(name: str, value: Any) -> Array:
    """`value` as an array, if it is a regular one of finite real numbers."""
    try:
        array = np.asarray(value)
    except ValueError:
        raise InputError(f"{name} must have rows of one length") from None
    if array.dtype.kind not in "biuf" or not np.isfinite(array).all():
        raise InputError(f"{name} must be made of finite numbers")
    return array
