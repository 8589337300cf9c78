"""True curves, and what they say of fragments, links and curves: the targets that the networks learn."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from grouping._jit import borrowing_kernel
from grouping._typing import Bools, Floats, Ints
from grouping.contours.appearance import LEFT, NEAR, RIGHT, Evidence
from grouping.contours.curves import Curves, Paths, unroll
from grouping.contours.passes import Proposal
from grouping.edges.points import Points

_TANGENT_ARM = 3  # points
_ALIGNED = 0.6  # cosine between an edgel and the true curve that it lies on
_NEAREST = 4  # true points, of which an edgel claims the one that suits it best
_LEAST_LENGTH = 4.0  # px added to the shorter curve's, whose root weighs a link
_RIVAL_SHARE = 0.7  # of the best claim on a true point, that a second edgel needs to share it
_END_POINTS = 20  # that decide which true curve an end is on
_DETOUR, _SLACK = 1.7, 8.0  # the true curve may be so many times a link's gap, and so many px more
_PLAIN_GAP, _PLAIN_TURN, _PLAIN_OFFSET = 10.0, 0.9, 2.0  # px, radians, px
_JUMP_ALLOWED, _JUMP_SHARE = 3.0, 1 / 3  # px, and of the shorter curve; jumping over so much halves a target
_UNSEEN_WEIGHT = 0.1  # of a link between two curves that are on no contour


class TrueCurve(NamedTuple):
    points: Floats  # N x 2, 1 px apart, hidden parts included
    closed: bool
    visible: Bools
    thing: int = -1  # curves with the same number are parts of one thing, which may join out of sight


class Opinion(NamedTuple):
    """One labelling of a scene, laid over its fragments. True points are numbered curve after curve."""

    place: Ints  # per fragment point, the true point that it lies on, or -1
    tangent: Floats  # per true point
    owner: Ints  # per true point, its curve
    starts: Ints
    closed: Bools
    thing: Ints  # per curve


class Example(NamedTuple):
    evidence: Evidence
    opinions: list[Opinion]
    weight: float = 1.0  # of the whole example
    spacing: float = 1.0  # px between the edgels of a curve
    incomplete: bool = False  # whether edges that nobody labelled may still be real curves


class Targets(NamedTuple):
    values: Floats  # rows x outputs, in [0, 1]
    weights: Floats


def true_curve(points: Floats, closed: bool) -> TrueCurve:
    """A polyline with its points spaced 1 px apart, all visible."""
    path = np.concatenate([points, points[:1]]) if closed else points
    along = np.concatenate([[0], np.cumsum(np.hypot(*np.diff(path, axis=0).T))])
    stations = np.arange(0, max(along[-1], 1))
    spaced = np.column_stack([np.interp(stations, along, axis) for axis in path.T])
    return TrueCurve(spaced, closed, np.ones(len(spaced), np.bool_))


def lay_over(points: Points, curves: Sequence[TrueCurve], tolerance: float) -> Opinion:
    """Give each true point to the near, like-oriented, strong edgels that claim it best."""
    from scipy.spatial import KDTree

    sizes = [len(curve.points) for curve in curves]
    starts, closed = np.cumsum([0, *sizes]), np.array([curve.closed for curve in curves], np.bool_)
    place, tangent = np.full(len(points.xy), -1, np.int32), np.zeros((starts[-1], 2), np.float32)
    opinion = Opinion(
        place,
        tangent,
        np.repeat(np.arange(len(curves), dtype=np.int32), sizes),
        starts,
        closed,
        np.array([curve.thing for curve in curves], np.int64),
    )
    visible = np.flatnonzero(np.concatenate([[], *(curve.visible for curve in curves)]))
    if not len(visible) or not len(place):
        return opinion
    xy = np.concatenate([curve.points for curve in curves])
    index, first, stop = np.arange(len(xy)), starts[opinion.owner], starts[opinion.owner + 1]
    tangent[:] = xy[np.minimum(index + _TANGENT_ARM, stop - 1)] - xy[np.maximum(index - _TANGENT_ARM, first)]
    tangent /= np.hypot(*tangent.T)[:, None] + 1e-9

    distance, nearest = KDTree(xy[visible]).query(points.xy, k=_NEAREST, distance_upper_bound=tolerance)
    near = np.flatnonzero(np.isfinite(distance[:, 0]))
    distance, nearest = distance[near], visible[np.minimum(nearest[near], len(visible) - 1)]
    cosine = np.einsum("nkd,nd->nk", tangent[nearest], points.tangent[near])
    fit = np.exp(-((distance / tolerance) ** 2)) * cosine**2 * (np.abs(cosine) > _ALIGNED)
    choice = np.arange(len(near)), fit.argmax(axis=1)
    claimed, claim = nearest[choice], fit[choice] * np.sqrt(points.strength[near])
    best = np.zeros(len(xy) + 2)
    for shift in range(3):
        np.maximum.at(best, claimed + shift, claim)
    won = claim > _RIVAL_SHARE * best[claimed + 1]
    place[near[won]] = claimed[won]
    return opinion


def curve_targets(example: Example, curves: Curves) -> Targets:
    """Per curve, the share of it that is on a contour, and the share that is the main piece of one."""
    paths = unroll(example.evidence.fragments, curves, 0, curves.total)
    sizes = curves.sizes
    curve = np.repeat(np.arange(curves.total), sizes)
    values = np.zeros((curves.total, 2), np.float32)
    for opinion in example.opinions:
        place = opinion.place[paths.point]
        on = place >= 0
        values[:, 0] += np.bincount(curve[on], minlength=curves.total)
        pairs, shared = np.unique(
            curve[on] * len(opinion.starts) + opinion.owner[place[on]], return_counts=True
        )
        found, true = np.divmod(pairs, len(opinion.starts))
        largest = np.zeros(len(opinion.starts))
        np.maximum.at(largest, true, shared)
        overlap = np.zeros(curves.total)
        np.maximum.at(overlap, found, shared * (shared / largest[true]) ** 2)
        values[:, 1] += overlap
    return Targets(
        values / (len(example.opinions) * sizes[:, None]), example.weight * example.spacing * sizes
    )


def link_targets(example: Example, proposal: Proposal) -> Targets:
    """Per link, whether its second end comes next after its first on a true curve."""
    paths = unroll(example.evidence.fragments, proposal.agents, 0, proposal.agents.total)
    shapes, (a, b) = proposal.ends.shape, proposal.links.T
    gap = np.hypot(shapes["x"][a] - shapes["x"][b], shapes["y"][a] - shapes["y"][b])
    shorter = shapes["length"][b].astype(np.float64)
    right, judged, unknown = np.zeros((3, len(a)))
    for opinion in example.opinions:
        if not len(opinion.owner):
            continue
        place, way = np.full(len(shapes), -1), np.zeros(len(shapes), np.int64)
        _place_ends(paths, opinion, place, way)
        owner, other = opinion.owner[place[a]], opinion.owner[place[b]]
        both = (place[a] >= 0) & (place[b] >= 0)
        unknown += (
            both
            & (owner != other)
            & (opinion.thing[owner] == opinion.thing[other])
            & (opinion.thing[owner] >= 0)
        )
        first, size = opinion.starts[owner], np.diff(opinion.starts)[owner]
        run = (place[b] - place[a]) * way[a]
        run = np.where(opinion.closed[owner], (run + _SLACK // 2) % size - _SLACK // 2, run).astype(np.int64)
        follows = both & (owner == other) & (way[a] == -way[b])
        follows &= (run >= -_SLACK // 2) & (run <= _DETOUR * gap + _SLACK)
        # A link that jumps over other pieces of its curve is second best.
        taken = opinion.place[paths.point]
        before = np.cumsum(np.bincount(taken[taken >= 0] + 1, minlength=len(opinion.owner) + 1))
        low, high = np.where(way[a] > 0, (place[a], place[b]), (place[b], place[a]))
        jumped = (
            before[high] - before[low + 1] + np.where(high < low, before[first + size] - before[first], 0)
        )
        jumped = np.maximum(jumped, 0) * (run > 1) * example.spacing
        right += follows / (1 + (jumped / (_JUMP_ALLOWED + shorter * _JUMP_SHARE)) ** 2)
        judged += (place[a] >= 0) | (place[b] >= 0)
    unseen = _UNSEEN_WEIGHT * (len(example.opinions) - judged)
    right, judged = right + unseen * _plain_continuation(proposal, gap) * example.incomplete, judged + unseen
    weights = (
        example.weight * judged / len(example.opinions) * np.sqrt(shorter + _LEAST_LENGTH) * (unknown == 0)
    )
    return Targets((right / judged).astype(np.float32)[:, None], weights)


def _plain_continuation(proposal: Proposal, gap: Floats) -> Floats:
    """A guess for links that nobody labelled: near, smooth, and lighter on the same side."""
    a, b = (proposal.ends.shape[end] for end in proposal.links.T)
    lighter = (proposal.ends.sides[:, LEFT, NEAR] - proposal.ends.sides[:, RIGHT, NEAR])[proposal.links]
    ax, ay, bx, by = a["arc_tx"], a["arc_ty"], b["arc_tx"], b["arc_ty"]
    sideways = ((b["y"] - a["y"]) * (ax - bx) - (b["x"] - a["x"]) * (ay - by)) / 2
    turn = np.arccos(np.clip(-ax * bx - ay * by, -1, 1))
    cost = (gap / _PLAIN_GAP) ** 2 + (turn / _PLAIN_TURN) ** 4 + (sideways / _PLAIN_OFFSET) ** 2
    return np.exp(-cost / 2) * (lighter.prod(axis=1) <= 0)


@borrowing_kernel
def _place_ends(paths: Paths, opinion: Opinion, place: Ints, way: Ints) -> None:
    """Per end, its last point on the true curve that most of its tip lies on, and its way (±1) along it."""
    for end in range(len(place)):
        start, stop = paths.starts[end >> 1], paths.starts[(end >> 1) + 1]
        tip, inward = (stop - 1, -1) if end & 1 else (start, 1)
        count = min(_END_POINTS, stop - start)
        for k in range(count // 2 + 1):
            here = opinion.place[paths.point[tip + inward * k]]
            if here < 0:
                continue
            votes, heading = 0, 0.0
            for other in range(tip + inward * k, tip + inward * count, inward):
                point = paths.point[other]
                if opinion.place[point] >= 0 and opinion.owner[opinion.place[point]] == opinion.owner[here]:
                    votes += 1
                    heading += paths.tangent[other, 0] * opinion.tangent[opinion.place[point], 0]
                    heading += paths.tangent[other, 1] * opinion.tangent[opinion.place[point], 1]
            if 2 * votes >= count:
                place[end], way[end] = here, -inward if heading > 0 else inward
                break
