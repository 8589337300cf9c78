import io
import struct
import zlib

import numpy as np
import pytest
import tifffile
from PIL import Image

from grouping import InputError, read_image
from grouping._picture import as_picture
from grouping.io.images import encode_image, is_drawing, read_page

TURN = Image.Transpose
STORED_AS = {2: TURN.FLIP_LEFT_RIGHT, 3: TURN.ROTATE_180, 4: TURN.FLIP_TOP_BOTTOM, 5: TURN.TRANSPOSE,
             6: TURN.ROTATE_90, 7: TURN.TRANSVERSE, 8: TURN.ROTATE_270}  # fmt: skip


@pytest.fixture(scope="module")
def rgb(images):
    return np.array(Image.open(images / "coffee.jpg"))[40:360:4, 100:500:4]


@pytest.fixture
def stored(tmp_path):
    def store(content, name="grüße 图像 (1)"):
        (tmp_path / name).write_bytes(content)
        return tmp_path / name

    return store


def by_pillow(image, kind, **options):
    content = io.BytesIO()
    (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(content, kind, **options)
    return content.getvalue()


def by_tifffile(array, **options):
    content = io.BytesIO()
    tifffile.imwrite(content, array, **options)
    return content.getvalue()


def deep(image):
    return image.astype(np.uint16) * 257


@pytest.mark.parametrize("kind", ["PNG", "BMP", "PPM", "TIFF", "WEBP"])
def test_lossless_files_come_back_exactly(stored, rgb, kind):
    assert np.array_equal(read_image(stored(by_pillow(rgb, kind, lossless=True))), rgb)


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "TIFF", "WEBP", "AVIF"])
@pytest.mark.parametrize("orientation", STORED_AS)
def test_turned_files_come_back_upright(stored, rgb, kind, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    quality = {} if kind == "TIFF" else {"quality": 95}
    content = by_pillow(
        Image.fromarray(rgb).transpose(STORED_AS[orientation]), kind, exif=exif.tobytes(), **quality
    )
    assert np.abs(read_image(stored(content)).astype(int) - rgb).mean() < 5


@pytest.mark.parametrize(
    ("mode", "kind"), [("P", "PNG"), ("P", "GIF"), ("CMYK", "TIFF"), ("CMYK", "JPEG"), ("1", "TIFF")]
)
def test_palettes_inks_and_bits_become_intensities(stored, rgb, mode, kind):
    content = by_pillow(Image.fromarray(rgb).convert(mode), kind)
    expected = as_picture(Image.open(io.BytesIO(content))).pixels
    assert np.abs(as_picture(read_image(stored(content))).pixels.astype(int) - expected).mean() < 2


def test_depth_is_kept(stored, rgb):
    for array in (deep(rgb), rgb / np.float32(255), rgb[..., 0] / 255, rgb[..., 0].astype(np.int16) - 99):
        read = read_image(stored(by_tifffile(array, photometric="rgb" if array.ndim == 3 else "minisblack")))
        assert read.dtype == array.dtype and np.array_equal(read, array)


@pytest.mark.parametrize("widen", [np.asarray, deep])
def test_white_is_zero_at_any_depth(stored, rgb, widen):
    grey = widen(rgb[..., 0])
    assert np.array_equal(read_image(stored(by_tifffile(~grey, photometric="miniswhite"))), grey)


def test_tiff_alpha_comes_back_straight(stored, rgb):
    artwork = np.dstack([np.full_like(rgb, 255), rgb[..., 0].clip(1)])
    assert np.array_equal(read_image(stored(by_pillow(artwork, "TIFF"))), artwork)


@pytest.mark.parametrize("kind", ["TIFF", "PNG", "GIF", "WEBP"])
def test_pages_can_be_chosen(stored, rgb, kind):
    pages = [np.roll(rgb[..., 0], 9 * page, axis=1) for page in range(3)]
    first, *rest = map(Image.fromarray, pages)
    path = stored(by_pillow(first, kind, save_all=True, append_images=rest, lossless=True))
    for number, page in enumerate(pages, start=1):
        image, count = read_page(path, number)
        assert count == 3 and np.array_equal(np.atleast_3d(image)[..., 0], page)
    with pytest.raises(InputError, match="no page 4, only 3"):
        read_image(path, page=4)


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "TIFF", "BMP", "GIF", "WEBP", "AVIF", "PPM"])
@pytest.mark.parametrize("pages", [1, 2])
def test_a_cut_file_is_an_error(stored, rgb, kind, pages):
    several = pages > 1 and kind in ("PNG", "TIFF", "GIF", "WEBP")
    more = {"save_all": True, "append_images": [Image.fromarray(~rgb)]} if several else {}
    content = by_pillow(rgb, kind, **more)
    for share in (0.01, 0.3, 0.6, 0.95):
        with pytest.raises(InputError, match="cut short"):
            read_image(stored(content[: int(share * len(content))]))


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda rgb: b"", "empty"),
        (lambda rgb: b"<html>404</html>", "not an image"),
        (lambda rgb: b"\0\0\0\x18ftypheic\0\0\0\0mif1heic" + bytes(99), "HEIC"),
        (lambda rgb: by_pillow(rgb, "TIFF", compression="zstd"), "zstd"),
        (
            lambda rgb: by_tifffile(deep(rgb).T, photometric="rgb", planarconfig="separate"),
            "separate colour planes",
        ),
        (lambda rgb: by_pillow(rgb[..., :2], "TIFF"), "grey TIFF with alpha"),
        (
            lambda rgb: by_tifffile(rgb, tile=(32, 32), extratags=[(274, "H", 1, 6)]),
            "tiled TIFF with an orientation",
        ),
    ],
)
def test_an_unreadable_file_is_named_with_its_cause(stored, rgb, make, cause):
    with pytest.raises(InputError, match=f"picture.png: .*{cause}"):
        read_image(stored(make(rgb), "picture.png"))


def test_a_missing_file_and_a_folder_are_errors(tmp_path):
    with pytest.raises(InputError, match=r"gone\.png: no such file"):
        read_image(tmp_path / "gone.png")
    with pytest.raises(InputError, match="directory"):
        read_image(tmp_path)


@pytest.mark.parametrize(
    ("side", "cause"), [(20_001, "over the limit of 400 megapixels"), (15_000, "PNG file is cut")]
)
def test_size_is_judged_from_the_header_by_our_limit_alone(stored, side, cause):
    content = bytearray(by_pillow(np.zeros((1, 1), np.uint8), "PNG"))
    content[16:24] = struct.pack(">II", side, side)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    with pytest.raises(InputError, match=cause):
        read_image(stored(content))


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("kind", ["PNG", "JPEG", "TIFF", "GIF"])
def test_damaged_bytes_give_a_picture_or_one_error(stored, rgb, kind):
    rng, content, refused = np.random.default_rng(0), by_pillow(rgb[:16, :16], kind), 0
    for _ in range(60):
        damaged = np.frombuffer(content, np.uint8).copy()
        damaged[rng.integers(0, 200, 3)] ^= np.uint8(1) << rng.integers(0, 4, 3, np.uint8)
        try:
            assert read_image(stored(damaged.tobytes())).ndim in (2, 3)
        except InputError:
            refused += 1
    assert refused


@pytest.mark.parametrize("ending", [".png", ".jpg"])
def test_our_drawings_are_told_from_other_pictures(stored, rgb, ending):
    assert is_drawing(stored(encode_image(rgb, ending, drawing=True)))
    assert not is_drawing(stored(encode_image(rgb, ending)))
