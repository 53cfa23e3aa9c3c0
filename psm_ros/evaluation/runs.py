"""Predicts from every step of some episodes, by a model's live filter and by two baselines."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from psm_ros.core.episode import Episode, Floats, Integers
from psm_ros.core.errors import InputError
from psm_ros.models.cameras.step import with_codes
from psm_ros.models.heads.arx.step import linear_inputs, predict_linear
from psm_ros.models.model import Model
from psm_ros.models.protocols import Window
from psm_ros.numerics.ops import mat, vec
from psm_ros.numerics.units import fill_forward, restore, to_signals
from psm_ros.training.cleaning import without_glitches

BLOCK = 1024


class Block(NamedTuple):
    """Consecutive origins of one episode. An origin is the first step of a prediction."""

    start: int  # the first origin's step in the episode
    actual: Floats  # these three are (origins, horizon, channels)
    predicted: dict[str, Floats]  # by predictor
    std: Floats
    beliefs: Floats  # (origins, state size)
    truth: Floats  # these three are (origins, targets), at the end of each origin's step
    estimated: Floats
    estimated_std: Floats
    pictures: Mapping[str, NDArray[np.object_]]  # from step `start` - 1 to the last predicted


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
    live = model.filter()
    baselines = _baselines(model, episode)
    actions = fill_forward(episode.actions, model.weights.units.action_mean)
    targets = len(model.weights.estimator.mean)
    truth = episode.targets
    if truth is None:
        truth = np.full((episode.steps, targets), np.nan)
    for t in range(min(model.window, episode.steps)):
        live.update(actions[t], episode.observations[t])
    stop = episode.steps - model.horizon + 1
    for start in range(model.window, stop, BLOCK):
        origins = np.arange(start, min(start + BLOCK, stop))
        predictions = []
        beliefs = []
        estimates = np.empty((2, len(origins), targets))
        for t in origins.tolist():
            predictions.append(live.predict(actions[t : t + model.horizon]))
            beliefs.append(live.belief)
            live.update(actions[t], episode.observations[t])
            if targets:
                estimates[:, t - start] = live.estimate()
        mean, std = np.swapaxes(predictions, 0, 1)
        predicted = {"model": mean} | baselines(origins)
        actual = episode.observations[origins[:, None] + np.arange(model.horizon)]
        pictures = episode.cut(start - 1, origins[-1] + model.horizon).pictures
        true_and_estimated = truth[origins], estimates[0], estimates[1]
        yield Block(start, actual, predicted, std, np.array(beliefs), *true_and_estimated, pictures)


def _baselines(model: Model, episode: Episode) -> Callable[[Integers], dict[str, Floats]]:
    """From origins to predictions. The linear one uses cameras only where the model does."""
    assert model.baseline is not None, "a model with a spec has a baseline"
    linear = model.baseline.linear
    units = model.weights.units
    levels = fill_forward(episode.observations, units.mean)
    signals, commands, *_ = to_signals(units, episode)
    # The linear model was fitted on data without glitches, so it would be unfair to feed it any.
    signals = fill_forward(without_glitches(signals, units))
    if model.blind:
        blind, (columns, sighted, _) = model.blind
        unaided = _baselines(blind, episode._replace(observations=episode.observations[:, columns]))

    def predict(origins: Integers) -> dict[str, Floats]:
        past = origins[:, None] - 1 - np.arange(model.window)
        future = origins[:, None] + np.arange(model.horizon)
        window = Window(vec(signals[past]), vec(commands[past]), model.window)
        inputs = linear_inputs(window, vec(commands[future]))
        direct = predict_linear(linear, inputs, len(linear.bias))
        found = mat(restore(units, levels[origins - 1], direct), model.horizon)
        if model.blind:
            found[..., columns] = np.where(sighted, found[..., columns], unaided(origins)["linear"])
        return {"hold": np.broadcast_to(levels[origins - 1, None], found.shape), "linear": found}

    return predict
