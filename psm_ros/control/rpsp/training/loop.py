"""Algorithm 8: explore, start the filter by two-stage regression, then act and update in turn."""

import time
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from psm_ros.control.rpsp.network import Network
from psm_ros.control.rpsp.training import start
from psm_ros.control.rpsp.training.experience import Ended, Experience, explore
from psm_ros.control.rpsp.training.learner import Learner
from psm_ros.control.rpsp.training.objective import THROUGH_TIME
from psm_ros.control.rpsp.training.parameters import Parameters
from psm_ros.control.rpsp.training.settings import PolicySettings
from psm_ros.core.devices import torch_device
from psm_ros.core.episode import Episode, Floats
from psm_ros.core.files.migrations import Arrays
from psm_ros.numerics.threads import one_thread
from psm_ros.training.random_features import Rng

ENVIRONMENTS = 8
EXPLORED = 1000  # steps
TRUSTED = 100_000  # steps that a given network's scales are worth
LEAST_BATCH, MOST_BATCH, BATCH_EPISODES = 512, 4096, 24
# 1 / (1 - γ) is a few episodes, within these bounds, so that no task needs a discount of its own.
SIGHT, SHORTEST_SIGHT, LONGEST_SIGHT = 4, 100, 1000


class Training:
    def __init__(
        self, tasks: Sequence[Any], settings: PolicySettings, seed: int, device: str = "cpu"
    ) -> None:
        """The updates run on `device`. The tasks are stepped on the CPU, and so is acting."""
        self._device = torch_device("cpu" if device == "auto" else device)
        self._tasks, self._settings, self._seed = tasks, settings, seed
        self._learned: Parameters | None = None
        self._worst, self._length = 0.0, 0.0
        self.steps = 0
        self.curve: list[tuple[float, float, float]] = []  # steps, seconds, and the mean return

    @property
    def network(self) -> Network:
        assert self._learned is not None
        return self._learned.network._replace(worst=np.array([self._worst]))

    def run(
        self, total: int, network: Network | None = None, unbounded: Sequence[int] = ()
    ) -> Iterator[None]:
        """Train until `total` steps, from `network` if given. It can be stored at each yield."""
        random = np.random.default_rng([self._seed, self.steps])
        began_s = time.process_time() - (self.curve[-1][1] if self.curve else 0)
        rng = Rng(self._seed + self.steps, self._device)
        with one_thread():
            if not self._learned:
                first = network or self._explore(random, rng, unbounded, began_s)
                self._learned = Parameters(first, self._settings, rng, self.steps or TRUSTED)
            learner = Learner(self._learned, self._settings, rng)
            experience = Experience(self._tasks, self._learned.network, random)
            unit = THROUGH_TIME * len(self._tasks)
            while self.steps < total:
                size = np.clip(self._length * BATCH_EPISODES, LEAST_BATCH, MOST_BATCH)
                steps = THROUGH_TIME * -int(-min(size, total - self.steps) // unit)
                batch, ended = experience.gather(self._learned.network, steps)
                self._note(steps * len(self._tasks), ended, began_s)
                self._worst = max(experience.worst, 0.9 * self._worst)
                gamma = 1 - 1 / np.clip(SIGHT * self._length, SHORTEST_SIGHT, LONGEST_SIGHT)
                learner.update(batch, gamma, np.clip(2 * (1 - self.steps / total), 0.05, 1))
                yield

    def _explore(
        self, random: np.random.Generator, rng: Rng, unbounded: Sequence[int], began_s: float
    ) -> Network:
        episodes: list[Episode] = []
        ended: Ended = []
        while (steps := sum(length for _, length in ended)) < EXPLORED or (
            start.windows_in(episodes) < 3 * start.LEAST_WINDOWS and steps < 10 * EXPLORED
        ):
            episode, total = explore(self._tasks[0], random)
            episodes.append(episode)
            ended.append((total, episode.steps - 1))
        self._note(steps, ended, began_s)
        space = self._tasks[0].action_space
        bounds = space.low.astype(float), space.high.astype(float)
        network = start.first_network(episodes, bounds, unbounded, self._settings, rng)
        features, self._worst = start.features_of(network, episodes)
        return start.with_scales(network, np.vstack(features).mean(0), np.vstack(features).var(0))

    def _note(self, steps: int, ended: Ended, began_s: float) -> None:
        """A batch in which no episode ended keeps the last mean."""
        self.steps += steps
        mean = self.curve[-1][2] if self.curve else np.nan
        if ended:
            mean, length = np.mean(ended, 0)
            self._length += (0.2 if self._length else 1) * (length - self._length)
        self.curve.append((self.steps, time.process_time() - began_s, mean))

    def arrays(self) -> Arrays:
        assert self._learned is not None
        own = {"curve": np.array(self.curve), "figures": np.array([self._worst, self._length])}
        return self._learned.arrays() | own

    def restore(self, arrays: Arrays) -> None:
        self.curve = list(map(tuple, arrays["curve"].tolist()))
        self.steps, (self._worst, self._length) = int(self.curve[-1][0]), arrays["figures"].tolist()
        self._learned = Parameters.restored(arrays, self._settings, self._device)


def mean_over_training(curve: Floats) -> float:
    """The thesis's area under the curve: the mean return, with each batch weighted by its steps."""
    known = ~np.isnan(curve[:, 2])
    return float(np.average(curve[known, 2], weights=np.diff(curve[:, 0], prepend=0)[known]))
