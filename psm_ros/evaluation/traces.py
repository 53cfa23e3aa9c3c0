"""Plots of predicted against actual readings."""

from pathlib import Path

from matplotlib.figure import Figure

from psm_ros.core.atomic import staged
from psm_ros.core.episode import Floats

NINETY_PERCENT = 1.645  # standard deviations


def plot_traces(
    path: Path,
    title: str,
    labels: list[str],
    times_s: Floats,
    actual: Floats,
    mean: Floats,
    std: Floats,
) -> None:
    """One panel for each column of the (steps, channels) arrays."""
    figure = Figure(figsize=(12, 1 + 1.7 * -(-len(labels) // 2)), layout="constrained")
    panels = figure.subplots(-(-len(labels) // 2), 2, sharex=True, squeeze=False)
    for index, (panel, label) in enumerate(zip(panels.flat, labels, strict=False)):
        centre, half = mean[:, index], NINETY_PERCENT * std[:, index]
        panel.plot(times_s, actual[:, index], color="black", linewidth=1.6, label="actual")
        panel.plot(times_s, centre, color="tab:orange", linewidth=1.1, label="predicted")
        panel.fill_between(
            times_s,
            centre - half,
            centre + half,
            color="tab:orange",
            alpha=0.3,
            linewidth=0,
            label="90% interval",
        )
        panel.set_title(label, loc="left", fontsize=10, parse_math=False)
    for panel in panels[-1]:
        panel.set_xlabel("time (s)")
    figure.suptitle(title, parse_math=False)
    figure.legend(*panels[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    with staged(path) as scratch:
        figure.savefig(scratch, dpi=90)
