"""Moves a linear path towards recent data. See `blend/tuning.py`."""

from collections.abc import Iterator

import torch

from psm_ros.models.heads.arx.fit import direct
from psm_ros.models.heads.arx.step import Linear, linear_inputs
from psm_ros.numerics.regression import gram_of, nested_ridge
from psm_ros.training.stages import with_constant
from psm_ros.training.timeline import Timeline, subsample

PENALTIES = (1e-7, 1e-5, 1e-3, 1e-1)
MOST_SAMPLES = 4000


def tuned_paths(linear: Linear, fold: Timeline) -> Iterator[Linear]:
    """Ever more cautious ones."""
    at = subsample(fold.origins(), MOST_SAMPLES)
    d_o, d_a = fold.widths
    future, actions, known = fold.future(at)
    x = with_constant(linear_inputs(fold.past(at), actions)).roll(1, 1)
    y = (future - direct(linear, fold, at)) * known
    ahead = torch.arange(y.shape[1], device=y.device) // d_o + 1
    widths = x.shape[1] - actions.shape[1] + d_a * ahead
    gram = gram_of(x)
    moment = x.mT @ y
    for penalty in PENALTIES:
        change = nested_ridge(gram, moment, penalty * len(x), widths)
        yield Linear(linear.weights + change[1:].mT, linear.bias + change[0])
