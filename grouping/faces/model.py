"""A trained locator, and its file."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np

from grouping._typing import Array, FilePath
from grouping.errors import InputError
from grouping.faces.atlas import PLANES, REACH
from grouping.faces.cascade import WHOLE, Cascade
from grouping.faces.ferns import BITS, Ferns
from grouping.faces.layers import Layer
from grouping.faces.patches import FEATURES
from grouping.faces.pose import Complexes
from grouping.io.stored import Layout, load_arrays, save_arrays, shipped_model

_KIND, _FORMAT = "locator", 1
_SPANS = (0.05, 20)  # window radii; a shape or a patch outside this is no model of ours
_LARGEST = 1e4  # no scale or bias comes near this, and below it no sum overflows


def _fern_layout(name: str) -> Layout:
    sizes = name, f"{name} ferns"
    return {
        f"{name}_probes": (np.int8, (*sizes, 2 * BITS, 3)),
        f"{name}_votes": (np.int8, (*sizes, 2**BITS)),
        f"{name}_floors": (np.int16, (name,)),
    }


def _layer_layout(name: str, inputs: int | str, outputs: str) -> Layout:
    return {
        f"{name}_weights": (np.int8, ("steps", outputs, inputs)),
        f"{name}_scales": (np.float32, ("steps", inputs)),
        f"{name}_biases": (np.float32, ("steps", outputs)),
    }


_LAYOUT: Layout = {
    "names": (str, ("points",)),
    "shape": (np.float64, ("points", 2)),
    "angles": (np.float64, (2,)),
    "min_eye_distance": (np.float64, ()),
    "prior_odds": (np.float64, ()),
    **_fern_layout("gate"),
    **_fern_layout("juries"),
    "anchor": (np.int64, ("steps",)),
    "reach": (np.float64, ("steps",)),
    "floor": (np.float64, ("steps",)),
    "weight": (np.float64, ("steps",)),
    **_layer_layout("first", FEATURES, "wide"),
    **_layer_layout("second", "wide", "narrow"),
    **_layer_layout("last", "narrow", "answers"),
}


@dataclass(frozen=True, repr=False, eq=False)
class Locator:
    """A model for `locate_faces` and `Tracker`, made by `train_locator` or read by `Locator.load`.

    Attributes
    ----------
    names : tuple of str
        The points that it places.
    angles : (float, float)
        The tilts that are searched by default, in degrees.
    min_eye_distance : float
        The smallest size that is searched by default, in pixels: the distance between the eyes or, in
        a model without eyes, between its two farthest points.
    """

    names: tuple[str, ...]
    shape: Complexes  # (points,) the mean shape, in window radii
    angles: tuple[float, float]
    min_eye_distance: float
    gate: Ferns
    juries: Ferns
    cascade: Cascade
    prior_odds: float  # added to the cascade's log odds, which take object and clutter as equally common

    @property
    def point_names(self) -> tuple[str, ...]:
        """The keys of `Face.points`: `names`, and "mouth" if only the mouth's corners are among them."""
        derived = "mouth" not in self.names and {"mouth_left", "mouth_right"} <= set(self.names)
        return (*self.names, "mouth") if derived else self.names

    @cached_property
    def eye_distance(self) -> float:
        return eye_distance(self.names, self.shape)

    def save(self, path: FilePath) -> None:
        """Write the model as an ``.npz`` file."""
        arrays: dict[str, Any] = {
            "names": self.names,
            "shape": self.shape.view(np.float64).reshape(-1, 2),
            "angles": np.array(self.angles, np.float64),
            "min_eye_distance": float(self.min_eye_distance),
            "prior_odds": float(self.prior_odds),
        }
        for name, part in {"gate": self.gate, "juries": self.juries, **self.cascade._asdict()}.items():
            if isinstance(part, Ferns | Layer):
                arrays |= {f"{name}_{field}": values for field, values in part._asdict().items()}
            else:
                arrays[name] = part
        save_arrays(path, _KIND, _FORMAT, arrays)

    @classmethod
    def load(cls, path: FilePath) -> "Locator":
        """Read a model that `save` wrote. A damaged or foreign file raises `InputError`."""
        arrays = load_arrays(path, _KIND, _FORMAT, _LAYOUT)
        if not (_sound_outline(arrays) and _sound_ferns(arrays) and _sound_steps(arrays)):
            raise InputError(f"{path}: damaged {_KIND}: its arrays do not fit together")

        def part(kind: Any, name: str) -> Any:
            return kind(*(arrays[f"{name}_{field}"] for field in kind._fields))

        settings: dict[str, Any] = {name: arrays[name] for name in ("anchor", "reach", "floor", "weight")}
        layers = {name: part(Layer, name) for name in ("first", "second", "last")}
        return cls(
            names=tuple(arrays["names"].tolist()),
            shape=arrays["shape"].view(np.complex128)[:, 0],
            angles=tuple(arrays["angles"].tolist()),
            min_eye_distance=arrays["min_eye_distance"].item(),
            gate=part(Ferns, "gate"),
            juries=part(Ferns, "juries"),
            cascade=Cascade(**settings | layers),
            prior_odds=arrays["prior_odds"].item(),
        )

    @staticmethod
    @cache
    def shipped() -> "Locator":
        """The model for faces."""
        return Locator.load(shipped_model("faces.npz"))

    def __repr__(self) -> str:
        return f"Locator({', '.join(self.names)})"


def eye_distance(names: tuple[str, ...], shape: Complexes) -> float:
    """In window radii, the distance between the eyes or, without eyes, between the farthest points."""
    eyes = [point for name, point in zip(names, shape, strict=True) if name in ("left_eye", "right_eye")]
    points = np.array(eyes) if len(eyes) == 2 else shape
    return float(np.abs(points - points[:, None]).max())


def as_locator(model: Any) -> Locator:
    """The locator that a caller's `model` option stands for."""
    if model is None:
        return Locator.shipped()
    if isinstance(model, str) or hasattr(model, "__fspath__"):
        return Locator.load(model)
    if not isinstance(model, Locator):
        raise InputError(f"model must be a Locator or the path of one, not {type(model).__name__}")
    return model


def _sound_outline(arrays: dict[str, Array]) -> bool:
    names, shape = tuple(arrays["names"].tolist()), arrays["shape"]
    return (
        len(set(names)) == len(names) >= 2
        and np.abs(shape).max() <= _SPANS[1]
        and eye_distance(names, shape.view(np.complex128)[:, 0]) >= _SPANS[0]
    )


def _sound_ferns(arrays: dict[str, Array]) -> bool:
    def sound(probes: Array) -> bool:
        plane, x, y = probes.reshape(-1, 3).T.astype(np.int64)
        return plane.size > 0 and bool(((plane >= 0) & (plane < PLANES) & (x * x + y * y <= REACH**2)).all())

    return sound(arrays["gate_probes"]) and sound(arrays["juries_probes"])


def _sound_steps(arrays: dict[str, Array]) -> bool:
    points, anchor, reach = len(arrays["names"]), arrays["anchor"], arrays["reach"]
    return (
        len(anchor) > 0
        and bool(((anchor >= WHOLE) & (anchor < points) & (reach >= _SPANS[0]) & (reach <= _SPANS[1])).all())
        and np.abs(arrays["weight"]).max() <= 1
        and all(
            np.abs(arrays[key]).max(initial=0) <= _LARGEST for key in _LAYOUT if _LAYOUT[key][0] is np.float32
        )
        and arrays["last_biases"].shape[1] == 1 + 2 * points
    )
