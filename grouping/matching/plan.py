"""Where to search, and how hard: the rounds of a search, and the pyramid levels that each one visits."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from grouping._typing import Bools
from grouping.matching.evidence import Reading
from grouping.matching.index import FEWEST_EDGELS, Index, each_group, index_of_detail
from grouping.matching.looks import Look, size_at, zoom_of
from grouping.matching.pose import Limits
from grouping.matching.sightings import CELL
from grouping.matching.views import SIZES_PER_OCTAVE


class Round(NamedTuple):
    side: float  # px; the template is searched at the level where it is from one to two times this size
    draws: int  # cells of the image that give a draw, in an area of the template's size
    faintest: float  # the share of edgels that agree in the faintest match that the test must hold
    size_step: int  # every so many sizes of view are searched
    quartered: bool  # each test looks at one quarter of the template, which may be all that shows
    mixed: bool  # a solid part may be lighter than its ground here and darker there
    lenience: int = 0  # probes by which a draw may fall short
    apart: bool = False  # each size and quarter has a swarm, and so a draw from every sighting


GLANCE = Round(side=18, draws=10, size_step=2, faintest=0.6, quartered=False, mixed=False)
SWEEP = Round(side=24, draws=60, size_step=1, faintest=0.4, quartered=False, mixed=True)
CLOSE_UP = Round(side=48, draws=80, size_step=1, faintest=0.5, quartered=True, mixed=True)
FINE_GRAIN = Round(side=64, draws=160, size_step=1, faintest=0.45, quartered=True, mixed=False, lenience=1)
PATTERN = Round(side=18, draws=160, size_step=1, faintest=0.5, quartered=True, mixed=False, apart=True)
LAST_RESORT = Round(side=24, draws=36, size_step=1, faintest=0.6, quartered=False, mixed=False)


class Task(NamedTuple):
    """What one round does at one level."""

    level: int
    stride: int  # every so many cells give a draw
    entries: Index
    limits: Limits
    faintest: float
    mixed: bool


_DETAIL_SHOWN = 0.8  # share of its edgels


def has_structure(look: Look) -> bool:
    return look.view(look.size_for(GLANCE.side)).edgels >= FEWEST_EDGELS


def task_for_detail(reading: Reading, telling: Bools, limits: Limits) -> Task:
    """A search that draws and tests only some edgels of a view, and then settles with all."""
    entries = index_of_detail(reading.view, telling)
    return Task(reading.level, 1, entries, limits, _DETAIL_SHOWN, False)


def tasks_of(look: Look, limits: Limits, plan: Round) -> Iterator[Task]:
    """The tasks of each level, from the one that holds the template's own size outwards."""
    sizes: dict[int, tuple[int, ...]] = {}
    for size in _sizes_between(limits.smallest, limits.largest, plan.size_step):
        level = look.level_for(zoom_of(size), plan.side)
        sizes[level] = (*sizes.get(level, ()), size - SIZES_PER_OCTAVE * level)
    mixed = plan.mixed and look.is_solid(limits.largest)
    for level, at_level in sizes.items():
        # A quarter of a bare outline says too little.
        entries = look.index(tuple(sorted(at_level)), plan.quartered and not mixed)
        if plan.lenience:
            entries = entries._replace(least_fit=entries.least_fit - plan.lenience)
        # A corner fits at every size, so one size would win all the draws.
        apart = plan.apart or (len(at_level) > 1 and not plan.quartered and look.is_bare_polygon)
        cells = (look.extent * zoom_of(min(at_level)) / CELL) ** 2
        for index in each_group(entries) if apart else [entries]:
            if len(index.groups):
                yield Task(level, max(1, round(cells / plan.draws)), index, limits, plan.faintest, mixed)


@lru_cache(maxsize=64)
def _sizes_between(smallest: float, largest: float, step: int) -> list[int]:
    every = range(size_at(smallest, 0), size_at(largest, 0) + 1)
    return sorted([size for size in every if size % step == 0] or every, key=abs)
