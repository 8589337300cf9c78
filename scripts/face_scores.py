"""Score a locator of eyes and mouths on a folder of labelled pictures.

A folder holds ``images/``, ``landmarks.csv`` and, for video, ``boxes.csv``. Errors are in true distances
between the eyes, and the eye error is that of the worse eye. No answer counts as a miss.
"""

import csv
import math
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

PARTS = ("left_eye", "right_eye", "mouth")
EYE_LIMITS = (0.05, 0.10, 0.25)
MOUTH_LIMIT = 0.10

Locate = Callable[[np.ndarray], list[np.ndarray]]  # an RGB picture to its faces' PARTS (3 x 2), best first


class Case(NamedTuple):
    pixels: np.ndarray
    back: np.ndarray  # 2 x 3; takes a point of `pixels` to the frame of the labels
    faces: np.ndarray | None  # (n, 3, 2)
    box: np.ndarray | None  # the head's corner and size, 2 x 2


def read_cases(folder: Path, *, max_degrees: float = 0.0, seed: int = 0) -> Iterator[Case]:
    """The pictures in order of name, each turned by its own angle within plus or minus `max_degrees`."""
    files = sorted(path for path in (folder / "images").glob("*") if path.suffix in (".jpg", ".png"))
    if not files:
        raise FileNotFoundError(f"no images in {folder / 'images'}")
    truth = _read_rows(folder / "landmarks.csv", [f"{part}_{axis}" for part in PARTS for axis in "xy"])
    boxes = _read_rows(folder / "boxes.csv", ("x", "y", "width", "height"))
    angles = np.random.default_rng(seed).uniform(-max_degrees, max_degrees, len(files))
    for file, angle in zip(files, angles, strict=True):
        with Image.open(file) as stored:
            image, back = stored.convert("RGB"), np.eye(2, 3)
        if max_degrees:
            image, back = _turned(image, float(angle))
        faces = truth[file.name].reshape(-1, 3, 2) if file.name in truth else None
        yield Case(
            np.array(image), back, faces, boxes[file.name].reshape(2, 2) if file.name in boxes else None
        )


def score(locate: Locate, cases: Iterator[Case]) -> dict[str, float]:
    """Shares of the pictures, judged by the best answer in each; `found` counts faces by every answer.

    `in_box` is the share of the video boxes that hold both eyes and the mouth.
    """
    answered, errors, in_box, found = [], [], [], []
    for pixels, back, faces, box in cases:
        answers = [points @ back[:, :2].T + back[:, 2] for points in locate(pixels)]
        answered.append(bool(answers))
        best = answers[0] if answers else np.full((3, 2), math.nan)
        if faces is not None:
            errors.append(_errors(best, faces))
            found += [
                any(_errors(each, face[None])[0] <= EYE_LIMITS[-1] for each in answers) for face in faces
            ]
        if box is not None:
            in_box.append(np.all((best >= box[0]) & (best <= box[0] + box[1])))
    result = {"images": len(answered), "answered": np.mean(answered)}
    if errors:
        eye, mouth = np.array(errors).T
        result |= {f"eye_{limit:.2f}": np.mean(eye <= limit) for limit in EYE_LIMITS}
        result[f"mouth_{MOUTH_LIMIT:.2f}"] = np.mean(mouth[~np.isnan(mouth)] <= MOUTH_LIMIT)
        result |= {"found": sum(found), "faces": len(found)}
    if in_box:
        result["in_box"] = np.mean(in_box)
    return {name: round(float(value), 3) for name, value in result.items()}


def _read_rows(path: Path, columns: Sequence[str]) -> dict[str, np.ndarray]:
    """Each file name's rows of `columns`; an empty cell is NaN."""
    rows: dict[str, list[list[float]]] = {}
    if path.exists():
        with path.open(newline="") as handle:
            for row in csv.DictReader(handle):
                rows.setdefault(Path(row["file"]).name, []).append([float(row[c] or "nan") for c in columns])
    return {name: np.array(values) for name, values in rows.items()}


def _turned(image: Image.Image, degrees: float) -> tuple[Image.Image, np.ndarray]:
    """The image on a grey canvas that holds all of it, and the matrix that takes its points back."""
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    linear, source = np.array([[cos, -sin], [sin, cos]]), np.array(image.size)
    size = np.ceil(np.abs(linear) @ source - 1e-9).astype(int)
    # Pillow counts from pixel corners; the labels count from pixel centres.
    for_pillow = np.column_stack([linear, (source - linear @ size) / 2]).ravel().tolist()
    back = np.column_stack([linear, (source - 1 - linear @ (size - 1)) / 2])
    method, grey = Image.Resampling.BICUBIC, (128, 128, 128)
    return image.transform(size.tolist(), Image.Transform.AFFINE, for_pillow, method, fillcolor=grey), back


def _errors(found: np.ndarray, faces: np.ndarray) -> tuple[float, float]:
    """Eye and mouth error for the nearest of the faces: infinite if not found, NaN if not labelled."""
    between_eyes = np.linalg.norm(faces[:, 0] - faces[:, 1], axis=1)
    errors = np.linalg.norm(faces - found, axis=2) / between_eyes[:, None]
    errors[np.isnan(errors) & ~np.isnan(faces[:, :, 0])] = math.inf
    eye = errors[:, :2].max(axis=1)
    nearest = int(eye.argmin())
    return float(eye[nearest]), float(errors[nearest, 2])
