"""What ``group-contours`` asks of the library."""

import argparse
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import grouping
from grouping.cli.arguments import given
from grouping.cli.job import Finding, read_source
from grouping.cli.outputs import stored_file_target
from grouping.cli.process import DONE, printable, progress_bar, start_compiler
from grouping.cli.running import run_job
from grouping.contours.rendering import extent
from grouping.errors import InputError
from grouping.export.report import Report
from grouping.io.folders import find_images

TABLE_ENDINGS = (".csv", ".tsv")


@dataclass
class ContourJob:
    options: dict[str, Any]  # of `group_contours`
    page: int
    fits: bool
    unit: str | None
    word: str = "contours"

    def analyse(self, file: Path, folder: Path) -> Finding:
        source: Any
        context: dict[str, Any]
        if file.suffix.lower() in TABLE_ENDINGS:
            source, pixels, context = grouping.read_edgels(folder / file), None, {}
        else:
            source, context = read_source(file, folder, self.page)[1:]
            pixels = source.pixels
        start_compiler()
        result = grouping.group_contours(source, **self.options)
        report = Report(str(file), "contours", result, extent(result), pixels, context, self.fits, self.unit)
        return Finding(report, result.history)


def group(name: str, args: argparse.Namespace) -> int:
    options = given(args, "mode", "scale", "region", "close_at_frame", "pixel_size")
    options |= given(args, "min_saliency", "min_length", "closed", "max_contours")
    options |= {"rng": args.seed, "record": args.animate is not None}
    also_read = []
    if args.mask:
        options["mask"] = read_source(args.mask).image
        also_read.append(args.mask)
    if args.model:
        start_compiler()
        options["model"] = grouping.ContourModel.load(args.model)
        also_read.append(Path(args.model))
    return run_job(name, ContourJob(options, args.page, args.fits, args.unit), args, also_read)


def train(args: argparse.Namespace) -> int:
    masks = {path.stem: path for path in find_images([args.train])}
    images = [path for path in find_images(args.inputs) if path not in masks.values()]
    for path in images:
        if path.stem not in masks:
            raise InputError(f"{path}: {args.train} holds no label mask named {path.stem}")
    if len({path.stem for path in images}) < len(images):
        raise InputError("two of the images have the same name, so their masks cannot be told apart")
    target = stored_file_target(args.output, [*images, *masks.values()])
    start_compiler()
    with progress_bar() as progress:
        model = grouping.fit_contour_model(
            (read_source(path, page=args.page).picture for path in images),
            (read_source(masks[path.stem], page=args.page).image for path in images),
            mode=args.mode,
            progress=progress,
            rng=args.seed,
        )
    model.save(target)
    print(printable(f"Wrote {target}, fitted to {len(images)} images. Use it with --model {target}"))
    return DONE
