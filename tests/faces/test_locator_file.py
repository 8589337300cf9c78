import pickle
from contextlib import suppress

import numpy as np
import pytest

from grouping import InputError, Locator, locate_faces
from grouping.io.stored import shipped_model
from tests.portraits import ground, paste

with np.load(shipped_model("faces.npz")) as archive:
    ARRAYS = dict(archive)
FRAME = ground(100, 100)
paste(FRAME, "astronaut.jpg", 50 + 50j, 24)


def test_the_shipped_model_is_small():
    assert shipped_model("faces.npz").stat().st_size <= 5_000_000


def test_a_model_survives_saving_and_pickling(tmp_path):
    Locator.shipped().save(tmp_path / "copy.npz")
    (expected,) = locate_faces(FRAME)
    assert locate_faces(FRAME, model=tmp_path / "copy.npz") == [expected]
    assert locate_faces(FRAME, model=pickle.loads(pickle.dumps(Locator.shipped()))) == [expected]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("gate_probes", 9),
        ("juries_probes", -1),
        ("anchor", 5),
        ("anchor", -2),
        ("reach", 0),
        ("shape", 0),
        ("names", "a"),
    ],
)
def test_an_index_out_of_range_is_refused(tmp_path, name, value):
    np.savez(tmp_path / "bad.npz", **ARRAYS | {name: np.full_like(ARRAYS[name], value)})
    with pytest.raises(InputError, match=r"bad\.npz: damaged"):
        Locator.load(tmp_path / "bad.npz")


@pytest.mark.parametrize(
    "content", [b"", b"not a model", shipped_model("faces.npz").read_bytes()[:99_999]], ids=len
)
def test_a_foreign_or_cut_file_is_refused(tmp_path, content):
    (tmp_path / "bad.npz").write_bytes(content)
    with pytest.raises(InputError, match="not a locator file"):
        Locator.load(tmp_path / "bad.npz")


@pytest.mark.parametrize("name", sorted(ARRAYS.keys() - {"kind", "format", "names"}))
def test_any_damage_is_refused_or_harmless(tmp_path, name):
    """The tests' bounds checks would turn a stray read into an IndexError."""
    rng, sound = np.random.default_rng(0), ARRAYS[name]
    noise = np.frombuffer(rng.bytes(sound.nbytes), sound.dtype).reshape(sound.shape)
    extremes = [np.full_like(sound, value) for value in (0, -100, 100)]
    for damaged in noise, *extremes, np.atleast_1d(sound)[:-1], np.atleast_1d(sound)[..., :0]:
        np.savez(tmp_path / "bad.npz", **ARRAYS | {name: damaged})
        with suppress(InputError):
            faces = locate_faces(FRAME, model=tmp_path / "bad.npz")
            assert all(np.isfinite(list(face.points.values())).all() for face in faces)
