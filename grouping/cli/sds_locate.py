"""The ``sds-locate`` command."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from grouping.cli import arguments
from grouping.cli.process import run_command

NAME = "sds-locate"
USAGE = """%(prog)s TEMPLATE IMAGE... [options]
       %(prog)s face|eyes|mouth IMAGE... [options]"""
EXAMPLES = """examples:
  sds-locate part.png tray.jpg                    a table, tray.matches.png and tray.matches.json
  sds-locate icon.png screen.png --angles 0 0 --json
  sds-locate parts/ trays/ -o counts.csv          every template in a folder, labelled by name
  sds-locate eyes photo.jpg
  sds-locate face clip.mp4 -o tracks.csv -o annotated.mp4
  sds-locate part.png --origin 12 30 --save-template part.npz
  sds-locate photos/ --train points.csv -o mine.npz     then: sds-locate mine.npz image.jpg

exit status: 0 found, 1 nothing found, 2 error
"""


def run() -> None:
    run_command(NAME, main)


def main(argv: Sequence[str]) -> int:
    made = parser()
    args = made.parse_intermixed_args(argv)
    if not (args.inputs or args.train or args.save_template):
        made.error("give a template, or face, eyes or mouth, and then an image to search")
    from grouping.cli import locate_jobs

    return locate_jobs.train(args) if args.train else locate_jobs.locate(NAME, args)


def parser() -> arguments.Parser:
    description = "Find a template at any angle and scale, or faces, eyes and mouths, in images and videos."
    made = arguments.Parser(NAME, USAGE, description, EXAMPLES)
    add = made.add_argument
    add("target", metavar="TEMPLATE", help="an image, a folder of them, a saved .npz, or face, eyes or mouth")
    add(
        "inputs",
        nargs="*",
        type=Path,
        metavar="IMAGE",
        help="images, videos, folders, or - for standard input",
    )

    add = made.add_argument_group("searching").add_argument
    span: dict[str, Any] = {"nargs": 2, "metavar": ("A", "B")}
    add("--angles", type=arguments.real, help="degrees clockwise (-180 180; faces -45 45)", **span)
    add("--max-matches", type=arguments.count, metavar="N", help="keep only the N best")
    add("--min-score", type=arguments.share, metavar="S", help="0 takes the best guess (0.5)")

    templates = made.add_argument_group("templates")
    add = templates.add_argument
    add(
        "--scales",
        type=arguments.positive,
        help="size in the image over size in the template (0.5 2)",
        **span,
    )
    arguments.add_region(templates)
    add("--mask", type=Path, metavar="IMAGE", help="use only the part of the template where this is white")
    add(
        "--origin",
        type=arguments.real,
        nargs=2,
        metavar=("X", "Y"),
        help="the template's grip or click point",
    )
    add("--any-colour", action="store_true", help="accept the same shape in another colour")
    add("--explain", action="store_true", help="say whether SDS can hold a cluster here, and why")
    add("--crops", type=Path, metavar="FOLDER", help="write each match, turned upright")
    add("--save-template", type=Path, metavar="NPZ", help="store the template with its mask and origin")

    add = made.add_argument_group("faces and trained locators").add_argument
    add(
        "--min-eye-distance",
        type=arguments.positive,
        metavar="PX",
        help="of the smallest face; 10 finds small ones (20)",
    )
    add(
        "--train",
        type=Path,
        metavar="CSV",
        help="train a locator on the folder of images and these landmarks",
    )
    add("--effort", type=arguments.positive, help="for --train: scales its time, from 0.1 to 20 (1)")
    add("--negatives", type=Path, metavar="FOLDER", help="for --train: pictures without the object")
    add("--mirror", action="store_true", help="for --train: use mirror images too, swapping left and right")

    arguments.add_shared(made, ".png, .jpg, .json, .jsonl, .csv, .svg, .dxf, or .mp4 for a video")
    return made
