"""Draw the SDS paper's Figures 2 and 3, and the CLM paper's contour grouping.

    python -m scripts.paper_figures [FOLDER] [--only sds|clm]

Figure 3 is simulated at the paper's size. The exit status is 1 if it does not bear out the theory.
"""

import argparse
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from grouping import sds
from grouping._threads import map_threads
from grouping._typing import Floats

AGENTS, ITERATIONS = 10_000, 5_000
BETAS = np.arange(100) / 100
INSET_BETA = 0.8
BELOW, ABOVE = -0.01, 0.01  # the paper's distances from alpha_min
WELL_ABOVE, STEADY_ERROR = 0.05, 0.01  # this far above, the steady size must be this near to theory
COLOURS = {BELOW: "#d55e00", ABOVE: "#0072b2", WELL_ABOVE: "#009e73"}
DPI = 90


class Runs(NamedTuple):
    """A simulation for each of BETAS, at one distance from alpha_min."""

    margin: float
    theory: Floats  # (betas,) steady sizes
    sizes: Floats  # (betas, iterations)

    @property
    def label(self) -> str:
        return rf"$\alpha = \alpha_\mathrm{{min}} {self.margin:+}$"


def simulate_runs(margin: float) -> Runs:
    alphas = np.minimum(sds.alpha_min(BETAS) + margin, 1)  # a score cannot pass 1

    def simulate(index: int) -> Floats:
        return sds.simulate(alphas[index], BETAS[index], AGENTS, ITERATIONS, rng=index)

    return Runs(margin, sds.steady_size(alphas, BETAS), np.array(map_threads(simulate, range(len(BETAS)))))


def check_runs(below: Runs, above: Runs, well_above: Runs) -> bool:
    """Print how the runs compare with the theory, and say whether they agree."""
    gone, alive = below.sizes[:, -1] == 0, above.sizes[:, -1] > 0
    errors = abs(well_above.sizes[:, ITERATIONS // 2 :].mean(axis=1) - well_above.theory)
    worst = errors[sds.alpha_min(BETAS) + WELL_ABOVE <= 1].max()
    print(f"alpha_min {BELOW:+}: the cluster is gone for {gone.sum()} of {len(BETAS)} betas")
    print(f"alpha_min {ABOVE:+}: the cluster is alive for {alive.sum()} of {len(BETAS)} betas")
    print(f"alpha_min {WELL_ABOVE:+}: the mean size in the second half is within {worst:.4f} of theory")
    return bool(gone.all() and alive.all() and worst <= STEADY_ERROR)


def draw_map(axes: Axes, alpha: float, beta: float, start: float, colour: str) -> None:
    """Eq. (3), and the staircase that a cluster climbs or descends on it."""
    sizes = np.linspace(0, alpha)
    axes.plot([0, 1], [0, 1], color="grey", linewidth=0.8)
    axes.plot(sizes, sds.next_size(sizes, alpha, beta), color=colour, linewidth=2)
    visited = [start]
    for _ in range(30):
        visited.append(sds.next_size(visited[-1], alpha, beta))
    corners = np.repeat(visited, 2)
    axes.plot(corners[:-1], corners[1:], color="black", linewidth=0.8)
    axes.plot(start, start, "o", color="black", markerfacecolor="white", label="start")
    steady = sds.steady_size(alpha, beta)
    axes.plot(steady, steady, "o", color="black", clip_on=False, label="attractor")
    title = rf"$\alpha$ = {alpha}, $\beta$ = {beta}, $\alpha_\mathrm{{min}}$ = {sds.alpha_min(beta):.2f}"
    axes.set(title=title, xlabel=r"$\bar c_i$", xlim=(0, 1), ylim=(0, 1), aspect="equal")


def draw_figure_2(path: Path) -> None:
    figure = Figure(figsize=(10, 3.6), layout="constrained")
    panels = figure.subplots(1, 3, sharey=True)
    draw_map(panels[0], 0.8, 0.2, 0.05, COLOURS[ABOVE])
    draw_map(panels[1], 0.45, 0.2, 0.45, COLOURS[BELOW])
    draw_map(panels[2], 0.8, 0.9, 0.8, COLOURS[BELOW])
    panels[0].set_ylabel(r"$\bar c_{i+1}$")
    panels[0].legend(loc="upper left", frameon=False)
    figure.savefig(path, dpi=DPI)


def draw_figure_3(path: Path, below: Runs, above: Runs, well_above: Runs) -> None:
    figure = Figure(figsize=(10, 4.6), layout="constrained")
    panels = figure.subplot_mosaic([["all", "above"], ["all", "below"]], width_ratios=[2, 1])
    for runs in (well_above, above, below):
        panels["all"].plot(BETAS, runs.sizes[:, -1], ".", color=COLOURS[runs.margin], label=runs.label)
        panels["all"].plot(BETAS, runs.theory, color="black", linewidth=0.7, zorder=1)
    panels["all"].plot([], [], color="black", linewidth=0.7, label="theory")
    panels["all"].set(
        xlabel=r"background noise $\beta$", ylabel=f"cluster size after {ITERATIONS:,} iterations"
    )
    panels["all"].legend(frameon=False)
    inset = BETAS.tolist().index(INSET_BETA)
    for panel, runs in ((panels["above"], above), (panels["below"], below)):
        panel.plot(runs.sizes[inset], color=COLOURS[runs.margin], linewidth=0.7)
        panel.set(title=rf"$\beta$ = {INSET_BETA}, {runs.label}", xlabel="iteration", ylabel="cluster size")
        panel.set_ylim(0, 1)
    figure.savefig(path, dpi=DPI)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, nargs="?", default=Path("docs/figures"))
    parser.add_argument("--only", choices=["sds", "clm"], help="draw one paper's figures")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    if options.only != "sds":
        from scripts.clm_figure import draw_clm_figure

        draw_clm_figure(options.folder)
    if options.only != "clm":
        runs = [simulate_runs(margin) for margin in (BELOW, ABOVE, WELL_ABOVE)]
        draw_figure_2(options.folder / "sds_map.png")
        draw_figure_3(options.folder / "sds_threshold.png", *runs)
        if not check_runs(*runs):
            raise SystemExit("Figure 3 does not reproduce")


if __name__ == "__main__":
    main()
