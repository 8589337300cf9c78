"""Generated scenes with exact truth, on which the contour models are fitted. Lines have their own file.

They share no code and no seeds with the scenes on which the models are measured.
"""

import cv2
import numpy as np

from grouping._typing import Array, Bytes, Floats
from grouping.contours.truth import TrueCurve, true_curve
from grouping.edges.edgels import Edgels

Random = np.random.Generator
Scene = tuple[Bytes, list[TrueCurve]]

SIDE = 416
FINE = 3  # masks are drawn this many times larger, then averaged down
SHAPES = ("disc", "disc", "disc", "ellipse", "box", "box", "polygon", "blob", "rounded", "star", "notched")


def spread(rng: Random, low: float, high: float) -> float:
    """Uniform in the logarithm."""
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def plane(z: Array) -> Floats:
    return np.column_stack([z.real, z.imag])


def shape(rng: Random, kind: str, radius: float, upright: bool = False) -> Floats:
    """A closed outline about the origin."""
    ring = np.exp(2j * np.pi * np.arange(180) / 180)
    squash = rng.uniform(0.25, 1) if rng.random() < 0.7 else 1
    if kind == "disc":
        z = ring
    elif kind == "ellipse":
        z = ring.real + 1j * max(squash, 0.45) * ring.imag
    elif kind == "box":
        z = 0.85 * (np.array([1, -1, -1, 1]) + 1j * max(squash, 4 / radius) * np.array([1, 1, -1, -1]))
    elif kind == "rounded":
        corner = rng.uniform(0.1, 0.5)
        z = corner * ring + (0.9 - corner) * (np.sign(ring.real) + 1j * squash * np.sign(ring.imag))
    elif kind == "polygon":
        count = rng.integers(3, 9)
        z = np.exp(2j * np.pi * (np.arange(count) + rng.choice([0, 0.3]) * rng.uniform(-1, 1, count)) / count)
    elif kind == "star":
        teeth, pattern = rng.integers(4, 5 + radius // 5), [[0, 1], [0, 0, 1, 1]][rng.integers(2)]
        depth = np.tile(pattern, teeth) * rng.uniform(0.15, 0.3 + 1 / teeth)
        z = (1 - depth) * np.exp(2j * np.pi * np.arange(len(depth)) / len(depth))
    elif kind == "notched":  # a box with some of its corners cut out: an L, a T, a plus
        corners = []
        for turn in 1j ** np.arange(4):
            x, y = rng.uniform(0.15, 0.6, 2)
            corners += [
                turn * c for c in ([1 + y * 1j, x + y * 1j, x + 1j] if rng.random() < 0.5 else [1 + 1j])
            ]
        z = 0.85 * np.array(corners)
    else:
        waves = [
            rng.normal(0, 1 / k) * (ring**k * np.exp(2j * np.pi * rng.random())).real for k in range(2, 9)
        ]
        z = ring * np.exp(rng.uniform(0.03, 0.3) * np.sum(waves, axis=0))
    return plane(radius * z * np.exp(2j * np.pi * rng.random() * (not upright)))


def meander(rng: Random, length: float, tightest: float) -> Floats:
    """A smooth open curve through the frame, whose radius is rarely under `tightest` px."""
    along = np.arange(length)
    bend = sum(np.sin(along / rng.uniform(30, 160) + rng.uniform(0, 7)) for _ in range(2)) + rng.normal(
        0, 0.4
    )
    z = np.cumsum(np.exp(1j * (rng.uniform(0, 7) + np.cumsum(bend) / (2 * tightest))))
    return plane(z - z.mean()) + rng.uniform(0.3, 0.7, 2) * SIDE


def free_curve(rng: Random) -> TrueCurve:
    """What a pen might draw."""
    choice = rng.random()
    if choice < 0.5:
        return true_curve(meander(rng, rng.uniform(200, 700), spread(rng, 30, 250)), False)
    if choice < 0.6:
        return true_curve(rng.uniform(0, SIDE, (rng.choice([2, 2, 3, 4]), 2)), False)
    kind = rng.choice(["disc"] * 5 + ["ellipse", "ellipse", "blob", "box", "polygon"])
    return true_curve(shape(rng, kind, spread(rng, 35, 150)) + rng.uniform(0.2, 0.8, 2) * SIDE, True)


def framed(curves: list[TrueCurve]) -> list[TrueCurve]:
    """The curves cut where they leave the frame."""
    pieces = []
    for points, closed, visible, _ in curves:
        inside = ((points > 0) & (points < SIDE - 1)).all(axis=1)
        order = np.roll(np.arange(len(points)), -inside.argmin() if closed else 0)
        runs = np.split(order, np.flatnonzero(np.diff(inside[order])) + 1)
        whole = closed and bool(inside.all())
        pieces += [TrueCurve(points[run], whole, visible[run]) for run in runs if inside[run[0]]]
    return pieces


def fixed(points: Floats, zoom: int = FINE) -> Array:
    """OpenCV's fixed-point coordinates (shift=4) on an enlarged canvas."""
    return np.rint(((points + 0.5) * zoom - 0.5) * 16).astype(np.int32)


def reduced(canvas: Bytes) -> Floats:
    return cv2.resize(canvas, None, fx=1 / FINE, fy=1 / FINE, interpolation=cv2.INTER_AREA) / np.float32(255)


def clouds(rng: Random, size: tuple[int, int], grain: float, stretch: float = 1.0) -> Floats:
    """Smooth noise of about unit deviation, with features `grain` px across."""
    turn = np.exp(1j * rng.uniform(0, np.pi))
    to_noise = np.array([[turn.real / stretch, turn.imag / stretch], [-turn.imag, turn.real]]) / grain
    side = int(np.hypot(*size) / grain) + 6
    matrix = np.column_stack([to_noise, side / 2 - to_noise @ size[::-1] / 2 + rng.uniform(-1, 0, 2)])
    noise = rng.standard_normal((side, side), np.float32)
    return cv2.warpAffine(noise, matrix, size[::-1], flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP)


def texture(rng: Random, size: tuple[int, int]) -> Floats:
    """Grain, streaks, spots or an embossed relief, of about unit deviation."""
    grain, choice = spread(rng, 1.5, 6), rng.random()
    field = clouds(rng, size, grain, rng.choice([1, 1, 1.5, 4])) + rng.uniform(0, 0.8) * clouds(
        rng, size, 2.7 * grain
    )
    if choice < 0.4:
        relief = np.tanh(
            rng.uniform(1, 4) * (clouds(rng, size, rng.uniform(5, 14), rng.uniform(1, 2)) + 0.3 * field)
        )
        lit = cv2.Sobel(
            cv2.GaussianBlur(relief, (0, 0), rng.uniform(0.7, 1.5)), -1, *rng.permutation(2).tolist()
        )
        field = (
            lit / (lit.std() + 1e-6)
            + 0.4 * relief
            + rng.uniform(0.2, 0.7) * clouds(rng, size, rng.uniform(1.5, 3))
        )
    elif choice < 0.55:
        field = np.tanh(2 * (field - rng.uniform(0, 1)))
    return (field - field.mean()) / (field.std() + 1e-6)


def colour(rng: Random) -> Floats:
    return np.clip(rng.uniform(10, 245) + rng.normal(0, rng.choice([8, 30, 60]), 3), 0, 255).astype(
        np.float32
    )


def unlike(rng: Random, other: Floats, least: float) -> Floats:
    """A colour that differs from `other` in brightness by at least so many levels."""
    while abs(((found := colour(rng)) - other) @ [0.3, 0.59, 0.11]) < least:
        pass
    return found


def surface(rng: Random, size: tuple[int, int], base: Floats, roughness: float, shading: float) -> Floats:
    light = shading * clouds(rng, size, max(size) * rng.uniform(0.4, 1))
    if roughness:
        patchy = np.clip(1 + rng.uniform(0, 0.5) * clouds(rng, size, 25), 0.1, 2)
        light += roughness * patchy * texture(rng, size)
    return base + light.astype(np.float32)[..., None] * rng.normal(1, 0.12, 3).astype(np.float32)


def photographed(rng: Random, image: Floats, most_blur: float = 2.2) -> Bytes:
    """With some blur, noise and compression, and often without colour."""
    if rng.random() < 0.45:
        image = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    if rng.random() < 0.7:
        image = cv2.GaussianBlur(image, (0, 0), 0.4 + (most_blur - 0.4) * rng.random() ** 3)
    if rng.random() < 0.85:
        image = image + spread(rng, 0.7, 10) * rng.standard_normal(image.shape, np.float32)
    pixels = np.rint(image).clip(0, 255).astype(np.uint8)
    if rng.random() < 0.3:
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(50, 96))]
        pixels = cv2.imdecode(cv2.imencode(".jpg", pixels, quality)[1], cv2.IMREAD_UNCHANGED)
    return pixels


def hide(curves: list[TrueCurve], cover: Floats) -> None:
    for curve in curves:
        x, y = np.rint(curve.points).astype(int).clip(0, SIDE - 1).T
        curve.visible[cover[y, x] > 0.7] = False


def places(rng: Random, count: int, radius: float, nearest: float) -> list[tuple[complex, float]]:
    """Centres and radii, each near an earlier one, but never nearer than `nearest` of both radii."""
    found = [(complex(*rng.uniform(0.3, 0.7, 2)) * SIDE, radius)]
    variety = rng.uniform(0.05, 0.4)
    for _ in range(8 * count):
        (centre, size), mine = (
            found[rng.integers(len(found))],
            max(5, radius * np.exp(rng.normal(0, variety))),
        )
        centre += (size + mine) * rng.uniform(nearest, nearest + 0.35) * np.exp(2j * np.pi * rng.random())
        apart = all(abs(centre - other) >= nearest * (mine + theirs) for other, theirs in found)
        if (
            apart
            and len(found) < count
            and min(centre.real, centre.imag) > 0
            and max(centre.real, centre.imag) < SIDE
        ):
            found.append((centre, mine))
    return found


def objects(rng: Random) -> Scene:
    """Flat or textured things, some with holes: apart, touching, or in a heap."""
    rough = rng.random() < 0.6
    ground = colour(rng)
    grain = spread(rng, 2, 22) * (rng.random() < (0.4 if rough else 0.15))
    image = surface(rng, (SIDE, SIDE), ground, grain, rng.choice([0, 6, 25]))
    radius = spread(rng, 18, 70) if rough or rng.random() < 0.6 else spread(rng, 6, 130)
    kinds = rng.choice(SHAPES, rng.choice([1, 1, 3, 8])) if rng.random() < 0.62 else ["disc"]
    alike, tint = rng.random() < 0.6, unlike(rng, ground, 35 + grain)
    shadow = rng.uniform(0.1, 0.55) * (rng.random() < (0.65 if rough else 0.2))
    rim, holes = rough and rng.random() < 0.4, rng.random() < 0.3
    upright = rng.random() < 0.25
    curves: list[TrueCurve] = []
    count = rng.choice([1, 3, 8, 14, 14, 25]) if not rough else rng.choice([5, 14, 25])
    for centre, size in places(rng, count, radius, rng.choice([0.5, 0.65, 0.75, 0.9, 1.1, 1.5])):
        outlines = [shape(rng, rng.choice(kinds), size, upright)]
        room = cv2.pointPolygonTest(outlines[0].astype(np.float32), (0, 0), True)
        if holes and room > 12:
            outlines.append(
                shape(rng, rng.choice(["disc", "disc", "box", "polygon"]), rng.uniform(5, 0.7 * room))
            )
        outlines = [outline + np.array([centre.real, centre.imag]) for outline in outlines]
        left, top = np.maximum(outlines[0].min(axis=0) - 14, 0).astype(int)
        right, bottom = np.minimum(outlines[0].max(axis=0) + 14, SIDE).astype(int)
        canvas = np.zeros(((bottom - top) * FINE, (right - left) * FINE), np.uint8)
        alpha = reduced(cv2.fillPoly(canvas, [fixed(line - (left, top)) for line in outlines], 255, shift=4))
        base = tint * np.float32(rng.normal(1, 0.13)) if alike else unlike(rng, ground, 25)
        face = surface(rng, alpha.shape, base, spread(rng, 8, 45) * rough, rng.choice([0, 5, 18]))
        if rim:
            depth = cv2.distanceTransform((alpha > 0.5).astype(np.uint8), cv2.DIST_L2, 5)
            ridge = np.exp(-(((depth - rng.uniform(1, 7)) / rng.uniform(1, 3)) ** 2))
            face += (ridge * (rng.normal(0, 25) + 25 * clouds(rng, alpha.shape, size)))[..., None]
        patch = image[top:bottom, left:right]
        if shadow:
            patch *= (
                1
                - np.minimum(2 * shadow * cv2.GaussianBlur(alpha, (0, 0), rng.uniform(1.5, 4)), shadow)[
                    ..., None
                ]
            )
        patch += alpha[..., None] * (face.clip(0, 255) - patch)
        cover = np.zeros((SIDE, SIDE), np.float32)
        cover[top:bottom, left:right] = alpha
        hide(curves, cover)
        curves += [true_curve(outline, True) for outline in outlines]
    return photographed(rng, image, 1.4 if rough else 2.4), framed(curves)


def cables(rng: Random) -> Scene:
    """Flat or round, glossy cables that cross one another and themselves."""
    ground = colour(rng) * np.float32(rng.choice([0.05, 1]))
    image = surface(rng, (SIDE, SIDE), ground, spread(rng, 1, 12) * (rng.random() < 0.3), rng.choice([0, 10]))
    usual, alike, tint = spread(rng, 6, 24), rng.random() < 0.25, unlike(rng, ground, 50)
    roundness, gloss = rng.uniform(0, 0.6) * (rng.random() < 0.75), rng.uniform(0, 110) * (rng.random() < 0.6)
    curves: list[TrueCurve] = []
    for _ in range(rng.integers(2, 5)):
        width, base = usual * rng.uniform(0.7, 1.3), tint if alike else unlike(rng, ground, 50)
        middle = meander(rng, rng.uniform(400, 1000), max(1.5 * width, spread(rng, 25, 120)))
        shade, alpha = np.zeros((2, SIDE * FINE, SIDE * FINE), np.uint8)
        cv2.polylines(alpha, [fixed(middle[::3])], False, 255, round(width * FINE), shift=4)
        for stop in range(90, len(middle) + 90, 90):  # stretch by stretch, so that it lies over itself
            for ring, share in enumerate((1.2, 0.85, 0.7, 0.55, 0.35, 0.15)):
                stretch = middle[max(0, stop - 91 - ring * round(width / 2)) : stop : 3]
                level = 255 if share < 0.2 else round(128 * (1 - min(share, 1) ** 2))
                cv2.polylines(
                    shade, [fixed(stretch)], False, level, max(1, round(share * width * FINE)), shift=4
                )
        light, cover = 2 * reduced(shade), reduced(alpha)
        shine = gloss * np.maximum(light - 1, 0) * np.maximum(0.6 + 0.6 * clouds(rng, cover.shape, 40), 0)
        face = base * (1 - roundness * (1 - np.minimum(light, 1)))[..., None] + shine[..., None]
        image += cover[..., None] * (face - image)
        hide(curves, cover)
        z = middle @ [1, 1j]
        side, cap = 0.5j * width * np.gradient(z), np.exp(-1j * np.linspace(0, np.pi, 12))
        outline = np.concatenate([z + side, z[-1] + side[-1] * cap, (z - side)[::-1], z[0] - side[0] * cap])
        curves.append(true_curve(plane(outline), True))
    return photographed(rng, image, 1.5), framed(curves)


def traced(ink: Bytes) -> list[TrueCurve]:
    """The outlines of a mask on the enlarged canvas."""
    borders = cv2.findContours(ink, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]
    return [
        true_curve((line[::FINE, 0] + 0.5) / FINE - 0.5, True) for line in borders if len(line) > 12 * FINE
    ]


def artwork(rng: Random) -> Scene:
    """Clean, flat parts that do not touch: large and nested, tiny, thin, or lettering."""
    canvas = np.zeros((SIDE * FINE, SIDE * FINE), np.uint8)
    choice, upright = rng.random(), rng.random() < 0.5
    if choice < 0.3:
        top = 0
        while (top := top + int(45 * (size := spread(rng, 0.9, 4)))) < SIDE:
            words = "".join(rng.choice(list("ABEFHKMNRSTWXZabdefghkmnrst2458+#"), 14))
            origin, face = (int(rng.integers(20, 200)), top * FINE), int(rng.choice([0, 2]))
            cv2.putText(canvas, words, origin, face, size * FINE, 255, int(rng.choice([1, 2 * size * FINE])))
        canvas = np.uint8(255) * (canvas > 127)
    else:
        cells = 1 if choice < 0.55 else rng.integers(2, 9)
        for centre in (np.indices((cells, cells)).reshape(2, -1).T + 0.5) * SIDE / cells:
            radius, level = 0.43 * SIDE / cells * rng.uniform(0.15 if cells > 1 else 0.6, 1), 255
            kind = rng.choice([*SHAPES, *["box"] * 4])
            outline = shape(rng, kind, radius, upright)
            if kind == "box" and cells > 1 and rng.random() < 0.5:
                outline = np.array([[1, 1], [-1, 1], [-1, -1], [1, -1]]) * rng.permutation(
                    [radius, rng.uniform(1.5, 7)]
                )
            while radius > 3 and (level or rng.random() < 0.8):
                cv2.fillPoly(canvas, [fixed(outline + centre)], level, shift=4)
                shrink = 1 - spread(rng, 4, 70) / radius
                outline, radius, level = outline * shrink, radius * shrink, 255 - level
                if cells > 2 and rng.random() < 0.7:
                    break
    ground = colour(rng)
    alpha = reduced(canvas) if rng.random() < 0.7 else canvas[1::FINE, 1::FINE] / np.float32(255)
    image = ground + alpha[..., None] * (unlike(rng, ground, 40) - ground)
    return photographed(rng, image, 1.3) if rng.random() < 0.6 else image.astype(np.uint8), framed(
        traced(canvas)
    )


def nothing(rng: Random) -> Scene:
    """Grain or noise alone, which stretching the picture makes strong."""
    field = clouds(rng, (SIDE // 2, SIDE // 2), spread(rng, 1, 4))
    return photographed(rng, np.dstack([128 + 20 * field] * 3)), []


def edge_scene(rng: Random) -> Scene:
    return rng.choice([objects, artwork, cables, nothing], p=[0.62, 0.21, 0.15, 0.02])(rng)


def edgel_scene(rng: Random, spacing: float) -> tuple[Edgels, list[TrueCurve], int]:
    """Broken, jittered curves among random edgels, and the number of those, which come first."""
    curves = framed([free_curve(rng) for _ in range(rng.integers(1, 8))])
    jitter, wobble = min(rng.uniform(0.1, 1), spacing / 6), rng.uniform(0.02, 0.15)
    lost, bursts, uneven = rng.uniform(0, 0.2), rng.uniform(0, 0.16), rng.choice([0, 0, 0.1, 0.25])
    clutter = int(rng.uniform(0, 1) ** 1.3 * 2400 * min(2, 8 / spacing) * (rng.random() < 0.9))
    rows = [rng.uniform(0, (SIDE, SIDE, np.pi), (clutter, 3))]
    for curve in (curve for curve in curves if len(curve.points) > 2 * spacing):
        along = np.arange(0, len(curve.points) - 1, spacing)
        along += rng.normal(0, uneven * spacing, len(along))
        missing = np.convolve(rng.random(len(along)) < bursts, np.ones(rng.integers(1, 4)))[: len(along)] > 0
        along = along[~missing & (rng.random(len(along)) > lost)]
        z, index = curve.points @ [1, 1j], np.arange(len(curve.points))
        table = np.column_stack(
            [plane(np.interp(along, index, z)), np.angle(np.interp(along, index, np.gradient(z)))]
        )
        rows.append(table + rng.normal(0, (jitter, jitter, wobble), table.shape))
    table = np.concatenate(rows)
    strength = rng.uniform(0.2, 1, len(table)) if rng.random() < 0.15 else None
    return Edgels(table[:, :2], table[:, 2], strength), curves, clutter
