import json
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom

from grouping import InputError, sds

scores = st.floats(0.01, 0.99)


def test_the_papers_equations():
    assert sds.alpha_min([0, 0.8, 1]) == pytest.approx([0.5, 1 / 1.2, 1])
    assert sds.inactive_share(0.3, 0.6, 0.1) == pytest.approx(0.4 / 0.6 * 0.3 + 0.9 * 0.5)
    assert sds.next_size(0.3, 0.6, 0.1) == pytest.approx(0.6 * (0.3 + 0.65 * 0.3))


@given(scores, scores)
def test_growth_is_the_slope_of_the_map(alpha, beta):
    low, high = sds.next_size([0.4 * alpha, 0.6 * alpha], alpha, beta)
    assert sds.growth(0.5 * alpha, alpha, beta) == pytest.approx((high - low) / (0.2 * alpha))


@given(scores, scores)
def test_the_steady_size_is_a_fixed_point_that_exists_above_alpha_min(alpha, beta):
    size = sds.steady_size(alpha, beta)
    assert sds.next_size(size, alpha, beta) == pytest.approx(size)
    assert (size > 0) == (sds.survival(alpha, beta) > 0) == (alpha > sds.alpha_min(beta))


def test_the_corners():
    alpha, beta = [0, 0, 1, 1, 1], [0, 1, 0, 0.9, 1]
    assert sds.steady_size(alpha, beta) == pytest.approx([0, 0, 1, 1, 0])
    assert sds.survival(alpha, beta) == pytest.approx([0, 0, 1, 1, 1])
    assert sds.next_size(0, 0, 0.5) == 0


@given(st.floats(0, 1) | st.sampled_from([0.0, 1.0]), st.integers(1, 3000), st.data())
def test_pass_rate_is_the_binomial_tail(rate, n, data):
    m = data.draw(st.integers(1, n))
    assert sds.pass_rate(rate, m, n) == pytest.approx(binom.sf(m - 1, n, rate), abs=1e-9)


def test_a_chosen_test_rescues_a_weak_match():
    assert not sds.Feasibility(0.4, 0.15).holds
    chosen = sds.choose_test(0.4, 0.15, 16)
    growths = [sds.growth(0, sds.pass_rate(0.4, m, 16), sds.pass_rate(0.15, m, 16)) for m in range(1, 17)]
    assert chosen.holds
    assert chosen.m == np.argmax(growths) + 1


def test_feasibility_is_plain_data():
    found = sds.Feasibility(np.float32(0.75), 0.25, np.int64(2), 3)
    assert json.loads(json.dumps(found.to_dict()))["steady_size"] == 0.625
    assert pickle.loads(pickle.dumps(found)) == found
    assert "can hold" in str(found)
    assert "cannot hold" in str(sds.Feasibility(0.5, 0.25))


@pytest.mark.parametrize("beta", [0, 0.4, 0.8])
def test_a_simulated_cluster_lives_only_above_alpha_min(beta):
    threshold = sds.alpha_min(beta)
    assert sds.simulate(threshold - 0.01, beta)[-1] == 0
    assert sds.simulate(threshold + 0.01, beta)[-1] > 0
    sizes = sds.simulate(threshold + 0.05, beta, iterations=1000)
    assert sizes[500:].mean() == pytest.approx(sds.steady_size(threshold + 0.05, beta), abs=0.01)


def test_a_simulated_cluster_follows_the_map():
    sizes = sds.simulate(0.8, 0.3, agents=200_000, iterations=15, start=0.05)
    assert sizes[0] == pytest.approx(0.04, abs=0.001)
    assert sizes[1:] == pytest.approx(sds.next_size(sizes[:-1], 0.8, 0.3), abs=0.005)


@pytest.mark.parametrize(("alpha", "beta"), [(0.7, 0.1), (0.9, 0.6)])
def test_lone_discoverers_survive_as_often_as_theory_says(alpha, beta):
    lived = [sds.simulate(alpha, beta, 500, 30, start=1 / 500, rng=seed)[-1] > 0 for seed in range(2000)]
    assert np.mean(lived) == pytest.approx(sds.survival(alpha, beta), abs=0.035)


@pytest.mark.parametrize(
    "call",
    [
        lambda: sds.alpha_min(np.nan),
        lambda: sds.alpha_min(-0.1),
        lambda: sds.alpha_min("0.5"),
        lambda: sds.alpha_min([[0.1], [0.1, 0.2]]),
        lambda: sds.steady_size([0.1, 0.2], [0.1, 0.2, 0.3]),
        lambda: sds.next_size(0.9, 0.5, 0.1),
        lambda: sds.pass_rate(0.5, 4, 3),
        lambda: sds.choose_test(0.5, 0.1, 0),
        lambda: sds.simulate(1.1, 0.5),
        lambda: sds.simulate([0.6, 0.7], 0.5),
        lambda: sds.simulate(0.6, 0.5, agents=0),
        lambda: sds.simulate(0.6, 0.5, rng=-1),
    ],
)
def test_bad_numbers_are_refused(call):
    with pytest.raises(InputError):
        call()
