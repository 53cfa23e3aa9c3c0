"""Steps a batch of environments, at random or under a network."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from psm_ros.control.rpsp.minds import Minds, from_unit, to_unit
from psm_ros.control.rpsp.network import Network
from psm_ros.core.episode import Episode, Floats

Ended = list[tuple[float, int]]
"""The return and the length of each episode that has ended."""


class Batch(NamedTuple):
    """Each is (steps, environments, ...). The first four make the filter's last step."""

    fresh: Tensor
    belief: Tensor
    applied: Tensor
    signal: Tensor
    features: Tensor
    action: Tensor  # as drawn, before it was clipped
    reward: Tensor
    terminated: Tensor  # a truncated episode would have gone on, so it still has a value
    ended: Tensor
    next_features: Tensor


def explore(task: Any, random: np.random.Generator) -> tuple[Episode, float]:
    """One episode of uniform actions, and its return. The first observation follows no action."""
    low, high = task.action_space.low, task.action_space.high
    observations, actions = (
        [task.reset(seed=int(random.integers(2**31)))[0]],
        [(0 * low).clip(low, high)],
    )
    total, over = 0.0, False
    while not over:
        actions.append(random.uniform(low, high).astype(low.dtype))
        observation, reward, terminated, truncated, _ = task.step(actions[-1])
        observations.append(np.array(observation))
        total, over = total + float(reward), terminated or truncated
    return Episode(np.array(observations, float), np.array(actions, float)), total


class Experience:
    def __init__(self, tasks: Sequence[Any], network: Network, random: np.random.Generator) -> None:
        self._tasks, self._random, self._minds = tasks, random, Minds(network, len(tasks))
        self._rest = to_unit(network, 0 * network.low)
        self._observations = np.array(
            [t.reset(seed=int(random.integers(2**31)))[0] for t in tasks], float
        )
        self._applied = np.tile(self._rest, (len(tasks), 1))
        self._returns, self._lengths = np.zeros(len(tasks)), np.zeros(len(tasks), int)
        self._before: Any = np.zeros((len(tasks), len(network.filter.initial)))
        self._minds.update(self._applied, self._observations)
        self.worst = 0.0  # the predictor's smoothed error, in the last batch

    def gather(self, network: Network, steps: int) -> tuple[Batch, Ended]:
        minds, state, size = self._minds, self._minds.state, len(network.filter.initial)
        minds.network, self.worst, rows = network, 0.0, []
        ended: Ended = []
        noises = np.exp(network.log_std) * self._random.standard_normal(
            (steps, *state.action.shape)
        )
        for noise in noises:
            action, features = state.action + noise, state.features.copy()
            past = self._lengths == 0, self._before, self._applied, state.signal.copy()
            self._before, self._applied = features[:, :size], action.clip(-1, 1)
            reward, terminated, over = self._step(from_unit(network, action))
            minds.update(self._applied, self._observations)
            self.worst = max(self.worst, state.errors.mean(1).max())
            rows.append((*past, features, action, reward, terminated, over, state.features.copy()))
            if len(done := np.flatnonzero(over)):
                ended += zip(
                    self._returns[done].tolist(), self._lengths[done].tolist(), strict=True
                )
                self._observations[done] = [
                    self._tasks[index].reset()[0] for index in done.tolist()
                ]
                self._returns[done], self._lengths[done], self._applied[done] = 0, 0, self._rest
                state.fresh[done] = True
                minds.update(self._applied, self._observations, done)
        columns = (torch.from_numpy(np.array(column)) for column in zip(*rows, strict=True))
        return Batch(*(c if c.dtype == torch.bool else c.float() for c in columns)), ended

    def _step(self, actions: Floats) -> tuple[Any, Any, Any]:
        actions = actions.astype(self._tasks[0].action_space.low.dtype)
        results = [task.step(action) for task, action in zip(self._tasks, actions, strict=True)]
        observations, rewards, terminated, truncated, _ = zip(*results, strict=True)
        self._observations[:], reward = observations, np.nan_to_num(rewards, posinf=0, neginf=0)
        self._returns += reward
        self._lengths += 1
        return reward, np.array(terminated, bool), np.logical_or(terminated, truncated)
