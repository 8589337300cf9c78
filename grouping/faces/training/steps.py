"""Training the cascade: each step learns to undo a known disturbance, and to refuse the search's mistakes."""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from grouping._typing import Floats
from grouping.faces.atlas import RADIUS
from grouping.faces.cascade import WHOLE, Cascade, Fits, rough_fits, run_cascade
from grouping.faces.ferns import Ferns
from grouping.faces.gate import open_windows
from grouping.faces.layers import Layer
from grouping.faces.patches import describe
from grouping.faces.pose import Complexes, Poses
from grouping.faces.search import search_poses
from grouping.faces.training.descent import BATCH, Batch, fit_network
from grouping.faces.training.material import Scenes, Tiles, some_turns, stacked


class Lesson(NamedTuple):
    """One round of the cascade: a step for the whole object, or one for each point."""

    whole: bool
    reach: float  # half the patch's side, in window radii
    shift: float  # window radii; the spread of the error in place that it learns to undo
    twist: float  # the same for the error in log size, and in radians of tilt
    clutter: float  # the share of each batch that is mistakes
    loss: float  # the share of the varied tiles that its floor turns away
    weight: float  # of the round's log odds in the verdict
    work: float  # its batches, relative to the other rounds'


LESSONS = (
    Lesson(True, 1.2, shift=0.11, twist=0.16, clutter=0.4, loss=0.01, weight=0.0, work=1.5),
    Lesson(True, 1.1, shift=0.05, twist=0.07, clutter=0.4, loss=0.002, weight=0.25, work=1.5),
    Lesson(True, 0.85, shift=0.03, twist=0.04, clutter=0.4, loss=0.002, weight=0.25, work=1.5),
    Lesson(False, 0.5, shift=0.05, twist=0.05, clutter=0.25, loss=0.0, weight=0.5, work=0.7),
    Lesson(False, 0.28, shift=0.03, twist=0.05, clutter=0.0, loss=0.0, weight=0.0, work=0.5),
)
_NO_FLOOR, _HIGHEST_FLOOR = -1e3, -1.0  # log odds
_FLOOR_SAMPLE = 4000  # tiles from which a floor is set
_LEAST_MISTAKES = 2000  # with fewer left, a network would learn them by heart
_MISTAKES_KEPT = 0.4  # the likeliest share of the mistakes goes on to the next round
_EASE = 3.0  # log odds by which a mistake must be less likely to be shown e times less often
_RANDOM_MISTAKES = 4  # windows from each scene, so that even a perfect search leaves some to learn from


def find_mistakes(
    scenes: Scenes, shape: Complexes, gate: Ferns, juries: Ferns, rng: np.random.Generator
) -> Fits:
    """The poses that the search gives where there is no object."""
    found, pictures = [], []
    for scene in range(len(scenes.objects)):
        atlas = scenes.atlas(scene, rng)
        height, width = scenes.pyramids.octaves(scene)[0].shape
        x, y, tilt = rng.random((3, _RANDOM_MISTAKES))
        axis = RADIUS * rng.choice(atlas.pitch, _RANDOM_MISTAKES) * np.exp(2j * np.pi * tilt)
        at_random = Poses(x * width + 1j * y * height, axis)
        turns = some_turns(rng)
        for poses in search_poses(atlas, open_windows(atlas, gate, turns), juries, turns, rng), at_random:
            found.append(poses.pick(scenes.are_mistakes(scene, poses)))
            pictures += [scene] * len(found[-1].centre)
    poses = stacked(found)
    return rough_fits(poses, shape)._replace(pictures=np.array(pictures))


def train_steps(
    tiles: Tiles,
    scenes: Scenes,
    mistakes: Fits,
    shape: Complexes,
    batches: int,
    rng: np.random.Generator,
    advance: Callable[[], None],
) -> Cascade:
    steps = []
    for lesson in LESSONS:
        anchors = [WHOLE] if lesson.whole else range(len(shape))
        for anchor in anchors:
            teacher = _Teacher(tiles, scenes, mistakes, shape, lesson, anchor, rng)
            step = teacher.train(max(1, round(batches * lesson.work)))
            weight = np.array([lesson.weight / len(anchors)])
            steps.append(step._replace(floor=teacher.floor(step), weight=weight))
            if lesson.whole:
                mistakes = _remaining(scenes, mistakes, shape, step)
            advance()
    return stacked(steps)


def _remaining(scenes: Scenes, mistakes: Fits, shape: Complexes, step: Cascade) -> Fits:
    """The likeliest mistakes after a step, less any that it has moved onto an object."""
    unjudged = mistakes._replace(odds=np.zeros(len(mistakes.odds)))
    moved = run_cascade(scenes.pyramids, unjudged, shape, step, step.whole_steps)
    starts = np.searchsorted(moved.pictures, np.arange(len(scenes.objects) + 1))
    by_scene = (moved.poses.pick(slice(start, end)) for start, end in pairwise(starts))
    moved = moved.pick(np.concatenate([scenes.are_mistakes(*each) for each in enumerate(by_scene)]))
    kept = max(int(len(moved.odds) * _MISTAKES_KEPT), _LEAST_MISTAKES)
    return moved.pick(np.sort(np.argsort(-moved.odds, kind="stable")[:kept]))


def _patches(fits: Fits, anchor: int, reach: float) -> Poses:
    return Poses(fits.poses.centre if anchor == WHOLE else fits.points[:, anchor], fits.poses.axis * reach)


def _in_bytes(layer: Floats) -> Layer:
    """A cascade's layer of one step, from weights with the biases as their last row."""
    scales = np.abs(layer[:-1]).max(axis=1) / 127 + np.float32(1e-12)
    weights = np.rint(layer[:-1].T / scales).astype(np.int8, order="C")
    return Layer(weights[None], scales[None], layer[-1:])


class _Teacher:
    """Sets one step its exercises."""

    def __init__(
        self,
        tiles: Tiles,
        scenes: Scenes,
        mistakes: Fits,
        shape: Complexes,
        lesson: Lesson,
        anchor: int,
        rng: np.random.Generator,
    ) -> None:
        self.tiles, self.scenes, self.lesson, self.anchor, self.rng = tiles, scenes, lesson, anchor, rng
        self.shape = shape
        objects = Fits(np.arange(len(tiles.points)), tiles.poses, tiles.points, np.zeros(len(tiles.points)))
        self.object_patches = _patches(objects, anchor, lesson.reach)
        self.labelled = np.flatnonzero(~np.isnan(self.object_patches.centre))
        self.mistake_patches = _patches(mistakes, anchor, lesson.reach)
        self.mistake_pictures = mistakes.pictures
        self.hardness = np.cumsum(np.exp(np.minimum(mistakes.odds, 0) / _EASE))
        # Where the points are expected in the patch; the network learns the rest, in units of the shift.
        only_anchor = np.where(np.arange(len(shape)) == anchor, 0j, np.nan)
        self.expected = shape / lesson.reach if lesson.whole else only_anchor
        self.unit = lesson.shift / lesson.reach

    def train(self, batches: int) -> Cascade:
        """A cascade of this one step, which lets all pass and gives its own log odds."""
        first, second, last = fit_network(self._batch, batches, self.rng)
        last[:, 1:] *= self.unit
        last[-1, 1:] += np.nan_to_num(self.expected).view(np.float64)
        settings = [np.array([value]) for value in (self.anchor, self.lesson.reach, _NO_FLOOR, 1.0)]
        return Cascade._make([*settings, *map(_in_bytes, (first, second, last))])

    def floor(self, step: Cascade) -> Floats:
        if not self.lesson.loss:
            return step.floor
        chosen = self.rng.choice(self.labelled, _FLOOR_SAMPLE)
        centre, axis = self._disturbed(self.object_patches.pick(chosen))
        fits = rough_fits(Poses(centre, axis / self.lesson.reach), self.shape)._replace(pictures=chosen)
        odds = run_cascade(self.tiles.pyramids, fits, self.shape, step, step.whole_steps).odds
        return np.array([min(np.quantile(odds, self.lesson.loss), _HIGHEST_FLOOR)])

    def _batch(self) -> Batch:
        wrong = int(BATCH * self.lesson.clutter)
        features, targets = self._objects(BATCH - wrong)
        chosen = np.searchsorted(self.hardness, self.rng.random(wrong) * self.hardness[-1])
        patches = self._disturbed(self.mistake_patches.pick(chosen))
        clutter = describe(self.scenes.pyramids, self.mistake_pictures[chosen], patches)
        targets = np.concatenate([targets, np.full((wrong, *targets.shape[1:]), np.nan, np.float32)])
        real = (np.arange(BATCH) < BATCH - wrong).astype(np.float32)
        return Batch(np.concatenate([features, clutter]), real, targets)

    def _objects(self, count: int) -> tuple[Floats, Floats]:
        chosen = self.rng.choice(self.labelled, count)
        patches = self._disturbed(self.object_patches.pick(chosen))
        seen = (self.tiles.points[chosen] - patches.centre[:, None]) / patches.axis[:, None]
        targets = ((seen - self.expected) * (1 / self.unit)).astype(np.complex64)
        return describe(self.tiles.pyramids, chosen, patches), targets[..., None].view(np.float32)

    def _disturbed(self, patches: Poses) -> Poses:
        """Normal errors of varying spread, whose tails are heavy like those of real ones."""
        centre, axis = patches
        errors = self.rng.standard_normal((2, 2 * len(centre))).view(np.complex128)
        shift, twist = errors * self.rng.uniform(0.5, 1.5, len(centre))
        return Poses(centre + axis * shift * self.unit, axis * np.exp(twist * self.lesson.twist))
