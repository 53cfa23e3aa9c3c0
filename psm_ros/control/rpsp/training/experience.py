"""Steps a batch of environments, at random or under a network."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from psm_ros.control.rpsp.network import Network, from_unit
from psm_ros.core.episode import Episode, Floats
from psm_ros.models.engines.choice import make_engine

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
    """Runs the network in each environment, with exploration noise, across batches."""

    def __init__(self, tasks: Sequence[Any], network: Network, random: np.random.Generator) -> None:
        self._random = random
        self._actors = [_Actor(task, network, int(random.integers(2**31))) for task in tasks]
        self.worst = 0.0  # the predictor's smoothed error, in the last batch

    def gather(self, network: Network, steps: int) -> tuple[Batch, Ended]:
        shape = steps, len(self._actors)
        noises = np.exp(network.log_std) * self._random.standard_normal((*shape, len(network.low)))
        for actor in self._actors:
            actor.adopt(network)
        ended: Ended = []
        rows = [
            actor.step(noise, ended)
            for step_noises in noises
            for actor, noise in zip(self._actors, step_noises, strict=True)
        ]
        self.worst = max(actor.worst for actor in self._actors)
        columns = (
            torch.from_numpy(np.array(c)).unflatten(0, shape) for c in zip(*rows, strict=True)
        )
        return Batch(*(c if c.dtype == torch.bool else c.float() for c in columns)), ended


class _Actor:
    """One environment, and the network's state in it."""

    def __init__(self, task: Any, network: Network, seed: int) -> None:
        self._task = task
        self._network = network
        self._engine = make_engine(network)
        self._initial = network.initial_state()
        self._dtype = task.action_space.low.dtype
        self._belief_before = np.zeros_like(network.filter.initial)  # the last step
        self.worst = 0.0
        self._start(seed)

    def adopt(self, network: Network) -> None:
        self._network = network
        self._engine.adopt(network)
        self._initial = network.initial_state()
        self.worst = 0.0

    def step(self, noise: Floats, ended: Ended) -> tuple[Any, ...]:
        """Act once, and return a row of a `Batch`. An episode that ends is added to `ended`."""
        state = self._engine.state
        past = self._length == 0, self._belief_before, state.applied.copy(), state.signal.copy()
        features = state.features.copy()
        self._belief_before = features[: len(state.belief)]
        action = state.action + noise
        command = from_unit(self._network, action).astype(self._dtype)
        observation, reward, terminated, truncated, _ = self._task.step(command)
        reward = float(reward) if math.isfinite(reward) else 0.0
        self._return += reward
        self._length += 1
        self._engine.update(action.clip(-1, 1), np.array(observation, float))

        state = self._engine.state
        self.worst = max(self.worst, state.errors.sum() / len(state.errors))
        over = bool(terminated or truncated)
        row = *past, features, action, reward, bool(terminated), over, state.features.copy()
        if over:
            ended.append((self._return, self._length))
            self._start(None)
        return row

    def _start(self, seed: int | None) -> None:
        self._return = 0.0
        self._length = 0
        self._engine.state = self._initial
        observation = np.array(self._task.reset(seed=seed)[0], float)
        self._engine.update(self._initial.applied.astype(float), observation)
