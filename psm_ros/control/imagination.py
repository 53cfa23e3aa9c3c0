"""A model in the place of its robot: it takes its own predictions for readings."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

import numpy as np

from psm_ros.control.explorer import Explorer
from psm_ros.control.limits import Limits
from psm_ros.core.episode import Floats, Recordings
from psm_ros.core.errors import InputError, check_whole
from psm_ros.models.inputs import as_named
from psm_ros.models.live_filter import LiveFilter
from psm_ros.models.model import Model
from psm_ros.sim import import_simulator

STARTS = 200
STEPS_BETWEEN = 10
MARGIN = 0.5  # of a reading's recorded range, by which an imagined one may pass it


def wander(model: Model, live: LiveFilter) -> Iterator[Floats]:
    """Steps the filter on its predictions, under commands as in training. Yields each command."""
    explorer = Explorer(Limits.within(*model.action_range, model.coverage.action_change))
    command = model.weights.units.action_mean
    reading = model.weights.units.mean
    while True:
        live.update(command, reading)
        yield command
        command = explorer.act(command)
        reading = live.predict(command[None]).mean[0]
        reading = reading.clip(model.coverage.reading_low, model.coverage.reading_high)


class Imagination:
    """One imagined robot, or with `streams` many."""

    def __init__(
        self, model: Model, streams: tuple[int, ...], starts: list[Any], noise: float
    ) -> None:
        """`starts` are snapshots of a filter. `noise` is in the model's usual one-step errors."""
        self.streams = streams
        self.action_range = model.action_range
        low, high = model.coverage[:2]
        margin = MARGIN * (high - low) + 1e-6
        self.bounds = low - margin, high + margin
        self._live = model.filters(streams[0]) if streams else model.filter()
        self._starts = _each(lambda *parts: np.array(parts), *starts)
        self._count = len(starts)
        weights = model.weights
        self._noise = noise * weights.units.scale * weights.monitor.intervals.usual[0]

    def restart(self, which: np.ndarray, random: np.random.Generator) -> Floats:
        """Put these streams into random states. Returns the readings of all."""
        chosen = random.integers(self._count, size=self.streams)

        def merged(starts: Floats, present: Floats) -> Floats:
            return np.where(which[..., None], starts[chosen], present)

        self._live.restore(_each(merged, self._starts, self._live.snapshot()))
        return self._live.readings.clip(*self.bounds)

    def step(self, action: Floats, random: np.random.Generator) -> Floats:
        mean = self._live.predict(action[..., None, :]).mean[..., 0, :]
        reading = random.normal(mean, self._noise).clip(*self.bounds)
        self._live.update(action, reading)
        return reading


def make_env(
    model: Model,
    reward: Callable[[Floats, Floats], Any] | None = None,
    count: int | None = None,
    *,
    terminated: Callable[[Floats, Floats], Any] | None = None,
    episode_steps: int = 200,
    starts: tuple[Recordings, Recordings] | None = None,
    noise: float = 1.0,
) -> Any:
    """The model as a Gymnasium environment, or with `count` as a vector of that many.

    `reward` and `terminated` take an observation and the action that led to it, with a row for each
    environment of a vector. Episodes start in states that the model reaches under random commands,
    or in those of `starts`, which are observations and actions as for `fit`.
    """
    import_simulator("gymnasium")
    from psm_ros.control.environments import ModelEnv, ModelVectorEnv

    if not isinstance(model, Model) or not model.action_names:
        raise InputError("an environment needs a model with commands")
    if not 0 <= noise < np.inf:
        raise InputError(f"noise must be 0 or more, not {noise}")
    check_whole("episode_steps", episode_steps, 1, 10**9)
    states = _recorded(model, *starts) if starts else _wandered(model)
    world = Imagination(model, () if count is None else (count,), states, noise)
    sort = ModelEnv if count is None else ModelVectorEnv
    return sort(world, reward, terminated, episode_steps)


def _wandered(model: Model) -> list[Any]:
    live = model.filter()
    steps = islice(wander(model, live), model.window, None, STEPS_BETWEEN)
    return [live.snapshot() for _ in islice(steps, STARTS)]


def _recorded(model: Model, observations: Recordings, actions: Recordings) -> list[Any]:
    episodes = as_named((observations, actions, None), model.columns, targets_needed=False)
    stride = max(sum(episode.steps for episode in episodes) // (10 * STARTS), 1)
    live = model.filter()
    found = []
    for episode in episodes:
        live.reset()
        for step in range(episode.steps):
            live.update(episode.actions[step], episode.observations[step])
            if (
                step >= min(model.window, episode.steps - 1)
                and not (episode.steps - 1 - step) % stride
            ):
                found.append(live.snapshot())
    return found


def _each(function: Callable[..., Floats], *snapshots: Any) -> Any:
    """Apply it to the arrays that are in the same place in these nested tuples."""
    if not isinstance(snapshots[0], tuple):
        return function(*snapshots)
    return tuple(_each(function, *parts) for parts in zip(*snapshots, strict=True))
