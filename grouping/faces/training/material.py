"""What training draws on: varied tiles of the object, and scenes in which to look for mistakes."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from grouping._typing import Bools, Bytes, Ints
from grouping.faces.atlas import TURNS, Atlas, build_atlas, level_pitches
from grouping.faces.pose import Complexes, Poses, fit_poses
from grouping.faces.pyramid import Pyramids, build_pyramids
from grouping.faces.training.augment import degraded, varied_tile
from grouping.faces.training.examples import Example, resized

_SCENE_SIDES = (32, 450)  # pixels; smaller pictures are padded, and larger ones cropped at random
_SCENE_ZOOMS = (0.8, 1.6)
_INVERTED = 0.35  # the share of the backgrounds that are shown as negatives
_LEAST_RADII = (7.0, 14.0)  # pixels; the range of the smallest window that is searched in a scene
_NEAR = 0.6  # object radii; a window whose centre is nearer than this, and
_LIKE_SIZE = 1.8  # whose size is within this factor, is not counted as a mistake
_CLEAR_OF_BORDER = 0.9  # window radii; objects cut by a picture's border are often left unlabelled


class Tiles(NamedTuple):
    """A picture for each object."""

    pyramids: Pyramids
    points: Complexes  # (tiles, points)
    poses: Poses


class Scenes(NamedTuple):
    pyramids: Pyramids
    objects: list[Poses]  # what is labelled in each

    def atlas(self, scene: int, rng: np.random.Generator) -> Atlas:
        octaves = self.pyramids.octaves(scene)
        return build_atlas(octaves, level_pitches(octaves[0].shape, rng.uniform(*_LEAST_RADII)))

    def are_mistakes(self, scene: int, poses: Poses) -> Bools:
        """Which poses are surely not on an object. Tilt is ignored, as an object may be symmetric."""
        objects = self.objects[scene]
        if not len(objects.centre):
            return np.ones(len(poses.centre), np.bool_)
        radius, radii = np.abs(poses.axis), np.abs(objects.axis)[:, None]
        near = np.abs(poses.centre - objects.centre[:, None]) < _NEAR * radii
        like = (radius < _LIKE_SIZE * radii) & (radii < _LIKE_SIZE * radius)
        height, width = self.pyramids.octaves(scene)[0].shape
        x, y = poses.centre.real, poses.centre.imag
        cut = np.minimum.reduce([x, y, width - x, height - y]) < _CLEAR_OF_BORDER * radius
        return ~(like & (near | cut)).any(axis=0)


def stacked(parts: Sequence[Any]) -> Any:
    """Named tuples of arrays, or of such tuples, joined along the arrays' first axis."""
    if isinstance(parts[0], np.ndarray):
        return np.concatenate(parts)
    return type(parts[0])(*map(stacked, zip(*parts, strict=True)))


def some_turns(rng: np.random.Generator) -> Ints:
    """Upright and three other turns."""
    return np.append(0, 1 + rng.permutation(TURNS - 1)[:3])


def make_tiles(
    examples: Sequence[Example],
    shape: Complexes,
    backgrounds: Sequence[Bytes],
    count: int,
    rng: np.random.Generator,
) -> Tiles:
    objects = [
        (example.grey, points, complex(centre), complex(axis))
        for example in examples
        for points, centre, axis in zip(example.points, *fit_poses(example.points, shape), strict=True)
    ]
    tiles = [
        varied_tile(grey, points, centre, axis, backgrounds, rng)
        for grey, points, centre, axis in _dealt(objects, count, rng)
    ]
    points = np.concatenate([tile.points for tile in tiles])
    return Tiles(build_pyramids(tile.grey for tile in tiles), points, fit_poses(points, shape))


def make_scenes(
    examples: Sequence[Example],
    shape: Complexes,
    backgrounds: Sequence[Bytes],
    count: int,
    rng: np.random.Generator,
) -> Scenes:
    """Scenes from the backgrounds and from the examples by turns."""
    empty = [Example(picture, np.empty((0, len(shape)), np.complex128)) for picture in backgrounds]
    scenes: list[Example] = []
    for background, example in zip(
        _dealt(empty, count // 2, rng), _dealt(examples, count // 2, rng), strict=True
    ):
        scenes += _varied_background(background, rng), _varied_scene(example, rng)
    objects = [fit_poses(scene.points, shape) for scene in scenes]
    return Scenes(build_pyramids(scene.grey for scene in scenes), objects)


def _dealt(items: Sequence[Any], count: int, rng: np.random.Generator) -> list[Any]:
    """So many of the items, each as often as any other."""
    return [items[index] for index in np.resize(rng.permutation(len(items)), count).tolist()]


def _varied_background(example: Example, rng: np.random.Generator) -> Example:
    """Mirrored and inverted, a background is as good as a new one."""
    grey = example.grey[:, :: rng.choice([-1, 1])]
    return _varied_scene(
        Example(255 - grey if rng.random() < _INVERTED else grey.copy(), example.points), rng
    )


def _varied_scene(example: Example, rng: np.random.Generator) -> Example:
    least, most = _SCENE_SIDES
    example = resized(example, rng.uniform(*_SCENE_ZOOMS))
    top, left = (int(rng.integers(max(size - most, 0) + 1)) for size in example.grey.shape)
    grey = example.grey[top : top + most, left : left + most]
    grey = np.pad(grey, [(0, max(least - size, 0)) for size in grey.shape], mode="edge")
    return Example(degraded(grey, rng), example.points - complex(left, top))
