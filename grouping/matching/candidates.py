"""From a rough pose to a verdict: refine it level by level, score it, and rule out look-alikes."""

import math
from typing import NamedTuple

from grouping._picture import Picture
from grouping.matching.evidence import ENOUGH, Reading, take_reading
from grouping.matching.field import Field, Pyramid
from grouping.matching.fit import refine
from grouping.matching.lookalikes import differs_in_colour, differs_in_shape
from grouping.matching.looks import Look, size_at
from grouping.matching.pose import Limits, Pose
from grouping.matching.symmetry import rival_poses, smallest_turn
from grouping.matching.views import View

OTHER_SHAPE = "its shape differs where nothing covers it"
OTHER_COLOUR = "its colour differs"
TOO_LITTLE = "too few of its edges agree"

_ROUGH_EDGELS, _FINE_EDGELS = 96, 384  # used by a fit at the search's level, and at finer ones
_PROMISING = 0.22  # the score that a pose needs at one level to be looked at in the next
_LARGEST_JUDGED = 160  # px; finer views only sharpen the pose, since real parts differ in such detail
_LARGEST_VIEW = 1024  # px
_MOST_ENLARGED = 1.5  # a view enlarged further holds nothing new
_STILL_FITS = 0.6  # of the best score, which a finer level must keep for its pose to be trusted


class Scene(NamedTuple):
    """The image, as every template in a search sees it."""

    picture: Picture
    pyramid: Pyramid
    match_colour: bool


class Candidate(NamedTuple):
    look: Look
    pose: Pose
    reading: Reading  # at the level where it scored best
    lookalike: str | None = None  # how it differs

    @property
    def score(self) -> float:
        """A look-alike never has enough, however well its edges agree."""
        return self.reading.score * (0.9 * ENOUGH if self.lookalike else 1)


def settle(look: Look, scene: Scene, pose: Pose, level: int, limits: Limits) -> Candidate:
    """A rough pose, refined and scored at the level where it was found."""
    field, view = _pair(look, scene, pose, level)
    pose = refine(field, view.marks, pose, limits, 2, 5, _ROUGH_EDGELS)
    return Candidate(look, pose, take_reading(field, view, pose))


def examine(rough: Candidate, scene: Scene, level: int, limits: Limits) -> Candidate:
    """A settled candidate, followed down the pyramid for as long as it holds up."""
    look, pose, best, _ = rough
    if best.score < _PROMISING:
        return rough
    pose = smallest_turn(pose, look.symmetry, limits)
    levels = [finer for finer in range(level - 1, -1, -1) if _is_useful(look, pose.scale / 2**finer)]
    judged = [finer for finer in levels if look.extent * pose.scale / 2**finer <= _LARGEST_JUDGED]
    for finer in judged or [level]:
        field, view = _pair(look, scene, pose, finer)
        fitted, reading = _fit(field, view, pose, limits)
        if finer == (judged or [level])[-1] and reading.score >= _PROMISING:
            for rival in rival_poses(field, view, fitted, look.symmetry, limits):
                rival, its_reading = _fit(field, view, rival, limits)
                if its_reading.share > reading.share:
                    fitted, reading = rival, its_reading
        if reading.score < max(_PROMISING, _STILL_FITS * best.score):
            break
        pose = fitted
        best = reading if reading.score >= best.score else best
    else:
        for finer in levels[len(judged) :] if best.score >= ENOUGH else []:
            fitted, reading = _fit(*_pair(look, scene, pose, finer), pose, limits)
            if reading.score < _STILL_FITS * best.score:
                break
            pose = fitted
    pose = smallest_turn(pose, look.symmetry, limits)
    return Candidate(look, pose, best, _difference(look, scene, pose, best) if best.score >= ENOUGH else None)


def _is_useful(look: Look, zoom: float) -> bool:
    return zoom <= _MOST_ENLARGED and look.extent * zoom <= _LARGEST_VIEW


def _pair(look: Look, scene: Scene, pose: Pose, level: int) -> tuple[Field, View]:
    """The image around a pose at one level, and the view of the template that it should resemble."""
    view = look.view(size_at(pose.scale, level))
    radius = pose.scale * math.hypot(view.field.left, view.field.top)
    return scene.pyramid.window(level, pose.x, pose.y, radius, radius), view


def _fit(field: Field, view: View, pose: Pose, limits: Limits) -> tuple[Pose, Reading]:
    pose = refine(field, view.marks, pose, limits, 2, 4, _FINE_EDGELS)
    return pose, take_reading(field, view, pose)


def _difference(look: Look, scene: Scene, pose: Pose, reading: Reading) -> str | None:
    if scene.match_colour and differs_in_colour(look, scene.picture, reading, pose):
        return OTHER_COLOUR
    reading = take_reading(reading.field, reading.view, pose)
    return OTHER_SHAPE if differs_in_shape(look, reading.field, reading, pose) else None
