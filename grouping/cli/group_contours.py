"""The ``group-contours`` command."""

from collections.abc import Sequence
from pathlib import Path

from grouping.cli import arguments
from grouping.cli.process import run_command

NAME = "group-contours"
EXAMPLES = """examples:
  group-contours photo.jpg                        a table, photo.contours.png and photo.contours.json
  group-contours coins.png --closed --pixel-size 0.1 -o coins.csv
  group-contours drawing.png --mode lines -o drawing.svg
  group-contours edgels.csv --json                group your own x, y, theta
  group-contours photos/ -o out/ --formats png,svg --skip-existing
  group-contours photos/ --train masks/ -o mine.npz

exit status: 0 done, 2 error
"""


def run() -> None:
    run_command(NAME, main)


def main(argv: Sequence[str]) -> int:
    args = parser().parse_intermixed_args(argv)
    from grouping.cli import contour_job

    return contour_job.train(args) if args.train else contour_job.group(NAME, args)


def parser() -> arguments.Parser:
    description = "Find whole contours, through crossings and gaps, and measure them."
    made = arguments.Parser(NAME, "%(prog)s IMAGE... [options]", description, EXAMPLES)
    made.add_argument(
        "inputs",
        nargs="+",
        type=Path,
        metavar="IMAGE",
        help="images, folders, CSV edgels, or - for standard input",
    )

    finding = made.add_argument_group("finding")
    add = finding.add_argument
    modes = "outlines (edges), centre lines of strokes (lines), or another detector's output (edge-map)"
    add("--mode", choices=("edges", "lines", "edge-map"), default="edges", help=modes)
    add("--scale", type=arguments.positive, help="image pixels to a working pixel (chosen from the picture)")
    add("--model", help="photos (the default), generated, or a file from --train")
    add(
        "--train",
        type=Path,
        metavar="MASKS",
        help="fit a model to the images and the label masks of the same names",
    )
    arguments.add_region(finding)
    add("--mask", type=Path, metavar="IMAGE", help="look only where this image is white")
    add("--close-at-frame", action="store_true", help="close outlines that the frame cuts, along it")

    keeping = made.add_argument_group("keeping and measuring")
    add, add_either = keeping.add_argument, keeping.add_mutually_exclusive_group().add_argument
    add(
        "--min-saliency",
        type=arguments.share,
        metavar="S",
        help="from 0, which keeps all, to 1; the default keeps what a person would draw",
    )
    add("--min-length", type=arguments.not_negative, metavar="L", help="in the unit of --pixel-size")
    add_either("--closed", action="store_const", const=True, help="keep only closed contours")
    add_either("--open", action="store_const", const=False, dest="closed", help="keep only open contours")
    add("--max-contours", type=arguments.count, metavar="N", help="keep only the N most salient")
    add(
        "--pixel-size",
        type=arguments.positive,
        metavar="SIZE",
        help="a pixel's side, for real measurements (1)",
    )
    add("--unit", choices=("mm", "cm", "m", "um", "in"), help="of --pixel-size, recorded in DXF")
    add("--fits", action="store_true", help="add fitted shapes to the table and JSON; CSV always has them")

    arguments.add_shared(made, ".png, .jpg, .json, .jsonl, .csv, .svg, .dxf or labels.png")
    return made
