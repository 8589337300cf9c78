"""Rebuild models/faces.npz.

python -m scripts.train_faces DATA/faces
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from tqdm import tqdm

from grouping.faces.training.examples import Example, mirrored, read_backgrounds, read_examples
from grouping.faces.training.train import fit_locator
from grouping.io.stored import shipped_model
from scripts.face_variants import disguised

NAMES = ("left_eye", "right_eye", "mouth_left", "mouth_right", "nose")
REPEATS = {"lfw": 1, "london": 3}  # the studio portraits are few, but sharp and labelled at the pupils
EFFORT = 9
SEED = 0


def read_faces(train: Path, rng: np.random.Generator) -> list[Example]:
    faces = []
    for name, repeats in REPEATS.items():
        names, examples = read_examples(train / name, train / name / "landmarks.csv")
        for grey, points in examples:
            columns = [
                points[:, names.index(n)] if n in names else np.full(len(points), np.nan) for n in NAMES
            ]
            faces += [Example(grey, np.column_stack(columns))] * repeats
    faces += [mirrored(face, NAMES) for face in faces]
    return faces + [disguised(face, rng) for face in faces]


def main() -> None:
    parser = argparse.ArgumentParser(description="Rebuild the model for faces.")
    parser.add_argument(
        "data", type=Path, help="the folder that holds train/lfw, train/london and train/no_faces"
    )
    parser.add_argument("-o", "--output", type=Path, default=shipped_model("faces.npz"))
    options = parser.parse_args()
    rng = np.random.default_rng(SEED)
    faces, photos = (
        read_faces(options.data / "train", rng),
        read_backgrounds(options.data / "train/no_faces/images"),
    )
    with tqdm(disable=None) as bar:

        def show(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        model = fit_locator(NAMES, faces, photos, EFFORT, show, rng)
    replace(model, angles=(-45.0, 45.0), min_eye_distance=20.0).save(options.output)


if __name__ == "__main__":
    main()
