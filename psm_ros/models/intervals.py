"""Standard deviations where validation data gives none: far ahead, and with readings missing."""

import numpy as np

from psm_ros.core.episode import Floats
from psm_ros.models.linear import WINDOW
from psm_ros.models.signs import FAST
from psm_ros.models.state import State, Weights


def usual_at(weights: Weights, steps_ahead: Floats) -> Floats:
    """The usual error of the signals at any number of steps, (rows, d_o), counted from 1.

    Past the horizon it goes on growing by the power law of the horizon's second half, as far as
    the channel's own spread if it has one.
    """
    usual, unbounded = np.maximum.accumulate(weights.spread.usual), weights.units.unbounded
    horizon, half = len(usual), (len(usual) + 1) // 2
    power = np.log(usual[-1] / usual[half - 1]) / np.log(horizon / half) if horizon > 1 else 0.5
    power = np.clip(power, np.where(unbounded, 0.5, 0.1), 2.0)
    within = np.take_along_axis(usual, np.minimum(steps_ahead, horizon).astype(int) - 1, 0)
    grown = within * np.maximum(steps_ahead / horizon, 1) ** power
    return np.where(unbounded, grown, np.minimum(grown, np.maximum(usual[-1], 1)))


def chained(weights: Weights, std: Floats) -> Floats:
    """For a chain of predictions, given what each says of itself alone."""
    horizon, ahead = len(weights.spread.usual), np.arange(1.0, len(std) + 1)[:, None]
    usual = usual_at(weights, ahead) * weights.units.scale
    # How unusual the first link is matters less and less.
    start = (std[horizon - 1] + 1e-30) / (usual[horizon - 1] + 1e-30)
    grown = usual * start ** np.minimum(horizon / ahead, 1) ** 0.5
    return np.concatenate([std[:horizon], np.maximum(std, grown)[horizon:]])


def blind(weights: Weights, state: State, std: Floats) -> Floats:
    """Steps since a channel's last reading count as further steps ahead.

    Every channel suffers too from a window that holds predictions in place of readings.
    """
    ahead, scale = np.arange(1.0, len(std) + 1)[:, None], weights.units.scale
    added = usual_at(weights, ahead + state.age) ** 2 - usual_at(weights, ahead) ** 2
    wider = np.sqrt(std**2 + scale**2 * added) * (1 + np.minimum(state.age / WINDOW, 1).mean() / 2)
    return np.maximum(wider, scale * _unfilled(state))


def of_estimates(weights: Weights, state: State) -> Floats:
    """Large recent errors and missing readings widen these as they widen a prediction's."""
    model, factor = weights.estimator, max(1.0, np.exp(state.signs.reshape(5, -1)[FAST].mean()))
    if np.count_nonzero(state.age):
        first = weights.spread.usual[:1] * weights.units.scale + 1e-30
        factor *= np.mean(blind(weights, state, first) / first)
    std = np.maximum(model.std * factor, model.scale * _unfilled(state))
    return np.minimum(std, 2 * np.maximum(model.scale, model.std))


def _unfilled(state: State) -> float:
    """The share of the window that still holds a made-up past."""
    return max(0.0, 1 - state.steps[0] / WINDOW)
