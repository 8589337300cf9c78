"""Runs of consecutive elements as tuples, for kernels: of plain numbers, or of lanes from eight rows."""

from collections.abc import Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from grouping._lanes import LANES, REALS, WHOLE, WHOLES, Memory, convert, start_type

_QUAD = 4  # numbers of a row that are moved at once


@intrinsic(prefer_literal=True)
def zeros(typing: Any, count: Any) -> Any:
    """A tuple of so many lanes of 0.0. `count` is a constant."""
    if not isinstance(count, types.IntegerLiteral):
        return None
    result = types.UniTuple(REALS, count.literal_value)
    return result(count), lambda context, builder, *_: context.get_value_type(result)(None)


@intrinsic
def add_scaled(typing: Any, sums: Any, factor: Any, items: Any) -> Any:
    """The tuple of ``sums[k] + factor * items[k]``."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        scale = convert(context, builder, values[1], factor, REALS)
        totals, terms = cgutils.unpack_tuple(builder, values[0]), cgutils.unpack_tuple(builder, values[2])
        results = [
            builder.fadd(total, builder.fmul(scale, convert(context, builder, term, kind, REALS)))
            for total, term, kind in zip(totals, terms, items, strict=True)
        ]
        return context.make_tuple(builder, sums, results)

    return sums(sums, factor, items), build


def _numbers(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """Build the tuple of plain numbers that an intrinsic returns, from an array and a start in it."""
    memory, result = Memory(context, builder, signature, values), signature.return_type
    first = builder.bitcast(memory.run_from(values[1], len(result)), memory.element.as_pointer())
    numbers = [builder.load(builder.gep(first, [WHOLE(k)])) for k in range(len(result))]
    stored = signature.args[0].dtype
    return context.make_tuple(
        builder, result, [context.cast(builder, n, stored, result.dtype) for n in numbers]
    )


@intrinsic
def read_run(typing: Any, array: Any, start: Any) -> Any:
    """The eight elements from a start on, as a tuple of plain numbers."""
    return types.UniTuple(array.dtype, LANES)(array, start_type(start)), _numbers


@intrinsic
def pair(typing: Any, array: Any, row: Any) -> Any:
    """A row of an N x 2 array as two float64. `row` is not negative, so this is leaner than indexing."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _numbers(context, builder, signature, [values[0], builder.add(values[1], values[1])])

    return types.UniTuple(types.float64, 2)(array, types.intp), build


def _picks(*places: int) -> Any:
    return ir.VectorType(WHOLE, len(places))(places)


def _transposed(builder: Any, vectors: Sequence[Any]) -> list[Any]:
    """Transpose the 4 x 4 matrices that lie in the lower and in the upper halves of four vectors."""

    def mixed(a: Any, b: Any, *picks: int) -> Any:
        return builder.shuffle_vector(a, b, _picks(*picks, *(pick + _QUAD for pick in picks)))

    a, b, c, d = vectors
    woven = [(mixed(a, b, *picks), mixed(c, d, *picks)) for picks in ((0, 8, 1, 9), (2, 10, 3, 11))]
    return [mixed(*pair, *picks) for pair in woven for picks in ((0, 1, 8, 9), (2, 3, 10, 11))]


@intrinsic(prefer_literal=True)
def gather_run(typing: Any, array: Any, rows: Any, first: Any, count: Any) -> Any:
    """Of some rows of a float32 array, a tuple of the `count` columns from `first` on. `count` is a constant.

    A row lies along the last axis, or is one record.
    """
    if not isinstance(count, types.IntegerLiteral):
        return None

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        source, columns = Memory(context, builder, signature, values), []
        for done in range(0, count.literal_value, _QUAD):
            size = min(_QUAD, count.literal_value - done)
            pointers = source.runs_in(values[1], builder.add(values[2], cgutils.intp_t(done)), size)
            quads = [builder.load(pointer, align=1) for pointer in pointers]
            halves = _picks(*(half + min(k, size - 1) for half in (0, size) for k in range(_QUAD)))
            paired = [builder.shuffle_vector(quads[k], quads[k + _QUAD], halves) for k in range(_QUAD)]
            columns += _transposed(builder, paired)[:size]
        return context.make_tuple(builder, signature.return_type, columns)

    return types.UniTuple(REALS, count.literal_value)(array, WHOLES, types.intp, count), build


@intrinsic
def scatter_run(typing: Any, array: Any, rows: Any, first: Any, columns: Any) -> Any:
    """Write a tuple of lanes to the columns that `gather_run` would read."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        target, items = Memory(context, builder, signature, values), cgutils.unpack_tuple(builder, values[3])
        for done in range(0, len(items), _QUAD):
            size = min(_QUAD, len(items) - done)
            paired = _transposed(builder, [items[done + min(k, size - 1)] for k in range(_QUAD)])
            pointers = target.runs_in(values[1], builder.add(values[2], cgutils.intp_t(done)), size)
            for lane, pointer in enumerate(pointers):
                both, half = paired[lane % _QUAD], lane // _QUAD * _QUAD
                builder.store(
                    builder.shuffle_vector(both, both, _picks(*range(half, half + size))), pointer, align=1
                )

    return types.none(array, WHOLES, types.intp, types.UniTuple(REALS, len(columns))), build
