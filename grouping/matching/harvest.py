"""The poses that a swarm kept, refined where they were found and thinned to those worth a closer look."""

from typing import NamedTuple

import numpy as np

from grouping._jit import borrowing_kernel
from grouping._typing import Floats
from grouping.matching.claims import has_near
from grouping.matching.evidence import BEYOND_CHANCE, ENOUGH, MIXED_GAIN, WHOLE, Scratch, judge, new_scratch
from grouping.matching.field import Field, signed
from grouping.matching.fit import fit_pose
from grouping.matching.plan import Task
from grouping.matching.pose import MIXED, Limits, Pose
from grouping.matching.prior import ENTRIES, Index
from grouping.matching.views import Marks, some_marks

GROUP = len(Pose._fields)  # the column after a harvested pose
_SETTLED = GROUP + 2  # columns of a settled one: the pose, its score and its share

_PATIENCE = 24  # poses settled in vain, in a row, before the rest are left
_CONVINCING = 0.45  # a score that is not in vain
_SAME_POSE = 1.5  # px between settled poses; twice that between a harvested and a settled one
_RADIUS = 16  # px; about that of a view
_STEPS = 2  # of a fit
_FIRST_EDGELS = 64  # of its own group bring a pose near enough for the rest


class Rough(NamedTuple):
    """A settled pose, as judged by the index's edgels alone."""

    score: float
    share: float
    level: int
    pose: Pose


def settle(field: Field, task: Task, rows: Floats) -> list[Rough]:
    """`rows` hold a pose and its group, best first."""
    if len(rows) == 0:
        return []
    settled, scratch = np.empty((len(rows), _SETTLED)), new_scratch(4 * ENTRIES)
    count = _settle(field, task.entries, task.limits, task.mixed, rows, settled, scratch)
    return [Rough(score, share, task.level, Pose(*pose)) for *pose, score, share in settled[:count].tolist()]


@borrowing_kernel
def _settle(
    field: Field, index: Index, limits: Limits, mixed: bool, rows: Floats, settled: Floats, scratch: Scratch
) -> int:
    count, in_vain, steps, apart = 0, 0, signed(_STEPS), _SAME_POSE * field.step
    for row in rows:
        pose, group = Pose(row[0], row[1], row[2], row[3], row[4]), int(row[GROUP])
        radius = _RADIUS / index.zoom[group]
        if has_near(settled[:count], pose, radius, 2 * apart):
            continue
        own = some_marks(index.marks, group * ENTRIES, group * ENTRIES + _FIRST_EDGELS)
        marks = _marks_of_view(index, group)
        pose = fit_pose(
            field, marks, fit_pose(field, own, pose, limits, steps, scratch), limits, steps, scratch
        )
        if has_near(settled[:count], pose, radius, apart):
            continue
        score, share = _rough_score(field, marks, pose, scratch)
        if mixed and share < WHOLE:
            other = fit_pose(
                field, marks, Pose(pose.x, pose.y, pose.angle, pose.scale, MIXED), limits, steps, scratch
            )
            its_score, its_share = _rough_score(field, marks, other, scratch)
            if its_share > share + MIXED_GAIN and its_score > score:
                pose, score, share = other, its_score, its_share
        for column, value in enumerate((pose.x, pose.y, pose.angle, pose.scale, pose.polarity, score, share)):
            settled[count, column] = value
        count, in_vain = count + 1, 0 if score >= _CONVINCING else in_vain + 1
        if in_vain == _PATIENCE:
            break
    return count


@borrowing_kernel
def _rough_score(field: Field, marks: Marks, pose: Pose, scratch: Scratch) -> tuple[float, float]:
    """Score and share. Tones are not checked here, so a pose with little proof must rank low."""
    score, proof, share, _, _ = judge(field, marks, pose, BEYOND_CHANCE, scratch)
    return min(score, ENOUGH + (1 - ENOUGH) * proof * share), share


@borrowing_kernel
def _marks_of_view(index: Index, group: int) -> Marks:
    """The entries of all the groups that come from the same view as this one, less the last one's repeats."""
    first, last = group, group
    while first > 0 and index.zoom[first - 1] == index.zoom[group]:
        first -= 1
    while last + 1 < len(index.zoom) and index.zoom[last + 1] == index.zoom[group]:
        last += 1
    return some_marks(index.marks, first * ENTRIES, last * ENTRIES + index.distinct[last])
