import json
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import sparse

from grouping import InputError, clm
from tests.reference.clm import random_compatibility

METHODS = ["multilevel", "exchange", "synchronous", "asynchronous", "agent"]
F = random_compatibility(np.random.default_rng(0), 12)
PAIR = [[0, 1], [1, 0]]


@pytest.mark.parametrize(
    ("f", "options", "cause"),
    [
        (np.ones((2, 3)), {}, "square"),
        (3.0, {}, "square"),
        ([[0, 1], [1]], {}, "regular"),
        ([[0, 1], [2, 0]], {}, "symmetric"),
        (sparse.csr_array([[0, 1], [0, 0]]), {}, "symmetric"),
        ([[np.nan]], {}, "NaN"),
        (sparse.csr_array([[np.inf]]), {}, "NaN"),
        ([[1j]], {}, "real"),
        ([[1e200]], {}, "scale"),
        (clm.Links(2, [0], [2], [1]), {}, "0 to 1"),
        (clm.Links(2, [-1], [1], [1]), {}, "0 to 1"),
        (clm.Links(2, [0.5], [1], [1]), {}, "whole"),
        (clm.Links(2, [0], [1], [1, 2]), {}, "one length"),
        ([PAIR, np.eye(3)], {}, "same number"),
        ([PAIR, PAIR], {"layers": 3}, "2 layers"),
        ([PAIR, PAIR], {"method": "multilevel"}, "alike"),
        (PAIR, {"layers": 0}, "layers"),
        (PAIR, {"inhibition": -1}, "negative"),
        (PAIR, {"ground": [1, 2, 3]}, "ground"),
        (PAIR, {"ground": np.nan}, "ground"),
        (PAIR, {"preference": [1, 2]}, "layers"),
        (PAIR, {"layers": 2, "ground": 0, "interactions": np.ones((2, 2))}, "last layer"),
        (PAIR, {"layers": 2, "interactions": [[1, 2], [3, 1]]}, "symmetric"),
        (PAIR, {"method": "fast"}, "one of"),
        (PAIR, {"annealing": 0.5}, "annealing"),
        (PAIR, {"annealing": [1, -1]}, "annealing"),
        (PAIR, {"start": np.ones((2, 2))}, "fixed layers"),
        (PAIR, {"J": np.nan}, "J"),
        (PAIR, {"max_sweeps": 0}, "max_sweeps"),
        (PAIR, {"tolerance": 0}, "tolerance"),
    ],
)
def test_bad_input_names_its_cause(f, options, cause):
    with pytest.raises(InputError, match=cause):
        clm.solve(f, **options)


@pytest.mark.parametrize("method", METHODS)
def test_running_out_of_sweeps_is_reported(method):
    with pytest.warns(RuntimeWarning, match="did not settle"):
        state = clm.solve(F, method=method, max_sweeps=1)
    assert not state.converged
    assert state.sweeps == 1
    assert not clm.check_state(F, state)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("agents", [0, 1, 3])
@pytest.mark.parametrize("layers", [None, 2])
def test_problems_without_links(method, agents, layers):
    f = np.zeros((agents, agents))
    state = clm.solve(f, method=method, layers=layers, annealing=0, record=True)
    assert state.activity.shape == (agents, state.layers)
    assert (state.labels >= 0).all()
    assert clm.check_state(f, state)


@pytest.mark.parametrize("method", METHODS)
def test_the_unit_of_f_does_not_matter(method):
    labels = [
        clm.solve(F * unit, ground=unit, layers=3, method=method).labels for unit in (1, 2.0**-40, 2.0**40)
    ]
    assert np.array_equal(labels[0], labels[1])
    assert np.array_equal(labels[0], labels[2])


def test_any_array_is_taken_and_left_unchanged():
    f = np.round(F * 10)
    expected = clm.solve(f).labels
    locked = np.asfortranarray(f)
    locked.flags.writeable = False
    for form in (
        f.astype(np.int8),
        f.astype(">f4"),
        locked,
        f.tolist(),
        sparse.lil_matrix(f),
        sparse.dia_array(f),
    ):
        assert np.array_equal(clm.solve(form).labels, expected)
    assert np.array_equal(f, np.round(F * 10))


def test_threads_give_the_serial_results():
    def run(seed):
        return clm.solve(F, layers=3, method=METHODS[seed % 2], rng=seed).activity

    with ThreadPoolExecutor(4) as pool:
        assert np.array_equal(list(pool.map(run, range(8))), [run(seed) for seed in range(8)])


@pytest.mark.parametrize("method", ["multilevel", "exchange"])
def test_a_state_pickles_and_becomes_json(method):
    state = clm.solve(F, ground=0.5, method=method, annealing=0, record=True)
    assert state.activity.shape == (12, state.layers + 1)
    plain = json.loads(json.dumps(state.to_dict()))
    assert plain == pickle.loads(pickle.dumps(state)).to_dict()
    assert plain["labels"] == state.labels.tolist()
    assert len(repr(state)) < 100
