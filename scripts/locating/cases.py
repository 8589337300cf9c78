"""Cases with known poses: generated from photos, or real.

x runs right, y down, pixel centres are at integers, and a positive angle (degrees) is clockwise on screen.
A pose is given as the template's four outer corners in the image, top left first.
"""

import json
import math
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np

from grouping._typing import Bytes, Floats

Range = tuple[float, float]

GENERATED = ("shift", "rotate", "similarity", "occluded", "covered", "light", "multi", "parts", "absent")
REAL = ("oxford", "bbs", "industrial", "screens")
ANY_ANGLE: Range = (-180.0, 180.0)


@dataclass(frozen=True)
class Case:
    family: str
    name: str
    template: Bytes
    image: Bytes
    angle_range: Range
    scale_range: Range
    max_matches: int
    truth: list[Floats]
    symmetry: int = 1  # the template looks the same after 1/symmetry of a turn
    ignore: list[Floats] = field(default_factory=list)  # cut-off instances: neither right nor false


def pose(shape: Sequence[int], x: float, y: float, angle: float = 0, scale: float = 1) -> Floats:
    """The 2x3 map that puts the centre of a template of this (h, w) at (x, y)."""
    c, s = scale * math.cos(math.radians(angle)), scale * math.sin(math.radians(angle))
    u, v = (shape[1] - 1) / 2, (shape[0] - 1) / 2
    return np.array([[c, -s, x - c * u + s * v], [s, c, y - s * u - c * v]])


def corners(shape: Sequence[int], matrix: Floats) -> Floats:
    """The outer corners of a template of this (h, w) under a 2x3 map."""
    h, w = shape[:2]
    return (np.array([[0, 0], [w, 0], [w, h], [0, h]]) - 0.5) @ matrix[:, :2].T + matrix[:, 2]


@lru_cache(maxsize=256)
def read(path: Path) -> Bytes:
    colour = cv2.imread(str(path))
    if colour is None:
        raise FileNotFoundError(f"cannot read an image from {path}")
    return cv2.cvtColor(colour, cv2.COLOR_BGR2GRAY)


def warp(source: Floats, matrix: Floats, size: tuple[int, int]) -> tuple[Floats, Floats]:
    """The source under a similarity, low-passed if it shrinks, and the pixels that it covers."""
    scale = math.hypot(*matrix[:, 0])
    if scale < 0.98:
        source = cv2.GaussianBlur(source, (0, 0), 0.5 * math.sqrt(scale**-2 - 1))
    out = cv2.warpAffine(source, matrix, size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    return out, cv2.warpAffine(np.ones_like(source), matrix, size)


class _Maker:
    """The random parts of one generated case. Larger frames get enlarged photos and templates."""

    def __init__(self, photos: Sequence[Path], rng: np.random.Generator, size: tuple[int, int]) -> None:
        self.rng, self.size, self.zoom = rng, size, math.sqrt(max(size[0] / 640, 1))
        first, *self.others = (photos[i] for i in rng.permutation(len(photos)))
        self.source = self.photo(first)

    def photo(self, path: Path) -> Floats:
        grey = read(path).astype(np.float32)
        k = self.zoom * 321 / min(grey.shape)
        return cv2.resize(grey, None, fx=k, fy=k, interpolation=cv2.INTER_CUBIC if k >= 1 else cv2.INTER_AREA)

    def clutter(self) -> Floats:
        """A mosaic of photos, never the template's own."""
        (w, h), step = self.size, int(320 * self.zoom)
        out = np.empty((h + step, w + step), np.float32)
        for y in range(0, h, step):
            for x in range(0, w, step):
                tile = self.photo(self.others[self.rng.integers(len(self.others))])
                out[y : y + step, x : x + step] = tile[:step, :step]
        return out[:h, :w].copy()

    def crop(self, most: int = 128) -> tuple[Floats, Floats]:
        """Of four random crops, the one best pinned down in both directions; and its origin."""
        w, h = (int(n * self.zoom) for n in self.rng.integers(64, most + 1, 2))
        smooth = cv2.GaussianBlur(self.source, (0, 0), 2 * self.zoom)
        gradient = np.dstack(np.gradient(smooth))

        def strength(xy: Floats) -> float:
            g = gradient[xy[1] : xy[1] + h, xy[0] : xy[0] + w].reshape(-1, 2)
            return float(np.linalg.eigvalsh(g.T @ g)[0])

        x, y = max(self.rng.integers(0, (smooth.shape[1] - w, smooth.shape[0] - h), (4, 2)), key=strength)
        return self.source[y : y + h, x : x + w], np.array([x, y])

    def part(self) -> Floats:
        """Coverage (0..1) of a flat polygonal plate with two holes."""
        n, k = int(self.rng.integers(90, 141) * self.zoom) * 4, int(self.rng.integers(7, 12))
        turn = (np.arange(k) + self.rng.uniform(-0.35, 0.35, k)) * 2 * np.pi / k
        outline = 0.5 + self.rng.uniform(0.24, 0.46, (k, 1)) * np.c_[np.cos(turn), np.sin(turn)]
        plate = cv2.fillPoly(np.zeros((n, n), np.uint8), [(outline * n).astype(np.int32)], 255)
        for x, y, r in self.rng.uniform((0.36, 0.36, 0.03), (0.64, 0.64, 0.07), (2, 3)) * n:
            cv2.circle(plate, (int(x), int(y)), int(r), 0, -1)
        return cv2.resize(plate.astype(np.float32) / 255, (n // 4, n // 4), interpolation=cv2.INTER_AREA)

    def place(self, shape: Sequence[int], angles: Range, scales: Range) -> Floats:
        """A random pose with the whole template inside the frame."""
        angle, scale = self.rng.uniform(*angles), math.exp(self.rng.uniform(*np.log(scales)))
        reach = np.abs(corners(shape, pose(shape, 0, 0, angle, scale))).max(0) + 2
        return pose(shape, *self.rng.uniform(reach, np.array(self.size) - reach), angle, scale)

    def blobs(self, grain: float) -> Floats:
        """A smooth random field over the frame, with features about `grain` pixels wide."""
        coarse = self.rng.normal(size=[int(n / grain) + 2 for n in self.size[::-1]])
        return cv2.resize(coarse.astype(np.float32), self.size, interpolation=cv2.INTER_CUBIC)


def to_bytes(image: Floats) -> Bytes:
    return np.clip(np.rint(image), 0, 255).astype(np.uint8)


def _generate(family: str, index: int, make: _Maker) -> Case:
    rng, size, kind = make.rng, make.size, family
    if family == "absent":
        kind = ("rotate", "similarity", "parts")[index % 3]
    elif family == "light":
        kind = ("gamma", "shading", "reversal")[index % 3]
    angles = (0.0, 0.0) if kind == "shift" else ANY_ANGLE
    scales = (0.5, 2.0) if kind in ("similarity", "covered") else (1.0, 1.0)
    image, truth = make.clutter(), []

    if kind == "parts":  # no texture of its own, on a photo, among two other plates
        plates = [make.part() for _ in range(3)]
        template = 60 + 160 * plates[-1]
        for plate in plates[: 2 if family == "absent" else 3]:
            matrix = make.place(plate.shape, angles, scales)
            cover = np.clip(warp(plate, matrix, size)[0], 0, 1)
            image += cover * (rng.uniform(170, 240) - image)
        if family != "absent":
            truth = [corners(template.shape, matrix)]
    elif kind == "multi":  # up to 12 copies, each touching an earlier one, overlaps up to 15%
        template, _ = make.crop(most=90)
        for _ in range(3000):
            matrix = make.place(template.shape, angles, scales)
            quad = corners(template.shape, matrix)
            if truth and not 0 < sum(shared_area(quad, q) for q in truth) <= 0.15 * template.size:
                continue
            patch, cover = warp(template, matrix, size)
            image += cover * (patch - image)
            truth.append(quad)
            if len(truth) == 12:
                break
    else:  # the whole photo moves, so the crop's own border leaves no trace
        template, origin = make.crop()
        if family != "absent":
            matrix = make.place(template.shape, angles, scales)
            truth = [corners(template.shape, matrix)]
            matrix[:, 2] -= matrix[:, :2] @ origin
            patch, cover = warp(make.source, matrix, size)
            image += cover * (patch - image)

    if kind in ("occluded", "covered", "shading"):
        inside = cv2.fillConvexPoly(np.zeros(image.shape, np.uint8), np.rint(truth[0]).astype(np.int32), 1)
        blobs = make.blobs(
            0.7 * min(template.shape) * (math.hypot(*matrix[:, 0]) if kind == "covered" else 1)
        )
        covered = blobs < np.quantile(blobs[inside > 0], 0.5 if kind == "covered" else rng.uniform(0.3, 0.6))
        soft = cv2.GaussianBlur(covered.astype(np.float32), (0, 0), 3 if kind == "shading" else 0.6)
        if kind != "shading":
            image += soft * (make.clutter() - image)
        else:
            image *= (1 - rng.uniform(0.5, 0.75) * soft) * np.exp(0.25 * make.blobs(size[0] / 3))
    elif kind == "gamma":
        gamma = rng.uniform(2, 3) ** rng.choice([-1, 1])
        image = 20 + rng.uniform(100, 230) * (np.clip(image, 0, 255) / 255) ** gamma
    elif kind == "reversal":
        image = 255 - image

    noise = rng.uniform(4, 16) if kind == "shift" else 3
    frame = to_bytes(image + noise * rng.standard_normal(image.shape, np.float32))
    if kind == "shift":
        packed = cv2.imencode(".jpg", frame, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(20, 71))])[1]
        frame = cv2.imdecode(packed, cv2.IMREAD_GRAYSCALE)
    most = 16 if kind == "multi" else 1
    return Case(family, f"{kind}-{index}", to_bytes(template), frame, angles, scales, most, truth)


def generated_cases(
    family: str, photos: Path, seed: int, count: int, size: tuple[int, int]
) -> Iterator[Case]:
    """Cases made from the JPEG files under `photos`."""
    files = sorted(photos.rglob("*.jpg"), key=lambda path: path.name)
    if len(files) < 2:
        raise ValueError(f"{family} needs a folder with at least two .jpg photos")
    for index in range(count):
        yield _generate(family, index, _Maker(files, case_rng(family, seed, index), size))


def case_rng(family: str, seed: int, index: int) -> np.random.Generator:
    return np.random.default_rng([seed, zlib.crc32(family.encode()), index])


def real_cases(family: str, data: Path) -> Iterator[Case]:
    """The cases that ``data/FAMILY.json`` lists."""
    for row in json.loads((data / f"{family}.json").read_text()):
        x, y, w, h = row["crop"]
        yield Case(
            family,
            row["name"],
            read(data / row["template"])[y : y + h, x : x + w].copy(),
            read(data / row["image"]).copy(),
            tuple(row["angle_range"]),
            tuple(row["scale_range"]),
            row["max_matches"],
            [np.array(quad) for quad in row["truth"]],
            row.get("symmetry", 1),
            [np.array(quad) for quad in row.get("ignore", [])],
        )


def shared_area(a: Floats, b: Floats) -> float:
    return max(0.0, float(cv2.intersectConvexConvex(a.astype(np.float32), b.astype(np.float32))[0]))
