"""Training windows for ferns. A set of them is bytes of shape (probes, windows)."""

import numpy as np

from grouping._typing import Bytes, Floats, Ints
from grouping.faces.atlas import LEVEL_RATIO, PLANES, RADIUS, REACH, TURNS, Atlas, build_atlas, probe_offsets
from grouping.faces.ferns import BITS, Ferns
from grouping.faces.gate import LEVEL, TURN, X, Y, open_windows
from grouping.faces.pose import Poses
from grouping.faces.training.material import Scenes, Tiles, some_turns

_SLACK = 1.15  # an object's windows are off by up to this many half steps of level and of turn
_WINDOWS_A_SCENE = 300  # mistakes from one scene are alike, so many scenes give a few each

_SQUARE = np.mgrid[-REACH : REACH + 1, -REACH : REACH + 1].reshape(2, -1).T
DISC = _SQUARE[(_SQUARE**2).sum(axis=1) <= REACH**2]  # x and y of the cells that a probe may read
PROBES = np.array([(plane, x, y) for plane in range(PLANES) for x, y in DISC], np.int8)


def object_windows(tiles: Tiles, count: int, rng: np.random.Generator) -> Bytes:
    """The window nearest to the object, on a grid laid at random, in so many random tiles."""
    windows = np.empty((count, len(PROBES)), np.uint8)
    for window, tile in zip(windows, rng.integers(len(tiles.points), size=count).tolist(), strict=True):
        centre, axis = map(complex, tiles.poses.pick(tile))
        octaves = tiles.pyramids.octaves(tile)
        pitch = abs(axis) / RADIUS * LEVEL_RATIO ** (rng.uniform(-0.5, 0.5) * _SLACK)
        atlas = build_atlas(octaves, [min(pitch, min(octaves[0].shape) / REACH)])
        turn = round(float(np.angle(axis)) / (2 * np.pi) * TURNS + rng.uniform(-1, 1) * (_SLACK - 1))
        window[:] = _read(atlas, np.array([[centre.real, centre.imag, 0, 0]]), np.array([turn]))
    return np.ascontiguousarray(windows.T)


def with_new_mistakes(
    clutter: Bytes, scenes: Scenes, gate: Ferns, count: int, rng: np.random.Generator
) -> Bytes:
    """`count` windows of old and new clutter that the gate lets through, or else that it likes best."""
    found = [clutter]
    for scene in rng.integers(len(scenes.objects), size=10 + 2 * count // _WINDOWS_A_SCENE).tolist():
        atlas, turns = scenes.atlas(scene, rng), some_turns(rng)
        windows = open_windows(atlas, gate, turns)
        windows = windows[rng.choice(len(windows), min(len(windows), _WINDOWS_A_SCENE), replace=False)]
        poses = Poses(windows[:, X] + 1j * windows[:, Y], RADIUS * atlas.pitch[windows[:, LEVEL].astype(int)])
        found.append(_read(atlas, windows[scenes.are_mistakes(scene, poses)], turns).T)
    clutter = np.ascontiguousarray(np.concatenate(found, axis=1))
    totals = total_votes(gate, clutter)
    passed = totals >= (gate.floors[-1] if len(gate.floors) else 0)
    rank = np.where(passed, totals.max() + rng.random(len(totals)), totals)
    return clutter.take(np.sort(np.argsort(-rank, kind="stable")[:count]), axis=1)


def addresses(windows: Bytes, probes: Ints) -> Bytes:
    """One fern's address in each window. Its `probes` are rows of PROBES."""
    bits = windows[probes[::2]] > windows[probes[1::2]]
    return (bits.view(np.uint8) << np.arange(BITS, dtype=np.uint8)[:, None]).sum(axis=0, dtype=np.uint8)


def total_votes(ferns: Ferns, windows: Bytes) -> Ints:
    row_of = np.zeros((PLANES, 2 * REACH + 1, 2 * REACH + 1), np.int64)
    row_of[tuple(PROBES.T)] = np.arange(len(PROBES))
    rows = row_of[tuple(ferns.probes.reshape(-1, 3).T)].reshape(-1, 2 * BITS)
    totals = np.zeros(windows.shape[1], np.int64)
    for probes, votes in zip(rows, ferns.votes.reshape(-1, 2**BITS), strict=True):
        totals += votes.take(addresses(windows, probes))
    return totals


def _read(atlas: Atlas, windows: Floats, turns: Ints) -> Bytes:
    """Every probe of windows in the gate's form: (windows, probes)."""
    level, turn = windows[:, LEVEL].astype(int), windows[:, TURN].astype(int)
    column, row = np.rint((windows[:, [X, Y]].T - atlas.origin[level]) / atlas.pitch[level]).astype(int)
    row, column = row.clip(0, atlas.rows[level] - 1), column.clip(0, atlas.columns[level] - 1)
    centres = atlas.corner[level] + row * atlas.stride + column
    return atlas.cells[centres[:, None] + probe_offsets(PROBES, turns, atlas)[turn]]
