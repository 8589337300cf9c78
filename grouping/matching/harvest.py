"""The poses that a swarm kept, refined where they were found and thinned to those worth a closer look."""

from operator import itemgetter
from typing import NamedTuple

import numpy as np

from grouping._jit import borrowing_kernel, subroutine
from grouping._records import Records, layout, local
from grouping._typing import Floats
from grouping._vectors import in_lanes
from grouping.matching.claims import has_near
from grouping.matching.evidence import BEYOND_CHANCE, ENOUGH, MIXED_GAIN, WHOLE, judge
from grouping.matching.field import Field
from grouping.matching.fit import fit_pose
from grouping.matching.index import ENTRIES, QUARTERS, Group, Index
from grouping.matching.marks import Marks
from grouping.matching.plan import Task
from grouping.matching.pose import MIXED, Limits, Pose

WORTH_A_LOOK = 0.2  # the least rough score that a closer look has been seen to redeem
KEPT = layout(
    **dict.fromkeys(Pose._fields, np.float64),
    group=np.int32,
    agreeing=np.int32,  # edgels, by which it is ranked
)

_SCORE = len(Pose._fields)  # the column after a settled pose; its share is the last
_PATIENCE = 24  # poses settled in vain, in a row, before the rest are left
_CONVINCING = 0.45  # a score that is not in vain
_SAME_POSE = 1.5  # px between settled poses; twice that between a harvested and a settled one
_RADIUS = 16  # px; about that of a view
_STEPS = 2  # of a fit
_FIRST_EDGELS = 64  # of its own group bring a pose near enough for the rest
_WORK = layout(agreement=(np.float32, len(QUARTERS) * ENTRIES))


class Rough(NamedTuple):
    """A settled pose, as judged by the index's edgels alone."""

    score: float
    share: float
    level: int
    pose: Pose


def settle(field: Field, task: Task, kept: Records) -> list[Rough]:
    """Those that are worth a look, or else the best."""
    if len(kept) == 0:
        return []
    settled = np.empty((len(kept), _SCORE + 2))
    count = _settle(field, task.entries, task.limits, task.mixed, kept, settled)
    rows = settled[:count].tolist()
    worthy = [row for row in rows if row[_SCORE] >= WORTH_A_LOOK] or [max(rows, key=itemgetter(_SCORE))]
    return [Rough(score, share, task.level, Pose(*pose)) for *pose, score, share in worthy]


@borrowing_kernel
def _settle(field: Field, index: Index, limits: Limits, mixed: bool, kept: Records, settled: Floats) -> int:
    count, in_vain, apart, number = 0, 0, _SAME_POSE * field.step, -1
    for _ in range(len(kept)):
        number = _next_best(kept, number)
        row, group = kept[number], index.groups[kept[number].group]
        pose, marks = Pose(row.x, row.y, row.angle, row.scale, row.polarity), index.marks[group.source]
        if has_near(settled[:count], pose, _RADIUS / group.zoom, 2 * apart):
            continue
        pose = fit_pose(field, marks, group.first, group.first + _FIRST_EDGELS, pose, limits, _STEPS)
        pose = fit_pose(field, marks, 0, group.end, pose, limits, _STEPS)
        if has_near(settled[:count], pose, _RADIUS / group.zoom, apart):
            continue
        score, share = _rough_score(field, marks, group, pose)
        if mixed and share < WHOLE:
            other = Pose(pose.x, pose.y, pose.angle, pose.scale, MIXED)
            other = fit_pose(field, marks, 0, group.end, other, limits, _STEPS)
            its_score, its_share = _rough_score(field, marks, group, other)
            if its_share > share + MIXED_GAIN and its_score > score:
                pose, score, share = other, its_score, its_share
        for column, value in enumerate((pose.x, pose.y, pose.angle, pose.scale, pose.polarity, score, share)):
            settled[count, column] = value
        count, in_vain = count + 1, 0 if score >= _CONVINCING else in_vain + 1
        if in_vain == _PATIENCE:
            break
    return count


@subroutine
def _next_best(kept: Records, last: int) -> int:
    """The pose that follows `last` (-1 at first) in the order of agreement."""
    level = kept[last].agreeing if last >= 0 else ENTRIES + 1
    for number in range(last + 1, len(kept)):
        if kept[number].agreeing == level:
            return number
    best, most = -1, -1
    for number in range(len(kept)):
        if most < kept[number].agreeing < level:
            best, most = number, kept[number].agreeing
    return best


@subroutine
def _rough_score(field: Field, marks: Marks, group: Group, pose: Pose) -> tuple[float, float]:
    """Score and share. Tones are not checked here, so a pose with little proof must rank low."""
    agreement = local(_WORK).agreement[: in_lanes(group.end)]
    score, proof, share, _, _, _ = judge(field, marks, pose, BEYOND_CHANCE, agreement)
    return min(score, ENOUGH + (1 - ENOUGH) * proof * share), share
