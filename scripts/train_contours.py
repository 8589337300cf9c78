"""Rebuild the shipped contour models.

python -m scripts.train_contours DATA_FOLDER [--out models]

DATA_FOLDER holds bsds500/train, with images/ and truth/.
"""

import argparse
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import cv2
import numpy as np

from grouping._picture import as_picture
from grouping._typing import Bytes
from grouping.contours.candidates import Search
from grouping.contours.model import ContourModel
from grouping.contours.passes import Grouper, Pass, Rules
from grouping.contours.sources import DENSE, EDGES, KINDS, LINES, SPARSE, Source, from_edgels, from_picture
from grouping.contours.training import UNTRAINED, Effort, fit_grouper
from grouping.contours.truth import Example, TrueCurve, lay_over, true_curve
from grouping.edges.edgels import Edgels
from grouping.edges.points import enlarged
from grouping.edges.scale import working_pixels
from grouping.edges.steps import find_steps
from grouping.io.images import read_image
from scripts import training_lines, training_scenes
from scripts.contour_scores import load_truth, truth_files

Random = np.random.Generator
Labelled = tuple[Bytes, list[list[TrueCurve]]]  # a picture, and each labelling of it

SEED = 20_270_102
STEPS, RATE = {EDGES: 8000, LINES: 16000, DENSE: 8000, SPARSE: 8000}, 0.008
SCENES = {EDGES: 1100, LINES: 3600, DENSE: 300, SPARSE: 1000}
PHOTO_SCALES = (1.0, 1.35, 0.85, 1.15)  # each photo is seen as it is, and then recoloured at other sizes
EXACT, DRAWN = 2.2, 4.0  # px from an edgel to a generated curve, and to one that a person drew
PHOTO_WEIGHT = 0.4  # of a generated scene, since a photo is seen four times and has more edgels


def plan(*passes: tuple[Search, Rules, int]) -> Grouper:
    """Each pass is its search, its rules and its number of link networks."""
    return Grouper(
        UNTRAINED,
        tuple(Pass(search, rules, (UNTRAINED,) * rounds, UNTRAINED) for search, rules, rounds in passes),
    )


# Early passes make only the links that are sure, since none is undone; later ones see further and dare more.
# Search(least, growth, most, partners, spread), Rules(belief, ground, threshold, ...), link networks
OUTLINES = plan(
    (Search(8.0, 0.0, 8.0, 3, 2.2), Rules(0.1, 0.1, 0.9, caution=2.5, corner=4.0, turn=1.0), 2),
    (
        Search(12.0, 0.8, 40.0, 3, 3.0),
        Rules(0.09, 0.02, 0.0, worth=1.0, caution=2.2, corner=4.0, gap=0.02, turn=1.2),
        2,
    ),
    (Search(14.0, 1.0, 110.0, 4, 8.0), Rules(0.92, 0.02, -0.4, caution=1.0, corner=1.5, gap=0.03), 2),
    (
        Search(16.0, 1.0, 110.0, 4, 8.0),
        Rules(0.12, 0.02, -1.2, worth=3.5, caution=0.5, corner=-4.0, gap=0.03, turn=1.2),
        2,
    ),
    (Search(9.0, 0.0, 9.0, 3, 3.0), Rules(0.005, 0.0, 0.6, turn=1.2, faint=1.0), 2),
    (Search(12.0, 0.8, 40.0, 3, 4.0), Rules(0.005, 0.0, -0.4, turn=1.2, faint=1.0), 2),
    (Search(12.0, 0.8, 40.0, 3, 4.0), Rules(0.005, 0.0, -1.3, gap=0.02, turn=1.2, faint=1.0), 2),
)
MENDING_SEARCH, MENDING_RULES = Search(10.0, 0.0, 10.0, 4, 8.0), Rules(0.96, 0.0, -3.0, corner=-1.0)
PLANS = {
    EDGES: OUTLINES,
    DENSE: OUTLINES,
    LINES: plan(
        (Search(22.0, 0.0, 22.0, 4, 20.0), Rules(0.01, 0.01, 2.0), 3),
        (Search(40.0, 1.0, 60.0, 6, 20.0), Rules(0.005, 0.01, 1.0), 3),
        (Search(40.0, 1.0, 140.0, 6, 20.0), Rules(0.01, 0.02, 0.3, gap=0.03), 2),
        (Search(40.0, 1.0, 140.0, 6, 20.0), Rules(0.02, 0.05, -0.3, corner=-2.0, gap=0.03), 2),
    ),
    SPARSE: plan(
        (Search(30.0, 0.0, 30.0, 4, 20.0), Rules(0.01, 0.0, 1.2, caution=1.5), 3),
        (Search(38.0, 0.5, 60.0, 5, 20.0), Rules(0.015, 0.0, 0.8, caution=2.0), 2),
        (Search(38.0, 1.0, 90.0, 6, 20.0), Rules(0.02, 0.01, 0.4, caution=2.0), 2),
        (Search(38.0, 1.0, 120.0, 7, 20.0), Rules(0.03, 0.01, 0.1, caution=1.5), 2),
        (Search(38.0, 1.0, 120.0, 7, 20.0), Rules(0.04, 0.03, -0.2, caution=0.7), 2),
        (Search(38.0, 1.0, 120.0, 7, 20.0), Rules(0.05, 0.1, -0.7), 2),
    ),
}


def example(
    source: Source, labellings: list[list[TrueCurve]], weight: float = 1.0, spacing: float = 1.0
) -> Example:
    tolerance = EXACT if len(labellings) == 1 else DRAWN
    opinions = [lay_over(source.evidence.fragments.points, curves, tolerance) for curves in labellings]
    return Example(source.evidence, opinions, weight, spacing, incomplete=len(labellings) > 1)


def recoloured(pixels: Bytes, rng: Random) -> Bytes:
    """With another tone curve, saturation and hue, so that no network learns a photo by its colours."""
    values = (pixels / np.float32(255)) ** np.float32(np.exp(rng.normal(0, 0.25)))
    grey = values.mean(axis=2, keepdims=True)
    saturation = rng.uniform(0.5, 1.4) * (rng.random() > 0.15)
    hues = rng.permutation(3) if rng.random() < 0.5 else np.arange(3)
    return np.rint(255 * (grey + saturation * (values[..., hues] - grey))).clip(0, 255).astype(np.uint8)


def photos(folder: Path, rng: Random) -> Iterator[Labelled]:
    for file in truth_files(folder):
        pixels, people = read_image(folder / "images" / f"{file.stem}.jpg"), load_truth(file).curves
        for scale in PHOTO_SCALES:
            labellings = [
                [
                    true_curve(
                        enlarged(line, 1 / scale), len(line) > 20 and np.hypot(*(line[0] - line[-1])) < 3
                    )
                    for line in lines
                ]
                for lines in people
            ]
            yield (
                as_picture(working_pixels(pixels if scale == 1 else recoloured(pixels, rng), scale)).pixels,
                labellings,
            )


def scenes(kind: str, rng: Random) -> Iterator[Labelled]:
    for _ in range(SCENES[kind]):
        pixels, curves = (training_lines.line_scene if kind == LINES else training_scenes.edge_scene)(rng)
        yield as_picture(pixels).pixels, [curves]


def without_picture(pixels: Bytes, labellings: list[list[TrueCurve]], rng: Random) -> Example:
    """As another detector would hand a picture over: an edge map, or edgels with or without strengths."""
    edgels, choice = find_steps(pixels).points.to_edgels(1.0), rng.random()
    if choice < 0.3:
        x, y = np.rint(edgels.xy).astype(int).clip(0, np.array(pixels.shape[1::-1]) - 1).T
        drawn = np.zeros(pixels.shape[:2], np.float32)
        drawn[y, x] = edgels.strength ** rng.uniform(1, 1.6)
        drawn = cv2.GaussianBlur(drawn, (0, 0), rng.uniform(0.3, 1.3))
        return example(from_picture(as_picture(drawn).pixels, "edge-map"), labellings)
    if choice < 0.7:
        edgels = edgels[edgels.strength > rng.uniform(0.15, 0.4) * edgels.strength.max(initial=0)]
        xy = np.rint(edgels.xy) if rng.random() < 0.4 else edgels.xy
        edgels = Edgels(xy, edgels.theta + rng.normal(0, rng.uniform(0, 0.08), len(edgels)))
    return example(from_edgels(edgels, np.zeros(2), 1.0), labellings)


def scattered(count: int, spacings: tuple[float, float], rng: Random) -> Iterator[Example]:
    for _ in range(count):
        spacing = rng.triangular(spacings[0], sum(spacings) / 2, spacings[1])
        edgels, curves, clutter = training_scenes.edgel_scene(rng, spacing)
        source = from_edgels(edgels, np.zeros(2), 1.0)
        made = example(source, [curves], spacing=spacing)
        if source.kind == SPARSE:  # clutter that happens to lie on a curve is still clutter
            made.opinions[0].place[source.evidence.fragments.source < clutter] = -1
        yield made


def generated_examples(kind: str, rng: Random) -> list[Example]:
    count = SCENES[kind]
    if kind == SPARSE:
        made = [*scattered(count, (2, 14), rng), *scattered(count // 12, (0.9, 3), rng)]
    elif kind == DENSE:
        made = [
            *(without_picture(*scene, rng) for scene in scenes(kind, rng)),
            *scattered(count // 4, (0.7, 1.8), rng),
        ]
    else:
        made = [example(from_picture(pixels, kind), truth) for pixels, truth in scenes(kind, rng)]
    return only(kind, made)


def photo_examples(kind: str, labelled: list[Labelled], rng: Random) -> list[Example]:
    if kind == DENSE:
        return only(kind, [without_picture(*photo, rng) for photo in labelled[:: len(PHOTO_SCALES)]])
    return [example(from_picture(pixels, kind), truth, PHOTO_WEIGHT) for pixels, truth in labelled]


def only(kind: str, examples: list[Example]) -> list[Example]:
    """Edgels that were meant to be dense may be taken for sparse ones, and the reverse."""
    return [one for one in examples if (one.evidence.votes is not None) == (kind == SPARSE)]


def with_mending(grouper: Grouper) -> Grouper:
    """Run the last salient pass once more, to mend small breaks in outlines that are certain."""
    salient = [step for step in grouper.passes if not step.rules.faint]
    mending = salient[-1]._replace(search=MENDING_SEARCH, rules=MENDING_RULES)
    return grouper._replace(passes=(*salient, mending, *grouper.passes[len(salient) :]))


def fit(kind: str, photo_folder: Path | None) -> Grouper:
    cv2.setNumThreads(1)
    rng = np.random.default_rng([SEED, KINDS.index(kind)])
    examples = generated_examples(kind, rng)
    if photo_folder:
        examples += photo_examples(kind, list(photos(photo_folder, rng)), rng)
    grouper = fit_grouper(examples, PLANS[kind], Effort(STEPS[kind], RATE), rng)
    print(f"fitted {kind} on {len(examples)} examples", flush=True)
    return with_mending(grouper) if PLANS[kind] is OUTLINES else grouper


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, default=Path("models"))
    args = parser.parse_args()
    with ProcessPoolExecutor(2) as pool:
        mixed = {kind: pool.submit(fit, kind, args.data / "bsds500" / "train") for kind in (EDGES, DENSE)}
        generated = {kind: pool.submit(fit, kind, None) for kind in KINDS}
        for name, jobs in (("generated", generated), ("photos", generated | mixed)):
            model = ContourModel({kind: job.result() for kind, job in jobs.items()})
            model.save(args.out / f"contours-{name}.npz")


if __name__ == "__main__":
    main()
