"""Oriented edge points, the features that everything else groups."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from grouping._typing import Array, Floats
from grouping.errors import InputError

MAX_COORDINATE = 1e9  # px; beyond it, squared distances lose their fractions


@dataclass(frozen=True, eq=False, repr=False, init=False)
class Edgels:
    """Points with a tangent direction. The arrays are float64 copies of the arguments.

    Parameters
    ----------
    xy : array_like, shape (N, 2)
        Positions as ``(x, y)``, y down, with pixel centres at integers.
    theta : array_like, shape (N,)
        Tangents in radians, from the x axis towards the y axis. They are reduced to [0, π).
    strength : array_like, shape (N,), optional
        Contrast or confidence, in any unit and not negative. The default is 1.

    Examples
    --------
    >>> edgels = Edgels([[0, 0], [8, 0], [16, 1]], [0, 0.05, 0.1])
    >>> len(edgels), len(edgels[edgels.xy[:, 0] > 4])
    (3, 2)
    """

    xy: Floats
    theta: Floats
    strength: Floats

    def __init__(self, xy: Any, theta: Any, strength: Any = None) -> None:
        xy = _finite(xy, "xy")
        if xy.shape == (0,):
            xy = xy.reshape(0, 2)
        if xy.ndim != 2 or xy.shape[1] != 2:
            raise InputError(f"xy must be of shape (N, 2), not {xy.shape}")
        if len(xy) and max(xy.max(), -xy.min()) > MAX_COORDINATE:
            raise InputError(f"xy must lie within ±{MAX_COORDINATE:g}")
        theta = _one_each(theta, "theta", len(xy))
        strength = np.ones(len(xy)) if strength is None else _one_each(strength, "strength", len(xy))
        if len(xy) and strength.min() < 0:
            raise InputError("strength must not be negative")
        if len(xy) and not 0 <= theta.min() <= theta.max() < np.pi:
            theta %= np.pi
            theta[theta == np.pi] = 0  # a tiny negative angle rounds up to π
        vars(self).update(xy=xy, theta=theta, strength=strength)

    def __len__(self) -> int:
        return len(self.theta)

    def __getitem__(self, which: Array | slice) -> "Edgels":
        """The edgels picked by a slice, a mask or an array of indices."""
        return Edgels(self.xy[which], self.theta[which], self.strength[which])

    def __repr__(self) -> str:
        return f"Edgels({len(self)} points)"

    def to_dict(self) -> dict[str, Any]:
        return {"xy": self.xy.tolist(), "theta": self.theta.tolist(), "strength": self.strength.tolist()}


def unchecked_edgels(xy: Floats, theta: Floats, strength: Floats) -> Edgels:
    """Edgels that hold these very arrays, which must be just as the constructor would leave them."""
    edgels = object.__new__(Edgels)
    vars(edgels).update(xy=xy, theta=theta, strength=strength)
    return edgels


def _finite(values: Any, name: str) -> Floats:
    try:
        given = np.asarray(values)
    except ValueError as error:
        raise InputError(f"{name} must be a rectangular array of numbers") from error
    if given.dtype.kind not in "buif":
        raise InputError(f"{name} must be an array of real numbers, not {given.dtype}")
    if not np.isfinite(given).all():
        raise InputError(f"{name} holds NaN or infinite values")
    return np.array(given, np.float64, order="C")


def _one_each(values: Any, name: str, count: int) -> Floats:
    checked = _finite(values, name)
    if checked.shape != (count,):
        raise InputError(f"{name} must be of shape ({count},), one for each point, not {checked.shape}")
    return checked
