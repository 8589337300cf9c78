import json
import pickle
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
import pytest

from grouping import InputError, sds
from grouping.sds.loop import DIFFUSIONS
from tests.reference.sds import mean_cluster_shares

PARTS = 100


def scored(hypotheses, parts, scores):
    return parts < scores[hypotheses] * PARTS


compiled = numba.njit(scored)


def landscape(peaks, background=0.1, size=500):
    scores = np.full(size, background)
    scores[list(peaks)] = list(peaks.values())
    return scores


def search(scores, test=scored, **options):
    return sds.search(test, len(scores), PARTS, args=(scores,), **options)


def test_the_cluster_settles_where_and_as_large_as_theory_says():
    result = search(landscape({123: 0.8, 7: 0.6}))
    assert (result.best, result.iterations, result.halted_by) == (123, 1000, "iterations")
    cluster = result.clusters[0]
    assert cluster.history[500:].mean() / 1000 == pytest.approx(sds.steady_size(0.8, 0.1), abs=0.01)
    assert cluster.history[0] < 10
    assert np.array_equal(cluster.history[100:], result.history.sizes[100:, 0])
    assert (result.history.hypotheses[100:, 0] == 123).all()
    assert (result.history.activity >= result.history.sizes.sum(axis=1) / 1000).all()


@pytest.mark.parametrize("diffusion", DIFFUSIONS)
def test_each_diffusion_shares_the_agents_as_its_twin_does(diffusion):
    scores = landscape({0: 0.9, 1: 0.75}, size=30)
    history = search(scores, diffusion=diffusion, agents=500, max_clusters=30).history
    shares = np.bincount(history.hypotheses[500:].ravel(), history.sizes[500:].ravel()) / 500 / 500
    assert shares == pytest.approx(mean_cluster_shares(scores, diffusion, 500, 300, 0), abs=0.015)


@pytest.mark.parametrize("prior", [None, np.arange(500), lambda rng, count: rng.integers(0, 200, count)])
def test_a_compiled_test_gives_the_result_of_the_numpy_one(prior):
    scores = landscape({123: 0.8})
    results = [search(scores, test, prior=prior, iterations=100) for test in (scored, compiled)]
    assert results[0].best == 123
    assert results[0].to_dict() == results[1].to_dict()


@pytest.mark.parametrize("test", [scored, compiled])
def test_m_of_n_holds_a_cluster_that_one_probe_cannot(test):
    scores, chosen = landscape({123: 0.4}), sds.choose_test(0.4, 0.1, 12)
    assert search(scores, test).history.sizes.max() < 50
    result = search(scores, test, m=chosen.m, n=chosen.n, iterations=200)
    assert result.best == 123
    assert result.history.sizes[100:, 0].mean() / 1000 == pytest.approx(chosen.steady_size, abs=0.01)


def draws(space, prior):
    seen = []

    def test(hypotheses, parts):
        seen.append(hypotheses.copy())
        return parts < 0

    assert sds.search(test, space, 1, prior=prior, iterations=50).best is None
    return np.concatenate(seen)


@pytest.mark.parametrize("prior", [None, np.array([[0, 1, 0], [5, 0, 2]], np.uint8).T])
def test_draws_follow_the_prior(prior):
    weights = np.ones((3, 2)) if prior is None else prior
    expected = pytest.approx(weights / weights.sum(), rel=0.05)
    assert np.histogramdd(draws((3, 2), prior), (range(4), range(3)))[0] / 50_000 == expected
    box = [(-1, 2), (10, 30)]
    points = draws(box, prior)
    assert np.histogramdd(points, (3, 2), box)[0] / 50_000 == expected
    assert len(np.unique(points[:, 0])) == len(points)


def on_line(lines, parts, x, y):
    return abs(lines[..., 0] * x[parts] + lines[..., 1] - y[parts]) < 0.1


@pytest.mark.parametrize("test", [on_line, numba.njit(on_line)])
def test_a_continuous_search_fits_a_line_among_outliers(test):
    rng = np.random.default_rng(0)
    x = rng.uniform(-5, 5, 200)
    y = np.where(rng.random(200) < 0.8, 1.5 * x - 2 + rng.normal(0, 0.03, 200), rng.uniform(-10, 10, 200))
    result = sds.search(test, [(-3, 3), (-5, 5)], 200, args=(x, y), halt=sds.Halt(stable=50))
    assert result.halted_by == "stable"
    assert result.best == pytest.approx((1.5, -2), abs=0.02)


def test_jitter_climbs_where_draws_do_not_reach_and_stays_in_the_box():
    def test(points, parts):
        assert ((points >= 0) & (points <= 1)).all()
        return parts / PARTS < 1 - 0.2 * points.sum(axis=1) / 3

    box = [(0, 1)] * 6
    assert sum(sds.search(test, box, PARTS, radius=0.3).best) < 0.6 * sum(
        sds.search(test, box, PARTS, radius=0.3, jitter=0).best
    )


def test_context_sensitive_diffusion_keeps_two_continuous_peaks():
    def test(points, parts):
        return (abs(abs(points[:, 0]) - 3) < 0.1) & (parts > 0)

    result = sds.search(test, [(-10, 10)], 10, diffusion="context-sensitive", iterations=200)
    assert sorted(cluster.hypothesis[0] for cluster in result.clusters) == pytest.approx([-3, 3], abs=0.05)
    assert min(cluster.share for cluster in result.clusters) > 0.2


def test_a_threshold_halts_in_the_first_iteration_that_meets_it():
    scores = landscape({123: 0.8})
    result = search(scores, halt=sds.Halt(activity=0.5), iterations=10**9)
    assert result.halted_by == "activity"
    assert result.history.activity[-1] >= 0.5 > result.history.activity[:-1].max()
    result = search(scores, halt=sds.Halt(activity=0.99, cluster=0.5))
    assert result.halted_by == "cluster"
    assert result.clusters[0].size >= 500 > result.history.sizes[:-1].max()


def test_stability_waits_for_a_real_and_settled_cluster():
    halt = sds.Halt(stable=30)
    assert search(landscape({}), halt=halt).halted_by == "iterations"
    result = search(landscape({5: 0.8, 9: 0.8}, size=20_000), halt=halt, diffusion="context-sensitive")
    assert result.halted_by == "stable"
    assert result.best in (5, 9)
    assert result.clusters[0].share > 0.15


def test_a_long_search_is_one_unbroken_run():
    scores = landscape({123: 0.8})
    short, long = (search(scores, compiled, agents=20, iterations=count).history for count in (5000, 9000))
    assert np.array_equal(short.sizes, long.sizes[:5000])
    assert long.sizes[-1000:, 0].mean() > 10


def test_one_agent_and_one_hypothesis():
    assert search(np.ones(1), agents=1, diffusion="context-free").clusters[0].history.tolist() == [1] * 1000


def test_results_are_plain_data_and_the_same_from_threads():
    def run(seed):
        return search(landscape({123: 0.8}), iterations=50, rng=seed)

    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(run, range(8)))
    for seed, result in enumerate(results):
        assert json.loads(json.dumps(run(seed).to_dict())) == pickle.loads(pickle.dumps(result)).to_dict()
    assert results[0].to_dict() != results[1].to_dict()
    assert len(repr(results[0])) < 110


@pytest.mark.parametrize("error", [KeyError, KeyboardInterrupt])
def test_an_exception_in_the_users_code_reaches_the_caller(error):
    def fail(*_):
        raise error

    with pytest.raises(error):
        sds.search(fail, 10, 10)
    with pytest.raises(error):
        search(np.ones(5), prior=fail)


def test_an_exception_in_a_compiled_test_reaches_the_caller():
    with pytest.raises(IndexError):
        sds.search(compiled, 100, PARTS, args=(np.zeros(5),))


def test_a_test_cannot_move_the_agents():
    with pytest.raises(ValueError, match="read-only"):
        sds.search(lambda hypotheses, parts: np.add(hypotheses, parts, out=hypotheses) > 0, 10, 10)


@pytest.mark.parametrize(
    "options",
    [
        {"test": None},
        {"test": lambda hypotheses, parts: True},
        {"test": lambda hypotheses, parts: hypotheses / 10},
        {"test": numba.njit(lambda hypothesis, part: hypothesis / 10)},
        {"test": numba.njit(lambda hypothesis, part: hypothesis / 10), "n": 2},
        {"test": numba.njit(lambda hypothesis: hypothesis > 1)},
        {"test": numba.njit(lambda hypotheses, parts: hypotheses[:] > 1)},
        *(
            {"space": space}
            for space in (0, 2.5, True, (), (0, 10), [(1, 0)], [(0, np.inf)], [(0, 1), (0,)], "9")
        ),
        {"space": [(-1e308, 1e308)]},
        {"space": [(0, 1)], "radius": 0},
        {"space": [(0, 1)], "jitter": -1},
        {"space": [(0, 1)], "jitter": [1, 1]},
        {"space": [(0, 1)], "prior": np.ones((2, 2))},
        {"jitter": 1},
        {"parts": 0},
        {"args": np.ones(3)},
        *({"prior": prior} for prior in (np.ones(9), np.zeros(10), -np.ones(10), np.full(10, np.nan))),
        {"prior": lambda rng, count: np.full(count, 10)},
        {"prior": lambda rng, count: np.full(count, 0.5)},
        {"prior": lambda rng, count: 3},
        {"agents": 0},
        {"iterations": 1.5},
        {"m": 2},
        {"diffusion": "active"},
        {"halt": "stable"},
        {"max_clusters": 0},
        {"rng": "seed"},
    ],
)
def test_bad_options_are_refused(options):
    with pytest.raises(InputError):
        sds.search(**{"test": lambda hypotheses, parts: parts > 3, "space": 10, "parts": 10} | options)


@pytest.mark.parametrize("rule", [{"activity": 50}, {"cluster": np.nan}, {"stable": 1}, {"tolerance": -1}])
def test_bad_halting_rules_are_refused(rule):
    with pytest.raises(InputError):
        sds.Halt(**rule)
