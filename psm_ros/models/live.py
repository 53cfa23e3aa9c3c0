"""A running filter: one belief, updated a step at a time."""

from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike

from psm_ros.core import tree
from psm_ros.core.episode import Floats, as_floats
from psm_ros.core.errors import InputError
from psm_ros.models import intervals
from psm_ros.models.linear import WINDOW
from psm_ros.models.state import State, Weights, initial_state
from psm_ros.models.surprise import Normal, Surprise, surprise

MAX_STEPS_AHEAD = 1_000_000


class Prediction(NamedTuple):
    """Both of shape (steps, observations), in the data's units."""

    mean: Floats
    std: Floats


class Estimate(NamedTuple):
    """Both of shape (targets,), in the data's units."""

    mean: Floats
    std: Floats


class Engine(Protocol):
    """Holds a state, and runs `recursion.step` and `recursion.forecast` on it."""

    state: State

    def update(self, action: Floats, observation: Floats) -> None: ...

    def forecast(self, actions: Floats, steps: int) -> tuple[Floats, Floats]: ...


class LiveFilter:
    """Made by `Model.filter`. Not safe to share between threads."""

    def __init__(self, weights: Weights, normal: Normal, engine: Engine) -> None:
        self._weights, self._normal = weights, normal
        self._engine = engine
        self._horizon, self._d_o = weights.spread.usual.shape
        self._d_a = len(weights.units.action_mean)

    @property
    def belief(self) -> Floats:
        """A copy of the predictive state."""
        return self._engine.state.belief.astype(np.float64)

    @property
    def surprise(self) -> Surprise:
        """A score, which normal behaviour passes in one step of 10^score, and the channel."""
        return surprise(self._normal, self._engine.state.signs)

    def estimate(self) -> Estimate:
        """The targets at the end of the last step."""
        model, state = self._weights.estimator, self._engine.state
        if not len(model.mean):
            raise InputError("this model was fitted without targets")
        return Estimate(
            model.mean + model.scale * state.targets, intervals.of_estimates(self._weights, state)
        )

    def reset(self) -> None:
        """Forget every step so far."""
        self._engine.state = initial_state(self._weights)

    def update(self, action: ArrayLike | None, observation: ArrayLike) -> None:
        """Take the action in force during a step and the observation at its end; NaN is missing."""
        self._engine.update(
            as_vector(() if action is None else action, self._d_a, "action"),
            as_vector(observation, self._d_o, "observation"),
        )

    def predict(self, next_actions: ArrayLike | None = None) -> Prediction:
        """What will be observed if these actions, one row a step, are applied from now on.

        A model without actions takes None for its horizon, or an array of shape (steps, 0).
        """
        actions = self._plan(next_actions)
        mean, std = (self._forecast if len(actions) <= self._horizon else self._chain)(actions)
        state = self._engine.state
        if state.steps[0] < WINDOW or np.count_nonzero(state.age):
            std = intervals.blind(self._weights, state, std)
        return Prediction(mean, std)

    def _plan(self, next_actions: ArrayLike | None) -> Floats:
        if next_actions is None and not self._d_a:
            return np.zeros((self._horizon, 0))
        actions = as_floats(next_actions, "next_actions")
        if actions.ndim != 2 or actions.shape[1] != self._d_a:
            raise InputError(
                f"next_actions must have shape (steps, {self._d_a}), not {actions.shape}"
            )
        if not 1 <= len(actions) <= MAX_STEPS_AHEAD:
            raise InputError(f"can predict 1 to {MAX_STEPS_AHEAD} steps, not {len(actions)}")
        if not np.isfinite(actions).all():
            raise InputError("next_actions holds NaN or infinity")
        return actions

    def _forecast(self, actions: Floats) -> tuple[Floats, Floats]:
        steps = len(actions)
        if steps < self._horizon:
            actions = np.concatenate([actions, np.zeros((self._horizon - steps, self._d_a))])
        mean, std = self._engine.forecast(actions.ravel(), steps)
        return mean.reshape(steps, self._d_o), std.reshape(steps, self._d_o)

    def _chain(self, actions: Floats) -> tuple[Floats, Floats]:
        """Past the horizon, take each stretch of predictions as observed and predict again."""
        saved, horizon = tree.apply(np.copy, self._engine.state), self._horizon
        mean, std = np.empty((2, len(actions), self._d_o))
        try:
            for start in range(0, len(actions), horizon):
                rows = slice(start, start + horizon)
                mean[rows], std[rows] = self._forecast(actions[rows])
                for action, observation in zip(actions[rows], mean[rows], strict=True):
                    self._engine.update(action, observation)
                # Predictions agree with themselves, which is no evidence that they are right.
                self._engine.state = self._engine.state._replace(signs=saved.signs)
        finally:
            self._engine.state = saved
        return mean, intervals.chained(self._weights, std)


def as_vector(values: ArrayLike, size: int, name: str) -> Floats:
    vector = as_floats(values, name)
    if vector.shape != (size,):
        raise InputError(f"{name} must have shape ({size},), not {vector.shape}")
    return vector
