"""A preset task as a robot with topics, and the spec by which a policy knows them."""

import numpy as np
from numpy.typing import ArrayLike

from psm_ros.core.episode import Floats
from psm_ros.core.spec import Command, Sensor, Spec
from psm_ros.sim.arm import COMMANDS_TOPIC, JOINTS_TOPIC
from psm_ros.sim.camera import RayCamera
from psm_ros.sim.mjcf import Readings, actuators_of, joints_of, name_of
from psm_ros.sim.tasks import PRESETS, make_task

JOINT_STATE = "sensor_msgs/msg/JointState"


class TaskRobot:
    """It shows what the task's observation does, which is the positions of the last joints."""

    def __init__(self, name: str) -> None:
        self._task = make_task(name)
        model = self._task.unwrapped.model
        self.joints = list(map(name_of, joints_of(model)[-PRESETS[name].positions :]))
        self.actuators, self.rest = actuators_of(model), np.zeros(model.nu)
        self.cameras: dict[str, RayCamera] = {}
        self.period_ns = round(1e9 * self._task.unwrapped.dt)
        self.reward, self.terminated, self.truncated = 0.0, False, False

    @property
    def spec(self) -> Spec:
        common = {"type": JOINT_STATE, "rate_hz": 1e9 / self.period_ns}
        positions = [f"position.{joint}" for joint in self.joints]
        efforts = [f"{quantity}.{name}" for name, quantity in self.actuators]
        return Spec(
            period_s=self.period_ns / 1e9,
            observations=[
                Sensor.model_validate(common | {"topic": JOINTS_TOPIC, "fields": positions})
            ],
            actions=[
                Command.model_validate(
                    common | {"topic": COMMANDS_TOPIC, "fields": efforts, "idle": 0}
                )
            ],
        )

    def reset(self, seed: int | None = None) -> Readings:
        self.reward, self.terminated, self.truncated = 0.0, False, False
        return _readings(self._task.reset(seed=seed)[0])

    def step(self, commands: ArrayLike) -> Readings:
        space = self._task.action_space
        action = np.clip(commands, space.low, space.high).astype(space.dtype)
        observation, reward, terminated, truncated, _ = self._task.step(action)
        self.reward, self.terminated, self.truncated = (
            float(reward),
            bool(terminated),
            bool(truncated),
        )
        return _readings(observation)


def _readings(positions: Floats) -> Readings:
    return Readings(np.array(positions, float), *np.empty((3, 0)))
