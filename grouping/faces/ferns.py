"""Ferns: the n-tuple RAMs of Aleksander and Stonham.

A fern compares four pairs of atlas cells. The four answers address a table of votes for or against.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from grouping._jit import borrowing_kernel
from grouping._typing import Bytes, Ints
from grouping.faces.atlas import BYTE_LANES

BITS = 4  # a table of 16 bytes is the most that one vector instruction looks up


class Ferns(NamedTuple):
    """Ferns in equal groups: the stages of the gate, or the juries that test an agent's hypothesis."""

    probes: Ints  # (groups, ferns, 2 * BITS, 3) int8: plane, x, y; bit b is probe 2b > probe 2b + 1
    votes: Ints  # (groups, ferns, 2 ** BITS) int8
    floors: Ints  # (groups,) int16: the least total that passes


@borrowing_kernel
def total_vote(cells: Bytes, centre: int, offsets: Ints, votes: Ints) -> int:
    """The sum of one group's votes on one window. `offsets` is (ferns, 2 * BITS)."""
    total = 0
    for fern in range(len(votes)):
        address = 0
        for bit in range(BITS):
            one = cells[np.uint64(centre + offsets[fern, 2 * bit])]
            other = cells[np.uint64(centre + offsets[fern, 2 * bit + 1])]
            address |= (one > other) << bit
        total += votes[fern, np.uint64(address)]
    return total


@intrinsic
def vote_in_lanes(
    context: Any, cells: Any, centre: Any, offsets: Any, votes: Any, totals: Any, floor: Any
) -> Any:
    """`total_vote` for BYTE_LANES windows side by side, added to the int16 `totals`.

    Returns a bit for each lane whose total has reached `floor`. Written in portable LLVM operations,
    because no plain loop compiles to a table look-up within registers, which is ten times faster.
    """
    byte, short, index = ir.IntType(8), ir.IntType(16), ir.IntType(32)
    bytes_, shorts = ir.VectorType(byte, BYTE_LANES), ir.VectorType(short, BYTE_LANES)
    halves, lanes = ir.VectorType(short, BYTE_LANES // 2), ir.VectorType(index, BYTE_LANES)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def array(place: int) -> Any:
            return context.make_array(signature.args[place])(context, builder, arguments[place])

        def load(data: Any, start: Any, kind: Any) -> Any:
            return builder.load(builder.bitcast(builder.gep(data, [start]), kind.as_pointer()), align=1)

        cells, offsets, votes, totals = array(0), array(2), array(3), array(4)
        centre = builder.gep(cells.data, [arguments[1]])
        # Even and odd lanes are summed apart: widening them in order hides the look-up from LLVM.
        even, odd = (cgutils.alloca_once_value(builder, halves(0)) for _ in range(2))
        with cgutils.for_range(builder, builder.extract_value(votes.shape, 0)) as loop:
            fern = loop.index
            own = builder.gep(offsets.data, [builder.mul(fern, fern.type(2 * BITS))])
            read = [load(centre, builder.load(builder.gep(own, [index(k)])), bytes_) for k in range(2 * BITS)]
            address = bytes_(0)
            for bit in range(BITS):
                greater = builder.icmp_unsigned(">", read[2 * bit], read[2 * bit + 1])
                address = builder.or_(address, builder.select(greater, bytes_(1 << bit), bytes_(0)))
            table = load(votes.data, builder.mul(fern, fern.type(2**BITS)), ir.VectorType(byte, 2**BITS))
            table = builder.shuffle_vector(table, table, lanes(list(range(BYTE_LANES))))  # one for each half
            found = bytes_(0)
            for lane in map(index, range(BYTE_LANES)):
                vote = builder.extract_element(table, builder.extract_element(address, lane))
                found = builder.insert_element(found, vote, lane)
            pairs = builder.bitcast(found, halves)
            for sums, high in (even, builder.shl(pairs, halves(8))), (odd, pairs):
                builder.store(builder.add(builder.load(sums), builder.ashr(high, halves(8))), sums)
        in_order = lanes([lane // 2 + lane % 2 * BYTE_LANES // 2 for lane in range(BYTE_LANES)])
        total = builder.shuffle_vector(builder.load(even), builder.load(odd), in_order)
        total = builder.add(total, load(totals.data, index(0), shorts))
        builder.store(total, builder.bitcast(totals.data, shorts.as_pointer()), align=1)
        floor = builder.insert_element(shorts(0), arguments[5], index(0))
        floor = builder.shuffle_vector(floor, floor, lanes(0))
        passed = builder.bitcast(builder.icmp_signed(">=", total, floor), ir.IntType(BYTE_LANES))
        return builder.zext(passed, ir.IntType(64))

    return types.int64(cells, types.int64, offsets, votes, totals, types.int16), emit
