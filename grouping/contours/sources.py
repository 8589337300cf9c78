"""From each kind of input to the evidence that the grouping reads."""

from typing import NamedTuple

import numpy as np

from grouping._sharing import side_by_side
from grouping._typing import Bools, Bytes, Floats, Ints
from grouping.contours.appearance import Evidence, texture_pyramid
from grouping.contours.fragments import Floor, Fragments, in_cell_order, split_into_fragments
from grouping.contours.votes import cast_votes
from grouping.edges.edgels import Edgels
from grouping.edges.lines import find_centres
from grouping.edges.points import Points
from grouping.edges.steps import find_steps
from grouping.errors import InputError

# The kinds of evidence, each with its own learned compatibility. The last two have no picture.
EDGES, LINES, DENSE, SPARSE = KINDS = ("edges", "lines", "dense", "sparse")

MODES = ("edges", "lines", "edge-map")

_EDGE_FLOOR = Floor(4, 36.0)
_LINE_FLOOR = Floor(3, 20.0)
_DENSE_FLOOR = Floor(3, 0.0)
_NO_FLOOR = Floor(1, 0.0)
_NOISE_CHAIN = 3.0  # times the faintest step: a floor's contrast that chains of pure noise stay under
_NO_PIXELS = np.zeros((1, 1, 1), np.uint8)

_TOP = 0.99  # the quantile of strengths that counts as full, so that a few outliers do not set the unit
_PROBES = 48  # edgels whose nearest neighbours tell the spacing of all
_USUAL_SPACINGS = (0.7, 11.0)  # px between nearest neighbours that the models have seen
_DENSE_SPACING, _SPARSE_SPACING = 1.05, 6.0  # px; what other spacings are scaled to
_FARTHEST = 1e8  # working px from the middle; keeps the numbers of cells within 64 bits
_DENSE_SHARE = 0.5  # of the edgels must be in chains
_IN_LINE = 0.9  # cosine between a tangent and the way to a neighbour on the same curve


class Source(NamedTuple):
    kind: str
    points: Points  # all the edgels, which `evidence.fragments.source` indexes
    evidence: Evidence


def check_mode(mode: str) -> None:
    if mode not in MODES:
        raise InputError(f"mode must be one of {', '.join(MODES)}, not {mode!r}")


def from_picture(pixels: Bytes, mode: str, mask: Bools | None = None, false_step: float = 0.0) -> Source:
    """`mode` is "edges", "lines" or "edge-map". Edgels outside the mask are dropped."""
    height, width = pixels.shape[:2]
    points, pixel, cells, faintest = find_steps(pixels, false_step)
    if mode != "edges":
        points = find_centres(pixels, points)
    if mask is not None:
        x, y = np.rint(points.xy).astype(np.int64).T
        inside = np.flatnonzero(mask[y.clip(0, height - 1), x.clip(0, width - 1)])
        points, pixel = points.taken(inside), pixel[inside] if mode == "edges" else pixel
    extent = float(width), float(height)
    if mode == "edge-map":
        fragments = _scattered_fragments(_bare(points), _DENSE_FLOOR)
        return Source(DENSE, points, Evidence(fragments, _NO_PIXELS, (), False, extent))

    def split() -> Fragments:
        if mode == "edges":
            floor = _EDGE_FLOOR._replace(contrast=max(_EDGE_FLOOR.contrast, _NOISE_CHAIN * faintest))
            return split_into_fragments(points, pixel, width + 1, floor)
        return _scattered_fragments(points, _LINE_FLOOR)

    fragments, textures = side_by_side(len(pixel), split, lambda: texture_pyramid(cells))
    evidence = Evidence(fragments, pixels.reshape(height, width, -1), textures, mode == "lines", extent)
    return Source(mode, points, evidence)


def from_edgels(edgels: Edgels, origin: Floats, scale: float) -> Source:
    """The caller's edgels, moved and scaled. They are dense if most of them form chains."""
    tangent = np.column_stack([np.cos(edgels.theta), np.sin(edgels.theta)])
    strength = edgels.strength / (edgels.strength.max(initial=0) or 1.0)
    columns = (((edgels.xy - origin) / scale).clip(-_FARTHEST, _FARTHEST), tangent, strength, strength)
    points = _bare(Points(*(values.astype(np.float32) for values in columns)))
    kind, fragments, votes = DENSE, _scattered_fragments(points, _DENSE_FLOOR), None
    if len(fragments.source) < _DENSE_SHARE * len(edgels):
        kind, (fragments, votes) = SPARSE, cast_votes(_scattered_fragments(points, _NO_FLOOR))
    width, height = np.ptp(points.xy, axis=0).tolist() if len(edgels) else (0.0, 0.0)
    return Source(kind, points, Evidence(fragments, _NO_PIXELS, (), False, (width, height), votes))


def edgel_scale(edgels: Edgels) -> float:
    """1, unless the edgels lie much nearer or farther apart than those in pictures do."""
    places = edgels.xy @ [1, 1j]
    spacings, aligned = [], []
    for probe in range(0, len(places), len(places) // _PROBES + 1):
        offsets = places - places[probe]
        squares = np.where(offsets == 0, np.inf, offsets.real**2 + offsets.imag**2)
        if nearest := offsets[squares.argmin()]:
            spacings.append(abs(nearest))
            aligned.append(abs(np.cos(np.angle(nearest) - edgels.theta[probe])) > _IN_LINE)
    spacing = float(np.median(spacings or [1]))
    if _USUAL_SPACINGS[0] <= spacing <= _USUAL_SPACINGS[1]:
        return 1.0
    sampled_finely = spacing < 1 and np.mean(aligned) > _IN_LINE
    return spacing / (_DENSE_SPACING if sampled_finely else _SPARSE_SPACING)


def _bare(points: Points) -> Points:
    """Without widths, and with strengths whose `_TOP` is 255, whatever their unit."""
    top = np.quantile(points.strength, _TOP) if len(points.xy) else 0
    ones = np.ones_like(points.strength)
    return points._replace(
        strength=255 * np.minimum(points.strength / top, 1) if top else 255 * ones, width=ones
    )


def _scattered_fragments(points: Points, floor: Floor) -> Fragments:
    order, cell, stride = in_cell_order(points)
    fragments = split_into_fragments(points.taken(order), cell, stride, floor)
    source: Ints = order[fragments.source].astype(np.int32)
    return fragments._replace(source=source)
