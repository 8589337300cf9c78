"""Sets of 256 bits for kernels, held in vector registers.

Each operation is portable LLVM: one instruction with AVX2, two with SSE2 or NEON, and the same result.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

BITS = 256
WORDS = BITS // 64

_VECTOR = ir.VectorType(ir.IntType(64), WORDS)


class _BitSet(types.Type):
    """numba's name for 256 bits in a register."""


_vector = _BitSet("BitSet")


@register_model(_BitSet)
class _BitSetModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def _binary(build: Callable[[Any, Any, Any], Any]) -> Any:
    """Make ``build(builder, a, b)`` an operation on two vectors."""

    def typed(typing: Any, a: Any, b: Any) -> Any:
        return _vector(_vector, _vector), lambda context, builder, signature, values: build(builder, *values)

    typed.__name__, typed.__doc__ = build.__name__, build.__doc__
    return intrinsic(typed)


@intrinsic
def load(typing: Any, array: Any, start: Any) -> Any:
    """The 4 words from `start` in a C-contiguous uint64 array, counted as if it were flat."""
    if array.dtype != types.uint64 or array.layout != "C":
        return None

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        source, offset = context.make_array(array)(context, builder, values[0]), values[1]
        if context.enable_boundscheck:
            for index in (offset, builder.add(offset, offset.type(WORDS - 1))):
                cgutils.do_boundscheck(context, builder, index, source.nitems)
        address = builder.bitcast(builder.gep(source.data, [offset]), _VECTOR.as_pointer())
        return builder.load(address, align=8)

    return _vector(array, types.intp), build


@_binary
def both(builder: Any, a: Any, b: Any) -> Any:
    return builder.and_(a, b)


@_binary
def either(builder: Any, a: Any, b: Any) -> Any:
    return builder.or_(a, b)


@_binary
def only_one(builder: Any, a: Any, b: Any) -> Any:
    return builder.xor(a, b)


@intrinsic
def any_set(typing: Any, bits: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        whole = builder.bitcast(values[0], ir.IntType(BITS))
        return builder.icmp_unsigned("!=", whole, whole.type(0))

    return types.boolean(_vector), build


@intrinsic
def first_set(typing: Any, bits: Any) -> Any:
    """The place of the lowest bit that is set."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        whole = builder.bitcast(values[0], ir.IntType(BITS))
        return builder.trunc(builder.cttz(whole, ir.IntType(1)(0)), ir.IntType(64))

    return types.int64(_vector), build


@intrinsic
def choose(typing: Any, condition: Any, a: Any, b: Any) -> Any:
    """``a if condition else b``, without a branch to mispredict."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        mask = builder.sext(values[0], ir.IntType(64))
        first = builder.insert_element(_VECTOR(ir.Undefined), mask, ir.IntType(32)(0))
        masks = builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WORDS)(None))
        return builder.xor(values[2], builder.and_(masks, builder.xor(values[1], values[2])))

    return _vector(types.boolean, _vector, _vector), build
