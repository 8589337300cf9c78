"""The dense layers of the cascade's networks.

They sum whole numbers, which is faster than floats and gives the same on every machine.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from grouping._jit import borrowing_kernel
from grouping._typing import Floats, Ints

_LEVELS = 16_000  # of a layer's largest input; a thousand of them times a byte still fit in 32 bits
_TINY = 1e-20  # stands for the largest input when all are zero
_BLOCK = 64  # inputs that are multiplied at once


class Layer(NamedTuple):
    """One dense layer of every step's network."""

    weights: Ints  # (steps, outputs, inputs) int8
    scales: Floats  # (steps, inputs) float32: what each input's weights are multiplied by
    biases: Floats  # (steps, outputs) float32


@borrowing_kernel
def apply_layer(
    layer: Layer, step: int, inputs: Floats, least: np.float32, levels: Ints, outputs: Floats
) -> None:
    """``max(weights @ inputs + biases, least)``. `levels` is int16 work space, for the rounded inputs."""
    scales, largest = layer.scales[step], np.float32(_TINY)
    for k in range(len(inputs)):
        largest = max(largest, abs(inputs[k] * scales[k]))
    gain = np.float32(_LEVELS) / largest
    for k in range(len(inputs)):
        levels[k] = np.int32(np.rint(inputs[k] * scales[k] * gain))
    blocks = len(inputs) // _BLOCK
    for unit in range(len(outputs)):
        weights = layer.weights[step, unit]
        total = _dot_blocks(weights, levels, blocks)
        for k in range(blocks * _BLOCK, len(inputs)):
            total += weights[k] * levels[k]
        outputs[unit] = max(np.float32(total) / gain + layer.biases[step, unit], least)


@intrinsic
def _dot_blocks(context: Any, weights: Any, levels: Any, blocks: Any) -> Any:
    """The sum of int8 `weights` times int16 `levels`, over their first so many blocks.

    Written in portable LLVM operations, because a plain loop fills only half of each vector register.
    """
    word = ir.IntType(32)
    products, sums = ir.VectorType(word, _BLOCK), ir.VectorType(word, _BLOCK // 2)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def widened(place: int, block: Any) -> Any:
            data = context.make_array(signature.args[place])(context, builder, arguments[place]).data
            data = builder.bitcast(data, ir.VectorType(data.type.pointee, _BLOCK).as_pointer())
            return builder.sext(builder.load(builder.gep(data, [block]), align=1), products)

        running = cgutils.alloca_once_value(builder, sums(0))
        with cgutils.for_range(builder, arguments[2]) as loop:
            both = builder.mul(widened(0, loop.index), widened(1, loop.index))
            # A sum of neighbouring products is one instruction.
            even, odd = (builder.shuffle_vector(both, both, sums([*range(k, _BLOCK, 2)])) for k in range(2))
            builder.store(builder.add(builder.load(running), builder.add(even, odd)), running)
        name = f"llvm.vector.reduce.add.v{sums.count}i32"
        add_up = cgutils.get_or_insert_function(builder.module, ir.FunctionType(word, [sums]), name)
        return builder.sext(builder.call(add_up, [builder.load(running)]), ir.IntType(64))

    return types.int64(weights, levels, types.int64), emit
