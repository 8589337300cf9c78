import json
import pickle

import numba
import numpy as np
import pytest

from grouping import InputError, sds


def needle(hypotheses, parts, alpha):
    return parts < np.where(hypotheses == 12_345, alpha, 20)


@pytest.mark.parametrize(("alpha", "holds"), [(35, False), (50, False), (65, True)])
def test_the_verdict_is_what_a_search_then_does(alpha, holds):
    found = sds.assess(needle, 20_000, 100, args=(alpha,))
    assert (found.best, found.holds) == (12_345, holds)
    assert (found.alpha, found.beta) == pytest.approx((alpha / 100, 0.2), abs=0.005)
    assert (sds.search(needle, 20_000, 100, args=(alpha,)).clusters[0].share > 0.1) == holds


def test_a_known_best_and_an_m_of_n_test():
    found = sds.assess(needle, 10**9, 100, args=(50,), best=12_345, m=3, n=8)
    assert (found.alpha, found.beta) == pytest.approx(sds.pass_rate([0.5, 0.2], 3, 8), abs=0.005)
    assert (found.m, found.n, found.holds) == (3, 8, True)


def test_beta_is_that_of_the_prior_and_leaves_out_the_best():
    scores = np.array([90, 10, 50])
    found = sds.assess(lambda hypotheses, parts: parts < scores[hypotheses], 3, 100, prior=[4, 1, 3])
    assert (found.best, found.beta) == (0, pytest.approx(0.4, abs=0.01))


def test_a_continuous_problem_with_a_compiled_test():
    test = numba.njit(lambda point, part: part < (80 if abs(point[0] - 3) + abs(point[1]) < 0.2 else 10))
    found = sds.assess(test, [(0, 10), (-5, 5)], 100)
    assert found.best == pytest.approx((3, 0), abs=0.2)
    assert (found.alpha, found.beta) == pytest.approx((0.8, 0.1), abs=0.005)
    assert json.loads(json.dumps(found.to_dict())) == pickle.loads(pickle.dumps(found)).to_dict()


@pytest.mark.parametrize("options", [{"best": 10}, {"best": (1, 2)}, {"best": 0.5}, {"samples": 0}])
def test_bad_options_are_refused(options):
    with pytest.raises(InputError):
        sds.assess(needle, 10, 100, args=(50,), **options)
