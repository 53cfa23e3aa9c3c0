"""A running copy of a model or a policy: one state, updated a step at a time."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from psm_ros.core.columns import by_name
from psm_ros.core.episode import Floats, shaped
from psm_ros.core.errors import InputError
from psm_ros.models.engines.protocol import Engine, Recursion
from psm_ros.models.monitor.surprise import Surprise
from psm_ros.models.protocols import readable_size


class Live[Parameters: Recursion[Any]](ABC):
    """Not safe to share between threads.

    With many streams, every array that it takes or gives has a row for each in front.
    """

    def __init__(self, weights: Parameters, engine: Engine[Any]) -> None:
        self._weights = weights
        self._engine = engine
        self._d_o, self._d_a = weights.widths
        self._observation_names: list[str] = []
        self._action_names: list[str] = []
        self._belief_size = readable_size(weights.filter)
        self._streams = engine.state.steps.shape[:-1]
        self._action_shape = (*self._streams, self._d_a)
        self._observation_shape = (*self._streams, self._d_o)
        self._no_action = np.zeros((*self._streams, 0))  # what None stands for

    @property
    def belief(self) -> Floats:
        """A copy of the predictive state."""
        return self._engine.state.belief[..., : self._belief_size].astype(np.float64)

    @property
    @abstractmethod
    def surprise(self) -> Surprise:
        """How unlike its training data the robot behaves, and the channel that shows it most."""

    def update(self, action: ArrayLike | None, observation: ArrayLike) -> None:
        """Take the action in force during a step and the observation at its end; NaN is missing."""
        if hasattr(observation, "keys"):
            observation = by_name(observation, self._observation_names, "observation")
        if hasattr(action, "keys"):
            action = by_name(action, self._action_names, "action")
        self._engine.update(
            shaped(self._no_action if action is None else action, self._action_shape, "action"),
            shaped(observation, self._observation_shape, "observation"),
        )

    def snapshot(self) -> Any:
        """A copy of its whole state, for `restore`."""
        return self._engine.state._make(map(np.copy, self._engine.state))

    def restore(self, snapshot: Any) -> None:
        self._engine.state = self._engine.state._make(map(np.copy, snapshot))

    def reset(self, streams: ArrayLike | None = None) -> None:
        """Forget every step so far: in all streams, or in those with these indices."""
        forgets = np.full((*self._streams, 1), streams is None)
        try:
            if streams is not None and np.size(streams):
                forgets[..., 0][np.asarray(streams)] = True
        except IndexError as error:
            raise InputError(f"there are no such streams: {error}") from error
        state = self._engine.state
        pairs = zip(self._weights.initial_state(), state, strict=True)
        self._engine.state = state._make(np.where(forgets, new, old) for new, old in pairs)
