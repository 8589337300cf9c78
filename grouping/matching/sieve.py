"""From the rough poses of a search to one candidate for each object."""

from typing import NamedTuple

import cv2
import numpy as np

from grouping._typing import Bools, Floats
from grouping.matching.candidates import Candidate, beside_the_best, examine, read_closely
from grouping.matching.claims import Claims
from grouping.matching.evidence import ENOUGH, Reading
from grouping.matching.harvest import WORTH_A_LOOK, Rough
from grouping.matching.looks import Look, size_at
from grouping.matching.lost import lost_edgels
from grouping.matching.pose import Limits, Pose, allowed_scale
from grouping.matching.scene import Scene

_PATIENCE = 4  # poses examined in vain, in a row, before the rest of a harvest is left; more in a crowd
_WORTH_A_LOOK_IF_PLAIN = 0.28  # rough score; clutter agrees more with a bare outline
_NEAR_EQUAL = 0.8  # of a match's rough share, from which another pose may yet prove better
_SAME_POSE = 2.0  # px of the search's level
_FLAWLESS = 0.9  # a score that no other pose on the same edges is likely to beat
_EXPLAINED = 0.8  # of a rough pose's agreeing edgels, on such a match, which makes it a repeat
_ALL_BUT = 0.9  # a pose this good may be the better one on a grid, so more must be explained
_CROWD = 4  # copies
_TELLING = 3  # edgels, at least
_WITNESSES = 3  # matches that must lack the same edgels
_SAMPLE = np.ones(48, np.float32)  # edgels that are enough to tell
_SHARED = 0.6  # times its score: the share of its edges that a match may have in common with better ones
_SMALLEST = 9.5  # px; below it a shrunken copy is a smudge that fits anywhere


class Goal(NamedTuple):
    limits: Limits
    max_matches: float  # may be infinite
    min_score: float
    region: Floats | None  # its corners

    def wanted(self, pose: Pose) -> bool:
        return self.region is None or cv2.pointPolygonTest(self.region, (pose.x, pose.y), False) >= 0

    def useful_for(self, look: Look) -> "Goal":
        """Without the scales at which the template is too small to recognise. Some have no size at all."""
        if self.limits.smallest < self.limits.largest and look.fits_every_size:
            own = allowed_scale(1.0, self.limits)
            return self._replace(limits=self.limits._replace(smallest=own, largest=own))
        smallest = min(_SMALLEST / look.extent, 1.0, self.limits.largest)
        if smallest <= self.limits.smallest:
            return self
        return self._replace(limits=self.limits._replace(smallest=smallest))


class Sieve:
    """Examines rough poses, best first, and never the same object twice."""

    def __init__(self, look: Look, scene: Scene, goal: Goal) -> None:
        self._look, self._scene, self._goal = look, scene, goal
        self._candidates: list[Candidate] = []
        self._accepted_shares: list[float] = []
        self._settled, self._flawless = Claims(), Claims()
        self._found, self._satisfied = 0, False
        self._copies = 0  # of those found, the flawless ones that are no look-alikes
        self._overlaps = False  # some matches lie on each other, as on a grid

    def add(self, harvest: list[Rough]) -> None:
        goal, in_vain = self._goal, 0
        least = _WORTH_A_LOOK_IF_PLAIN if self._look.plain else WORTH_A_LOOK
        for rough in harvest:
            if in_vain >= _PATIENCE + self._found // 2 or (self._candidates and rough.score < least):
                break
            if self._satisfied and rough.share < _NEAR_EQUAL * min(self._accepted_shares):
                break
            if not goal.wanted(rough.pose) or self._is_repeat(rough):
                continue
            candidate = examine(self._look, rough, self._scene, goal.limits, self._copies >= _CROWD)
            enough = min(ENOUGH, goal.min_score or ENOUGH)
            in_vain = 0 if candidate.merit >= enough else in_vain + (rough.score < ENOUGH)
            if goal.wanted(candidate.pose):
                self._keep(candidate, rough)

    def add_despite_claims(self, harvest: list[Rough]) -> None:
        """The best few of a harvest that may beat the matches whose edges it shares."""
        for rough in harvest[:_PATIENCE]:
            if self._goal.wanted(rough.pose):
                self._keep(examine(self._look, rough, self._scene, self._goal.limits), rough)

    def is_satisfied(self) -> bool:
        """Whether it has as many certain matches as are wanted, and no rivals that hint at a better one."""
        return self._satisfied and self._found <= self._goal.max_matches

    def has_match(self) -> bool:
        return self._found > 0

    def needs_faint_matches(self) -> bool:
        """Whether it has neither a certain match, nor as many proven ones as are wanted."""
        if any(candidate.is_certain for candidate in self._candidates):
            return False
        most = self._goal.max_matches
        return self._found < most or sum(candidate.is_proven for candidate in self.distinct()) < most

    def lacking(self) -> tuple[Reading, Bools] | None:
        """A reading of the best match, and the edgels that it and its rivals all lack, if there are any.

        On a grid they are the wrong cells, and those edgels are what marks out the right one.
        """
        if self._found < _WITNESSES or (self._found <= self._goal.max_matches and not self._overlaps):
            return None
        best, *rivals = sorted(self._candidates, key=lambda each: -each.merit)[:_WITNESSES]
        reading = read_closely(best, self._scene)
        lost = lost_edgels(reading)
        for rival in rivals:
            if np.count_nonzero(lost) < _TELLING or rival.merit < _ALL_BUT:
                return None
            other = read_closely(rival, self._scene)
            lost &= lost_edgels(other) if other.view is reading.view else True
        return (reading, lost) if np.count_nonzero(lost) >= _TELLING else None

    def distinct(self) -> list[Candidate]:
        """The candidates that rest on edges which no better one explains. Look-alikes explain edges too."""
        if len(self._candidates) < 2:
            return self._candidates
        kept, claims = [], Claims()
        for candidate in sorted(self._candidates, key=lambda each: -each.merit):
            reading = candidate.reading
            shared = claims.explain(reading.view, reading.pose, reading.agreement)
            if shared < _SHARED * max(candidate.merit, ENOUGH):
                kept.append(candidate)
                if candidate.merit >= min(ENOUGH, self._goal.min_score):
                    claims.add(candidate.pose)
        return beside_the_best(kept)

    def _is_repeat(self, rough: Rough) -> bool:
        if self._settled.has_near(rough.pose, self._look.extent / 2, _SAME_POSE * 2**rough.level):
            return True
        view = self._look.view(size_at(rough.pose.scale, rough.level))
        explained = self._flawless.explain(view, rough.pose, _SAMPLE)
        return explained > (_ALL_BUT if rough.share > _ALL_BUT else _EXPLAINED * rough.share)

    def _keep(self, candidate: Candidate, rough: Rough) -> None:
        goal = self._goal
        self._candidates.append(candidate)
        if candidate.merit >= ENOUGH:
            self._settled.add(rough.pose)
            self._found += 1
        self._copies += candidate.score >= _FLAWLESS
        if candidate.merit >= _FLAWLESS and (candidate.is_certain or candidate.lookalike):
            shared = self._flawless.explain(candidate.reading.view, candidate.reading.pose, _SAMPLE)
            self._overlaps |= _SHARED / 2 < shared < _ALL_BUT
            self._flawless.add(candidate.pose)
        if candidate.is_certain and candidate.score >= goal.min_score:
            self._accepted_shares.append(rough.share)
            if not self._satisfied and len(self._accepted_shares) >= goal.max_matches:
                self._satisfied = sum(each.is_certain for each in self.distinct()) >= goal.max_matches
