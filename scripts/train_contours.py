"""Rebuild the shipped contour models.

python -m scripts.train_contours DATA_FOLDER [--out models]

DATA_FOLDER holds bsds500/train, with images/ and truth/.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from grouping._picture import as_picture
from grouping._typing import Bytes
from grouping.contours.candidates import Search
from grouping.contours.model import ContourModel
from grouping.contours.passes import Grouper, Pass
from grouping.contours.sources import DENSE, EDGES, LINES, SPARSE, Source, from_edgels, from_picture
from grouping.contours.training import UNTRAINED, Effort, fit_grouper
from grouping.contours.truth import Example, TrueCurve, lay_over, true_curve
from grouping.edges.edgels import Edgels
from grouping.edges.points import enlarged
from grouping.edges.scale import working_pixels
from grouping.edges.steps import find_steps
from grouping.io.images import read_image
from scripts import training_scenes
from scripts.contour_scores import load_truth, truth_files

Random = np.random.Generator
Labelled = tuple[Bytes, list[list[TrueCurve]]]  # a picture, and each labelling of it

SEED = 20_270_102
EFFORT = Effort(steps=6000, rate=0.008)
SCENES = {EDGES: 600, LINES: 700, DENSE: 300, SPARSE: 700}
PHOTO_SCALES = (1.0, 1.3)  # each photo is also seen smaller and mirrored
EXACT, DRAWN = 2.2, 3.5  # px from an edgel to a generated curve, and to one that a person drew
PHOTO_WEIGHT = 1.0


def plan(least_belief: float, *passes: tuple[Search, float, float, int]) -> Grouper:
    """Each pass is its search, its threshold, its ground and its number of link networks."""
    steps = (Pass(*settings, (UNTRAINED,) * rounds, UNTRAINED) for *settings, rounds in passes)
    return Grouper(UNTRAINED, least_belief, tuple(steps))


# Early passes make only the links that are sure, since none is undone; later ones see further and dare more.
OUTLINE_PASSES = (
    (Search(9.0, 0.0, 9.0, 3), 1.2, 0.04, 2),
    (Search(14.0, 0.8, 40.0, 4), 0.5, 0.04, 2),
    (Search(14.0, 1.0, 110.0, 4), -0.5, 0.04, 2),
)
PLANS = {
    EDGES: plan(0.03, *OUTLINE_PASSES),
    DENSE: plan(0.02, *OUTLINE_PASSES),
    LINES: plan(
        0.01,
        (Search(22.0, 0.0, 22.0, 4), 2.0, 0.01, 3),
        (Search(40.0, 1.0, 60.0, 6), 1.0, 0.01, 3),
        (Search(40.0, 1.0, 140.0, 6), 0.3, 0.02, 2),
        (Search(40.0, 1.0, 140.0, 6), -0.5, 0.05, 2),
    ),
    SPARSE: plan(
        0.0,
        (Search(34.0, 0.0, 34.0, 7), 1.2, 0.0, 4),
        (Search(38.0, 0.5, 60.0, 7), 0.7, 0.01, 3),
        (Search(38.0, 1.0, 90.0, 7), 0.3, 0.02, 2),
        (Search(38.0, 1.0, 120.0, 7), -0.5, 0.1, 2),
    ),
}


def example(
    source: Source, labellings: list[list[TrueCurve]], weight: float = 1.0, spacing: float = 1.0
) -> Example:
    tolerance = EXACT if len(labellings) == 1 else DRAWN
    opinions = [lay_over(source.evidence.fragments.points, curves, tolerance) for curves in labellings]
    return Example(source.evidence, opinions, weight, spacing)


def photos(folder: Path) -> Iterator[Labelled]:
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
            yield as_picture(working_pixels(pixels, scale)).pixels, labellings


def scenes(kind: str, rng: Random) -> Iterator[Labelled]:
    for _ in range(SCENES[kind]):
        pixels, curves = (training_scenes.line_scene if kind == LINES else training_scenes.edge_scene)(rng)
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
        edgels, curves = training_scenes.edgel_scene(rng, spacing)
        yield example(from_edgels(edgels, np.zeros(2), 1.0), [curves], spacing=spacing)


def generated_examples(kind: str, rng: Random) -> list[Example]:
    if kind == SPARSE:
        return [*scattered(SCENES[kind], (2, 14), rng), *scattered(SCENES[kind] // 12, (0.9, 3), rng)]
    if kind == DENSE:
        return [
            *(without_picture(*scene, rng) for scene in scenes(kind, rng)),
            *scattered(SCENES[kind] // 4, (0.7, 1.8), rng),
        ]
    return [example(from_picture(pixels, kind), truth) for pixels, truth in scenes(kind, rng)]


def photo_examples(kind: str, labelled: list[Labelled], rng: Random) -> list[Example]:
    if kind == DENSE:
        return [without_picture(*photo, rng) for photo in labelled[:: len(PHOTO_SCALES)]]
    return [example(from_picture(pixels, kind), truth, PHOTO_WEIGHT) for pixels, truth in labelled]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, default=Path("models"))
    args = parser.parse_args()
    labelled = list(photos(args.data / "bsds500" / "train"))
    generated, mixed = {}, {}
    for number, (kind, start) in enumerate(PLANS.items()):
        print(f"fitting {kind}", flush=True)
        rng = np.random.default_rng([SEED, number])
        examples = generated_examples(kind, rng)
        generated[kind] = mixed[kind] = fit_grouper(examples, start, EFFORT, rng)
        if kind in (EDGES, DENSE):
            mixed[kind] = fit_grouper(examples + photo_examples(kind, labelled, rng), start, EFFORT, rng)
    ContourModel(generated).save(args.out / "contours-generated.npz")
    ContourModel(mixed).save(args.out / "contours-photos.npz")


if __name__ == "__main__":
    main()
