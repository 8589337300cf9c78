"""Transparent icons on generated screens, among their look-alikes."""

from collections.abc import Callable, Iterable, Sequence

import cv2
import numpy as np

from grouping._typing import Array


def _icon(bars: Array, colour: Sequence[float], size: int) -> Array:
    """A one-colour ring around some bars, as RGBA: the whole shape is in alpha."""
    canvas = cv2.circle(np.zeros((384, 384), np.uint8), (192, 192), 160, 255, 30)
    cv2.polylines(canvas, list(bars.astype(np.int32)), False, 255, 34)
    alpha = cv2.resize(canvas, (size, size), interpolation=cv2.INTER_AREA)
    return np.dstack([np.broadcast_to(np.array(colour, np.uint8), (size, size, 3)), alpha])


def icons(seed: int) -> tuple[Array, Array, Array]:
    """A transparent icon, a 1920 x 1080 screen at 100 to 200% zoom, and the icon's true centres.

    The screen also holds the icon in another colour, greyed out, and with one bar missing. Every
    fourth screen holds those look-alikes only.
    """
    rng = np.random.default_rng(seed)
    angles = rng.uniform(0, np.pi) + np.array([0, rng.uniform(1, 2.1)])
    bars = 192 + np.array([np.outer([-95, rng.uniform(50, 95)], [np.cos(a), np.sin(a)]) for a in angles])
    colour, other = rng.permutation([(30, 110, 230), (220, 50, 50), (30, 160, 80)])[:2]
    size, zoom = int(rng.choice([20, 24, 32, 48])), rng.choice([1, 1.25, 1.5, 2])
    grounds = [(255, 255, 255), (240, 240, 235), (255, 235, 150), (32, 33, 38)]
    screen = np.empty((1080, 1920, 3), np.uint8)
    cells = [(x, y) for y in range(0, 1080, 120) for x in range(0, 1920, 320)]
    for x, y in cells:
        screen[y : y + 120, x : x + 320] = ground = grounds[rng.integers(4)]
        for line in (50, 85):
            words = "".join(rng.choice(list("abcdeghkmnopqrstuxOQX08+  "), 14))
            shade = (220,) * 3 if ground[0] < 100 else (40,) * 3
            cv2.putText(
                screen, words, (x + 120, y + line), cv2.FONT_HERSHEY_SIMPLEX, 0.7, shade, 1, cv2.LINE_AA
            )
    count = 0 if seed % 4 == 3 else int(rng.integers(1, 4))
    shown = [(bars, colour)] * count + [(bars, other), (bars, (150, 150, 150)), (bars[:1], colour)] * 2
    centres, side = [], round(size * zoom)
    for (shape, tint), cell in zip(shown, rng.permutation(cells), strict=False):
        x, y = cell + rng.integers(4, 16, 2)
        icon, patch = _icon(shape, tint, side).astype(float), screen[y : y + side, x : x + side]
        patch[:] = np.rint(patch + icon[..., 3:] / 255 * (icon[..., :3] - patch))
        centres.append((x + (side - 1) / 2, y + (side - 1) / 2))
    return _icon(bars, colour, size), screen, np.array(centres[:count]).reshape(-1, 2)


def score_icons(find: Callable[[Array, Array], Sequence[Sequence[float]]], seeds: Iterable[int]) -> float:
    """The F measure of finds within 2 px of a true icon."""
    right = found = true = 0
    for seed in seeds:
        template, screen, centres = icons(seed)
        finds = np.array(find(template, screen), float).reshape(-1, 2)
        right += sum(bool((np.hypot(*(finds - centre).T) <= 2).any()) for centre in centres)
        found, true = found + len(finds), true + len(centres)
    return 2 * right / (found + true)
