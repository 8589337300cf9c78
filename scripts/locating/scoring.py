"""Judging a locator.

A find is right when its mean corner distance from a true instance not yet claimed is at most 5% of that
instance's diagonal (3 px at least); in ``bbs``, when the IoU is above 0.5. Every other find is false.
``success`` is right finds over true instances. ``strict`` is the same with only the finds that outscore the
locator's own best find on 95% of the ``absent`` cases, and ``f_strict`` counts the false finds above that.
``ratio`` is the time over that of one ``cv2.matchTemplate``, and ``tail`` the 95th percentile of the time
over its median.
"""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from grouping._typing import Bytes, Floats
from scripts.locating.cases import Case, Range, shared_area

Find = tuple[Floats, float]  # corners, score
# Takes template, image, angles, scales and the most matches; raises NotImplementedError to decline a search.
Locator = Callable[[Bytes, Bytes, Range, Range, int], Sequence[Find]]


@dataclass(frozen=True)
class Outcome:
    family: str
    name: str
    instances: int
    right: list[tuple[float, float]]  # (score, mean corner error in px)
    false: list[float]  # scores
    iou: float  # of the best-scoring find with the first instance
    ms: float  # process CPU time, template preparation included
    reference_ms: float  # one plain cv2.matchTemplate on the same arrays


def iou(a: Floats, b: Floats) -> float:
    # The nudge keeps edges from coinciding exactly, where OpenCV's intersection is unreliable.
    both = shared_area(a + 0.003, b)
    return both / (sum(cv2.contourArea(q.astype(np.float32)) for q in (a, b)) - both)


def corner_error(found: Floats, true: Floats, symmetry: int = 1) -> float:
    """Mean corner distance in pixels, at the best of the template's symmetric turns."""
    f, t = found @ [1, 1j], true @ [1, 1j]
    turns = np.exp(2j * np.pi * np.arange(symmetry) / symmetry)[:, None]
    return float(np.abs(t.mean() + turns * (t - t.mean()) - f).mean(1).min())


def judge(case: Case, finds: Sequence[Find], ms: float = 0, reference_ms: float = 1) -> Outcome:
    """Pair finds with true instances, best score first. Only `max_matches` of them count."""
    ranked = sorted(((np.asarray(q, float), float(s)) for q, s in finds), key=lambda f: -f[1])
    left, right, false = list(case.truth), [], []
    for quad, value in ranked[: case.max_matches]:
        errors = [corner_error(quad, q, case.symmetry) for q in left]
        if errors:
            i = int(np.argmin(errors))
            tolerance = max(3.0, 0.05 * math.dist(left[i][0], left[i][2]))
            if iou(quad, left[i]) > 0.5 if case.family == "bbs" else errors[i] <= tolerance:
                right.append((value, errors[i]))
                del left[i]
                continue
        if not any(iou(quad, q) > 0.5 for q in case.ignore):
            false.append(value)
    overlap = iou(ranked[0][0], case.truth[0]) if ranked and case.truth else 0.0
    return Outcome(case.family, case.name, len(case.truth), right, false, overlap, ms, reference_ms)


def score(locator: Locator, suite: Iterable[Case]) -> Iterator[Outcome]:
    """Run and judge a locator, on one OpenCV thread, leaving out the searches that it declines."""
    cv2.setNumThreads(1)
    for case in suite:
        start = time.process_time()
        try:
            finds = locator(case.template, case.image, case.angle_range, case.scale_range, case.max_matches)
        except NotImplementedError:
            continue
        middle = time.process_time()
        cv2.matchTemplate(case.image, case.template, cv2.TM_CCOEFF_NORMED)
        yield judge(case, finds, 1e3 * (middle - start), 1e3 * (time.process_time() - middle))


def summarise(outcomes: Sequence[Outcome]) -> dict[str, dict[str, float]]:
    """Per family. error_px, ms and ratio are medians; auc (bbs only) is the mean IoU."""
    alarms = sorted(max(o.false, default=-math.inf) for o in outcomes if o.family == "absent")
    bar = alarms[-1 - len(alarms) // 20] if alarms else math.nan
    table = {}
    for family in dict.fromkeys(o.family for o in outcomes):
        group = [o for o in outcomes if o.family == family]
        right = [r for o in group for r in o.right]
        instances = sum(o.instances for o in group) or math.nan
        table[family] = {
            "cases": len(group),
            "success": len(right) / instances,
            "strict": sum(s > bar for s, _ in right) / instances if alarms else math.nan,
            "error_px": float(np.median([e for _, e in right])) if right else math.nan,
            "false": sum(len(o.false) for o in group),
            "f_strict": sum(s > bar for o in group for s in o.false) if alarms else math.nan,
            "auc": float(np.mean([o.iou for o in group])) if family == "bbs" else math.nan,
            "ms": float(np.median([o.ms for o in group])),
            "ratio": float(np.median([o.ms / max(o.reference_ms, 1e-3) for o in group])),
            "tail": float(np.quantile([o.ms for o in group], 0.95) / np.median([o.ms for o in group])),
        }
    return table
