import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from grouping import InputError, Template, group_contours, locate
from tests.reference.matching import bracket, noisy, paste, posing, transparent


@pytest.fixture(scope="module")
def scene():
    return noisy(paste(np.full((200, 300), 220.0), bracket(), 40, 150, 100, 70, 1.2))


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    mask = np.ones((80, 80))
    mask[:20, :20] = 0
    template = Template(transparent(bracket(), (200, 30, 30)), mask=mask, origin=(21, 56), label="Winkel ü")
    template.save(path := tmp_path_factory.mktemp("templates") / "part.npz")
    return template, path


def test_saving_and_pickling_keep_everything(saved, scene):
    template, path = saved
    (match,) = locate(template, scene)
    assert match.label == "Winkel ü"
    assert match.origin == pytest.approx(posing((80, 80), 150, 100, 70, 1.2) @ (21, 56, 1), abs=0.2)
    assert (
        locate(Template.load(path), scene) == locate(pickle.loads(pickle.dumps(template)), scene) == [match]
    )


@given(st.integers(0, 10**6), st.integers(0, 255))
def test_a_damaged_file_is_refused_or_harmless(saved, scene, place, byte):
    content = bytearray(saved[1].read_bytes())
    content[place % len(content)] = byte
    (path := saved[1].with_name("damaged.npz")).write_bytes(content)
    try:
        assert len(locate(Template.load(path), scene)) == 1
    except InputError as error:
        assert "damaged.npz" in str(error)


@pytest.mark.parametrize(
    "change",
    [
        {"pixels": np.zeros((80, 80, 2), np.uint8)},
        {"alpha": np.zeros((1, 8, 8), np.uint8)},
        {"mask": np.zeros((1, 80, 80), np.uint8)},
        {"origin": np.array([np.nan, 0])},
        {"kind": "model"},
        {"format": 2},
    ],
)
def test_a_forged_file_is_refused(saved, tmp_path, change):
    with np.load(saved[1]) as arrays:
        np.savez(tmp_path / "forged.npz", **(dict(arrays) | change))
    with pytest.raises(InputError, match=r"forged\.npz"):
        Template.load(tmp_path / "forged.npz")


def test_a_template_does_not_follow_its_array(scene):
    picture = np.uint8(255 * bracket())
    template = Template(picture)
    picture[:] = 0
    assert len(locate(template, scene)) == 1


def test_a_template_from_outlines_has_their_holes_and_coordinates(scene):
    outline = np.array([(60, 60), (200, 60), (200, 260), (420, 300), (420, 420), (60, 420)]) / 6 + 500
    turns = np.linspace(0, 6.28, 50)
    hole = np.c_[130 + 42 * np.cos(turns), 340 + 42 * np.sin(turns)] / 6 + 500
    (match,) = locate(Template.from_contours([outline, hole], origin=hole.mean(axis=0)), scene)
    assert match.angle == pytest.approx(70, abs=0.3) and match.score > 0.95
    assert match.origin == pytest.approx(posing((80, 80), 150, 100, 70, 1.2) @ (21.3, 56.3, 1), abs=0.4)


@pytest.mark.parametrize("height", [25, 40, 55])
def test_one_slanting_edge_is_not_a_triangle(height):
    triangle = Template.from_contours([[(0, 0), (60, 0), (0, height)]])
    edge = noisy(paste(np.full((300, 300), 60.0), np.ones((400, 200)), 200, 250, 150, 20))
    assert locate(triangle, edge) == []


def test_a_template_from_grouped_contours(scene):
    (match,) = locate(Template.from_contours(group_contours(noisy(220 - 180 * np.pad(bracket(), 20)))), scene)
    assert match.angle == pytest.approx(70, abs=0.5)


@pytest.mark.parametrize(
    "picture", [np.zeros((50, 50)), np.ones((1, 1)), np.zeros((9, 9, 4)), np.indices((99, 99))[0]]
)
def test_a_template_needs_structure(picture):
    with pytest.raises(InputError, match="no structure"):
        Template(picture)


@pytest.mark.parametrize(
    "options", [{"origin": (1, np.nan)}, {"origin": 3}, {"label": 3}, {"mask": np.zeros((80, 80))}]
)
def test_bad_options_are_named(options):
    with pytest.raises(InputError, match=next(iter(options))):
        Template(bracket(), **options)


@pytest.mark.parametrize(
    "contours", [[], [[(1, 2, 3)]], [[(0, 0), (np.inf, 1)]], "square", [[(0, 0), (1e9, 1e9)]]]
)
def test_bad_contours_are_refused(contours):
    with pytest.raises(InputError, match="contour"):
        Template.from_contours(contours)
