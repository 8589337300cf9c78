"""What a fragment looks like: its own shape and strength, and the colour and texture on its two sides."""

from typing import NamedTuple

import cv2
import numpy as np

from grouping._jit import borrowing_kernel, subroutine
from grouping._runs import add_scaled, gather_run, scatter_run, zeros
from grouping._typing import Bytes, Floats, Ints
from grouping._vectors import LANES, Lanes, batch, filled, gather, greatest, store, where
from grouping.contours.fragments import Fragments
from grouping.contours.network import Features, soft
from grouping.contours.votes import VOTE_TRAITS, Votes
from grouping.edges.points import Colour, colours_at, difference, dot, norm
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
_FIRST_PROBE_TRAIT = SHAPE_TRAITS + COLOUR_TRAITS
_FIRST_TEXTURE_TRAIT = _FIRST_PROBE_TRAIT + PROBE_TRAITS

_NEAR_STEP, _FAR_STEP = 2.0, 4.5  # px from a step edge
BESIDE_STROKE = 2.5  # px from a stroke's edge
_SIDE_LEVEL = 1  # of the texture pyramid, whose samples are kept as the sides' texture
_COLOUR_SAMPLES = 3  # along a fragment
# Places on each side of a fragment's middle, in px across it and along it.
_PROBES = ((7.0, 0.0), (10.0, 5.0), (11.0, -5.0), (16.0, 0.0), (21.0, 6.0), (28.0, -4.0))
_SAME_COLOUR = 2.0  # levels; a probe this near to the colours of both sides belongs to neither
_LUMA_UNIT = 64.0  # levels; brings a brightness to the size of the other traits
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

    def fill(first: int, blocks: Floats) -> None:
        part = which[first:]
        _shape_traits(fragments, usual, part, blocks)
        if evidence.votes:
            _vote_traits(evidence.votes.traits, part, blocks)
        if evidence.textures:
            _colour_traits(fragments, evidence.pixels, evidence.strokes, sides, part, blocks)
            _probe_traits(fragments, evidence.pixels, sides, part, blocks)
            _texture_traits(fragments, evidence.textures, sides, part, blocks)

    columns = PICTURE_TRAITS if evidence.textures else SPARSE_TRAITS if evidence.votes else SHAPE_TRAITS
    return Features(len(which), columns, fill)


@borrowing_kernel
def opponent_at(pixels: Bytes, x: Lanes, y: Lanes) -> Colour:
    """The nearest pixel's brightness and weighted chroma: JPEG's YCrCb, as in the texture cells."""
    red, green, blue = colours_at(pixels, x, y)
    luma = 0.299 * red + 0.587 * green + 0.114 * blue
    return luma, (red - luma) * (0.713 * CHROMA_WEIGHT), (blue - luma) * (0.564 * CHROMA_WEIGHT)


@subroutine
def colour_distance(one: Colour, other: Colour) -> Lanes:
    step = difference(one, other)
    return soft(dot(step, step))


@subroutine
def _colour_step(one: Colour, other: Colour) -> tuple[Lanes, Lanes]:
    """The signed step in brightness, and the size of the step in chroma."""
    return soft(one[0] - other[0]), soft(norm(one[1] - other[1], one[2] - other[2]))


@subroutine
def _colour_itself(colour: Colour) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    luma, red, blue = colour
    return luma / _LUMA_UNIT, soft(red), soft(blue), soft(norm(red, blue))


@subroutine
def _lighter_side(sides: Floats, f: Lanes) -> Lanes:
    left = gather(sides, 2 * f + LEFT, NEAR) + gather(sides, 2 * f + LEFT, FAR)
    right = gather(sides, 2 * f + RIGHT, NEAR) + gather(sides, 2 * f + RIGHT, FAR)
    return where(right > left, RIGHT, LEFT)


@borrowing_kernel
def _shape_traits(fragments: Fragments, usual_strength: float, which: Ints, blocks: Floats) -> None:
    points = fragments.points
    for block in range(len(blocks)):
        f = gather(which, batch(block * LANES, len(which)))
        first, last = gather(fragments.starts, f), gather(fragments.starts, f + 1) - 1
        total, widths, sum_x, sum_y, wobble, strongest, last_tx, last_ty = zeros(8)
        weakest = filled(np.inf)
        for k in range(greatest(last - first) + 1):
            i, inside = min(first + k, last), first + k <= last
            strength = gather(points.strength, i)
            tx, ty = gather_run(points.tangent, i, 0, 2)
            total, widths, sum_x, sum_y = add_scaled(
                (total, widths, sum_x, sum_y), inside, (strength, gather(points.width, i), tx, ty)
            )
            weakest, strongest = min(weakest, strength), max(strongest, strength)
            wobble += abs(tx * last_ty - ty * last_tx)
            last_tx, last_ty = tx, ty
        size = last + 1 - first
        dx, dy = add_scaled(gather_run(points.xy, last, 0, 2), -1.0, gather_run(points.xy, first, 0, 2))
        traits = (
            soft(size),
            soft(soft(gather(fragments.chain_size, f))),
            norm(dx, dy) / size,
            soft(1 - norm(sum_x, sum_y) / size),
            soft(wobble / size),
            soft(total / size),
            weakest / (strongest + 1e-6),
            soft(soft(total / size / (usual_strength + 1e-6))),
            soft(usual_strength),
            soft(widths / size),
        )
        store(blocks, (block, 0), traits)


@borrowing_kernel
def _vote_traits(traits: Floats, which: Ints, blocks: Floats) -> None:
    for block in range(len(blocks)):
        f = gather(which, batch(block * LANES, len(which)))
        store(blocks, (block, SHAPE_TRAITS), gather_run(traits, f, 0, VOTE_TRAITS))


@borrowing_kernel
def _colour_traits(
    fragments: Fragments, pixels: Bytes, strokes: bool, sides: Floats, which: Ints, blocks: Floats
) -> None:
    points = fragments.points
    for block in range(len(blocks)):
        f = gather(which, batch(block * LANES, len(which)))
        start = gather(fragments.starts, f)
        size = gather(fragments.starts, f + 1) - start
        for side in range(2):
            near = far = zeros(3)
            for sample in range(_COLOUR_SAMPLES):
                i = start + int((2 * sample + 1) * size / (2 * _COLOUR_SAMPLES))
                x, y = gather_run(points.xy, i, 0, 2)
                tx, ty = gather_run(points.tangent, i, 0, 2)
                nx, ny = ty * (1 - 2 * side), tx * (2 * side - 1)
                close = 0.0 if strokes else _NEAR_STEP
                away = gather(points.width, i) / 2 + BESIDE_STROKE if strokes else filled(_FAR_STEP)
                near = add_scaled(near, 1.0, opponent_at(pixels, x + close * nx, y + close * ny))
                far = add_scaled(far, 1.0, opponent_at(pixels, x + away * nx, y + away * ny))
            scatter_run(sides, 2 * f + side, NEAR, add_scaled(zeros(6), 1 / _COLOUR_SAMPLES, near + far))
        light = 2 * f + _lighter_side(sides, f)
        near_light, far_light = gather_run(sides, light, NEAR, 3), gather_run(sides, light, FAR, 3)
        near_dark, far_dark = gather_run(sides, light ^ 1, NEAR, 3), gather_run(sides, light ^ 1, FAR, 3)
        across = _colour_step(near_light, near_dark) + _colour_step(far_light, far_dark)
        outward = _colour_step(near_light, far_light) + _colour_step(near_dark, far_dark)
        store(
            blocks,
            (block, SHAPE_TRAITS),
            across + outward + _colour_itself(far_light) + _colour_itself(far_dark),
        )


@borrowing_kernel
def _probe_traits(fragments: Fragments, pixels: Bytes, sides: Floats, which: Ints, blocks: Floats) -> None:
    """In a texture, the colour of one side of an edge soon comes back on the other. Not at a boundary."""
    for block in range(len(blocks)):
        f = gather(which, batch(block * LANES, len(which)))
        middle = (gather(fragments.starts, f) + gather(fragments.starts, f + 1)) >> 1
        x, y = gather_run(fragments.points.xy, middle, 0, 2)
        tx, ty = gather_run(fragments.points.tangent, middle, 0, 2)
        inset = min(min(x, y), min(pixels.shape[1] - 1 - x, pixels.shape[0] - 1 - y))
        store(blocks, (block, _FIRST_PROBE_TRAIT), soft(min(inset, _FRAME_RANGE)))
        light = _lighter_side(sides, f)
        for rank in range(2):
            side = light ^ rank
            own, other = (
                gather_run(sides, 2 * f + side, NEAR, 3),
                gather_run(sides, 2 * f + 1 - side, NEAR, 3),
            )
            close, distant, most, drift = zeros(4)
            nearest = filled(np.inf)
            for across, along in _PROBES:
                away = across * (1 - 2 * side)
                found = opponent_at(pixels, x + away * ty + along * tx, y - away * tx + along * ty)
                from_own, from_other = colour_distance(found, own), colour_distance(found, other)
                share = from_own / (from_own + from_other + _SAME_COLOUR)
                close += share * (across < TEXTURE_REACHES[1])
                distant += share * (across > TEXTURE_REACHES[1])
                most, drift, nearest = max(most, share), drift + from_own, min(nearest, from_other)
            traits = close, distant, most, soft(drift), soft(nearest)
            store(blocks, (block, _FIRST_PROBE_TRAIT + 1 + rank * len(traits)), traits)


@borrowing_kernel
def _texture_at(cells: Floats, level: int, x: Lanes, y: Lanes) -> tuple[Lanes, ...]:
    """The channels of one level of the pyramid, interpolated."""
    rows, columns, _ = cells.shape
    x = min(max((x - (CELL - 1) / 2) / (CELL << level), 0), columns - 1)
    y = min(max((y - (CELL - 1) / 2) / (CELL << level), 0), rows - 1)
    found = zeros(CHANNELS)
    for corner in range(4):
        column, row = int(x) + (corner & 1), int(y) + (corner >> 1)
        cell = min(row, rows - 1) * columns + min(column, columns - 1)
        found = add_scaled(
            found, (1 - abs(x - column)) * (1 - abs(y - row)), gather_run(cells, cell, 0, CHANNELS)
        )
    return found


@borrowing_kernel
def _texture_traits(
    fragments: Fragments, textures: tuple[Floats, ...], sides: Floats, which: Ints, blocks: Floats
) -> None:
    xy, tangent = fragments.points.xy, fragments.points.tangent
    for block in range(len(blocks)):
        f = gather(which, batch(block * LANES, len(which)))
        start, stop = gather(fragments.starts, f), gather(fragments.starts, f + 1)
        middle = (start + stop) >> 1
        x, y = gather_run(xy, middle, 0, 2)
        before, after = (start + middle) >> 1, (middle + stop) >> 1
        tx, ty = add_scaled(gather_run(tangent, before, 0, 2), 1.0, gather_run(tangent, after, 0, 2))
        length = norm(tx, ty) + 1e-9
        tx, ty = tx / length, ty / length
        cosine, sine = tx * tx - ty * ty, 2 * tx * ty
        lighter = _lighter_side(sides, f)
        for level in range(len(textures)):
            away = TEXTURE_REACHES[level] * (1 - 2 * lighter)
            light = _texture_at(textures[level], level, x + away * ty, y - away * tx)
            dark = _texture_at(textures[level], level, x - away * ty, y + away * tx)
            light_flow = light[BUSY_COS] * cosine + light[BUSY_SIN] * sine
            dark_flow = dark[BUSY_COS] * cosine + dark[BUSY_SIN] * sine
            if level == _SIDE_LEVEL:
                for side, found, flow in ((lighter, light, light_flow), (1 - lighter, dark, dark_flow)):
                    kept = found[LUMA], found[RED], found[BLUE], found[BUSY], soft(found[GRAIN]), flow
                    scatter_run(sides, 2 * f + side, WIDE, kept)
            traits = (
                soft(light[LUMA] - dark[LUMA]),
                soft(abs(light[RED] - dark[RED])),
                soft(abs(light[BLUE] - dark[BLUE])),
                light[BUSY],
                dark[BUSY],
                light_flow,
                dark_flow,
                norm(light[BUSY_COS] - dark[BUSY_COS], light[BUSY_SIN] - dark[BUSY_SIN]),
                soft(light[GRAIN]),
                soft(dark[GRAIN]),
                soft(soft(1 + abs(light[LUMA_SQUARE] - light[LUMA] * light[LUMA]))),
                soft(soft(1 + abs(dark[LUMA_SQUARE] - dark[LUMA] * dark[LUMA]))),
                abs(light[BUSY] - dark[BUSY]),
            )
            store(blocks, (block, _FIRST_TEXTURE_TRAIT + level * TEXTURE_TRAITS), traits)
