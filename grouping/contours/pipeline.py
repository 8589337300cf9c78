"""From a picture or edgels to ordered contours."""

from typing import Any, NamedTuple

import numpy as np

from grouping._picture import Picture
from grouping._sharing import side_by_side
from grouping._typing import Bools, Bytes, Floats, Ints, Seed
from grouping.contours.absorbing import absorb
from grouping.contours.curves import Curves, unroll
from grouping.contours.fragments import Fragments
from grouping.contours.junctions import carried_to_junctions
from grouping.contours.model import as_model
from grouping.contours.outline import NO_FRAME, Frame, Outlines, draw_outlines, respaced
from grouping.contours.passes import (
    DEFAULT_MIN_SALIENCY,
    Grouper,
    LayerSolver,
    Progress,
    before_pass,
    begin,
    run_pass,
    taking_part,
)
from grouping.contours.result import Contour, Grouping
from grouping.contours.sources import Source, edgel_scale, from_edgels, from_picture
from grouping.contours.topology import cut_by_frame
from grouping.edges.edgels import Edgels
from grouping.edges.noise import banding
from grouping.edges.points import Points, enlarged
from grouping.edges.scale import choose_scale, working_mask, working_pixels

_MARKING = 0.11  # the saliency below which a curve is hardly an outline, and its own clarity says more
_HALF_CLEAR = 200.0  # levels of mean contrast times the root of the points
_STUB = 8  # points; a shorter open curve is a scrap of some junction, however sure
_AJAR, _AJAR_SHARE = 14.0, 0.01  # px, and of its points; a curve whose ends are that near is closed
_FEWEST_POINTS = 3
_LEAST_BELIEF = 0.01  # below it a curve is ground, even with no cut
_BLURS = {"edges": None, "lines": 1.0, "edge-map": 1.0}  # px; a step edge measures its own
_FINEST_SPACING = 1 / 64  # working px between points, so that edgels in huge units cannot fill the memory


class _Grouped(NamedTuple):
    """All that is still needed when the passes are over. The rest is freed before the result is made."""

    points: Points
    fragments: Fragments
    curves: Curves
    saliency: Floats
    history: tuple[Ints, ...]

    def labels(self) -> Ints:
        return _edgel_labels(self.points, self.fragments, self.curves, np.arange(self.curves.total))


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
    solver: LayerSolver | None = None,
) -> Grouping:
    """The grouping behind `group_contours`, which checks the options and documents them.

    A `solver` stands in for the CLM, to measure what that adds.
    """
    groupers = as_model(model).groupers
    least = DEFAULT_MIN_SALIENCY if min_saliency is None else min_saliency
    solver = solver or LayerSolver(np.random.default_rng(rng), record)

    def group(found: Source) -> _Grouped:
        progress, history = _run_passes(found, groupers[found.kind], least, solver)
        return _Grouped(found.points, found.evidence.fragments, *_most_salient(progress, least), history)

    if isinstance(source, Edgels):
        scale = scale or edgel_scale(source)
        origin = np.floor(np.median(source.xy, axis=0) / scale) * scale if len(source) else np.zeros(2)
        return _of_edgels(group(from_edgels(source, origin, scale)), source, origin, scale)
    scale = scale or choose_scale(source.pixels, strokes=mode != "edges")
    mask = None if mask is None else working_mask(mask, scale)
    pixels = working_pixels(source.pixels, scale)
    return _of_picture(
        group(from_picture(pixels, mode, mask, banding(source))), pixels, mode, source.shape, scale
    )


def _run_passes(
    found: Source, grouper: Grouper, least: float, solver: LayerSolver
) -> tuple[Progress, tuple[Ints, ...]]:
    """Run the passes that contours of the `least` saliency need. Also returns what the solver recorded."""
    progress, history = begin(found.evidence, grouper.fragment_network), []
    for step in grouper.passes:
        if step.rules.faint and least >= DEFAULT_MIN_SALIENCY:
            continue
        before = progress = before_pass(progress, grouper.fragment_network, step.rules)
        chosen = taking_part(before, step.rules)
        if chosen.any():
            progress = run_pass(before, chosen, step, solver)
            history += [_recorded(found, before, chosen, layers) for layers in solver.steps]
    return progress, tuple(history)


def _most_salient(progress: Progress, least: float) -> tuple[Curves, Floats]:
    """The curves of at least this saliency, most salient first, and their saliencies."""
    curves, saliency, fragments = progress.curves, progress.saliency, progress.evidence.fragments
    sizes = curves.sizes
    saliency = np.where(curves.closed, saliency, saliency * np.minimum(sizes / _STUB, 1) ** 2)
    if least < _MARKING and progress.evidence.textures and not progress.evidence.strokes:
        # What is no object's outline may still be a marking, and those rank by how clear they are.
        contrast = fragments.contrasts()[curves.entries >> 1]
        clarity = np.add.reduceat(contrast, curves.starts[:-1]) / np.sqrt(sizes)
        saliency = np.where(saliency < _MARKING, _MARKING * clarity / (clarity + _HALF_CLEAR), saliency)
    kept = np.flatnonzero(
        (saliency >= least) & (sizes >= _FEWEST_POINTS) & (progress.belief >= _LEAST_BELIEF)
    )
    kept = kept[np.argsort(-saliency[kept], kind="stable")]
    curves = curves.taken(kept)
    nearly = curves.openings(fragments) < np.minimum(_AJAR_SHARE * sizes[kept], _AJAR)
    return curves._replace(closed=curves.closed | nearly), saliency[kept]


def _recorded(found: Source, before: Progress, chosen: Bools, layers: Ints) -> Ints:
    """Each edgel's layer at one step of a pass. A salient curve that sits it out keeps its own layer."""
    own = len(layers) + layers.max(initial=0) + 1 + np.arange(len(chosen))
    every = np.where(before.saliency >= DEFAULT_MIN_SALIENCY, own, -1)
    every[chosen] = layers
    return _edgel_labels(
        found.points, found.evidence.fragments, before.curves, _lasting_names(before.curves, every)
    )


def _lasting_names(agents: Curves, layers: Ints) -> Ints:
    """Name each layer after its lowest fragment, so that it keeps its number from one pass to the next."""
    names = np.full(layers.max(initial=0) + 2, np.iinfo(np.int32).max)
    np.minimum.at(names, agents.per_member(layers), agents.entries >> 1)
    return np.where(layers < 0, -1, names[layers])


def _edgel_labels(points: Points, fragments: Fragments, curves: Curves, names: Ints) -> Ints:
    """For each edgel the name of its curve, or -1."""
    labels = np.full(len(points.xy), -1, np.int32)
    labels[fragments.source.take(unroll(fragments, curves, 0, curves.total).point)] = names.repeat(
        curves.sizes
    )
    return labels


def _of_edgels(grouped: _Grouped, edgels: Edgels, origin: Floats, scale: float) -> Grouping:
    points, fragments, curves, saliency, history = grouped
    labels, kept = absorb(points, grouped.labels(), draw_outlines(fragments, curves, 0.0, NO_FRAME))
    curves = curves.taken(kept)
    outlines = draw_outlines(fragments, curves, 0.0, NO_FRAME)
    if scale > 1:
        outlines = respaced(outlines, curves.closed, max(1 / scale, _FINEST_SPACING))
    outlines = outlines._replace(xy=outlines.xy * scale + origin)
    contours = _contours(outlines, curves.closed, saliency[kept], np.zeros_like(curves.closed), False)
    return Grouping(edgels, labels, contours, None, history, scale)


def _of_picture(
    grouped: _Grouped, pixels: Bytes, mode: str, shape: tuple[int, int], scale: float
) -> Grouping:
    points, fragments, curves, saliency, history = grouped

    def trace() -> list[Contour]:
        """In the picture's own pixels, reaching the centres of those at its border."""
        corners = enlarged(np.array([0.0, 0.0, shape[1] - 1, shape[0] - 1]), 1 / scale)
        outlines = draw_outlines(fragments, curves, _BLURS[mode], Frame(*corners.tolist()))
        if mode == "lines":
            outlines = carried_to_junctions(outlines, curves.closed, np.atleast_3d(pixels))
        if scale != 1:
            outlines = respaced(outlines, curves.closed, 1 / scale)
            outlines = outlines._replace(xy=enlarged(outlines.xy, scale), width=outlines.width * scale)
        cut = cut_by_frame(outlines, curves.closed, shape, scale)
        return _contours(outlines, curves.closed, saliency, cut, mode == "lines")

    def label() -> tuple[Edgels, Ints]:
        return points.to_edgels(scale), grouped.labels()

    contours, labelled = side_by_side(len(points.xy), trace, label)
    edgels, labels = labelled
    return Grouping(edgels, labels, contours, shape, history, scale)


def _contours(outlines: Outlines, closed: Bools, saliency: Floats, cut: Bools, widths: bool) -> list[Contour]:
    xy, width, bridged, starts = outlines
    parts = map(slice, starts[:-1].tolist(), starts[1:].tolist())
    return [
        Contour(xy[part], is_closed, value, bridged[part], width[part] if widths else None, None, is_cut)
        for part, is_closed, value, is_cut in zip(
            parts, closed.tolist(), saliency.tolist(), cut.tolist(), strict=True
        )
    ]
