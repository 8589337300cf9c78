"""Time and memory of the commands on huge and hostile pictures, and memory over many calls. Linux only.

python -m scripts.benchmark_limits PHOTO_FOLDER [--only PART ...]
"""

import argparse
import multiprocessing
import os
import struct
import tempfile
import zlib
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

import grouping
from grouping._typing import Bytes
from scripts.workloads import (
    ROOT,
    command_line,
    mosaic,
    print_row,
    run,
    sample,
    succeed,
    with_astronaut,
    write,
)

COMMANDS = {
    "group-contours": ["group-contours"],
    "group-contours --mode lines": ["group-contours", "--mode", "lines"],
    "sds-locate TEMPLATE": ["sds-locate", ROOT / "images/patch.png"],
    "sds-locate face": ["sds-locate", "face"],
}
SIDES = {"10": (3873, 2582), "100": (12248, 8165)}  # by megapixels
CALLS = 10_000
ADDRESS_SPACE_KB = 1_500_000


def picture(name: str, photos: list[Path]) -> Bytes:
    if name in SIDES:
        return with_astronaut(mosaic(photos, SIDES[name]))
    rng = np.random.default_rng(0)
    if name == "Noise, 4000 x 3000":
        return rng.integers(0, 256, (3000, 4000, 3), np.uint8)
    if name == "Strip, 50,000 x 3":
        return rng.integers(0, 256, (3, 50_000), np.uint8)
    square = int(name.split()[2])
    return ((np.indices((3000, 4000)) // square).sum(axis=0) % 2 * 255).astype(np.uint8)


def _write_picture(name: str, photos: list[Path], path: Path) -> None:
    write(path, picture(name, photos))


def written(name: str, photos: list[Path], path: Path) -> Path:
    """Made by another process: a child's peak of memory would otherwise start from ours."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        pool.submit(_write_picture, name, photos, path).result()
    return path


def huge(photos: list[Path], folder: Path) -> None:
    files = [written(name, photos, folder / f"{name}.jpg") for name in SIDES]
    print_row("Command", "10 MP, s", "100 MP, s", "Ratio", "100 MP, GB", header=True)
    for name, arguments in COMMANDS.items():
        succeed(command_line(*arguments, files[0]), folder)  # compiles
        small, large = (succeed(command_line(*arguments, file), folder) for file in files)
        print_row(f"`{name}`", small.seconds, large.seconds, large.seconds / small.seconds, large.gigabytes)


def hostile(photos: list[Path], folder: Path) -> None:
    print_row("Picture", *(f"`{name}`" for name in COMMANDS), header=True)
    boards = [f"Checkerboard of {square} px, 4000 x 3000" for square in (1, 8, 50)]
    for name in ("Noise, 4000 x 3000", *boards, "Strip, 50,000 x 3"):
        file = written(name, photos, folder / "hostile.png")
        usages = [run(command_line(*arguments, file), folder) for arguments in COMMANDS.values()]
        cells = [
            f"{u.seconds:.1f} s, {u.gigabytes:.1f} GB{f', status {u.status}' * (u.status not in (0, 1))}"
            for u in usages
        ]
        print_row(name, *cells)


def oversized(_: list[Path], folder: Path) -> None:
    """A whole, black PNG of 900 megapixels, under a limit on memory that its pixels alone would break."""

    def chunk(body: bytes) -> bytes:
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    side, packer = 30_000, zlib.compressobj(1)
    pixels = b"".join(packer.compress(bytes(side + 1)) for _ in range(side)) + packer.flush()
    chunks = (b"IHDR" + struct.pack(">IIB4x", side, side, 8), b"IDAT" + pixels, b"IEND")
    (folder / "over.png").write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, chunks)))
    print_row("Command", "Exit status", "Seconds", header=True)
    for name, arguments in COMMANDS.items():
        limited = [
            "sh",
            "-c",
            f'ulimit -v {ADDRESS_SPACE_KB} && exec "$@"',
            "sh",
            *command_line(*arguments, "over.png"),
        ]
        usage = run(limited, folder)
        print_row(f"`{name}`", usage.status, usage.seconds)


def repeated(*_: Any) -> None:
    def megabytes() -> float:
        return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20

    astronaut = sample("astronaut.jpg")
    calls: dict[str, Callable[[Bytes], Any]] = {
        "group_contours": grouping.group_contours,
        "locate": lambda image: grouping.locate(image[40:104, 40:104], image),
        "locate_faces": grouping.locate_faces,
    }
    print_row("Call", f"MB after {CALLS // 10:,}", f"MB after {CALLS:,}", header=True)
    for name, call in calls.items():
        held = []
        for count in range(1, CALLS + 1):
            call(astronaut[40:190, 130 + count % 40 : 290 + count % 23])
            held += [megabytes()] if count in (CALLS // 10, CALLS) else []
        print_row(f"`{name}`", *held)


PARTS = {part.__name__: part for part in (huge, hostile, oversized, repeated)}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("photos", type=Path)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in args.only:
            PARTS[name](sorted(args.photos.glob("*.jpg")), Path(scratch))
            print()


if __name__ == "__main__":
    main()
