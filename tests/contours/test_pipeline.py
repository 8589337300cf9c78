"""What a user sees: one right contour for each thing."""

from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from skimage import data

from grouping import Edgels, detect_edges, group_contours, read_image

FINE = 4


def drawn(*things, side=200, noise=1.5):
    """Each thing is a level and a test of z = x + iy. Later ones lie on top."""
    y, x = (np.indices((side * FINE,) * 2) + 0.5) / FINE - 0.5
    canvas = np.full(x.shape, 40, np.float32)
    for level, inside in things:
        canvas[inside(x + 1j * y)] = level
    image = cv2.GaussianBlur(cv2.resize(canvas, (side, side), interpolation=cv2.INTER_AREA), (0, 0), 0.6)
    return image + np.random.default_rng(0).normal(0, noise, image.shape)


def disc(centre, radius):
    return lambda z: abs(z - centre) < radius


def box(centre, width, height, degrees=0):
    def inside(z):
        local = (z - centre) / np.exp(1j * np.radians(degrees))
        return (abs(local.real) < width / 2) & (abs(local.imag) < height / 2)

    return inside


def ring(centre, radius, width):
    return lambda z: abs(abs(z - centre) - radius) < width / 2


def complexes(contour):
    return contour.points @ [1, 1j]


def spacings(contour):
    return abs(np.diff(complexes(contour), append=complexes(contour)[: int(contour.closed)]))


@pytest.mark.parametrize("radius", [6.2, 15, 70])
def test_a_disc_is_measured_without_inward_bias(radius):
    (contour,) = group_contours(drawn((200, disc(99.7 + 100.2j, radius)))).contours
    assert contour.closed and not contour.bridged.any()
    assert abs(abs(complexes(contour) - (99.7 + 100.2j)) - radius).mean() < 0.05
    assert contour.area == pytest.approx(np.pi * radius**2, rel=0.01)
    assert 0.4 < spacings(contour).min() < spacings(contour).max() < 2


@pytest.mark.parametrize(("side", "degrees"), [(14, 20), (60, 0), (60, 45), (110, 7)])
def test_a_square_is_one_closed_contour_with_four_sharp_corners(side, degrees):
    (contour,) = group_contours(drawn((200, box(100 + 100j, side, side, degrees)))).contours
    corners = 100 + 100j + side / 2 * (1 + 1j) * 1j ** np.arange(4) * np.exp(1j * np.radians(degrees))
    assert contour.closed and not contour.bridged.any() and len(contour.corners) == 4
    assert abs(complexes(contour) - corners[:, None]).min(axis=1).max() < 0.3
    assert contour.area == pytest.approx(side**2, rel=0.01)


@pytest.mark.parametrize(("width", "height"), [(250, 160), (9, 40), (30, 30)])
def test_a_plain_drawn_rectangle_is_one_closed_contour(width, height):
    image = np.full((300, 400), 255, np.uint8)
    image[60 : 60 + height, 50 : 50 + width] = 0
    (contour,) = group_contours(image).contours
    assert contour.closed and contour.box == pytest.approx((49.5, 59.5, width, height), abs=0.25)
    assert contour.area == pytest.approx(width * height, rel=0.01)


@pytest.mark.parametrize("seed", range(3))
def test_each_border_of_a_ragged_mask_is_one_closed_contour(seed):
    field = cv2.resize(
        np.random.default_rng(seed).normal(size=(7, 7)), (240, 240), interpolation=cv2.INTER_CUBIC
    )
    mask = cv2.medianBlur(np.pad(field > 0.3, 12).astype(np.uint8), 9)
    borders = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]
    assert [contour.closed for contour in group_contours(mask).contours] == [True] * len(borders)


def test_a_silhouette_with_a_frayed_tail_is_one_closed_contour():
    assert [contour.closed for contour in group_contours(data.horse()).contours] == [True]


def test_the_banding_of_a_dull_ramp_is_no_contour_but_a_faint_disc_on_it_is():
    ramp = np.tile(np.linspace(100, 110, 300).astype(np.uint8), (200, 1))
    assert group_contours(ramp).contours == []
    (contour,) = group_contours(ramp + cv2.circle(np.zeros_like(ramp), (150, 100), 40, 3, -1)).contours
    assert contour.closed


def test_a_plus_keeps_its_twelve_corners():
    arms = [(200, box(100 + 100j, 110, 40, degrees)) for degrees in (10, 100)]
    (contour,) = group_contours(drawn(*arms)).contours
    assert contour.closed and len(contour.corners) == 12


def test_a_hidden_arc_is_continued_and_marked():
    contours = group_contours(drawn((130, disc(70 + 100j, 45)), (220, disc(130 + 100j, 40)))).contours
    under, over = sorted(contours, key=lambda contour: contour.centroid[0])
    assert under.closed and over.closed and not over.bridged.any()
    assert abs(abs(complexes(under) - (70 + 100j)) - 45).max() < 0.7
    depth = 40 - abs(complexes(under) - (130 + 100j))
    assert under.bridged[depth > 1].all() and not under.bridged[depth < -6].any()


def test_a_hidden_corner_is_completed():
    contours = group_contours(drawn((130, box(80 + 80j, 90, 90)), (220, disc(130 + 130j, 30)))).contours
    square = max(contours, key=lambda contour: contour.area)
    assert len(contours) == 2 and square.area == pytest.approx(8100, rel=0.01)


def test_an_outline_runs_right_up_to_the_frame():
    (contour,) = group_contours(drawn((200, disc(20 + 100j, 50)))).contours
    assert not contour.closed and contour.points[[0, -1], 0] == pytest.approx([0, 0], abs=0.5)
    assert abs(abs(complexes(contour) - (20 + 100j)) - 50).max() < 0.4


def test_the_coins_rank_above_all_else_and_a_lower_cut_only_adds(images):
    photo = read_image(images / "coins.png")
    usual, everything = group_contours(photo).contours, group_contours(photo, min_saliency=0).contours
    assert [contour.closed and contour.length > 80 for contour in everything].index(False) == 24
    assert len(everything) > 100 > 30 > len(usual)
    for one, other in zip(usual, everything, strict=False):
        np.testing.assert_array_equal(one.points, other.points)


def test_an_enlarged_picture_gives_the_same_contours(images):
    photo = read_image(images / "coins.png")
    small = group_contours(photo, max_contours=24).contours
    result = group_contours(
        cv2.resize(photo, None, fx=6, fy=6, interpolation=cv2.INTER_CUBIC), max_contours=24
    )
    assert result.scale > 3
    for contour in result.contours:
        centre = (np.array(contour.centroid) + 0.5) / 6 - 0.5
        twin = min(small, key=lambda other: np.hypot(*(other.centroid - centre)))
        assert contour.area / 36 == pytest.approx(twin.area, rel=0.04)
        assert spacings(contour).mean() == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize("sign", [1, -1])
def test_lines_run_whole_through_crossings_with_their_widths(sign):
    image = drawn(
        (200, ring(100 + 100j, 55, 2.5)), (200, box(100 + 90j, 170, 9, 25)), (200, box(95 + 100j, 170, 5, 85))
    )
    contours = sorted(group_contours(sign * image, mode="lines").contours, key=lambda contour: contour.width)
    assert [contour.closed for contour in contours] == [True, False, False]
    assert [contour.width for contour in contours] == pytest.approx([2.5, 5, 9], abs=0.5)
    assert [contour.length for contour in contours] == pytest.approx([345.6, 170, 170], abs=10)


@pytest.mark.parametrize("width", [2, 5, 12])
@pytest.mark.parametrize("degrees", [90, 50])
def test_a_stroke_that_ends_on_another_reaches_its_middle(width, degrees):
    way = np.exp(1j * np.radians(degrees))
    bar, stem = box(100 + 50j, 160, width), box(100 + 50j + 45 * way, 90, width, degrees)
    lines = group_contours(drawn((200, bar), (200, stem)), mode="lines").contours
    (found,) = [line for line in lines if line.box[3] > 30]
    assert len(lines) == 2 and np.abs(found.points[[0, -1]] @ [1, 1j] - (100 + 50j)).min() < 1
    assert np.hypot(*np.diff(found.points, axis=0).T).max() < 2


def test_a_stroke_that_stops_before_another_is_not_carried_on():
    image = drawn((200, box(100 + 50j, 160, 4)), (200, box(100 + 100j, 4, 90)))
    (stem,) = [line for line in group_contours(image, mode="lines").contours if line.box[3] > 30]
    assert stem.box[1] > 54


@pytest.mark.parametrize("seed", [0, 3])
def test_a_megapixel_of_colour_noise_has_no_contours(seed):
    assert not group_contours(
        np.random.default_rng(seed).integers(0, 256, (1000, 1000, 3), np.uint8)
    ).contours


def test_a_dashed_circle_is_one_line():
    image = drawn(
        (200, lambda z: ring(100 + 100j, 70, 2)(z) & (np.angle(z - (100 + 100j)) % (np.pi / 12) < 0.16))
    )
    (contour,) = group_contours(image, mode="lines").contours
    assert contour.closed and 0.3 < contour.bridged.mean() < 0.7
    assert abs(abs(complexes(contour) - (100 + 100j)) - 70).max() < 0.5


def test_an_edge_map_is_traced_along_its_ridges():
    chance = drawn((255, ring(75 + 100j, 45, 1.5)), (150, ring(125 + 100j, 50, 1.5)), noise=0)
    contours = group_contours((chance - 40) / 215, mode="edge-map").contours
    assert sorted(contour.fit_circle().radius for contour in contours) == pytest.approx([45, 50], abs=0.1)
    assert all(contour.closed and contour.widths is None for contour in contours)


@pytest.mark.parametrize(
    ("spacing", "clutter", "unit"),
    [(1, 0, 1), (0.25, 0, 1), (3, 100, 1), (8, 300, 1), (8, 300, 0.001), (8, 300, 20)],
)
def test_two_crossing_circles_of_edgels_come_apart(spacing, clutter, unit):
    rng, turn = np.random.default_rng(1), np.arange(0, 2 * np.pi - spacing / 160, spacing / 80)
    circle = 80 * np.column_stack([np.cos(turn), np.sin(turn)])
    xy = np.vstack([circle, circle + np.array([90, 10]), rng.uniform(-120, 220, (clutter, 2))])
    edgels = Edgels((xy + 5000) * unit, np.r_[turn, turn, rng.uniform(0, np.pi, clutter)] + np.pi / 2)
    result = group_contours(edgels)
    assert result.edgels is edgels and [contour.closed for contour in result.contours] == [True, True]
    first, second, rest = np.split(result.labels, [len(turn), 2 * len(turn)])
    assert max((first == k).mean() + (second == 1 - k).mean() for k in (0, 1)) > 1.85
    assert (rest >= 0).sum() <= 0.05 * clutter
    assert result.contours[0].fit_circle().radius == pytest.approx(80 * unit, rel=0.01)


def test_detected_edgels_can_be_handed_back():
    contours = group_contours(
        detect_edges(drawn((200, disc(60 + 60j, 30)), (120, box(140 + 140j, 50, 70))))
    ).contours
    assert sorted(contour.area for contour in contours) == pytest.approx([np.pi * 900, 3500], rel=0.01)


def test_the_history_runs_from_fragments_to_the_result():
    result = group_contours(drawn((130, disc(70 + 100j, 45)), (220, disc(130 + 100j, 40))), record=True)
    first, last = (step[result.labels >= 0] for step in (result.history[0], result.history[-1]))
    assert len(set(first)) > 20
    assert len(set(zip(last, result.labels[result.labels >= 0], strict=True))) == len(set(last)) == 2


def test_threads_change_nothing(images):
    photo, threads = np.tile(read_image(images / "coffee.jpg"), (2, 1, 1)), cv2.getNumThreads()
    cv2.setNumThreads(1)
    serial = group_contours(photo).to_dict()
    cv2.setNumThreads(3)
    with ThreadPoolExecutor(2) as pool:
        shared = [result.to_dict() for result in pool.map(group_contours, [photo] * 2)]
    cv2.setNumThreads(threads)
    assert shared == [serial] * 2


@pytest.mark.parametrize("mode", ["edges", "lines", "edge-map"])
def test_noise_has_no_contours_and_odd_pictures_give_sound_ones(mode):
    rng = np.random.default_rng(0)
    for shape in ((200, 200), (200, 200, 3)):
        assert group_contours(rng.normal(size=shape), mode=mode).contours == []
    board = np.indices((90, 90)) // 5
    blots = cv2.resize(rng.random((30, 30, 3)), (150, 150), interpolation=cv2.INTER_NEAREST)
    for image in (board.sum(axis=0) % 2, blots, blots[:3], blots[:, :1], np.eye(2), np.eye(40)):
        for scale in (None, 0.6, 2.5):
            result = group_contours(image, mode=mode, min_saliency=0, scale=scale)
            assert set(result.labels) - {-1} == set(range(len(result.contours)))
            assert all(len(contour.points) > 1 and spacings(contour).max() < 4 for contour in result.contours)


@pytest.mark.parametrize(
    "xy",
    [
        [],
        [[3, 4]],
        [[0, 0]] * 3000,
        [[0, 0], [1, 0], [2, 0], [1e9, -1e9]],
        [[0, 0], [1e-30, 0], [2e-30, 0], [1e9, 0]],
    ],
)
def test_degenerate_edgels_are_no_trouble(xy):
    result = group_contours(Edgels(xy, np.zeros(len(xy))), min_saliency=0)
    assert len(result.labels) == len(xy)
    assert all(np.isfinite(contour.points).all() for contour in result.contours)
