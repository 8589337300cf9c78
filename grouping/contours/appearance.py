"""What a fragment looks like: its own shape and strength, and the colour and texture on its two sides."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from grouping._jit import kernel
from grouping._typing import Bytes, Floats
from grouping.contours.fragments import Fragments
from grouping.contours.network import Features, soft
from grouping.edges.points import Colour, colour_at, norm
from grouping.edges.steps import (
    BLUE,
    BUSY,
    BUSY_COS,
    BUSY_SIN,
    CELL,
    CHANNELS,
    CHROMA_WEIGHT,
    GRAIN,
    LUMA,
    LUMA_SQUARE,
    RED,
)

# What is kept of each side of a fragment: two colours of three numbers each, and two of texture.
NEAR, FAR, SIDE_BUSY, SIDE_GRAIN, SIDE_SIZE = 0, 3, 6, 7, 8
LEFT, RIGHT = 0, 1  # looking along the fragment, with y down, left is towards (ty, −tx)

SHAPE_TRAITS, COLOUR_TRAITS, TEXTURE_TRAITS = 10, 16, 13
TEXTURE_REACHES = (6.0, 12.0, 26.0)  # px to each side, for each level of the texture pyramid
PICTURE_TRAITS = SHAPE_TRAITS + COLOUR_TRAITS + len(TEXTURE_REACHES) * TEXTURE_TRAITS

_NEAR_STEP, _FAR_STEP = 2.0, 4.5  # px from a step edge
_BESIDE_STROKE = 2.5  # px from a stroke's edge
_COLOUR_SAMPLES = 4  # along a fragment


class Evidence(NamedTuple):
    """All that the grouping knows. Without a picture, `pixels` is one black pixel and `textures` is empty."""

    fragments: Fragments
    pixels: Bytes  # H x W x 1 or 3
    textures: tuple[Floats, ...]  # a pyramid of the cells of `find_steps`
    strokes: bool  # whether the fragments are centre lines
    extent: tuple[float, float]  # px; the width and height over which the fragments are spread


def texture_pyramid(cells: Floats) -> tuple[Floats, ...]:
    levels = [cells]
    for _ in TEXTURE_REACHES[1:]:
        levels.append(cv2.pyrDown(levels[-1]))
    return tuple(levels)


def fragment_features(evidence: Evidence) -> tuple[Features, Floats]:
    """The fragments' traits, and their sides (fragments x 2 x SIDE_SIZE), which are filled along with them.

    The side that is brighter is described first, so traits do not depend on a fragment's direction.
    """
    fragments = evidence.fragments
    sides = np.zeros((fragments.total, 2, SIDE_SIZE), np.float32)
    usual = float(fragments.points.strength.mean()) if fragments.total else 0.0

    def fill(first: int, rows: Floats) -> None:
        _shape_traits(fragments, usual, first, rows)
        if evidence.textures:
            _colour_traits(fragments, evidence.pixels, evidence.strokes, sides, first, rows)
        for level, cells in enumerate(evidence.textures):
            _texture_traits(fragments, cells, level, sides, np.empty((2, CHANNELS), np.float32), first, rows)

    return Features(fragments.total, PICTURE_TRAITS if evidence.textures else SHAPE_TRAITS, fill), sides


@kernel
def opponent(red: float, green: float, blue: float) -> Colour:
    """Brightness and weighted chroma, as in the texture cells."""
    luma = 0.299 * red + 0.587 * green + 0.114 * blue
    return luma, (red - luma) * (0.713 * CHROMA_WEIGHT), (blue - luma) * (0.564 * CHROMA_WEIGHT)


@kernel
def _shape_traits(fragments: Fragments, usual_strength: float, first: int, rows: Floats) -> None:
    xy, tangent, strength, width = fragments.points
    for row in range(len(rows)):
        start, stop = fragments.starts[first + row], fragments.starts[first + row + 1]
        total = widths = tx = ty = wobble = strongest = 0.0
        weakest = np.inf
        for i in range(start, stop):
            total, widths = total + strength[i], widths + width[i]
            weakest, strongest = min(weakest, strength[i]), max(strongest, strength[i])
            tx, ty = tx + tangent[i, 0], ty + tangent[i, 1]
            before = max(start, i - 1)
            wobble += abs(tangent[i, 0] * tangent[before, 1] - tangent[i, 1] * tangent[before, 0])
        size = stop - start
        traits = (
            soft(1.0 * size),
            soft(soft(1.0 * fragments.chain_size[first + row])),
            norm(1.0 * xy[stop - 1, 0] - xy[start, 0], 1.0 * xy[stop - 1, 1] - xy[start, 1]) / size,
            soft(1 - norm(tx, ty) / size),
            soft(wobble / size),
            soft(total / size),
            weakest / (strongest + 1e-6),
            soft(soft(total / size / (usual_strength + 1e-6))),
            soft(usual_strength),
            soft(widths / size),
        )
        for k in range(SHAPE_TRAITS):
            rows[row, k] = traits[k]


@kernel
def _colour_traits(
    fragments: Fragments, pixels: Bytes, strokes: bool, sides: Floats, first: int, rows: Floats
) -> None:
    xy, tangent, _, width = fragments.points
    for row in range(len(rows)):
        f = first + row
        start, size = fragments.starts[f], fragments.starts[f + 1] - fragments.starts[f]
        for side in range(2):
            for slot in (NEAR, FAR):
                red = green = blue = 0.0
                for sample in range(_COLOUR_SAMPLES):
                    i = start + (2 * sample + 1) * size // (2 * _COLOUR_SAMPLES)
                    if strokes:
                        reach = 0.0 if slot == NEAR else width[i] / 2 + _BESIDE_STROKE
                    else:
                        reach = _NEAR_STEP if slot == NEAR else _FAR_STEP
                    reach *= 1 - 2 * side
                    r, g, b = colour_at(
                        pixels, xy[i, 0] + reach * tangent[i, 1], xy[i, 1] - reach * tangent[i, 0]
                    )
                    red, green, blue = red + r, green + g, blue + b
                mean = opponent(red / _COLOUR_SAMPLES, green / _COLOUR_SAMPLES, blue / _COLOUR_SAMPLES)
                sides[f, side, slot], sides[f, side, slot + 1], sides[f, side, slot + 2] = mean
        light = _lighter_side(sides, f)
        near_light, near_dark = side_colour(sides, f, light, NEAR), side_colour(sides, f, 1 - light, NEAR)
        far_light, far_dark = side_colour(sides, f, light, FAR), side_colour(sides, f, 1 - light, FAR)
        traits = (
            colour_step(near_light, near_dark)
            + colour_step(far_light, far_dark)
            + colour_step(near_light, far_light)
            + colour_step(near_dark, far_dark)
            + (
                far_light[0] / 64,
                soft(far_light[1]),
                soft(far_light[2]),
                soft(norm(far_light[1], far_light[2])),
            )
            + (far_dark[0] / 64, soft(far_dark[1]), soft(far_dark[2]), soft(norm(far_dark[1], far_dark[2])))
        )
        for k in range(COLOUR_TRAITS):
            rows[row, SHAPE_TRAITS + k] = traits[k]


@kernel
def side_colour(sides: Floats, item: int, side: int, slot: int) -> Colour:
    return 1.0 * sides[item, side, slot], 1.0 * sides[item, side, slot + 1], 1.0 * sides[item, side, slot + 2]


@kernel
def colour_step(one: Colour, other: Colour) -> tuple[float, float]:
    """The signed step in brightness, and the size of the step in chroma."""
    return soft(one[0] - other[0]), soft(norm(one[1] - other[1], one[2] - other[2]))


@kernel
def _lighter_side(sides: Floats, f: int) -> int:
    return int(sides[f, RIGHT, NEAR] + sides[f, RIGHT, FAR] > sides[f, LEFT, NEAR] + sides[f, LEFT, FAR])


@kernel
def _texture_traits(
    fragments: Fragments, cells: Floats, level: int, sides: Floats, found: Floats, first: int, rows: Floats
) -> None:
    xy, tangent = fragments.points.xy, fragments.points.tangent
    reach, per_pixel = TEXTURE_REACHES[level], 1 / (CELL << level)
    for row in range(len(rows)):
        f = first + row
        middle = (fragments.starts[f] + fragments.starts[f + 1]) // 2
        before, after = (fragments.starts[f] + middle) // 2, (middle + fragments.starts[f + 1]) // 2
        tx, ty = 1.0 * tangent[before, 0] + tangent[after, 0], 1.0 * tangent[before, 1] + tangent[after, 1]
        length = norm(tx, ty) + 1e-9
        tx, ty = tx / length, ty / length
        for side in range(2):
            away = reach * (1 - 2 * side)
            x = (xy[middle, 0] + away * ty - (CELL - 1) / 2) * per_pixel
            y = (xy[middle, 1] - away * tx - (CELL - 1) / 2) * per_pixel
            x, y = min(max(x, 0.0), cells.shape[1] - 1.0), min(max(y, 0.0), cells.shape[0] - 1.0)
            left, top = np.uint64(x), np.uint64(y)
            right, bottom = np.uint64(np.ceil(x)), np.uint64(np.ceil(y))
            across, down = np.float32(x - left), np.float32(y - top)
            for k in range(CHANNELS):
                upper = cells[top, left, k] + across * (cells[top, right, k] - cells[top, left, k])
                lower = cells[bottom, left, k] + across * (cells[bottom, right, k] - cells[bottom, left, k])
                found[side, k] = upper + down * (lower - upper)
            if level == 0:
                sides[f, side, SIDE_BUSY], sides[f, side, SIDE_GRAIN] = found[side, BUSY], found[side, GRAIN]
        light = _lighter_side(sides, f)
        dark = 1 - light
        cosine, sine = tx * tx - ty * ty, 2 * tx * ty
        traits = (
            soft(1.0 * found[light, LUMA] - found[dark, LUMA]),
            soft(abs(1.0 * found[light, RED] - found[dark, RED])),
            soft(abs(1.0 * found[light, BLUE] - found[dark, BLUE])),
            1.0 * found[light, BUSY],
            1.0 * found[dark, BUSY],
            found[light, BUSY_COS] * cosine + found[light, BUSY_SIN] * sine,
            found[dark, BUSY_COS] * cosine + found[dark, BUSY_SIN] * sine,
            norm(
                1.0 * found[light, BUSY_COS] - found[dark, BUSY_COS],
                1.0 * found[light, BUSY_SIN] - found[dark, BUSY_SIN],
            ),
            soft(1.0 * found[light, GRAIN]),
            soft(1.0 * found[dark, GRAIN]),
            math.sqrt(
                math.sqrt(1 + abs(found[light, LUMA_SQUARE] - 1.0 * found[light, LUMA] * found[light, LUMA]))
            ),
            math.sqrt(
                math.sqrt(1 + abs(found[dark, LUMA_SQUARE] - 1.0 * found[dark, LUMA] * found[dark, LUMA]))
            ),
            abs(1.0 * found[light, BUSY] - found[dark, BUSY]),
        )
        for k in range(TEXTURE_TRAITS):
            rows[row, SHAPE_TRAITS + COLOUR_TRAITS + level * TEXTURE_TRAITS + k] = traits[k]
