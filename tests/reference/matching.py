"""Slow, plain twins of the matching kernels, and scenes with known answers."""

import cmath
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


def is_steep(direction):
    return 32 <= direction % 128 < 96


def cell_ridges(gradient, start, side):
    """Per cell, the flat index of its strongest pixel, if that lies on the ridge of an edge."""
    places, strength, (height, width) = [], np.pad(gradient >> 8, 1), gradient.shape
    for top in range(start, height - side, side):
        for left in range(start, width - side, side):
            cell = [(y, x) for y in range(top, top + side) for x in range(left, left + side)]
            y, x = max(cell, key=lambda pixel: gradient[pixel] >> 8)
            line = strength[y : y + 3, x + 1] if is_steep(gradient[y, x]) else strength[y + 1, x : x + 3]
            if line[0] < line[1] >= max(line[2], 26):
                places.append(y * width + x)
    return places


def slot_counts(index, seen):
    """Per slot of an index, its credit plus the probes of one sighting that it accepts; 0 for a repeat."""
    counts = []
    for group in index.groups:
        strengths = index.marks["strength"][group["source"], group["first"] :][:128]
        for expected, on_edge, strength in zip(
            group["probes"].astype(int), group["on_edge"] > 0, strengths, strict=True
        ):
            for probes in (seen, np.roll(seen, 16)):
                accepted = (probes // 16 - (expected - 8) // 16) % 16 <= 1
                count = int((accepted & on_edge).sum()) + math.floor(0.3 * (~on_edge).sum() + 0.5)
                counts.append(count if strength else 0)
    return np.array(counts)


def rough_agreement(gradient, view, pose):
    """Per edgel, how well the best like edge within a pixel along its normal agrees with it."""
    padded, agreement, period = np.pad(gradient, 200).astype(int), [], 128 if pose.polarity == 2 else 256
    for u, v, own in zip(*(view.of_marks(name).tolist() for name in ("x", "y", "direction")), strict=True):
        point = complex(pose.x, pose.y) + complex(u, v) * cmath.rect(pose.scale, pose.angle)
        direction = own + round(pose.angle * 256 / math.tau) + 128 * int(pose.polarity)
        pixel, stride = (
            complex(int(point.real + 0.5), int(point.imag + 0.5)),
            1j if is_steep(direction) else 1,
        )
        line = {
            step: padded[int((p := pixel + step * stride).imag) + 200, int(p.real) + 200]
            for step in range(-2, 3)
        }
        turns = {step: math.remainder(line[step] - direction, period) / 20 for step in (1, 0, -1)}
        merits = {
            step: (line[step] >> 8) * (16 - abs(step)) * (abs(turn) <= 1) for step, turn in turns.items()
        }
        step = max(merits, key=merits.get)
        before, peak, after = (line[step + side] >> 8 for side in (-1, 0, 1))
        offset = 0.5 * (after - before) / max(2 * peak - before - after, 1)
        distance = (
            (pixel + (step + offset) * stride - point) * cmath.rect(1, -direction * math.tau / 256)
        ).real
        found = merits[step] >= 26 * 16 and abs(offset) <= 1 and pixel.real >= 0
        agreement.append(max(0, 1 - (distance / 1.6) ** 2) * (1 - turns[step] ** 4) if found else 0)
    return np.array(agreement)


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
