"""What ``sds-locate`` asks of the library."""

import argparse
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import grouping
from grouping._picture import Picture
from grouping.cli.arguments import given
from grouping.cli.job import Finding, read_source
from grouping.cli.outputs import stored_file_target
from grouping.cli.process import DONE, printable, progress_bar, say, start_compiler
from grouping.cli.running import run_job
from grouping.cli.videos import follow_video
from grouping.errors import InputError
from grouping.export.report import Report
from grouping.io.folders import IMAGE_ENDINGS, find_images
from grouping.io.images import STANDARD_INPUT, check_file_size, encode_image
from grouping.io.stored import stored_kind
from grouping.io.video import is_video

REGIONS = {"face": (), "eyes": ("left_eye", "right_eye"), "mouth": ("mouth",)}
TRAINING_OPTIONS = ("effort", "negatives", "mirror")
TEMPLATE_OPTIONS = (
    "scales",
    "region",
    "mask",
    "origin",
    "any_colour",
    "explain",
    "animate",
    "crops",
    "save_template",
)


@dataclass
class TemplateJob:
    templates: list[Any]
    options: dict[str, Any]  # of `locate`
    page: int
    explain: bool
    record: bool
    crop: bool
    word: str = "matches"

    def analyse(self, file: Path, folder: Path) -> Finding:
        image, picture, context = read_source(file, folder, self.page)
        start_compiler()
        history: tuple[Any, ...] = ()
        explanation = ""
        if self.explain or self.record:
            explained = grouping.matching.explain(self.templates[0], picture, **self.options)
            matches, history = explained.matches, explained.history
            explanation = str(explained) if self.explain else ""
        else:
            matches = grouping.locate(self.templates, picture, **self.options)
        stored = image if image.dtype in (np.uint8, np.uint16) else picture.pixels  # what PNG can hold
        crops = [encode_image(match.crop(stored), ".png") for match in matches if self.crop]
        return Finding(self.report(file, matches, picture, context), history, explanation, crops)

    def tracker(self) -> Any:
        return grouping.Tracker(
            self.templates[0] if len(self.templates) == 1 else self.templates, **self.options
        )

    def report(self, file: Path, matches: Any, picture: Picture, context: dict[str, Any]) -> Report:
        return Report(str(file), "matches", matches, picture.shape, picture.pixels, context)


@dataclass
class FaceJob:
    model: Any  # None for the shipped one
    options: dict[str, Any]  # of `locate_faces`
    page: int
    regions: tuple[str, ...]
    word: str = "matches"

    def analyse(self, file: Path, folder: Path) -> Finding:
        _, picture, context = read_source(file, folder, self.page)
        start_compiler()
        faces = grouping.locate_faces(picture, model=self.model, **self.options)
        return Finding(self.report(file, faces, picture, context))

    def tracker(self) -> Any:
        return grouping.Tracker(self.model or "face", **self.options)

    def report(self, file: Path, faces: Any, picture: Picture, context: dict[str, Any]) -> Report:
        names = tuple((self.model or grouping.Locator.shipped()).point_names)
        return Report(
            str(file),
            "faces",
            faces,
            picture.shape,
            picture.pixels,
            context,
            point_names=names,
            regions=self.regions,
        )


def locate(name: str, args: argparse.Namespace) -> int:
    target = Path(args.target)
    options = given(args, "angles", "min_score") | {"rng": args.seed}
    job: TemplateJob | FaceJob
    _check_arguments(args)
    if len(args.inputs) == 1:
        check_file_size(args.inputs[0], args.page)  # before any wait for the compiler
    if args.target in REGIONS or (_is_stored(target) and stored_kind(target) != "template"):
        job, also_read = _face_job(args, options), [target]
    else:
        files = find_images([target], endings=IMAGE_ENDINGS | {".npz"})
        job, also_read = _template_job(args, files, options), [*files, *filter(None, [args.mask])]
        if args.save_template:
            job.templates[0].save(stored_file_target([args.save_template], [*also_read, *args.inputs]))
            if not args.inputs:
                print(printable(f"Wrote {args.save_template}"))
                return DONE
    return run_job(name, job, args, also_read, partial(follow_video, job))


def train(args: argparse.Namespace) -> int:
    if args.inputs:
        raise InputError("--train takes one folder of images")
    target = stored_file_target(args.output, [args.train])
    start_compiler()
    with progress_bar() as progress:
        options = given(args, *TRAINING_OPTIONS)
        model = grouping.train_locator(args.target, args.train, progress=progress, rng=args.seed, **options)
    model.save(target)
    print(printable(f"Wrote {target}. Use it as: sds-locate {target} IMAGE"))
    return DONE


def _check_arguments(args: argparse.Namespace) -> None:
    """Refuse now what would otherwise be blamed on each image in turn."""
    _refuse_options(args, TRAINING_OPTIONS, "is only for --train")
    for name, (low, high) in given(args, "angles", "scales").items():
        if low > high:
            raise InputError(f"--{name} takes the lower number first, not {low:g} {high:g}")
    if args.target not in (*REGIONS, STANDARD_INPUT) and not Path(args.target).exists():
        raise InputError(
            f"{args.target}: no such file or directory; give a template, or face, eyes or mouth, first"
        )


def _face_job(args: argparse.Namespace, options: dict[str, Any]) -> FaceJob:
    _refuse_options(args, TEMPLATE_OPTIONS, "is for templates, not for faces or trained locators")
    options = options | given(args, "min_eye_distance") | {"max_faces": args.max_matches}
    model = None if args.target in REGIONS else grouping.Locator.load(args.target)
    return FaceJob(model, options, args.page, REGIONS.get(args.target, ()))


def _template_job(args: argparse.Namespace, files: list[Path], options: dict[str, Any]) -> TemplateJob:
    _refuse_options(args, ("min_eye_distance",), "is not for templates")
    if not files:
        raise InputError(f"{args.target}: no templates there")
    if len(files) > 1:
        _refuse_options(
            args, ("mask", "origin", "explain", "animate", "save_template"), "needs a single template"
        )
    if any(map(is_video, args.inputs)):
        _refuse_options(args, ("explain", "animate", "crops"), "is for images, not for videos")
    templates = [_template(file, args) for file in files]
    options = options | given(args, "scales", "region", "max_matches") | {"match_colour": not args.any_colour}
    return TemplateJob(templates, options, args.page, args.explain, bool(args.animate), bool(args.crops))


def _template(file: Path, args: argparse.Namespace) -> Any:
    if _is_stored(file):
        _refuse_options(args, ("mask", "origin"), "cannot change a saved template")
        start_compiler()
        return grouping.Template.load(file)
    image, _, context = read_source(file)
    mask = read_source(args.mask).image if args.mask else None
    if context:
        say(f"{file}: used page 1 of {context['pages']} as the template")
    start_compiler()
    try:
        return grouping.Template(
            image, mask=mask, origin=args.origin, label=None if str(file) == STANDARD_INPUT else file.stem
        )
    except InputError as error:
        raise InputError(f"{file}: {error}") from error


def _is_stored(file: Path) -> bool:
    return file.suffix.lower() == ".npz"


def _refuse_options(args: argparse.Namespace, names: tuple[str, ...], reason: str) -> None:
    for name in names:
        if getattr(args, name):
            raise InputError(f"--{name.replace('_', '-')} {reason}")
