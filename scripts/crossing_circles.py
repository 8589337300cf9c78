"""Two crossing circles in clutter: the scene on which the CLM's methods are compared."""

from typing import Any

import numpy as np

from grouping import clm
from grouping._typing import Floats, Ints
from grouping.edges.edgels import Edgels
from grouping.edges.symmetry import Tolerance, symmetry_proximity

SIDE = 200  # px
RADIUS = 50  # px
CENTRES = ((72, 100), (128, 100))
PER_CIRCLE, CLUTTER = 40, 40  # edgels

# The reach and the curvature suit these circles, so that support goes well round each.
TOLERANCE = Tolerance(reach=40.0, angle=0.15, position=1.5, curvature=0.02)
PARAMETERS: dict[str, Any] = {"layers": 4, "inhibition": 0.03, "ground": 1.0}


def crossing_circles(seed: int) -> tuple[Edgels, Ints]:
    """Two crossing, jittered circles in clutter, and each edgel's circle, or -1."""
    rng = np.random.default_rng(seed)
    rows = [rng.uniform(0, (SIDE, SIDE, np.pi), (CLUTTER, 3))]
    for x, y in CENTRES:
        turn = np.linspace(0, 2 * np.pi, PER_CIRCLE, endpoint=False) + rng.uniform(0, np.pi)
        circle = np.c_[x + RADIUS * np.cos(turn), y + RADIUS * np.sin(turn), turn + np.pi / 2]
        rows.append(circle + rng.normal(0, (0.5, 0.5, 0.04), circle.shape))
    table = np.vstack(rows)
    return Edgels(table[:, :2], table[:, 2] % np.pi), np.repeat([-1, 0, 1], [CLUTTER, PER_CIRCLE, PER_CIRCLE])


def group_circles(edgels: Edgels, **options: Any) -> clm.State:
    return clm.solve(symmetry_proximity(edgels, tolerance=TOLERANCE), **(PARAMETERS | options))


def adjusted_rand_index(labels: Ints, other: Ints) -> float:
    """Agreement of two groupings: 1 if they are the same, about 0 by chance. The ground is a group."""
    shared = np.zeros((labels.max() + 2, other.max() + 2))
    np.add.at(shared, (labels, other), 1)

    def pairs(counts: Floats) -> float:
        return float((counts * (counts - 1)).sum() / 2)

    ours, theirs = pairs(shared.sum(axis=1)), pairs(shared.sum(axis=0))
    chance = ours * theirs / pairs(shared.sum())
    return (pairs(shared) - chance) / ((ours + theirs) / 2 - chance)
