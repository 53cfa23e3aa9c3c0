"""Runs a model's live filter over episodes, beside the baselines."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from psm_ros.core.episode import Episode, Floats
from psm_ros.core.errors import InputError
from psm_ros.models.linear import WINDOW, linear_inputs, predict_linear
from psm_ros.models.model import Model
from psm_ros.models.smoothing import smoothed
from psm_ros.models.units import Units, fill_forward, restore, to_signals

BLOCK = 1024


class Block(NamedTuple):
    """Consecutive origins of one episode."""

    start: int  # the first origin's step in the episode
    actual: Floats  # these three are (origins, horizon, channels)
    predicted: dict[str, Floats]
    std: Floats
    beliefs: Floats  # (origins, state size)
    truth: Floats  # these three are (origins, targets), at the end of each origin's step
    estimated: Floats
    estimated_std: Floats


def run(model: Model, episodes: list[Episode]) -> Iterator[Block]:
    longest = max((episode.steps for episode in episodes), default=0)
    if longest < WINDOW + model.horizon:
        raise InputError(
            f"too little data: scoring needs {WINDOW + model.horizon} frames in a row, "
            f"and the longest run has {longest}"
        )
    for episode in episodes:
        yield from _blocks(model, episode)


def _blocks(model: Model, episode: Episode) -> Iterator[Block]:
    """The model's predictions come from its live filter, so they are what a robot would get."""
    assert model.baseline is not None, "a model with a spec has a baseline"
    units, horizon, live = model.weights.units, model.horizon, model.filter()
    actions = fill_forward(episode.actions, units.action_mean)
    levels = fill_forward(episode.observations, units.mean)
    signals, commands, truth = to_signals(units, episode)
    signals, targets = (
        _without_glitches(fill_forward(signals), units),
        len(model.weights.estimator.mean),
    )
    if truth is None:
        truth = np.full((episode.steps, targets), np.nan)
    for t in range(min(WINDOW, episode.steps)):
        live.update(actions[t], episode.observations[t])
    last = episode.steps - horizon
    for start in range(WINDOW, last + 1, BLOCK):
        origins = np.arange(start, min(start + BLOCK, last + 1))
        made, beliefs, estimates = [], [], np.empty((2, len(origins), targets))
        for t in origins.tolist():
            made.append(live.predict(actions[t : t + horizon]))
            beliefs.append(live.belief)
            live.update(actions[t], episode.observations[t])
            if targets:
                estimates[:, t - start] = live.estimate()
        mean, std = np.swapaxes(made, 0, 1)

        past = origins[:, None] - 1 - np.arange(WINDOW)
        future = origins[:, None] + np.arange(horizon)
        windows = (
            x.reshape(len(x), x[0].size) for x in (signals[past], commands[past], commands[future])
        )
        direct = predict_linear(model.baseline.linear, linear_inputs(*windows), mean[0].size)
        predicted = {
            "model": mean,
            "hold": np.broadcast_to(levels[origins - 1, None], mean.shape),
            "linear": restore(units, levels[origins - 1], direct).reshape(mean.shape),
        }
        actual = episode.observations[future]
        yield Block(start, actual, predicted, std, np.array(beliefs), truth[origins], *estimates)


def _without_glitches(signals: Floats, units: Units) -> Floats:
    """The linear model was fitted on data without them, so it would be unfair to feed it any."""
    glitches = np.abs(signals - smoothed(signals)) * units.glitch_gain > 1
    return fill_forward(np.where(glitches, np.nan, signals))
