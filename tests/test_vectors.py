"""Lanes against NumPy."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from grouping._jit import borrowing_kernel
from grouping._records import copier, layout, local
from grouping._vectors import (
    add_at,
    any_set,
    append,
    counting,
    filled,
    first_set,
    gather,
    load,
    store,
    total,
    where,
)

wholes = arrays(np.int32, 8, elements=st.integers(-300, 300))
reals = arrays(np.float32, 8, elements=st.floats(-64, 64, width=32))
WORK = layout(sums=(np.int32, 8))


@borrowing_kernel
def calculate(wholes, reals, out):
    a, x = load(wholes, 0), load(reals, 0)
    store(out, 0, (a * 3 - counting() + 1) >> 1 & 255 ^ (abs(a) // 7 << 2 | 1))
    store(out, 8, math.sqrt(abs(x)) * 0.3 + a / 4 - float(a))
    store(out, 16, where((a > 0) & (x <= 1) | (a == -1), min(a, x), max(2, a)))
    store(out, 24, int(x) * (x < a) + filled(2) * (a >= 5))
    return total(a), total(a > 0), total(x)


@borrowing_kernel
def move(table, places, out, counts):
    at, work = load(places, 0), local(WORK)
    add_at(work.sums, at, counting())
    store(counts, 0, load(work.sums, 0))
    return append(out, 1, gather(table, at), at > 0)


@borrowing_kernel
def lowest_bit(words, start):
    bits = load(words, start)
    return first_set(bits) if any_set(bits) else -1


@given(wholes, reals)
def test_operators_work_on_each_lane(a, x):
    out, real = np.empty((4, 8), np.float32), a.astype(np.float32)
    totals = calculate(a, x, out)
    assert (out[0] == (a * 3 - np.arange(8) + 1) >> 1 & 255 ^ (abs(a) // 7 << 2 | 1)).all()
    assert (out[1] == np.sqrt(abs(x)) * np.float32(0.3) + real / 4 - real).all()
    assert (out[2] == np.where((a > 0) & (x <= 1) | (a == -1), np.minimum(a, x), np.maximum(2, a))).all()
    assert (out[3] == x.astype(int) * (x < a) + 2 * (a >= 5)).all()
    assert totals == pytest.approx((a.sum(), (a > 0).sum(), x.sum()), abs=1e-3)


@given(arrays(np.int32, 8, elements=st.integers(-3, 12)))
def test_a_place_outside_an_array_is_its_last(places):
    table, out, counts = (
        np.arange(65528, 65536).astype(np.uint16),
        np.zeros(9, np.int32),
        np.empty(8, np.uint8),
    )
    count, inside = move(table, places, out, counts), np.where(places < 0, 7, places.clip(max=7))
    assert out[:count].tolist() == [0, *table[inside][places > 0]]
    assert (counts == np.bincount(inside, np.arange(8), 8)).all()


def test_bits_count_from_the_first_lane():
    words = np.zeros(9, np.int32)
    assert lowest_bit(words, 0) == -1
    words[[2, 5]] = -(2**31), 1
    assert lowest_bit(words, 0) == 95


def test_a_load_past_the_end_is_caught_by_bounds_checks():
    with pytest.raises(IndexError):
        lowest_bit(np.zeros(9, np.int32), 2)


def test_copies_of_a_record_share_nothing():
    make = copier(table=np.arange(6.0).reshape(2, 3), count=4)
    make()["table"][:] = 0
    (record,) = make()
    assert record["table"].tolist() == [[0, 1, 2], [3, 4, 5]] and record["count"] == 4
