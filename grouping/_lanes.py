"""How numba sees lanes: their types, and the machine code of their operators. Kernels use `_vectors`."""

import math
import operator
from collections.abc import Callable
from functools import reduce
from itertools import zip_longest
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

LANES = 8

WHOLE = ir.IntType(32)


class LanesType(types.Type):
    def __init__(self, scalar: Any, element: Any) -> None:
        super().__init__(f"Lanes({scalar})")
        self.scalar, self.vector = scalar, ir.VectorType(element, LANES)


@register_model(LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: LanesType) -> None:
        super().__init__(manager, lanes, lanes.vector)


TRUTHS = LanesType(types.boolean, ir.IntType(1))
WHOLES = LanesType(types.int32, WHOLE)
REALS = LanesType(types.float32, ir.FloatType())


def kind_for(*operands: Any) -> LanesType:
    """The lanes that can hold all of these numba types."""
    scalars = [getattr(operand, "scalar", operand) for operand in operands]
    if any(isinstance(scalar, types.Float) for scalar in scalars):
        return REALS
    return TRUTHS if all(isinstance(scalar, types.Boolean) for scalar in scalars) else WHOLES


def convert(context: Any, builder: Any, value: Any, given: Any, wanted: LanesType) -> Any:
    if not isinstance(given, LanesType):
        first = builder.insert_element(
            wanted.vector(None), context.cast(builder, value, given, wanted.scalar), WHOLE(0)
        )
        return builder.shuffle_vector(first, first, WHOLES.vector(None))
    if given == wanted:
        return value
    if given == TRUTHS:
        return (builder.uitofp if wanted == REALS else builder.zext)(value, wanted.vector)
    return (builder.sitofp if wanted == REALS else builder.fptosi)(value, wanted.vector)


def split(builder: Any, vector: Any) -> list[Any]:
    return [builder.extract_element(vector, WHOLE(lane)) for lane in range(LANES)]


def join(builder: Any, scalars: list[Any]) -> Any:
    vector = ir.VectorType(scalars[0].type, LANES)(ir.Undefined)
    for lane, scalar in enumerate(scalars):
        vector = builder.insert_element(vector, scalar, WHOLE(lane))
    return vector


def call(builder: Any, name: str, *vectors: Any) -> Any:
    signature = ir.FunctionType(vectors[0].type, [vector.type for vector in vectors])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), vectors)


def is_real(vector: Any) -> bool:
    return bool(vector.type == REALS.vector)


def numbers_in(array: Any) -> LanesType:
    return kind_for(array.dtype, types.int32)


def start_type(start: Any) -> Any:
    """numba's type for a place in an array: a flat index, or a tuple of the leading indices."""
    return types.UniTuple(types.intp, len(start)) if isinstance(start, types.BaseTuple) else types.intp


class Memory:
    """An array, as an intrinsic's first argument. Records count as rows of their float32 fields."""

    def __init__(self, context: Any, builder: Any, signature: Any, values: Any) -> None:
        kind = signature.args[0]
        assert kind.layout == "C"
        self._context, self._builder, self._kind = context, builder, numbers_in(kind)
        array = context.make_array(kind)(context, builder, values[0])
        self._data, self._size, self.shape = (
            array.data,
            array.nitems,
            cgutils.unpack_tuple(builder, array.shape),
        )
        if isinstance(kind.dtype, types.Record):
            self.shape.append(cgutils.intp_t(len(kind.dtype)))
            self._data = builder.bitcast(array.data, ir.FloatType().as_pointer())
            self._size = builder.mul(self._size, self.shape[-1])
        self.element = self._data.type.pointee

    def run_from(self, start: Any, count: int = LANES) -> Any:
        """A pointer to a vector of `count` elements."""
        if isinstance(start.type, ir.ArrayType):
            start, *indices = cgutils.unpack_tuple(self._builder, start)
            for length, index in zip_longest(self.shape[1:], indices, fillvalue=start.type(0)):
                start = self._builder.add(self._builder.mul(start, length), index)
        return self._runs([start], count)[0]

    def runs_in(self, rows: Any, column: Any, count: int) -> list[Any]:
        """For each lane, a pointer to `count` elements of its row. A flat array has rows of one."""
        builder, width = self._builder, self.shape[-1] if len(self.shape) > 1 else column.type(1)
        firsts = [builder.mul(builder.zext(row, column.type), width) for row in split(builder, rows)]
        return self._runs([builder.add(first, column) for first in firsts], count)

    def elements_at(self, places: Any) -> list[Any]:
        """Eight pointers. A place outside the array stands for its last element."""
        builder, size = self._builder, self._size
        last = join(builder, [builder.trunc(builder.sub(size, size.type(1)), WHOLE)] * LANES)
        inside = call(builder, f"llvm.umin.v{LANES}i32", places, last)
        return [builder.gep(self._data, [builder.zext(at, size.type)]) for at in split(builder, inside)]

    def widened(self, stored: Any) -> Any:
        """Eight elements as lanes."""
        return self._resized(stored, self._kind.vector)

    def narrowed(self, lanes: Any, given: Any) -> Any:
        """Lanes, or a number, as eight elements."""
        vector = convert(self._context, self._builder, lanes, given, self._kind)
        return self._resized(vector, ir.VectorType(self.element, LANES))

    def _resized(self, vector: Any, wanted: Any) -> Any:
        builder = self._builder
        if self._kind == REALS:
            return (builder.fptrunc if wanted == REALS.vector else builder.fpext)(vector, wanted)
        if wanted.element.width < vector.type.element.width:
            return builder.trunc(vector, wanted)
        return (builder.zext if wanted == WHOLES.vector else builder.sext)(vector, wanted)

    def _runs(self, starts: list[Any], count: int) -> list[Any]:
        builder = self._builder
        if self._context.enable_boundscheck:  # with one branch for all, which is much quicker to compile
            room = call(builder, "llvm.usub.sat.i64", self._size, self._size.type(count - 1))
            outside = reduce(builder.or_, [builder.icmp_unsigned(">=", start, room) for start in starts])
            with cgutils.if_unlikely(builder, outside):
                self._context.call_conv.return_user_exc(builder, IndexError, ("index is out of bounds",))
        vector = ir.VectorType(self.element, count)
        return [builder.bitcast(builder.gep(self._data, [start]), vector.as_pointer()) for start in starts]


# Python's operators and built-in functions


def _define(
    function: Callable[..., Any],
    build: Callable[..., Any],
    *,
    operands: int = 2,
    takes: LanesType | None = None,
    gives: LanesType | None = None,
) -> None:
    """Make `function` mean ``build(builder, *vectors)``. By default it keeps its operands' kind."""

    def result(*given: Any) -> LanesType | None:
        return (gives or takes or kind_for(*given)) if any(isinstance(t, LanesType) for t in given) else None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind, pairs = takes or kind_for(*signature.args), zip(values, signature.args, strict=True)
        return build(builder, *(convert(context, builder, value, given, kind) for value, given in pairs))

    if operands == 1:
        type_callable(function)(lambda context: lambda a: result(a))
        lower_builtin(function, LanesType)(lower)
        return
    type_callable(function)(lambda context: lambda a, b: result(a, b))
    lower_builtin(function, LanesType, LanesType)(lower)
    for plain in (types.Number, types.Boolean):
        lower_builtin(function, LanesType, plain)(lower)
        lower_builtin(function, plain, LanesType)(lower)


def arithmetic(instruction: str) -> Callable[..., Any]:
    return lambda builder, a, b: getattr(builder, "f" * is_real(a) + instruction)(a, b)


def _comparison(sign: str) -> Callable[..., Any]:
    return lambda builder, a, b: (builder.fcmp_ordered if is_real(a) else builder.icmp_signed)(sign, a, b)


def extreme(sign: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.select(_comparison(sign)(builder, a, b), a, b)


def _of_reals(name: str) -> Callable[..., Any]:
    return lambda builder, *vectors: call(builder, f"llvm.{name}.v{LANES}f32", *vectors)


def _magnitude(builder: Any, a: Any) -> Any:
    if is_real(a):
        return _of_reals("fabs")(builder, a)
    return extreme(">")(builder, a, builder.sub(a.type(None), a))


def _define_all() -> None:
    instructions = {"add": "add", "sub": "sub", "mul": "mul", "and": "and_", "or": "or_", "xor": "xor"}
    for name, instruction in (instructions | {"lshift": "shl", "rshift": "ashr"}).items():
        for form in (f"__{name}__", f"__i{name}__"):
            _define(getattr(operator, form), arithmetic(instruction))
    for name, sign in {"lt": "<", "le": "<=", "eq": "==", "ne": "!=", "ge": ">=", "gt": ">"}.items():
        _define(getattr(operator, name), _comparison(sign), gives=TRUTHS)
    _define(operator.truediv, arithmetic("div"), takes=REALS)
    _define(operator.floordiv, arithmetic("udiv"), takes=WHOLES)  # for numbers from 0
    _define(min, extreme("<"))
    _define(max, extreme(">"))
    _define(abs, _magnitude, operands=1)
    _define(int, lambda builder, a: a, operands=1, takes=WHOLES)
    _define(float, lambda builder, a: a, operands=1, takes=REALS)
    _define(operator.neg, lambda builder, a: builder.fneg(a) if is_real(a) else builder.neg(a), operands=1)
    _define(math.copysign, _of_reals("copysign"), takes=REALS)
    for name in ("sqrt", "exp", "floor"):
        _define(getattr(math, name), _of_reals(name), operands=1, takes=REALS)


_define_all()
