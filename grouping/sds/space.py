"""The space of hypotheses of a user's problem: its prior, and the loop's `draw` and `jitter` steps."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from grouping._jit import borrowing_kernel
from grouping._options import as_count
from grouping._random import random_below, random_unit
from grouping._typing import Array, Floats, Ints
from grouping.errors import InputError
from grouping.sds._checks import numbers
from grouping.sds.loop import Swarm

Sampler = Callable[[np.random.Generator, int], ArrayLike]

_JITTER = 0.05  # of a column's range: a recruit's longest step, enough to climb a broad peak
_JITTER_OCTAVES = 8  # a step is halved up to 7 times, so a peak 100 times narrower still keeps recruits
_RADIUS = 0.05  # of a column's range: covers the longest step


class Space(NamedTuple):
    """A box of hypotheses. Each array has one entry a column."""

    discrete: bool
    flat: bool  # a hypothesis is one number, not a row
    low: Floats
    span: Floats
    step: Floats  # a recruit's longest
    radius: Floats

    @property
    def dtype(self) -> type:
        return np.int64 if self.discrete else np.float64


class Prior(NamedTuple):
    """Weights on a grid of equal cells that fills the space. A uniform prior has one cell."""

    grid: Ints  # (width,) cells along each column
    low: Floats  # (width,)
    pitch: Floats  # (width,) from one cell to the next
    spread: Floats  # (width,) of draws inside a cell
    cumulative: Floats  # (cells,) ends at 1
    guide: Ints  # (cells,) where to start looking in `cumulative` for each equal part of [0, 1)


def new_space(space: ArrayLike, jitter: ArrayLike | None = None, radius: ArrayLike | None = None) -> Space:
    """Check and read the options of `search` that have these names."""
    extent = numbers("space", space)
    if extent.ndim < 2 and extent.size and extent.dtype.kind in "iu" and (extent > 0).all():
        if jitter is not None or radius is not None:
            raise InputError("jitter and radius need a continuous space: a list of (low, high) pairs")
        counts = np.array([as_count(count, "space") for count in extent.ravel()], np.float64)
        zeros = np.zeros_like(counts)
        return Space(True, extent.ndim == 0, zeros, counts, zeros, zeros)
    if extent.shape[1:] != (2,) or not extent.size or not (extent[:, 0] < extent[:, 1]).all():
        raise InputError("space must be a count, a tuple of counts, or a list of (low, high) with low < high")
    low, high = np.array(extent.T, np.float64, order="C")
    with np.errstate(over="ignore"):
        span = numbers("the ranges of space", high - low)
    step = _per_column("jitter", _JITTER * span if jitter is None else jitter, len(span))
    near = _per_column("radius", _RADIUS * span if radius is None else radius, len(span))
    if not near.all():
        raise InputError("radius must be above 0")
    return Space(False, False, low, span, step, near)


def _per_column(name: str, value: ArrayLike, width: int) -> Floats:
    array = numbers(name, value)
    if array.shape not in ((), (width,)) or (array < 0).any():
        raise InputError(f"{name} must be one number or {width}, and not negative")
    return np.full(width, array, np.float64)


def new_prior(space: Space, weights: ArrayLike | None) -> Prior:
    """Check and index a user's weights; None is uniform."""
    width = len(space.span)
    table = np.ones((1,) * width) if weights is None else numbers("prior", weights)
    one_each = space.discrete and weights is not None
    if table.ndim != width or (one_each and table.shape != tuple(space.span)):
        wanted = f"shape {tuple(map(int, space.span))}" if one_each else f"{width} dimensions"
        raise InputError(f"prior must have {wanted}, like the space, not shape {table.shape}")
    if (table < 0).any() or not table.any():
        raise InputError("prior must have no negative weight, and one above 0")
    cumulative = np.cumsum(table / table.max(), dtype=np.float64)
    cumulative /= cumulative[-1]
    guide = np.searchsorted(cumulative, np.arange(table.size) / table.size, side="right")
    pitch = space.span / table.shape
    return Prior(np.array(table.shape), space.low, pitch, pitch * (not one_each), cumulative, guide)


def as_rows(space: Space, hypotheses: ArrayLike, count: int, name: str) -> Array:
    """A user's `count` hypotheses as (count, width) rows, if they all lie in the space."""
    rows = numbers(name, hypotheses)
    width = len(space.span)
    if rows.shape != (count, width) and (width, rows.shape) != (1, (count,)):
        raise InputError(f"{name} must give {count} x {width} numbers, not shape {rows.shape}")
    rows = rows.reshape(count, width)
    offsets = rows - space.low
    if (offsets < 0).any() or (offsets > space.span - space.discrete).any():
        raise InputError(f"{name} must stay inside the space")
    if space.discrete and (rows % 1).any():
        raise InputError(f"{name} must give whole numbers in a discrete space")
    return rows.astype(space.dtype)


def as_given(space: Space, rows: Array) -> Array:
    """A view of rows in the user's form, which in a flat space has no last axis."""
    return rows[..., 0] if space.flat else rows


def sample(space: Space, sampler: Sampler, rng: np.random.Generator, swarm: Swarm, agents: Ints) -> None:
    """`draw`, for a prior that is a user's function."""
    if len(agents):
        swarm.hypotheses[agents] = as_rows(space, sampler(rng, len(agents)), len(agents), "prior")


@borrowing_kernel
def draw(prior: Prior, swarm: Swarm, agents: Ints) -> None:
    """Pick a cell by its weight, then a point in it. Whole-number hypotheses round down."""
    hypotheses, stream, cumulative = swarm.hypotheses, swarm.stream, prior.cumulative
    if len(cumulative) == 1:
        for column in range(len(prior.grid)):
            low, spread = prior.low[column], prior.spread[column]
            for agent in agents:
                hypotheses[agent, column] = low + spread * random_unit(stream)
        return
    for agent in agents:
        chance = random_unit(stream)
        cell = prior.guide[int(chance * len(cumulative))]
        while cumulative[cell] <= chance:
            cell += 1
        for column in range(len(prior.grid) - 1, -1, -1):
            cell, place = divmod(cell, prior.grid[column])
            corner = prior.low[column] + place * prior.pitch[column]
            hypotheses[agent, column] = corner + prior.spread[column] * random_unit(stream)


@borrowing_kernel
def jitter(space: Space, swarm: Swarm, agents: Ints) -> None:
    """Move each recruit by a step of a random scale, since the width of the peak is not known."""
    if space.discrete:
        return
    hypotheses, stream = swarm.hypotheses, swarm.stream
    for agent in agents:
        scale = 1 / (1 << random_below(stream, _JITTER_OCTAVES))
        for column in range(len(space.step)):
            moved = hypotheses[agent, column] + scale * space.step[column] * (2 * random_unit(stream) - 1)
            low = space.low[column]
            if low <= moved < low + space.span[column]:
                hypotheses[agent, column] = moved
