"""From the agreement of each edgel to one score that means the same for every template."""

from typing import NamedTuple

import numpy as np

from grouping._jit import kernel
from grouping._typing import Bools, Floats
from grouping.matching.field import Field
from grouping.matching.fit import measure_agreement
from grouping.matching.pose import Pose
from grouping.matching.views import PATCHES, Marks, View

ENOUGH = 0.5


class Reading(NamedTuple):
    """How one view agrees with the image at one pose."""

    field: Field
    view: View
    showing: Bools  # per patch
    agreement: Floats  # per edgel
    contrast: Floats
    score: float
    share: float
    visible: float


def take_reading(field: Field, view: View, pose: Pose) -> Reading:
    values = np.empty((2, len(view.marks.x)), np.float32)
    agreement, contrast = values[0], values[1]
    measure_agreement(field, view.marks, pose, agreement, contrast)
    showing = np.empty(PATCHES * PATCHES, np.bool_)
    return Reading(
        field,
        view,
        showing,
        agreement,
        contrast,
        *_weigh(view.marks, agreement, np.zeros((2, PATCHES * PATCHES)), showing),
    )


@kernel
def _weigh(marks: Marks, agreement: Floats, patches: Floats, showing: Bools) -> tuple[float, float, float]:
    earned, worth = patches[0], patches[1]
    total = 1e-9
    for mark in range(len(agreement)):
        total += marks.weight[mark]
        if agreement[mark] >= 0:
            earned[marks.patch[mark]] += marks.weight[mark] * agreement[mark]
            worth[marks.patch[mark]] += marks.weight[mark]
    evidence, possible, share = 0.0, 1e-9, 0.0
    for patch in range(len(earned)):
        evidence += max(0.0, earned[patch] - 0.35 * worth[patch])
        possible += 0.55 * worth[patch]
        share += earned[patch]
        showing[patch] = earned[patch] > 0.4 * worth[patch]
    ratio = min(1.0, evidence / possible)
    needed = min(0.7, 1.8 / np.sqrt(possible))
    score = 0.5 * ratio / needed if ratio < needed else 0.5 + 0.5 * (ratio - needed) / (1 - needed)
    return score, share / total, ratio
