"""From a picture or edgels to ordered contours."""

from typing import Any

import numpy as np

from grouping._picture import Picture
from grouping._typing import Bools, Floats, Ints, Seed
from grouping.contours.curves import Curves
from grouping.contours.fragments import Fragments
from grouping.contours.model import as_model
from grouping.contours.outline import NO_FRAME, Frame, Outlines, draw_outlines, respaced
from grouping.contours.passes import Grouper, LayerSolver, Progress, begin, run_pass
from grouping.contours.result import Contour, Grouping
from grouping.contours.sources import Source, edgel_scale, from_edgels, from_picture
from grouping.edges.edgels import Edgels
from grouping.edges.points import enlarged
from grouping.edges.scale import choose_scale, working_mask, working_pixels

DEFAULT_MIN_SALIENCY = 0.3

_WHOLENESS = 0.5  # the share of saliency that comes from being the main piece of a contour, not just on one
_BLURS = {"edges": None, "lines": 1.0, "edge-map": 1.0}  # px; a step edge measures its own
_FINEST_SPACING = 1 / 64  # working px between points, so that edgels in huge units cannot fill the memory


def find_contours(
    source: Picture | Edgels,
    *,
    mode: str = "edges",
    model: Any = None,
    scale: float | None = None,
    min_saliency: float | None = None,
    mask: Bools | None = None,
    record: bool = False,
    rng: Seed = 0,
) -> Grouping:
    """The grouping behind `group_contours`, which checks the options and documents them."""
    groupers = as_model(model).groupers
    if isinstance(source, Edgels):
        scale = scale or edgel_scale(source)
        origin = np.floor(np.median(source.xy, axis=0) / scale) * scale if len(source) else np.zeros(2)
        found = from_edgels(source, origin, scale)
    else:
        scale = scale or choose_scale(source.pixels, strokes=mode != "edges")
        pixels = working_pixels(source.pixels, scale)
        found = from_picture(pixels, mode, None if mask is None else working_mask(mask, scale))

    progress, history = _group(found, groupers[found.kind], LayerSolver(np.random.default_rng(rng), record))
    curves, saliency = most_salient(progress, DEFAULT_MIN_SALIENCY if min_saliency is None else min_saliency)
    fragments = found.evidence.fragments
    labels = _edgel_labels(found, curves, np.arange(curves.total))

    if isinstance(source, Edgels):
        outlines = draw_outlines(fragments, curves, 0.0, NO_FRAME)
        if scale > 1:
            outlines = respaced(outlines, curves.closed, max(1 / scale, _FINEST_SPACING))
        contours = _contours(outlines._replace(xy=outlines.xy * scale + origin), curves, saliency, False)
        return Grouping(source, labels, contours, None, history, scale)
    outlines = _picture_outlines(fragments, curves, mode, source.shape, scale)
    contours = _contours(outlines, curves, saliency, mode == "lines")
    return Grouping(found.points.to_edgels(scale), labels, contours, source.shape, history, scale)


def most_salient(progress: Progress, least: float) -> tuple[Curves, Floats]:
    """The curves of at least this saliency, most salient first, and their saliencies."""
    on_contour, main_piece = progress.chances.T
    saliency = on_contour + _WHOLENESS * (main_piece - on_contour)
    kept = np.flatnonzero(saliency >= least)
    kept = kept[np.argsort(-saliency[kept], kind="stable")]
    return progress.curves.taken(kept), saliency[kept]


def _group(found: Source, grouper: Grouper, solver: LayerSolver) -> tuple[Progress, tuple[Ints, ...]]:
    progress = begin(found.evidence, grouper.fragment_network, grouper.least_belief)
    history = []
    for step in grouper.passes:
        agents, progress = progress.curves, run_pass(progress, step, solver)
        history += [_edgel_labels(found, agents, _lasting_names(agents, layers)) for layers in solver.steps]
    return progress, tuple(history)


def _lasting_names(agents: Curves, layers: Ints) -> Ints:
    """Name each layer after its lowest fragment, so that it keeps its number from one pass to the next."""
    names = np.full(layers.max(initial=0) + 2, np.iinfo(np.int32).max)
    np.minimum.at(names, agents.per_member(layers), agents.entries >> 1)
    return np.where(layers < 0, -1, names[layers])


def _edgel_labels(found: Source, curves: Curves, names: Ints) -> Ints:
    """For each edgel the name of its curve, or -1."""
    fragments = found.evidence.fragments
    of_fragment, labels = np.full(fragments.total, -1, np.int32), np.full(len(found.points.xy), -1, np.int32)
    of_fragment[curves.entries >> 1] = curves.per_member(names)
    labels[fragments.source] = np.repeat(of_fragment, np.diff(fragments.starts))
    return labels


def _picture_outlines(
    fragments: Fragments, curves: Curves, mode: str, shape: tuple[int, int], scale: float
) -> Outlines:
    """In the picture's own pixels, reaching the centres of those at its border."""
    corners = enlarged(np.array([0.0, 0.0, shape[1] - 1, shape[0] - 1]), 1 / scale)
    outlines = draw_outlines(fragments, curves, _BLURS[mode], Frame(*corners.tolist()))
    if scale == 1:
        return outlines
    outlines = respaced(outlines, curves.closed, 1 / scale)
    return outlines._replace(xy=enlarged(outlines.xy, scale), width=outlines.width * scale)


def _contours(outlines: Outlines, curves: Curves, saliency: Floats, with_widths: bool) -> list[Contour]:
    xy, width, bridged, starts = outlines
    parts = map(slice, starts[:-1].tolist(), starts[1:].tolist())
    return [
        Contour(xy[part], closed, value, bridged[part], width[part] if with_widths else None)
        for part, closed, value in zip(parts, curves.closed.tolist(), saliency.tolist(), strict=True)
    ]
