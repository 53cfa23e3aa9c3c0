"""A Gymnasium task as a robot with topics, and the spec by which a policy knows them."""

import numpy as np
from numpy.typing import ArrayLike

from psm_ros.core.episode import Floats
from psm_ros.core.spec import Spec
from psm_ros.data.messages.defaults import JOINT_STATE
from psm_ros.sim.arm import COMMANDS_TOPIC, JOINTS_TOPIC, PERIOD_S
from psm_ros.sim.camera import RayCamera
from psm_ros.sim.mjcf import Actuator, Readings, actuators_of, joints_of, name_of
from psm_ros.sim.sensors import Output
from psm_ros.sim.tasks import PRESETS, make_task


class TaskRobot:
    """Its only readings are the task's observation, as the positions of joints.

    Those are a MuJoCo preset's own last joints. Any other task's are numbered.
    """

    reward = 0.0
    terminated = truncated = False

    def __init__(self, name: str) -> None:
        self._task = task = make_task(name)
        [readings], [commands] = task.observation_space.shape, task.action_space.shape
        self.joints = [f"observation_{index}" for index in range(readings)]
        self.actuators = [Actuator(f"action_{index}", "effort") for index in range(commands)]
        if name in PRESETS and (model := getattr(task.unwrapped, "model", None)):
            self.joints = list(map(name_of, joints_of(model)[-readings:]))
            self.actuators = actuators_of(model)
        self.rest = np.zeros(commands)
        self.cameras: dict[str, RayCamera] = {}
        self.outputs: list[Output] = []
        self.period_ns = round(1e9 * getattr(task.unwrapped, "dt", PERIOD_S))

    @property
    def spec(self) -> Spec:
        common = {"type": JOINT_STATE, "rate_hz": 1e9 / self.period_ns}
        positions = [f"position.{joint}" for joint in self.joints]
        efforts = [f"{quantity}.{name}" for name, quantity in self.actuators]
        sensor = common | {"topic": JOINTS_TOPIC, "fields": positions}
        command = common | {"topic": COMMANDS_TOPIC, "fields": efforts, "idle": 0}
        sections = {"period_s": self.period_ns / 1e9, "observations": sensor, "actions": command}
        return Spec.model_validate(sections)

    def reset(self, seed: int | None = None) -> Readings:
        self.reward = 0.0
        self.terminated = self.truncated = False
        return _readings(self._task.reset(seed=seed)[0])

    def step(self, commands: ArrayLike) -> Readings:
        space = self._task.action_space
        action = np.clip(commands, space.low, space.high).astype(space.dtype)
        observation, reward, terminated, truncated, _ = self._task.step(action)
        self.reward = float(reward)
        self.terminated = bool(terminated)
        self.truncated = bool(truncated)
        return _readings(observation)


def _readings(positions: Floats) -> Readings:
    return Readings(np.array(positions, float), *np.empty((3, 0)))
