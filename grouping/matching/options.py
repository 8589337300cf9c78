"""The arguments of `locate`, checked and put in the forms that the search uses."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from grouping._options import as_generator, as_range, as_window
from grouping._typing import Floats, Seed
from grouping.errors import InputError
from grouping.matching.pose import Limits
from grouping.matching.result import Match
from grouping.matching.template import Template

_SEEDS_PER_CALL = 2**30  # each swarm takes the next


class Wanted(NamedTuple):
    template: Template
    label: str | None


def as_limits(angles: Any, scales: Any) -> Limits:
    first, last = as_range(angles, "angles")
    smallest, largest = as_range(scales, "scales")
    if not 1e-3 <= smallest <= largest <= 1e3:
        raise InputError(f"scales must lie between 0.001 and 1000, not {scales!r}")
    middle = math.radians(math.remainder(first / 2 + last / 2, 360))
    return Limits(middle, math.radians(min(last / 2 - first / 2, 180)), smallest, largest)


def as_seed(rng: Seed) -> int:
    """A whole number as it is, since making a generator of it would take a twentieth of a quick search."""
    if isinstance(rng, int) and 0 <= rng < 2**32:
        return rng * _SEEDS_PER_CALL
    return int(as_generator(rng).integers(2**62))


def as_templates(given: Any, mask: Any, channels: str) -> list[Wanted]:
    def prepared(item: Any) -> Template:
        if not isinstance(item, Template):
            return Template(item, mask=mask, channels=channels)
        if mask is not None:
            raise InputError("give the mask to Template(), which is already prepared, and not to locate()")
        return item

    if isinstance(given, np.ndarray):
        return [Wanted(prepared(given), None)]
    if isinstance(given, Mapping):
        wanted = [Wanted(prepared(item), str(key)) for key, item in given.items()]
    elif isinstance(given, list | tuple) and all(_is_picture(item) for item in given):
        several = len(given) > 1
        templates = enumerate(map(prepared, given))
        wanted = [Wanted(item, item.label or (str(place) if several else None)) for place, item in templates]
    else:
        only = prepared(given)
        wanted = [Wanted(only, only.label)]
    if not wanted:
        raise InputError("there is no template to look for")
    return wanted


def _is_picture(item: Any) -> bool:
    """As opposed to a row of one picture that is given as nested lists."""
    return not isinstance(item, list | tuple) and getattr(item, "ndim", 2) > 1


def those_that_fit(templates: list[Wanted], shape: tuple[int, int], limits: Limits) -> list[Wanted]:
    fitting = [wanted for wanted in templates if _fits(wanted.template.size, shape, limits)]
    if not fitting:
        width, height = templates[0].template.size
        raise InputError(
            f"the template ({width} x {height}) cannot fit in the image ({shape[1]} x {shape[0]}) at any "
            "allowed scale: are the arguments in the right order? The template comes first"
        )
    return fitting


def _fits(size: tuple[int, int], shape: tuple[int, int], limits: Limits) -> bool:
    width, height = limits.smallest * size[0], limits.smallest * size[1]
    if math.hypot(width, height) <= min(shape):
        return True
    quarter_turns = np.clip(np.arange(-4, 5) * math.pi / 2 - limits.angle, -limits.leeway, limits.leeway)
    angles = limits.angle + np.r_[np.linspace(-limits.leeway, limits.leeway, 361), quarter_turns]
    cos, sin = abs(np.cos(angles)), abs(np.sin(angles))
    across, down = width * cos + height * sin, width * sin + height * cos
    return bool(((across < shape[1] + 1) & (down < shape[0] + 1)).any())


def as_outline(region: Any, shape: tuple[int, int]) -> Floats | None:
    """The region's four corners, or None for the whole image."""
    if region is None:
        return None
    if isinstance(region, Match):
        return region.corners.astype(np.float32)
    rows, columns = as_window(region, shape)
    left, right, top, bottom = columns.start, columns.stop, rows.start, rows.stop
    corners = np.array([[left, top], [right, top], [right, bottom], [left, bottom]]) - 0.5
    return corners.astype(np.float32)
