"""The compatibility f: the forms in which it is given, and the one form that the kernels read."""

import math
from typing import Any, NamedTuple

import numpy as np

from grouping._jit import borrowing_kernel
from grouping._options import as_count
from grouping._typing import Array, Floats, Ints
from grouping.errors import InputError

# Of the largest |f|: lets through the rounding of a symmetric formula computed in float32.
_ASYMMETRY_ALLOWED = 1e-5


class Links(NamedTuple):
    """A sparse symmetric f as a list of pairs, for callers who would rather not import scipy.

    Give each pair once, in either order: it sets both ``f[first, second]`` and ``f[second, first]``.
    Repeated pairs add up, and a pair of an agent with itself is a diagonal entry.

    Attributes
    ----------
    count : int
        The number of agents.
    first, second : (M,) int
    weight : (M,) float

    Examples
    --------
    >>> from grouping import clm
    >>> clm.solve(clm.Links(3, [0, 1], [1, 2], [1.0, -1.0])).labels.tolist()
    [0, 0, 1]
    """

    count: int  # type: ignore[assignment]  # hides tuple.count
    first: Ints
    second: Ints
    weight: Floats


class Graph(NamedTuple):
    """f without its diagonal, by rows: agent r's links are ``start[r]`` up to ``start[r + 1]``."""

    start: Ints
    neighbour: Ints
    weight: Floats


class Compatibility(NamedTuple):
    """One checked f."""

    graph: Graph
    diagonal: Floats
    excitation: Floats  # Σ_{r' ≠ r} max(0, f_rr'), for Theorem 1
    largest: float  # the largest |f|


def real_array(values: Any, name: str) -> Floats:
    """`values` as contiguous float64, refused unless they are finite real numbers."""
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError(f"{name} must be a regular array of numbers") from None
    if array.dtype.kind not in "biuf":
        raise InputError(f"{name} must hold real numbers, not {array.dtype}")
    if not np.isfinite(array).all():
        raise InputError(f"{name} holds NaN or infinity")
    return _for_kernels(array, np.float64)


def read_compatibility(f: Any) -> Compatibility:
    """Check a dense matrix, a scipy.sparse one or `Links`, and lay it out by rows."""
    count, first, second, weight = _checked(f if isinstance(f, Links) else _upper_triangle(f))
    graph = Graph(np.zeros(count + 1, np.int64), np.empty(2 * len(first), np.int32), np.empty(2 * len(first)))
    diagonal, excitation = np.zeros(count), np.zeros(count)
    largest = _fill_rows(first, second, weight, graph, diagonal, excitation)
    return Compatibility(graph, diagonal, excitation, largest)


def _for_kernels(array: Array, dtype: type) -> Array:
    array = np.asarray(array, dtype, order="C")
    return array if array.flags.writeable and array.flags.aligned else array.copy()


def _checked(links: Links) -> Links:
    count = as_count(links.count, "the number of agents", least=0, most=2**31 - 1)
    weight = real_array(links.weight, "f")
    first, second = np.asarray(links.first), np.asarray(links.second)
    if weight.ndim != 1 or not first.shape == second.shape == weight.shape:
        raise InputError("the first, second and weight of Links must be flat arrays of one length")
    for ends in (first, second):
        if len(ends) and (ends.dtype.kind not in "iu" or ends.min() < 0 or ends.max() >= count):
            raise InputError(f"Links must join agents numbered by whole numbers from 0 to {count - 1}")
    return Links(count, _for_kernels(first, np.int32), _for_kernels(second, np.int32), weight)


def _upper_triangle(f: Any) -> Links:
    is_sparse = hasattr(f, "tocsr")
    matrix = f if is_sparse else real_array(f, "f")
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise InputError(f"f must be square, agents x agents, not of shape {matrix.shape}")
    upper: Any
    upper, lower = _sparse_triangles(matrix) if is_sparse else (np.triu(matrix), np.triu(matrix.T))
    difference = upper - lower
    asymmetry = _largest(difference.data if is_sparse else difference)
    if asymmetry > _ASYMMETRY_ALLOWED * _largest(upper.data if is_sparse else upper):
        raise InputError(f"f must be symmetric, but differs from f.T by {asymmetry:.3g}: try (f + f.T) / 2")
    if asymmetry:
        upper = upper - difference / 2
    if is_sparse:
        pairs = upper.tocoo()
        return Links(matrix.shape[0], pairs.row, pairs.col, pairs.data)
    first, second = np.nonzero(upper)
    return Links(len(matrix), first, second, upper[first, second])


def _sparse_triangles(matrix: Any) -> tuple[Any, Any]:
    from scipy import sparse

    pairs = matrix.tocoo()
    values = real_array(pairs.data, "f")

    def triangle(row: Ints, column: Ints) -> Any:
        kept = (row <= column) & (values != 0)
        return sparse.csr_array((values[kept], (row[kept], column[kept])), shape=matrix.shape)

    return triangle(pairs.row, pairs.col), triangle(pairs.col, pairs.row)


def _largest(values: Floats) -> float:
    return float(np.abs(values).max(initial=0))


@borrowing_kernel
def _fill_rows(
    first: Ints, second: Ints, weight: Floats, graph: Graph, diagonal: Floats, excitation: Floats
) -> float:
    """A counting sort of both directions of every pair. Returns the largest |weight|."""
    start = graph.start
    for pair in range(len(first)):
        if first[pair] != second[pair]:
            start[first[pair]] += 1
            start[second[pair]] += 1
    for agent in range(1, len(start)):
        start[agent] += start[agent - 1]
    largest = 0.0
    for pair in range(len(first) - 1, -1, -1):  # each row fills from its end, which leaves its start
        one, other, value = first[pair], second[pair], weight[pair]
        largest = max(largest, math.fabs(value))
        if one == other:
            diagonal[one] += value
            continue
        for agent, neighbour in ((one, other), (other, one)):
            start[agent] -= 1
            graph.neighbour[start[agent]] = neighbour
            graph.weight[start[agent]] = value
            excitation[agent] += max(value, 0.0)
    return largest
