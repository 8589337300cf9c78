"""Eight numbers at a time, for kernels.

`Lanes` hold 32-bit reals, 32-bit whole numbers or truths in one vector register. Operators, ``abs``, ``min``,
``max``, ``int``, ``float`` and ``math.sqrt`` work on each lane. A plain number stands for eight of itself.
Every operation is portable LLVM, and none is fused or reordered, so all processors give the same result.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 8

Lanes = Any  # exists only inside kernels

_WHOLE = ir.IntType(32)


class _LanesType(types.Type):
    def __init__(self, scalar: Any, element: Any) -> None:
        super().__init__(f"Lanes({scalar})")
        self.scalar, self.vector = scalar, ir.VectorType(element, LANES)


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: _LanesType) -> None:
        super().__init__(manager, lanes, lanes.vector)


_TRUTHS = _LanesType(types.boolean, ir.IntType(1))
_WHOLES = _LanesType(types.int32, _WHOLE)
_REALS = _LanesType(types.float32, ir.FloatType())


def _kind(*operands: Any) -> _LanesType:
    """The lanes that can hold all of these numba types."""
    scalars = [getattr(operand, "scalar", operand) for operand in operands]
    if any(isinstance(scalar, types.Float) for scalar in scalars):
        return _REALS
    return _TRUTHS if all(isinstance(scalar, types.Boolean) for scalar in scalars) else _WHOLES


def _convert(context: Any, builder: Any, value: Any, given: Any, wanted: _LanesType) -> Any:
    if not isinstance(given, _LanesType):
        return _join(builder, [context.cast(builder, value, given, wanted.scalar)] * LANES)
    if given == wanted:
        return value
    if given == _TRUTHS:
        return (builder.uitofp if wanted == _REALS else builder.zext)(value, wanted.vector)
    return (builder.sitofp if wanted == _REALS else builder.fptosi)(value, wanted.vector)


def _split(builder: Any, vector: Any) -> list[Any]:
    return [builder.extract_element(vector, _WHOLE(lane)) for lane in range(LANES)]


def _join(builder: Any, scalars: list[Any]) -> Any:
    vector = ir.VectorType(scalars[0].type, LANES)(ir.Undefined)
    for lane, scalar in enumerate(scalars):
        vector = builder.insert_element(vector, scalar, _WHOLE(lane))
    return vector


def _call(builder: Any, name: str, *vectors: Any) -> Any:
    signature = ir.FunctionType(vectors[0].type, [vector.type for vector in vectors])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), vectors)


def _is_real(vector: Any) -> bool:
    return bool(vector.type == _REALS.vector)


# Python's operators and built-in functions


def _define(
    function: Callable[..., Any],
    build: Callable[..., Any],
    *,
    operands: int = 2,
    takes: _LanesType | None = None,
    gives: _LanesType | None = None,
) -> None:
    """Make `function` mean ``build(builder, *vectors)``. By default it keeps its operands' kind."""

    def result(*given: Any) -> _LanesType | None:
        return (gives or takes or _kind(*given)) if any(isinstance(t, _LanesType) for t in given) else None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind, pairs = takes or _kind(*signature.args), zip(values, signature.args, strict=True)
        return build(builder, *(_convert(context, builder, value, given, kind) for value, given in pairs))

    if operands == 1:
        type_callable(function)(lambda context: lambda a: result(a))
        lower_builtin(function, _LanesType)(lower)
        return
    type_callable(function)(lambda context: lambda a, b: result(a, b))
    lower_builtin(function, _LanesType, _LanesType)(lower)
    for plain in (types.Number, types.Boolean):
        lower_builtin(function, _LanesType, plain)(lower)
        lower_builtin(function, plain, _LanesType)(lower)


def _arithmetic(instruction: str) -> Callable[..., Any]:
    return lambda builder, a, b: getattr(builder, "f" * _is_real(a) + instruction)(a, b)


def _comparison(sign: str) -> Callable[..., Any]:
    return lambda builder, a, b: (builder.fcmp_ordered if _is_real(a) else builder.icmp_signed)(sign, a, b)


def _extreme(sign: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.select(_comparison(sign)(builder, a, b), a, b)


def _magnitude(builder: Any, a: Any) -> Any:
    if _is_real(a):
        return _call(builder, f"llvm.fabs.v{LANES}f32", a)
    return _extreme(">")(builder, a, builder.sub(a.type(None), a))


def _define_all() -> None:
    instructions = {"add": "add", "sub": "sub", "mul": "mul", "and": "and_", "or": "or_", "xor": "xor"}
    for name, instruction in (instructions | {"lshift": "shl", "rshift": "ashr"}).items():
        for form in (f"__{name}__", f"__i{name}__"):
            _define(getattr(operator, form), _arithmetic(instruction))
    for name, sign in {"lt": "<", "le": "<=", "eq": "==", "ge": ">=", "gt": ">"}.items():
        _define(getattr(operator, name), _comparison(sign), gives=_TRUTHS)
    _define(operator.truediv, _arithmetic("div"), takes=_REALS)
    _define(operator.floordiv, _arithmetic("udiv"), takes=_WHOLES)  # for numbers from 0
    _define(min, _extreme("<"))
    _define(max, _extreme(">"))
    _define(abs, _magnitude, operands=1)
    _define(int, lambda builder, a: a, operands=1, takes=_WHOLES)
    _define(float, lambda builder, a: a, operands=1, takes=_REALS)
    _define(
        math.sqrt, lambda builder, a: _call(builder, f"llvm.sqrt.v{LANES}f32", a), operands=1, takes=_REALS
    )


_define_all()


# Making lanes, and reducing them


@intrinsic
def filled(typing: Any, value: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _convert(context, builder, values[0], signature.args[0], signature.return_type)

    return _kind(value)(value), build


@intrinsic
def counting(typing: Any) -> Any:
    """0 to 7."""
    return _WHOLES(), lambda *unused: _WHOLES.vector(list(range(LANES)))


@intrinsic
def where(typing: Any, truths: Any, chosen: Any, otherwise: Any) -> Any:
    kind = _kind(chosen, otherwise)

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        options = (_convert(context, builder, values[place], signature.args[place], kind) for place in (1, 2))
        return builder.select(values[0], *options)

    return kind(_TRUTHS, chosen, otherwise), build


@intrinsic
def total(typing: Any, lanes: Any) -> Any:
    """The sum of the lanes."""
    kind, result = (_REALS, types.float64) if lanes == _REALS else (_WHOLES, types.int64)

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        sums = _convert(context, builder, values[0], lanes, kind)
        for distance in (4, 2, 1):
            partners = _WHOLES.vector([lane ^ distance for lane in range(LANES)])
            sums = _arithmetic("add")(builder, sums, builder.shuffle_vector(sums, sums, partners))
        return context.cast(builder, builder.extract_element(sums, _WHOLE(0)), kind.scalar, result)

    return result(lanes), build


@intrinsic
def any_set(typing: Any, bits: Any) -> Any:
    """Whether any of the 256 bits of some whole numbers is set."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        whole = builder.bitcast(values[0], ir.IntType(32 * LANES))
        return builder.icmp_unsigned("!=", whole, whole.type(0))

    return types.boolean(_WHOLES), build


@intrinsic
def first_set(typing: Any, bits: Any) -> Any:
    """The place of the lowest of those bits that is set."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        whole = builder.bitcast(values[0], ir.IntType(32 * LANES))
        return builder.trunc(builder.cttz(whole, ir.IntType(1)(0)), ir.IntType(64))

    return types.int64(_WHOLES), build


# Memory. Arrays are C-contiguous, count as flat, and hold float32, int32 or smaller unsigned numbers.


class _Memory:
    """An array, as an intrinsic's first argument."""

    def __init__(self, context: Any, builder: Any, signature: Any, values: Any) -> None:
        assert signature.args[0].layout == "C"
        self._context, self._builder = context, builder
        self._array = context.make_array(signature.args[0])(context, builder, values[0])
        self._stored = ir.VectorType(self._array.data.type.pointee, LANES)
        self._kind = _numbers_in(signature.args[0])

    def run_from(self, start: Any) -> Any:
        """A pointer to eight elements."""
        context, builder = self._context, self._builder
        if context.enable_boundscheck:
            for index in (start, builder.add(start, start.type(LANES - 1))):
                cgutils.do_boundscheck(context, builder, index, self._array.nitems)
        return builder.bitcast(builder.gep(self._array.data, [start]), self._stored.as_pointer())

    def elements_at(self, places: Any) -> list[Any]:
        """Eight pointers. A place outside the array stands for its last element."""
        builder, size = self._builder, self._array.nitems
        last = _join(builder, [builder.trunc(builder.sub(size, size.type(1)), _WHOLE)] * LANES)
        inside = _call(builder, f"llvm.umin.v{LANES}i32", places, last)
        return [
            builder.gep(self._array.data, [builder.zext(at, size.type)]) for at in _split(builder, inside)
        ]

    def widened(self, stored: Any) -> Any:
        return self._builder.zext(stored, self._kind.vector)

    def narrowed(self, lanes: Any, given: Any) -> Any:
        vector = _convert(self._context, self._builder, lanes, given, self._kind)
        return self._builder.trunc(vector, self._stored)


def _numbers_in(array: Any) -> _LanesType:
    return _kind(array.dtype, types.int32)


@intrinsic
def load(typing: Any, array: Any, start: Any) -> Any:
    """``array.flat[start : start + 8]``"""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        memory = _Memory(context, builder, signature, values)
        return memory.widened(builder.load(memory.run_from(values[1]), align=1))

    return _numbers_in(array)(array, types.intp), build


@intrinsic
def store(typing: Any, array: Any, start: Any, lanes: Any) -> Any:
    """``array.flat[start : start + 8] = lanes``, keeping the low bits of a number that does not fit."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        memory = _Memory(context, builder, signature, values)
        builder.store(memory.narrowed(values[2], signature.args[2]), memory.run_from(values[1]), align=1)

    return types.none(array, types.intp, lanes), build


@intrinsic
def gather(typing: Any, array: Any, places: Any) -> Any:
    """``array.flat[places]``. A place outside the array reads its last element."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        memory = _Memory(context, builder, signature, values)
        return memory.widened(_join(builder, [builder.load(at) for at in memory.elements_at(values[1])]))

    return _numbers_in(array)(array, _WHOLES), build


@intrinsic
def add_at(typing: Any, array: Any, places: Any, amounts: Any) -> Any:
    """``np.add.at(array.flat, places, amounts)``. A place outside the array adds to its last element."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        memory = _Memory(context, builder, signature, values)
        addends = memory.narrowed(values[2], signature.args[2])
        add = builder.fadd if _is_real(addends) else builder.add
        for at, addend in zip(memory.elements_at(values[1]), _split(builder, addends), strict=True):
            builder.store(add(builder.load(at), addend), at)

    return types.none(array, _WHOLES, amounts), build


@intrinsic
def append(typing: Any, array: Any, count: Any, lanes: Any, wanted: Any) -> Any:
    """Put the wanted lanes after the first `count` elements, and return the new count. Needs room for 8."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        memory = _Memory(context, builder, signature, values)
        items, added = memory.narrowed(values[2], lanes), values[1].type(0)
        room = builder.bitcast(memory.run_from(values[1]), items.type.element.as_pointer())
        for item, is_wanted in zip(_split(builder, items), _split(builder, values[3]), strict=True):
            builder.store(item, builder.gep(room, [added]))
            added = builder.add(added, builder.zext(is_wanted, added.type))
        return builder.add(values[1], added)

    return types.intp(array, types.intp, lanes, _TRUTHS), build
