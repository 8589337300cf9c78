"""What a fragment looks like: its own shape and strength, and the colour and texture on its two sides."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from grouping._jit import borrowing_kernel
from grouping._typing import Bytes, Floats, Ints
from grouping.contours.fragments import Fragments
from grouping.contours.network import Features, soft
from grouping.contours.votes import VOTE_TRAITS, Votes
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

# What is kept of each side of a fragment: three colours of three numbers each, and three of texture.
NEAR, FAR, WIDE, SIDE_BUSY, SIDE_GRAIN, SIDE_FLOW, SIDE_SIZE = 0, 3, 6, 9, 10, 11, 12
LEFT, RIGHT = 0, 1  # looking along the fragment, with y down, left is towards (ty, −tx)

SHAPE_TRAITS, COLOUR_TRAITS, PROBE_TRAITS, TEXTURE_TRAITS = 10, 16, 11, 13
TEXTURE_REACHES = (6.0, 12.0, 26.0)  # px to each side, for each level of the texture pyramid
PICTURE_TRAITS = SHAPE_TRAITS + COLOUR_TRAITS + PROBE_TRAITS + len(TEXTURE_REACHES) * TEXTURE_TRAITS
SPARSE_TRAITS = SHAPE_TRAITS + VOTE_TRAITS

_NEAR_STEP, _FAR_STEP = 2.0, 4.5  # px from a step edge
_BESIDE_STROKE = 2.5  # px from a stroke's edge
_SIDE_LEVEL = 1  # of the texture pyramid, whose samples are kept as the sides' texture
_COLOUR_SAMPLES = 3  # along a fragment
_PROBES = (
    (7.0, 0.0),
    (10.0, 5.0),
    (11.0, -5.0),
    (16.0, 0.0),
    (21.0, 6.0),
    (28.0, -4.0),
)  # px across, and along
_FRAME_RANGE = 16.0  # px from the frame, within which an edge may be the picture's own border


class Evidence(NamedTuple):
    """All that the grouping knows. Without a picture, `pixels` is one black pixel and `textures` is empty."""

    fragments: Fragments
    pixels: Bytes  # H x W x 1 or 3
    textures: tuple[Floats, ...]  # a pyramid of the cells of `find_steps`
    strokes: bool  # whether the fragments are centre lines
    extent: tuple[float, float]  # px; the width and height over which the fragments are spread
    votes: Votes | None = None  # for sparse edgels


def texture_pyramid(cells: Floats) -> tuple[Floats, ...]:
    levels = [cells]
    for _ in TEXTURE_REACHES[1:]:
        levels.append(cv2.pyrDown(levels[-1]))
    return tuple(levels)


def fragment_features(evidence: Evidence, which: Ints, sides: Floats) -> Features:
    """The traits of some fragments. Their `sides` (fragments x 2 x SIDE_SIZE) are filled along with them.

    The side that is brighter is described first, so traits do not depend on a fragment's direction.
    """
    fragments = evidence.fragments
    usual = float(fragments.points.strength.mean()) if fragments.total else 0.0

    def fill(first: int, rows: Floats) -> None:
        part = which[first : first + len(rows)]
        _shape_traits(fragments, usual, part, rows)
        if evidence.votes:
            rows[:, SHAPE_TRAITS:] = evidence.votes.traits[part]
        if evidence.textures:
            _colour_traits(fragments, evidence.pixels, evidence.strokes, sides, part, rows)
            _probe_traits(fragments, evidence.pixels, sides, part, rows)
        for level, cells in enumerate(evidence.textures):
            _texture_traits(fragments, cells, level, sides, np.empty((2, CHANNELS), np.float32), part, rows)

    columns = PICTURE_TRAITS if evidence.textures else SPARSE_TRAITS if evidence.votes else SHAPE_TRAITS
    return Features(len(which), columns, fill)


@borrowing_kernel
def opponent(red: float, green: float, blue: float) -> Colour:
    """Brightness and weighted chroma, as in the texture cells."""
    luma = 0.299 * red + 0.587 * green + 0.114 * blue
    return luma, (red - luma) * (0.713 * CHROMA_WEIGHT), (blue - luma) * (0.564 * CHROMA_WEIGHT)


@borrowing_kernel
def _shape_traits(fragments: Fragments, usual_strength: float, which: Ints, rows: Floats) -> None:
    xy, tangent, strength, width = fragments.points
    for row in range(len(rows)):
        start, stop = fragments.starts[which[row]], fragments.starts[which[row] + 1]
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
            soft(soft(1.0 * fragments.chain_size[which[row]])),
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


@borrowing_kernel
def _colour_traits(
    fragments: Fragments, pixels: Bytes, strokes: bool, sides: Floats, which: Ints, rows: Floats
) -> None:
    xy, tangent, _, width = fragments.points
    for row in range(len(rows)):
        f = which[row]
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


@borrowing_kernel
def _probe_traits(fragments: Fragments, pixels: Bytes, sides: Floats, which: Ints, rows: Floats) -> None:
    """In a texture, the colour of one side of an edge soon comes back on the other. Not at a boundary."""
    xy, tangent = fragments.points.xy, fragments.points.tangent
    for row in range(len(rows)):
        f = which[row]
        i, light = (fragments.starts[f] + fragments.starts[f + 1]) // 2, _lighter_side(sides, f)
        x, y, tx, ty = 1.0 * xy[i, 0], 1.0 * xy[i, 1], 1.0 * tangent[i, 0], 1.0 * tangent[i, 1]
        for rank in range(2):
            side = light ^ rank
            own, other = side_colour(sides, f, side, NEAR), side_colour(sides, f, 1 - side, NEAR)
            close = distant = most = drift = 0.0
            nearest = np.inf
            for across, along in _PROBES:
                away = across * (1 - 2 * side)
                found = opponent(*colour_at(pixels, x + away * ty + along * tx, y - away * tx + along * ty))
                from_own, from_other = colour_distance(found, own), colour_distance(found, other)
                share = from_own / (from_own + from_other + 2)
                close, distant = (
                    close + share * (across < TEXTURE_REACHES[1]),
                    distant + share * (across > TEXTURE_REACHES[1]),
                )
                most, drift, nearest = max(most, share), drift + from_own, min(nearest, from_other)
            traits = close, distant, most, soft(drift), soft(nearest)
            for k in range(len(traits)):
                rows[row, SHAPE_TRAITS + COLOUR_TRAITS + 1 + rank * len(traits) + k] = traits[k]
        inset = min(x, y, pixels.shape[1] - 1 - x, pixels.shape[0] - 1 - y, _FRAME_RANGE)
        rows[row, SHAPE_TRAITS + COLOUR_TRAITS] = soft(inset)


@borrowing_kernel
def colour_distance(one: Colour, other: Colour) -> float:
    return soft((one[0] - other[0]) ** 2 + (one[1] - other[1]) ** 2 + (one[2] - other[2]) ** 2)


@borrowing_kernel
def side_colour(sides: Floats, item: int, side: int, slot: int) -> Colour:
    return 1.0 * sides[item, side, slot], 1.0 * sides[item, side, slot + 1], 1.0 * sides[item, side, slot + 2]


@borrowing_kernel
def colour_step(one: Colour, other: Colour) -> tuple[float, float]:
    """The signed step in brightness, and the size of the step in chroma."""
    return soft(one[0] - other[0]), soft(norm(one[1] - other[1], one[2] - other[2]))


@borrowing_kernel
def _lighter_side(sides: Floats, f: int) -> int:
    return int(sides[f, RIGHT, NEAR] + sides[f, RIGHT, FAR] > sides[f, LEFT, NEAR] + sides[f, LEFT, FAR])


@borrowing_kernel
def _texture_traits(
    fragments: Fragments, cells: Floats, level: int, sides: Floats, found: Floats, which: Ints, rows: Floats
) -> None:
    xy, tangent = fragments.points.xy, fragments.points.tangent
    reach, per_pixel = TEXTURE_REACHES[level], 1 / (CELL << level)
    for row in range(len(rows)):
        f = which[row]
        middle = (fragments.starts[f] + fragments.starts[f + 1]) // 2
        before, after = (fragments.starts[f] + middle) // 2, (middle + fragments.starts[f + 1]) // 2
        tx, ty = 1.0 * tangent[before, 0] + tangent[after, 0], 1.0 * tangent[before, 1] + tangent[after, 1]
        length = norm(tx, ty) + 1e-9
        tx, ty = tx / length, ty / length
        cosine, sine = tx * tx - ty * ty, 2 * tx * ty
        for side in range(2):
            away = reach * (1 - 2 * side)
            x = (xy[middle, 0] + away * ty - (CELL - 1) / 2) * per_pixel
            y = (xy[middle, 1] - away * tx - (CELL - 1) / 2) * per_pixel
            x, y = min(max(x, 0.0), cells.shape[1] - 1.0), min(max(y, 0.0), cells.shape[0] - 1.0)
            left, top = np.uint64(int(x)), np.uint64(int(y))
            right, bottom = np.uint64(math.ceil(x)), np.uint64(math.ceil(y))
            across, down = np.float32(x - int(x)), np.float32(y - int(y))
            for k in range(CHANNELS):
                upper = cells[top, left, k] + across * (cells[top, right, k] - cells[top, left, k])
                lower = cells[bottom, left, k] + across * (cells[bottom, right, k] - cells[bottom, left, k])
                found[side, k] = upper + down * (lower - upper)
            if level == _SIDE_LEVEL:
                for k in range(3):
                    sides[f, side, WIDE + k] = found[side, LUMA + k]
                sides[f, side, SIDE_BUSY], sides[f, side, SIDE_GRAIN] = (
                    found[side, BUSY],
                    soft(1.0 * found[side, GRAIN]),
                )
                sides[f, side, SIDE_FLOW] = found[side, BUSY_COS] * cosine + found[side, BUSY_SIN] * sine
        light = _lighter_side(sides, f)
        dark = 1 - light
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
            soft(soft(1 + abs(found[light, LUMA_SQUARE] - 1.0 * found[light, LUMA] * found[light, LUMA]))),
            soft(soft(1 + abs(found[dark, LUMA_SQUARE] - 1.0 * found[dark, LUMA] * found[dark, LUMA]))),
            abs(1.0 * found[light, BUSY] - found[dark, BUSY]),
        )
        for k in range(TEXTURE_TRAITS):
            rows[row, SHAPE_TRAITS + COLOUR_TRAITS + PROBE_TRAITS + level * TEXTURE_TRAITS + k] = traits[k]
