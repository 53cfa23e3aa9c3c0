"""Steps the environments in which a policy trains, and records what happens in them."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor

from psm_ros.control.rpsp.network import Network, from_unit
from psm_ros.core.episode import Episode, Floats
from psm_ros.models.engines.choice import make_engine

type Results = list[tuple[float, int]]  # the return and the length of each finished episode


class Task(Protocol):
    """The part of a Gymnasium environment that training uses."""

    action_space: Any  # with arrays `low` and `high`

    def reset(self, *, seed: int | None) -> tuple[Floats, object]: ...

    def step(self, action: Floats, /) -> tuple[Floats, float, bool, bool, object]: ...


class Rollout(NamedTuple):
    """Each is (steps, environments, ...). The first four give the filter's last update again."""

    episode_start: Tensor
    belief: Tensor
    applied: Tensor
    signal: Tensor
    features: Tensor
    action: Tensor  # as sampled, before it was clipped
    reward: Tensor
    terminated: Tensor  # a truncated episode would have gone on, so it still has a value
    done: Tensor
    next_features: Tensor


def run_episode(
    task: Task,
    seed: int,
    act: Callable[[Floats | None, Floats], Floats],
    most_steps: float = math.inf,
) -> tuple[Episode, float]:
    """An episode and its return, which is NaN if `most_steps` cut it short.

    `act` takes the last action, if any, and the observation. The episode's targets are the reward,
    and 1 where the task terminated.
    """
    low, high = task.action_space.low, task.action_space.high
    observations = [np.array(task.reset(seed=seed)[0])]
    actions = [(0 * low).clip(low, high)]  # the first observation follows no action
    outcomes = [(math.nan, math.nan)]
    action = None
    is_over = False
    while not is_over and len(actions) <= most_steps:
        action = act(action, observations[-1]).astype(low.dtype)
        observation, reward, terminated, truncated, _ = task.step(action)
        actions.append(action)
        observations.append(np.array(observation))
        outcomes.append((float(reward), float(terminated)))
        is_over = terminated or truncated
    episode = Episode(np.array(observations, float), np.array(actions, float), np.array(outcomes))
    return episode, sum(reward for reward, _ in outcomes[1:]) if is_over else math.nan


class Environment:
    """A task and the network's state in it. Its episodes go on from one rollout to the next."""

    def __init__(self, task: Task, network: Network, random: np.random.Generator) -> None:
        self._task = task
        self._engine = make_engine(network)
        self._dtype = task.action_space.low.dtype
        self._previous_belief = np.zeros_like(network.filter.initial)
        self.adopt(network)
        self._reset(int(random.integers(2**31)))

    def adopt(self, network: Network) -> None:
        self._network = network
        self._engine.adopt(network)
        self._initial = network.initial_state()
        self.worst_error = 0.0  # of this network's predictor, smoothed

    def step(self, noise: Floats, results: Results) -> tuple[Floats | float, ...]:
        """Act once, and return a row of a `Rollout`. An episode that ends joins `results`."""
        state = self._engine.state
        past = self._length == 0, self._previous_belief, state.applied.copy(), state.signal.copy()
        features = state.features.copy()
        self._previous_belief = features[: len(state.belief)]
        action = state.action + noise
        command = from_unit(self._network, action).astype(self._dtype)
        observation, reward, terminated, truncated, _ = self._task.step(command)
        reward = float(reward) if math.isfinite(reward) else 0.0
        self._return += reward
        self._length += 1
        self._engine.update(action.clip(-1, 1), np.array(observation, float))

        state = self._engine.state
        self.worst_error = max(self.worst_error, state.errors.sum() / len(state.errors))
        done = bool(terminated or truncated)
        row = *past, features, action, reward, bool(terminated), done, state.features.copy()
        if done:
            results.append((self._return, self._length))
            self._reset(None)
        return row

    def _reset(self, seed: int | None) -> None:
        self._return = 0.0
        self._length = 0
        self._engine.state = self._initial
        observation = np.array(self._task.reset(seed=seed)[0], float)
        self._engine.update(self._initial.applied.astype(float), observation)


def collect(
    environments: Sequence[Environment], network: Network, steps: int, random: np.random.Generator
) -> tuple[Rollout, Results]:
    """Run the network for `steps` in each environment, with Gaussian exploration noise."""
    shape = steps, len(environments)
    noises = np.exp(network.log_std) * random.standard_normal((*shape, len(network.low)))
    for environment in environments:
        environment.adopt(network)
    results: Results = []
    rows = [environments[k].step(noises[step, k], results) for step, k in np.ndindex(shape)]
    columns = (torch.from_numpy(np.array(c)).unflatten(0, shape) for c in zip(*rows, strict=True))
    return Rollout(*(c if c.dtype == torch.bool else c.float() for c in columns)), results
