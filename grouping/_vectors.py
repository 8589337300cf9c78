"""Explicit vectors of 32 bytes for kernels, where the compiler would not find the byte arithmetic itself.

Each operation is portable LLVM: one instruction with AVX2, two with SSE2 or NEON, and the same result.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

LANES = 32

_BYTES = ir.VectorType(ir.IntType(8), LANES)
_WORDS = ir.VectorType(ir.IntType(16), LANES)


class _ByteVector(types.Type):
    """numba's name for 32 unsigned bytes in a register."""


_vector = _ByteVector("ByteVector")


@register_model(_ByteVector)
class _ByteVectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _BYTES)


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def _lanewise(build: Callable[[Any, Any, Any], Any]) -> Any:
    """Make ``build(builder, a, b)`` an operation on two vectors."""

    def typed(typing: Any, a: Any, b: Any) -> Any:
        return _vector(_vector, _vector), lambda context, builder, signature, values: build(builder, *values)

    typed.__name__, typed.__doc__ = build.__name__, build.__doc__
    return intrinsic(typed)


@intrinsic
def load(typing: Any, array: Any, start: Any) -> Any:
    """The 32 bytes from `start` in a C-contiguous byte array, counted as if it were flat."""
    if array.dtype != types.uint8 or array.layout != "C":
        return None

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        source, offset = context.make_array(array)(context, builder, values[0]), values[1]
        if context.enable_boundscheck:
            for index in (offset, builder.add(offset, offset.type(LANES - 1))):
                cgutils.do_boundscheck(context, builder, index, source.nitems)
        address = builder.bitcast(builder.gep(source.data, [offset]), _BYTES.as_pointer())
        return builder.load(address, align=1)

    return _vector(array, types.intp), build


@intrinsic
def splat(typing: Any, value: Any) -> Any:
    """The low byte of a whole number, in every lane."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first = builder.insert_element(_BYTES(ir.Undefined), values[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))

    return _vector(types.uint8), build


@intrinsic
def highest(typing: Any, vector: Any) -> Any:
    """``256 * value + lane`` of the largest byte."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        shifted = builder.shl(builder.zext(values[0], _WORDS), _WORDS([8] * LANES))
        keys = builder.or_(shifted, _WORDS(list(range(LANES))))
        top = _call(builder, "llvm.vector.reduce.umax.v32i16", ir.IntType(16), keys)
        return builder.zext(top, ir.IntType(64))

    return types.int64(_vector), build


@_lanewise
def add(builder: Any, a: Any, b: Any) -> Any:
    """a + b, modulo 256."""
    return builder.add(a, b)


@_lanewise
def excess(builder: Any, a: Any, b: Any) -> Any:
    """max(a - b, 0)."""
    return _call(builder, "llvm.usub.sat.v32i8", _BYTES, a, b)


@_lanewise
def mean(builder: Any, a: Any, b: Any) -> Any:
    """(a + b) / 2, rounded up."""
    total = builder.add(builder.add(builder.zext(a, _WORDS), builder.zext(b, _WORDS)), _WORDS([1] * LANES))
    return builder.trunc(builder.lshr(total, _WORDS([1] * LANES)), _BYTES)


@_lanewise
def apart(builder: Any, a: Any, b: Any) -> Any:
    """The distance from a to b on a circle of 256 steps."""
    return _call(builder, "llvm.abs.v32i8", _BYTES, builder.sub(a, b), ir.IntType(1)(0))


@_lanewise
def unless(builder: Any, a: Any, b: Any) -> Any:
    """a where b is zero, and zero elsewhere."""
    return builder.select(builder.icmp_unsigned("==", b, _BYTES(None)), a, _BYTES(None))
