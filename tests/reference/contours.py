"""Slow, plain twins of the edge and contour kernels."""

import numpy as np
from scipy import ndimage

from grouping.contours import candidates, fragments
from grouping.edges import steps


def step_edges(grey, faintest):
    """Rows of x, y, theta and strength, in the order of their pixels."""
    smooth = ndimage.gaussian_filter(
        np.pad(grey.astype(float), 8, "edge"), steps.SMOOTHING, radius=steps._RADIUS
    )
    gy, gx = 2 * steps._STEP_GAIN * np.array(np.gradient(smooth))
    size, rows = np.hypot(gx, gy), []
    for y, x in np.argwhere(np.pad(np.ones(grey.shape), 8) * size > faintest):
        dx, dy = (1, 0) if abs(gx[y, x]) >= abs(gy[y, x]) else (0, 1)
        before, here, after = np.log([size[y - dy, x - dx], size[y, x], size[y + dy, x + dx]])
        if before < here >= after:
            shift = (after - before) / (2 * (2 * here - before - after))
            rows.append((x - 8 + dx * shift, y - 8 + dy * shift, np.arctan2(gx[y, x], -gy[y, x]), size[y, x]))
    return np.array(rows)


def network_output(network, inputs):
    for layer in network[:-1]:
        inputs = np.maximum(inputs @ layer[:-1] + layer[-1], 0)
    return inputs @ network.last[:-1] + network.last[-1]


def candidate_pairs(ends, search):
    """Every end prices every other. All have the same reach, which is too short to be moved ahead."""
    pairs = set()
    for me, a in enumerate(ends):
        offers = []
        for other, b in enumerate(ends):
            chord = complex(b["x"] - a["x"], b["y"] - a["y"])
            if other // 2 == me // 2 or abs(chord) > search.most:
                continue
            both = chord / abs(chord) * complex(a["arc_tx"] - b["arc_tx"], b["arc_ty"] - a["arc_ty"])
            if both.real > -0.5 or abs(chord) <= candidates._CORNER_GAP:
                crooked = candidates._ANGLE_PRICE * (2 - both.real) + candidates._SKEW_PRICE * both.imag**2
                trust = min(1, abs(chord) / (2 * candidates._CORNER_GAP))
                offers.append(((abs(chord) + 2) * (1 + trust * crooked), other))
        best = sorted(offers)[: search.partners]
        pairs |= {frozenset((me, other)) for price, other in best if price <= search.spread * best[0][0]}
    return pairs


def chosen_neighbours(points, cell, stride):
    """For each side of each point, the side that it likes best among all points in touching cells."""
    z, tangent = points.xy.astype(float) @ [1, 1j], points.tangent.astype(float) @ [1, 1j]
    offers = [[(np.inf, -1)] for _ in range(2 * len(z))]
    for i, j in np.argwhere(np.isin(cell - cell[:, None], np.add.outer([-stride, 0, stride], [-1, 0, 1]))):
        aligned = (tangent[i] * tangent[j].conj()).real
        step = (z[j] - z[i]) * (tangent[i] + np.sign(aligned) * tangent[j]).conj() / 2
        if i != j and abs(aligned) >= fragments._LEAST_ALIGNED and abs(step.imag) <= fragments._MOST_SIDEWAYS:
            price = abs(step.real) + 2 * abs(step.imag) + 2 * (1 - abs(aligned))
            offers[2 * i + (step.real > 0)].append((price, 2 * j + ((step.real > 0) != (aligned > 0))))
    return [min(offered)[1] for offered in offers]


def paired_ends(links, logits, layers):
    """Best first, each end once, and only within a layer."""
    taken, pairs = set(), set()
    for _, (a, b) in sorted(zip(-logits, links.tolist(), strict=True)):
        if not {a, b} & taken and layers[a // 2] == layers[b // 2] >= 0:
            taken |= {a, b}
            pairs.add(frozenset((a, b)))
    return pairs
