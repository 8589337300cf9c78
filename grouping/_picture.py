"""Any array or PIL image, turned into the one form that the kernels read."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import cv2
import numpy as np

from grouping._typing import Array, Bytes
from grouping.errors import InputError

MAX_PIXELS = 400_000_000

_BAND_VALUES = 1 << 18  # converted at a time, so that no float copy of a large picture is ever held
_SAMPLE_VALUES = 1 << 16  # looked at to find outliers
_OUTLIER_SHARE = 0.001  # at each end of the range, the most that may be clipped as hot or dead pixels
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_TIE_BREAK = 1e-3  # levels; makes exact halves round the same way whatever the input's type


class Picture(NamedTuple):
    """Pixels stretched to fill 0 to 255, so that neither type, gain nor offset changes a result.

    The arrays are C-contiguous and writable, but may be the caller's own: never write to them.
    """

    pixels: Bytes  # H x W, or H x W x 3 in RGB order if any pixel has colour; flattened if it had alpha
    alpha: Bytes | None  # H x W; None if opaque everywhere
    pedestal: float  # levels; ``pixels + pedestal`` is proportional to the original values

    @property
    def shape(self) -> tuple[int, int]:
        """Height and width."""
        return self.pixels.shape[0], self.pixels.shape[1]

    def cropped(self, window: tuple[slice, slice]) -> "Picture":
        """These rows and columns, with the whole picture's levels."""
        alpha = None if self.alpha is None else np.ascontiguousarray(self.alpha[window])
        return Picture(np.ascontiguousarray(self.pixels[window]), alpha, self.pedestal)

    def grey(self) -> Bytes:
        return self.pixels if self.pixels.ndim == 2 else cv2.cvtColor(self.pixels, cv2.COLOR_RGB2GRAY)


def as_picture(image: Any, channels: str = "rgb", name: str = "image") -> Picture:
    """Check and normalise a caller's image. `name` is what error messages call it."""
    if isinstance(image, Picture):
        return image
    if channels not in ("rgb", "bgr"):
        raise InputError(f"channels must be 'rgb' or 'bgr', not {channels!r}")
    values, alpha = _checked(image if type(image) is np.ndarray else _as_array(image, name), name), None
    if values.ndim == 3:
        if channels == "bgr" and not hasattr(image, "getbands"):
            values = swap_red_and_blue(values)
        if values.shape[2] in (2, 4):
            values, alpha = _flatten(values[..., :-1], values[..., -1])
        if values.shape[2] == 1 or _is_grey(values):
            values = values[..., 0]
    pixels, pedestal = _stretch(values)
    return Picture(pixels, alpha, pedestal)


def check_size(width: int, height: int, name: str) -> None:
    if width * height > MAX_PIXELS:
        raise InputError(f"{name}: {width} x {height} is over the limit of {MAX_PIXELS // 10**6} megapixels")


def swap_red_and_blue(image: Array) -> Array:
    """RGB or RGBA to OpenCV's order, or back. A grey image is returned as it is."""
    if image.ndim == 2 or image.shape[2] < 3:
        return image
    if image.dtype in (np.uint8, np.uint16, np.float32):
        return cv2.cvtColor(image, cv2.COLOR_BGR2RGB if image.shape[2] == 3 else cv2.COLOR_BGRA2RGBA)
    return image[..., [2, 1, 0, 3][: image.shape[2]]]


def _as_array(image: Any, name: str) -> Array:
    if image is None:
        raise InputError(f"the {name} must be an array of real numbers, not None")
    if isinstance(image, str) or hasattr(image, "__fspath__"):
        raise InputError(f"the {name} must be an array, not a path: use grouping.read_image(path)")
    if hasattr(image, "getbands"):
        image = _from_pillow(image)
    try:
        return np.asarray(image)
    except ValueError as error:
        raise InputError(f"the {name} must be a rectangular array of numbers") from error


def _checked(values: Array, name: str) -> Array:
    kind = values.dtype.kind
    if kind not in "buif":
        raise InputError(f"the {name} must be an array of real numbers, not {values.dtype}")
    if values.size == 0 or not (values.ndim == 2 or (values.ndim == 3 and values.shape[2] <= 4)):
        raise InputError(f"the {name} must be H x W, or H x W x 1 to 4 channels, not of shape {values.shape}")
    check_size(values.shape[1], values.shape[0], f"the {name}")
    if kind == "f" and not (np.isfinite(values.min()) and np.isfinite(values.max())):
        raise InputError(f"the {name} holds NaN or infinite values")
    return values.view(np.uint8) if kind == "b" else values


def _from_pillow(image: Any) -> Any:
    """Upright, and in a mode whose array holds intensities rather than palette indices or inks."""
    from PIL import ImageOps

    image = ImageOps.exif_transpose(image)
    if image.mode.startswith(("I", "F")):
        return image
    return image.convert("RGBA" if image.has_transparency_data else "RGB")


def _bands(values: Array) -> Iterator[slice]:
    rows = max(1, _BAND_VALUES // values[0].size)
    return (slice(top, top + rows) for top in range(0, len(values), rows))


def _is_grey(values: Array) -> bool:
    def neutral(part: Array) -> bool:
        return np.array_equal(part[..., 0], part[..., 1]) and np.array_equal(part[..., 0], part[..., 2])

    return neutral(values[::16, ::16]) and all(neutral(values[band]) for band in _bands(values))


def _full_scale(values: Array) -> float:
    """The value that stands for white, or for opaque: 1, or the top of the bit depth in use."""
    top = float(values.max())
    return next((scale for scale in (1.0, 255.0, 4095.0, 65535.0) if top <= scale), top)


def _flatten(colour: Array, opacity: Array) -> tuple[Array, Bytes | None]:
    """Lay dark artwork on white and light artwork on black. Also returns alpha as bytes."""
    if opacity.min() == opacity.max() > 0:
        return colour, None
    opaque = _full_scale(opacity)
    white = 255.0 if colour.dtype == np.uint8 else max(opaque, _full_scale(colour))
    weights = _LUMA if colour.shape[2] == 3 else np.ones(1, np.float32)
    alpha = _to_bytes(opacity, 0, opaque)
    light = sum(float(np.sum((colour[band] @ weights) * alpha[band])) for band in _bands(colour))
    ground = white if light < white / 2 * float(alpha.sum(dtype=np.int64)) else 0.0
    flat = np.empty(colour.shape, np.uint8 if white == 255 else np.float32)
    for band in _bands(colour):
        mixed = ground + (colour[band].astype(np.float32) - ground) * (alpha[band, :, None] / np.float32(255))
        flat[band] = np.rint(mixed.clip(0, 255)) if flat.dtype == np.uint8 else mixed
    return flat, alpha


def _stretch(values: Array) -> tuple[Bytes, float]:
    """The values spread over 0 to 255, and how many levels that took off the darkest."""
    is_bytes = values.dtype.type is np.uint8
    if is_bytes:
        values = values if values.flags.carray else values.copy()
        low, high = cv2.minMaxLoc(values.reshape(len(values), -1))[:2]
    else:
        low, high = _useful_range(values)
    if high - low <= _rounding_error(values.dtype) * abs(high):
        return np.zeros(values.shape, np.uint8), 0.0
    gain = 255 / (high - low)
    if not is_bytes:
        return _to_bytes(values, low, high), low * gain
    if gain > 1:
        values = cv2.convertScaleAbs(values, alpha=gain, beta=_TIE_BREAK - low * gain)
    return values, low * gain


def _rounding_error(dtype: np.dtype[Any]) -> float:
    """The relative spread that arithmetic leaves in a flat picture, and that must not become edges."""
    return 8 * min(float(np.finfo(dtype).eps), 2.0**-23) if dtype.kind == "f" else 0.0


def _useful_range(values: Array) -> tuple[float, float]:
    """The darkest and lightest value, less any few outliers that would crush the rest in 8 bits."""
    low, high = float(values.min()), float(values.max())
    stride = 1 + int((values.size / _SAMPLE_VALUES) ** 0.5)
    sample = np.sort(values[::stride, ::stride].astype(np.float64), axis=None)
    tail = int(len(sample) * _OUTLIER_SHARE)
    bulk = sample[tail : len(sample) - tail]
    levels_held, share_of_range = np.count_nonzero(np.diff(bulk)), (bulk[-1] - bulk[0]) / (high - low or 1)
    if share_of_range < 1 / 8 and levels_held > 64:
        margin = (bulk[-1] - bulk[0]) / 2  # leaves the outliers standing out
        return max(low, float(bulk[0] - margin)), min(high, float(bulk[-1] + margin))
    return low, high


def _to_bytes(values: Array, low: float, high: float) -> Bytes:
    scaled = np.empty(values.shape, np.uint8)
    real = np.result_type(values.dtype, np.float32 if 1e-30 < high - low < 1e30 else np.float64)
    for band in _bands(values):
        levels = values[band].astype(real)
        levels -= low
        levels *= 255 / (high - low)
        levels += 0.5 + _TIE_BREAK
        scaled[band] = levels.clip(0, 255, out=levels)
    return scaled
