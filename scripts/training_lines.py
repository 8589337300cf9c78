"""Generated strokes with exact centre lines, on which the networks of lines mode are fitted."""

import cv2
import numpy as np

from grouping._typing import Array, Floats
from grouping.contours.truth import TrueCurve, true_curve
from scripts.training_scenes import (
    FINE,
    SHAPES,
    SIDE,
    Random,
    Scene,
    clouds,
    colour,
    fixed,
    framed,
    free_curve,
    meander,
    photographed,
    plane,
    reduced,
    shape,
    spread,
    surface,
    unlike,
)

# Each stroke of a letter joins keys of a number pad. "~" rounds its corners, and "o" closes it.
LETTERS = (
    "183 9713,45 971,45 71,93,46 71,943 713 17593 1739 79,82 729 71539 73,19 7913 792 846,82 75,952 82 46 "
    "46,82 ~o7931 ~974631 ~9713 ~7139 ~796413 17,~7964 17,~7931 17,~4631 ~79646,~4631 ~9321 14,~4631 ~o4631 "
    "93,~6413 ~971364 17,~7964,53"
)


def ruled(rng: Random, width: float) -> list[TrueCurve]:
    """A hatch, a table or a zigzag."""
    pitch, count, length = width + spread(rng, 3, 45), rng.integers(2, 8), rng.uniform(60, 300)
    rows, choice = 1j * pitch * np.arange(count), rng.random()
    lines = [(np.array([0, length]) + row, False) for row in rows]
    if choice < 0.25:
        lines = [(np.arange(count + 1) * (pitch + 12) + 1j * length / 3 * (np.arange(count + 1) % 2), False)]
    elif choice < 0.65 and pitch > 12 + width:
        columns = [
            (np.array([x, x + rows[-1]]), False) for x in np.linspace(0, length, rng.integers(3, 6))[1:-1]
        ]
        lines = [*lines[1:-1], *columns, (np.array([0, length, length + rows[-1], rows[-1]]), True)]
    turn, centre = np.exp(7j * rng.random() * (rng.random() < 0.5)), rng.uniform(0.3, 0.7, 2) * SIDE
    return [true_curve(plane((z - (length + rows[-1]) / 2) * turn) + centre, closed) for z, closed in lines]


def handwriting(rng: Random, width: float) -> list[TrueCurve]:
    """Rows of short, curly strokes, some of which cross."""
    size, strokes = np.clip(width * spread(rng, 4, 12), 12, 70), []
    for y in np.arange(size, SIDE, size * rng.uniform(1.5, 4)):
        for x in np.arange(size, SIDE, size * rng.uniform(0.9, 2)):
            for _ in range(rng.choice([0, 1, 1, 2])):
                length = int(size * rng.uniform(0.9, 2.5))
                z = np.cumsum(
                    np.exp(
                        1j
                        * (
                            rng.uniform(0, 7)
                            + rng.uniform(0, 1.8)
                            * np.sin(np.arange(length) * rng.uniform(1, 4) / size + rng.uniform(0, 7))
                        )
                    )
                )
                strokes.append(true_curve(plane(z - z.mean()) + rng.normal((x, y), size / 6), False))
    return strokes


def letter(name: str) -> list[tuple[Array, bool]]:
    """Its strokes in a unit square, as complex points, and whether each is closed."""
    strokes = []
    for stroke in name.split(","):
        keys = np.array([int(key) - 1 for key in stroke.lstrip("~o")])
        z, closed = keys % 3 / 2 + 1j * (1 - keys // 3 / 2), "o" in stroke
        for _ in range(3 * stroke.startswith("~")):  # Chaikin's corner cutting
            pairs = np.c_[z, np.roll(z, -1)][: len(z) - (not closed)]
            cut = (pairs @ [[0.75, 0.25], [0.25, 0.75]]).ravel()
            z = cut if closed else np.r_[z[0], cut, z[-1]]
        strokes.append((z, closed))
    return strokes


def lettering(rng: Random, width: float, centre: complex, room: float) -> list[TrueCurve]:
    """Rows of print that fill a square."""
    height = np.clip(width * spread(rng, 6, 14), 9, 70)
    wide, slant = height * rng.uniform(0.5, 0.8), rng.choice([0, 0, rng.uniform(0, 0.3)])
    pitch = wide + width + height * rng.uniform(0.15, 0.4)
    turn = np.exp(7j * rng.random() * (rng.random() < 0.2))
    curves = []
    for y in np.arange(-room / 2, room / 2 - height, height * rng.uniform(1.5, 3))[: rng.integers(1, 5)]:
        for x in np.arange(-room / 2, room / 2 - wide, pitch):
            for z, closed in letter(rng.choice(LETTERS.split())) if rng.random() < 0.85 else []:
                placed = x + wide * z.real - slant * height * z.imag + 1j * (y + height * z.imag)
                curves.append(true_curve(plane(centre + turn * placed), closed))
    return curves


def figure(rng: Random, width: float, radius: float) -> tuple[Array, bool]:
    """Complex points about the origin, with sharp corners and sides that line up; and whether they close."""
    choice = rng.random()
    if choice < 0.25:  # a skyline: steps, slots and tabs
        steps = int(np.clip(rng.integers(3, 9), 3, max(3, radius / (2 * width + 3))))
        x = np.linspace(-1, 1, steps + 1) + np.r_[0, rng.uniform(-0.5, 0.5, steps - 1) / steps, 0]
        levels = rng.permutation([-1, rng.uniform(-0.6, -0.2), rng.uniform(0.1, 0.5)])[: rng.integers(2, 4)]
        z = np.r_[x.repeat(2)[1:-1] + 1j * np.resize(levels, steps).repeat(2), 1 + 1j, -1 + 1j] * 0.7
    elif choice < 0.4:  # a star whose sides may run on into each other
        tips = rng.integers(3, 9)
        z = np.tile([1, rng.uniform(0.3, 0.7)], tips) * np.exp(1j * np.pi * np.arange(2 * tips) / tips)
    elif choice < 0.55:  # mirrored, like an arrow, a shaft or a bottle
        x, y = np.sort(rng.uniform(-0.8, 0.8, 3)).repeat(2), rng.uniform(0.15, 0.6, 6)
        y[0], y[2], y[4] = (y[k - 1] if rng.random() < 0.7 else y[k] for k in (0, 2, 4))
        half = np.r_[-0.9 + 1j * y[0], x + 1j * y][: rng.choice([3, 5, 7])]
        half = np.r_[half, 1] if rng.random() < 0.6 else half[:-1]  # pointed or blunt
        z = np.r_[half, half[::-1].conj()]
    elif choice < 0.63:  # part of a ring, or a sector
        arc = np.exp(1j * np.linspace(0, rng.uniform(0.8, 5.9), 60))
        z = np.r_[arc, arc[::-1] * rng.uniform(0.4, 0.75) if rng.random() < 0.7 else 0]
    else:
        kind = rng.choice(["notched", "polygon", "polygon", "box", *SHAPES])
        z = shape(rng, kind, radius, upright=True) @ [1, 1j] / radius
    z = z.real + 1j * z.imag * rng.choice([1, 1, rng.uniform(0.4, 1)])
    turn = np.exp(7j * rng.random()) if rng.random() < 0.55 else 1j ** rng.integers(4)
    closed = rng.random() < 0.85
    return radius * turn * z, closed


def diagram(rng: Random, width: float) -> list[TrueCurve]:
    """Figures and print side by side, and perhaps a line or two across them."""
    cells = int(rng.integers(1, max(2, min(7, SIDE / (20 * width + 20)) + 1)))
    curves = [free_curve(rng) for _ in range(rng.choice([0, 1, 2, 3]))]
    print_share = rng.choice([0, 0.2, 0.6])
    for centre in (np.indices((cells, cells)).reshape(2, -1).T + 0.5) @ [1, 1j] * SIDE / cells:
        if rng.random() < print_share:
            curves += lettering(rng, width, centre, 0.9 * SIDE / cells)
        elif cells < 3 or rng.random() < 0.8:
            z, closed = figure(rng, width, max(0.46 * SIDE / cells * rng.uniform(0.5, 1), 8 * width))
            curves.append(true_curve(plane(centre + z), closed))
    return curves


def styled(rng: Random, curve: TrueCurve, width: float) -> list[Floats]:
    """The dashes, dots or both in turn, with which a program draws a line. Their round ends add a width."""
    dash, dot, pause = width * rng.uniform(2, 7) + 1, 0.3 * width + 1, width * rng.uniform(2, 4) + 1
    marks = np.resize([[dash], [dash], [dash, dot], [dot]][rng.integers(4)], len(curve.points))
    starts = np.cumsum(np.r_[0, marks + pause])
    along, z = np.arange(len(curve.points)), curve.points @ [1, 1j]
    return [
        plane(np.interp(np.linspace(start, start + mark, 6), along, z))
        for start, mark in zip(starts[starts < along[-1]], marks, strict=False)
    ]


def diagram_scene(rng: Random) -> Scene:
    """As a program draws it, as a threshold leaves it, or as a camera sees it."""
    width, paper, styled_share = spread(rng, 1, 6), colour(rng), rng.choice([0, 0.3, 0.7])
    curves, lines = diagram(rng, width), []
    for curve in curves:
        is_styled = len(curve.points) > 100 + 60 * width and rng.random() < styled_share
        lines += styled(rng, curve, width) if is_styled else [whole_line(curve)]
    alpha = inked(lines, width)
    choice = rng.random()
    if choice < 0.25:
        alpha = (alpha > 0.45).astype(np.float32)
    image = paper + alpha[..., None] * (unlike(rng, paper, 60) - paper)
    return photographed(rng, image, 1.2) if choice > 0.55 else image.astype(np.uint8), framed(curves)


def whole_line(curve: TrueCurve) -> Floats:
    return np.concatenate([curve.points, curve.points[: int(curve.closed)]])


def inked(lines: list[Floats], width: float) -> Floats:
    canvas = np.zeros((SIDE * FINE, SIDE * FINE), np.uint8)
    return reduced(cv2.polylines(canvas, list(map(fixed, lines)), False, 255, round(width * FINE), shift=4))


def stroke_scene(rng: Random) -> Scene:
    """Solid, fading or dashed strokes of any colour, perhaps among stray dashes."""
    paper = colour(rng)
    image = surface(
        rng, (SIDE, SIDE), paper, spread(rng, 1, 12) * (rng.random() < 0.25), rng.choice([0, 8, 20])
    )
    dashed, alike, ink = rng.random() < 0.35, rng.random() < 0.75, unlike(rng, paper, 60)
    usual = spread(rng, 1.2, 4) if dashed else spread(rng, 1.3, 11)
    variety = rng.choice([0, 0, 0, 0.3] if dashed else [0, 0.3, 0.55])
    dash, pause = rng.uniform(5, 16) + usual, rng.uniform(4, 11) + usual
    curves = [free_curve(rng) for _ in range(rng.integers(1, 6 if dashed else 9))]
    if not dashed:
        if rng.random() < 0.35:
            curves = curves[: rng.integers(3)] + ruled(rng, usual)
        curves += [true_curve(meander(rng, rng.uniform(25, 90), 40), False) for _ in range(rng.integers(3))]
        if rng.random() < 0.25:
            curves.append(
                true_curve(shape(rng, rng.choice(SHAPES), spread(rng, 6 * usual, 90)) + SIDE / 2, True)
            )
    strokes = []
    for curve in curves:
        if dashed and rng.random() < 0.9:
            starts = np.cumsum(rng.normal(dash + pause, rng.choice([0, 0, 1.5]), 200)) - dash - pause
            lines = [
                curve.points[int(at) : int(at + dash)] for at in starts if 0 <= at < len(curve.points) - 3
            ]
        else:
            lines = [whole_line(curve)]
        strokes.append(lines)
    if not dashed and usual < 7 and rng.random() < 0.35:
        written = handwriting(rng, usual)[: int(spread(rng, 8, 200))]
        curves, strokes = curves[:2] + written, [*strokes[:2], [curve.points for curve in written]]
    elif rng.random() < (0.8 if dashed else 0.1):
        count = int(spread(rng, 60, 500))
        halves = dash / 2 * rng.normal(1, rng.choice([0, 0.25]), count) * np.exp(7j * rng.random(count))
        strokes.append([plane(half * np.array([-1, 1])) + rng.uniform(0, SIDE, 2) for half in halves])
    fade = 1 - rng.uniform(0.5, 0.95) * (rng.random() < 0.5) * np.clip(
        clouds(rng, (SIDE, SIDE), 55) - 0.5, 0, 1
    )
    cover = np.zeros((SIDE, SIDE), np.float32)
    for lines in strokes:
        alpha = inked(lines, np.clip(usual * np.exp(rng.normal(0, variety)), 1, 16))
        if alike:
            cover = np.maximum(cover, alpha)
        else:
            image += (alpha * fade)[..., None] * (unlike(rng, paper, 50) - image)
    image += (cover * fade)[..., None] * (ink - image)
    return photographed(rng, image, 1.5), framed(curves)


def line_scene(rng: Random) -> Scene:
    return rng.choice([stroke_scene, diagram_scene], p=[0.7, 0.3])(rng)
