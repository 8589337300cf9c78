"""What the networks are told about a link among its neighbours: its rivals, and what would carry it on.

A missing link is -1. What is gathered for it comes from the last link, and is then masked.
"""

from typing import NamedTuple

import numpy as np

from grouping._jit import borrowing_kernel, subroutine
from grouping._runs import gather_run
from grouping._typing import Array, Floats, Ints
from grouping._vectors import LANES, Lanes, as_bits, batch, filled, gather, store, where
from grouping.contours.links import SHORT_GAP
from grouping.contours.network import SUMMARY, Features, sigmoid, soft
from grouping.edges.points import norm

_WHOLE_TERMS, _END_TERMS = 2, 9  # of the link itself, and of each of its ends
CONTEXT_TERMS = _WHOLE_TERMS + 2 * _END_TERMS + SUMMARY

_HOPELESS = -4.0  # the logit below which a link is not judged again
_NO_LINK = -8.0  # the logit of a link that is not there
_NEGLIGIBLE = 0.02  # the chance of a chain of links that is not followed further
_HOPS = 8  # along the best links, when looking for support and for closure


class _Judged(NamedTuple):
    """Per link."""

    ends: Ints  # links x 2
    logit: Floats
    chance: Floats
    turn: Floats
    gap: Floats  # px, plus `SHORT_GAP`


class _Best(NamedTuple):
    """Per end, its two likeliest links (or -1), and how many more links are expected to follow the first."""

    first: Ints
    second: Ints
    support: Floats


def hopeful_links(logits: Floats) -> Ints:
    return (logits.ravel() > _HOPELESS).nonzero()[0]


def context_features(shapes: Array, links: Ints, turns: Floats, logits: Floats, summary: Floats) -> Features:
    """The last verdict on each link, on its rivals, and on the links that would carry it on."""
    judged = _Judged(links, logits, sigmoid(logits), turns, np.empty_like(turns))
    likeliest, next_likeliest = np.full((2, len(shapes)), -1, np.int32)
    best = _Best(likeliest, next_likeliest, np.zeros(len(shapes), np.float32))
    _find_best(shapes, judged, best)
    return Features(
        len(links), CONTEXT_TERMS, lambda first, blocks: _context_terms(judged, summary, best, first, blocks)
    )


@borrowing_kernel
def _find_best(shapes: Array, links: _Judged, best: _Best) -> None:
    for link in range(len(links.ends)):
        a, b = shapes[links.ends[link, 0]], shapes[links.ends[link, 1]]
        links.gap[link] = norm(np.float64(a.x - b.x), np.float64(a.y - b.y)) + SHORT_GAP
        for side in range(2):
            end = links.ends[link, side]
            if best.first[end] < 0 or links.logit[link] > links.logit[best.first[end]]:
                best.first[end], best.second[end] = link, best.first[end]
            elif best.second[end] < 0 or links.logit[link] > links.logit[best.second[end]]:
                best.second[end] = link
    for start in range(len(shapes)):
        end, chance = start, 1.0
        for _ in range(_HOPS):
            link = best.first[end]
            if link < 0 or chance < _NEGLIGIBLE:
                break
            chance *= links.chance[link]
            best.support[start] += chance
            end = (links.ends[link, 0] + links.ends[link, 1] - end) ^ 1


@subroutine
def _across(ends: Ints, link: Lanes, end: Lanes) -> Lanes:
    """The link's other end; the same end if the link is -1."""
    one, other = gather(ends, link, 0), gather(ends, link, 1)
    return where(link < 0, end, one + other - end)


@subroutine
def _rival(best: _Best, link: Lanes, end: Lanes) -> Lanes:
    first = gather(best.first, end)
    return where(first == link, gather(best.second, end), first)


@subroutine
def _logit(logits: Floats, link: Lanes) -> Lanes:
    return where(link < 0, _NO_LINK, max(gather(logits, link), _NO_LINK))


@borrowing_kernel
def _context_terms(links: _Judged, summary: Floats, best: _Best, first: int, blocks: Floats) -> None:
    for block in range(len(blocks)):
        link = batch(first + block * LANES, len(links.ends))
        gap = gather(links.gap, link)
        for side in range(2):
            end = gather(links.ends, link, side)
            rival, onward = _rival(best, link, end), gather(best.first, end ^ 1)
            taker = _across(links.ends, rival, end)
            rival_gap, onward_gap = gather(links.gap, rival), gather(links.gap, onward)
            # Both bends as met by one who crosses this link to `end`, and goes on.
            bend = gather(links.turn, link) / gap * (2 * side - 1)
            forward = gather(links.ends, onward, 0) == end ^ 1
            onward_bend = gather(links.turn, onward) / onward_gap * (2 * forward - 1)
            terms = (
                _logit(links.logit, rival),
                _logit(links.logit, where(rival < 0, -1, _rival(best, rival, taker))),
                (rival >= 0) * rival_gap / (rival_gap + gap),
                soft((rival >= 0) * gather(best.support, taker ^ 1)),
                _logit(links.logit, onward),
                abs((onward >= 0) * onward_gap / (onward_gap + gap) - 0.5),
                soft((onward >= 0) * abs(bend - onward_bend)),
                soft(gather(best.support, end ^ 1)),
                gather(best.first, end) == link,
            )
            store(blocks, (block, _WHOLE_TERMS + side * _END_TERMS), terms)
        closure, home, end = filled(1.0), gather(links.ends, link, 0), gather(links.ends, link, 1) ^ 1
        for _ in range(_HOPS):
            onward = gather(best.first, end)
            going = (end != home) & (onward >= 0) & (closure >= _NEGLIGIBLE)
            if not as_bits(going):
                break
            closure *= where(going, gather(links.chance, onward), 1.0)
            end = where(going, _across(links.ends, onward, end) ^ 1, end)
        store(blocks, (block, 0), (_logit(links.logit, link), closure * (end == home)))
        store(blocks, (block, CONTEXT_TERMS - SUMMARY), gather_run(summary, link, 0, SUMMARY))
