import pickle

import numpy as np
import pytest

from grouping import Edgels, InputError
from grouping.edges import symmetry_proximity


def test_edgels_are_checked_copies_with_tangents_in_a_half_turn():
    theta = np.array([-0.5, np.pi, -1e-20])
    edgels = pickle.loads(pickle.dumps(Edgels([[0, 1], [2, 3], [4, 5]], theta)))
    assert edgels.theta.tolist() == [np.pi - 0.5, 0, 0]
    assert theta[0] == -0.5
    assert edgels[1:].to_dict() == {"xy": [[2, 3], [4, 5]], "theta": [0, 0], "strength": [1, 1]}
    assert len(Edgels([], [])) == 0


@pytest.mark.parametrize(
    "arguments",
    [
        ([0, 1], [0]),
        ([[0, 1]], [0, 1]),
        ([[0, np.nan]], [0]),
        ([[0, 1e30]], [0]),
        ([[0, 1], [2]], [0, 0]),
        ([["a", "b"]], [0]),
        ([[0, 1]], [0], [-1]),
    ],
)
def test_bad_edgels_are_refused(arguments):
    with pytest.raises(InputError):
        Edgels(*arguments)


def test_an_arc_beats_a_step_and_a_ladder():
    arc, step = Edgels([[0, 0], [12, 0]], [-0.1, 0.1]), Edgels([[0, 0], [12, 0]], [0.3, 0.3])
    ladder = Edgels([[0, 0], [12, 0]], [np.pi / 2] * 2)
    scores = [symmetry_proximity(pair)[0, 1] for pair in (arc, step, ladder)]
    assert scores[0] > 0.5 > 0.1 > scores[1] > 1e-6 > scores[2]


def test_symmetry_proximity_ignores_order_and_pose():
    rng = np.random.default_rng(0)
    xy, theta = rng.uniform(0, 30, (40, 2)), rng.uniform(0, np.pi, 40)
    turned = (xy @ [1, 1j]) * np.exp(2j) + 7
    moved = Edgels(np.c_[turned.real, turned.imag], theta + 2)[::-1]
    np.testing.assert_allclose(symmetry_proximity(moved)[::-1, ::-1], symmetry_proximity(Edgels(xy, theta)))
