"""Time every feature, through the library and through its command, beside a peer.

    python -m scripts.benchmark_speed PHOTO_FOLDER [--only PART ...]

The photos should be ones that nothing was tuned on. The contour peer needs OpenCV's contrib build. All
times are wall times on every core, so run it on a quiet machine.
"""

import argparse
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from skimage.morphology import skeletonize

import grouping
from grouping._typing import Bytes
from grouping.io.video import Video, writing_video
from scripts import contour_peers, contour_scenes
from scripts.locating import peers
from scripts.workloads import (
    ROOT,
    Size,
    command_line,
    mosaic,
    print_row,
    sample,
    seconds,
    succeed,
    tiled,
    with_astronaut,
    write,
)

SIZES: list[Size] = [(160, 120), (640, 480), (1920, 1080), (6000, 4000)]
FULL_HD = SIZES[2]
PATCH = ROOT / "images/patch.png"
ANY_POSE = (-180.0, 180.0), (0.5, 2.0)
BATCH_PHOTOS, BATCH_RUNS = 200, 5
VIDEO_FRAMES = 100
TRAINING_PICTURES = 24


class Case(NamedTuple):
    feature: str
    size: Size
    call: Callable[[], Any]
    command: Sequence[Any]  # the command's name and its arguments
    peer_name: str = ""
    peer: Callable[[], Any] | None = None


def grey(image: Bytes) -> Bytes:
    return cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)


def contours(photos: list[Path], folder: Path) -> Iterator[Case]:
    for size in SIZES:
        image = mosaic(photos, size)
        peer = partial(
            contour_peers.run,
            "ed_colour",
            image[..., ::-1].copy(),
            contour_peers.TUNED["bsds500"]["ed_colour"],
        )
        command = ["group-contours", write(folder / "in.jpg", image)]
        yield Case(
            "Contours", size, partial(grouping.group_contours, image), command, "EdgeDrawing, colour", peer
        )


def lines(_: list[Path], folder: Path) -> Iterator[Case]:
    def skeleton(image: Bytes) -> Any:
        ink = cv2.adaptiveThreshold(image, 1, cv2.ADAPTIVE_THRESH_MEAN_C, cv2.THRESH_BINARY_INV, 31, 15)
        return cv2.findContours(skeletonize(ink).astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)

    for size in SIZES:
        image = tiled(contour_scenes.strokes(5000)[0][128:, 128:], size)
        command = ["group-contours", write(folder / "in.jpg", image), "--mode", "lines"]
        call = partial(grouping.group_contours, image, mode="lines")
        yield Case("Lines", size, call, command, "Skeleton, not joined", partial(skeleton, image))


def edgels(_: list[Path], folder: Path) -> Iterator[Case]:
    xy, theta, _truth = contour_scenes.edgels(5000, 2500)
    np.savetxt(folder / "in.csv", np.c_[xy, theta], delimiter=",")
    call = partial(grouping.group_contours, grouping.Edgels(xy, theta))
    yield Case(f"{len(xy):,} sparse edgels", (512, 512), call, ["group-contours", "in.csv"])


def templates(photos: list[Path], folder: Path) -> Iterator[Case]:
    badge = sample("patch.png")
    for size in SIZES:
        image = with_astronaut(mosaic(photos, size))
        template = (
            badge if size[1] > 400 else cv2.resize(badge, None, fx=0.3, fy=0.3, interpolation=cv2.INTER_AREA)
        )
        command = ["sds-locate", write(folder / "template.png", template), write(folder / "in.jpg", image)]
        # On the largest picture ORB finds more points than OpenCV's matcher takes.
        name, search = ("Correlation sweep", peers.sweep) if size == SIZES[-1] else ("ORB", peers.orb)
        peer = partial(search, grey(template), grey(image), *ANY_POSE, 1)
        yield Case("Locate, any pose", size, partial(grouping.locate, template, image), command, name, peer)

    image = with_astronaut(mosaic(photos, FULL_HD))
    crops = [image[600:700, x : x + 100].copy() for x in range(100, 1700, 200)]
    (folder / "parts").mkdir()
    for index, crop in enumerate(crops):
        write(folder / f"parts/{index}.png", crop)
    command = ["sds-locate", "parts", write(folder / "in.jpg", image)]

    def each_by_orb() -> Any:
        return [peers.orb(grey(crop), grey(image), *ANY_POSE, 1) for crop in crops]

    yield Case(
        "Locate 8 templates",
        FULL_HD,
        partial(grouping.locate, crops, image),
        command,
        "ORB, 8 times",
        each_by_orb,
    )

    small = cv2.resize(badge, (64, 64), interpolation=cv2.INTER_AREA)
    tray = np.vstack(
        [np.hstack([np.rot90(small, row + column) for column in range(24)]) for row in range(15)]
    )
    command = [
        "sds-locate",
        write(folder / "template.png", small),
        write(folder / "in.jpg", tray),
        "--scales",
        1,
        1,
    ]
    call = partial(grouping.locate, small, tray, scales=(1, 1))
    peer = partial(peers.sweep, grey(small), grey(tray), ANY_POSE[0], (1.0, 1.0), 360)
    yield Case("Locate 360 instances", (1536, 960), call, command, "Correlation sweep", peer)


def faces(photos: list[Path], folder: Path) -> Iterator[Case]:
    for size in SIZES:
        image = with_astronaut(mosaic(photos, size))
        peer = partial(cv2.matchTemplate, grey(image), grey(image)[:64, :64], cv2.TM_CCOEFF_NORMED)
        command = ["sds-locate", "face", write(folder / "in.jpg", image)]
        yield Case("Faces", size, partial(grouping.locate_faces, image), command, "One `matchTemplate`", peer)


def exports(photos: list[Path], folder: Path) -> Iterator[Case]:
    image = mosaic(photos, FULL_HD)
    result, source = grouping.group_contours(image), write(folder / "in.jpg", image)
    for ending in ("json", "csv", "svg", "dxf", "labels.png", "png"):
        call = partial(grouping.save, result, folder / f"out.{ending}", image=image)
        peer = ("`imwrite` alone", partial(write, folder / "plain.png", image)) if ending == "png" else ()
        feature = f"Save {len(result.contours):,} contours as `{ending}`"
        yield Case(feature, FULL_HD, call, ["group-contours", source, "-o", f"out.{ending}"], *peer)


def video(photos: list[Path], folder: Path) -> Iterator[Case]:
    def follow(target: Any) -> Any:
        tracker = grouping.Tracker(target)
        return [tracker.update(frame) for _, frame in Video(folder / "in.mp4")]

    def decode() -> Any:
        return sum(1 for _ in Video(folder / "in.mp4"))

    for size in SIZES[1:3]:
        image = with_astronaut(mosaic(photos, size))
        with writing_video(folder / "in.mp4", 25) as add:
            for index in range(VIDEO_FRAMES):
                add(np.roll(image, index, axis=1))
        for name, target, word in (("a face", "face", "face"), ("a template", sample("patch.png"), PATCH)):
            feature, command = f"Track {name}, {VIDEO_FRAMES} frames", ["sds-locate", word, "in.mp4"]
            yield Case(feature, size, partial(follow, target), command, "Decoding alone", decode)


def training(photos: list[Path], folder: Path) -> Iterator[Case]:
    """Each picture has the sample template at a place of its own."""
    rng, badge = np.random.default_rng(0), sample("patch.png")
    images, masks, rows = [], [], ["file,left_x,left_y,right_x,right_y"]
    for name in ("images", "masks"):
        (folder / name).mkdir()
    for index in range(TRAINING_PICTURES):
        image, mask = mosaic(photos, (320, 320), index), np.zeros((320, 320), np.uint8)
        x, y = rng.integers(20, 180, 2)
        image[y : y + 112, x : x + 112], mask[y : y + 112, x : x + 112] = badge, 1
        images.append(grouping.read_image(write(folder / f"images/{index}.png", image)))
        masks.append(grouping.read_image(write(folder / f"masks/{index}.png", mask)))
        rows.append(f"{index}.png,{x + 30},{y + 56},{x + 82},{y + 56}")
    (folder / "points.csv").write_text("\n".join(rows))
    size, pictures = (320, 320), f"{TRAINING_PICTURES} pictures"
    command = ["group-contours", "images", "--train", "masks", "-o", "model.npz"]
    yield Case(
        f"Fit a contour model, {pictures}", size, partial(grouping.fit_contour_model, images, masks), command
    )
    call = partial(grouping.train_locator, folder / "images", folder / "points.csv")
    yield Case(
        f"Train a locator, {pictures}",
        size,
        call,
        ["sds-locate", "images", "--train", "points.csv", "-o", "model.npz"],
    )


FEATURES = {
    make.__name__: make for make in (contours, lines, edgels, templates, faces, exports, video, training)
}


def time_features(names: Sequence[str], photos: list[Path], folder: Path) -> None:
    print_row(
        "Feature", "Size", "Library, ms", "Command, s", "Peer", "Peer, ms", "Library over peer", header=True
    )
    for name in names:
        for case in FEATURES[name](photos, folder):
            ours = 1000 * seconds(case.call)
            theirs = 1000 * seconds(case.peer) if case.peer else None
            command = succeed(command_line(*case.command), folder).seconds
            beside = (theirs, ours / theirs) if theirs else ("", "")
            print_row(case.feature, "{} x {}".format(*case.size), ours, command, case.peer_name, *beside)


def time_starts(folder: Path) -> None:
    def median(line: Sequence[str]) -> float:
        return float(np.median([succeed(line, folder).seconds for _ in range(7)]))

    unit = median([sys.executable, "-c", "import numba, cv2"])
    print(f'\nOne unit is `python -c "import numba, cv2"`: {unit:.2f} s.\n')
    print_row("Command", "Warm, units", "First run, units", "First run, s", header=True)
    astronaut = ROOT / "images/astronaut.jpg"
    for name, arguments in {
        "group-contours": ["group-contours", ROOT / "images/coins.png"],
        "sds-locate TEMPLATE": ["sds-locate", PATCH, astronaut],
        "sds-locate face": ["sds-locate", "face", astronaut],
    }.items():
        with tempfile.TemporaryDirectory() as cache:
            first = succeed(command_line(*arguments), folder, NUMBA_CACHE_DIR=cache).seconds
        print_row(f"`{name}`", median(command_line(*arguments)) / unit, first / unit, first)


def time_batches(photos: list[Path], folder: Path) -> None:
    (folder / "batch").mkdir()
    for index in range(BATCH_PHOTOS):
        write(folder / f"batch/{index}.jpg", mosaic(photos, SIZES[1], index))
    print()
    print_row(f"{BATCH_PHOTOS} photos of 640 x 480", "One core, s", "Two cores, s", "Ratio", header=True)
    for arguments in ["group-contours"], ["sds-locate", PATCH]:
        compare_cores(f"`{arguments[0]}`", partial(time_batch_command, arguments, folder))
    compare_cores("`run_batch(group_contours)`", partial(time_batch_call, folder / "batch"))


def compare_cores(name: str, seconds_with: Callable[[int], float]) -> None:
    """Medians of runs that take turns, since a shared host's speed drifts."""
    seconds_with(2)  # compiles whatever these photos need
    one, two = np.median([[seconds_with(jobs) for jobs in (1, 2)] for _ in range(BATCH_RUNS)], axis=0)
    print_row(name, one, two, two / one)


def time_batch_command(arguments: Sequence[Any], folder: Path, jobs: int) -> float:
    with tempfile.TemporaryDirectory() as results:
        return succeed(command_line(*arguments, "batch", "--jobs", jobs, "-o", results), folder).seconds


def time_batch_call(photos: Path, jobs: int) -> float:
    cv2.setNumThreads(jobs)
    start = time.perf_counter()
    for outcome in grouping.run_batch(grouping.group_contours, photos, jobs=jobs):
        assert not outcome.error, outcome.error
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("photos", type=Path)
    parts = [*FEATURES, "starts", "batches"]
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    args = parser.parse_args()
    photos = sorted(args.photos.glob("*.jpg"))
    with tempfile.TemporaryDirectory() as scratch:
        time_features([name for name in args.only if name in FEATURES], photos, Path(scratch))
        if "starts" in args.only:
            time_starts(Path(scratch))
        if "batches" in args.only:
            time_batches(photos, Path(scratch))


if __name__ == "__main__":
    main()
