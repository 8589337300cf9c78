"""Generated pictures with nothing to find in them."""

import string

import cv2
import numpy as np

from grouping._typing import Bytes

_SIDE = 256  # pixels


def generated_background(rng: np.random.Generator) -> Bytes:
    """Clouds, overlaid with a random mix of discs, boxes, strokes and lettering."""
    picture = _clouds(rng)
    painters = _blob, _box, _stroke, _lettering
    mix = rng.dirichlet(np.full(len(painters), 0.4))
    for painter in rng.choice(len(painters), int(rng.choice([0, 20, 80, 250])), p=mix):
        x, y = rng.integers(0, _SIDE, 2).tolist()
        size = int(np.exp(rng.uniform(np.log(3), np.log(60))))
        painters[painter](picture, x, y, size, int(rng.integers(256)), rng)
    return cv2.addWeighted(picture, 0.8, _clouds(rng), 0.2, 0)


def _clouds(rng: np.random.Generator) -> Bytes:
    roughness = rng.uniform(-1.2, 0.2)
    total = np.zeros((_SIDE, _SIDE), np.float32)
    for cells in 4, 8, 16, 32, 64, 128:
        noise = rng.standard_normal((cells, cells), np.float32)
        total += cells**roughness * cv2.resize(noise, total.shape, interpolation=cv2.INTER_CUBIC)
    return cv2.normalize(total, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)


def _blob(picture: Bytes, x: int, y: int, size: int, shade: int, rng: np.random.Generator) -> None:
    axes = size, int(size * rng.uniform(0.3, 1))
    cv2.ellipse(
        picture, (x, y), axes, rng.uniform(0, 180), 0, 360, shade, int(rng.choice([-1, -1, 2])), cv2.LINE_AA
    )


def _box(picture: Bytes, x: int, y: int, size: int, shade: int, rng: np.random.Generator) -> None:
    width, height = (size * rng.uniform(0.2, 2, 2)).astype(int).tolist()
    cv2.rectangle(
        picture, (x - width, y - height), (x + width, y + height), shade, int(rng.choice([-1, -1, 2]))
    )


def _stroke(picture: Bytes, x: int, y: int, size: int, shade: int, rng: np.random.Generator) -> None:
    path = np.add((x, y), rng.normal(0, size, (3, 2)).cumsum(axis=0)).astype(np.int32)
    cv2.polylines(picture, [path], False, shade, int(rng.integers(1, 7)), cv2.LINE_AA)


def _lettering(picture: Bytes, x: int, y: int, size: int, shade: int, rng: np.random.Generator) -> None:
    word = "".join(rng.choice(list(string.ascii_letters + string.digits), 6))
    cv2.putText(
        picture, word, (x - 2 * size, y), cv2.FONT_HERSHEY_SIMPLEX, 0.3 + size / 25, shade, 1 + size // 15
    )
