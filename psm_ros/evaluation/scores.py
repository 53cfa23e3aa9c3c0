"""Prediction error beside hold-last-value and a linear model.

The error is the mean square over the next `horizon` observations, from every step that has WINDOW
steps before it, each channel divided by its standard deviation in training. Channels that never
moved in training, and readings that are missing, are left out.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from psm_ros.core.episode import Episode, Floats
from psm_ros.core.errors import InputError
from psm_ros.models.linear import WINDOW, linear_inputs, predict_linear
from psm_ros.models.model import Baseline, Model
from psm_ros.models.units import fill_forward, restore, to_signals

PREDICTORS = ("model", "hold", "linear")
BLOCK = 1024


class Scores(NamedTuple):
    squares: dict[str, Floats]  # by predictor, summed over origins: (horizon, channels)
    counts: Floats
    origins: int

    @property
    def error(self) -> dict[str, float]:
        return {
            name: float(total.sum() / self.counts.sum()) for name, total in self.squares.items()
        }

    def by_channel(self, predictor: str) -> Floats:
        """NaN for a channel that is left out."""
        counts = self.counts.sum(0)
        return self.squares[predictor].sum(0) / np.where(counts > 0, counts, np.nan)


class Block(NamedTuple):
    """Consecutive origins of one episode. Arrays are (origins, horizon, channels)."""

    actual: Floats
    predicted: dict[str, Floats]
    std: Floats


def score(model: Model, episodes: list[Episode]) -> Scores:
    baseline = model.baseline
    assert baseline is not None, "a model with a spec has a baseline"
    spread = np.where(baseline.spread > 0, baseline.spread, np.nan)
    counts, origins = np.zeros((model.horizon, len(spread))), 0
    squares = {name: counts.copy() for name in PREDICTORS}
    for episode in episodes:
        for block in predictions(model, baseline, episode):
            origins += len(block.actual)
            counts += np.isfinite(block.actual / spread).sum(0)
            for name, predicted in block.predicted.items():
                squares[name] += np.nansum(((predicted - block.actual) / spread) ** 2, 0)
    if not counts.any():
        longest = max((episode.steps for episode in episodes), default=0)
        raise InputError(
            f"too little data: scoring needs {WINDOW + model.horizon} frames in a row, "
            f"and the longest run has {longest}"
        )
    return Scores(squares, counts, origins)


def predictions(model: Model, baseline: Baseline, episode: Episode) -> Iterator[Block]:
    """The model's come from its live filter, so they are what a robot would have got."""
    units, horizon, live = model.weights.units, model.horizon, model.filter()
    actions = fill_forward(episode.actions, units.action_mean)
    levels = fill_forward(episode.observations, units.mean)
    signals, commands, _ = to_signals(units, episode)
    signals = fill_forward(signals)
    for t in range(min(WINDOW, episode.steps)):
        live.update(actions[t], episode.observations[t])
    last = episode.steps - horizon
    for start in range(WINDOW, last + 1, BLOCK):
        origins = np.arange(start, min(start + BLOCK, last + 1))
        made = []
        for t in origins.tolist():
            made.append(live.predict(actions[t : t + horizon]))
            live.update(actions[t], episode.observations[t])
        mean, std = np.swapaxes(made, 0, 1)

        past, future = (
            origins[:, None] - 1 - np.arange(WINDOW),
            origins[:, None] + np.arange(horizon),
        )
        windows = (
            x.reshape(len(x), x[0].size) for x in (signals[past], commands[past], commands[future])
        )
        direct = predict_linear(baseline.linear, linear_inputs(*windows), mean[0].size)
        linear = restore(units, levels[origins - 1], direct).reshape(mean.shape)
        hold = np.broadcast_to(levels[origins - 1, None], mean.shape)
        yield Block(
            episode.observations[future], {"model": mean, "hold": hold, "linear": linear}, std
        )
