import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from grouping import Edgels, read_image
from grouping._jit import borrowing_kernel
from grouping.contours import fragments, passes
from grouping.contours.appearance import fragment_features
from grouping.contours.arcs import GOOD_FIT, TANGENT_LEVER, bridge_at, fit_tip
from grouping.contours.candidates import Search, candidate_links
from grouping.contours.circles import main_circle
from grouping.contours.curves import END, Curves
from grouping.contours.model import as_model
from grouping.contours.network import HIDDEN, SUMMARY, Features, Network, judge, soft
from grouping.contours.sources import from_edgels, from_picture
from grouping.contours.tracing import trace_layers
from grouping.contours.training import _backpropagate
from grouping.edges.points import Points
from tests.reference.contours import candidate_pairs, chosen_neighbours, network_output, paired_ends

seeds = st.integers(0, 10_000)


def plane(z):
    return np.column_stack([z.real, z.imag]).astype(np.float32)


def random_network(rng, dtype):
    shapes = (8, HIDDEN), (HIDDEN + 1, SUMMARY), (SUMMARY + 1, 2)
    return Network(*(rng.normal(0, 0.2, shape).astype(dtype) for shape in shapes))


@borrowing_kernel
def softened(value):
    return soft(value)


@given(st.floats(-1e6, 1e6))
def test_soft_is_near_the_signed_root(value):
    assert softened(value) == pytest.approx(np.sign(value) * abs(value) ** 0.5, rel=0.07, abs=1e-18)


@pytest.mark.parametrize("rows", [0, 1, 65, 5000])
def test_judging_in_blocks_is_a_plain_network(rows):
    rng = np.random.default_rng(rows)
    network, inputs = random_network(rng, np.float32), rng.normal(size=(rows, 7))

    def fill(first, blocks):
        taken = inputs.take(first + np.arange(8 * len(blocks)), axis=0, mode="clip")
        blocks[:] = taken.reshape(-1, 8, 7).transpose(0, 2, 1)

    features = Features(rows, 7, fill)
    np.testing.assert_allclose(features.table(), inputs, rtol=1e-6)
    np.testing.assert_allclose(judge(network, features).logits, network_output(network, inputs), atol=1e-5)


def test_backpropagation_gives_the_slope_of_the_cross_entropy():
    rng = np.random.default_rng(0)
    network, way, slopes = (random_network(rng, np.float64) for _ in range(3))
    inputs, wanted = rng.normal(size=(9, 7)), rng.random((9, 2))

    def loss(step):
        logits = network_output(Network(*(a + step * b for a, b in zip(network, way, strict=True))), inputs)
        return (np.logaddexp(0, logits) - wanted * logits).sum()

    _backpropagate(network, inputs, wanted, slopes)
    assert sum(map(np.vdot, slopes, way)) == pytest.approx((loss(1e-7) - loss(-1e-7)) / 2e-7, rel=1e-5)


@given(st.floats(8, 500), st.floats(0, 7))
def test_the_tip_of_an_arc_has_its_direction_and_curvature(radius, start):
    ring = np.exp(1j * (start + np.arange(30) / radius))
    arc = fit_tip(plane(radius * ring), plane(1j * ring), 29, -1, 30, 2, TANGENT_LEVER, GOOD_FIT)
    assert arc.curvature == pytest.approx(1 / radius, rel=0.01)
    assert complex(arc.tx, arc.ty) == pytest.approx(1j * ring[-1], abs=0.01)
    assert arc.misfit < 0.02


@given(st.floats(0.1, 3), st.floats(0, 1))
def test_a_bridge_between_two_tangents_of_a_circle_follows_it(turn, t):
    end = np.exp(1j * turn)
    x, y = bridge_at(t, 0.0, 1.0, end.imag, -end.real, end.real - 1, end.imag)
    assert np.hypot(x + 1, y) == pytest.approx(1, abs=0.02)


def test_the_main_circle_ignores_a_stray_tail_and_is_not_seen_in_a_square():
    fitted, arc = borrowing_kernel(main_circle), 50 + 30 * np.exp(1j * np.arange(120) / 30)
    tailed = plane(np.concatenate([arc, arc[-1] + np.arange(10)]))
    assert fitted(tailed, np.ones(130, bool), 0, 130) == pytest.approx((50, 0, 30), abs=0.1)
    square = plane(np.outer(1j ** np.arange(4), 20 + 1j * np.arange(-20, 20)).ravel())
    assert fitted(square, np.ones(160, bool), 0, 160)[2] == 0


@given(seeds, st.integers(0, 60))
def test_neighbours_are_those_of_a_search_of_all_pairs_however_the_work_is_shared(seed, cut):
    rng, ones = np.random.default_rng(seed), np.ones(60, np.float32)
    points = Points(
        rng.uniform(0, 9, (60, 2)).astype(np.float32), plane(np.exp(7j * rng.random(60))), ones, ones
    )
    order, cell, stride = fragments.in_cell_order(points)
    points, neighbour, cost = (
        points.taken(order),
        np.full(120, -1, np.int32),
        np.full(120, np.inf, np.float32),
    )
    for first, stop in ((cut, 60), (0, cut)):
        fragments._choose_neighbours(points, cell, stride, first, stop, neighbour, cost)
    assert neighbour.tolist() == chosen_neighbours(points, cell, stride)


def test_a_row_of_features_does_not_depend_on_the_rows_in_the_lanes_beside_it(images):
    evidence = from_picture(read_image(images / "coffee.jpg"), "edges").evidence
    grouper, solver = as_model(None).groupers["edges"], passes.LayerSolver(np.random.default_rng(0))
    step, progress = grouper.passes[0], passes.begin(evidence, grouper.fragment_network)
    proposal, links = passes.propose(progress, passes.taking_part(progress, step.rules), step.search)
    verdict = judge(step.link_networks[0], links)
    longer = passes.link_up(progress, proposal, verdict, step.rules, solver)
    pieces = fragment_features(evidence, np.arange(evidence.fragments.total), progress.looks.sides)
    for features in (
        pieces,
        passes.in_context(proposal, verdict)[1],
        passes.describe(progress, proposal, longer),
    ):
        shifted = features.blocks(3, features.rows).transpose(0, 2, 1).reshape(-1, features.columns)
        assert features.rows > 24
        np.testing.assert_allclose(shifted[: features.rows - 3], features.table()[3:], atol=1e-6)


@given(seeds, st.sampled_from([(25, 50.0), (8, 16.0), (25, 0.0), (150, 30.0)]))
def test_candidates_are_those_of_a_search_of_all_pairs(seed, sizes):
    """With cells as wide as the reach, with finer ones, and with grids too small to cover the ends."""
    rng, ends, (spread, extent) = np.random.default_rng(seed), np.zeros(60, END), sizes
    ends["x"], ends["y"] = rng.uniform(-spread, spread, (2, 60))
    ends["arc_tx"], ends["arc_ty"] = plane(np.exp(7j * rng.random(60))).T
    ends["length"], ends["belief"] = 5, 0.5
    search = Search(12.0, 0.0, 12.0, 3, 2.5)
    links = list(map(frozenset, candidate_links(ends, (extent, extent), search).tolist()))
    assert len(links) == len(set(links))
    assert set(links) == candidate_pairs(ends, search)


@given(seeds)
def test_tracing_walks_the_best_pairs_and_each_curve_once(seed):
    rng = np.random.default_rng(seed)
    links = np.array([rng.choice(24, 2, replace=False) for _ in range(40)])
    logits, layers = rng.normal(size=40).astype(np.float32), rng.integers(-1, 2, 12).astype(np.int32)
    pieces = fragments.Fragments(None, np.arange(13) ** 2, None, None)
    traced = trace_layers(Curves.singles(pieces, np.arange(12)), links, logits, layers)
    assert traced.sizes.sum() == pieces.sizes()[layers >= 0].sum()
    assert sorted(traced.entries // 2) == np.flatnonzero(layers >= 0).tolist()
    walked = set()
    for start, stop, closed in zip(traced.starts, traced.starts[1:], traced.closed, strict=False):
        entries = traced.entries[start:stop].tolist()
        walked |= {
            frozenset((a ^ 1, b)) for a, b in zip(entries, entries[1:] + entries[: int(closed)], strict=False)
        }
    assert walked == paired_ends(links, logits, layers)


def test_votes_correct_noisy_tangents_and_find_the_curvature():
    rng, turn = np.random.default_rng(0), np.arange(62) * 2 * np.pi / 62
    edgels = Edgels(plane(80 * np.exp(1j * turn)), turn + np.pi / 2 + rng.normal(0, 0.1, 62))
    evidence = from_edgels(edgels, np.zeros(2), 1.0).evidence
    points = evidence.fragments.points
    assert np.abs((points.tangent * points.xy).sum(axis=1) / 80).max() < 0.04
    np.testing.assert_allclose(np.abs(evidence.votes.curvature), 1 / 80, atol=0.002)
