"""Twins of the kernels in grouping.faces."""

import numpy as np
from scipy import ndimage

from grouping.faces.atlas import ORIENTATIONS, PLANES, TURNS


def orientation_plane(grey, orientation):
    """Right wherever it is two cells or more from the border."""
    direction = np.exp(1j * np.pi * orientation / ORIENTATIONS)
    dy, dx = 2 * np.array(np.gradient(grey.astype(float)))
    turned = (dx + 1j * dy) / direction
    strength = np.clip(2 * np.abs(turned.real) - np.abs(turned.imag), 0, 255)
    return ndimage.convolve(strength, np.outer([1, 2, 1], [1, 2, 1]) / 16)


def group_vote(atlas, cell, turn, probes, votes):
    planes = atlas.cells.reshape(PLANES, -1, atlas.stride)
    row, column = divmod(cell, atlas.stride)

    def read(plane, x, y):
        place = complex(x, y) * np.exp(2j * np.pi * turn / TURNS) + 0.501 * (1 + 1j)
        plane = plane and 1 + (plane - 1 + turn) % ORIENTATIONS
        return planes[plane, row + int(np.floor(place.imag)), column + int(np.floor(place.real))]

    total = 0
    for fern, table in zip(probes.tolist(), votes.tolist(), strict=True):
        total += table[sum(int(read(*fern[2 * b]) > read(*fern[2 * b + 1])) << b for b in range(4))]
    return total


def open_windows(atlas, gate, turns):
    windows = []
    for level, corner in enumerate(atlas.corner):
        for row, column, place in np.ndindex(atlas.rows[level], atlas.columns[level], len(turns)):
            cell = corner + row * atlas.stride + column
            votes = [group_vote(atlas, cell, turns[place], *stage) for stage in zip(*gate[:2], strict=True)]
            if (np.cumsum(votes) >= gate.floors).all():
                windows.append(
                    (*(atlas.origin[level] + atlas.pitch[level] * np.array([column, row])), level, place)
                )
    return np.array(windows)


def sample_patch(grey, centre, step, side):
    along = np.arange(side) - (side - 1) / 2
    places = centre + step * (along + 1j * along[:, None])
    return ndimage.map_coordinates(grey.astype(float), [places.imag, places.real], order=1, mode="nearest")


def describe(patch):
    """The features of a 34 x 34 patch."""
    dy, dx = 2 * np.array(np.gradient(patch))[:, 1:-1, 1:-1]
    sector = (np.arctan2(dy, dx) // (np.pi / 4)).astype(int)
    turned = (dx + 1j * dy) * np.exp(-1j * np.pi / 4 * sector)
    shares = turned.real - turned.imag, turned.imag * 2**0.5  # of the sector's two bounding directions
    layers = [shares[0] * (sector % 8 == k) + shares[1] * ((sector + 1) % 8 == k) for k in range(8)]
    tents = np.array([np.interp(np.arange(32), 1.5 + 4 * np.arange(8), one) for one in np.eye(8)])
    outer = np.clip(1 - np.abs(np.arange(-2, 34) - 1.5 - 4 * np.arange(8)[:, None]) / 4, 0, 1)
    edges, light = np.split(
        tents @ np.pad([*layers, patch[1:-1, 1:-1]], [(0, 0), (0, 0), (2, 2)], "edge") @ outer.T, [8]
    )
    energy = edges.sum(axis=0)
    local = ndimage.convolve(energy, np.array([[0, 1, 0], [1, 2, 1], [0, 1, 0]]) / 6, mode="nearest")
    light -= light.mean()
    return np.concatenate(
        [np.sqrt(edges.clip(0) / (local + energy.mean() / 4 + 4)), light / (4 * np.abs(light).mean() + 4)]
    ).ravel()


def answers(cascade, step, features):
    for layer in cascade.first, cascade.second, cascade.last:
        weights = layer.weights[step] * layer.scales[step].astype(float)
        sums = weights @ features + layer.biases[step]
        features = sums.clip(0)
    return sums
