"""Predicts from every step of some episodes, by a model's live filter and by two baselines."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from psm_ros.core.episode import Episode, Floats, Integers
from psm_ros.core.errors import InputError
from psm_ros.models.cameras.stream import with_codes
from psm_ros.models.heads.arx.step import linear_inputs, predict_linear
from psm_ros.models.model import Model
from psm_ros.models.protocols import Window
from psm_ros.numerics.ops import mat, vec
from psm_ros.numerics.units import fill_forward, restore, to_signals
from psm_ros.numerics.wild import run_lengths, without_wild
from psm_ros.training.cleaning import without_glitches

BLOCK = 1024
PREDICTORS = ("model", "hold", "linear")


class Block(NamedTuple):
    """Consecutive origins of one episode. An origin is the first step of a prediction."""

    start: int  # the first origin's step in the episode
    actual: Floats  # these four are (origins, horizon, channels)
    predicted: dict[str, Floats]  # by predictor
    std: Floats
    trusted: NDArray[np.bool_]  # false where a wild reading is predicted, or predicted from
    signals: Floats  # the standardised readings and actions of each origin's step; NaN if wild
    beliefs: Floats  # (origins, state size)
    truth: Floats  # these four are (origins, targets), at the end of each origin's step
    estimated: Floats
    estimated_std: Floats
    estimated_linearly: Floats
    pictures: Mapping[str, NDArray[np.object_]]  # from step `start` - 1 to the last predicted

    def latest(self, predictor: str) -> Floats:
        """The readings before each origin, as it has them. The model predicts any missing one."""
        found = self.predicted["hold"][:, 0].copy()
        if predictor == "model":
            np.copyto(
                found[1:], self.predicted["model"][:-1, 0], where=np.isnan(self.actual[:-1, 0])
            )
        return found


def run(model: Model, episodes: list[Episode]) -> Iterator[Block]:
    longest = max((episode.steps for episode in episodes), default=0)
    if longest < model.window + model.horizon:
        raise InputError(
            f"too little data: scoring needs {model.window + model.horizon} frames in a row, "
            f"and the longest run has {longest}"
        )
    for episode in episodes:
        encoded = with_codes(episode, model.spec, model.cameras) if model.spec else episode
        yield from _blocks(model, encoded)


def _blocks(model: Model, episode: Episode) -> Iterator[Block]:
    """The model's predictions come from its live filter, so they are what a robot would get."""
    live = model.filter()
    history = _History(model, episode)
    actions = fill_forward(episode.actions, model.weights.units.action_mean)
    targets = len(model.weights.estimator.mean)
    truth = np.full((episode.steps, targets), np.nan)
    if episode.targets is not None:
        truth = without_wild(episode.targets)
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
        yield Block(
            start,
            episode.observations[origins[:, None] + np.arange(model.horizon)],
            {"model": mean} | history.baselines(origins),
            std,
            history.trusted(origins),
            history.steps[origins],
            np.array(beliefs),
            truth[origins],
            estimates[0],
            estimates[1],
            history.estimates(origins),
            episode.cut(start - 1, origins[-1] + model.horizon).pictures,
        )


class _History:
    """An episode as the baselines see it. They were fitted without glitches, so they get none."""

    def __init__(self, model: Model, episode: Episode) -> None:
        self._model = model
        units = model.weights.units
        self._levels = fill_forward(episode.observations, units.mean)
        raw, self._commands, *_ = to_signals(units, episode)
        clean = without_glitches(raw, units)
        self._wild = np.isnan(clean) & ~np.isnan(raw)
        self._signals = fill_forward(clean)
        self.steps = np.hstack([clean, self._commands])
        # A wild value spoils a window of predictions. If there are many, only bursts count.
        spoilt = self._wild.any(1)
        if spoilt.mean() * model.window > 0.25:
            spoilt &= run_lengths(spoilt) > units.glitch_steps
        self._spoilt_before = np.cumsum(np.r_[0, spoilt])
        if model.blind:
            plain = episode.observations[:, model.blind[1].columns]
            self._unaided = _History(model.blind[0], episode._replace(observations=plain))

    def _past(self, origins: Integers, steps: int) -> Window:
        rows = origins[:, None] - 1 - np.arange(steps)
        return Window(vec(self._signals[rows]), vec(self._commands[rows]), steps)

    def baselines(self, origins: Integers) -> dict[str, Floats]:
        """Their predictions. The linear one uses cameras only where the model does."""
        model = self._model
        assert model.baseline is not None, "only a model with a baseline is scored"
        linear = model.baseline.linear
        last = self._levels[origins - 1]
        future = vec(self._commands[origins[:, None] + np.arange(model.horizon)])
        inputs = linear_inputs(self._past(origins, model.window), future)
        direct = predict_linear(linear, inputs, len(linear.bias))
        found = mat(restore(model.weights.units, last, direct), model.horizon)
        if model.blind:
            columns, sighted, _ = model.blind[1]
            unaided = self._unaided.baselines(origins)["linear"]
            found[..., columns] = np.where(sighted, found[..., columns], unaided)
        return {"hold": np.broadcast_to(last[:, None], found.shape), "linear": found}

    def estimates(self, origins: Integers) -> Floats:
        """The linear estimate of the targets at the end of each origin's step."""
        if not self._model.reference:
            return np.full((len(origins), self._model.sizes[2]), np.nan)
        weights = self._model.reference.target_weights
        past = self._past(origins + 1, (len(weights) - 1) // self.steps.shape[1])
        return np.hstack(past[:2]) @ weights[:-1] + weights[-1]

    def trusted(self, origins: Integers) -> NDArray[np.bool_]:
        model = self._model
        wild = self._wild[origins[:, None] + np.arange(model.horizon)]
        # A wild change of an unbounded channel shifts all that follows.
        wild = np.where(model.weights.units.unbounded, wild.cumsum(1) > 0, wild)
        calm = self._spoilt_before[origins] == self._spoilt_before[origins - model.window]
        return ~(wild | self._wild[origins - 1, None]) & calm[:, None, None]
