"""A running copy of a model or a policy: one state, updated a step at a time."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from psm_ros.core.columns import by_name
from psm_ros.core.episode import Floats, shaped
from psm_ros.core.errors import InputError
from psm_ros.models.engines.protocol import Engine, Recursion
from psm_ros.models.flat_state import flattened, unflattened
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

    @property
    def state(self) -> Floats:
        """A copy of all that it remembers, as one vector. Assigning zeros starts afresh."""
        return flattened([engine.state for _, engine in self._engines()])

    @state.setter
    def state(self, state: ArrayLike) -> None:
        flat = shaped(state, self.state.shape, "state")
        if not np.isfinite(flat).all():
            raise InputError("the state holds NaN or infinity")
        self.restore(unflattened(flat, [weights.initial_state() for weights, _ in self._engines()]))

    def __copy__(self) -> Self:
        return self.copy()

    def __deepcopy__(self, memo: object) -> Self:
        return self.copy()

    def copy(self) -> Self:
        """One that goes on by itself from here."""
        other = self._new()
        other.restore(self.snapshot())
        return other

    def snapshot(self) -> Any:
        """`state` in a form that is quicker to take and to `restore`."""
        return tuple(type(e.state)(*map(np.copy, e.state)) for _, e in self._engines())

    def restore(self, snapshot: Any) -> None:
        for (_, engine), state in zip(self._engines(), snapshot, strict=True):
            engine.state = type(engine.state)(*map(np.copy, state))

    def _engines(self) -> list[tuple[Parameters, Engine[Any]]]:
        return [(self._weights, self._engine)]

    @abstractmethod
    def _new(self) -> Self:
        """Another of its model, in the initial state."""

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
