"""Explores, fits a model, acts by planning on it, and fits again."""

import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from psm_ros.control.model_based.fit_payoff import fit_payoff
from psm_ros.control.model_based.policy import PlanningPolicy, Task
from psm_ros.control.rpsp.training import rollouts
from psm_ros.control.stand_in import fit_stand_in
from psm_ros.core.episode import Episode, Floats
from psm_ros.core.errors import InputError
from psm_ros.models.job import Job
from psm_ros.training.settings import Settings

# It is short, since a robot that is driven at random may fall within a few steps.
WINDOW = 4
HORIZONS = (4, 7, 10)  # it takes the longest that leaves half of the steps to learn from
LEAST_STEPS = 180  # that a fit can learn from
AMPLITUDE = 0.14  # of the first episodes' random actions, as a share of the way to their limits
SMOOTHNESS = 0.7  # the correlation of those actions from step to step
NOISE = 0.08  # on planned actions, so that the model can tell their effects from the state's
GROWTH = 1.25  # of the data, between fits
# The closed forms get their whole search. Refining the filter needs longer episodes.
SETTINGS = Settings(refinement_steps=1)
SAMPLES = 256
STEPS = 25


class ModelTraining:
    """It has the interface of `rpsp.training.loop.Training`."""

    def __init__(self, task: rollouts.Task, seed: int, device: str = "cpu") -> None:
        self._task = task
        self._seed = seed
        self._device = device
        self._low = np.array(task.action_space.low, float)
        self._high = np.array(task.action_space.high, float)
        self._episodes: list[Episode] = []  # whose targets are the reward, and 1 at a termination
        self.curve: list[tuple[float, float, float]] = []  # steps, seconds, and the return
        self.policy: PlanningPolicy  # once it has run

    @property
    def steps(self) -> int:
        return sum(episode.steps - 1 for episode in self._episodes)

    def run(self, steps: int, unbounded: Sequence[int] = ()) -> Iterator[None]:
        """Yields after each episode. It takes just `steps` in all, and ends with a fit on them."""
        began_s = time.process_time() - (self.curve[-1][1] if self.curve else 0)
        fitted_at = 0
        actor = None
        while self.steps < steps:
            if self._usable_steps() >= LEAST_STEPS and self.steps >= GROWTH * fitted_at:
                actor = self._fit(unbounded).filter(self._device)
                fitted_at = self.steps
            total = self._run_episode(actor, steps - self.steps)
            self.curve.append((self.steps, time.process_time() - began_s, total))
            yield
        if self._usable_steps() < LEAST_STEPS:
            raise InputError(
                f"{steps} steps are too few: a model needs {LEAST_STEPS} beyond the first "
                f"{WINDOW + HORIZONS[0]} of each episode, and has {self._usable_steps()}"
            )
        self.policy = self._fit(unbounded)

    def arrays(self) -> dict[str, Any]:
        tables = [np.c_[e.observations, e.actions, e.targets] for e in self._episodes]
        return {"rows": np.concatenate(tables), "curve": np.array(self.curve)}

    def restore(self, arrays: Mapping[str, Any]) -> None:
        self.curve = list(map(tuple, arrays["curve"]))
        rows = arrays["rows"]
        for table in np.split(rows, np.flatnonzero(np.isnan(rows[:, -1]))[1:]):
            self._episodes.append(Episode(*np.split(table, [-2 - len(self._low), -2], 1)))

    def _usable_steps(self, horizon: int = HORIZONS[0]) -> int:
        return sum(max(episode.steps - WINDOW - horizon, 0) for episode in self._episodes)

    def _run_episode(self, actor: Any, most_steps: int) -> float:
        """With random actions if there is no actor. The return is NaN if it was cut short."""
        number = len(self._episodes)
        random = np.random.default_rng([self._seed, number])
        half = (self._high - self._low) / 2
        rest = np.zeros_like(half).clip(self._low, self._high)
        noise = random.standard_normal(len(half))
        if actor:
            actor.reset()

        def act(last: Floats | None, observation: Floats) -> Floats:
            fresh = random.standard_normal(len(half))
            if not actor:
                noise[:] = SMOOTHNESS * noise + (1 - SMOOTHNESS**2) ** 0.5 * fresh
                action = rest + AMPLITUDE * half * noise
            else:
                actor.update(last, observation)
                action = np.nan_to_num(actor.act()) + NOISE * half * fresh
            return action.clip(self._low, self._high)

        seed = int(random.integers(2**31))
        episode, total = rollouts.run_episode(self._task, seed, act, most_steps)
        self._episodes.append(episode)
        return total

    def _fit(self, unbounded: Sequence[int]) -> PlanningPolicy:
        enough = max(LEAST_STEPS, self.steps / 2)
        horizon = max((h for h in HORIZONS if self._usable_steps(h) >= enough), default=HORIZONS[0])
        job = Job(horizon=horizon, seed=self._seed, settings=SETTINGS, window=WINDOW)
        model = fit_stand_in(self._episodes, job, unbounded)
        task = Task(self._low, self._high, SAMPLES, STEPS)
        return PlanningPolicy(model=model, task=task, payoff=fit_payoff(self._episodes, self._seed))
