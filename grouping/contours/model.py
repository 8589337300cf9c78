"""The learned compatibility, and its file."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from os import PathLike
from typing import Any

import numpy as np

from grouping._typing import Array, FilePath, Floats
from grouping.contours.appearance import PICTURE_TRAITS, SHAPE_TRAITS, SPARSE_TRAITS
from grouping.contours.candidates import Search
from grouping.contours.context import CONTEXT_TERMS
from grouping.contours.links import PICTURE_TERMS, SHAPE_TERMS, SPARSE_TERMS
from grouping.contours.network import HIDDEN, SUMMARY, Network
from grouping.contours.passes import Grouper, Pass, Rules
from grouping.contours.sources import DENSE, EDGES, KINDS, LINES, SPARSE
from grouping.contours.standing import CURVE_TRAITS
from grouping.errors import InputError
from grouping.io.stored import load_arrays, save_arrays, shipped_model

SHIPPED_MODELS = ("photos", "generated")  # the first is the default

_KIND, _FORMAT = "contour model", 1
# The columns of a stored pass, each with its least and greatest value.
_SEARCH_LIMITS = {
    "least": (1, 1000),
    "growth": (0, 100),
    "most": (1, 1000),
    "partners": (1, 32),
    "spread": (1, 1000),
}
_RULE_LIMITS = {
    "belief": (0, 1),
    "ground": (0, 1),
    "threshold": (-20, 20),
    "worth": (0, 1000),
    "caution": (-20, 20),
    "corner": (-20, 20),
    "gap": (0, 1),
    "turn": (-20, 20),
    "faint": (0, 1),
}
_PASS_LIMITS = _SEARCH_LIMITS | _RULE_LIMITS | {"link_networks": (1, 16)}
# How many features of a fragment, and of a link, each kind of evidence has.
_INPUTS = {
    EDGES: (PICTURE_TRAITS, PICTURE_TERMS),
    LINES: (PICTURE_TRAITS, PICTURE_TERMS),
    DENSE: (SHAPE_TRAITS, SHAPE_TERMS),
    SPARSE: (SPARSE_TRAITS, SPARSE_TERMS),
}
_MOST_PASSES = 16
_LARGEST_WEIGHT = 1e4  # keeps every sum finite


@dataclass(frozen=True, eq=False, repr=False)
class ContourModel:
    """The networks that say which edgels lie on contours, and which belong together.

    Make one with `fit_contour_model` or `ContourModel.load`, and pass it to `group_contours` as `model`.
    """

    groupers: Mapping[str, Grouper]  # for each of `KINDS`

    @staticmethod
    def load(name_or_path: FilePath) -> "ContourModel":
        """A shipped model, "photos" or "generated", or one that was saved."""
        return _shipped(str(name_or_path)) if name_or_path in SHIPPED_MODELS else _read(name_or_path)

    def save(self, path: FilePath) -> None:
        """Write an ``.npz`` file that holds only numbers."""
        arrays: dict[str, Any] = {}
        for kind, grouper in self.groupers.items():
            passes = [(*step.search, *step.rules, len(step.link_networks)) for step in grouper.passes]
            arrays[f"{kind}_passes"] = np.array(passes, np.float64)
            arrays[f"{kind}_weights"] = np.concatenate([layer.ravel() for layer in _layers(grouper)])
        save_arrays(path, _KIND, _FORMAT, arrays)

    def to_dict(self) -> dict[str, Any]:
        """For each kind of input, the number of passes and of weights."""
        return {
            kind: {"passes": len(grouper.passes), "weights": sum(layer.size for layer in _layers(grouper))}
            for kind, grouper in self.groupers.items()
        }

    def __repr__(self) -> str:
        return f"ContourModel({sum(kind['weights'] for kind in self.to_dict().values())} weights)"


def as_model(model: Any) -> ContourModel:
    if isinstance(model, ContourModel):
        return model
    if model is not None and not isinstance(model, str | PathLike):
        raise InputError(
            f"model must be {' or '.join(SHIPPED_MODELS)}, a path or a ContourModel, not {model!r}"
        )
    return ContourModel.load(SHIPPED_MODELS[0] if model is None else model)


def _layers(grouper: Grouper) -> Iterator[Floats]:
    yield from grouper.fragment_network
    for step in grouper.passes:
        for network in (*step.link_networks, step.curve_network):
            yield from network


@cache
def _shipped(name: str) -> ContourModel:
    return _read(shipped_model(f"contours-{name}.npz"))


def _read(path: FilePath) -> ContourModel:
    layout: dict[str, Any] = {}
    for kind in KINDS:
        layout[f"{kind}_passes"] = np.float64, (f"{kind} passes", len(_PASS_LIMITS))
        layout[f"{kind}_weights"] = np.float32, (f"{kind} weights",)
    arrays = load_arrays(path, _KIND, _FORMAT, layout)
    try:
        return ContourModel({kind: _unpack(kind, arrays) for kind in KINDS})
    except ValueError as error:
        raise InputError(f"{path}: damaged {_KIND}: its settings and weights do not fit together") from error


def _unpack(kind: str, arrays: Mapping[str, Array]) -> Grouper:
    """Raises ValueError unless every setting is in range and the weights are used up exactly."""
    table, weights = arrays[f"{kind}_passes"], arrays[f"{kind}_weights"]
    low, high = np.array(list(_PASS_LIMITS.values())).T
    if not 0 < len(table) <= _MOST_PASSES or (table < low).any() or (table > high).any():
        raise ValueError
    if np.abs(weights).max() > _LARGEST_WEIGHT:
        raise ValueError

    def network(inputs: int, outputs: int) -> Network:
        nonlocal weights
        layers = []
        for rows, columns in ((inputs + 1, HIDDEN), (HIDDEN + 1, SUMMARY), (SUMMARY + 1, outputs)):
            layer, weights = np.split(weights, [rows * columns])
            layers.append(layer.reshape(rows, columns))
        return Network(*layers)

    traits, terms = _INPUTS[kind]
    fragment_network, passes = network(traits, 1), []
    for least, growth, most, partners, spread, *rules, rounds in table.tolist():
        search = Search(least, growth, most, int(partners), spread)
        links = tuple(network(CONTEXT_TERMS if later else terms, 1) for later in range(int(rounds)))
        passes.append(Pass(search, Rules(*rules), links, network(CURVE_TRAITS, 2)))
    if len(weights):
        raise ValueError
    return Grouper(fragment_network, tuple(passes))
