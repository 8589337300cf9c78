"""The CLM paper's contour grouping (its Figure 3, left), by section 5's agent algorithm."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from grouping._typing import Floats
from grouping.edges.edgels import Edgels
from scripts.crossing_circles import SIDE, crossing_circles, group_circles

PAPER_METHODS: tuple[Any, ...] = ("synchronous", "asynchronous", "agent")

COLOURS = np.array([(0, 114, 178), (213, 94, 0), (0, 158, 115), (204, 121, 167), (205, 205, 205)]) / 255
SHOWN_STEPS = (11, 15, -1)  # of the agents' history: as the layers part, before clutter decides, at rest
STROKE = 6.5  # px
DPI = 90


def draw_clm_figure(folder: Path) -> Path:
    """The input, two moments of the run, its result, and the energy of three methods."""
    edgels, _ = crossing_circles(seed=0)
    runs = {method: group_circles(edgels, method=method, record=True) for method in PAPER_METHODS}
    state = runs["agent"]
    assert state.history is not None and state.history.activity is not None
    figure = Figure(figsize=(10, 5.2), layout="constrained")
    panels = figure.subplot_mosaic([[0, 1, 2, 3], ["energy"] * 4], height_ratios=[3, 2])
    _draw_edgels(panels[0], edgels, np.zeros((len(edgels), 3)), "Edgels (x, y, θ)")
    for panel, step in enumerate(SHOWN_STEPS, start=1):
        x = state.history.activity[step]
        title = "At rest" if step == -1 else f"After {state.history.sweeps[step]} sweeps"
        _draw_edgels(panels[panel], edgels, x / x.sum(axis=1, keepdims=True) @ COLOURS, title)
    for method, run in runs.items():
        assert run.history is not None
        progress = run.history.sweeps / run.sweeps
        panels["energy"].plot(progress, run.history.energy, label=f"{method}, {run.sweeps:,} sweeps")
    panels["energy"].set(xlabel="share of the run", ylabel="energy", xlim=(0, 1))
    panels["energy"].legend(frameon=False)
    path = folder / "clm_agents.png"
    figure.savefig(path, dpi=DPI)
    return path


def _draw_edgels(axes: Axes, edgels: Edgels, colours: Floats, title: str) -> None:
    half = STROKE / 2 * np.c_[np.cos(edgels.theta), np.sin(edgels.theta)]
    strokes = np.stack([edgels.xy - half, edgels.xy + half], axis=1)
    axes.add_collection(LineCollection(strokes, colors=colours.clip(0, 1), linewidths=2))
    axes.set(title=title, xlim=(0, SIDE), ylim=(SIDE, 0), aspect="equal", xticks=[], yticks=[])
