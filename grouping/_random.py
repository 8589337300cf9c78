"""Random numbers inside kernels: the SplitMix64 generator."""

import numpy as np
from numpy.typing import NDArray

from grouping._jit import kernel
from grouping._typing import Seed

Stream = NDArray[np.uint64]  # one element, advanced in place


def new_stream(rng: Seed) -> Stream:
    """A stream seeded from a user's ``rng`` option."""
    return np.random.default_rng(rng).integers(0, 2**64, size=1, dtype=np.uint64)


@kernel
def random_bits(stream: Stream) -> np.uint64:
    """64 random bits."""
    stream[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = stream[0]
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@kernel
def random_below(stream: Stream, count: int) -> int:
    """A whole number in [0, count), for a count under 2**32."""
    return int(np.int64(((random_bits(stream) >> np.uint64(32)) * np.uint64(count)) >> np.uint64(32)))


@kernel
def random_unit(stream: Stream) -> float:
    """A real number in [0, 1)."""
    return float(np.int64(random_bits(stream) >> np.uint64(11))) * 2.0**-53
