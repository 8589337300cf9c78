import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from grouping import Locator
from grouping.faces import atlas, cascade, ferns, gate, layers, patches
from grouping.faces.pose import Poses, fit_poses
from grouping.faces.pyramid import build_pyramids
from grouping.faces.search import turns_between
from tests.reference import faces as naive

seeds = st.integers(0, 2**32)


def texture(rng, shape):
    return cv2.GaussianBlur(rng.integers(0, 256, shape, np.uint8), (0, 0), 1)


def random_ferns(rng, floors):
    probes = np.concatenate(
        [rng.integers(0, 7, (len(floors), 3, 8, 1)), rng.integers(-6, 7, (len(floors), 3, 8, 2))], 3
    )
    votes = rng.integers(-128, 128, (len(floors), 3, 16), np.int8)
    return ferns.Ferns(probes.astype(np.int8), votes, np.array(floors, np.int16))


def test_orientation_planes_match_their_definition():
    built = atlas.build_atlas([texture(np.random.default_rng(0), (60, 80))], [1.5, 2.0])
    planes = built.cells.reshape(atlas.PLANES, -1, built.stride)
    for orientation in range(atlas.ORIENTATIONS):
        difference = planes[1 + orientation] - naive.orientation_plane(planes[0], orientation)
        assert np.abs(difference[2:-2, 2:-2]).max() < 3  # the kernel rounds its sines


@pytest.mark.parametrize("pitch", [1.3, 2.9, 7.3])
def test_a_cell_lies_where_the_atlas_says(pitch):
    ramp = np.tile(np.arange(250, dtype=np.uint8), (250, 1))
    built = atlas.build_atlas(build_pyramids([ramp]).octaves(), [pitch])
    columns = np.arange(built.columns[0])
    assert np.abs(built.cells[built.corner[0] + columns] - (built.origin[0] + pitch * columns)).max() <= 0.8


@pytest.mark.parametrize("shape", [(12, 13), (14, 55)])
def test_the_vector_gate_opens_the_same_windows_as_the_plain_one(shape):
    rng = np.random.default_rng(1)
    built = atlas.build_atlas([texture(rng, shape)], [1.0, 1.26])
    chain, turns = random_ferns(rng, [-60, 0]), np.array([-1, 0, 4])
    found, expected = gate.open_windows(built, chain, turns), naive.open_windows(built, chain, turns)
    assert 0 < len(expected) < 3 * built.rows @ built.columns
    np.testing.assert_allclose(
        sorted(found.tolist()), sorted(expected.astype(np.float32).tolist()), atol=1e-4
    )


@given(seeds)
def test_a_jury_votes_as_its_twin(seed):
    rng = np.random.default_rng(seed)
    built = atlas.build_atlas([texture(rng, (20, 30))], [1.0])
    jury, turn = random_ferns(rng, [0]), int(rng.integers(-12, 12))
    cell = atlas.nearest_cell(built, 0, *rng.uniform(-20, 50, 2))
    offsets = atlas.probe_offsets(jury.probes, np.array([turn]), built)[0, 0]
    vote = ferns.total_vote(built.cells, cell, offsets, jury.votes[0])
    assert vote == naive.group_vote(built, cell, turn, jury.probes[0], jury.votes[0])


@given(seeds, st.sampled_from([(1, 1), (1, 9), (9, 1), (40, 50)]))
def test_patches_are_described_as_by_their_twin_anywhere(seed, shape):
    rng = np.random.default_rng(seed)
    grey = texture(rng, shape)
    centre, step = complex(*rng.uniform(-10, 60, 2)), rng.uniform(0.3, 1.5) * np.exp(6.3j * rng.random())
    poses = Poses(np.array([centre]), np.array([step * patches.SIDE / 2]))
    (features,) = patches.describe(build_pyramids([grey]), np.zeros(1, np.int64), poses)
    expected = naive.describe(naive.sample_patch(grey, centre, step, patches.SIDE + 2))
    np.testing.assert_allclose(features, expected, atol=0.06)
    np.testing.assert_allclose(features**2, expected**2, atol=0.01)


def test_a_step_moves_the_points_to_where_its_network_says():
    model, pyramids = Locator.shipped(), build_pyramids([texture(np.random.default_rng(0), (90, 90))])
    steps = model.cascade._replace(floor=np.full_like(model.cascade.floor, -np.inf))
    poses = Poses(np.array([40 + 45j]), np.array([20 + 5j]))
    fit = cascade.run_cascade(
        pyramids, cascade.rough_fits(poses, model.shape), model.shape, steps, np.array([1])
    )
    patch = Poses(poses.centre, poses.axis * steps.reach[1])
    answers = naive.answers(steps, 1, patches.describe(pyramids, fit.pictures, patch)[0])
    np.testing.assert_allclose(fit.points, patch.place(answers[1:].view(complex)), atol=0.01)
    assert fit.odds[0] == pytest.approx(answers[0] * steps.weight[1], abs=0.01)


@pytest.mark.parametrize("width", [1, 63, 64, 150, patches.FEATURES])
def test_a_layer_of_any_width_sums_as_floats_do(width):
    rng = np.random.default_rng(width)
    weights = rng.integers(-128, 128, (1, 7, width), np.int8)
    scales, inputs = rng.standard_normal((2, width), np.float32)
    layer = layers.Layer(weights, scales[None], rng.standard_normal((1, 7), np.float32))
    outputs = np.empty(7, np.float32)
    layers.apply_layer(layer, 0, inputs, np.float32(-np.inf), np.empty(width, np.int16), outputs)
    np.testing.assert_allclose(outputs, weights[0] @ (scales * inputs) + layer.biases[0], atol=0.5)


@given(st.integers(20, 300), st.integers(20, 300), st.sampled_from([0.8, 1.0, 2.0, 2.1]))
def test_every_level_fills_its_place_in_the_atlas(height, width, pitch):
    octaves = build_pyramids([np.full((height, width), 9, np.uint8)]).octaves()
    built = atlas.build_atlas(octaves, [pitch, *atlas.level_pitches((height, width), pitch * atlas.RADIUS)])
    last = built.corner + (built.rows - 1 + atlas.REACH) * built.stride + built.columns - 1 + atlas.REACH
    assert (built.cells[[built.corner - atlas.REACH * (built.stride + 1), last]] == 9).all()


@given(seeds)
def test_a_pose_is_recovered_from_any_two_or_more_points(seed):
    rng = np.random.default_rng(seed)
    shape, centre, axis = rng.normal(size=(3, 12)).view(complex)
    points = Poses(centre, axis).place(shape)
    points[np.arange(6) < rng.integers(0, 5, (6, 1))] = np.nan
    np.testing.assert_allclose(fit_poses(points, shape), (centre, axis), atol=1e-8)


@pytest.mark.parametrize(
    ("angles", "turns"), [((-45, 45), [11, 0, 1]), ((0, 0), [0]), ((15, 15), [1]), ((170, 200), [6, 7])]
)
def test_the_fewest_turns_cover_a_range(angles, turns):
    assert turns_between(*angles).tolist() == turns


@pytest.mark.parametrize("angles", [(-180, 180), (-1e300, 1e300), (0, 720)])
def test_a_full_circle_has_each_turn_once(angles):
    assert sorted(turns_between(*angles)) == list(range(atlas.TURNS))
