"""From layers to polylines: a layer may branch, so its ends are paired best first and then walked."""

import numpy as np

from grouping._jit import borrowing_kernel
from grouping._typing import Bools, Floats, Ints
from grouping.contours.curves import Curves


def trace_layers(curves: Curves, links: Ints, logits: Floats, layers: Ints) -> Curves:
    """The longer curves that these links make within each layer. Curves in the ground (-1) are left out."""
    partner, joint = np.full(2 * curves.total, -1), np.zeros(2 * curves.total, np.float32)
    _pair_ends(links, logits, np.argsort(-logits), layers, partner, joint)
    longer = Curves._make(np.zeros(len(part), part.dtype) for part in curves)
    total = _walk(curves, partner, joint, layers < 0, longer)
    members = longer.starts[total]
    entries, joints, starts, closed, sizes = longer
    return Curves(entries[:members], joints[:members], starts[: total + 1], closed[:total], sizes[:total])


@borrowing_kernel
def _pair_ends(links: Ints, logits: Floats, order: Ints, layers: Ints, partner: Ints, joint: Floats) -> None:
    for link in order:
        a, b = links[link, 0], links[link, 1]
        if partner[a] < 0 and partner[b] < 0 and layers[a >> 1] == layers[b >> 1] >= 0:
            partner[a], partner[b] = b, a
            joint[a] = joint[b] = logits[link]


@borrowing_kernel
def _walk(curves: Curves, partner: Ints, joint: Floats, done: Bools, longer: Curves) -> int:
    """First from the loose ends, then round the loops."""
    total = filled = 0
    for loops in range(2):
        for curve in range(len(done)):
            if done[curve] or not (loops or min(partner[2 * curve], partner[2 * curve + 1]) < 0):
                continue
            end = 2 * curve + (partner[2 * curve] >= 0)
            while end >= 0 and not done[end >> 1]:
                done[end >> 1] = True
                longer.sizes[total] += curves.sizes[end >> 1]
                start, stop, backward = curves.starts[end >> 1], curves.starts[(end >> 1) + 1], end & 1
                for k in range(stop - start):
                    member = stop - 1 - k if backward else start + k
                    longer.entries[filled] = curves.entries[member] ^ backward
                    longer.joints[filled] = curves.joints[member + backward] if k else joint[end]
                    filled += 1
                end = partner[end ^ 1]
            longer.closed[total], longer.starts[total + 1] = loops, filled
            total += 1
    return total
