import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from grouping.sds.census import new_census, take_census
from grouping.sds.loop import new_swarm
from tests.reference.sds import cluster_sizes


@given(st.integers(1, 300), st.integers(1, 3), st.integers(1, 200), st.integers(1, 12), st.integers(0, 99))
def test_discrete_clusters_are_counted_exactly(agents, width, values, kept, seed):
    rng = np.random.default_rng(seed)
    swarm = new_swarm(agents, width, 0, dtype=np.int64)
    census = new_census(swarm)
    for _ in range(3):
        swarm.hypotheses[:] = rng.integers(0, values, (agents, width))
        swarm.active[:] = rng.random(agents) < rng.random()
        centres, sizes = np.zeros((kept, width), np.int64), np.zeros(kept, np.int64)
        assert take_census(census, swarm, centres, sizes) == swarm.active.sum()
        truth = cluster_sizes(swarm.hypotheses, swarm.active)
        assert sizes[sizes > 0].tolist() == [size for _, size in truth.most_common(kept)]
        assert [truth.pop(tuple(centre)) for centre in centres[sizes > 0]] == sizes[sizes > 0].tolist()


@pytest.mark.parametrize("width", [1, 2, 12])
def test_a_continuous_cluster_on_a_corner_of_the_grid_is_whole(width):
    swarm = new_swarm(100, width, 0, radius=1.0)
    swarm.hypotheses[:] = np.random.default_rng(0).uniform(-0.4, 0.4, (100, width))
    swarm.hypotheses[60:] -= 7
    swarm.active[:90] = True
    centres, sizes = np.zeros((8, width)), np.zeros(8, np.int64)
    take_census(new_census(swarm), swarm, centres, sizes)
    assert sizes[:3].tolist() == [60, 30, 0]
    assert centres[0] == pytest.approx(swarm.hypotheses[:60].mean(axis=0))
    assert centres[1] == pytest.approx(swarm.hypotheses[60:90].mean(axis=0))
