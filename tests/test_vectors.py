"""Lanes against NumPy."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from grouping._jit import borrowing_kernel
from grouping._records import copier, layout, local
from grouping._runs import add_scaled, gather_run, pair, read_run, scatter_run, zeros
from grouping._vectors import (
    add_at,
    any_set,
    append,
    as_bits,
    batch,
    counting,
    filled,
    first_set,
    gather,
    greatest,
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


@borrowing_kernel
def calculate_more(wholes, reals, out):
    a, x = load(wholes, 0), load(reals, 0)
    store(out, (0, 0), (-a, math.floor(-x), math.copysign(a, x), math.exp(x / 8)))
    store(out, (4, 0), where(a != 0, (x, 1), (2.0, a)))
    return greatest(a), as_bits(a > 0), where(wholes[0] > 0, 1, 0.5)


@borrowing_kernel
def move_rows(table, rows, copy, out):
    at = gather(rows, batch(0, len(rows)))
    run = gather_run(table, at, 1, 7)
    scatter_run(copy, at, 0, add_scaled(zeros(7), 2, run))
    store(out, 0, (gather(table, at, 3), gather(table, at, counting())))
    return read_run(table, (2, 1)), pair(out, 1)


@given(wholes, reals)
def test_functions_and_tuples_work_on_each_lane(a, x):
    out = np.empty((6, 8))
    assert calculate_more(a, x, out) == (a.max(), (a > 0) @ 2 ** np.arange(8), 1 if a[0] > 0 else 0.5)
    chosen = np.where(a != 0, x, 2), np.where(a != 0, 1, a)
    np.testing.assert_allclose(out, [-a, np.floor(-x), np.copysign(a, x), np.exp(x / 8), *chosen], rtol=1e-6)


@given(st.lists(st.integers(0, 11), min_size=1, max_size=8))
def test_runs_of_rows_move_through_lanes(rows):
    table, copy = np.arange(108, dtype=np.float32).reshape(12, 9), np.zeros((12, 8), np.float32)
    out, at = np.empty((8, 2), np.float32), np.pad(rows, (0, 8 - len(rows)), "edge")
    assert move_rows(table, np.array(rows), copy, out) == (tuple(table[2, 1:]), tuple(out[1]))
    assert out.ravel().tolist() == [*table[at, 3], *table[at, np.arange(8)]]
    assert (copy[rows, :7] == 2 * table[rows, 1:8]).all() and np.count_nonzero(copy) == 7 * len(set(rows))
    with pytest.raises(IndexError):
        move_rows(table, np.array([*rows[1:], 12]), copy, out)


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
