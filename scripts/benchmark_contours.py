"""Measure contour grouping beside its peers.

    python -m scripts.benchmark_contours DATA_FOLDER [--only photos scenes ablation speed] [--every K]

DATA_FOLDER holds bsds500/val, cfgd and cables. The peers need OpenCV's contrib build.
"""

import argparse
import time
from collections.abc import Callable, Iterable
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from skimage import data

import grouping
from grouping._picture import as_picture
from grouping._typing import Array, Floats, Ints
from grouping.clm.links import Links
from grouping.contours.model import ContourModel, as_model
from grouping.contours.passes import DOUBTFUL, LayerSolver
from grouping.contours.pipeline import find_contours
from grouping.contours.result import Grouping
from grouping.contours.sources import from_picture
from scripts import contour_peers, contour_scenes
from scripts.contour_scores import Prediction, Truth, load_truth, score, truth_files
from scripts.workloads import tiled

FOLDERS = {"bsds500": "bsds500/val", "cfgd": "cfgd", "cables": "cables"}
BEST_PEERS = ("ed_colour", "canny_link")
SEEDS = range(1000, 1060)  # development used the seeds below 1000
SIZES = ((481, 321), (1920, 1080))
TIMED_PHOTOS = 25

Method = Callable[..., Grouping]  # takes what `group_contours` takes


class DataSet(NamedTuple):
    images: list[Array]
    truths: list[Truth]


def row(*cells: Any) -> None:
    print(
        "|",
        " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells),
        "|",
        flush=True,
    )


def head(*cells: str) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))


@cache
def load(folder: Path, every: int) -> DataSet:
    files = truth_files(folder, every)
    images = [grouping.read_image(folder / "images" / f"{file.stem}.jpg") for file in files]
    return DataSet(images, [load_truth(file) for file in files])


def predict(method: Method, image: Array, **options: Any) -> Prediction:
    contours = method(image, **options).contours
    return [contour.points for contour in contours], [contour.saliency for contour in contours]


def f_scores(predictions: Iterable[Prediction], truths: list[Truth]) -> str:
    return " / ".join(f"{best.f:.3f}" for best in score(list(predictions), truths).values())


def on_sets(sets: dict[str, DataSet], run: Callable[[Array], Prediction]) -> list[str]:
    return [f_scores(map(run, images), truths) for images, truths in sets.values()]


def photos(sets: dict[str, DataSet]) -> None:
    head("Boundary F / grouping F", *sets)
    for model in ("photos", "generated"):
        row(
            f"`{model}` model",
            *on_sets(sets, partial(predict, grouping.group_contours, min_saliency=0, model=model)),
        )

    def at_default_cut(image: Array) -> Prediction:
        curves, _ = predict(grouping.group_contours, image)
        return curves, [1.0] * len(curves)

    row("`photos` model, default cut", *on_sets(sets, at_default_cut))
    for peer in BEST_PEERS:
        cells = []
        for name, (images, truths) in sets.items():
            setting = contour_peers.TUNED[name][peer]
            cells.append(
                f_scores(
                    (contour_peers.run(peer, image[..., ::-1].copy(), setting) for image in images), truths
                )
            )
        row(f"`{peer}`", *cells)


def on_scenes(method: Method) -> dict[str, float]:
    lines = partial(predict, method, mode="lines", min_saliency=0)

    def labels(xy: Array, theta: Array) -> Ints:
        return method(grouping.Edgels(xy, theta)).labels

    return {
        "coins": contour_scenes.score_coins(lambda image: predict(method, image)[0], SEEDS),
        "strokes": contour_scenes.score_lines(lines, contour_scenes.strokes, SEEDS),
        "dashed": contour_scenes.score_lines(lines, contour_scenes.dashed, SEEDS),
        "edgels, 1,000 clutter": contour_scenes.score_edgels(labels, SEEDS, 1000),
        "edgels, 2,500 clutter": contour_scenes.score_edgels(labels, SEEDS, 2500),
    }


def scenes(_: dict[str, DataSet]) -> None:
    head("Scene", "Score")
    for name, value in on_scenes(grouping.group_contours).items():
        row(name, value)
    gauged = contour_scenes.score_gauge(
        lambda image: predict(grouping.group_contours, image, closed=True)[0], SEEDS
    )
    for name, value in gauged.items():
        row(f"gauge, {name}", f"{value:.4f}")
    ranked = grouping.group_contours(data.coins(), min_saliency=0).contours
    row(
        "scikit-image's coins: closed outlines ranked first",
        [c.closed and c.length > 80 for c in ranked].index(False),
    )


def plain_chains(image: Array) -> Prediction:
    """The front end's chains, uncut and ungrouped, ranked as the peers' curves are."""
    fragments = from_picture(as_picture(image).pixels, "edges").evidence.fragments
    size_at, starts = np.repeat(fragments.chain_size, np.diff(fragments.starts)), [0]
    while starts[-1] < len(size_at):
        starts.append(starts[-1] + int(size_at[starts[-1]]))
    strengths = np.split(fragments.points.strength, starts[1:-1])
    return np.split(fragments.points.xy, starts[1:-1]), [
        part.sum() / np.sqrt(len(part)) for part in strengths
    ]


class OneLayer(LayerSolver):
    """No competition and no ground, which leaves only the best-first pairing of ends."""

    def __call__(self, f: Links, ground: Floats) -> Ints:
        return np.zeros(f.count, np.int32)


def greedy_linking(source: Any, **options: Any) -> Grouping:
    """The same f, with every positive link taken best first."""
    groupers = {
        kind: grouper._replace(
            passes=tuple(
                step._replace(rules=step.rules._replace(threshold=step.rules.threshold + DOUBTFUL))
                for step in grouper.passes
            )
        )
        for kind, grouper in as_model(None).groupers.items()
    }
    source = source if isinstance(source, grouping.Edgels) else as_picture(source)
    return find_contours(
        source, model=ContourModel(groupers), solver=OneLayer(np.random.default_rng(0)), **options
    )


def ablation(sets: dict[str, DataSet]) -> None:
    first_passes = {
        kind: one._replace(passes=one.passes[:1]) for kind, one in as_model(None).groupers.items()
    }
    methods: dict[str, Method] = {
        "CLM, first pass only": partial(grouping.group_contours, model=ContourModel(first_passes)),
        "Greedy linking, same f": greedy_linking,
        "CLM": grouping.group_contours,
    }
    found = {name: on_scenes(method) for name, method in methods.items()}
    head("Method", *sets, *found["CLM"])
    row("Plain chains", *on_sets(sets, plain_chains), *[""] * len(found["CLM"]))
    for name, method in methods.items():
        row(name, *on_sets(sets, partial(predict, method, min_saliency=0)), *found[name].values())


def speed(sets: dict[str, DataSet]) -> None:
    """Medians over photos that are mirror-tiled to size. One thread is CPU time; two are wall time."""
    calls: dict[str, Callable[[Array], object]] = {
        "ours": partial(grouping.group_contours, channels="bgr"),
        "ours, `min_saliency=0`": partial(grouping.group_contours, channels="bgr", min_saliency=0),
    }
    for peer in BEST_PEERS:
        calls[f"`{peer}`"] = partial(contour_peers.run, peer, s=contour_peers.TUNED["bsds500"][peer])
    images = sets["bsds500"].images
    head("Size", "Threads", *(f"{name}, ms" for name in calls), *(f"Over `{peer}`" for peer in BEST_PEERS))
    for size, threads in [*((size, 1) for size in SIZES), (SIZES[-1], 2)]:
        cv2.setNumThreads(threads)
        clock, spent = time.process_time if threads == 1 else time.perf_counter, []
        for image in [images[0], *images[:: max(1, len(images) // TIMED_PHOTOS)]]:
            bgr, marks = tiled(image[..., ::-1], size), [clock()]
            for call in calls.values():
                call(bgr)
                marks.append(clock())
            spent.append(1000 * np.diff(marks))
        medians = np.median(spent[1:], axis=0)  # the first round loads the kernels
        ratios = medians[0] / medians[-len(BEST_PEERS) :]
        row(
            "{} x {}".format(*size),
            threads,
            *(f"{ms:.1f}" for ms in medians),
            *(f"{ratio:.2f}" for ratio in ratios),
        )
    cv2.setNumThreads(1)


def main() -> None:
    parts = {part.__name__: part for part in (photos, scenes, ablation, speed)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=list(parts), default=list(parts))
    parser.add_argument("--every", type=int, default=1, help="use every K-th image")
    args = parser.parse_args()
    cv2.setNumThreads(1)
    for part in args.only:
        needed = {"scenes": [], "speed": ["bsds500"]}.get(part, list(FOLDERS))
        parts[part]({name: load(args.data / FOLDERS[name], args.every) for name in needed})


if __name__ == "__main__":
    main()
