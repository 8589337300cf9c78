"""Draw the README's picture from the samples: ``python -m scripts.readme_figure``."""

import tempfile
from pathlib import Path

import cv2
import numpy as np

import grouping
from scripts.contour_scenes import strokes
from scripts.workloads import ROOT, sample, write

HEIGHT = 303  # pixels; that of the coins


def main() -> None:
    coins, drawing = sample("coins.png"), strokes(3)[0]
    astronaut, portrait = sample("astronaut.jpg"), sample("portrait_1.jpg")
    results = [
        (coins, grouping.group_contours(coins)),
        (drawing, grouping.group_contours(drawing, mode="lines")),
        (astronaut, grouping.locate(sample("patch.png"), astronaut)),
        (portrait, grouping.locate_faces(portrait)),
    ]
    panels = []
    with tempfile.TemporaryDirectory() as folder:
        for image, result in results:
            grouping.save(result, Path(folder, "overlay.png"), image=image)
            overlay = grouping.read_image(Path(folder, "overlay.png"))
            size = round(overlay.shape[1] * HEIGHT / len(overlay)), HEIGHT
            panels += [
                cv2.resize(overlay, size, interpolation=cv2.INTER_AREA),
                np.full((HEIGHT, 6, 3), 255, np.uint8),
            ]
    write(ROOT / "docs/figures/results.jpg", np.hstack(panels[:-1]))


if __name__ == "__main__":
    main()
