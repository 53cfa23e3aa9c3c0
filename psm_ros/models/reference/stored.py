"""The baselines that a model is scored beside, and a summary of its training data."""

from typing import NamedTuple

import numpy as np

from psm_ros.core.episode import Floats, Integers
from psm_ros.core.shapes import Shapes
from psm_ros.models.heads.arx.step import Linear
from psm_ros.models.monitor.intervals import Intervals

BINS = 20
MARGIN = 0.05  # of a range, within which a value still counts as inside it


class Baseline(NamedTuple):
    linear: Linear  # ARX on the signals of the model's `Units`
    spread: Floats  # each channel's standard deviation

    def check_shapes(self, shapes: Shapes) -> None:
        shapes.check("linear")
        shapes.vectors("observations", "spread")


class Reference(NamedTuple):
    motion_gain: Floats  # see `numerics.motion`, (d_o,)
    usual_motion: Floats  # each channel's mean part of it, (d_o,)
    shares: Floats  # of the steps in each bin of each reading and action, (d_o + d_a, BINS)
    half_data_error: Floats  # of a small model on half the data, over that on all of it, (1,)
    target_weights: Floats  # a linear estimate from the last steps, (lags·(d_o + d_a) + 1, d_t)

    def check_shapes(self, shapes: Shapes) -> None:
        channels = shapes["observations"] + shapes["actions"]
        shapes.vectors("observations", "motion_gain", "usual_motion")
        shapes.require(shares=(channels, BINS), half_data_error=(1,))
        lags = min((len(self.target_weights) - 1) // channels, shapes["window"])
        shapes.require(target_weights=(lags * channels + 1, "targets"))


def histograms(intervals: Intervals, steps: Floats) -> Integers:
    """For (steps, d_o + d_a) signals: counts below the trained range, in each bin, and above."""
    places = (steps - intervals.centre) / (2 * intervals.half_range) + 0.5
    bins = np.floor(places * BINS).clip(0, BINS - 1) + 1
    bins += (places > 1 + MARGIN) * 1.0 - (places < -MARGIN)
    return np.array([np.bincount(x[x >= 0].astype(int), minlength=BINS + 2) for x in bins.T])
