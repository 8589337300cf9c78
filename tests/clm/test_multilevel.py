import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

from grouping import clm
from tests.reference.clm import assert_attractor, random_compatibility


@pytest.mark.parametrize("layers", [None, 1, 2, 5])
@pytest.mark.parametrize("inhibition", [0.0, 0.3])
def test_the_result_is_an_attractor(layers, inhibition):
    for seed in range(30):
        rng = np.random.default_rng(seed)
        agents = int(rng.integers(1, 30))
        f = random_compatibility(rng, agents, rng.choice([0.1, 0.4, 1]), rng.choice([-1, 0, 0.5]))
        f = np.round(f) if seed % 5 == 0 else f  # whole numbers make ties
        ground = [None, 0.7, rng.normal(0.5, 2, agents)][seed % 3]
        state = clm.solve(f, layers=layers, inhibition=inhibition, ground=ground, rng=seed)
        assert_attractor(f, state, spare_layers=layers is None)


def test_every_form_of_f_gives_the_same_state():
    f = random_compatibility(np.random.default_rng(0), 60, 0.2)
    first, second = np.nonzero(np.triu(f))
    expected = clm.solve(f, ground=0.5)
    for form in (sparse.csr_array(f), sparse.coo_matrix(f), clm.Links(60, first, second, f[first, second])):
        state = clm.solve(form, ground=0.5)
        assert np.array_equal(state.labels, expected.labels)
        assert state.energy == pytest.approx(expected.energy)


def test_a_long_chain_becomes_one_layer():
    ends = np.arange(20_000)
    state = clm.solve(clm.Links(20_001, ends, ends + 1, 1 + ends / 1000), ground=0.1)
    assert state.converged
    assert (state.labels == 0).all()


def test_recording_shows_the_same_run():
    f = random_compatibility(np.random.default_rng(1), 200, 0.03)
    plain, recorded = clm.solve(f, ground=0.6), clm.solve(f, ground=0.6, record=True)
    history = recorded.history
    assert plain.history is None
    assert np.array_equal(plain.labels, recorded.labels)
    assert history.labels[0].max() > 150  # the start: each agent in a layer of its own
    assert np.array_equal(history.labels[-1], plain.labels)
    assert history.energy[-1] == plain.energy
    assert (np.diff(history.energy) < 1e-9).all()


def test_agents_without_a_positive_link_rest_alone_or_in_the_ground():
    rng = np.random.default_rng(2)
    f = random_compatibility(rng, 40, 0.04) + np.diag(rng.random(40))
    for ground in (None, 0.0, rng.normal(0.3, 1, 40)):
        state = clm.solve(f, ground=ground, inhibition=0.1, record=True)
        assert_attractor(f, state, spare_layers=1)
        assert np.array_equal(np.unique(state.labels[state.labels >= 0]), np.arange(state.layers))
        assert np.array_equal(state.history.labels[-1], state.labels)
        assert state.history.energy[-1] == state.energy


def test_a_group_can_beat_a_ground_that_none_of_its_links_beats():
    f = np.zeros((12, 12))
    f[:10, :10] = 0.5
    f[0, 10] = f[10, 0] = 0.1
    assert clm.solve(f, ground=1.5).labels.tolist() == [0] * 10 + [-1] * 2


@pytest.mark.parametrize("layers", [None, 4])
def test_planted_groups_are_found_through_noise(layers):
    truth = np.repeat(np.arange(4), 25)
    f = np.where(truth[:, None] == truth, 0.7, -0.7) + random_compatibility(np.random.default_rng(3), 100)
    labels = clm.solve(f, layers=layers).labels
    assert np.array_equal(labels[:, None] == labels, truth[:, None] == truth)


def test_the_image_path_does_not_import_scipy_sparse():
    code = (
        "import sys; from grouping import clm;"
        "clm.solve(clm.Links(3, [0], [1], [1.0]), ground=0.1, record=True);"
        "sys.exit('scipy.sparse' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True, cwd=Path(__file__).parents[2])
