"""The belief at work: a load, a grip and a motor's heat as targets, which no sensor reads.

Usage: python benchmarks/hidden_state.py FIGURE.png
"""

import sys

import numpy as np
from harness import fit, header, row
from matplotlib.figure import Figure
from memory_systems import state_sets
from targets import estimates

from psm_ros.models.monitor.intervals import NINETY_PERCENT

HIDDEN = {"payload": "Load (kg)", "terrain": "Grip", "heat": "Heat"}  # each is the last state


def main(path: str) -> None:
    figure = Figure((9, 5.5), layout="constrained")
    panels = figure.subplots(len(HIDDEN), sharex=True)
    systems = {name: state_sets.SYSTEMS[name] for name in HIDDEN}
    header("Target", "RMS error ÷ its standard deviation", "Inside the 90% interval (%)")
    for panel, (name, _, train, test) in zip(
        panels, state_sets.state_sets(0, systems), strict=True
    ):
        model = fit([train[:2]], targets=[train.states[:, -1:]])
        mean, std = estimates(model, *test[:2])[:, state_sets.WARM_UP :, 0]
        truth = test.states[state_sets.WARM_UP :, -1]
        margin = NINETY_PERCENT * std
        inside = 100 * np.mean(abs(mean - truth) <= margin)
        row(HIDDEN[name], np.sqrt(np.mean((mean - truth) ** 2)) / truth.std(), round(inside))
        time_s = state_sets.DT * (state_sets.WARM_UP + np.arange(len(truth)))
        panel.fill_between(time_s, mean - margin, mean + margin, alpha=0.25, label="90% interval")
        panel.plot(time_s, mean, linewidth=1, label="estimate")
        panel.plot(time_s, truth, "k", linewidth=1, label="truth")
        panel.set_ylabel(HIDDEN[name])
    panel.set_xlabel("Time (s)")
    figure.legend(*panel.get_legend_handles_labels(), loc="outside upper center", ncols=3)
    figure.savefig(path, dpi=100)


if __name__ == "__main__":
    main(*sys.argv[1:])
