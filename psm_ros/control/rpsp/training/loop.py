"""Thesis algorithm 8: act at random, fit a first filter, then collect and update in turn."""

import math
import time
from collections.abc import Iterator, Sequence

import numpy as np

from psm_ros.control.rpsp.network import Network
from psm_ros.control.rpsp.policy import RpspPolicy
from psm_ros.control.rpsp.training import initialisation as initial
from psm_ros.control.rpsp.training.objective import BPTT_STEPS
from psm_ros.control.rpsp.training.rollouts import Environment, Results, Task, collect, run_episode
from psm_ros.control.rpsp.training.settings import PolicySettings
from psm_ros.control.rpsp.training.state import TrainingState
from psm_ros.control.rpsp.training.update import update
from psm_ros.core import tree
from psm_ros.core.devices import torch_device
from psm_ros.core.episode import Episode, Floats
from psm_ros.core.files.migrations import Arrays
from psm_ros.numerics.threads import one_thread
from psm_ros.training.random_features import Rng
from psm_ros.training.timeline import to_numpy

ENVIRONMENTS = 8
RANDOM_STEPS = 1000
PRIOR_STEPS = 100_000  # that a given network's feature scales are worth
ROLLOUT_EPISODES = 24
ROLLOUT_STEPS = (512, 4096)  # the bounds on that
# The horizon 1 / (1 - γ) is a few episodes, so that no task needs a discount of its own.
HORIZON_EPISODES = 4
HORIZON_STEPS = (100, 1000)  # the bounds on that


class Training:
    def __init__(
        self, tasks: Sequence[Task], settings: PolicySettings, seed: int, device: str = "cpu"
    ) -> None:
        """The updates run on `device`. The tasks are stepped on the CPU, and so is acting."""
        self._device = torch_device("cpu" if device == "auto" else device)
        self._tasks = tasks
        self._settings = settings
        self._seed = seed
        self._state: TrainingState | None = None
        self._worst_error = 0.0
        self._episode_steps = 0.0  # a running mean
        self._began_s = 0.0
        self.steps = 0
        self.curve: list[tuple[float, float, float]] = []  # steps, seconds, and the mean return

    @property
    def policy(self) -> RpspPolicy:
        return RpspPolicy(network=self.network)

    @property
    def network(self) -> Network:
        assert self._state is not None
        network = self._state.network()._replace(worst=np.array([self._worst_error]))
        return tree.apply(to_numpy, network)

    def run(
        self, total: int, network: Network | None = None, unbounded: Sequence[int] = ()
    ) -> Iterator[None]:
        """Train until `total` steps, from `network` if given. It can be stored at each yield."""
        random = np.random.default_rng([self._seed, self.steps])
        rng = Rng(self._seed + self.steps, self._device)
        self._began_s = time.process_time() - (self.curve[-1][1] if self.curve else 0)
        with one_thread():
            if not self._state:
                network = network or self._explore(random, rng, unbounded)
                self._state = TrainingState(network, self._settings, rng, self.steps or PRIOR_STEPS)
            environments = [Environment(task, self.network, random) for task in self._tasks]
            while self.steps < total:
                size = np.clip(self._episode_steps * ROLLOUT_EPISODES, *ROLLOUT_STEPS)
                steps_each = min(size, total - self.steps) / len(environments)
                steps = BPTT_STEPS * math.ceil(steps_each / BPTT_STEPS)
                rollout, results = collect(environments, self.network, steps, random)
                self._record(rollout.reward.numel(), results)
                worst_error = max(environment.worst_error for environment in environments)
                self._worst_error = max(worst_error, 0.9 * self._worst_error)
                horizon = np.clip(self._episode_steps * HORIZON_EPISODES, *HORIZON_STEPS)
                step_size_scale = np.clip(2 * (1 - self.steps / total), 0.05, 1)
                update(self._state, rollout, 1 - 1 / horizon, step_size_scale, rng)
                yield

    def _explore(self, random: np.random.Generator, rng: Rng, unbounded: Sequence[int]) -> Network:
        """The first network, from episodes of uniformly random actions."""
        task = self._tasks[0]
        bounds = task.action_space.low.astype(float), task.action_space.high.astype(float)
        episodes: list[Episode] = []
        results: Results = []
        steps = 0
        while steps < RANDOM_STEPS or (
            initial.windows_in(episodes) < 3 * initial.LEAST_WINDOWS and steps < 10 * RANDOM_STEPS
        ):
            seed = int(random.integers(2**31))
            episode, total = run_episode(task, seed, lambda *_: random.uniform(*bounds))
            episodes.append(episode)
            results.append((total, episode.steps - 1))
            steps += episode.steps - 1
        self._record(steps, results)
        network = initial.first_network(episodes, bounds, unbounded, self._settings, rng)
        parts, self._worst_error = initial.features_of(network, episodes)
        features = np.vstack(parts)
        return initial.with_scales(network, features.mean(0), features.var(0))

    def _record(self, steps: int, results: Results) -> None:
        """Add a point to the curve. A rollout in which no episode ended keeps the last mean."""
        self.steps += steps
        mean_return = self.curve[-1][2] if self.curve else np.nan
        if results:
            mean_return, length = np.mean(results, 0)
            smoothing = 0.2 if self._episode_steps else 1
            self._episode_steps += smoothing * (length - self._episode_steps)
        self.curve.append((self.steps, time.process_time() - self._began_s, mean_return))

    def arrays(self) -> Arrays:
        assert self._state is not None
        figures = np.array([self._worst_error, self._episode_steps])
        return self._state.arrays() | {"curve": np.array(self.curve), "figures": figures}

    def restore(self, arrays: Arrays) -> None:
        self.curve = list(map(tuple, arrays["curve"].tolist()))
        self.steps = int(self.curve[-1][0])
        self._worst_error, self._episode_steps = arrays["figures"].tolist()
        network = tree.build(Network, arrays, "start.")
        self._state = TrainingState(network, self._settings, Rng(0, self._device))
        self._state.restore(arrays)


def mean_over_training(curve: Floats) -> float:
    """The thesis's area under the curve: the mean return, weighting each rollout by its steps."""
    known = ~np.isnan(curve[:, 2])
    return float(np.average(curve[known, 2], weights=np.diff(curve[:, 0], prepend=0)[known]))
