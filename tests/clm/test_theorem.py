from dataclasses import replace

import numpy as np
import pytest

from grouping import InputError, clm
from tests.reference.clm import linear_system, random_compatibility, random_problem

F = np.array([[0.5, 2, -3], [2, 0.5, 1], [-3, 1, 0.5]])


def test_each_condition_is_reported():
    assert clm.check_parameters(F, J=3.6) == clm.Conditions(3.5, True, True, True)
    assert clm.check_parameters(F, J=3.6)
    assert not clm.check_parameters(F, J=3.5)
    assert not clm.check_parameters(F, J=4, inhibition=0.5).self_supporting
    assert not clm.check_parameters(F, J=4, layers=2, interactions=[[1, 0.9], [0.9, 1]]).exclusive
    assert clm.check_parameters(F, J=4, layers=2, interactions=[[0.5, 1], [1, 1]]).bound == 7
    assert clm.check_parameters([F, 2 * F], J=4).bound == 7


def test_solve_refuses_what_the_theorem_does_not_cover():
    with pytest.raises(InputError, match=r"needs J > 3\.5"):
        clm.solve(F, J=3.5)
    with pytest.raises(InputError, match="undecided"):
        clm.solve(F, layers=2, interactions=[[1, 0.9], [0.9, 1]])


def test_a_low_diagonal_is_raised_and_reported():
    state = clm.solve(np.diag([0.05, 0.3]), inhibition=0.1)
    assert 0.1 < state.diagonal[0] < 0.1 + 1e-8
    assert state.diagonal[1] == 0.3


def test_a_split_agent_and_a_saddle_are_no_attractors():
    split = clm.check_activity([[1]], [[2 / 3, 2 / 3]], J=2)
    assert split.at_rest and not split.unambiguous and not split
    rivals = [[1, -5], [-5, 1]]
    saddle = clm.check_activity(rivals, [[1 / 3], [1 / 3]], J=2)
    assert saddle.at_rest and saddle.unambiguous and not saddle.stable and not saddle
    assert clm.check_activity(rivals, [[2], [0]], J=2)


def test_an_agent_that_would_rather_have_an_empty_layer_is_not_at_rest():
    f = [[0, -1], [-1, 0]]
    crowded = clm.solve(f, layers=1)
    assert clm.check_state(f, crowded)
    assert not clm.check_state(f, replace(crowded, open_layers=True)).at_rest


def residual(f, state, options):
    x, b, A = linear_system(f, state, options.get("interactions"), spare_layers=state.open_layers)
    velocity = b - A @ x
    return max(0, np.where(x > 0, abs(velocity), velocity).max()) / state.J


@pytest.mark.parametrize("seed", range(20))
def test_the_residual_is_that_of_the_equation(seed):
    f, options = random_problem(seed)
    state = clm.solve(f, **options)
    assert clm.check_state(f, state)
    other = f + random_compatibility(np.random.default_rng(seed), len(state.labels))
    assert clm.check_state(other, state).residual == pytest.approx(residual(other, state, options), abs=1e-12)
