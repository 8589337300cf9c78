"""Inputs of any size, and clocks for library calls and commands, for the speed and limit benchmarks."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

import grouping
from grouping._typing import Bytes

ROOT = Path(__file__).parent.parent
TILE = 320  # pixels; the side of each photo in a mosaic
Size = tuple[int, int]  # width, height


class Usage(NamedTuple):
    seconds: float
    gigabytes: float  # the peak of resident memory
    status: int


def sample(name: str) -> Bytes:
    return grouping.read_image(ROOT / "images" / name)


def write(path: Path, image: Bytes) -> Path:
    cv2.imwrite(str(path), image[..., ::-1] if image.ndim == 3 else image)
    return path


def mosaic(photos: Sequence[Path], size: Size, seed: int = 0) -> Bytes:
    """Photos side by side at their own resolution, so that a larger picture holds more detail."""
    tiles = [
        cv2.resize(cv2.imread(str(path), cv2.IMREAD_COLOR_RGB)[:TILE, :TILE], (TILE, TILE)) for path in photos
    ]
    rng, (width, height) = np.random.default_rng(seed), size
    picture = np.empty((height, width, 3), np.uint8)
    for y in range(0, height, TILE):
        for x in range(0, width, TILE):
            picture[y : y + TILE, x : x + TILE] = tiles[rng.integers(len(tiles))][: height - y, : width - x]
    return picture


def with_astronaut(picture: Bytes) -> Bytes:
    """With the sample that holds a face and the sample template in its corner, shrunk if it must be."""
    side = min(512, *picture.shape[:2])
    picture = picture.copy()
    picture[:side, :side] = cv2.resize(sample("astronaut.jpg"), (side, side), interpolation=cv2.INTER_AREA)
    return picture


def tiled(image: Bytes, size: Size) -> Bytes:
    extra = [(0, max(0, want - have)) for want, have in zip(size[::-1], image.shape, strict=False)]
    return np.pad(image, extra + [(0, 0)] * (image.ndim - 2), mode="symmetric")[: size[1], : size[0]].copy()


def seconds(call: Callable[[], Any], budget: float = 0.5) -> float:
    """The median wall time of as many calls as fit the budget, after one that is not counted."""
    call()
    spent: list[float] = []
    while sum(spent) < budget:
        start = time.perf_counter()
        call()
        spent.append(time.perf_counter() - start)
    return float(np.median(spent))


def command_line(name: str, *arguments: Any) -> list[str]:
    module = name.replace("-", "_")
    return [sys.executable, "-c", f"from grouping.cli.{module} import run; run()", *map(str, arguments)]


def run(line: Sequence[str], folder: Path, **environment: str) -> Usage:
    """Run a program to its end in this folder, with byte code cached as it is after an install."""
    settings = {"PYTHONPATH": str(ROOT), "PYTHONDONTWRITEBYTECODE": ""} | environment
    start = time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen(line, cwd=folder, env=os.environ | settings, **quiet)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    return Usage(time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e9, process.returncode)


def succeed(line: Sequence[str], folder: Path, **environment: str) -> Usage:
    """`run`, where finding nothing is allowed and an error is not."""
    usage = run(line, folder, **environment)
    if usage.status not in (0, 1):
        raise RuntimeError(f"exit status {usage.status}: {' '.join(line[2:])}")
    return usage


def print_row(*cells: Any, header: bool = False) -> None:
    print(
        "|",
        " | ".join(
            f"{cell:.3g}" if isinstance(cell, float) and cell < 100 else _plain(cell) for cell in cells
        ),
        "|",
    )
    print("| --- " * len(cells) + "|\n" if header else "", end="", flush=True)


def _plain(cell: Any) -> str:
    return f"{cell:,.0f}" if isinstance(cell, float) else str(cell)
