"""Faces with painted glasses, shut eyes, beards and hard light, which the training photos lack."""

import math

import cv2
import numpy as np

from grouping.faces.training.examples import Example

_FINE = 4  # bits of sub-pixel precision in OpenCV's drawing


def disguised(example: Example, rng: np.random.Generator) -> Example:
    """The first face of an example whose points are the eyes, the mouth's corners and the nose."""
    left, right, mouth_left, mouth_right = example.points[0, :4].tolist()
    grey = example.grey.astype(np.float32)
    if rng.random() < 0.2:
        grey = _shut_eyes(grey, left, right, rng)
    if rng.random() < 0.2:
        grey = _beard(grey, (mouth_left + mouth_right) / 2, right - left, rng)
    if rng.random() < 0.7:
        grey = _lamplit(grey, example.points[0], rng)
    if rng.random() < 0.5:
        grey = _glasses(grey, left, right, rng)
    return Example(grey.clip(0, 255).astype(np.uint8), example.points)


def _frame(grey: np.ndarray, origin: complex, axis: complex) -> np.ndarray:
    """Each pixel's place from `origin`, in eye distances along and across the line of the eyes."""
    rows, columns = np.ogrid[: grey.shape[0], : grey.shape[1]]
    return ((columns + 1j * rows - origin) / axis).astype(np.complex64)


def _stroke(grey: np.ndarray, paths: list[np.ndarray], width: float, *, filled: bool = False) -> np.ndarray:
    """The opacity of lines through complex points, or of the areas that they enclose."""
    mask = np.zeros(grey.shape, np.uint8)
    lines = [np.rint(np.column_stack([path.real, path.imag]) * 2**_FINE).astype(np.int32) for path in paths]
    if filled:
        cv2.fillPoly(mask, lines, 255, cv2.LINE_AA, _FINE)
    else:
        cv2.polylines(mask, lines, False, 255, max(1, round(width)), cv2.LINE_AA, _FINE)
    return cv2.GaussianBlur(mask, (0, 0), 0.6).astype(np.float32) / 255


def _relief(grey: np.ndarray, points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A rough head's height above the picture, in pixels."""
    left, right, mouth_left, mouth_right, nose = points.tolist()
    brow, mouth, axis = (left + right) / 2, (mouth_left + mouth_right) / 2, right - left
    nose = nose if np.isfinite(nose) else (brow + mouth) / 2
    bumps = [  # centre; then width, length and height in eye distances
        ((brow + mouth) / 2, 0.8, 1.4, 1.3),
        (nose, 0.15, 0.13, 0.16),
        ((brow + nose) / 2, 0.1, 0.25, 0.14),
        (brow - 0.3j * axis, 0.7, 0.13, 0.06),
        (mouth, 0.3, 0.14, 0.07),
        (mouth + 0.5j * axis, 0.3, 0.18, 0.1),
    ]
    for eye in left, right:
        bumps += (eye, 0.25, 0.17, -0.13), (eye, 0.13, 0.08, 0.04), (eye + 0.5j * axis, 0.25, 0.25, 0.06)
    relief, pixels = np.zeros_like(grey), _frame(grey, 0j, axis)
    for centre, width, length, height in bumps:
        place = pixels - centre / axis
        spread = (place.real / width) ** 2 + (place.imag / length) ** 2
        relief += height * rng.uniform(0.6, 1.4) * np.exp(-np.minimum(spread, 40) / 2)
    return relief * abs(axis)


def _lamplit(grey: np.ndarray, points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Shade the face as one or two lamps would, from any side, with a little shine."""
    down, across = np.gradient(_relief(grey, points, rng))
    steepness = np.sqrt(1 + across**2 + down**2)

    def facing(side: float, slant: float) -> np.ndarray:
        slope = across * math.cos(side) + down * math.sin(side)
        return ((math.cos(slant) - slope * math.sin(slant)) / steepness).clip(0)

    light, shine = np.full_like(grey, rng.uniform(0.15, 0.6)), np.zeros_like(grey)
    for _ in range(rng.integers(1, 3)):
        side, slant = rng.uniform(0, 2 * np.pi), rng.uniform(0.5, 1.6)
        light += facing(side, slant)
        shine += facing(side, slant / 2).clip(0.5) ** 30 * rng.uniform(0, 0.3)
    # The photo's own shading is weakened first, or every face would still be lit from above.
    own = cv2.GaussianBlur(grey, (0, 0), 0.2 * abs(points[1] - points[0])) + 20
    lit = grey * (own.mean() / own) ** rng.uniform(0, 0.9) * light + shine * grey.mean()
    return lit * (240 / np.quantile(lit, 0.99))


def _shut_eyes(grey: np.ndarray, left: complex, right: complex, rng: np.random.Generator) -> np.ndarray:
    axis, sag = right - left, rng.uniform(0.01, 0.05)
    along = np.linspace(-1, 1, 9)
    for eye in left, right:
        place = _frame(grey, eye, axis)
        cheek = eye + 0.25j * axis
        skin = cv2.getRectSubPix(grey, (5, 5), (cheek.real, cheek.imag)).mean() * rng.uniform(0.65, 0.9)
        lid = (2.5 * (1.2 - np.hypot(place.real / 0.23, place.imag / 0.11))).clip(0, 1)
        grey = grey + (skin * (1 - 1.2 * np.abs(place.imag + 0.02)) - grey) * lid
        lashes = eye + axis * (0.2 * along + 1j * sag * (0.4 - along**2))
        grey = grey * (1 - rng.uniform(0.4, 0.8) * _stroke(grey, [lashes], 0.04 * abs(axis)))
    return grey


def _beard(grey: np.ndarray, mouth: complex, axis: complex, rng: np.random.Generator) -> np.ndarray:
    place = _frame(grey, mouth, axis)
    jaw = np.hypot(place.real / rng.uniform(0.55, 1), (place.imag - 0.2) / 0.55)
    lips = np.hypot(place.real / 0.45, (place.imag - 0.03) / 0.16)
    hair = (5 * (1 - jaw)).clip(0, 1) * (3 * (lips - 0.8)).clip(0, 1)
    grain = cv2.GaussianBlur(rng.standard_normal(grey.shape, np.float32), (0, 0), 0.8)
    return grey * (1 - hair * (rng.uniform(0.3, 0.8) + 0.3 * grain))


def _glasses(grey: np.ndarray, left: complex, right: complex, rng: np.random.Generator) -> np.ndarray:
    axis = right - left
    middle = (left + right) / 2 + axis * complex(rng.normal(0, 0.04), rng.normal(0.06, 0.065))
    half_width, half_height, squareness = (
        rng.uniform(0.34, 0.44),
        rng.uniform(0.14, 0.36),
        rng.uniform(0.5, 1),
    )
    around = np.linspace(0, 2 * np.pi, 33)
    x, y = (np.sign(wave) * np.abs(wave) ** squareness for wave in (np.cos(around), np.sin(around)))
    rims = [middle + axis * (side + half_width * x + 1j * half_height * y) for side in (-0.52, 0.52)]
    bridge = middle + axis * np.array([half_width - 0.52 - 0.06j, -0.1j, 0.52 - half_width - 0.06j])
    arms = [
        middle + axis * np.array([side * (0.52 + half_width) - 0.08j, side * 1.1 - 0.1j]) for side in (-1, 1)
    ]
    lenses = _stroke(grey, rims, 0, filled=True)
    grey = grey + (rng.uniform(0, 255) - grey) * lenses * rng.uniform(0, 0.35)
    for eye in left, right:
        if rng.random() < 0.4:
            glint = _frame(grey, eye + axis * complex(*rng.normal(0, 0.15, 2)), axis)
            size = np.hypot(glint.real / rng.uniform(0.04, 0.2), glint.imag / rng.uniform(0.03, 0.1))
            grey = grey + (255 - grey) * lenses * (2 * (1 - size)).clip(0, rng.uniform(0.4, 1))
    frame = _stroke(grey, [*rims, bridge, *arms], rng.uniform(0.01, 0.08) * abs(axis)) * rng.uniform(0.5, 1)
    return grey + ((rng.uniform(0, 60) if rng.random() < 0.8 else 220) - grey) * frame
