"""Names for the array types in signatures."""

from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Bools = NDArray[np.bool_]
Bytes = NDArray[np.uint8]
Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]

Point = tuple[float, float]  # x, y
Box = tuple[float, float, float, float]  # left, top, width, height

FilePath = str | PathLike[str]
Seed = int | np.random.Generator | None
