"""A template's most prominent edgels, indexed by what their probes expect to read.

For each probe and each direction that it may read, a group holds the set of its entries that expect it, as
256 bits. Slot ``2 * entry`` is an entry as it is, and the next slot is the same in reversed contrast.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from grouping._jit import borrowing_kernel, subroutine
from grouping._records import Record, Records, layout, local
from grouping._typing import Bools, Bytes, Ints
from grouping._vectors import LANES, add_at, append, counting, filled, gather, load, store, total
from grouping.matching.field import FAINTEST, TURN, Field, nearest
from grouping.matching.marks import MARKS, MOST_MARKS, PATCHES, Marks, subset
from grouping.matching.sightings import PROBES, probe_offsets
from grouping.matching.views import View

ENTRIES = 128  # edgels in a group; with a slot for each polarity, they fill the bits of one set of lanes
FEWEST_EDGELS = 6  # fewer cannot fix a pose
BINS = 16  # of a direction
BIN_WIDTH = TURN // BINS
CREDIT_BITS = 4  # hold the credit of 32 idle probes
WORD = 32  # bits in a lane

_IDLE_CREDIT = 0.3  # for a probe where the template has no edge: about twice what chance earns
_FIT_WHEN_IDLE, _FIT_PER_PROBE = 11.5, 0.16  # bare outlines have fewer probes on edges to earn a test with
_FAINT_PROBE = 0.375  # of the entry's strength; a fainter gradient under a probe is no edge
_BALANCE = 0.85  # how far an edgel's strength is taken relative to its patch's, when choosing entries

UNDIVIDED = [np.ones(PATCHES**2, np.uint8)]
_HALVES = np.arange(PATCHES) < PATCHES // 2, np.arange(PATCHES) >= PATCHES // 2
QUARTERS = [np.outer(rows, columns).ravel().astype(np.uint8) for rows in _HALVES for columns in _HALVES]

Group = Record
_GROUP = layout(
    expecting=(np.int32, (PROBES, BINS, LANES)),
    credit=(np.int32, (CREDIT_BITS, LANES)),  # the count that each slot starts from, in binary
    probes=(np.uint8, (ENTRIES, PROBES)),
    on_edge=(np.uint8, (ENTRIES, PROBES)),  # the template has an edge under the probe
    zoom=np.float64,  # of its view
    source=np.int64,  # which of the index's marks hold its entries
    first=np.int64,  # where they begin there; too few are repeated, with no strength
    end=np.int64,  # where those of all its view's groups end
)
_RANKING = layout(
    peaks=(np.uint8, PATCHES**2),
    prominence=(np.uint8, MOST_MARKS),
    histogram=(np.int32, 256),
    chosen=(np.int32, MOST_MARKS + LANES),
)


class Index(NamedTuple):
    marks: Records  # per view, the entries of its groups
    groups: Records
    least_fit: int  # the count from which a draw is worth a test


def make_index(views: Sequence[View], parts: Sequence[Bytes]) -> Index:
    """One group of entries for each part of each view. A part is a set of patches."""
    return _index_of(views, range(len(views)), parts)


def index_of_detail(view: View, telling: Bools) -> Index:
    """An index that suggests and tests only the telling edgels, and has the usual ones to settle with."""
    detail = view._replace(marks=subset(view.marks, np.resize(telling.nonzero()[0], ENTRIES)), edgels=ENTRIES)
    index = _index_of([detail, view], [0, 0], UNDIVIDED)
    return index._replace(groups=index.groups[:1])


def each_group(index: Index) -> list[Index]:
    return [index._replace(groups=index.groups[number : number + 1]) for number in range(len(index.groups))]


def _index_of(views: Sequence[View], sources: Sequence[int], parts: Sequence[Bytes]) -> Index:
    """`sources` say which of the index's marks take each view's entries."""
    marks, groups = np.empty(len(views), MARKS), np.empty(len(views) * len(parts), _GROUP)
    count, on_edges = 0, 0
    for view, number in zip(views, sources, strict=True):
        for patches in parts:
            added = _add_group(view.field, view.marks, view.edgels, patches, marks, number, groups, count)
            if added >= 0:
                count, on_edges = count + 1, on_edges + added
    least_fit = _FIT_WHEN_IDLE + _FIT_PER_PROBE * on_edges / max(count * ENTRIES, 1)
    return Index(marks, groups[:count], round(least_fit))


@borrowing_kernel
def _add_group(
    field: Field,
    marks: Records,
    edgels: int,
    patches: Bytes,
    entries: Records,
    view: int,
    groups: Records,
    count: int,
) -> int:
    """Add a group after the first `count`. Returns how many of its probes lie on edges; -1 for no group."""
    ranking = local(_RANKING)
    chosen = min(_choose_prominent(marks[0], edgels, patches, ranking), ENTRIES)
    if chosen < FEWEST_EDGELS:
        return -1
    group, siblings = groups[count], 0
    while siblings < count and groups[count - siblings - 1].source == view:
        siblings += 1
    group.zoom, group.source, group.first = 1 / field.step, view, siblings * ENTRIES
    for sibling in range(count - siblings, count + 1):
        groups[sibling].end = group.first + chosen
    _copy_marks(marks[0], ranking.chosen, chosen, entries[view], group.first)
    on_edges = _read_probes(field, entries[view], chosen, group)
    _fill_sets(group, chosen)
    return on_edges * ENTRIES // chosen


@subroutine
def _choose_prominent(marks: Marks, edgels: int, patches: Bytes, ranking: Record) -> int:
    """List the edgels to index. The strongest may all be covered, so every patch gets a say."""
    for mark in range(edgels):
        ranking.peaks[marks.patch[mark]] = max(ranking.peaks[marks.patch[mark]], marks.strength[mark])
    for first in range(0, edgels, LANES):
        patch = load(marks.patch, first)
        reference = gather(ranking.peaks, patch) * (_BALANCE / 255) + (1 - _BALANCE)
        prominence = gather(patches, patch) * min(int(load(marks.strength, first) / reference), 255)
        store(ranking.prominence, first, prominence)
        add_at(ranking.histogram, prominence, 1)
    least, taken = 256, 0
    while taken < ENTRIES and least > 1:
        least -= 1
        taken += ranking.histogram[least]
    count = 0
    for first in range(0, edgels, LANES):
        count = append(ranking.chosen, count, first + counting(), load(ranking.prominence, first) >= least)
    return count


@subroutine
def _copy_marks(marks: Marks, chosen: Ints, count: int, entries: Marks, first: int) -> None:
    for member in range(ENTRIES):
        entry, mark, is_repeat = first + member, chosen[member % count], member >= count
        entries.x[entry], entries.y[entry] = marks.x[mark], marks.y[mark]
        entries.direction[entry], entries.patch[entry] = marks.direction[mark], marks.patch[mark]
        entries.strength[entry] = 0 if is_repeat else marks.strength[mark]
        entries.worth[entry] = 0 if is_repeat else marks.worth[mark]


@subroutine
def _read_probes(field: Field, entries: Marks, count: int, group: Group) -> int:
    width, on_edges = field.gradient.shape[1], filled(0)
    for member in range(count):
        entry = group.first + member
        direction, faint = entries.direction[entry], int(_FAINT_PROBE * entries.strength[entry])
        column = nearest((entries.x[entry] - field.left) * group.zoom)
        row = nearest((entries.y[entry] - field.top) * group.zoom)
        for first in range(0, PROBES, LANES):
            x, y = probe_offsets(direction, first)
            value = gather(field.gradient, (row + y) * width + column + x)
            on_edge = (value >> 8 >= max(FAINTEST, faint)) & (column + x >= 0) & (column + x < width)
            store(group.probes[member], first, value - direction)
            store(group.on_edge[member], first, on_edge)
            on_edges += on_edge
    return total(on_edges)


@subroutine
def _fill_sets(group: Group, count: int) -> None:
    """A probe accepts the two bins nearest its direction. Reversed slots expect the same, opposite."""
    expecting, credit = group.expecting, group.credit
    for start in range(0, expecting.size, LANES):
        store(expecting, start, 0)
    for start in range(0, credit.size, LANES):
        store(credit, start, 0)
    for member in range(count):
        word, shift, busy = 2 * member // WORD, 2 * member % WORD, filled(0)
        for first in range(0, PROBES, LANES):
            lower = ((load(group.probes[member], first) - BIN_WIDTH // 2) & 255) // BIN_WIDTH
            on_edge = load(group.on_edge[member], first)
            add_at(expecting, ((first + counting()) * BINS + lower) * LANES + word, on_edge << shift)
            busy += on_edge
        idle_credit = nearest((PROBES - total(busy)) * _IDLE_CREDIT)
        for power in range(CREDIT_BITS):
            credit[power, word] |= 0b11 * (idle_credit >> power & 1) << shift
    for probe in range(PROBES // 2):
        near, far = expecting[probe], expecting[probe + PROBES // 2]
        near_below, far_below = load(near[BINS - 1], 0), load(far[BINS - 1], 0)
        for seen in range(BINS):
            near_bits, far_bits = load(near[seen], 0) | near_below, load(far[seen], 0) | far_below
            near_below, far_below = load(near[seen], 0), load(far[seen], 0)
            store(near[seen], 0, near_bits | far_bits << 1)
            store(far[seen], 0, far_bits | near_bits << 1)
