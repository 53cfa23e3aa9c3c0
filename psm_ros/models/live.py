"""A running filter: one belief, updated a step at a time."""

from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike

from psm_ros.core import tree
from psm_ros.core.episode import Floats, as_floats
from psm_ros.core.errors import InputError
from psm_ros.models.linear import WINDOW
from psm_ros.models.recursion import State, Weights, initial_state

MAX_STEPS_AHEAD = 1_000_000


class Prediction(NamedTuple):
    """Both of shape (steps, observations), in the data's units."""

    mean: Floats
    std: Floats


class Engine(Protocol):
    """Holds a state, and runs `recursion.step` and `recursion.forecast` on it."""

    state: State

    def update(self, action: Floats, observation: Floats) -> None: ...

    def forecast(self, actions: Floats, steps: int) -> Floats: ...


class LiveFilter:
    """Made by `Model.filter`. Not safe to share between threads."""

    def __init__(self, weights: Weights, engine: Engine) -> None:
        self._weights = weights
        self._engine = engine
        self._horizon, self._d_o = weights.std.shape
        self._d_a = len(weights.units.action_mean)

    @property
    def belief(self) -> Floats:
        """A copy of the predictive state."""
        return self._engine.state.belief.astype(np.float64)

    def reset(self) -> None:
        """Forget every step so far."""
        self._engine.state = initial_state(self._weights)

    def update(self, action: ArrayLike | None, observation: ArrayLike) -> None:
        """Take the action in force during a step and the observation at its end; NaN is missing."""
        self._engine.update(
            _vector(() if action is None else action, self._d_a, "action"),
            _vector(observation, self._d_o, "observation"),
        )

    def predict(self, next_actions: ArrayLike | None = None) -> Prediction:
        """What will be observed if these actions, one row a step, are applied from now on.

        A model without actions takes None for its horizon, or an array of shape (steps, 0).
        """
        actions = self._plan(next_actions)
        mean = self._forecast(actions) if len(actions) <= self._horizon else self._chain(actions)
        return Prediction(mean, self._std(len(actions)))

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

    def _forecast(self, actions: Floats) -> Floats:
        steps = len(actions)
        if steps < self._horizon:
            actions = np.concatenate([actions, np.zeros((self._horizon - steps, self._d_a))])
        return self._engine.forecast(actions.ravel(), steps).reshape(steps, self._d_o)

    def _chain(self, actions: Floats) -> Floats:
        """Past the horizon, take each stretch of predictions as observed and predict again."""
        saved = tree.apply(np.copy, self._engine.state)
        mean = np.empty((len(actions), self._d_o))
        try:
            for start in range(0, len(actions), self._horizon):
                rows = slice(start, start + self._horizon)
                mean[rows] = self._forecast(actions[rows])
                for action, observation in zip(actions[rows], mean[rows], strict=True):
                    self._engine.update(action, observation)
        finally:
            self._engine.state = saved
        return mean

    def _std(self, steps: int) -> Floats:
        """Steps since a channel's last reading count as further steps ahead.

        Past the horizon, variances add up, as far as the channel's own variance if it has one.
        """
        state, units, table = self._engine.state, self._weights.units, self._weights.std
        if steps <= self._horizon and state.steps[0] >= WINDOW and not state.age.any():
            return table[:steps].copy()
        stretches, rest = np.divmod(
            np.arange(steps)[:, None] + state.age.astype(int), self._horizon
        )
        std = np.sqrt(stretches * table[-1] ** 2 + np.take_along_axis(table, rest, 0) ** 2)
        # Until the window has filled, it holds a made-up past.
        std = np.maximum(std, units.scale * max(0.0, 1 - state.steps[0] / WINDOW))
        return np.where(
            units.unbounded, std, np.minimum(std, np.maximum(units.scale, table.max(0)))
        )


def _vector(values: ArrayLike, size: int, name: str) -> Floats:
    vector = as_floats(values, name)
    if vector.shape != (size,):
        raise InputError(f"{name} must have shape ({size},), not {vector.shape}")
    return vector
