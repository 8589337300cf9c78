"""The strong edgels of a view that have no edge near them in the image."""

import numpy as np

from grouping._jit import borrowing_kernel
from grouping._records import Records
from grouping._typing import Bools, Floats
from grouping.matching.evidence import Reading

_STRONG = 0.55  # of the greatest strength: a third of its contrast


def lost_share(reading: Reading, weakest: float = _STRONG) -> float:
    """Their share of the edgels that have at least `weakest` of the greatest strength.

    Shadows and highlights, which do not turn with a part, change how well edges agree but seldom this.
    """
    return _mark_lost(reading.view.marks, reading.agreement, weakest, np.empty(len(reading.agreement), bool))


def lost_edgels(reading: Reading) -> Bools:
    lost = np.empty(len(reading.agreement), bool)
    _mark_lost(reading.view.marks, reading.agreement, _STRONG, lost)
    return lost


@borrowing_kernel
def _mark_lost(marks: Records, agreement: Floats, weakest: float, lost: Bools) -> float:
    strength, strongest, strong, count = marks[0].strength, 1, 0, 0
    for mark in range(len(lost)):
        strongest = max(strongest, strength[mark])
    for mark in range(len(lost)):
        is_strong = strength[mark] >= weakest * strongest
        lost[mark] = is_strong & (agreement[mark] == 0)
        strong, count = strong + is_strong, count + lost[mark]
    return count / max(strong, 1)
