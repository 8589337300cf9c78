"""Labelled pictures, from a folder and a CSV table."""

from pathlib import Path, PureWindowsPath
from typing import NamedTuple

import cv2
import numpy as np

from grouping._picture import as_picture
from grouping._typing import Bytes, FilePath
from grouping.errors import InputError
from grouping.faces.pose import Complexes, fit_poses
from grouping.io.folders import find_images
from grouping.io.images import read_image
from grouping.io.tables import Table, read_table

_FILE_ALIASES = dict.fromkeys(("filename", "file_name", "image", "path"), "file")
_WINDOW_SPREADS = 1.75  # the window's radius over the points' RMS radius: a face from brow to chin
_LEAST_SPREAD = 2.0  # pixels of RMS radius; points closer together give no pose
_KEPT_SPREAD = 32.0  # pixels of RMS radius; larger objects hold no detail that training uses
_KEPT_SIDE = 600  # pixels; the shorter side to which a background is shrunk
_ALIGNMENTS = 5  # rounds of fitting and averaging, which settle in two or three


class Example(NamedTuple):
    grey: Bytes
    points: Complexes  # (objects, points); NaN where unlabelled


def read_examples(images_folder: FilePath, csv_path: FilePath) -> tuple[tuple[str, ...], list[Example]]:
    """The names of the points, and an example for each picture that the table names."""
    table = read_table(csv_path, ["file"], aliases=_FILE_ALIASES)
    names, points = _read_points(table)
    if not Path(images_folder).is_dir():
        raise InputError(f"{images_folder}: not a folder")
    rows_of: dict[Path, list[int]] = {}
    for row, file in enumerate(table.texts("file")):
        rows_of.setdefault(_find_file(table, row, file, Path(images_folder)), []).append(row)
    return names, [_read_example(table, rows, path, points[rows]) for path, rows in rows_of.items()]


def read_backgrounds(folder: Path) -> list[Bytes]:
    """The pictures in a folder, in grey and of moderate size."""
    files = find_images([folder])
    if not files:
        raise InputError(f"{folder}: holds no pictures")
    greys = (as_picture(read_image(file)).grey() for file in files)
    return [
        resized(Example(grey, np.empty(0, complex)), min(1, _KEPT_SIDE / min(grey.shape))).grey
        for grey in greys
    ]


def _read_points(table: Table) -> tuple[tuple[str, ...], Complexes]:
    names = list(dict.fromkeys(column[:-2] for column in table.columns if column.endswith(("_x", "_y"))))
    points = np.empty((len(table.rows), len(names)), np.complex128)
    for place, name in enumerate(names):
        x, y = (table.numbers(f"{name}_{axis}", allow_empty=True) for axis in "xy")
        for row in np.flatnonzero(np.isnan(x) != np.isnan(y)).tolist():
            raise table.error(row, f"{name} has only one of x and y")
        points[:, place] = x + 1j * y
    used = ~np.isnan(points).all(axis=0)
    if used.sum() < 2:
        raise InputError(
            f"{table.path}: needs two or more labelled points, each in columns NAME_x and NAME_y"
        )
    for row in np.flatnonzero((~np.isnan(points)).sum(axis=1) < 2).tolist():
        raise table.error(row, "fewer than two points are labelled")
    for row in np.flatnonzero(_spread(points) < _LEAST_SPREAD).tolist():
        raise table.error(row, "the points nearly coincide; coordinates must be in pixels")
    return tuple(names[place] for place in np.flatnonzero(used)), points[:, used]


def _find_file(table: Table, row: int, file: str, folder: Path) -> Path:
    for path in folder / file, folder / PureWindowsPath(file).name, Path(table.path).parent / file:
        if path.is_file():
            return path.resolve()
    raise table.error(row, f"no file {file!r} in {folder}")


def _read_example(table: Table, rows: list[int], path: Path, points: Complexes) -> Example:
    try:
        grey = as_picture(read_image(path)).grey()
    except InputError as error:
        raise table.error(rows[0], str(error)) from error
    height, width = grey.shape
    slack = _spread(points)[:, None]  # a part may be just beyond the border
    beyond = np.maximum(
        np.abs(points.real - width / 2) - width / 2, np.abs(points.imag - height / 2) - height / 2
    )
    for place in np.flatnonzero((beyond > np.minimum(slack, max(grey.shape) / 4)).any(axis=1)):
        raise table.error(rows[place], f"a point lies outside {path.name}, which is {width} x {height}")
    factor = max(_KEPT_SPREAD / float(slack.min()), 1 / min(grey.shape))
    return resized(Example(grey, points), factor) if factor < 1 else Example(grey, points)


def resized(example: Example, factor: float) -> Example:
    method = cv2.INTER_AREA if factor < 1 else cv2.INTER_CUBIC
    grey = cv2.resize(example.grey, None, fx=factor, fy=factor, interpolation=method)
    return Example(grey, (example.points + 0.5 + 0.5j) * factor - 0.5 - 0.5j)


def _spread(points: Complexes) -> Complexes:
    return np.nanstd(points, axis=1)


def mirrored(example: Example, names: tuple[str, ...]) -> Example:
    """The mirror image, in which each point with "left" or "right" in its name takes its twin's place."""
    swap = {"left": "right", "right": "left"}
    twins = ["_".join(swap.get(word, word) for word in name.split("_")) for name in names]
    if missing := set(twins) - set(names):
        raise InputError(f"mirror images need a point named {min(missing)}")
    points = example.points[:, [names.index(twin) for twin in twins]]
    return Example(cv2.flip(example.grey, 1), example.grey.shape[1] - 1 - points.conj())


def mean_shape(points: Complexes) -> Complexes:
    """The mean of the rows of `points` once aligned, in window radii and at their mean tilt."""
    known = ~np.isnan(points)
    shape = points[known.sum(axis=1).argmax()]
    for _ in range(_ALIGNMENTS):
        placed = ~np.isnan(shape)
        rows = points[known[:, placed].sum(axis=1) >= 2]
        poses = fit_poses(rows[:, placed], shape[placed] - shape[placed].mean())
        tilt = np.exp(1j * np.angle(np.sum(poses.axis / np.abs(poses.axis))))
        aligned = (rows - poses.centre[:, None]) / poses.axis[:, None] * tilt
        shape = np.ma.masked_invalid(aligned).mean(axis=0).filled(np.nan)
    if np.isnan(shape).any():
        raise InputError("the rows share too few labelled points to give one shape")
    return (shape - shape.mean()) / (_WINDOW_SPREADS * shape.std())
