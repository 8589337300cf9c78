"""Slow, plain twins of the matching kernels, and scenes with known answers."""

import math

import cv2
import numpy as np

GLYPHS = {
    "plus": [[(-0.7, 0), (0.7, 0)], [(0, -0.7), (0, 0.7)]],
    "minus": [[(-0.7, 0), (0.7, 0)]],
    "left": [[(0.7, 0), (-0.7, 0)], [(-0.1, -0.6), (-0.7, 0), (-0.1, 0.6)]],
    "E": [[(0.5, -0.7), (-0.5, -0.7), (-0.5, 0.7), (0.5, 0.7)], [(-0.5, 0), (0.3, 0)]],
    "F": [[(0.5, -0.7), (-0.5, -0.7), (-0.5, 0.7)], [(-0.5, 0), (0.3, 0)]],
    "tick": [[(-0.7, 0.1), (-0.2, 0.6), (0.7, -0.6)]],
}


def polar_gradient(pixels):
    """Scharr's gradient as contrast, and as direction in 256ths of a turn."""
    dx, dy = (cv2.Scharr(pixels, cv2.CV_64F, *order) / 16 for order in ((1, 0), (0, 1)))
    return np.hypot(dx, dy), np.arctan2(dy, dx) * 256 / math.tau % 256


def slot_counts(index, seen):
    """Per slot of an index, its credit plus the probes of one sighting that it accepts."""
    counts = []
    for expected, on_edge in zip(index.probes.astype(int), index.on_edge, strict=True):
        for probes in (seen, np.roll(seen, 16)):
            accepted = (probes // 16 - (expected - 8) // 16) % 16 <= 1
            counts.append(int((accepted & on_edge).sum()) + math.floor(0.3 * (~on_edge).sum() + 0.5))
    return np.array(counts)


def glyph(name, side, ring=False):
    """The coverage of an icon, from 0 to 1."""
    canvas, strokes = np.zeros((480, 480), np.uint8), GLYPHS[name]
    reach = 170 if ring else 240
    cv2.polylines(canvas, [np.int32(240 + reach * np.array(line)) for line in strokes], False, 255, 56)
    if ring:
        cv2.circle(canvas, (240, 240), 205, 255, 40)
    return cv2.resize(canvas, (side, side), interpolation=cv2.INTER_AREA) / 255


def bracket(side=80):
    """The coverage of a flat part with a hole and no symmetry."""
    canvas = np.zeros((480, 480), np.uint8)
    outline = [(60, 60), (200, 60), (200, 260), (420, 300), (420, 420), (60, 420)]
    cv2.circle(cv2.fillPoly(canvas, [np.int32(outline)], 255), (130, 340), 42, 0, -1)
    return cv2.resize(canvas, (side, side), interpolation=cv2.INTER_AREA) / 255


def transparent(cover, colour):
    return np.dstack([np.broadcast_to(colour, (*cover.shape, 3)), np.rint(255 * cover)]).astype(np.uint8)


def posing(shape, x, y, angle=0.0, scale=1.0):
    """The 2 x 3 map that puts the middle of a picture of this shape at (x, y)."""
    middle = ((shape[1] - 1) / 2, (shape[0] - 1) / 2)
    matrix = cv2.getRotationMatrix2D(middle, -angle, scale)
    matrix[:, 2] += np.subtract((x, y), middle)
    return matrix


def paste(image, cover, ink, x, y, angle=0.0, scale=1.0):
    """Lay `ink`, a tone or a picture, on a float image in place."""
    matrix, size = posing(cover.shape, x, y, angle, scale), image.shape[1::-1]
    shown = cv2.warpAffine(cover.astype(float), matrix, size)
    if np.ndim(ink) >= 2:
        ink = cv2.warpAffine(
            ink.astype(float), matrix, size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE
        )
    image += (shown if image.ndim == 2 else shown[..., None]) * (ink - image)
    return image


def noisy(image, noise=2.0, seed=0):
    return (
        np.rint(image + np.random.default_rng(seed).normal(0, noise, image.shape))
        .clip(0, 255)
        .astype(np.uint8)
    )
