"""Charts of a model's errors, intervals and beliefs, and of a policy's return."""

from textwrap import fill
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import StepPatch
from scipy.special import erf

from psm_ros.core.episode import Floats
from psm_ros.evaluation.advice import Range
from psm_ros.evaluation.drift import travelled
from psm_ros.evaluation.scores import WIDTHS, Scores

PATHS = {
    "truth": ("true pose", "black"),
    "model": ("model", "tab:orange"),
    "readings": ("the twist as it was read", "tab:blue"),
}
STYLES = {
    "model": {"label": "model", "color": "tab:orange", "marker": "o"},
    "linear": {"label": "linear", "color": "tab:blue", "marker": "s"},
    "hold": {"label": "hold last value", "color": "tab:gray", "marker": "^"},
}


class TimeAxis(NamedTuple):
    step: float
    unit: str

    @classmethod
    def of(cls, period_s: float) -> "TimeAxis":
        """In steps, if the period is not known."""
        return cls(period_s or 1.0, "s" if period_s else "steps")


def plot_errors(scores: Scores, time: TimeAxis) -> Figure:
    figure = Figure(figsize=(12, 3.6), layout="constrained")
    axes = figure.subplots()
    ahead = time.step * np.arange(1, len(scores.counts) + 1)
    for name, style in STYLES.items():
        axes.plot(ahead, scores.by_step(name).clip(1e-30), markersize=4, **style)  # type: ignore[arg-type]
    axes.set(xlabel=f"time ahead ({time.unit})", ylabel="squared error ÷ variance", yscale="log")
    axes.grid(alpha=0.3, which="both")
    axes.legend()
    return figure


def plot_calibration(scores: Scores, time: TimeAxis) -> Figure:
    figure = Figure(figsize=(12, 3.8), layout="constrained")
    curve, by_step = figure.subplots(1, 2)
    inside = 100 * scores.covered / scores.judged.clip(1)
    steps = len(scores.counts)
    curve.plot([0, 100], [0, 100], color="black", linestyle=":", label="ideal")
    for step in sorted({0, steps - 1}):
        label = f"{time.step * (step + 1):.3g} {time.unit} ahead"
        curve.plot(100 * erf(WIDTHS / np.sqrt(2)), inside[:, step], label=label)
    curve.set(xlabel="interval (%)", ylabel="readings inside (%)")
    curve.legend()
    ninety = inside[len(WIDTHS) // 2]
    by_step.axhspan(85, 95, color="tab:green", alpha=0.15, lw=0, label="well calibrated")
    by_step.plot(time.step * np.arange(1, steps + 1), ninety, "o-", color="tab:orange")
    by_step.set(xlabel=f"time ahead ({time.unit})", ylabel="inside the 90% interval (%)")
    by_step.set_ylim(min(70, ninety.min() - 3), 101)
    by_step.legend(loc="lower left")
    return figure


def plot_coverage(ranges: list[Range]) -> Figure:
    """How often each command and reading had each value, in training and in the scored data."""
    columns = min(len(ranges), 3)
    rows = -(-len(ranges) // columns)
    figure = Figure(figsize=(12, 0.7 + 1.9 * rows), layout="constrained")
    for index, found in enumerate(ranges):
        panel = figure.add_subplot(rows, columns, index + 1)
        edges = found.edges
        wider = np.r_[2 * edges[0] - edges[1], edges, 2 * edges[-1] - edges[-2]]
        panel.stairs(
            100 * found.trained, edges, fill=True, color="tab:blue", alpha=0.5, label="training"
        )
        panel.stairs(
            100 * found.scored, wider, color="black", label="scored; its end bins are all beyond"
        )
        place = panel.get_xaxis_transform()
        thin = StepPatch(
            found.thin * 1.0, edges, transform=place, color="tab:red", alpha=0.12, lw=0
        )
        panel.add_artist(thin).set_label("thin in training")
        panel.set_yscale("symlog", linthresh=2)
        panel.set_yticks([0, 1, 10, 100], ["0", "1", "10", "100"])
        title = f"{found.name} ({found.unit})" if found.unit else found.name
        panel.set_title(fill(title, 50), loc="left", fontsize=9, parse_math=False)
        panel.set_ylabel("" if index % columns else "steps (%)")
    legend = figure.axes[0].get_legend_handles_labels()
    figure.legend(*legend, loc="outside lower center", ncols=3)
    return figure


def plot_paths(paths: dict[str, Floats]) -> Figure:
    """Seen from above, and each one's distance from the truth."""
    figure = Figure(figsize=(12, 4.6), layout="constrained")
    plane, errors = figure.subplots(1, 2)
    truth = paths["truth"]
    distance = travelled(truth)
    for name, path in paths.items():
        label, color = PATHS[name]
        plane.plot(*path.T[:2], label=label, color=color, linewidth=1.3)
        if name != "truth":
            errors.plot(distance, np.linalg.norm(path - truth, axis=1), color=color)
    plane.plot(0, 0, "ko", label="start")
    plane.set(xlabel="x (m)", ylabel="y (m)")
    plane.set_aspect("equal", "datalim")
    errors.set(xlabel="distance travelled (m)", ylabel="error of the position (m)")
    errors.grid(alpha=0.3)
    figure.legend(loc="outside lower center", ncols=4)
    return figure


def plot_beliefs(times: Floats, beliefs: Floats, unit: str) -> Figure:
    """The beliefs' path on their first three principal components."""
    centred = np.pad(beliefs - beliefs.mean(0), ((0, 0), (0, 2)))
    path = centred @ np.linalg.eigh(centred.T @ centred)[1][:, :-4:-1]
    figure = Figure(figsize=(12, 4), layout="constrained")
    plane, over_time = figure.subplots(1, 2, width_ratios=[2, 3])
    plane.plot(*path.T[:2], color="lightgray", linewidth=0.7, zorder=0)
    figure.colorbar(plane.scatter(*path.T[:2], c=times, s=8), label=f"time ({unit})")
    plane.set(xlabel="component 1", ylabel="component 2")
    over_time.plot(times, path, linewidth=1, label=[f"component {k}" for k in (1, 2, 3)])
    over_time.set(xlabel=f"time ({unit})")
    over_time.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3, frameon=False)
    return figure


def plot_learning(title: str, curve: Floats) -> Figure:
    """`curve` has the steps, the seconds and the mean return of each batch."""
    figure = Figure(figsize=(8, 4), layout="constrained")
    axes = figure.subplots()
    axes.plot(curve[:, 0], curve[:, 2], color="tab:orange", marker=".", markersize=3)
    axes.set(xlabel="steps", ylabel="mean return while exploring")
    axes.set_title(title, parse_math=False)
    axes.grid(alpha=0.3)
    return figure
