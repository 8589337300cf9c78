from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from grouping._jit import kernel
from grouping._random import random_unit
from grouping.sds.loop import DIFFUSIONS, diffuse, never_halt, new_swarm, run


class Hill(NamedTuple):
    top: float


@kernel
def draw(hill, swarm, agents):
    for agent in agents:
        swarm.hypotheses[agent, 0] = 100 * random_unit(swarm.stream)


@kernel
def jitter(hill, swarm, agents):
    for agent in agents:
        swarm.hypotheses[agent, 0] += random_unit(swarm.stream) - 0.5


@kernel
def probe(hill, swarm):
    for agent in range(len(swarm.active)):
        swarm.active[agent] = abs(swarm.hypotheses[agent, 0] - hill.top) < 3 * random_unit(swarm.stream)


@kernel
def climb(hill, swarm, iterations):
    return run(hill, swarm, iterations, draw, jitter, probe, never_halt)


def test_the_swarm_gathers_at_the_top():
    swarm = new_swarm(64, 1, 0)
    assert climb(Hill(30.0), swarm, 100) == 100
    assert swarm.active.mean() > 0.7
    assert np.median(swarm.hypotheses[swarm.active]) == pytest.approx(30, abs=0.3)


@pytest.mark.parametrize("diffusion", DIFFUSIONS)
def test_compiled_uncompiled_and_resumed_runs_agree(diffusion):
    whole, plain, resumed = (new_swarm(64, 1, 0, diffusion=diffusion, cap=8, radius=1) for _ in range(3))
    climb(Hill(30.0), whole, 40)
    run.py_func(Hill(30.0), plain, 40, draw, jitter, probe, never_halt)
    for _ in range(40):
        climb(Hill(30.0), resumed, 1)
    assert np.array_equal(whole.hypotheses, plain.hypotheses)
    assert np.array_equal(whole.hypotheses, resumed.hypotheses)


@given(st.integers(1, 40), st.sampled_from(DIFFUSIONS), st.integers(1, 6), st.integers(0, 1000))
def test_families_are_counted_and_never_exceed_the_cap(agents, diffusion, cap, seed):
    rng = np.random.default_rng(seed)
    swarm = new_swarm(agents, 1, seed, diffusion=diffusion, cap=cap)
    for _ in range(20):
        exploring, _ = diffuse(swarm)
        swarm.hypotheses[swarm.explorers[:exploring], 0] = rng.random(exploring)
        swarm.active[:] = rng.random(agents) < 0.6
        assert np.array_equal(swarm.family_size, np.bincount(swarm.family, minlength=agents))
        assert swarm.family_size.max() <= cap
        assert np.array_equal(swarm.hypotheses == swarm.hypotheses.T, swarm.family[:, None] == swarm.family)


def test_recruits_copy_only_agents_that_were_active_before_the_phase():
    swarm = new_swarm(1000, 2, 0)
    swarm.hypotheses[:] = np.arange(2000).reshape(-1, 2)
    swarm.active[::3] = True
    before = swarm.hypotheses.copy()
    exploring, recruited = diffuse(swarm)
    recruits, recruiters = swarm.recruits[:recruited], swarm.recruiters[:recruited]
    assert sorted([*swarm.explorers[:exploring], *recruits]) == np.flatnonzero(~swarm.active).tolist()
    assert swarm.active[recruiters].all()
    assert recruited == pytest.approx(1000 * 2 / 9, abs=40)
    before[recruits] = before[recruiters]
    assert np.array_equal(swarm.hypotheses, before)
