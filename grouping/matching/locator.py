"""`locate`: every place where a template appears."""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import cv2
import numpy as np

from grouping._options import as_count, as_generator, as_number, as_range, as_window
from grouping._picture import as_picture
from grouping._typing import Seed
from grouping.errors import InputError
from grouping.matching.candidates import TOO_LITTLE, Candidate
from grouping.matching.evidence import ENOUGH
from grouping.matching.finder import Finder
from grouping.matching.pose import Limits, Pose
from grouping.matching.result import Match, Matches
from grouping.matching.scene import Scene
from grouping.matching.sieve import Goal
from grouping.matching.template import Template

_SMALLEST_IMAGE = 5  # px a side; a smaller one has no room for an edge
_NEAR_EQUAL = 0.02  # scores this close rank by their turn
_SAME_PLACE = 0.6  # overlap, over the larger box, at which matches of two templates are one object


class Wanted(NamedTuple):
    template: Template
    label: str | None


def locate(
    template: Any,
    image: Any,
    *,
    angles: Any = (-180, 180),
    scales: Any = (0.5, 2),
    max_matches: int | None = None,
    min_score: float = ENOUGH,
    region: Any = None,
    mask: Any = None,
    match_colour: bool = True,
    channels: str = "rgb",
    rng: Seed = 0,
) -> Matches:
    """Find every copy of a template in an image, at any angle and scale, to a fraction of a pixel.

    Parameters
    ----------
    template : array_like, Template, or a list or dict of them
        What to look for. The matches of several carry a label: the dict's key, else the template's own,
        else its place in the list.
    image : array_like or PIL image
        H x W, RGB or RGBA, of any real type and range.
    angles : (low, high) or float
        Degrees, clockwise on screen.
    scales : (low, high) or float
        Size in the image over size in the template.
    max_matches : int, optional
        Return the best so many. A search that has found them stops early.
    min_score : float
        From 0 to 1. At 0 nothing is turned down, not even a look-alike.
    region : (x, y, width, height) or Match, optional
        Only matches whose centre lies in it.
    mask : array_like, optional
        Of the template's height and width; zero where the template is to be ignored.
    match_colour : bool
        Reject the same shape in another colour, when both pictures have colour.
    channels : {"rgb", "bgr"}
    rng : int, Generator or None

    Returns
    -------
    Matches
        A list of `Match`, best first; near-equal ones by smallest turn. Its ``best_rejected`` is the
        closest candidate that was turned down.

    Raises
    ------
    InputError
        For a template with no structure, or one that cannot fit in the image at any allowed scale.

    Examples
    --------
    >>> image = np.zeros((120, 160))
    >>> image[40:80, 60:70] = image[70:80, 60:90] = 1
    >>> (match,) = locate(np.rot90(image[30:90, 50:100]), image)
    >>> round(match.angle), np.round(match.center, 1).tolist()
    (90, [74.5, 59.5])
    """
    return locate_with(
        Finder,
        template,
        image,
        angles,
        scales,
        max_matches,
        min_score,
        region,
        mask,
        match_colour,
        channels,
        rng,
    )


def locate_with(
    make_finder: Callable[[Scene, int], Finder],
    template: Any,
    image: Any,
    angles: Any,
    scales: Any,
    max_matches: int | None,
    min_score: float,
    region: Any,
    mask: Any,
    match_colour: bool,
    channels: str,
    rng: Seed,
) -> Matches:
    """`locate`, with a finder that may record or vary the search."""
    limits = as_limits(angles, scales)
    most = math.inf if max_matches is None else as_count(max_matches, "max_matches")
    min_score = as_number(min_score, "min_score", high=1)
    picture = as_picture(image, channels)
    templates = as_templates(template, mask, channels)
    outline = _as_outline(region, picture.shape)
    if min(picture.shape) < _SMALLEST_IMAGE or not cv2.hasNonZero(
        picture.pixels.reshape(picture.shape[0], -1)
    ):
        return Matches()
    templates = _those_that_fit(templates, picture.shape, limits)
    window, inside = None, None
    if outline is not None:
        reach = limits.largest * max(math.hypot(*wanted.template.size) for wanted in templates) / 2
        low, high = outline.min(axis=0) - reach, outline.max(axis=0) + reach
        window, inside = as_window((*low, *(high - low)), picture.shape), _inside(outline)

    finder = make_finder(Scene(picture, window, bool(match_colour)), as_seed(rng))
    goal = Goal(limits, most, min_score, inside or _anywhere)
    found = [
        (wanted, candidates) for wanted in templates for candidates in finder.find(wanted.template, goal)
    ]
    groups = [
        [as_match(candidate, *wanted) for candidate in candidates if _is_accepted(candidate, min_score)]
        for wanted, candidates in found
    ]
    matches = Matches(_ranked(_one_per_object(groups))[:max_matches])
    rejected = [
        (each, wanted)
        for wanted, candidates in found
        for each in candidates
        if not _is_accepted(each, min_score)
    ]
    if rejected:
        closest, wanted = max(rejected, key=lambda pair: pair[0].merit)
        matches.best_rejected = as_match(closest, *wanted, rejection=closest.lookalike or TOO_LITTLE)
    return matches


def _is_accepted(candidate: Candidate, min_score: float) -> bool:
    return min_score == 0 or (candidate.score >= min_score and not candidate.lookalike)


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
        return rng << 30
    return int(as_generator(rng).integers(2**62))


def as_templates(given: Any, mask: Any, channels: str) -> list[Wanted]:
    def prepared(item: Any) -> Template:
        if not isinstance(item, Template):
            return Template(item, mask=mask, channels=channels)
        if mask is not None:
            raise InputError("give the mask to Template(), which is already prepared, and not to locate()")
        return item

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


def _those_that_fit(templates: list[Wanted], shape: tuple[int, int], limits: Limits) -> list[Wanted]:
    def fits(width: int, height: int) -> bool:
        if limits.smallest * math.hypot(width, height) <= min(shape):
            return True
        quarters = np.arange(-4, 5) * math.pi / 2 - limits.angle
        turns = (
            limits.angle
            + np.r_[np.linspace(-1, 1, 361) * limits.leeway, quarters.clip(-limits.leeway, limits.leeway)]
        )
        cos, sin = limits.smallest * abs(np.cos(turns)), limits.smallest * abs(np.sin(turns))
        return bool(
            ((width * cos + height * sin < shape[1] + 1) & (width * sin + height * cos < shape[0] + 1)).any()
        )

    fitting = [wanted for wanted in templates if fits(*wanted.template.size)]
    if not fitting:
        width, height = templates[0].template.size
        raise InputError(
            f"the template ({width} x {height}) cannot fit in the image ({shape[1]} x {shape[0]}) at any "
            "allowed scale: are the arguments in the right order? The template comes first"
        )
    return fitting


def _as_outline(region: Any, shape: tuple[int, int]) -> Any:
    """The region's four corners, or None for the whole image."""
    if region is None:
        return None
    if isinstance(region, Match):
        return region.corners.astype(np.float32)
    rows, columns = as_window(region, shape)
    left, right, top, bottom = columns.start, columns.stop, rows.start, rows.stop
    return np.array([[left, top], [right, top], [right, bottom], [left, bottom]], np.float32) - 0.5


def _anywhere(pose: Pose) -> bool:
    return True


def _inside(outline: Any) -> Callable[[Pose], bool]:
    return lambda pose: cv2.pointPolygonTest(outline, (pose.x, pose.y), False) >= 0


def as_match(candidate: Candidate, template: Template, label: str | None, **notes: Any) -> Match:
    pose = candidate.pose
    grip = complex(*template.origin) - complex(template.size[0] - 1, template.size[1] - 1) / 2
    grip *= pose.scale * complex(math.cos(pose.angle), math.sin(pose.angle))
    return Match(
        center=(pose.x, pose.y),
        angle=round(math.remainder(math.degrees(pose.angle), 360), 9) + 0.0,
        scale=pose.scale,
        score=candidate.score,
        visible=candidate.reading.visible,
        size=template.size,
        origin=(pose.x + grip.real, pose.y + grip.imag),
        label=label,
        symmetry=candidate.look.symmetry.order,
        **notes,
    )


def _one_per_object(groups: list[list[Match]]) -> list[Match]:
    """Where the matches of different templates coincide, only the best."""
    if len(groups) == 1:
        return groups[0]
    matches = sorted(
        ((match, group) for group, found in enumerate(groups) for match in found),
        key=lambda pair: -pair[0].score,
    )
    centres = np.array([complex(*match.center) for match, _ in matches])
    owners, kept = np.array([group for _, group in matches]), np.zeros(len(matches), bool)
    for place, (match, group) in enumerate(matches):
        near = kept & (owners != group) & (abs(centres - centres[place]) < match.scale * max(match.size) / 2)
        kept[place] = all(_overlap(match, matches[other][0]) < _SAME_PLACE for other in near.nonzero()[0])
    return [match for (match, _), keep in zip(matches, kept, strict=True) if keep]


def _overlap(first: Match, second: Match) -> float:
    # The nudge keeps sides from coinciding exactly, where OpenCV's intersection is unreliable.
    a, b = (first.corners + 0.003).astype(np.float32), second.corners.astype(np.float32)
    return float(cv2.intersectConvexConvex(a, b)[0] / max(cv2.contourArea(a), cv2.contourArea(b)))


def _ranked(matches: list[Match]) -> list[Match]:
    """Best first, but each run of near-equal scores by smallest turn."""
    keyed, leader = [], math.inf
    for match in sorted(matches, key=lambda match: -match.score):
        leader = match.score if match.score < leader - _NEAR_EQUAL * min(leader, 1) else leader
        keyed.append(((-leader, round(abs(match.angle) / 10)), match))
    return [match for _, match in sorted(keyed, key=lambda pair: pair[0])]
