"""The regression cascade: from a rough pose to the points, and to a verdict on whether a face is there.

Each step looks at one patch, and a small network says where the points lie in it and how like the
real thing it looks. The first steps see the whole face and move every point. The later ones see the
surroundings of one point, and move only that.
"""

from typing import Any, NamedTuple

import numpy as np

from grouping._jit import borrowing_kernel
from grouping._typing import Bools, Floats, Ints
from grouping.faces.layers import Layer, apply_layer
from grouping.faces.patches import FEATURES, PatchWork, describe_patch, new_patch_work
from grouping.faces.pose import Complexes, Poses, fit_pose
from grouping.faces.pyramid import Pyramids

WHOLE = -1  # the anchor of a step that sees the whole object
_FARTHEST = 1e9  # pixels; only a damaged model sends a patch so far that its place is no longer an integer


class Cascade(NamedTuple):
    anchor: Ints  # (steps,) the point on which the patch is centred, or WHOLE
    reach: Floats  # (steps,) half the patch's side, in window radii
    floor: Floats  # (steps,) a candidate with lower log odds than this goes no further
    weight: Floats  # (steps,) of the step's log odds in the verdict
    first: Layer  # from the patch's features; rectified
    second: Layer  # rectified
    last: Layer  # to the log odds, then x and y of each point in the patch

    @property
    def whole_steps(self) -> Ints:
        return (self.anchor == WHOLE).nonzero()[0]

    @property
    def point_steps(self) -> Ints:
        return (self.anchor != WHOLE).nonzero()[0]


class Fits(NamedTuple):
    """Candidates on their way through the cascade."""

    pictures: Ints  # (n,) which of the pyramids' pictures each is in
    poses: Poses
    points: Complexes  # (n, points)
    odds: Floats  # (n,) the weighted sum so far of the steps' log odds

    def pick(self, chosen: Any) -> "Fits":
        return Fits(self.pictures[chosen], self.poses.pick(chosen), self.points[chosen], self.odds[chosen])


def rough_fits(poses: Poses, shape: Complexes, odds: float = 0.0) -> Fits:
    """The mean shape at each pose, in the first picture."""
    count = len(poses.centre)
    return Fits(np.zeros(count, np.int64), poses, poses.place(shape), np.full(count, odds))


def run_cascade(pyramids: Pyramids, fits: Fits, shape: Complexes, cascade: Cascade, steps: Ints) -> Fits:
    """The candidates refined by the listed steps, without those that fell below a step's floor."""
    if not len(fits.odds):
        return fits
    fits = Fits(fits.pictures, Poses(*map(np.copy, fits.poses)), fits.points.copy(), fits.odds.copy())
    sizes = FEATURES, *(layer.biases.shape[1] for layer in (cascade.first, cascade.second, cascade.last))
    work = _Work(new_patch_work(), np.empty(max(sizes), np.int16), *(np.empty(n, np.float32) for n in sizes))
    passed = np.ones(len(fits.odds), np.bool_)
    _run(pyramids, fits, shape, cascade, steps, work, passed)
    return fits.pick(passed)


class _Work(NamedTuple):
    patch: PatchWork
    levels: Ints  # a layer's inputs as int16
    features: Floats
    wide: Floats
    narrow: Floats
    answers: Floats


@borrowing_kernel
def _run(
    pyramids: Pyramids,
    fits: Fits,
    shape: Complexes,
    cascade: Cascade,
    steps: Ints,
    work: _Work,
    passed: Bools,
) -> None:
    answers = work.answers
    for step in steps:  # the outer loop, so that a step's weights are fetched once
        anchor = cascade.anchor[step]
        for fit in range(len(passed)):
            if not passed[fit]:
                continue
            centre = fits.poses.centre[fit] if anchor == WHOLE else fits.points[fit, anchor]
            axis = fits.poses.axis[fit] * cascade.reach[step]
            if not abs(centre) + abs(axis) < _FARTHEST:
                passed[fit] = False
                continue
            describe_patch(pyramids, fits.pictures[fit], centre, axis, work.patch, work.features)
            apply_layer(cascade.first, step, work.features, np.float32(0), work.levels, work.wide)
            apply_layer(cascade.second, step, work.wide, np.float32(0), work.levels, work.narrow)
            apply_layer(cascade.last, step, work.narrow, np.float32(-np.inf), work.levels, answers)
            for point in range(len(shape)):
                if anchor in (WHOLE, point):
                    fits.points[fit, point] = centre + axis * complex(
                        answers[1 + 2 * point], answers[2 + 2 * point]
                    )
            if anchor == WHOLE:
                fits.poses.centre[fit], fits.poses.axis[fit] = fit_pose(fits.points[fit], shape)
            fits.odds[fit] += cascade.weight[step] * answers[0]
            passed[fit] = answers[0] >= cascade.floor[step]
