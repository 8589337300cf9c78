"""From a rough pose to a verdict: refine it level by level, score it, and rule out look-alikes."""

import math
from typing import NamedTuple

from grouping.matching.colour import differs_in_colour
from grouping.matching.evidence import ENOUGH, MIXED_GAIN, WHOLE, Reading, take_reading
from grouping.matching.harvest import Rough
from grouping.matching.lookalikes import differs_in_shape
from grouping.matching.looks import Look, size_at
from grouping.matching.pose import MIXED, Limits, Pose
from grouping.matching.scene import Scene
from grouping.matching.symmetry import NO_SYMMETRY, lost_share, rival_poses, smallest_turn

CERTAIN = 0.85  # a score that needs no second opinion

OTHER_SHAPE = "its shape differs where nothing covers it"
OTHER_COLOUR = "its colour differs"
TOO_LITTLE = "too few of its edges agree"

_CLEAR = 0.7  # a rough share with which a pose goes straight to the finest level
_PROMISING = 0.3  # the score that a pose needs at one level to be looked at in the next
_NEARLY = 0.36  # and to be given another chance, in a smaller picture or with mixed polarity
_STILL_FITS = 0.6  # of the best score, which a finer level must keep for its pose to be trusted
_LARGEST_JUDGED = 160  # px; finer views only sharpen the pose, since real parts differ in such detail
_LARGEST_VIEW = 1024  # px
_MOST_ENLARGED = 1.5  # a view enlarged further holds nothing new
_FEWEST_EDGELS = 40  # in a view that is to overrule a larger one
_SHAPE_SIDE = 48  # px
_SHARP = 0.85  # of their contrast, which the edges of a sharp image keep at the next finer level
_LOOKALIKE = 0.9 * ENOUGH  # times its score, so that it never has enough


class Candidate(NamedTuple):
    look: Look
    pose: Pose
    reading: Reading  # at the level where it scored best
    lookalike: str | None = None  # how it differs

    @property
    def score(self) -> float:
        return self.reading.score * (_LOOKALIKE if self.lookalike else 1)


def examine(look: Look, rough: Rough, scene: Scene, limits: Limits) -> Candidate:
    """A rough pose, followed down the pyramid for as long as it holds up."""
    examiner = _Examiner(look, scene, limits)
    found = examiner.descend(rough)
    partial = found.score > _NEARLY and found.reading.share < WHOLE and not found.lookalike
    if partial and rough.pose.polarity != MIXED and look.is_solid(rough.pose.scale):
        mixed = examiner.read(rough.pose._replace(polarity=MIXED), rough.level)
        if mixed.share > rough.share + MIXED_GAIN:
            return max(found, examiner.descend(rough._replace(pose=mixed.pose)), key=lambda each: each.score)
    return found


def sharpened(candidate: Candidate, usual: Look, scene: Scene, limits: Limits) -> Candidate:
    """A part found by its smoothness, with its pose fitted to what edges it has."""
    examiner, pose = _Examiner(usual, scene, limits), candidate.pose._replace(polarity=MIXED)
    level = usual.level_for(pose.scale, _LARGEST_JUDGED / 2)
    return candidate._replace(pose=examiner.read(examiner.read(pose, level + 1).pose, level).pose)


class _Examiner(NamedTuple):
    look: Look
    scene: Scene
    limits: Limits

    def descend(self, rough: Rough) -> Candidate:
        look, limits = self.look, self.limits
        if rough.score >= ENOUGH:
            rough = rough._replace(pose=smallest_turn(rough.pose, look.symmetry, limits))
        zooms = {level: rough.pose.scale / 2**level for level in range(rough.level - 1, -1, -1)}
        sides = {level: look.extent * zoom for level, zoom in zooms.items() if zoom <= _MOST_ENLARGED}
        best, finest = self._judge(rough, [level for level, side in sides.items() if side <= _LARGEST_JUDGED])
        if best.score < ENOUGH:
            return Candidate(look, finest.pose, best)
        turned = self._best_turn(finest)
        if turned is not finest:
            best = max(turned, take_reading(best.field, best.view, turned.pose, None), key=_score)
        pose = turned.pose
        for level in (level for level, side in sides.items() if _LARGEST_JUDGED < side <= _LARGEST_VIEW):
            reading = self.read(pose, level)
            if reading.score < _STILL_FITS * best.score:
                break
            pose = reading.pose
        pose = smallest_turn(pose, look.symmetry, limits)
        if look.symmetry.order != 1:
            best = take_reading(best.field, best.view, pose, None)
        if self._differs_in_colour(best):
            return Candidate(look, pose, best, OTHER_COLOUR)
        return Candidate(look, pose, best, OTHER_SHAPE if self._differs_in_shape(best) else None)

    def _differs_in_shape(self, best: Reading) -> bool:
        """A view too small to show the shape gives way to the next, if the image is sharp enough for it."""
        pose, level = best.pose, round(math.log2(best.field.step))
        zoom = 2 * pose.scale / best.field.step
        if self.look.plain and level and self.look.extent * zoom < 2 * _SHAPE_SIDE and zoom <= _MOST_ENLARGED:
            finer = self.read(pose, level - 1)
            best = finer if finer.gain > _SHARP * best.gain else best
        return differs_in_shape(self.look, best)

    def read(self, pose: Pose, level: int) -> Reading:
        """Refine and judge a pose against the image around it at one level."""
        view = self.look.view(size_at(pose.scale, level))
        width, height = -pose.scale * view.field.left, -pose.scale * view.field.top
        if self.look.symmetry is NO_SYMMETRY:
            cos, sin = abs(math.cos(pose.angle)), abs(math.sin(pose.angle))
            width, height = width * cos + height * sin, width * sin + height * cos
        else:  # it may yet be turned
            width = height = math.hypot(width, height)
        field = self.scene.pyramid(self.look.plane).window(level, pose.x, pose.y, width, height)
        return take_reading(field, view, pose, self.limits)

    def _judge(self, rough: Rough, finer_levels: list[int]) -> tuple[Reading, Reading]:
        """The reading that scores best, and the finest one that still fits."""
        if rough.share >= _CLEAR and finer_levels:
            finest = self.read(rough.pose, finer_levels[-1])
            if finest.score >= CERTAIN:
                return finest, finest
        best = finest = self.read(rough.pose, rough.level)
        for level in finer_levels:
            reading = self.read(finest.pose, level)
            if reading.score < max(_PROMISING, _STILL_FITS * best.score):
                break
            best, finest = max(reading, best, key=_score), reading
        if _NEARLY <= best.score < ENOUGH:  # blur moves the edges of thin parts, less so in a smaller picture
            coarse = self.read(finest.pose, rough.level + 1)
            if coarse.share > WHOLE and coarse.score >= ENOUGH and len(coarse.agreement) >= _FEWEST_EDGELS:
                return coarse, coarse
        return best, finest

    def _best_turn(self, reading: Reading) -> Reading:
        """Of a nearly symmetric template's like poses, the one that leaves fewest edges unexplained."""
        field, view = reading.field, reading.view
        rivals = rival_poses(field, view, reading.pose, self.look.symmetry, self.limits)
        readings = [reading, *(take_reading(field, view, rival, self.limits) for rival in rivals)]
        if not rivals:
            return reading
        return min(readings, key=lambda each: (self._differs_in_colour(each), lost_share(each)))

    def _differs_in_colour(self, reading: Reading) -> bool:
        return self.scene.match_colour and differs_in_colour(self.look, self.scene.picture, reading)


def _score(reading: Reading) -> float:
    return reading.score
