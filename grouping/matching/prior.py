"""The prior that agents draw from: a pose in which one template edgel lies on one image edgel.

The template edgel whose probes best fit a sighting's fixes position, angle, scale and polarity at once.
For each probe and each direction that it may read, the index holds the set of entries that expect it, as
bits. Adding up 32 such sets counts the agreeing probes of 256 entries at a time.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from grouping._jit import borrowing_kernel
from grouping._typing import Bools, Bytes, Floats, Ints
from grouping._vectors import BITS, WORDS, any_set, both, choose, either, first_set, load, only_one
from grouping.matching.field import FAINTEST, HALF_TURN, TURN, Field, nearest, read, signed
from grouping.matching.pose import Limits
from grouping.matching.sightings import PROBES, Sightings, probe_offsets
from grouping.matching.views import PATCHES, Marks, View, new_marks

Sets = NDArray[np.uint64]  # the last axis holds one bit for each slot of a block

ENTRIES = 128  # edgels in a group; with a slot for each polarity, a group fills one block of BITS
FEWEST_EDGELS = 6  # fewer cannot fix a pose

_BINS = 16  # of a probe's direction
_BIN_WIDTH = TURN // _BINS
_IDLE_CREDIT = 0.3  # for a probe where the template has no edge: about twice what chance earns
_FIT_WHEN_IDLE, _FIT_PER_PROBE = 11.5, 0.16  # bare outlines have fewer probes on edges to earn a test with
_FAINT_PROBE = 0.375  # of the entry's strength; a fainter gradient under a probe is no edge
_CREDIT_BITS = 4  # hold the credit of 32 idle probes
_DIRECTION_NOISE = 14  # 256ths of a turn by which one edgel's direction may be off
_LIKE_PROBE = 20  # 256ths of a turn
_BALANCE = 0.85  # how far an edgel's strength is taken relative to its patch's, when choosing entries

UNDIVIDED = [np.ones(PATCHES**2, bool)]
_HALVES = np.arange(PATCHES) < PATCHES // 2, np.arange(PATCHES) >= PATCHES // 2
QUARTERS = [np.outer(rows, columns).ravel() for rows in _HALVES for columns in _HALVES]


class Index(NamedTuple):
    """Groups of a template's edgels, described. A group with too few repeats them.

    Slot ``2 * entry`` is an entry as it is, and the next slot is the same in reversed contrast.
    """

    marks: Marks  # group g has entries ``g * ENTRIES`` onwards
    zoom: Floats  # per group, of its view; a view's groups are adjacent
    distinct: Ints  # per group, the entries before they repeat
    probes: Bytes  # (entries, PROBES)
    on_edge: Bools  # (entries, PROBES): the template has an edge under the probe
    expecting: Sets  # (groups, PROBES, bins, WORDS)
    credit: Sets  # (groups, bits, WORDS): the count that each slot starts from, in binary
    least_fit: int  # the count from which a draw is worth a test


def make_index(views: Sequence[View], parts: Sequence[Bools]) -> Index:
    """One group of entries for each part of each view. A part is a set of patches."""
    groups = [(view, _choose_entries(view.marks, patches)) for view in views for patches in parts]
    groups = [(view, chosen) for view, chosen in groups if len(chosen) >= FEWEST_EDGELS]
    count = len(groups)
    index = Index(
        marks=new_marks(count * ENTRIES),
        zoom=np.array([1 / view.field.step for view, _ in groups]),
        distinct=np.array([min(len(chosen), ENTRIES) for _, chosen in groups], np.int64),
        probes=np.empty((count * ENTRIES, PROBES), np.uint8),
        on_edge=np.empty((count * ENTRIES, PROBES), np.bool_),
        expecting=np.zeros((count, PROBES, _BINS, WORDS), np.uint64),
        credit=np.zeros((count, _CREDIT_BITS, WORDS), np.uint64),
        least_fit=0,
    )
    for group, (view, chosen) in enumerate(groups):
        _describe_entries(view.field, view.marks, chosen, group, index)
    on_edges = int(np.count_nonzero(index.on_edge)) / max(count * ENTRIES, 1)
    return index._replace(least_fit=round(_FIT_WHEN_IDLE + _FIT_PER_PROBE * on_edges))


def allowed_slots(index: Index, limits: Limits) -> Sets:
    """(groups, bins, WORDS): per direction of a sighting, the slots that it may take within the limits."""
    allowed = np.empty((len(index.zoom), _BINS, WORDS), np.uint64)
    allowed.fill(2**64 - 1 if limits.leeway >= math.pi else 0)
    if limits.leeway < math.pi:
        _fill_allowed(index.marks.direction, limits, allowed)
    return allowed


def _choose_entries(marks: Marks, patches: Bools) -> Ints:
    chosen = np.empty(len(marks.x) + 1, np.int64)
    return chosen[: _most_prominent(marks, patches, chosen, np.zeros((2, 256), np.int64))]


@borrowing_kernel
def _most_prominent(marks: Marks, patches: Bools, chosen: Ints, tables: Ints) -> int:
    """List the edgels to index. The strongest may all be covered, so every patch gets a say."""
    peaks, histogram = tables[0], tables[1]
    for mark in range(len(marks.x)):
        peaks[marks.patch[mark]] = max(peaks[marks.patch[mark]], marks.strength[mark])
    for mark in range(len(marks.x)):
        reference = _BALANCE * peaks[marks.patch[mark]] / 255 + 1 - _BALANCE
        chosen[mark] = patches[marks.patch[mark]] * min(int(marks.strength[mark] / reference), 255)
        histogram[chosen[mark]] += 1
    least, taken = 256, 0
    while taken < ENTRIES and least > 1:
        least -= 1
        taken += histogram[least]
    count = 0
    for mark in range(len(marks.x)):
        prominent = chosen[mark] >= least
        chosen[count] = mark
        count += prominent
    return count


@borrowing_kernel
def _describe_entries(field: Field, marks: Marks, chosen: Ints, group: int, index: Index) -> None:
    entries, width = index.marks, field.gradient.shape[1]
    for member in range(ENTRIES):
        entry, mark = group * ENTRIES + member, chosen[member % len(chosen)]
        entries.x[entry], entries.y[entry] = marks.x[mark], marks.y[mark]
        entries.strength[entry], entries.patch[entry] = marks.strength[mark], marks.patch[mark]
        entries.worth[entry] = marks.worth[mark] * (member < len(chosen))
        direction = entries.direction[entry] = marks.direction[mark]
        x = nearest((marks.x[mark] - field.left) / field.step)
        place = nearest((marks.y[mark] - field.top) / field.step) * width + x
        faint, around = max(FAINTEST, int(_FAINT_PROBE * marks.strength[mark])), probe_offsets(direction)
        probes, on_edge = index.probes[entry], index.on_edge[entry]
        for probe in range(PROBES):
            value = read(field.gradient, place + around[probe, 1] * width + around[probe, 0])
            on_edge[probe] = (value >> 8 >= faint) & (np.uint64(x + around[probe, 0]) < np.uint64(width))
            probes[probe] = value - direction
    _fill_sets(index, group)


@borrowing_kernel
def _fill_sets(index: Index, group: int) -> None:
    """A probe accepts the two bins nearest its direction. Reversed slots expect the same, opposite."""
    expecting, one = index.expecting[group], np.uint64(1)
    for member in range(index.distinct[group]):
        probes, on_edge = index.probes[group * ENTRIES + member], index.on_edge[group * ENTRIES + member]
        word, shift, idle = signed(2 * member // 64), np.uint64(2 * member % 64), PROBES
        for probe in range(PROBES):
            lower = np.uint8(probes[probe] - _BIN_WIDTH // 2) // np.uint8(_BIN_WIDTH)
            expecting[probe, lower, word] |= np.uint64(on_edge[probe]) << shift
            idle -= on_edge[probe]
        for power in range(_CREDIT_BITS):
            index.credit[group, power, word] |= (
                np.uint64(3 * (nearest(idle * _IDLE_CREDIT) >> power & 1)) << shift
            )
    for probe in range(PROBES // 2):
        near, far = expecting[probe], expecting[probe + PROBES // 2]
        for word in range(WORDS):
            near_below, far_below = near[_BINS - 1, word], far[_BINS - 1, word]
            for seen in range(_BINS):
                near_bits, far_bits = near[seen, word] | near_below, far[seen, word] | far_below
                near_below, far_below = near[seen, word], far[seen, word]
                near[seen, word], far[seen, word] = near_bits | far_bits << one, far_bits | near_bits << one


@borrowing_kernel
def _fill_allowed(directions: Bytes, limits: Limits, allowed: Sets) -> None:
    middle = nearest(limits.angle * (TURN / math.tau))
    leeway = int(limits.leeway * (TURN / math.tau)) + _DIRECTION_NOISE + _BIN_WIDTH // 2
    for slot in range(2 * len(directions)):
        facing = directions[slot // 2] + middle + slot % 2 * HALF_TURN
        group, word, bit = slot // BITS, slot % BITS // 64, np.uint64(1) << np.uint64(slot % 64)
        first = (facing - leeway + _BIN_WIDTH // 2) // _BIN_WIDTH
        for seen in range(first, min(first + _BINS, (facing + leeway + _BIN_WIDTH // 2) // _BIN_WIDTH)):
            allowed[group, seen % _BINS, word] |= bit


@borrowing_kernel
def best_slot(sightings: Sightings, sighting: int, index: Index, allowed: Sets) -> int:
    """The allowed slot with the most agreeing probes, credit included; -1 if none has enough."""
    seen, facing = sightings.probes[sighting], sightings.direction[sighting] // _BIN_WIDTH
    best, most = -1, index.least_fit - 1
    for group in range(len(allowed)):
        at, table = group * _CREDIT_BITS * WORDS, group * PROBES * _BINS * WORDS
        ones, twos = load(index.credit, at), load(index.credit, at + WORDS)
        fours, eights = load(index.credit, at + 2 * WORDS), load(index.credit, at + 3 * WORDS)
        ones, twos, fours, first = _add_eight(index.expecting, table, seen, signed(0), ones, twos, fours)
        ones, twos, fours, second = _add_eight(index.expecting, table, seen, signed(8), ones, twos, fours)
        eights, early = _add(eights, first, second)
        ones, twos, fours, first = _add_eight(index.expecting, table, seen, signed(16), ones, twos, fours)
        ones, twos, fours, second = _add_eight(index.expecting, table, seen, signed(24), ones, twos, fours)
        eights, late = _add(eights, first, second)

        leaders, count = load(allowed, (group * _BINS + facing) * WORDS), 0
        for digit in (both(early, late), only_one(early, late), eights, fours, twos, ones):
            ahead = any_set(both(leaders, digit))
            leaders, count = choose(ahead, both(leaders, digit), leaders), 2 * count + ahead
        if count > most:
            best, most = group * BITS + first_set(leaders), count
    return best


@borrowing_kernel
def _add(a: Any, b: Any, c: Any) -> tuple[Any, Any]:
    """A full adder for every slot at once: the sum's bit, and the carry."""
    odd = only_one(a, b)
    return only_one(odd, c), either(both(a, b), both(odd, c))


@borrowing_kernel
def _add_eight(
    expecting: Sets, table: int, seen: Bytes, first: int, ones: Any, twos: Any, fours: Any
) -> tuple[Any, Any, Any, Any]:
    """Count eight more probes. Returns the three low binary digits, and the carry into the eights."""
    ones, a = _add(
        ones, _expecting(expecting, table, seen, first), _expecting(expecting, table, seen, first + 1)
    )
    ones, b = _add(
        ones, _expecting(expecting, table, seen, first + 2), _expecting(expecting, table, seen, first + 3)
    )
    twos, early = _add(twos, a, b)
    ones, a = _add(
        ones, _expecting(expecting, table, seen, first + 4), _expecting(expecting, table, seen, first + 5)
    )
    ones, b = _add(
        ones, _expecting(expecting, table, seen, first + 6), _expecting(expecting, table, seen, first + 7)
    )
    twos, late = _add(twos, a, b)
    fours, carry = _add(fours, early, late)
    return ones, twos, fours, carry


@borrowing_kernel
def _expecting(expecting: Sets, table: int, seen: Bytes, probe: int) -> Any:
    return load(expecting, table + (probe * _BINS + seen[np.uint64(probe)] // _BIN_WIDTH) * WORDS)


@borrowing_kernel
def turn_of(sightings: Sightings, sighting: int, index: Index, slot: int) -> float:
    """The turn, in 256ths, that lays a slot on a sighting: averaged over the probes that agree."""
    entry, reversed_ = slot // 2, slot % 2
    expected, on_edge, total, agreeing = index.probes[entry], index.on_edge[entry], 0, 1
    for half in range(2):
        start = half * (PROBES // 2)
        seen = sightings.probes[sighting, (half ^ reversed_) * (PROBES // 2) :]
        for probe in range(PROBES // 2):
            difference = np.int8(seen[probe] - expected[start + probe])
            agrees = (abs(difference) < _LIKE_PROBE) & on_edge[start + probe]
            total, agreeing = total + difference * agrees, agreeing + agrees
    rough = signed(sightings.direction[sighting]) - signed(index.marks.direction[entry])
    return rough + reversed_ * HALF_TURN + total / agreeing
