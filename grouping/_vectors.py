"""Eight numbers at a time, for kernels.

`Lanes` hold 32-bit reals, 32-bit whole numbers or truths in one vector register. Operators, ``abs``, ``min``,
``max``, ``int``, ``float`` and `math`'s ``sqrt``, ``exp``, ``floor`` and ``copysign`` work on each lane. A
plain number stands for eight of itself. Every operation is portable LLVM, and none is fused or reordered, so
all processors give the same result. `grouping._runs` has tuples of lanes.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from grouping._jit import subroutine
from grouping._lanes import LANES as LANES
from grouping._lanes import (
    REALS,
    TRUTHS,
    WHOLE,
    WHOLES,
    LanesType,
    Memory,
    arithmetic,
    convert,
    extreme,
    is_real,
    join,
    kind_for,
    numbers_in,
    split,
    start_type,
)

Lanes = Any  # exists only inside kernels
Real = Any  # a float, or lanes of them


@subroutine
def in_lanes(count: int) -> int:
    """The room that so many items take in whole sets of lanes."""
    return -(-count // LANES) * LANES


# Making lanes, and reducing them


@intrinsic
def filled(typing: Any, value: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return convert(context, builder, values[0], signature.args[0], signature.return_type)

    return kind_for(value)(value), build


@intrinsic
def counting(typing: Any) -> Any:
    """0 to 7."""
    return WHOLES(), lambda *unused: WHOLES.vector(list(range(LANES)))


@intrinsic
def batch(typing: Any, first: Any, stop: Any) -> Any:
    """The eight whole numbers from `first` on. Lanes that would reach `stop` repeat the last before it."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        start, end = (convert(context, builder, value, types.intp, WHOLES) for value in values)
        numbers = builder.add(start, WHOLES.vector(list(range(LANES))))
        return extreme("<")(builder, numbers, builder.sub(end, WHOLES.vector(1)))

    return WHOLES(types.intp, types.intp), build


@intrinsic
def where(typing: Any, condition: Any, a: Any, b: Any) -> Any:
    """``a if condition else b`` for each lane or of plain numbers, with no branch. Takes tuples too."""

    def result_of(one: Any, other: Any) -> Any:
        if isinstance(one, types.BaseTuple):
            return types.BaseTuple.from_types([result_of(*pair) for pair in zip(one, other, strict=True)])
        return kind_for(one, other) if condition == TRUTHS else typing.unify_pairs(one, other)

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def chosen(result: Any, options: Any, kinds: Any) -> Any:
            if isinstance(result, types.BaseTuple):
                parts = zip(*(cgutils.unpack_tuple(builder, option) for option in options), strict=True)
                items = map(chosen, result, parts, zip(*kinds, strict=True))
                return context.make_tuple(builder, result, list(items))
            cast = convert if condition == TRUTHS else type(context).cast
            pairs = zip(options, kinds, strict=True)
            return builder.select(values[0], *(cast(context, builder, *pair, result) for pair in pairs))

        return chosen(signature.return_type, values[1:], (a, b))

    return result_of(a, b)(condition, a, b), build


def _reduced(builder: Any, vector: Any, combine: Any) -> Any:
    for distance in (4, 2, 1):
        partners = WHOLES.vector([lane ^ distance for lane in range(LANES)])
        vector = combine(builder, vector, builder.shuffle_vector(vector, vector, partners))
    return builder.extract_element(vector, WHOLE(0))


@intrinsic
def total(typing: Any, lanes: Any) -> Any:
    """The sum of the lanes."""
    kind, result = (REALS, types.float64) if lanes == REALS else (WHOLES, types.int64)

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        sums = convert(context, builder, values[0], lanes, kind)
        return context.cast(builder, _reduced(builder, sums, arithmetic("add")), kind.scalar, result)

    return result(lanes), build


@intrinsic
def greatest(typing: Any, wholes: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.sext(_reduced(builder, values[0], extreme(">")), ir.IntType(64))

    return types.int64(WHOLES), build


@intrinsic
def as_bits(typing: Any, truths: Any) -> Any:
    """A number from 0 to 255 whose bit k is lane k: 0 if no lane is true."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.zext(builder.bitcast(values[0], ir.IntType(LANES)), ir.IntType(64))

    return types.int64(TRUTHS), build


@intrinsic
def any_set(typing: Any, bits: Any) -> Any:
    """Whether any of the 256 bits of some whole numbers is set."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        whole = builder.bitcast(values[0], ir.IntType(32 * LANES))
        return builder.icmp_unsigned("!=", whole, whole.type(0))

    return types.boolean(WHOLES), build


@intrinsic
def first_set(typing: Any, bits: Any) -> Any:
    """The place of the lowest of those bits that is set."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        whole = builder.bitcast(values[0], ir.IntType(32 * LANES))
        return builder.trunc(builder.cttz(whole, ir.IntType(1)(0)), ir.IntType(64))

    return types.int64(WHOLES), build


# Memory. Arrays are C-contiguous, and hold reals, 32 or 64-bit whole numbers, or smaller unsigned ones.
# A start is a flat index, or a tuple of the leading indices.


@intrinsic
def load(typing: Any, array: Any, start: Any) -> Any:
    """``array.flat[start : start + 8]``"""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        memory = Memory(context, builder, signature, values)
        return memory.widened(builder.load(memory.run_from(values[1]), align=1))

    return numbers_in(array)(array, start_type(start)), build


@intrinsic
def store(typing: Any, array: Any, start: Any, lanes: Any) -> Any:
    """``array.flat[start : start + 8] = lanes``, keeping the low bits of a number that does not fit.

    A tuple of lanes is written one after another.
    """
    several = isinstance(lanes, types.BaseTuple)

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        memory = Memory(context, builder, signature, values)
        items = cgutils.unpack_tuple(builder, values[2]) if several else values[2:]
        first = memory.run_from(values[1], LANES * len(items))
        for k, (item, given) in enumerate(zip(items, lanes if several else [lanes], strict=True)):
            stored = memory.narrowed(item, given)
            builder.store(
                stored, builder.gep(builder.bitcast(first, stored.type.as_pointer()), [WHOLE(k)]), align=1
            )

    return types.none(array, start_type(start), lanes), build


@intrinsic
def gather(typing: Any, array: Any, places: Any, column: Any = None) -> Any:
    """``array.flat[places]``. A place outside the array reads its last element.

    With a `column`, the places are rows along the last axis.
    """
    by_row = isinstance(column, LanesType | types.Integer)

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        memory, flat = Memory(context, builder, signature, values), values[1]
        if by_row:
            rows = builder.mul(flat, convert(context, builder, memory.shape[-1], types.intp, WHOLES))
            flat = builder.add(rows, convert(context, builder, values[2], column, WHOLES))
        return memory.widened(join(builder, [builder.load(at) for at in memory.elements_at(flat)]))

    return numbers_in(array)(array, WHOLES, column if by_row else types.Omitted(None)), build


@intrinsic
def add_at(typing: Any, array: Any, places: Any, amounts: Any) -> Any:
    """``np.add.at(array.flat, places, amounts)``. A place outside the array adds to its last element."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        memory = Memory(context, builder, signature, values)
        addends = memory.narrowed(values[2], signature.args[2])
        add = builder.fadd if is_real(addends) else builder.add
        for at, addend in zip(memory.elements_at(values[1]), split(builder, addends), strict=True):
            builder.store(add(builder.load(at), addend), at)

    return types.none(array, WHOLES, amounts), build


@intrinsic
def append(typing: Any, array: Any, count: Any, lanes: Any, wanted: Any) -> Any:
    """Put the wanted lanes after the first `count` elements, and return the new count. Needs room for 8."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        memory = Memory(context, builder, signature, values)
        items, added = memory.narrowed(values[2], lanes), values[1].type(0)
        room = builder.bitcast(memory.run_from(values[1]), items.type.element.as_pointer())
        for item, is_wanted in zip(split(builder, items), split(builder, values[3]), strict=True):
            builder.store(item, builder.gep(room, [added]))
            added = builder.add(added, builder.zext(is_wanted, added.type))
        return builder.add(values[1], added)

    return types.intp(array, types.intp, lanes, TRUTHS), build
