"""What the networks are told about a link between two ends, on its own."""

import math
from typing import NamedTuple

import numpy as np

from grouping._jit import borrowing_kernel, subroutine
from grouping._runs import add_scaled, gather_run, zeros
from grouping._typing import Array, Bytes, Floats, Ints
from grouping._vectors import LANES, Lanes, batch, filled, gather, in_lanes, load, store, where
from grouping.contours.appearance import (
    FAR,
    NEAR,
    SIDE_BUSY,
    SIDE_GRAIN,
    SIDE_SIZE,
    WIDE,
    Evidence,
    colour_distance,
    opponent_at,
)
from grouping.contours.arcs import bridge_at, meeting
from grouping.contours.curves import END_SIZE, End, Ends
from grouping.contours.network import Features, soft
from grouping.contours.votes import Votes
from grouping.edges.points import Colour, difference, dot, norm, turn_between
from grouping.edges.symmetry import Tolerance, affinity

SHAPE_TERMS, _LIKENESS_TERMS, _BRIDGE_TERMS = 40, 17, 6
PICTURE_TERMS = SHAPE_TERMS + _LIKENESS_TERMS + _BRIDGE_TERMS
_VOTE_TERMS = 10
SPARSE_TERMS = SHAPE_TERMS + _VOTE_TERMS

_TOLERANCE = Tolerance()
SHORT_GAP = 3.0  # px; the direction of a shorter chord means little
_BRIDGE_SAMPLES = 3
_BESIDE_BRIDGE = 2.5  # px
_NO_BRIDGE = (0.0, 1.0, 0.0, 0.0, 0.0, 0.0)  # the terms of a gap that is too short to look into
# Features are clipped to what the networks have seen.
_TIPS_APART, _LEAST_RUN, _MOST_RUN, _LONGEST = 4.0, -9.0, 100.0, 600.0  # px
MOST_TURNING = 7.0  # radians
_MOST_CARRIED = 1.5  # of one step of colour, in another
_FAINT_STEP, _FAINT_PRODUCT = 25.0, 100.0  # levels² and levels⁴, below which steps neither agree nor disagree


def link_features(evidence: Evidence, ends: Ends, links: Ints) -> tuple[Features, Floats]:
    """The features, and the turn of each link from its first end to its second, filled along with them."""
    turns = np.empty(in_lanes(len(links)), np.float32)

    def fill(first: int, blocks: Floats) -> None:
        part = links[first:], turns[first:], blocks
        _shape_terms(ends.shape, *part)
        if evidence.votes:
            _vote_terms(ends, evidence.votes, *part)
        if evidence.textures:
            _picture_terms(ends, evidence.pixels, *part)

    columns = PICTURE_TERMS if evidence.textures else SPARSE_TERMS if evidence.votes else SHAPE_TERMS
    return Features(len(links), columns, fill), turns[: len(links)]


@borrowing_kernel
def _shape_terms(shapes: Array, links: Ints, turns: Floats, blocks: Floats) -> None:
    """Angles are mirrored so that every link turns the same way."""
    for block in range(len(blocks)):
        link = batch(block * LANES, len(links))
        one, other = gather(links, link, 0), gather(links, link, 1)
        a, b = End(*gather_run(shapes, one, 0, END_SIZE)), End(*gather_run(shapes, other, 0, END_SIZE))
        dx, dy = b.arc_x - a.arc_x, b.arc_y - a.arc_y
        gap = norm(dx, dy)
        leave, arrive = turn_between(a.arc_tx, a.arc_ty, dx, dy), turn_between(dx, dy, -b.arc_tx, -b.arc_ty)
        turn = where(gap > SHORT_GAP, leave + arrive, turn_between(a.arc_tx, a.arc_ty, -b.arc_tx, -b.arc_ty))
        store(turns, block * LANES, turn)
        mirror, trust = math.copysign(1.0, turn), gap / (gap + SHORT_GAP)
        bend_a, bend_b, bend = mirror * a.curvature, -mirror * b.curvature, abs(turn) / (gap + SHORT_GAP)
        # How far each end lies from the other's circle.
        miss_a = mirror * (dy * a.arc_tx - dx * a.arc_ty) - bend_a * gap * gap / 2
        miss_b = mirror * (dy * b.arc_tx - dx * b.arc_ty) - bend_b * gap * gap / 2
        run_a, run_b = meeting(a.arc_tx, a.arc_ty, b.arc_tx, b.arc_ty, dx, dy)
        tip_x, tip_y = b.x - a.x, b.y - a.y
        far_x, far_y = add_scaled(
            gather_run(shapes, one ^ 1, 0, 2), -1.0, gather_run(shapes, other ^ 1, 0, 2)
        )
        terms = (
            # Symmetry–proximity and its terms
            soft(gap),
            min(norm(tip_x, tip_y), _TIPS_APART),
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
            soft(min(max(run_a, _LEAST_RUN), _MOST_RUN)),
            soft(min(max(run_b, _LEAST_RUN), _MOST_RUN)),
            mirror * turn_between(a.tx, a.ty, -b.tx, -b.ty),
            soft(mirror * (tip_y * a.tx - tip_x * a.ty)),
            soft(mirror * (tip_y * b.tx - tip_x * b.ty)),
            soft(tip_x * (a.tx - b.tx) + tip_y * (a.ty - b.ty)),
            # The whole curves, and whether they would close
            soft(a.misfit),
            soft(b.misfit),
            soft(a.span),
            soft(b.span),
            soft(soft(min(a.length, _LONGEST))),
            soft(soft(min(b.length, _LONGEST))),
            min(max(mirror * a.turning, -MOST_TURNING), MOST_TURNING),
            min(max(-mirror * b.turning, -MOST_TURNING), MOST_TURNING),
            one ^ 1 == other,
            norm(far_x, far_y) / (a.length + b.length + gap),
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
        store(blocks, (block, 0), terms)


@borrowing_kernel
def _vote_terms(ends: Ends, votes: Votes, links: Ints, turns: Floats, blocks: Floats) -> None:
    """How well each end lies on the arc that was voted for the other's last edgel."""
    for block in range(len(blocks)):
        link = batch(block * LANES, len(links))
        for side in range(2):
            here, there = gather(links, link, side), gather(links, link, 1 - side)
            mine = End(*gather_run(ends.shape, here, 0, END_SIZE))
            other = End(*gather_run(ends.shape, there, 0, END_SIZE))
            leaving, entering = gather(ends.exits, here), gather(ends.exits, there)
            curvature = gather(votes.curvature, leaving >> 1) * (2 * (leaving & 1) - 1)
            theirs = gather(votes.curvature, entering >> 1) * (1 - 2 * (entering & 1))
            dx, dy = other.x - mine.x, other.y - mine.y
            gap, mirror = norm(dx, dy), math.copysign(1.0, load(turns, block * LANES)) * (1 - 2 * side)
            terms = (
                soft(abs(dy * mine.tx - dx * mine.ty - curvature * gap * gap / 2)),
                soft(abs(turn_between(mine.tx, mine.ty, -other.tx, -other.ty) - curvature * gap)),
                mirror * curvature * _TOLERANCE.reach,
                soft(abs(curvature - (mine.curvature if side else theirs))),
                gather(votes.traits, leaving >> 1, 0),
            )
            store(blocks, (block, SHAPE_TERMS + side * len(terms)), terms)


class _Side(NamedTuple):
    """What lies on one side of an end."""

    near: Colour
    far: Colour
    wide: Colour
    busy: Lanes
    grain: Lanes


@subroutine
def _side(sides: Floats, row: Lanes) -> _Side:
    values = gather_run(sides, row, 0, SIDE_SIZE)
    return _Side(
        values[NEAR:FAR], values[FAR:WIDE], values[WIDE:SIDE_BUSY], values[SIDE_BUSY], values[SIDE_GRAIN]
    )


@subroutine
def _unlike(one: Colour, other: Colour) -> Lanes:
    return soft(colour_distance(one, other))


@subroutine
def _agreement(one: Colour, one_from: Colour, other: Colour, other_from: Colour) -> tuple[Lanes, Lanes]:
    """The cosine between two steps of colour, and the second's size along the first as a share of it."""
    step, other_step = difference(one, one_from), difference(other, other_from)
    product, first, second = dot(step, other_step), dot(step, step), dot(other_step, other_step)
    carried = min(max(product / (first + _FAINT_STEP), -_MOST_CARRIED), _MOST_CARRIED)
    return product / math.sqrt(first * second + _FAINT_PRODUCT), carried


@borrowing_kernel
def _picture_terms(ends: Ends, pixels: Bytes, links: Ints, turns: Floats, blocks: Floats) -> None:
    """How alike the two curves are inside and outside the turn, and what lies under the bridge."""
    for block in range(len(blocks)):
        link = batch(block * LANES, len(links))
        one, other = gather(links, link, 0), gather(links, link, 1)
        inner = load(turns, block * LANES) > 0  # the first end's side; the second faces the other way
        a_in, a_out = _side(ends.sides, 2 * one + inner), _side(ends.sides, 2 * one + 1 - inner)
        b_in, b_out = _side(ends.sides, 2 * other + 1 - inner), _side(ends.sides, 2 * other + inner)
        likeness = (
            _unlike(a_in.near, b_in.near),
            _unlike(a_out.near, b_out.near),
            _unlike(a_in.far, b_in.far),
            _unlike(a_out.far, b_out.far),
            soft(norm(a_in.far[1] - b_in.far[1], a_in.far[2] - b_in.far[2])),
            soft(norm(a_out.far[1] - b_out.far[1], a_out.far[2] - b_out.far[2])),
            _agreement(a_in.near, a_out.near, b_in.near, b_out.near)[0],
            _agreement(a_in.far, a_out.far, b_in.far, b_out.far)[0],
            soft(a_in.far[0] - a_out.far[0] + b_in.far[0] - b_out.far[0]),
            abs(a_in.busy - b_in.busy),
            abs(a_out.busy - b_out.busy),
            abs(a_in.grain - b_in.grain),
            a_in.busy + b_in.busy,
            abs(a_out.grain - b_out.grain),
            a_out.busy + b_out.busy,
            _unlike(a_in.wide, b_in.wide),
            _unlike(a_out.wide, b_out.wide),
        )
        store(blocks, (block, SHAPE_TERMS), likeness)

        a, b = (
            End(*gather_run(ends.shape, one, 0, END_SIZE)),
            End(*gather_run(ends.shape, other, 0, END_SIZE)),
        )
        dx, dy = b.arc_x - a.arc_x, b.arc_y - a.arc_y
        reach, bridged = _BESIDE_BRIDGE * (1 - 2 * inner) / (norm(dx, dy) + 1e-9), norm(dx, dy) > SHORT_GAP
        step, off_in, off_out, off_near = zeros(4)
        least_step, least_off = filled(1.0), filled(np.inf)
        for sample in range(_BRIDGE_SAMPLES):
            share = (sample + 1) / (_BRIDGE_SAMPLES + 1)
            x, y = bridge_at(share, a.arc_tx, a.arc_ty, b.arc_tx, b.arc_ty, dx, dy)
            x, y = x + a.arc_x, y + a.arc_y
            inside = opponent_at(pixels, x + reach * dy, y - reach * dx)
            outside = opponent_at(pixels, x - reach * dy, y + reach * dx)
            under = opponent_at(pixels, x, y)
            carried = _agreement(a_in.near, a_out.near, inside, outside)[1]
            step, least_step = step + carried, min(least_step, carried)
            off_in, off_out = off_in + _unlike(inside, a_in.far), off_out + _unlike(outside, a_out.far)
            off_near += min(_unlike(under, a_in.near), _unlike(under, a_out.near))
            least_off = min(least_off, min(_unlike(under, a_in.far), _unlike(under, a_out.far)))
        bridge = where(bridged, (step, least_step, off_in, off_out, off_near, least_off), _NO_BRIDGE)
        store(blocks, (block, SHAPE_TERMS + _LIKENESS_TERMS), bridge)
