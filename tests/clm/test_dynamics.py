import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from grouping import clm
from scripts.crossing_circles import adjusted_rand_index, crossing_circles, group_circles
from tests.reference.clm import assert_attractor, linear_system, random_compatibility, random_problem

FULL_SUM = ["synchronous", "asynchronous", "exchange"]
METHODS = [*FULL_SUM, "agent"]


@pytest.mark.parametrize("method", METHODS)
@given(seed=st.integers(0, 10**6), annealing=st.sampled_from([0, 100]))
def test_random_problems_stay_bounded_lose_energy_and_end_unambiguous(method, seed, annealing):
    f, options = random_problem(seed)
    state = clm.solve(f, method=method, annealing=annealing, record=True, rng=seed, **options)
    assert_attractor(f, state, options.get("interactions"), spare_layers=options["layers"] is None)
    assert clm.check_state(f, state)
    history = state.history
    assert np.array_equal(history.activity[-1], state.activity)
    assert np.array_equal(history.labels[-1], state.labels)
    assert history.activity.min() >= 0
    # J is at least 1.1 times the bound, no drive exceeds 2 J, and no I_ll is under 0.49.
    assert history.activity.max() <= 2 / 0.49 / (1 - 1 / 1.1)
    if method in FULL_SUM:
        assert np.diff(history.energy).max(initial=0) < 1e-12 * state.J


def test_a_synchronous_sweep_is_an_euler_step_of_the_equation():
    f = random_compatibility(np.random.default_rng(0), 6)
    options = {"layers": 3, "ground": 0.2, "inhibition": 0.1, "annealing": 0, "record": True}
    with pytest.warns(RuntimeWarning):
        state = clm.solve(f, method="synchronous", max_sweeps=1, **options)
    after, b, A = linear_system(f, state)
    before = state.history.activity[0].ravel()
    step = (after - before) / (b - A @ before)
    assert step.min() > 0
    assert np.ptp(step) < 1e-9


def test_the_agent_algorithm_agrees_with_the_full_sum_on_crossing_circles():
    edgels, truth = crossing_circles(seed=0)
    agents, full_sum = (group_circles(edgels, method=method).labels for method in ("agent", "asynchronous"))
    assert adjusted_rand_index(agents, full_sum) >= 0.95
    assert adjusted_rand_index(agents, truth) >= 0.85


@pytest.mark.parametrize("method", METHODS)
def test_priors_and_compatibilities_per_layer_decide(method):
    def labels(f, **options):
        return clm.solve(f, method=method, layers=3, annealing=100, **options).labels.tolist()

    alone, pair = np.zeros((2, 2)), np.array([[0.0, 1], [1, 0]])
    assert labels(alone, preference=[[0, 1, 0], [0, 0, 1]]) == [1, 2]
    assert labels(alone, interactions=np.outer([1, 1, 0.8], [1, 1, 0.8])) == [2, 2]
    assert labels([-pair, pair, -pair]) == [1, 1]
    assert labels(pair, inhibition=[0.9, 0.9, 0.0]) == [2, 2]


@pytest.mark.parametrize("method", [*METHODS, "multilevel"])
def test_an_agent_at_odds_with_every_layer_ends_inactive(method):
    f = np.array([[0, 1, -5], [1, 0, -5], [-5, -5, 0]])
    state = clm.solve(f, layers=1, J=6, method=method)
    assert_attractor(f, state)
    assert state.labels.tolist() == [0, 0, -1]
    assert state.amount[2] == 0


@pytest.mark.parametrize("method", METHODS)
def test_open_layers_grow_to_as_many_as_are_wanted(method):
    assert len(set(clm.solve(-np.ones((11, 11)), method=method, annealing=0).labels)) == 11


def test_annealing_finds_lower_energies():
    problems = [random_compatibility(np.random.default_rng(seed), 60) for seed in range(5)]
    quick, annealed = (
        sum(clm.solve(f, layers=3, method="exchange", annealing=sweeps).energy for f in problems)
        for sweeps in (0, 300)
    )
    assert annealed < 1.03 * quick < 0


def test_agents_settle_under_strong_inhibition():
    f = np.zeros((30, 30))
    assert_attractor(f, clm.solve(f, layers=1, inhibition=2, method="agent", annealing=0))


@pytest.mark.parametrize("method", FULL_SUM)
def test_a_run_from_near_an_attractor_returns_to_it(method):
    f = random_compatibility(np.random.default_rng(4), 15)
    rest = clm.solve(f, layers=3, ground=0.5)
    start = rest.activity + np.random.default_rng(0).uniform(0, 1e-3, (15, 4))
    again = clm.solve(f, layers=3, ground=0.5, J=rest.J, method=method, annealing=0, start=start)
    assert np.allclose(again.activity, rest.activity, atol=1e-7)
    assert start.min() > 0
