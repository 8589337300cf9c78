"""Records: named arrays of fixed sizes, which a kernel takes as one pointer.

A tuple of as many arrays is slow to make, to pass and to compile. Kernels read ``record.name``, and Python
reads ``record["name"]``. Python hands a record over in an array of one, since a bare one is slow to pass.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

Record = Any  # an element of an array whose dtype is a `layout`
Records = NDArray[Any]


def layout(**fields: Any) -> np.dtype[np.void]:
    """Each field is a dtype, or a dtype and a shape."""
    return np.dtype(list(fields.items()), align=True)


def copier(**values: Any) -> Callable[[], Records]:
    """A function that makes a new record of these numbers and arrays. Truths are bytes, as numba needs."""
    arrays = {name: np.asarray(value) for name, value in values.items()}
    dtype = layout(
        **{name: (np.uint8 if a.dtype == bool else a.dtype, a.shape) for name, a in arrays.items()}
    )
    content = np.array([tuple(arrays.values())], dtype).tobytes()  # NumPy would copy field by field
    return lambda: np.ndarray(1, dtype, bytearray(content))


@intrinsic
def local(typing: Any, dtype: Any) -> Any:
    """A kernel's work space: a record of zeros on its stack, which is gone when it returns."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        with builder.goto_entry_block():
            space = builder.alloca(context.get_data_type(dtype.dtype))
        space.align = 32
        cgutils.memset(builder, space, cgutils.intp_t(dtype.dtype.size), 0)
        return space

    return dtype.dtype(dtype), build
