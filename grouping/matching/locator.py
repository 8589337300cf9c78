"""`locate`: every place where a template appears."""

import math
from collections.abc import Callable
from typing import Any

import cv2

from grouping._options import as_count, as_number, as_window
from grouping._picture import as_picture
from grouping._typing import Seed
from grouping.matching.evidence import ENOUGH
from grouping.matching.finder import Finder
from grouping.matching.options import as_limits, as_outline, as_seed, as_templates, those_that_fit
from grouping.matching.ranking import rank
from grouping.matching.result import Matches
from grouping.matching.scene import Scene
from grouping.matching.sieve import Goal

_SMALLEST_IMAGE = 5  # px a side; a smaller one has no room for an edge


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
    options = angles, scales, max_matches, min_score, region, mask, match_colour, channels, rng
    return locate_with(Finder, template, image, *options)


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
    outline = as_outline(region, picture.shape)
    rows = picture.pixels.reshape(len(picture.pixels), -1)
    if min(picture.shape) < _SMALLEST_IMAGE or not cv2.hasNonZero(rows):
        return Matches()
    templates = those_that_fit(templates, picture.shape, limits)

    window = None
    if outline is not None:
        reach = limits.largest * max(math.hypot(*wanted.template.size) for wanted in templates) / 2
        low, high = outline.min(axis=0) - reach, outline.max(axis=0) + reach
        window = as_window((*low, *(high - low)), picture.shape)
    finder = make_finder(Scene(picture, window, bool(match_colour)), as_seed(rng))
    goal = Goal(limits, most, min_score, outline)
    found = [(wanted, group) for wanted in templates for group in finder.find(wanted.template, goal)]
    return rank(found, min_score, max_matches)
