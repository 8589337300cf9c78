"""The prior over poses: the windows that a short chain of ferns cannot rule out."""

import numpy as np

from grouping._jit import borrowing_kernel
from grouping._threads import map_threads
from grouping._typing import Floats, Ints
from grouping.faces.atlas import BYTE_LANES, Atlas, probe_offsets
from grouping.faces.ferns import Ferns, vote_in_lanes

X, Y, LEVEL, TURN = range(4)  # the columns of a window; TURN is a place in the list of searched turns

_BAND_CELLS = 1 << 16  # windows of one turn that one thread scans at a time


def open_windows(atlas: Atlas, gate: Ferns, turns: Ints) -> Floats:
    """The windows (n, 4) whose running total stays at or above the floor of every stage."""
    offsets = probe_offsets(gate.probes, turns, atlas)
    levels = np.repeat(np.arange(len(atlas.rows)), atlas.rows)
    rows = np.arange(len(levels)) - (atlas.rows.cumsum() - atlas.rows)[levels]
    band_rows = max(1, _BAND_CELLS // int(atlas.columns.max()))

    def scan(top: int) -> Floats:
        band = slice(top, top + band_rows)
        windows = np.empty((int(atlas.columns[levels[band]].sum()) * len(turns), 4), np.float32)
        totals = np.empty(BYTE_LANES, np.int16)
        return windows[: _scan(atlas, gate, offsets, levels[band], rows[band], totals, windows)].copy()

    return np.concatenate(map_threads(scan, range(0, len(rows), band_rows)))


@borrowing_kernel
def _scan(
    atlas: Atlas, gate: Ferns, offsets: Ints, levels: Ints, rows: Ints, totals: Ints, windows: Floats
) -> int:
    found = 0
    for place in range(len(rows)):
        level, row = levels[place], rows[place]
        for left in range(0, atlas.columns[level], BYTE_LANES):
            centre = atlas.corner[level] + row * atlas.stride + left
            for turn in range(len(offsets)):
                alive = (1 << min(BYTE_LANES, atlas.columns[level] - left)) - 1
                for lane in range(BYTE_LANES):
                    totals[lane] = 0
                for stage in range(len(gate.floors)):
                    own, votes, floor = offsets[turn, stage], gate.votes[stage], gate.floors[stage]
                    alive &= vote_in_lanes(atlas.cells, centre, own, votes, totals, floor)
                    if not alive:
                        break
                column = left
                while alive:
                    if alive & 1:
                        windows[found, X] = atlas.origin[level] + column * atlas.pitch[level]
                        windows[found, Y] = atlas.origin[level] + row * atlas.pitch[level]
                        windows[found, LEVEL], windows[found, TURN] = level, turn
                        found += 1
                    alive >>= 1
                    column += 1
    return found
