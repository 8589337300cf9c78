"""From candidates to the list of matches."""

import math
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from grouping.matching.candidates import TOO_LITTLE, Candidate
from grouping.matching.options import Wanted
from grouping.matching.result import Match, Matches
from grouping.matching.template import Template

_NEAR_EQUAL = 0.02  # scores this close rank by their turn
_SAME_TURN = 10  # degrees; and turns this close, by their score
_SAME_PLACE = 0.6  # overlap, over the larger box, at which matches of two templates are one object
_PER_DEGREE = 10**9  # steps to which an angle is rounded, so that a fixed one comes back as given


def rank(found: Sequence[tuple[Wanted, list[Candidate]]], min_score: float, most: int | None) -> Matches:
    """`found` holds the candidates of each look of each template."""
    groups: list[list[Match]] = []
    rejected = []
    for wanted, candidates in found:
        groups.append([])
        for candidate in candidates:
            if min_score == 0 or (candidate.score >= min_score and not candidate.lookalike):
                groups[-1].append(as_match(candidate, *wanted))
            else:
                rejected.append((candidate, wanted))
    matches = Matches(_in_order(_one_per_object(groups))[:most])
    if rejected:
        closest, wanted = max(rejected, key=lambda pair: pair[0].merit)
        matches.best_rejected = as_match(closest, *wanted, rejection=closest.lookalike or TOO_LITTLE)
    return matches


def as_match(candidate: Candidate, template: Template, label: str | None, **notes: Any) -> Match:
    pose, (width, height), (u, v) = candidate.pose, template.size, template.origin
    cos, sin = pose.scale * math.cos(pose.angle), pose.scale * math.sin(pose.angle)
    u, v, degrees = u - (width - 1) / 2, v - (height - 1) / 2, math.remainder(math.degrees(pose.angle), 360)
    return Match(
        center=(pose.x, pose.y),
        angle=round(degrees * _PER_DEGREE) / _PER_DEGREE,
        scale=pose.scale,
        score=candidate.score,
        visible=candidate.reading.visible,
        size=template.size,
        origin=(pose.x + cos * u - sin * v, pose.y + sin * u + cos * v),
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


def _in_order(matches: list[Match]) -> list[Match]:
    """Best first, but each run of near-equal scores by smallest turn."""
    if len(matches) < 2:
        return matches
    keyed, leader = [], math.inf
    for match in sorted(matches, key=lambda match: -match.score):
        leader = match.score if match.score < leader - _NEAR_EQUAL else leader
        keyed.append(((-leader, round(abs(match.angle) / _SAME_TURN)), match))
    return [match for _, match in sorted(keyed, key=lambda pair: pair[0])]
