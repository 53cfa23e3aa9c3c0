"""Standard deviations where validation data gives none: far ahead, and with readings missing."""

import numpy as np

from psm_ros.core.episode import Floats
from psm_ros.models.monitor.errors import AVERAGES, MEDIUM
from psm_ros.models.recursion import Weights
from psm_ros.models.state import State
from psm_ros.numerics.ops import mat


def usual_at(weights: Weights, steps_ahead: Floats) -> Floats:
    """The usual error of the signals at any number of steps, (rows, d_o), counted from 1.

    Past the horizon it goes on growing by the power law of the horizon's second half, as far as
    the channel's own spread if it has one.
    """
    usual = np.maximum.accumulate(weights.monitor.intervals.usual)
    unbounded = weights.units.unbounded
    horizon = len(usual)
    half = (horizon + 1) // 2
    power = np.log(usual[-1] / usual[half - 1]) / np.log(horizon / half) if horizon > 1 else 0.5
    power = np.clip(power, np.where(unbounded, 0.5, 0.1), 2.0)
    within = usual[np.minimum(steps_ahead, horizon).astype(int) - 1, np.arange(usual.shape[1])]
    grown = within * np.maximum(steps_ahead / horizon, 1) ** power
    return np.where(unbounded, grown, np.minimum(grown, np.maximum(usual[-1], 1)))


def chained(weights: Weights, std: Floats) -> Floats:
    """For forecasts laid end to end past the horizon, given the `std` of each by itself."""
    horizon = len(weights.monitor.intervals.usual)
    ahead = np.arange(1.0, std.shape[-2] + 1)[:, None]
    usual = usual_at(weights, ahead) * weights.units.scale
    # How unusual the first forecast is matters less and less.
    start = (std[..., horizon - 1, None, :] + 1e-30) / (usual[horizon - 1] + 1e-30)
    grown = usual * start ** np.minimum(horizon / ahead, 1) ** 0.5
    return np.where(ahead <= horizon, std, np.maximum(std, grown))


def with_gaps(weights: Weights, state: State, std: Floats) -> Floats:
    """Steps since a channel's last reading count as further steps ahead.

    Every channel suffers too from a window that holds predictions in place of readings.
    """
    ahead = np.arange(1.0, std.shape[-2] + 1)[:, None]
    scale = weights.units.scale
    age = state.age[..., None, :]
    added = usual_at(weights, ahead + age) ** 2 - usual_at(weights, ahead) ** 2
    gaps = np.minimum(age / weights.window, 1).mean(-1, keepdims=True)
    wider = np.sqrt(std**2 + scale**2 * added) * (1 + gaps / 2)
    return np.maximum(wider, scale * _unfilled(weights, state)[..., None])


def of_estimates(weights: Weights, state: State) -> Floats:
    """The targets' standard deviations, which grow with recent errors and missing readings."""
    model = weights.estimator
    recent = mat(state.averages, AVERAGES)[..., MEDIUM, :]
    moving = weights.units.scale > 0
    factor = np.maximum(1.0, np.exp(recent[..., moving].mean(-1, keepdims=True)))
    if np.count_nonzero(state.age):
        first = weights.monitor.intervals.usual[:1] * weights.units.scale + 1e-30
        wider = (with_gaps(weights, state, first) / first).mean(-1)
        factor *= np.where(state.age.any(-1, keepdims=True), wider, 1)
    std = np.maximum(model.std * factor, model.scale * _unfilled(weights, state))
    return np.minimum(std, 2 * np.maximum(model.scale, model.std))


def _unfilled(weights: Weights, state: State) -> Floats:
    """The share of the window that still holds a made-up past."""
    return np.maximum(0.0, 1 - state.steps / weights.window)
