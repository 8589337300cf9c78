"""Measure `locate_faces` and `Tracker`.

python -m scripts.benchmark_faces DATA/faces [--only accuracy|video|time|ablation|peer]

The peer is OpenCV's Haar cascades, which in OpenCV 5 are only in the contrib build.
"""

import argparse
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import cv2
import numpy as np

from grouping import Face, Tracker, locate_faces
from grouping._picture import as_picture
from grouping.faces.locate import FaceSearch, as_faces
from grouping.faces.pyramid import build_pyramids
from grouping.sds.loop import new_swarm
from scripts.face_scores import PARTS, Case, Locate, read_cases, score

FRAME = (384, 286)  # the size at which times are compared
TIMED_FRAMES = 150
HAS_PEER = hasattr(cv2, "CascadeClassifier")


def as_parts(faces: Iterable[Face]) -> list[np.ndarray]:
    best_first = sorted(faces, key=lambda face: -face.score)
    return [np.array([face.points[part] for part in PARTS]) for face in best_first]


def ours(**options: Any) -> Locate:
    return lambda pixels: as_parts(locate_faces(pixels, **options))


def tracking(seed: int) -> Locate:
    tracker = Tracker("face", rng=seed)
    return lambda pixels: as_parts(tracker.update(pixels))


def searching(search: FaceSearch) -> Locate:
    return lambda pixels: as_parts(
        as_faces(search.run(build_pyramids([as_picture(pixels).grey()]), 0), search.model)
    )


def haar() -> Locate:
    """The largest face, and the largest eye in each upper quarter; average places stand in for the rest."""
    files = "haarcascade_frontalface_alt2.xml", "haarcascade_eye.xml"
    faces, eyes = (cv2.CascadeClassifier(cv2.data.haarcascades + file) for file in files)

    def locate(pixels: np.ndarray) -> list[np.ndarray]:
        grey = as_picture(pixels).grey()
        boxes = faces.detectMultiScale(grey, 1.1, 3, minSize=(45, 45))
        if not len(boxes):
            return []
        left, top, side, _ = max(boxes, key=lambda box: box[2])
        points = np.array([left, top]) + side * np.array([[0.31, 0.39], [0.69, 0.39], [0.5, 0.79]])
        for half in range(2):
            x, y = left + half * side // 2, top + side // 6
            found = eyes.detectMultiScale(grey[y : y + side * 2 // 5, x : x + side // 2], 1.1, 2)
            if len(found):
                u, v, size, _ = max(found, key=lambda box: box[2])
                points[half] = x + u + (size - 1) / 2, y + v + (size - 1) / 2
        return [points]

    return locate


def through_webcam(cases: Iterable[Case]) -> Iterator[Case]:
    """The pictures in grey, blurred, noisy, badly exposed and lit from one side."""
    rng = np.random.default_rng(0)
    for case in cases:
        grey = cv2.GaussianBlur(
            cv2.cvtColor(case.pixels, cv2.COLOR_RGB2GRAY) / 255, (0, 0), rng.uniform(0.5, 1.2)
        )
        side_light = np.exp(np.linspace(-1, 1, grey.shape[1]) * rng.normal(0, 0.8))
        grey = 255 * grey ** rng.uniform(0.7, 1.6) * rng.uniform(0.4, 1.1) * side_light
        yield case._replace(pixels=rng.normal(grey, 3).clip(0, 255).astype(np.uint8))


def accuracy(data: Path) -> None:
    for name in "scenes", "imm", "lfw", "london", "no_faces":
        print(name, score(ours(), read_cases(data / "val" / name)))
        print(name, "through a webcam", score(ours(), through_webcam(read_cases(data / "val" / name))))
    for name in "scenes", "imm", "no_faces":
        print(
            name,
            "at any angle",
            score(ours(angles=(-180, 180)), read_cases(data / "val" / name, max_degrees=180)),
        )
    print("groups", score(ours(min_eye_distance=10), read_cases(data / "val/groups")))


def video(data: Path) -> None:
    for name in "walk", "magazine":
        cases = list(read_cases(data / "video" / name))
        print(name, "frame by frame", score(ours(), iter(cases)))
        for seed in range(5):
            print(name, f"tracked, rng={seed}", score(tracking(seed), iter(cases)))


def ablation(data: Path) -> None:
    search = FaceSearch.checked()
    no_test = search.model.juries._replace(floors=np.full_like(search.model.juries.floors, -(2**15)))
    variants = {
        "default": search,
        "no diffusion": replace(search, diffusion="none"),
        "no juries": replace(search, model=replace(search.model, juries=no_test), diffusion="none"),
    }
    for name in "val/scenes", "val/lfw", "video/walk":
        cases = list(through_webcam(read_cases(data / name)))
        for label, variant in variants.items():
            searching(variant)(cases[0].pixels)
            start = time.process_time()
            result = score(searching(variant), iter(cases))
            print(name, label, result, f"{1000 * (time.process_time() - start) / len(cases):.1f} ms")
    with patch("grouping.faces.agents.new_swarm", partial(new_swarm, diffusion="none")):
        print("video without diffusion among the tracking agents:")
        video(data)


def peer(data: Path) -> None:
    if not HAS_PEER:
        print("no peer: this OpenCV has no CascadeClassifier")
        return
    for name in "scenes", "imm", "no_faces":
        print(name, "Haar", score(haar(), read_cases(data / "val" / name)))
    print("scenes at any angle, Haar", score(haar(), read_cases(data / "val/scenes", max_degrees=180)))


def times(data: Path) -> None:
    """Median CPU time over that of one normalised `cv2.matchTemplate` of the grey frame."""
    for name in "video/walk", "val/imm", "val/scenes", "val/no_faces":
        wide = [
            case.pixels for case in read_cases(data / name) if case.pixels.shape[1] > case.pixels.shape[0]
        ]
        frames = [cv2.cvtColor(cv2.resize(each, FRAME), cv2.COLOR_RGB2GRAY) for each in wide[:TIMED_FRAMES]]
        jobs: dict[str, Callable[[np.ndarray], Any]] = {
            "matchTemplate": lambda grey: cv2.matchTemplate(
                grey, grey[100:164, 160:224], cv2.TM_CCOEFF_NORMED
            ),
            "still": locate_faces,
            "still, as RGB": lambda grey: locate_faces(cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB)),
            "any angle": partial(locate_faces, angles=(-180, 180)),
        }
        jobs |= {"tracked": Tracker("face").update} if name.startswith("video") else {}
        jobs |= {"Haar": haar()} if HAS_PEER else {}
        seconds = defaultdict(list)
        for frame in frames:
            for label, job in jobs.items():
                start = time.process_time()
                job(frame)
                seconds[label].append(time.process_time() - start)
        unit = np.median(seconds.pop("matchTemplate"))
        ratios = {label: round(float(np.median(each) / unit), 2) for label, each in seconds.items()}
        print(name, f"unit {1000 * unit:.2f} ms", ratios)


def main() -> None:
    parts = {"accuracy": accuracy, "video": video, "time": times, "ablation": ablation, "peer": peer}
    parser = argparse.ArgumentParser(description="Measure locate_faces and Tracker.")
    parser.add_argument("data", type=Path, help="the folder that holds val/ and video/")
    parser.add_argument("--only", choices=parts)
    options = parser.parse_args()
    cv2.setNumThreads(1)
    for name in [options.only] if options.only else parts:
        parts[name](options.data)


if __name__ == "__main__":
    main()
