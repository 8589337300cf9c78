"""Training a locator, from the table of points to the finished model."""

import math
from collections.abc import Callable, Sequence
from itertools import count
from pathlib import Path

import numpy as np

from grouping._options import as_generator, as_number
from grouping._typing import Bytes, FilePath, Seed
from grouping.faces.cascade import Cascade, rough_fits, run_cascade
from grouping.faces.locate import LEAST_EYE_DISTANCE
from grouping.faces.model import Locator, eye_distance
from grouping.faces.pose import Complexes, fit_poses
from grouping.faces.training.backgrounds import generated_background
from grouping.faces.training.boosting import JURIES, STAGES, train_ferns
from grouping.faces.training.examples import Example, mean_shape, mirrored, read_backgrounds, read_examples
from grouping.faces.training.material import Tiles, make_scenes, make_tiles
from grouping.faces.training.steps import LESSONS, find_mistakes, train_steps

Progress = Callable[[int, int], object]

# How much of each there is at an effort of 1.
_TILES, _SCENES, _GENERATED, _BATCHES = 6000, 400, 30, 300
_LEAST_EFFORT = 0.1
_MOST_WINDOWS = 36_000  # of each class; ferns gain nothing from more
_USUAL_TILT = 45.0  # degrees; searched by default however upright the examples are
_TILT_MARGIN = 15.0  # degrees beyond the examples' tilts
_SMALLER = 0.7  # of the smallest example; the default search starts at this size, or
_USUAL_RADIUS = 22.0  # at this window radius in pixels, if that is less
_DOUBT = 3.0  # log odds; the most that is taken off, for clutter being far commoner than objects
_DOUBTED_SHARE = 0.15  # of the varied tiles, the most that this may cost


def train_locator(
    images_folder: FilePath,
    csv_path: FilePath,
    *,
    negatives: FilePath | None = None,
    mirror: bool = False,
    effort: float = 1.0,
    progress: Progress | None = None,
    rng: Seed = 0,
) -> Locator:
    """Train a model that finds your own object and places your own points on it.

    Parameters
    ----------
    images_folder : path
    csv_path : path
        A table with a row for each object: the column ``file``, then ``NAME_x`` and ``NAME_y`` in
        pixels for two or more points. An empty cell is an unlabelled point. Give every object in a
        picture its row, since the rest of the picture is taken as background.
    negatives : path, optional
        A folder of pictures without the object, like those that will be searched.
    mirror : bool
        Also learn from mirror images, in which points named with "left" and "right" change places.
    effort : float
        Scales the work, from 0.1 to 20. 1 takes about a minute for five points.
    progress : callable, optional
        Called as ``progress(done, total)``.
    rng : int or numpy.random.Generator

    Returns
    -------
    Locator
        Pass it to `locate_faces` as ``model``, or to `Tracker`; keep it with its ``save``.

    Raises
    ------
    InputError
        Naming the line of a bad row.

    Examples
    --------
    >>> import grouping
    >>> model = grouping.train_locator("photos", "points.csv")  # doctest: +SKIP
    >>> model.save("bracket.npz")  # doctest: +SKIP
    """
    effort = max(as_number(effort, "effort", high=20, positive=True), _LEAST_EFFORT)
    names, examples = read_examples(images_folder, csv_path)
    photos = [] if negatives is None else read_backgrounds(Path(negatives))
    if mirror:
        examples += [mirrored(example, names) for example in examples]
    return fit_locator(names, examples, photos, effort, progress, as_generator(rng))


def fit_locator(
    names: tuple[str, ...],
    examples: Sequence[Example],
    photos: Sequence[Bytes],
    effort: float,
    progress: Progress | None,
    rng: np.random.Generator,
) -> Locator:
    """A locator from examples, and from `photos` that do not hold the object."""
    advance = _counter(progress, 2 + STAGES + JURIES + sum(1 if own.whole else len(names) for own in LESSONS))
    shape = mean_shape(np.concatenate([example.points for example in examples]))
    backgrounds = [*photos, *(generated_background(rng) for _ in range(math.ceil(_GENERATED * effort)))]
    tiles = make_tiles(examples, shape, backgrounds, int(_TILES * effort), rng)
    scenes = make_scenes(examples, shape, backgrounds, int(_SCENES * effort), rng)
    advance()
    gate, juries = train_ferns(tiles, scenes, min(len(tiles.points), _MOST_WINDOWS), rng, advance)
    mistakes = find_mistakes(scenes, shape, gate, juries, rng)
    advance()
    cascade = train_steps(tiles, scenes, mistakes, shape, int(_BATCHES * effort), rng, advance)
    angles, radius = _search_range(examples, shape)
    size = max(radius * eye_distance(names, shape), LEAST_EYE_DISTANCE)
    return Locator(names, shape, angles, size, gate, juries, cascade, _prior_odds(tiles, shape, cascade))


def _counter(progress: Progress | None, total: int) -> Callable[[], None]:
    done = count()

    def advance() -> None:
        if progress is not None:
            progress(next(done), total)

    advance()
    return advance


def _search_range(examples: Sequence[Example], shape: Complexes) -> tuple[tuple[float, float], float]:
    """The default tilts, and the default least window radius."""
    axes = fit_poses(np.concatenate([example.points for example in examples]), shape).axis
    tilt = min(max(float(np.abs(np.angle(axes, deg=True)).max()) + _TILT_MARGIN, _USUAL_TILT), 180.0)
    return (-tilt, tilt), min(_SMALLER * float(np.abs(axes).min()), _USUAL_RADIUS)


def _prior_odds(tiles: Tiles, shape: Complexes, cascade: Cascade) -> float:
    fits = rough_fits(tiles.poses, shape)._replace(pictures=np.arange(len(tiles.points)))
    unpruned = cascade._replace(floor=np.full_like(cascade.floor, -np.inf))
    odds = run_cascade(
        tiles.pyramids, fits.pick(slice(_TILES)), shape, unpruned, np.arange(len(cascade.floor))
    ).odds
    return -float(np.clip(np.quantile(odds, _DOUBTED_SHARE), 0, _DOUBT))
