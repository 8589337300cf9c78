"""Overlays, label images and animations."""

import io
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from PIL import Image

from grouping._typing import Bytes
from grouping.contours import rendering
from grouping.errors import InputError, OutputError
from grouping.export.outlines import outlines
from grouping.export.report import Report
from grouping.io.drawing import WHITE, Canvas, colour_of, shrunk
from grouping.io.images import DRAWING_MARK, encode_image

ANIMATION_SIDE = 640  # pixels
MOST_FRAMES = 40  # a longer run is sampled evenly
STEP_MS, PAUSE_MS = 250, 2000
ACTIVE, INACTIVE = colour_of(0), (255, 70, 70)


def overlay(report: Report) -> Bytes:
    """The numbered result over its picture."""
    if report.kind == "contours":
        return rendering.overlay(
            report.result, report.result.preview if report.pixels is None else report.pixels
        )
    if report.pixels is None:
        raise InputError("an overlay needs the image: pass image=")
    canvas = Canvas.showing(report.pixels, report.shape)
    first_corners: dict[int, Any] = {}
    for outline in outlines(report):
        colour = colour_of(outline.number - 1)
        canvas.lines([outline.points], colour, closed=True, bold=report.kind == "matches")
        first_corners.setdefault(outline.number, outline.points[0])
    for (number, corner), item in zip(first_corners.items(), report.items, strict=False):
        marks = [item.origin] if report.kind == "matches" else list(report.shown_points(item).values())
        canvas.dots(np.array(marks), colour_of(number - 1), radius=1.5)
        canvas.caption(str(number), corner, colour_of(number - 1), above=True)
    return canvas.pixels


def to_label_png(report: Report) -> bytes:
    if report.kind != "contours":
        raise InputError("only contours make a label image")
    if len(report.items) > np.iinfo(np.uint16).max:
        raise OutputError("a 16-bit label image holds at most 65,535 contours")
    return encode_image(report.result.label_image().astype(np.uint16), ".png", drawing=True)


def to_gif(report: Report, history: Sequence[Any]) -> bytes:
    """The recorded run, step by step, and then its result."""
    picks = np.unique(np.linspace(0, len(history) - 1, min(len(history), MOST_FRAMES)).round().astype(int))
    steps = {step: history[step] for step in picks.tolist()}
    if report.kind == "contours":
        frames = [*rendering.settling_frames(report.result, steps), report.result.draw()]
    else:
        frames = list(_swarm_frames(report, steps))
    return _encode_gif(frames)


def _swarm_frames(report: Report, steps: dict[int, Any]) -> Iterator[Bytes]:
    assert report.pixels is not None
    small = shrunk(report.pixels, ANIMATION_SIDE)
    for step, agents in steps.items():
        canvas = Canvas.showing(small // 2, report.shape)
        canvas.dots(agents.centers[~agents.active], INACTIVE)
        canvas.dots(agents.centers[agents.active], ACTIVE, radius=3)
        canvas.caption(f"iteration {step}: {np.count_nonzero(agents.active)} agents active", None, WHITE)
        yield canvas.pixels
    yield overlay(Report(report.name, report.kind, report.result, report.shape, small))


def _encode_gif(frames: Iterable[Bytes]) -> bytes:
    first, *rest = (Image.fromarray(frame).quantize(method=Image.Quantize.FASTOCTREE) for frame in frames)
    content = io.BytesIO()
    durations = [STEP_MS] * len(rest) + [PAUSE_MS]
    first.save(
        content, "GIF", save_all=True, append_images=rest, duration=durations, loop=0, comment=DRAWING_MARK
    )
    return content.getvalue()
