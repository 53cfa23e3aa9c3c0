"""A running filter: one belief, updated a step at a time."""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from psm_ros.core import tree
from psm_ros.core.episode import Floats, as_floats, shaped
from psm_ros.core.errors import InputError
from psm_ros.models.engines.protocol import Engine
from psm_ros.models.monitor import widening as intervals
from psm_ros.models.monitor.errors import FAST
from psm_ros.models.monitor.surprise import Surprise, SurpriseScale, surprise
from psm_ros.models.state import Weights, initial_state
from psm_ros.numerics.ops import mat, vec
from psm_ros.training.settings import WINDOW

MAX_STEPS_AHEAD = 1_000_000
FAR_MORE = 2.0  # times the usual error


class Prediction(NamedTuple):
    """Both of shape (steps, observations), in the data's units."""

    mean: Floats
    std: Floats


class Estimate(NamedTuple):
    """Both of shape (targets,), in the data's units."""

    mean: Floats
    std: Floats


class LiveFilter:
    """Made by `Model.filter` or `Model.filters`. Not safe to share between threads.

    With many streams, every array that it takes or gives has a row for each in front.
    """

    def __init__(self, weights: Weights, normal: SurpriseScale, engine: Engine) -> None:
        self._weights, self._normal = weights, normal
        self._engine = engine
        self._horizon, self._d_o = weights.spread.usual.shape
        self._d_a, self._streams = len(weights.units.action_mean), engine.state.steps.shape[:-1]
        self._shapes = (*self._streams, self._d_a), (*self._streams, self._d_o)
        self.plan_shape = *self._streams, self._horizon, self._d_a
        self._idle = np.zeros((*self._streams, 0))

    @property
    def belief(self) -> Floats:
        """A copy of the predictive state."""
        return self._engine.state.belief.astype(np.float64)

    @property
    def surprise(self) -> Surprise:
        """A score, which normal behaviour passes in one step of 10^score, and the channel."""
        state = self._engine.state
        if not self._streams:
            return surprise(self._normal, state.signs, state.jolts)
        each = map(partial(surprise, self._normal), state.signs, state.jolts)
        return Surprise._make(map(np.array, zip(*each, strict=True)))

    @property
    def misfit(self) -> float:
        """The largest recent one-step error of any channel that errs far more than usual.

        It is a share of that channel's standard deviation. Unlike the surprise, it says whether
        the difference is of any size.
        """
        watch = self._weights.watch
        fast, usual = (mat(x, 5)[..., FAST, :] for x in (self._engine.state.signs, watch.usual))
        return float((np.exp(fast + usual) / watch.gain * (fast > np.log(FAR_MORE))).max())

    def estimate(self) -> Estimate:
        """The targets at the end of the last step."""
        model, state = self._weights.estimator, self._engine.state
        if not len(model.mean):
            raise InputError("this model was fitted without targets")
        return Estimate(
            model.mean + model.scale * state.targets, intervals.of_estimates(self._weights, state)
        )

    def reset(self, streams: ArrayLike | None = None) -> None:
        """Forget every step so far: in all streams, or in those with these indices."""
        state = initial_state(self._weights, *self._streams)
        if streams is not None:
            kept = np.ones(self._streams, bool)
            try:
                kept[np.asarray(streams) if np.size(streams) else []] = False
            except IndexError as error:
                raise InputError(f"there are no such streams: {error}") from error
            for new, old in zip(state, self._engine.state, strict=True):
                new[kept] = old[kept]
        self._engine.state = state

    def adopt(self, model: Any) -> None:
        """Go on, from the present state, with an adapted copy of this filter's model."""
        self._weights = model.weights
        self._engine.adopt(model.weights)

    def update(self, action: ArrayLike | None, observation: ArrayLike) -> None:
        """Take the action in force during a step and the observation at its end; NaN is missing."""
        self._engine.update(
            shaped(self._idle if action is None else action, self._shapes[0], "action"),
            shaped(observation, self._shapes[1], "observation"),
        )

    def predict(self, next_actions: ArrayLike | None = None) -> Prediction:
        """What will be observed if these actions, one row a step, are applied from now on.

        A model without actions takes None for its horizon, or an array of shape (steps, 0). One
        stream also takes several plans at once, as (plans, steps, actions).
        """
        actions = self._plan(next_actions)
        near = actions.shape[-2] <= self._horizon
        found, state = (self._forecast if near else self._chain)(actions), self._engine.state
        if (
            np.count_nonzero(state.age)
            or (state.steps.min() if self._streams else state.steps[0]) < WINDOW
        ):
            return Prediction(found[0], intervals.blind(self._weights, state, found[1]))
        return Prediction(found[0], found[1])

    def probabilities(self, next_actions: ArrayLike | None = None) -> Floats:
        """Of a discrete model: (steps, symbols), in the order of `Model.symbols`."""
        head, actions = discrete_head(self._weights), self._plan(next_actions)
        (*rows, steps, _), units = actions.shape, self._weights.units
        if steps > self._horizon:
            raise InputError(f"probabilities reach {self._horizon} steps, not {steps}")
        commands = ((actions - units.action_mean) * units.action_gain).clip(-1e6, 1e6)
        belief = self._engine.state.belief + np.zeros((*rows, 1), np.float32)
        found = mat(head.chances(belief, vec(commands), steps).astype(np.float64), steps)
        return found / found.sum(-1, keepdims=True)

    def _plan(self, next_actions: ArrayLike | None) -> Floats:
        if next_actions is None and not self._d_a:
            return np.zeros(self.plan_shape)
        actions = as_floats(next_actions, "next_actions")
        shape = actions.shape
        rows = shape[:-2] == self._streams if self._streams else 2 <= len(shape) <= 3
        if not rows or shape[-1] != self._d_a:
            wanted = ", ".join(map(str, (*self._streams, "steps", self._d_a)))
            raise InputError(f"next_actions must have shape ({wanted}), not {shape}")
        if not 1 <= (steps := math.prod(shape[:-1])) <= MAX_STEPS_AHEAD:
            raise InputError(f"can predict 1 to {MAX_STEPS_AHEAD} steps, not {steps}")
        if np.count_nonzero(np.isfinite(actions)) < actions.size:
            raise InputError("next_actions holds NaN or infinity")
        return actions

    def _forecast(self, actions: Floats) -> Floats:
        *rows, steps, d_a = actions.shape
        if steps < self._horizon:
            actions = np.concatenate([actions, np.zeros((*rows, self._horizon - steps, d_a))], -2)
        found = self._engine.forecast(actions.reshape(*rows, self._horizon * d_a), steps)
        return found.reshape(2, *rows, steps, self._d_o)

    def _chain(self, actions: Floats) -> Floats:
        """Past the horizon, take each stretch of predictions as observed and predict again."""
        if actions.shape[:-2] != self._streams:
            return np.stack([self._chain(plan) for plan in actions], 1)
        saved, horizon = tree.apply(np.copy, self._engine.state), self._horizon
        found = np.empty((2, *actions.shape[:-1], self._d_o))
        try:
            for start in range(0, actions.shape[-2], horizon):
                rows = np.s_[..., start : start + horizon, :]
                found[rows] = self._forecast(actions[rows])
                steps = (x[rows].swapaxes(0, -2).copy() for x in (actions, found[0]))
                for action, observation in zip(*steps, strict=True):
                    self._engine.update(action, observation)
                # Predictions agree with themselves, which is no evidence that they are right.
                self._engine.state = self._engine.state._replace(signs=saved.signs)
        finally:
            self._engine.state = saved
        found[1] = intervals.chained(self._weights, found[1])
        return found


def discrete_head(weights: Weights) -> Any:
    if not hasattr(weights.head, "chances"):
        raise InputError("this model is continuous: fit an hmm or a psrnn on discrete readings")
    return weights.head
