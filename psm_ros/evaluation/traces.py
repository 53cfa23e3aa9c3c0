"""Plots of predicted against actual readings."""

import numpy as np
from matplotlib.figure import Figure

from psm_ros.core.episode import Floats
from psm_ros.models.monitor.intervals import NINETY_PERCENT


def plot_traces(
    labels: list[str],
    times_s: Floats,
    actual: Floats,
    mean: Floats,
    std: Floats,
    mean_label: str = "predicted",
    time_unit: str = "s",
) -> Figure:
    """One panel for each column of the (steps, channels) arrays."""
    rows = (len(labels) + 1) // 2
    columns = min(len(labels), 2)
    figure = Figure(figsize=(12, 1 + 1.7 * rows), layout="constrained")
    lower = mean - NINETY_PERCENT * std
    upper = mean + NINETY_PERCENT * std
    for index, label in enumerate(labels):
        panel = figure.add_subplot(rows, columns, index + 1)
        panel.plot(times_s, actual[:, index], color="black", linewidth=1.6, label="actual")
        panel.plot(times_s, mean[:, index], color="tab:orange", linewidth=1.1, label=mean_label)
        band = lower[:, index], upper[:, index]
        panel.fill_between(
            times_s, *band, color="tab:orange", alpha=0.3, lw=0, label="90% interval"
        )
        low, high = np.nanquantile([*band, actual[:, index]], [0.005, 0.995])
        if 0 < 5 * (high - low) < np.ptp(panel.get_ylim()):  # a glitch would flatten the rest
            panel.set_ylim(1.5 * low - 0.5 * high, 1.5 * high - 0.5 * low)
        panel.set_title(label, loc="left", fontsize=10, parse_math=False)
        if index >= len(labels) - columns:
            panel.set_xlabel(f"time ({time_unit})")
    legend = figure.axes[0].get_legend_handles_labels()
    figure.legend(*legend, loc="outside lower center", ncols=3)
    return figure


def with_units(names: list[str], units: list[str]) -> list[str]:
    return [f"{name} ({unit})" if unit else name for name, unit in zip(names, units, strict=True)]
