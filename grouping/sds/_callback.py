"""Calling a user's NumPy test from inside the compiled loop."""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic


@intrinsic
def call_python(typing_context: Any, address: Any) -> Any:
    """Call, with no arguments, the object whose ``id`` is `address`. The caller must keep it alive.

    A loop in Python would pay about 15 microseconds an iteration to hand the swarm to each compiled phase;
    calling out of a compiled loop costs far less. Unlike a ctypes callback, this lets exceptions and
    Ctrl-C through.
    """

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        python = context.get_python_api(builder)
        lock = python.gil_ensure()
        result = python.call_function_objargs(builder.inttoptr(arguments[0], python.pyobj), [])
        python.decref(result)
        python.gil_release(lock)
        with builder.if_then(cgutils.is_null(builder, result), likely=False):
            context.call_conv.return_exc(builder)
        return context.get_dummy_value()

    return types.none(types.intp), build
