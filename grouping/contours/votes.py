"""Sparse edgels: one says little alone, so each first finds the arc through it that most others lie on."""

import math
from typing import NamedTuple

import numpy as np

from grouping._jit import borrowing_kernel, subroutine
from grouping._runs import pair
from grouping._sharing import in_chunks
from grouping._typing import Floats, Ints
from grouping.contours.fragments import Fragments
from grouping.contours.network import soft
from grouping.edges.points import angle_of, offset, turn_between
from grouping.edges.symmetry import wrap_half_turn

VOTE_TRAITS = 9

_REACH = 56.0  # px; about seven edgels each way, over which most curves keep their curvature
_TILTS = np.linspace(-0.24, 0.24, 13)  # radians from an edgel's own tangent
_CURVATURES = np.linspace(-0.0279, 0.0279, 32, dtype=np.float32)  # per px; a step moves an arc's ends 2.8 px
_ANGLE_NOISE = 0.12  # radians
_POSITION_NOISE, _DRIFT = 1.1, 0.0006  # px off the arc, and px more per px² of distance
_ON_ARC = 3.6  # the log of how much likelier an edgel exactly on the arc is to belong to it than to clutter
_WIDEST_CONE = 1.3  # sideways over ahead; no arc of the hypotheses leaves it
_MOST_SKEW = 0.6  # radians of asymmetry, beyond which two edgels share no arc
_MOST_PER_ROW = 512  # edgels looked at in a row of cells, so that a heap takes linear time


class Votes(NamedTuple):
    """Per fragment, the best arc through its middle."""

    curvature: Floats  # radians per px
    traits: Floats  # fragments x VOTE_TRAITS; the first is the arc's whole support


def cast_votes(fragments: Fragments) -> tuple[Fragments, Votes]:
    """Also returns the fragments with each lone edgel turned along its arc."""
    middle = (fragments.starts[:-1] + fragments.starts[1:]) // 2
    xy, tangent = fragments.points.xy[middle], fragments.points.tangent[middle]
    columns, rows = np.floor(xy.T / _REACH).astype(np.int64)
    stride = int(np.ptp(columns)) + 3 if len(middle) else 1
    cell = rows * stride + columns
    order, around = np.argsort(cell, kind="stable"), cell[:, None] + np.arange(-1, 2) * stride
    firsts, stops = np.searchsorted(cell[order], around - 1), np.searchsorted(cell[order], around + 2)
    tilt = np.empty(len(cell), np.float32)
    votes = Votes(np.empty_like(tilt), np.empty((len(cell), VOTE_TRAITS), np.float32))

    def vote(first: int, stop: int) -> None:
        tally = np.empty((2, len(_TILTS), len(_CURVATURES)), np.float32)
        _vote(xy, tangent, order, firsts, stops, first, stop, tally, tilt, votes)

    in_chunks(len(cell), vote)
    alone, turned = np.diff(fragments.starts) == 1, fragments.points.tangent.copy()
    turned[middle[alone]] = (tangent.view(np.complex64) * np.exp(1j * tilt)[:, None]).view(np.float32)[alone]
    return fragments._replace(points=fragments.points._replace(tangent=turned)), votes


@borrowing_kernel
def _vote(
    xy: Floats,
    tangent: Floats,
    order: Ints,
    firsts: Ints,
    stops: Ints,
    first: int,
    stop: int,
    tally: Floats,
    tilt: Floats,
    votes: Votes,
) -> None:
    """`firsts` and `stops` bound, in `order`, the three rows of cells around each edgel."""
    for i in range(first, stop):
        for arc in range(len(_TILTS)):
            for k in range(len(_CURVATURES)):
                tally[0, arc, k] = tally[1, arc, k] = 0
        (tx, ty), crowd = pair(tangent, i), 0.0
        for row in range(3):
            for place in range(firsts[i, row], min(stops[i, row], firsts[i, row] + _MOST_PER_ROW)):
                j = order[place]
                dx, dy = offset(xy, i, j)
                if j == i or dx * dx + dy * dy > _REACH**2:
                    continue
                crowd += 1
                x, y = dx * tx + dy * ty, dy * tx - dx * ty
                if abs(y) < _WIDEST_CONE * abs(x) + 2 * _POSITION_NOISE:
                    bend = wrap_half_turn(turn_between(tx, ty, *pair(tangent, j)))
                    skew = 2 * angle_of(abs(x), y * math.copysign(1.0, x)) - bend
                    if abs(skew) < _MOST_SKEW + 4 * _POSITION_NOISE / (abs(x) + 1):
                        _add_voter(x, y, bend, tally)
        best, best_arc, best_k = -math.inf, 0, 0
        total = behind = ahead = 0.0
        for arc in range(len(_TILTS)):
            doubt = (_TILTS[arc] / _ANGLE_NOISE) ** 2 / 2
            for k in range(len(_CURVATURES)):
                support = tally[0, arc, k] + tally[1, arc, k] - doubt - abs(_CURVATURES[k])
                total += tally[0, arc, k] + tally[1, arc, k]
                behind, ahead = max(behind, tally[0, arc, k] - doubt), max(ahead, tally[1, arc, k] - doubt)
                if support > best:
                    best, best_arc, best_k = support, arc, k
        tilt[i], votes.curvature[i] = _TILTS[best_arc], _CURVATURES[best_k]
        halves = tally[0, best_arc, best_k], tally[1, best_arc, best_k]
        traits = (
            soft(best),
            soft(min(halves)),
            soft(max(halves)),
            soft(min(behind, ahead)),
            soft(max(behind, ahead)),
            np.float32(abs(_TILTS[best_arc]) / _ANGLE_NOISE),
            np.float32(abs(_CURVATURES[best_k]) * _REACH),
            soft(total / tally.size),
            soft(crowd),
        )
        for k in range(VOTE_TRAITS):
            votes.traits[i, k] = traits[k]


@subroutine
def _add_voter(x: float, y: float, bend: float, tally: Floats) -> None:
    """An edgel at (x, y) from this one, and turned by `bend`, supports the arcs that it lies on."""
    square = x * x + y * y
    noise = _POSITION_NOISE + _DRIFT * square
    reward = np.float32(_ON_ARC - math.log(noise / _POSITION_NOISE))
    per_offset, per_angle = np.float32(0.5 / noise**2), np.float32(0.5 / _ANGLE_NOISE**2)
    sag, along, side = np.float32(square / 2), np.float32(math.copysign(math.sqrt(square), x)), int(x > 0)
    for arc in range(len(_TILTS)):
        offset, angle = np.float32(y - _TILTS[arc] * x), np.float32(bend - _TILTS[arc])
        for k in range(len(_CURVATURES)):
            off, turned = offset - _CURVATURES[k] * sag, angle - _CURVATURES[k] * along
            tally[side, arc, k] += max(
                np.float32(0), reward - per_offset * off * off - per_angle * turned * turned
            )
