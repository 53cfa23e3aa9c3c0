"""A model as a Gymnasium environment, alone or vectorised."""

from collections.abc import Callable
from typing import Any, ClassVar

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike

from psm_ros.control.imagination import Imagination
from psm_ros.core.episode import Floats, shaped
from psm_ros.core.errors import InputError

type Function = Callable[[Floats, Floats], ArrayLike]  # of an observation and the action before it


class _Shared:
    """With `streams`, each array has a row for each in front."""

    np_random: np.random.Generator

    def __init__(
        self, world: Imagination, reward: Function | None, terminated: Function | None, steps: int
    ) -> None:
        self._world = world
        self._reward = reward
        self._terminated = terminated
        self._episode_steps = steps
        self._steps = np.zeros(world.streams, int)
        self._observations = gymnasium.spaces.Box(*world.bounds, dtype=np.float64)
        self._actions = gymnasium.spaces.Box(*world.action_range, dtype=np.float64)

    def _restart(self, which: np.ndarray) -> Floats:
        self._steps = np.where(which, 0, self._steps)
        return self._world.restart(which, self.np_random)

    def _advance(self, action: ArrayLike) -> tuple[Floats, Floats, np.ndarray, np.ndarray]:
        streams = self._world.streams
        given = shaped(action, (*streams, *self._actions.shape), "action")
        if not np.isfinite(given).all():
            raise InputError("the action holds NaN or infinity")
        applied = given.clip(*self._world.action_range)
        observation = self._world.step(applied, self.np_random)
        self._steps = self._steps + 1
        reward, terminated = (
            np.broadcast_to(function(observation, applied) if function else 0, streams)
            for function in (self._reward, self._terminated)
        )
        truncated = self._steps >= self._episode_steps
        return observation, reward.astype(float), terminated.astype(bool), truncated


class ModelEnv(_Shared, gymnasium.Env):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.observation_space = self._observations
        self.action_space = self._actions

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Floats, dict]:
        super().reset(seed=seed)
        return self._restart(np.array(True)), {}

    def step(self, action: ArrayLike) -> tuple[Floats, float, bool, bool, dict]:
        observation, reward, terminated, truncated = self._advance(action)
        return observation, float(reward), bool(terminated), bool(truncated), {}


class ModelVectorEnv(_Shared, VectorEnv):
    metadata: ClassVar = {"autoreset_mode": AutoresetMode.NEXT_STEP}  # type: ignore[misc]

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        [self.num_envs] = self._world.streams
        self.single_observation_space = self._observations
        self.single_action_space = self._actions
        self.observation_space = batch_space(self._observations, self.num_envs)
        self.action_space = batch_space(self._actions, self.num_envs)
        self._ended = np.zeros(self.num_envs, bool)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Floats, dict]:
        super().reset(seed=seed)
        which = np.asarray((options or {}).get("reset_mask", np.ones_like(self._ended)), bool)
        self._ended &= ~which
        return self._restart(which), {}

    def step(self, actions: ArrayLike) -> tuple[Floats, Floats, np.ndarray, np.ndarray, dict]:
        observations, rewards, terminated, truncated = self._advance(actions)
        if (ended := self._ended).any():
            observations = self._restart(ended)
            rewards[ended] = terminated[ended] = truncated[ended] = 0
        self._ended = terminated | truncated
        return observations, rewards, terminated, truncated, {}
