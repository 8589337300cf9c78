"""Models and templates on disk: named arrays in an ``.npz`` file, with a kind and a format version."""

import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from grouping._typing import Array, FilePath
from grouping.errors import InputError
from grouping.io.files import reading, replacing

MAX_UNPACKED_BYTES = 2**30

# Per array, its dtype and shape. A word in a shape stands for any size, the same wherever it appears.
Layout = Mapping[str, tuple[Any, tuple[int | str, ...]]]


def shipped_model(name: str) -> Path:
    """The path of a file in ``models/``, in a wheel or in a checkout."""
    package = Path(__file__).parent.parent
    folder = package / "_models"
    return (folder if folder.is_dir() else package.parent / "models") / name


def save_arrays(path: FilePath, kind: str, version: int, arrays: Mapping[str, Any]) -> None:
    with replacing(path) as draft, draft.open("wb") as file:
        np.savez_compressed(file, allow_pickle=False, kind=kind, format=version, **arrays)


def stored_kind(path: FilePath) -> str:
    """What the file says that it holds."""
    with reading(path), Path(path).open("rb") as file:
        arrays = _unpack(file)
    if "kind" not in arrays:
        raise InputError(f"{path}: not a saved template or model, or a damaged one")
    return str(arrays["kind"])


def load_arrays(path: FilePath, kind: str, version: int, layout: Layout) -> dict[str, Array]:
    """The arrays that `layout` names: finite, C-contiguous, and of the stated types and shapes.

    The caller must still check the range of every value that a kernel uses as an index.
    """
    with reading(path), Path(path).open("rb") as file:
        arrays = _unpack(file)
    if "kind" not in arrays or "format" not in arrays:
        raise InputError(f"{path}: not a {kind} file, or a damaged one")
    if str(arrays["kind"]) != kind:
        raise InputError(f"{path}: holds a {str(arrays['kind'])[:40]!r}, not a {kind}")
    if str(arrays["format"]) != str(version):
        found = str(arrays["format"])[:10]
        raise InputError(f"{path}: is in format {found!r}, and this release reads format {version}")
    sizes: dict[str, int] = {}
    for name, (dtype, shape) in layout.items():
        if name not in arrays or not _fits(arrays[name], dtype, shape, sizes):
            raise InputError(f"{path}: damaged {kind}: '{name}' is missing or malformed")
    return {name: np.require(arrays[name], requirements=["C", "W"]) for name in layout}


def _unpack(file: BinaryIO) -> dict[str, Array]:
    """Every array in the file, or none if it is not a sound archive."""
    try:
        with zipfile.ZipFile(file) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                return {}
            return {
                name.removesuffix(".npy"): np.lib.format.read_array(archive.open(name), allow_pickle=False)
                for name in archive.namelist()
            }
    except Exception:  # zipfile, zlib and NumPy's header parser raise a dozen unrelated types
        return {}


def _fits(array: Array, dtype: Any, shape: tuple[int | str, ...], sizes: dict[str, int]) -> bool:
    right_type = array.dtype.kind == "U" if dtype is str else array.dtype == dtype
    if not right_type or array.ndim != len(shape):
        return False
    for wanted, found in zip(shape, array.shape, strict=True):
        if found != (sizes.setdefault(wanted, found) if isinstance(wanted, str) else wanted):
            return False
    return array.dtype.kind != "f" or bool(np.isfinite(array).all())
