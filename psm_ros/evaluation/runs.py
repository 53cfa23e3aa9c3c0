"""Runs a model's live filter over episodes, beside the baselines."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from psm_ros.core.episode import Episode, Floats, Integers
from psm_ros.core.errors import InputError
from psm_ros.models.cameras.step import with_codes
from psm_ros.models.heads.arx.step import linear_inputs, predict_linear
from psm_ros.models.model import Model
from psm_ros.models.protocols import Window
from psm_ros.numerics.units import fill_forward, restore, to_signals
from psm_ros.training.cleaning import without_glitches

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
    pictures: dict[str, NDArray[Any]]  # from the step before `start` to the last horizon's end


def run(model: Model, episodes: list[Episode]) -> Iterator[Block]:
    longest = max((episode.steps for episode in episodes), default=0)
    if longest < model.window + model.horizon:
        raise InputError(
            f"too little data: scoring needs {model.window + model.horizon} frames in a row, "
            f"and the longest run has {longest}"
        )
    for episode in episodes:
        yield from _blocks(model, with_codes(episode, model.require_spec(), model.cameras))


def _blocks(model: Model, episode: Episode) -> Iterator[Block]:
    """The model's predictions come from its live filter, so they are what a robot would get."""
    units, horizon, live = model.weights.units, model.horizon, model.filter()
    actions = fill_forward(episode.actions, units.action_mean)
    levels = fill_forward(episode.observations, units.mean)
    linear, truth = _linear(model, episode), episode.targets
    targets = len(model.weights.estimator.mean)
    if truth is None:
        truth = np.full((episode.steps, targets), np.nan)
    for t in range(min(model.window, episode.steps)):
        live.update(actions[t], episode.observations[t])
    last = episode.steps - horizon
    for start in range(model.window, last + 1, BLOCK):
        origins = np.arange(start, min(start + BLOCK, last + 1))
        made, beliefs, estimates = [], [], np.empty((2, len(origins), targets))
        for t in origins.tolist():
            made.append(live.predict(actions[t : t + horizon]))
            beliefs.append(live.belief)
            live.update(actions[t], episode.observations[t])
            if targets:
                estimates[:, t - start] = live.estimate()
        mean, std = np.swapaxes(made, 0, 1)

        predicted = {
            "model": mean,
            "hold": np.broadcast_to(levels[origins - 1, None], mean.shape),
            "linear": linear(origins),
        }
        actual = episode.observations[origins[:, None] + np.arange(horizon)]
        pictures = dict(episode.cut(start - 1, origins[-1] + horizon).pictures)
        targets_now = truth[origins], estimates[0], estimates[1]
        yield Block(start, actual, predicted, std, np.array(beliefs), *targets_now, pictures)


def _linear(model: Model, episode: Episode) -> Callable[[Integers], Floats]:
    """From origins to the baseline's predictions, balanced as the model's are."""
    assert model.baseline is not None, "a model with a spec has a baseline"
    units, linear, horizon = model.weights.units, model.baseline.linear, model.horizon
    levels = fill_forward(episode.observations, units.mean)
    signals, commands, *_ = to_signals(units, episode)
    # The linear model was fitted on data without glitches, so it would be unfair to feed it any.
    signals = fill_forward(without_glitches(signals, units))
    if model.blind:
        blind, (columns, sighted, _) = model.blind
        unaided = _linear(blind, episode._replace(observations=episode.observations[:, columns]))

    def predict(origins: Integers) -> Floats:
        past = origins[:, None] - 1 - np.arange(model.window)
        future = origins[:, None] + np.arange(horizon)
        readings, actions, plans = (
            x.reshape(len(x), x[0].size) for x in (signals[past], commands[past], commands[future])
        )
        direct = predict_linear(
            linear,
            linear_inputs(Window(readings, actions, model.window), plans),
            horizon * len(units.mean),
        )
        found = restore(units, levels[origins - 1], direct).reshape(len(origins), horizon, -1)
        if model.blind:
            found[..., columns] = np.where(sighted, found[..., columns], unaided(origins))
        return found

    return predict
