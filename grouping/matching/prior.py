"""The prior that agents draw from: a pose in which one template edgel lies on one image edgel.

The entry whose probes best fit a sighting's fixes position, angle, scale and polarity at once. Adding up one
of a group's sets for each probe, bit by bit, counts the agreeing probes of 256 slots at a time.
"""

import math

import numpy as np

from grouping._jit import borrowing_kernel, subroutine
from grouping._records import Record, Records, layout, local
from grouping._typing import Bytes, Floats, Ints
from grouping._vectors import LANES, Lanes, any_set, filled, first_set, load, store, total
from grouping.matching.field import HALF_TURN, TURN, Field, nearest
from grouping.matching.index import BIN_WIDTH, BINS, ENTRIES, WORD, Group, Index
from grouping.matching.marks import Marks
from grouping.matching.pose import Limits, allowed_angle, allowed_scale
from grouping.matching.sightings import PROBES, Sightings

# The columns of a hypothesis. X and Y are where the entry lies in the field; ENTRY is -1 for no pose.
X, Y, ANGLE, SCALE, POLARITY, ENTRY, STREAK = range(7)
SLOTS = 2 * ENTRIES

_DIRECTION_NOISE = 14  # 256ths of a turn by which one edgel's direction may be off
_LIKE_PROBE = 20  # 256ths of a turn
_COUNT_BITS = 6  # hold a count of probes
# Per count, the binary digits of its complement, each in every slot.
_COMPLEMENTS = np.repeat(
    (np.arange(2**_COUNT_BITS)[:, None] >> np.arange(_COUNT_BITS) & 1) - 1, LANES
).astype(np.int32)

_SUGGESTION = layout(slot=np.int32, count=np.int32)  # slots are numbered through all groups; -1 is none
_ALLOWED = layout(slots=(np.int32, (BINS, LANES)))  # per direction of a sighting


def suggest(sightings: Sightings, index: Index, limits: Limits) -> Records:
    """Per sighting, the allowed slot with the most agreeing probes, credit included, if it has enough."""
    suggestions = np.empty(len(sightings), _SUGGESTION)
    _suggest(sightings, index, limits, suggestions)
    return suggestions


@borrowing_kernel
def _suggest(sightings: Sightings, index: Index, limits: Limits, suggestions: Records) -> None:
    """A group at a time, since one group's sets fit in the fastest cache."""
    allowed = local(_ALLOWED).slots
    for number in range(len(sightings)):
        suggestions[number].slot, suggestions[number].count = -1, index.least_fit - 1
    for place in range(len(index.groups)):
        group = index.groups[place]
        _fill_allowed(index.marks[group.source], group.first, limits, allowed)
        for number in range(len(sightings)):
            sighting, best = sightings[number], suggestions[number]
            digits = _count_probes(group, sighting.probes)
            leaders = load(allowed, sighting.direction // BIN_WIDTH * LANES) & _exceeding(digits, best.count)
            if any_set(leaders):
                slot, best.count = _highest(digits, leaders)
                best.slot = place * SLOTS + slot


@subroutine
def _fill_allowed(entries: Marks, first: int, limits: Limits, allowed: Ints) -> None:
    """The slots that a sighting of each direction may take within the limits."""
    for seen in range(BINS):
        store(allowed, seen * LANES, -1 if limits.leeway >= math.pi else 0)
    middle = nearest(limits.angle * (TURN / math.tau)) + BIN_WIDTH // 2
    leeway = int(limits.leeway * (TURN / math.tau)) + _DIRECTION_NOISE + BIN_WIDTH // 2
    for slot in range(0 if limits.leeway >= math.pi else SLOTS):
        facing = entries.direction[first + slot // 2] + middle + slot % 2 * HALF_TURN
        for seen in range((facing - leeway) // BIN_WIDTH, (facing + leeway) // BIN_WIDTH):
            allowed[seen % BINS, slot // WORD] |= 1 << slot % WORD


@subroutine
def _count_probes(group: Group, seen: Bytes) -> tuple[Lanes, ...]:
    """The binary digits of each slot's count, from the ones up."""
    ones, twos = load(group.credit, 0), load(group.credit, LANES)
    fours, eights = load(group.credit, 2 * LANES), load(group.credit, 3 * LANES)
    sixteens = thirty_twos = filled(0)
    for probe in range(0, PROBES, 8):
        ones, twos, early = _add_four(group, seen, probe, ones, twos)
        ones, twos, late = _add_four(group, seen, probe + 4, ones, twos)
        fours, carry = _add(fours, early, late)
        eights, carry = eights ^ carry, eights & carry
        sixteens, thirty_twos = sixteens ^ carry, thirty_twos | sixteens & carry
    return ones, twos, fours, eights, sixteens, thirty_twos


@subroutine
def _add_four(group: Group, seen: Bytes, probe: int, ones: Lanes, twos: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """Count four more probes. Returns the two low digits, and the carry into the fours."""
    ones, early = _add(ones, _expecting(group, seen, probe), _expecting(group, seen, probe + 1))
    ones, late = _add(ones, _expecting(group, seen, probe + 2), _expecting(group, seen, probe + 3))
    twos, carry = _add(twos, early, late)
    return ones, twos, carry


@subroutine
def _add(digit: Lanes, a: Lanes, b: Lanes) -> tuple[Lanes, Lanes]:
    """A full adder for every slot at once: the sum's bit, and the carry."""
    odd = a ^ b
    return odd ^ digit, a & b | odd & digit


@subroutine
def _expecting(group: Group, seen: Bytes, probe: int) -> Lanes:
    return load(group.expecting, (probe * BINS + seen[np.uint64(probe)] // BIN_WIDTH) * LANES)


@subroutine
def _exceeding(digits: tuple[Lanes, ...], bar: int) -> Lanes:
    """The slots whose count is over `bar`: those that carry out when its complement is added."""
    carry = filled(0)
    for power in range(_COUNT_BITS):
        _, carry = _add(carry, digits[power], load(_COMPLEMENTS, (bar * _COUNT_BITS + power) * LANES))
    return carry


@subroutine
def _highest(digits: tuple[Lanes, ...], leaders: Lanes) -> tuple[int, int]:
    """The first of these slots with the highest count, and that count."""
    count = 0
    for power in range(_COUNT_BITS - 1, -1, -1):
        ahead = any_set(leaders & digits[power])
        leaders, count = leaders & (digits[power] | ahead - 1), 2 * count + ahead
    return first_set(leaders), count


@subroutine
def write_hypothesis(
    field: Field, sighting: Record, slot: int, index: Index, limits: Limits, pose: Floats
) -> None:
    """The pose that lays a slot on a sighting."""
    group = index.groups[slot // SLOTS]
    turn = _turn_of(sighting, index.marks[group.source], group, slot % SLOTS)
    pose[Y], pose[X] = divmod(sighting.place, field.gradient.shape[1])
    pose[ANGLE] = allowed_angle(turn * (math.tau / TURN), limits)
    pose[SCALE] = allowed_scale(group.zoom * field.step, limits)
    pose[ENTRY], pose[POLARITY], pose[STREAK] = slot // 2, slot % 2, 0


@subroutine
def _turn_of(sighting: Record, entries: Marks, group: Group, slot: int) -> float:
    """The turn, in 256ths, that lays a slot on a sighting: averaged over the probes that agree."""
    member, is_reversed = slot // 2, slot % 2
    differences = agreeing = filled(0)
    for first in range(0, PROBES, LANES):
        seen = load(sighting.probes, first ^ is_reversed * (PROBES // 2))
        difference = ((seen - load(group.probes, member * PROBES + first) + HALF_TURN) & 255) - HALF_TURN
        agrees = (abs(difference) < _LIKE_PROBE) & load(group.on_edge, member * PROBES + first)
        differences, agreeing = differences + difference * agrees, agreeing + agrees
    rough = sighting.direction - entries.direction[group.first + member] + is_reversed * HALF_TURN
    return rough + total(differences) / (total(agreeing) + 1)
