"""Where to search, and how hard: the rounds of a search, and the pyramid levels that each one visits."""

import math
from typing import NamedTuple

from grouping.matching.looks import Look, size_at, zoom_of
from grouping.matching.pose import Limits
from grouping.matching.prior import FEWEST_EDGELS, Index
from grouping.matching.sightings import CELL


class Round(NamedTuple):
    side: float  # px; the template is searched at the level where it is from one to two times this size
    draws: int  # cells of the image that give a draw, in an area of the template's size
    faintest: float  # the share of edgels that agree in the faintest match that the test must hold
    quartered: bool  # each test looks at one quarter of the template, which may be all that shows
    mixed: bool  # a solid part may be lighter than its ground here and darker there


GLANCE = Round(side=18, draws=12, faintest=0.6, quartered=False, mixed=False)
SWEEP = Round(side=24, draws=60, faintest=0.4, quartered=False, mixed=True)
CLOSE_UP = Round(side=48, draws=80, faintest=0.5, quartered=True, mixed=True)


class Task(NamedTuple):
    """What one round does at one level."""

    level: int
    stride: int  # every so many cells give a draw
    entries: Index
    limits: Limits
    faintest: float
    mixed: bool


_ENOUGH_EDGELS = 40  # with fewer, the template's detail needs a finer level
_SMALLEST = 9.5  # px; smaller copies are searched only if the caller's scales allow nothing else


def has_structure(look: Look) -> bool:
    return len(look.view(size_at(1, _level_for(look, 1, GLANCE.side))).marks.x) >= FEWEST_EDGELS


def useful_limits(look: Look, limits: Limits) -> Limits:
    """The limits without the scales at which the template is too small to recognise."""
    return limits._replace(smallest=min(max(limits.smallest, _SMALLEST / look.extent), limits.largest))


def tasks_of(look: Look, limits: Limits, plan: Round) -> list[Task]:
    sizes: dict[int, tuple[int, ...]] = {}
    for size in range(size_at(limits.smallest, 0), size_at(limits.largest, 0) + 1):
        level = _level_for(look, zoom_of(size), plan.side)
        sizes[level] = (*sizes.get(level, ()), size_at(zoom_of(size), level))
    mixed = plan.mixed and look.is_solid(limits.largest)
    tasks = []
    for level, at_level in sizes.items():
        entries = look.index(at_level, plan.quartered and not mixed)  # a quarter of an outline says little
        cells = (look.extent * zoom_of(at_level[0]) / CELL) ** 2
        if len(entries.zoom):
            tasks.append(
                Task(level, max(1, round(cells / plan.draws)), entries, limits, plan.faintest, mixed)
            )
    return tasks


def _level_for(look: Look, scale: float, side: float) -> int:
    level = max(0, math.floor(math.log2(look.extent * scale / side)))
    while level and (size := size_at(scale, level)) < 0 and len(look.view(size).marks.x) < _ENOUGH_EDGELS:
        level -= 1
    return level
