"""From a rough pose to a verdict: refine it level by level, score it, and rule out look-alikes."""

import math
from functools import partial
from typing import NamedTuple

from grouping.matching.colour import differs_in_colour
from grouping.matching.evidence import ALL, ENOUGH, MIXED_GAIN, WHOLE, Reading, take_reading
from grouping.matching.harvest import Rough
from grouping.matching.lookalikes import differs_in_shape
from grouping.matching.looks import Look, size_at
from grouping.matching.lost import lost_share
from grouping.matching.markings import score_markings
from grouping.matching.polygons import stretched_to_tips
from grouping.matching.pose import MIXED, REVERSED, SAME, Limits, Pose
from grouping.matching.rivals import positive_pose, rival_poses, smallest_turn
from grouping.matching.scene import Scene

OTHER_SHAPE = "its shape differs where nothing covers it"
OTHER_COLOUR = "its colour differs"
TOO_LITTLE = "too few of its edges agree"

# A match needs no second opinion if it has this score and this proof, or else is all but perfect.
_CERTAIN, _SOUND, _PERFECT = 0.85, 1.5, 0.97
_OVERWHELMING, _NOISY = 2.5, 0.78  # a texture with this proof needs only the score that noise leaves it
_CLEAR = 0.7  # a rough share with which a pose goes straight to the finest level
_CLEAR_EDGELS = 400  # are enough to judge it by
_PROMISING = 0.3  # the score that a pose needs at one level to be looked at in the next
_NEARLY = 0.36  # and to be given another chance, in a smaller picture or with mixed polarity
_ALMOST = 0.42  # and to be tried in the other turns of a nearly symmetric template
_STILL_FITS = 0.6  # of the best score, which a finer level must keep for its pose to be trusted
_SHARP = 0.85  # of their contrast, which the edges of a sharp image keep at a finer level
_LARGEST_JUDGED = 160  # px; finer views only sharpen the pose, since real parts differ in such detail
_LARGEST_VIEW = 1024  # px
_MOST_ENLARGED = 1.5  # a view enlarged further holds nothing new
_FEWEST_EDGELS = 40  # in a view that is to overrule a larger one
_SHAPE_SIDE = 48  # px; a smaller view may not show how a shape differs
_LIGHTING = 0.07  # share of the edges by which lighting can favour the wrong one of two like turns
_LESS_ALIKE = 0.2  # in score; one word's copies on one screen differ by less
_LOOKALIKE = 0.9 * ENOUGH  # times its merit, so that it never has enough


class Candidate(NamedTuple):
    look: Look
    pose: Pose
    reading: Reading  # at the level where it scored best
    merit: float  # its score, if it is no look-alike
    lookalike: str | None = None  # how it differs
    ceiling: float = 1.0  # on its score, if its print is only roughly alike

    @property
    def score(self) -> float:
        return self.merit * _LOOKALIKE if self.lookalike else min(self.merit, self.ceiling)

    @property
    def is_certain(self) -> bool:
        return _is_certain(self.score, self.reading)

    @property
    def is_proven(self) -> bool:
        """It is no accident, though a better copy may lie elsewhere."""
        return self.score >= ENOUGH and self.reading.proof >= _SOUND and not self.look.plain


def examine(look: Look, rough: Rough, scene: Scene, limits: Limits, crowded: bool = False) -> Candidate:
    """A rough pose, followed down the pyramid for as long as it holds up."""
    examiner = _Examiner(look, scene, limits, crowded)
    found = examiner.descend(rough)
    in_part = found.score > _NEARLY and found.reading.share < WHOLE and not found.lookalike
    if in_part and rough.pose.polarity != MIXED and look.is_solid(rough.pose.scale):
        mixed = examiner.read(rough.pose._replace(polarity=MIXED), rough.level)
        if mixed.share > rough.share + MIXED_GAIN:
            return max(found, examiner.descend(rough._replace(pose=mixed.pose)), key=_score)
    if found.merit >= ENOUGH and found.pose.polarity == REVERSED and look.negation:
        pose = positive_pose(found.pose, look.negation, look.symmetry, limits)
        positive = pose and examiner.descend(rough._replace(pose=pose))
        if positive and positive.score > found.score - _LIGHTING / 2:  # a negative is the less likely
            return positive
    return found


def sharpened(candidate: Candidate, usual: Look, scene: Scene, limits: Limits) -> Candidate:
    """A part found by its smoothness, with its pose fitted to what edges it has."""
    examiner, pose = _Examiner(usual, scene, limits), candidate.pose._replace(polarity=MIXED)
    level = usual.level_for(pose.scale, _LARGEST_JUDGED / 2)
    return candidate._replace(pose=examiner.read(examiner.read(pose, level + 1).pose, level).pose)


def beside_the_best(candidates: list[Candidate]) -> list[Candidate]:
    """A screen draws a word alike each time, so print far less alike than the best is another word."""
    least = max((candidate.score for candidate in candidates), default=0.0) - _LESS_ALIKE
    return [
        each._replace(lookalike=OTHER_SHAPE) if ENOUGH <= each.ceiling < least else each
        for each in candidates
    ]


def read_closely(candidate: Candidate, scene: Scene) -> Reading:
    """With every edgel of a view that shows small details."""
    look, pose = candidate.look, candidate.reading.pose
    return _Examiner(look, scene, Limits(pose.angle, 0.0, pose.scale, pose.scale)).read(
        pose, look.level_for(pose.scale, _SHAPE_SIDE)
    )


class _Examiner(NamedTuple):
    look: Look
    scene: Scene
    limits: Limits
    crowded: bool = False

    def descend(self, rough: Rough) -> Candidate:
        look, limits = self.look, self.limits
        judged, sharpening = self._finer_levels(rough)
        best, finest, merit = self._judge_clear(rough, judged) or self._judge(rough, judged)
        if merit < _ALMOST:
            return Candidate(look, finest.pose, best, merit)
        if rough.score < ENOUGH and look.symmetry.near_turns.size:  # not worth finding until now
            return self.descend(rough._replace(score=ENOUGH))
        if finest.pose.polarity == MIXED:
            poses = (finest.pose._replace(polarity=polarity) for polarity in (SAME, REVERSED))
            pure = max((take_reading(finest.field, finest.view, pose, None) for pose in poses), key=_share)
            if pure.share > finest.share - MIXED_GAIN / 2:
                return self.descend(rough._replace(pose=pure.pose))

        if limits.smallest < limits.largest and look.hub and look.hub.has_tips:
            read = partial(self.read, level=finest.level, may_turn=True)
            if (sized := stretched_to_tips(look.hub, finest, limits, read)) is not finest:
                best, finest, merit = sized, sized, sized.score
        turned = self._best_turn(finest) if look.symmetry.near_turns.size else finest
        if turned is not finest:
            best = max(turned, take_reading(best.field, best.view, turned.pose, None), key=_score)
            merit = turned.score if merit < ENOUGH else (best.score + max(turned.score, ENOUGH)) / 2
        if merit < ENOUGH:
            return Candidate(look, turned.pose, best, merit)
        pose = turned.pose
        for level in sharpening:
            reading = self.read(pose, level, most=_CLEAR_EDGELS)
            if reading.score < _STILL_FITS * best.score:
                break
            pose = reading.pose
        pose = smallest_turn(pose, look.symmetry, limits)
        if self._differs_in_colour(best):
            return Candidate(look, pose, best, merit, OTHER_COLOUR)
        if look.plain and self._differs_in_shape(best):
            return Candidate(look, pose, best, merit, OTHER_SHAPE)
        level = judged[-1] if judged else rough.level
        ceiling = self._score_markings(turned, level) if look.is_drawn else 1.0
        return Candidate(look, pose, best, merit, OTHER_SHAPE if ceiling < ENOUGH else None, ceiling)

    def read(self, pose: Pose, level: int, may_turn: bool = False, most: int = ALL) -> Reading:
        """Refine and judge a pose against the image around it at one level."""
        view = self.look.view(size_at(pose.scale, level))
        width, height = -pose.scale * view.field.left, -pose.scale * view.field.top
        if may_turn and self.look.symmetry.near_turns.size:
            width = height = math.hypot(width, height) + 2 * pose.scale * abs(self.look.symmetry.pivot)
        else:
            cos, sin = abs(math.cos(pose.angle)), abs(math.sin(pose.angle))
            width, height = width * cos + height * sin, width * sin + height * cos
        field = self.scene.pyramid(self.look.plane).window(level, pose.x, pose.y, width, height)
        return take_reading(field, view, pose, self.limits, most, self.crowded)

    def _finer_levels(self, rough: Rough) -> tuple[list[int], list[int]]:
        """Those at which a pose is judged, and those that only sharpen it."""
        judged: list[int] = []
        sharpening: list[int] = []
        for level in range(rough.level - 1, -1, -1):
            zoom = rough.pose.scale / 2**level
            if zoom <= _MOST_ENLARGED and (side := self.look.extent * zoom) <= _LARGEST_VIEW:
                (judged if side <= _LARGEST_JUDGED else sharpening).append(level)
        return judged, sharpening

    def _judge_clear(self, rough: Rough, finer_levels: list[int]) -> tuple[Reading, Reading, float] | None:
        """As `_judge`, in one step, if that leaves no doubt."""
        if rough.share < _CLEAR or rough.score < ENOUGH or not finer_levels:
            return None
        most = ALL if self.look.plain or self.look.symmetry.near_turns.size else _CLEAR_EDGELS
        finest = self.read(rough.pose, finer_levels[-1], True, most)
        merit = (max(rough.score, finest.score) + finest.score) / 2
        return (finest, finest, merit) if _is_certain(merit, finest) else None

    def _judge(self, rough: Rough, finer_levels: list[int]) -> tuple[Reading, Reading, float]:
        """The reading that scores best, the finest one that still fits, and the pose's merit.

        Blur excuses a poor score in the detail. In a sharp image the detail counts for half.
        """
        may_turn = rough.score >= ENOUGH
        best = finest = detail = self.read(rough.pose, rough.level, may_turn)
        for level in finer_levels:
            reading = self.read(finest.pose, level, may_turn)
            detail = reading if reading.gain > _SHARP * best.gain else detail
            if reading.score < max(_PROMISING, _STILL_FITS * best.score):
                break
            best, finest = max(reading, best, key=_score), reading
        if best.score >= ENOUGH:
            detail = detail if detail.field.step < best.field.step else best
            return best, finest, (best.score + max(detail.score, ENOUGH)) / 2
        if best.score >= _NEARLY:  # blur or perspective moves edges, but less so in a smaller picture
            coarse = self.read(finest.pose, rough.level + 1, may_turn)
            convincing = coarse.share > WHOLE or coarse.proof > _SOUND
            if convincing and coarse.score >= ENOUGH and coarse.view.edgels >= _FEWEST_EDGELS:
                return coarse, coarse, (coarse.score + ENOUGH) / 2
        return best, finest, best.score

    def _best_turn(self, reading: Reading) -> Reading:
        """Of a nearly symmetric template's like poses, the one that leaves fewest edges unexplained."""
        field, view = reading.field, reading.view
        rivals = rival_poses(field, view, reading.pose, self.look.symmetry, self.limits)
        if not rivals:
            return reading
        readings = [reading, *(take_reading(field, view, rival, self.limits) for rival in rivals)]
        least = max(each.share for each in readings) - _LIGHTING
        close = [each for each in readings if each.share >= least]
        return min(close, key=lambda each: (self._differs_in_colour(each), lost_share(each)))

    def _differs_in_colour(self, reading: Reading) -> bool:
        return self.scene.match_colour and differs_in_colour(self.look, self.scene.picture, reading)

    def _differs_in_shape(self, best: Reading) -> bool:
        """A view too small to show the shape gives way to the next, if the image is sharp enough for it."""
        zoom = best.pose.scale / best.field.step
        too_small = self.look.extent * zoom < _SHAPE_SIDE
        if too_small and best.field.step > 1 and 2 * zoom <= _MOST_ENLARGED:
            finer = self.read(best.pose, best.level - 1)
            best = finer if finer.gain > _SHARP * best.gain else best
        return differs_in_shape(self.look, best)

    def _score_markings(self, finest: Reading, level: int) -> float:
        if finest.level > level:  # other markings may have fitted badly
            finest = self.read(finest.pose, level)
        markings = partial(self.look.markings, finest.view, finest.pose.scale)
        return score_markings(self.look.drawing(finest.view), markings, finest)


def _is_certain(score: float, reading: Reading) -> bool:
    if reading.proof >= _OVERWHELMING and not reading.view.plain:
        return score >= _NOISY
    return score >= (_CERTAIN if reading.proof >= _SOUND else _PERFECT)


def _share(reading: Reading) -> float:
    return reading.share


def _score(judged: Reading | Candidate) -> float:
    return judged.score
