"""Faces with painted glasses, shut eyes and beards, which the training photos have too few of."""

import cv2
import numpy as np

from grouping.faces.training.examples import Example

_FINE = 4  # bits of sub-pixel precision in OpenCV's drawing


def disguised(example: Example, rng: np.random.Generator) -> Example:
    """The first face of an example whose points begin with the eyes and the mouth's corners."""
    left, right, mouth_left, mouth_right = example.points[0, :4].tolist()
    grey = example.grey.astype(np.float32)
    if rng.random() < 0.25:
        grey = _shut_eyes(grey, left, right, rng)
    if rng.random() < 0.25:
        grey = _beard(grey, (mouth_left + mouth_right) / 2, right - left, rng)
    if rng.random() < 0.65:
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


def _shut_eyes(grey: np.ndarray, left: complex, right: complex, rng: np.random.Generator) -> np.ndarray:
    axis, sag = right - left, rng.uniform(0.01, 0.05)
    along = np.linspace(-1, 1, 9)
    for eye in left, right:
        place = _frame(grey, eye, axis)
        cheek = eye + 0.25j * axis
        skin = cv2.getRectSubPix(grey, (5, 5), (cheek.real, cheek.imag)).mean() * rng.uniform(0.65, 0.9)
        lid = (2.5 * (1.2 - np.hypot(place.real / 0.23, place.imag / 0.11))).clip(0, 1)
        grey = grey + (skin * (1 - 1.2 * np.abs(place.imag + 0.02)) - grey) * lid
        lashes = eye + axis * (0.2 * along + 1j * sag * (1 - along**2))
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
    middle = (left + right) / 2 + axis * complex(rng.normal(0, 0.04), rng.normal(0.06, 0.05))
    half_width, half_height, squareness = (
        rng.uniform(0.34, 0.44),
        rng.uniform(0.19, 0.36),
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
    frame = _stroke(grey, [*rims, bridge, *arms], rng.uniform(0.01, 0.07) * abs(axis)) * rng.uniform(0.5, 1)
    return grey + ((rng.uniform(0, 60) if rng.random() < 0.8 else 220) - grey) * frame
