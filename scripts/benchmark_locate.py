"""Measure `grouping.locate`, or a peer, on cases with known poses.

    python -m scripts.benchmark_locate quality --photos PHOTOS --data DATA [--locator sift]
    python -m scripts.benchmark_locate speed --photos PHOTOS
    python -m scripts.benchmark_locate diffusion --photos PHOTOS

PHOTOS is a folder of .jpg files, from which cases are generated. DATA holds the real families, each as
FAMILY.json beside its pictures. Times are process CPU time on one thread, template preparation included.
"""

import argparse
import math
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import cv2
import numpy as np

import grouping
from grouping._typing import Array
from grouping.matching.finder import Finder
from scripts.locating import peers
from scripts.locating.cases import GENERATED, REAL, Case, Range, generated_cases, real_cases
from scripts.locating.factory import FACTORY, factory_cases
from scripts.locating.icons import icons, score_icons
from scripts.locating.scoring import Find, score, summarise

PEERS = ("match_template", "sweep", "sift", "orb", "hough", "corrmatch", "mtm")
VGA, FULL_HD, TWELVE_MEGAPIXELS = (640, 480), (1920, 1080), (4000, 3000)
FEWER = {"tray": 25, "backlit": 5, "shiny": 5, "glare": 5, "blur": 5}  # these hold many parts to a case


def ours(
    template: Array, image: Array, angles: Range, scales: Range, most: int, **options: Any
) -> list[Find]:
    matches = grouping.locate(template, image, angles=angles, scales=scales, max_matches=most, **options)
    return [(match.corners, match.score) for match in matches]


def cases_of(family: str, args: argparse.Namespace, size: tuple[int, int] = VGA) -> Iterator[Case]:
    if family in REAL:
        return real_cases(family, args.data)
    if family in FACTORY:
        return factory_cases(family, args.seed, math.ceil(args.count / FEWER[family]))
    count = math.ceil(args.count * math.sqrt(math.prod(VGA) / math.prod(size)))
    return generated_cases(family, args.photos, args.seed, count, size)


def show(name: str, row: dict[str, float], columns: tuple[str, ...]) -> None:
    cells = (f"{column} {round(row[column], 3):<6g}" for column in columns if not math.isnan(row[column]))
    print(f"{name:22}", "  ".join(cells), flush=True)


def measure_quality(args: argparse.Namespace) -> None:
    available = (GENERATED if args.photos else ()) + FACTORY + (REAL if args.data else ()) + ("icons",)
    for family in args.families or available:
        if family == "icons":
            if args.locator is None:
                seeds = range(1000 * args.seed, 1000 * args.seed + args.count)
                found = score_icons(lambda *pair: [match.center for match in grouping.locate(*pair)], seeds)
                show(family, {"cases": len(seeds), "F": found}, ("cases", "F"))
            continue
        # Published scores on bbs always take the best guess.
        locator = (
            getattr(peers, args.locator) if args.locator else partial(ours, min_score=0.5 * (family != "bbs"))
        )
        outcomes = list(score(locator, cases_of(family, args)))
        for row in summarise(outcomes).values():
            row["instances"] = sum(outcome.instances for outcome in outcomes)
            show(family, row, ("cases", "instances", "success", "error_px", "false", "auc", "ratio", "tail"))


def measure_speed(args: argparse.Namespace) -> None:
    rows = [(family, VGA) for family in ("shift", "rotate", "similarity", "multi", "absent")]
    for family, size in [*rows, ("rotate", FULL_HD), ("rotate", TWELVE_MEGAPIXELS)]:
        row = summarise(list(score(ours, cases_of(family, args, size))))[family]
        show(f"{family} {size[0]} x {size[1]}", row, ("cases", "ms", "ratio", "tail"))
    photos = (replace(case, max_matches=None, scale_range=(0.5, 2)) for case in cases_of("similarity", args))
    show("no options", summarise(list(score(ours, photos)))["similarity"], ("cases", "ms", "ratio", "tail"))

    screens = (icons(seed)[:2] for seed in range(1000 * args.seed, 1000 * args.seed + 2 * args.count))
    times = np.array([_icon_times(icon, screen) for icon, screen in screens if len(icon) == 24])
    ours_ms, in_colour, in_grey = times.T
    row = {"cases": len(times), "ms": np.median(ours_ms), "ratio": np.median(ours_ms / in_colour)}
    row |= {"ratio_to_grey": np.median(ours_ms / in_grey), "tail": np.quantile(ours_ms, 0.95) / row["ms"]}
    show("24 px icon, 1920 x 1080", row, tuple(row))


def _icon_times(icon: Array, screen: Array) -> list[float]:
    colour = screen, np.ascontiguousarray(icon[..., :3])
    grey = cv2.cvtColor(screen, cv2.COLOR_RGB2GRAY), np.ascontiguousarray(icon[..., 3])
    references = (partial(cv2.matchTemplate, *pair, cv2.TM_CCOEFF_NORMED) for pair in (colour, grey))
    return [_milliseconds(call) for call in (partial(grouping.locate, icon, screen), *references)]


def _milliseconds(call: Callable[[], object]) -> float:
    start = time.process_time()
    call()
    return 1e3 * (time.process_time() - start)


def measure_diffusion(args: argparse.Namespace) -> None:
    """The same draws and tests, but without diffusion an agent that fails never copies another."""
    for family in args.families or ("rotate", "occluded", "covered", "parts", "tray"):
        cases = list(cases_of(family, args))
        for diffusion in ("passive", "none"):
            with mock.patch.object(Finder, "diffusion", diffusion):
                row = summarise(list(score(ours, cases)))[family]
            show(f"{family}, {diffusion}", row, ("cases", "success", "false", "ratio"))


def main() -> None:
    jobs = {"quality": measure_quality, "speed": measure_speed, "diffusion": measure_diffusion}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("--photos", type=Path)
    parser.add_argument("--data", type=Path)
    parser.add_argument(
        "--families", nargs="+", choices=[*GENERATED, *FACTORY, *REAL, "icons"], metavar="FAMILY"
    )
    parser.add_argument("--locator", choices=PEERS, help="a peer to measure in place of grouping.locate")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=200, help="cases in a generated family")
    args = parser.parse_args()
    families = set(args.families or ())
    if (args.job != "quality" or families & set(GENERATED)) and not args.photos:
        parser.error("these cases need --photos")
    if families & set(REAL) and not args.data:
        parser.error("these cases need --data")
    cv2.setNumThreads(1)
    grouping.locate(*icons(0)[:2])  # compiles, or loads, the kernels
    jobs[args.job](args)


if __name__ == "__main__":
    main()
