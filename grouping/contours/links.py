"""What the networks are told about a link between two ends: first on its own, then among its neighbours."""

import math
from typing import NamedTuple

import numpy as np

from grouping._jit import borrowing_kernel
from grouping._typing import Array, Bytes, Floats, Ints
from grouping.contours.appearance import (
    FAR,
    NEAR,
    SIDE_BUSY,
    SIDE_GRAIN,
    WIDE,
    Evidence,
    colour_distance,
    opponent,
    side_colour,
)
from grouping.contours.arcs import bridge_at, meeting
from grouping.contours.curves import Ends
from grouping.contours.network import SUMMARY, Features, Verdict, sigmoid, soft
from grouping.contours.votes import Votes
from grouping.edges.points import Colour, colour_at, norm, turn_between
from grouping.edges.symmetry import Tolerance, affinity

SHAPE_TERMS, _LIKENESS_TERMS, _BRIDGE_TERMS, _CONTEXT_TERMS = 40, 17, 6, 20
PICTURE_TERMS = SHAPE_TERMS + _LIKENESS_TERMS + _BRIDGE_TERMS
_VOTE_TERMS = 10
SPARSE_TERMS = SHAPE_TERMS + _VOTE_TERMS
CONTEXT_TERMS = _CONTEXT_TERMS + SUMMARY

_TOLERANCE = Tolerance()
_SHORT_GAP = 3.0  # px; the direction of a shorter chord means little
_BRIDGE_SAMPLES = 3
_BESIDE_BRIDGE = 2.5  # px
_NO_LINK = -8.0  # the logit of a link that is not there
_NEGLIGIBLE = 0.02  # the chance of a chain of links that is not followed further
_HOPS = 8  # along the best links, when looking for support and for closure


class _Best(NamedTuple):
    """Per end, its two likeliest links (or -1), and how many more links are expected to follow the first."""

    first: Ints
    second: Ints
    support: Floats


def link_features(evidence: Evidence, ends: Ends, links: Ints) -> tuple[Features, Floats]:
    """The features, and the turn of each link from its first end to its second, filled along with them."""
    turns = np.empty(len(links))

    def fill(first: int, rows: Floats) -> None:
        part = slice(first, first + len(rows))
        _shape_terms(ends.shape, links[part], turns[part], rows)
        if evidence.votes:
            _vote_terms(ends.shape, evidence.votes, links[part], turns[part], rows)
        if evidence.textures:
            _picture_terms(ends, evidence.pixels, links[part], turns[part], rows)

    columns = PICTURE_TERMS if evidence.textures else SPARSE_TERMS if evidence.votes else SHAPE_TERMS
    return Features(len(links), columns, fill), turns


def context_features(ends: Ends, links: Ints, turns: Floats, verdict: Verdict) -> Features:
    """The last verdict on each link, on its rivals, and on the links that would carry it on."""
    logits, count = verdict.logits.ravel(), len(ends.shape)
    chances, gaps = sigmoid(logits), np.empty(len(links))
    best = _Best(np.full(count, -1), np.full(count, -1), np.zeros(count))
    _find_best(ends.shape, links, logits, chances, gaps, best)

    def fill(first: int, rows: Floats) -> None:
        _context_terms(links, logits, chances, gaps, turns, best, first, rows)
        rows[:, _CONTEXT_TERMS:] = verdict.summary[first : first + len(rows)]

    return Features(len(links), CONTEXT_TERMS, fill)


@borrowing_kernel
def _shape_terms(shapes: Array, links: Ints, turns: Floats, rows: Floats) -> None:
    """Angles are mirrored so that every link turns the same way."""
    for row in range(len(rows)):
        a, b = shapes[links[row, 0]], shapes[links[row, 1]]
        dx, dy = b.arc_x - a.arc_x, b.arc_y - a.arc_y
        gap = norm(dx, dy)
        leave, arrive = turn_between(a.arc_tx, a.arc_ty, dx, dy), turn_between(dx, dy, -b.arc_tx, -b.arc_ty)
        turn = leave + arrive if gap > _SHORT_GAP else turn_between(a.arc_tx, a.arc_ty, -b.arc_tx, -b.arc_ty)
        turns[row], mirror, trust = turn, math.copysign(1.0, turn), gap / (gap + _SHORT_GAP)
        bend_a, bend_b, bend = mirror * a.curvature, -mirror * b.curvature, abs(turn) / (gap + _SHORT_GAP)
        # How far each end lies from the other's circle.
        miss_a = mirror * (dy * a.arc_tx - dx * a.arc_ty) - bend_a * gap * gap / 2
        miss_b = mirror * (dy * b.arc_tx - dx * b.arc_ty) - bend_b * gap * gap / 2
        run_a, run_b = meeting(a.arc_tx, a.arc_ty, b.arc_tx, b.arc_ty, dx, dy)
        tip_x, tip_y = b.x - a.x, b.y - a.y
        far_a, far_b = shapes[links[row, 0] ^ 1], shapes[links[row, 1] ^ 1]
        itself = links[row, 0] ^ 1 == links[row, 1]
        terms = (
            # Symmetry–proximity and its terms
            soft(gap),
            min(norm(tip_x, tip_y), 4.0),
            affinity(gap, leave - arrive, turn, _TOLERANCE),
            abs(turn),
            soft(trust * abs(leave - arrive)),
            trust * mirror * leave,
            trust * mirror * arrive,
            # Whether one circle passes through both
            soft(abs(miss_a)),
            soft(abs(miss_b)),
            soft(trust * (mirror * leave - bend_a * gap / 2)),
            soft(trust * (mirror * arrive - bend_b * gap / 2)),
            soft(abs(abs(turn) - (bend_a + bend_b) * gap / 2)),
            soft(bend_a),
            soft(bend_b),
            soft(bend),
            soft(abs(bend_a - bend_b)),
            # Where they would meet at a corner, and how the very tips lie
            soft(min(max(run_a, -9.0), 100.0)),
            soft(min(max(run_b, -9.0), 100.0)),
            mirror * turn_between(a.tx, a.ty, -b.tx, -b.ty),
            soft(mirror * (tip_y * a.tx - tip_x * a.ty)),
            soft(mirror * (tip_y * b.tx - tip_x * b.ty)),
            soft(tip_x * (a.tx - b.tx) + tip_y * (a.ty - b.ty)),
            # The whole curves, and whether they would close
            soft(a.misfit),
            soft(b.misfit),
            soft(a.span),
            soft(b.span),
            soft(soft(min(a.length, 600.0))),
            soft(soft(min(b.length, 600.0))),
            min(max(mirror * a.turning, -7.0), 7.0),
            min(max(-mirror * b.turning, -7.0), 7.0),
            1.0 * itself,
            norm(far_a.x - far_b.x, far_a.y - far_b.y) / (a.length + b.length + gap),
            # How sure, strong and wide they are
            soft(a.belief),
            soft(b.belief),
            soft(a.tip_belief),
            soft(b.tip_belief),
            soft(min(a.strength, b.strength)),
            abs(a.strength - b.strength) / (a.strength + b.strength + 1e-6),
            soft(min(a.width, b.width)),
            abs(a.width - b.width) / (a.width + b.width + 1e-6),
        )
        for k in range(SHAPE_TERMS):
            rows[row, k] = terms[k]


@borrowing_kernel
def _vote_terms(shapes: Array, votes: Votes, links: Ints, turns: Floats, rows: Floats) -> None:
    """How well each end lies on the arc that was voted for the other's last edgel."""
    for row in range(len(rows)):
        for side in range(2):
            mine, other = shapes[links[row, side]], shapes[links[row, 1 - side]]
            f, forward = int(mine.exit) >> 1, int(mine.exit) & 1
            curvature = votes.curvature[f] * (2.0 * forward - 1)
            theirs = votes.curvature[int(other.exit) >> 1] * (1 - 2.0 * (int(other.exit) & 1))
            dx, dy = other.x - mine.x, other.y - mine.y
            gap, mirror = norm(dx, dy), math.copysign(1.0, turns[row]) * (1 - 2 * side)
            terms = (
                soft(abs(dy * mine.tx - dx * mine.ty - curvature * gap * gap / 2)),
                soft(abs(turn_between(mine.tx, mine.ty, -other.tx, -other.ty) - curvature * gap)),
                mirror * curvature * _TOLERANCE.reach,
                soft(abs(curvature - (mine.curvature if side else theirs))),
                1.0 * votes.traits[f, 0],
            )
            for k in range(len(terms)):
                rows[row, SHAPE_TERMS + side * len(terms) + k] = terms[k]


@borrowing_kernel
def _unlike(one: Colour, other: Colour) -> float:
    return soft(colour_distance(one, other))


@borrowing_kernel
def _agreement(one: Colour, one_from: Colour, other: Colour, other_from: Colour) -> tuple[float, float]:
    """The cosine between two steps of colour, and the second's size along the first as a share of it."""
    product = first = second = 0.0
    for k in range(3):
        step, other_step = one[k] - one_from[k], other[k] - other_from[k]
        product, first, second = (
            product + step * other_step,
            first + step * step,
            second + other_step * other_step,
        )
    return product / math.sqrt(first * second + 100), min(max(product / (first + 25), -1.5), 1.5)


@borrowing_kernel
def _picture_terms(ends: Ends, pixels: Bytes, links: Ints, turns: Floats, rows: Floats) -> None:
    """How alike the two curves are inside and outside the turn, and what lies under the bridge."""
    sides = ends.sides
    for row in range(len(rows)):
        one, other = links[row, 0], links[row, 1]
        a, b = ends.shape[one], ends.shape[other]
        inner = int(turns[row] > 0)  # for the first end; the second faces the other way
        outer = 1 - inner
        a_in, a_out = side_colour(sides, one, inner, NEAR), side_colour(sides, one, outer, NEAR)
        b_in, b_out = side_colour(sides, other, outer, NEAR), side_colour(sides, other, inner, NEAR)
        a_far_in, a_far_out = side_colour(sides, one, inner, FAR), side_colour(sides, one, outer, FAR)
        b_far_in, b_far_out = side_colour(sides, other, outer, FAR), side_colour(sides, other, inner, FAR)

        dx, dy = b.arc_x - a.arc_x, b.arc_y - a.arc_y
        reach = _BESIDE_BRIDGE * (1 - 2 * inner) / (norm(dx, dy) + 1e-9)
        step = off_in = off_out = off_near = 0.0
        least_step, least_off = 1.0, 0.0
        if norm(dx, dy) > _SHORT_GAP:
            least_off = np.inf
            for sample in range(_BRIDGE_SAMPLES):
                x, y = bridge_at(
                    (sample + 1) / (_BRIDGE_SAMPLES + 1), a.arc_tx, a.arc_ty, b.arc_tx, b.arc_ty, dx, dy
                )
                x, y = x + a.arc_x, y + a.arc_y
                inside = opponent(*colour_at(pixels, x + reach * dy, y - reach * dx))
                outside = opponent(*colour_at(pixels, x - reach * dy, y + reach * dx))
                under = opponent(*colour_at(pixels, x, y))
                carried = _agreement(a_in, a_out, inside, outside)[1]
                step, least_step = step + carried, min(least_step, carried)
                off_in, off_out = off_in + _unlike(inside, a_far_in), off_out + _unlike(outside, a_far_out)
                off_near += min(_unlike(under, a_in), _unlike(under, a_out))
                least_off = min(least_off, _unlike(under, a_far_in), _unlike(under, a_far_out))
        terms = (
            _unlike(a_in, b_in),
            _unlike(a_out, b_out),
            _unlike(a_far_in, b_far_in),
            _unlike(a_far_out, b_far_out),
            soft(norm(a_far_in[1] - b_far_in[1], a_far_in[2] - b_far_in[2])),
            soft(norm(a_far_out[1] - b_far_out[1], a_far_out[2] - b_far_out[2])),
            _agreement(a_in, a_out, b_in, b_out)[0],
            _agreement(a_far_in, a_far_out, b_far_in, b_far_out)[0],
            soft(a_far_in[0] - a_far_out[0] + b_far_in[0] - b_far_out[0]),
            abs(1.0 * sides[one, inner, SIDE_BUSY] - sides[other, outer, SIDE_BUSY]),
            abs(1.0 * sides[one, outer, SIDE_BUSY] - sides[other, inner, SIDE_BUSY]),
            abs(1.0 * sides[one, inner, SIDE_GRAIN] - sides[other, outer, SIDE_GRAIN]),
            1.0 * sides[one, inner, SIDE_BUSY] + sides[other, outer, SIDE_BUSY],
            abs(1.0 * sides[one, outer, SIDE_GRAIN] - sides[other, inner, SIDE_GRAIN]),
            1.0 * sides[one, outer, SIDE_BUSY] + sides[other, inner, SIDE_BUSY],
            _unlike(side_colour(sides, one, inner, WIDE), side_colour(sides, other, outer, WIDE)),
            _unlike(side_colour(sides, one, outer, WIDE), side_colour(sides, other, inner, WIDE)),
            step,
            least_step,
            off_in,
            off_out,
            off_near,
            least_off,
        )
        for k in range(_LIKENESS_TERMS + _BRIDGE_TERMS):
            rows[row, SHAPE_TERMS + k] = terms[k]


@borrowing_kernel
def _find_best(
    shapes: Array, links: Ints, logits: Floats, chances: Floats, gaps: Floats, best: _Best
) -> None:
    for link in range(len(links)):
        a, b = shapes[links[link, 0]], shapes[links[link, 1]]
        gaps[link] = norm(a.x - b.x, a.y - b.y) + _SHORT_GAP
        for side in range(2):
            end = links[link, side]
            if best.first[end] < 0 or logits[link] > logits[best.first[end]]:
                best.first[end], best.second[end] = link, best.first[end]
            elif best.second[end] < 0 or logits[link] > logits[best.second[end]]:
                best.second[end] = link
    for start in range(len(shapes)):
        end, chance = start, 1.0
        for _ in range(_HOPS):
            link = best.first[end]
            if link < 0 or chance < _NEGLIGIBLE:
                break
            chance *= chances[link]
            best.support[start] += chance
            end = (links[link, 0] + links[link, 1] - end) ^ 1


@borrowing_kernel
def _context_terms(
    links: Ints,
    logits: Floats,
    chances: Floats,
    gaps: Floats,
    turns: Floats,
    best: _Best,
    first: int,
    rows: Floats,
) -> None:
    for row in range(len(rows)):
        link = first + row
        for side in range(2):
            end = links[link, side]
            rival = best.second[end] if best.first[end] == link else best.first[end]
            rival_logit = rivals_rival = onward_logit = _NO_LINK
            rival_gap = onward_gap = kink = rival_support = 0.0
            if rival >= 0:
                taker = links[rival, 0] + links[rival, 1] - end
                other = best.second[taker] if best.first[taker] == rival else best.first[taker]
                rival_logit, rival_gap = (
                    max(logits[rival], _NO_LINK),
                    gaps[rival] / (gaps[rival] + gaps[link]),
                )
                rivals_rival = max(logits[other], _NO_LINK) if other >= 0 else _NO_LINK
                rival_support = best.support[taker ^ 1]
            onward = best.first[end ^ 1]
            if onward >= 0:
                onward_logit, onward_gap = (
                    max(logits[onward], _NO_LINK),
                    gaps[onward] / (gaps[onward] + gaps[link]),
                )
                # Both bends as met by one who crosses this link to `end`, and goes on.
                bend = turns[link] / gaps[link] * (2 * side - 1)
                kink = abs(bend - turns[onward] / gaps[onward] * (1 if links[onward, 0] == end ^ 1 else -1))
            terms = (
                rival_logit,
                rivals_rival,
                rival_gap,
                soft(rival_support),
                onward_logit,
                abs(onward_gap - 0.5),
                soft(kink),
                soft(best.support[end ^ 1]),
                1.0 * (best.first[end] == link),
            )
            for k in range(len(terms)):
                rows[row, 2 + side * len(terms) + k] = terms[k]
        closure, end = 1.0, links[link, 1] ^ 1
        for _ in range(_HOPS):
            onward = best.first[end]
            if end == links[link, 0] or onward < 0 or closure < _NEGLIGIBLE:
                break
            closure, end = closure * chances[onward], (links[onward, 0] + links[onward, 1] - end) ^ 1
        rows[row, 0], rows[row, 1] = max(logits[link], _NO_LINK), closure * (end == links[link, 0])
