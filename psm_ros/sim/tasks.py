"""Gymnasium tasks: any with continuous actions, and presets with their velocities hidden."""

from typing import Any, NamedTuple

from psm_ros.core.errors import InputError, unknown
from psm_ros.sim import import_simulator


class Preset(NamedTuple):
    environment: str
    positions: int  # the leading entries of its observation; the rest are velocities
    episode_steps: int  # as in the thesis's table 7.1, for those that it has
    training_steps: int


PRESETS = {
    "cartpole": Preset("InvertedPendulum-v5", 2, 200, 80_000),
    "pendulum": Preset("Pendulum-v1", 2, 200, 200_000),
    "swimmer": Preset("Swimmer-v5", 3, 500, 500_000),
    "hopper": Preset("Hopper-v5", 5, 1000, 1_000_000),
    "walker": Preset("Walker2d-v5", 8, 1000, 1_000_000),
}
LONGEST_EPISODE = 1000  # for a task that sets no limit itself


def make_task(name: str) -> Any:
    """A Gymnasium environment whose observations and actions are flat vectors."""
    gymnasium = import_simulator("gymnasium")
    from gymnasium import spaces, wrappers

    try:
        if preset := PRESETS.get(name):
            task = gymnasium.make(preset.environment, max_episode_steps=preset.episode_steps)
            space = spaces.Box(-float("inf"), float("inf"), (preset.positions,), float)  # type: ignore[arg-type]
            return wrappers.TransformObservation(task, lambda x: x[: preset.positions], space)
        task = gymnasium.make(name)
    except gymnasium.error.UnregisteredEnv as error:
        raise InputError(unknown("task", name, [*PRESETS, *gymnasium.registry], 8)) from error
    except (gymnasium.error.Error, ImportError) as error:
        raise InputError(f"cannot make the task {name}: {error}") from error
    space = task.action_space
    if not (isinstance(space, spaces.Box) and len(space.shape) == 1 and space.is_bounded()):
        raise InputError(f"{name} has actions {space}, but a policy needs a bounded vector")
    if not (task.spec and task.spec.max_episode_steps):
        task = wrappers.TimeLimit(task, LONGEST_EPISODE)
    return wrappers.FlattenObservation(task)
