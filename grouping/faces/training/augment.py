"""One labelled object, as it might look from another side, in other light and through a worse camera.

The ranges that are drawn from were set by eye, to be as wide as leaves the object recognisable.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from grouping._typing import Bytes, Floats
from grouping.faces.pose import Complexes
from grouping.faces.training.examples import Example, resized

_SIDE = 144  # pixels; a tile's side before it is shrunk
_RADIUS = 45.0  # pixels; the window's radius in that tile
_AXIS = (np.arange(_SIDE, dtype=np.float32) - (_SIDE - 1) / 2) / np.float32(_RADIUS)  # in window radii
_GRID = (_AXIS + 1j * _AXIS[:, None]).astype(np.complex64)

# The share of tiles that get each treatment.
_ANY_TILT = 0.4  # the rest are near upright, like most of what is searched
_NEW_GROUND = 0.35
_COVER = 0.2
_CUT = 0.06
_SHADOW = 0.5
_SMALL = 0.35
_BLUR = 0.35
_SHARPEN = 0.2
_JPEG = 0.4

_NEAR_UPRIGHT = 16  # degrees; just over half a step of the search
_SIDEWAYS, _NOD = 0.15, 0.07  # window radii; the spread of the bulge that imitates a turn of the head
_NOISE = 0.05  # of the picture's own contrast; the mean strength of added noise
_LEAST_RADIUS = 10.0  # pixels; the smallest object that a search asks for


def varied_tile(
    grey: Bytes,
    points: Complexes,
    centre: complex,
    axis: complex,
    backgrounds: Sequence[Bytes],
    rng: np.random.Generator,
) -> Example:
    """A small picture around the object at a pose, changed at random, and its points there."""
    most_tilt = 180 if rng.random() < _ANY_TILT else _NEAR_UPRIGHT
    tilt = complex(np.exp(1j * np.radians(rng.uniform(-most_tilt, most_tilt))))
    tile, points = _reshaped(grey, points, centre, axis / tilt, tilt, rng)
    if rng.random() < _NEW_GROUND:
        tile += (_scrap(backgrounds, rng) - tile) * _surroundings(points, rng)
    if rng.random() < _COVER:
        tile += (_scrap(backgrounds, rng) - tile) * _cover(rng)
    example = Example(_relit(tile, rng), points[None])
    if rng.random() < _CUT:
        example = _cut(example, rng)
    least = _LEAST_RADIUS / _RADIUS if rng.random() < _SMALL else 0.8
    example = resized(example, least ** rng.random())
    return Example(degraded(example.grey, rng), example.points)


def _reshaped(
    grey: Bytes, points: Complexes, centre: complex, axis: complex, tilt: complex, rng: np.random.Generator
) -> tuple[Floats, Complexes]:
    """Stretch the object, bulge its middle to one side, and nudge the surroundings of some points."""
    wanted = (points - centre) / axis
    stretch = complex(rng.normal(0, 0.035), rng.normal(0, 0.02)) * tilt**2
    bulges = [(0j, 0.65, complex(rng.normal(0, _SIDEWAYS), rng.normal(0, _NOD)) * tilt)]  # at, width, push
    for at in rng.choice(wanted[~np.isnan(wanted)], 3).tolist():
        bulges.append((at, 0.3, complex(*rng.normal(0, 0.025, 2))))

    def displacement(place: Complexes) -> Complexes:
        pushes = (push * np.exp(-0.5 * (np.abs(place - at) / width) ** 2) for at, width, push in bulges)
        return sum(pushes, stretch * place.conj())

    coarse = cv2.resize(_GRID.view(np.float32).reshape(_SIDE, _SIDE, 2), (_SIDE // 6,) * 2).view(np.complex64)
    field = cv2.resize(displacement(coarse).view(np.float32), (_SIDE, _SIDE)).view(np.complex64)[..., 0]
    source = (centre + axis * (_GRID + field)).view(np.float32).reshape(_SIDE, _SIDE, 2)
    tile = cv2.remap(grey, source, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    moved = wanted
    for _ in range(6):  # solves moved + displacement(moved) = wanted
        moved = wanted - displacement(moved)
    return tile.astype(np.float32), moved * _RADIUS + (_SIDE - 1) / 2 * (1 + 1j)


def _scrap(backgrounds: Sequence[Bytes], rng: np.random.Generator) -> Floats:
    picture = backgrounds[int(rng.integers(len(backgrounds)))]
    side = max(1, int(min(picture.shape) * rng.uniform(0.1, 0.6)))
    top, left = (rng.integers(size - side + 1) for size in picture.shape)
    return cv2.resize(picture[top : top + side, left : left + side], (_SIDE, _SIDE)).astype(np.float32)


def _ramp(rng: np.random.Generator) -> Floats:
    """The distance from the centre along a random direction, in window radii."""
    angle = rng.uniform(0, 2 * np.pi)
    return _AXIS * np.float32(np.cos(angle)) + _AXIS[:, None] * np.float32(np.sin(angle))


def _surroundings(points: Complexes, rng: np.random.Generator) -> Floats:
    """1 beyond a random margin around the points' hull, and 0 within it."""
    hull = cv2.convexHull(points[~np.isnan(points)].view(np.float64).reshape(-1, 2).astype(np.int32))
    thinness = max(0.0, 0.5 - cv2.contourArea(hull) / _RADIUS**2)  # points in a row are not the outline
    outside = cv2.fillConvexPoly(np.ones((_SIDE, _SIDE), np.uint8), hull, 0)
    distance = cv2.distanceTransform(outside, cv2.DIST_L2, cv2.DIST_MASK_5) / _RADIUS
    return ((distance - thinness - rng.uniform(0.02, 0.8)) * 10).clip(0, 1)


def _cover(rng: np.random.Generator) -> Floats:
    """The opacity of something in front: a sheet that reaches in from one side, or a small blob."""
    if rng.random() < 0.5:
        depth = _ramp(rng) - rng.uniform(0.1, 0.8)
    else:
        depth = rng.uniform(0.15, 0.45) - np.abs(_GRID - complex(*rng.uniform(-0.9, 0.9, 2)))
    return (depth * 25).clip(0, 1)


def _relit(tile: Floats, rng: np.random.Generator) -> Bytes:
    light = _ramp(rng) * rng.normal(0, 0.25)
    patches = rng.standard_normal((5, 5), np.float32)
    light += cv2.resize(patches, tile.shape, interpolation=cv2.INTER_CUBIC) * 0.12
    if rng.random() < _SHADOW:
        light -= ((_ramp(rng) - rng.normal(0, 0.3)) * rng.uniform(1, 7)).clip(0, 1) * rng.uniform(0, 1.2)
    tile = cv2.pow(tile.clip(1, 255) / 255, float(np.exp(rng.normal(0, 0.3)))) * np.exp(light)
    middle = tile[_SIDE // 4 : -_SIDE // 4, _SIDE // 4 : -_SIDE // 4]
    exposure = np.exp(rng.uniform(np.log(35), np.log(190))) / middle.mean()
    return cv2.convertScaleAbs(tile, alpha=float(exposure), beta=rng.uniform(0, 30))


def _cut(example: Example, rng: np.random.Generator) -> Example:
    """The tile with the picture's border running close by the points, on one or more sides."""
    points = example.points[~np.isnan(example.points)]
    gaps = rng.choice([0.1, 0.3, 0.5, 2], 4) * _RADIUS
    places = np.column_stack([points.real, points.imag])
    left, top = (places.min(axis=0) - gaps[:2]).astype(int).clip(0, _SIDE // 3)
    right, bottom = (places.max(axis=0) + gaps[2:]).astype(int).clip(2 * _SIDE // 3, _SIDE)
    return Example(example.grey[top:bottom, left:right], example.points - complex(left, top))


def degraded(grey: Bytes, rng: np.random.Generator) -> Bytes:
    """The picture with a cheap camera's blur, noise, sharpening and compression."""
    if rng.random() < _BLUR:
        across, down = rng.uniform(0.3, 0.7 + min(grey.shape[0], _SIDE) / _SIDE, 2)
        grey = cv2.GaussianBlur(grey, (0, 0), sigmaX=across, sigmaY=down)
    noise = rng.standard_normal(grey.shape, np.float32) * min(rng.exponential(_NOISE), 3 * _NOISE)
    grey = cv2.add(grey, noise * float(grey.std()), dtype=cv2.CV_8U)
    if rng.random() < _SHARPEN:
        amount, soft = rng.uniform(0.3, 1.5), cv2.GaussianBlur(grey, (0, 0), rng.uniform(0.8, 2))
        grey = cv2.addWeighted(grey, 1 + amount, soft, -amount, 0)
    if rng.random() < _JPEG:
        packed = cv2.imencode(".jpg", grey, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(25, 90))])[1]
        grey = cv2.imdecode(packed, cv2.IMREAD_GRAYSCALE)
    return grey
