"""Where to search, and how hard: the rounds of a search, and the pyramid levels that each one visits."""

import math
from typing import NamedTuple

from grouping.matching.looks import Look, size_at
from grouping.matching.pose import Limits
from grouping.matching.views import SIZES_PER_OCTAVE

Levels = dict[int, tuple[int, ...]]  # per pyramid level, the sizes of the views to search there


class Round(NamedTuple):
    side: float  # px; the template is searched at the level where it is from one to two times this size
    stride: int  # every so many cells of the image give a draw
    mirrors: int  # 2 to try reversed contrast as well
    faintest: float  # the share of edgels that agree in the faintest match that the test must hold


GLANCE = Round(side=24, stride=4, mirrors=1, faintest=0.6)
SWEEP = Round(side=24, stride=1, mirrors=2, faintest=0.4)
CLOSE_UP = Round(side=48, stride=3, mirrors=1, faintest=0.4)

_ENOUGH_EDGELS = 48  # with fewer, the template's detail needs a finer level
_FEWEST_EDGELS = 6  # fewer cannot fix a pose
_SMALLEST = 9.5  # px; smaller copies are searched only if the caller's scales allow nothing else


def has_structure(look: Look) -> bool:
    return len(look.view(size_at(1, _level_for(look, 1, GLANCE.side))).marks.x) >= _FEWEST_EDGELS


def useful_limits(look: Look, limits: Limits) -> Limits:
    """The limits without the scales at which the template is too small to recognise."""
    return limits._replace(smallest=min(max(limits.smallest, _SMALLEST / look.extent), limits.largest))


def levels_of(look: Look, limits: Limits, side: float) -> Levels:
    levels: Levels = {}
    for size in range(size_at(limits.smallest, 0), size_at(limits.largest, 0) + 1):
        scale = 2 ** (size / SIZES_PER_OCTAVE)
        level = _level_for(look, scale, side)
        if len(look.view(size_at(scale, level)).marks.x) >= _FEWEST_EDGELS:
            levels[level] = (*levels.get(level, ()), size_at(scale, level))
    return levels


def _level_for(look: Look, scale: float, side: float) -> int:
    level = max(0, math.floor(math.log2(look.extent * scale / side)))
    while (
        level and size_at(scale, level) < 0 and len(look.view(size_at(scale, level)).marks.x) < _ENOUGH_EDGELS
    ):
        level -= 1
    return level
