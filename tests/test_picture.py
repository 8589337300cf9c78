import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image

from grouping import InputError, read_image
from grouping._picture import as_picture

FORMS = {
    "unit float": lambda image: image / 255,
    "float32": lambda image: image.astype(np.float32) / 255,
    "float16": lambda image: image.astype(np.float16),
    "long double": lambda image: image.astype(np.longdouble),
    "16-bit": lambda image: image.astype(np.uint16) * 257,
    "12 bits in 16": lambda image: image.astype(np.uint16) * 16,
    "big-endian": lambda image: (image.astype(np.uint16) * 257).astype(">u2"),
    "signed": lambda image: (image.astype(np.int16) - 128).astype(np.int8),
    "offset": lambda image: image.astype(np.int64) + 30_000,
    "tiny": lambda image: image * 1e-30,
    "tiny float32": lambda image: (image * 1e-39).astype(np.float32),
    "huge float32": lambda image: ((image - 128.0) * 2e36).astype(np.float32),
    "Fortran order": np.asfortranarray,
    "negative strides": lambda image: image[::-1, ::-1].copy()[::-1, ::-1],
    "read-only": lambda image: np.broadcast_to(image, image.shape),
    "PIL": Image.fromarray,
    "nested lists": np.ndarray.tolist,
}
small_images = arrays(np.uint8, array_shapes(min_dims=2, max_dims=2, max_side=9).flatmap(
    lambda shape: st.sampled_from([shape, (*shape, 3)])
))  # fmt: skip


@pytest.mark.parametrize("form", FORMS)
@given(small_images)
def test_every_form_gives_the_same_pixels(form, image):
    before = image.copy()
    picture = as_picture(FORMS[form](image))
    assert np.array_equal(picture.pixels, as_picture(image).pixels)
    assert picture.pixels.flags.c_contiguous and picture.pixels.flags.writeable
    assert np.array_equal(image, before)


def test_levels_are_stretched_and_the_pedestal_undoes_the_offset():
    picture = as_picture(np.array([[100, 110, 151]], np.uint8))
    assert picture.pixels.tolist() == [[0, 50, 255]]
    assert picture.pedestal == 500


def test_rounding_error_in_a_flat_picture_is_not_stretched():
    assert not as_picture(np.array([[0.1 + 0.2, 0.3]])).pixels.any()


def test_masks_of_any_kind_are_black_and_white():
    for mask in (np.eye(3, dtype=bool), np.eye(3, dtype=np.uint8), np.eye(3)[..., None]):
        assert np.array_equal(as_picture(mask).pixels, 255 * np.eye(3))


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, ">u2", float])
def test_bgr_is_turned_round(images, dtype):
    rgb = read_image(images / "patch.png").astype(dtype)
    assert np.array_equal(as_picture(rgb[..., ::-1], "bgr").pixels, as_picture(rgb).pixels)


@pytest.mark.parametrize("scale", [np.uint8(1), np.uint16(257), 1 / 255])
def test_artwork_on_transparency_is_laid_on_a_contrasting_ground(images, scale):
    grey = read_image(images / "coins.png")
    for ink, alpha in ((0, 255 - grey), (255, grey)):
        artwork = np.dstack([np.full_like(grey, ink)] * 3 + [alpha]) * scale
        assert np.array_equal(as_picture(artwork).pixels, as_picture(grey).pixels)


def test_pixels_hidden_under_alpha_change_nothing(images):
    rgb = read_image(images / "patch.png")
    shown = np.zeros(rgb.shape[:2], bool)
    shown[20:80, 30:90] = True
    noise = np.random.default_rng(0).integers(0, 256, rgb.shape, np.uint8)
    clean, dirty = (
        np.dstack([np.where(shown[..., None], rgb, hidden), shown * np.uint8(255)]) for hidden in (0, noise)
    )
    assert np.array_equal(as_picture(clean).pixels, as_picture(dirty).pixels)


def test_a_hot_pixel_does_not_crush_deep_data(images):
    deep = read_image(images / "coins.png").astype(np.uint16)
    deep[7, 7] = 65535
    assert len(np.unique(as_picture(deep).pixels)) > 100


def test_a_palette_image_gives_colours_and_not_indices(images):
    indexed = Image.open(images / "patch.png").quantize(16)
    assert np.array_equal(as_picture(indexed).pixels, as_picture(np.array(indexed.convert("RGB"))).pixels)


@pytest.mark.parametrize(
    ("image", "cause"),
    [
        (np.full((4, 4), np.nan), "NaN"),
        (np.array([[0, np.inf]]), "infinite"),
        (np.zeros(5), "shape"),
        (np.zeros((0, 5)), "shape"),
        (np.zeros((3, 40, 50)), "shape"),
        (np.zeros((2, 2), complex), "real numbers"),
        (None, "not None"),
        ("photo.png", "read_image"),
        ([[1, 2], [3]], "rectangular"),
        (np.broadcast_to(np.uint8(0), (20_001, 20_000)), "400 megapixels"),
    ],
)
def test_bad_arrays_are_refused(image, cause):
    with pytest.raises(InputError, match=cause):
        as_picture(image)
