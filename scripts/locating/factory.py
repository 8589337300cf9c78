"""Generated factory scenes: thin, simple, shiny and repeating parts, touching and cut by the frame.

Parts are lit from a fixed side, so a turned part is not a turned copy of its template. Every scene also
holds parts of other kinds.
"""

import math
from collections.abc import Iterator

import cv2
import numpy as np

from grouping._typing import Array, Floats
from scripts.locating.cases import ANY_ANGLE, Case, case_rng, corners, pose, to_bytes, warp

# Per kind of part, its symmetry. 360 stands for any angle.
KINDS = {"washer": 360, "keyed": 1, "clip": 1, "pin": 1, "gear": 12, "nut": 6, "chip": 1, "bracket": 1}
KINDS |= {"spring": 2, "comb": 1}  # added after the locator was tuned
# backlit: silhouettes. shiny: bevels and shadows. tray: a hundred or more, small. The rest spoil shiny.
FACTORY = ("backlit", "shiny", "glare", "blur", "tray")

_CANVAS = 512  # px; parts are drawn this large, and averaged down


def _draw(kind: str) -> tuple[Floats, Floats]:
    """A part's coverage, and the darkness of the marks printed on it."""
    y, x = (np.mgrid[:_CANVAS, :_CANVAS] + 0.5) / (_CANVAS / 2) - 1
    radius, angle, marks = np.hypot(x, y), np.arctan2(y, x), np.zeros_like(x)
    if kind == "washer":
        solid = (radius < 0.85) & (radius > 0.5)
    elif kind == "keyed":
        solid = (radius < 0.85) & (radius > 0.4) & ~((abs(y) < 0.13) & (x > 0) & (x < 0.62))
    elif kind == "clip":
        solid = (radius < 0.85) & (radius > 0.68 - 0.2 * (np.cos(3 * angle) < -0.7)) & (abs(angle) > 0.7)
    elif kind == "pin":
        solid = ((abs(x) < 0.85) & (abs(y) < 0.05)) | ((abs(x + 0.77) < 0.08) & (abs(y) < 0.14))
    elif kind == "gear":
        solid = (radius < 0.76 + 0.1 * np.clip(2 * np.cos(12 * angle), -1, 1)) & (radius > 0.25)
    elif kind == "nut":
        solid = (radius * np.cos(angle % (np.pi / 3) - np.pi / 6) < 0.74) & (radius > 0.42)
    elif kind == "chip":  # a grid of balls, with one corner's missing
        solid = np.maximum(abs(x), abs(y)) < 0.8
        balls = np.hypot((x + 0.14) % 0.28 - 0.14, (y + 0.14) % 0.28 - 0.14) < 0.08
        marks = 0.7 * (balls & (np.maximum(abs(x), abs(y)) < 0.7) & ((x > -0.42) | (y > -0.42)))
    elif kind == "spring":
        solid = (abs(y - 0.5 * np.sin(12 * x)) < 0.05 * np.hypot(1, 6 * np.cos(12 * x))) & (abs(x) < 0.79)
    elif kind == "comb":
        solid = (abs(x) < 0.8) & (abs(y) < 0.5) & ((y < -0.1) | ((x + 0.8) % 0.25 < 0.1))
    else:
        solid = (np.maximum(abs(x), abs(y) + 0.2) < 0.8) & ((x < -0.35) | (y > 0.2))
        solid &= np.hypot(x - 0.55, y - 0.4) > 0.1
    rows = slice(_CANVAS * 3 // 8, _CANVAS * 5 // 8) if kind == "pin" else slice(None)
    return solid[rows].astype(np.float32), marks[rows].astype(np.float32)


class _Bench:
    """One camera and its lighting."""

    def __init__(self, family: str, rng: np.random.Generator) -> None:
        self.rng, self.backlit = rng, family == "backlit" or (family == "tray" and rng.random() < 0.5)
        self.ground, self.metal = (235, 25) if self.backlit else (rng.uniform(30, 80), rng.uniform(130, 190))
        self.light = np.exp(1j * rng.uniform(0, math.tau))

    def empty(self, width: int, height: int) -> Floats:
        grain = cv2.GaussianBlur(self.rng.standard_normal((height, width), np.float32), (0, 0), 1.5)
        return self.ground + (0 if self.backlit else 20) * grain

    def lay(self, image: Floats, cover: Floats, marks: Floats) -> None:
        if self.backlit:
            image += cover * (self.metal + 250 * marks - image)
            return
        slope_y, slope_x = np.gradient(cv2.GaussianBlur(cover, (0, 0), 1.8))
        bevel = 1.6 * (slope_x * self.light.real + slope_y * self.light.imag)
        shift = np.array([[1, 0, 2 * self.light.real], [0, 1, 2 * self.light.imag]])
        image *= 1 - 0.4 * cv2.GaussianBlur(cv2.warpAffine(cover, shift, cover.shape[::-1]), (0, 0), 2)
        brushed = cv2.blur(self.rng.standard_normal(cover.shape, np.float32), (9, 1))
        face = self.metal * self.rng.uniform(0.85, 1.15) * (1 + bevel + 0.08 * brushed) * (1 - marks)
        image += cover * (face - image)

    def shoot(self, image: Floats, blur: float = 0.6) -> Array:
        return to_bytes(cv2.GaussianBlur(image, (0, 0), blur) + self.rng.normal(0, 3, image.shape))


def _part(kind: str, side: int) -> list[Floats]:
    height = side // 4 if kind == "pin" else side
    return [cv2.resize(plane, (side, height), interpolation=cv2.INTER_AREA) for plane in _draw(kind)]


def _scene(family: str, index: int, rng: np.random.Generator) -> Case:
    kind, bench = list(KINDS)[index % len(KINDS)], _Bench(family, rng)
    (width, height), count = ((1280, 960), 300) if family == "tray" else ((640, 480), 14)
    side = 4 * int(rng.integers(10, 15) if family == "tray" else rng.integers(15, 33))
    wanted = _part(kind, side)
    others = [_part(other, side) for other in rng.choice([name for name in KINDS if name != kind], 2)]
    template = bench.empty(*wanted[0].shape[::-1])
    bench.lay(template, *wanted)

    margin, truth, cut = 2 * side, [], []
    image = bench.empty(width + 2 * margin, height + 2 * margin)
    taken, laid = np.zeros(image.shape, np.float32), 0
    for _ in range(20 * count):
        part = others[laid % 2] if laid % 5 == 4 else wanted
        (x, y), angle = rng.uniform(0, (width, height)), rng.uniform(*ANY_ANGLE)
        window = np.s_[int(y) + side : int(y) + 3 * side, int(x) + side : int(x) + 3 * side]
        matrix = pose(part[0].shape, side + x % 1, side + y % 1, angle)
        cover, marks = (
            np.clip(np.prod(warp(plane, matrix, (2 * side,) * 2), axis=0), 0, 1) for plane in part
        )
        if (taken[window] * cover).sum() > 0.02 * cover.sum():  # parts may touch, and no more
            continue
        bench.lay(image[window], cover, marks)
        taken[window] += cover
        if part is wanted:
            quad = corners(part[0].shape, pose(part[0].shape, x, y, angle))
            inside = min(x, y, width - x, height - y) > 0.55 * side
            (truth if inside else cut).append(quad)
        laid += 1
        if laid == count:
            break

    image = image[margin:-margin, margin:-margin]
    rows, columns = np.mgrid[:height, :width]
    image *= 1 - 0.9 * ((columns / width - 0.5) ** 2 + (rows / height - 0.5) ** 2)
    if family == "glare":
        for x, y, radius in rng.uniform((0, 0, 0.15 * side), (width, height, 0.4 * side), (8, 3)):
            image += 220 * np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / (2 * radius**2))
    frame = bench.shoot(image, rng.uniform(1.5, 3) if family == "blur" else 0.6)
    name, most = f"{kind}-{index}", 2 * count
    return Case(family, name, bench.shoot(template), frame, ANY_ANGLE, (1, 1), most, truth, KINDS[kind], cut)


def factory_cases(family: str, seed: int, count: int) -> Iterator[Case]:
    return (_scene(family, index, case_rng(family, seed, index)) for index in range(count))
