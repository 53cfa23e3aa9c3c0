"""The demo robot: a two-joint MuJoCo arm with noisy encoders, an IMU and a camera."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.interpolate import PchipInterpolator

from psm_ros.core.episode import Floats
from psm_ros.core.errors import InputError
from psm_ros.sim.camera import RayCamera

PERIOD_S = 0.02
PERIOD_NS = round(PERIOD_S * 1e9)
JOINTS = ["shoulder", "elbow"]
REACH_RAD = 1.6
IMU_TOPIC, JOINTS_TOPIC, COMMANDS_TOPIC = "imu", "joint_states", "joint_commands"
CAMERA_TOPIC, CAMERA_STEPS = "camera/image/compressed", 2  # a frame in every second step


class Readings(NamedTuple):
    position: Floats
    velocity: Floats
    angular_velocity: Floats
    linear_acceleration: Floats


_NOISE = (0.002, 0.03, 0.01, 0.05)


class Arm:
    def __init__(self, seed: int = 0) -> None:
        try:
            import mujoco
        except ImportError as error:
            raise InputError(
                f"{sys.executable} cannot import mujoco; install it with 'pip install mujoco'"
            ) from error
        self._mujoco: Any = mujoco
        self._model = mujoco.MjModel.from_xml_path(str(Path(__file__).with_name("arm.xml")))
        self._data = mujoco.MjData(self._model)
        self._camera = RayCamera(mujoco, self._model, "side", 96, 72)
        self._random = np.random.default_rng(seed)

    def step(self, setpoints: ArrayLike) -> Readings:
        """Hold the joint setpoints for one period, and read the sensors at its end."""
        model, data = self._model, self._data
        data.ctrl[:] = setpoints
        self._mujoco.mj_step(model, data, round(PERIOD_S / model.opt.timestep))
        self._mujoco.mj_forward(model, data)  # mj_step leaves the sensors one substep behind
        exact = data.qpos, data.qvel, data.sensor("gyro").data, data.sensor("accelerometer").data
        return Readings(
            *(self._random.normal(x, noise) for x, noise in zip(exact, _NOISE, strict=True))
        )

    def picture(self) -> NDArray[np.uint8]:
        """What the camera sees now, in RGB."""
        return self._camera.picture(self._data)

    def jpeg(self) -> NDArray[Any]:
        return cv2.imencode(".jpg", cv2.cvtColor(self.picture(), cv2.COLOR_RGB2BGR))[1].ravel()

    def truth(self) -> Floats:
        """The joints' exact positions, then their velocities."""
        return np.concatenate([self._data.qpos, self._data.qvel])

    def jam(self, joint: str) -> None:
        """From now on the joint stays where it is."""
        self._model.joint(joint).damping[:] = 1e4

    def add_payload(self, mass_kg: float) -> None:
        """Make the forearm heavier, at its centre of mass."""
        self._model.body("forearm").mass[:] += mass_kg


def wander(steps: int, seed: int) -> Floats:
    """Smooth random setpoints that start from rest, (steps, joints)."""
    random, times = np.random.default_rng(seed), np.arange(steps) * PERIOD_S
    paths = []
    for _ in JOINTS:
        knots = np.cumsum([0, *random.uniform(0.25, 1.2, int(steps * PERIOD_S / 0.25) + 2)])
        goals = [0, *random.uniform(-REACH_RAD, REACH_RAD, len(knots) - 1)]
        paths.append(PchipInterpolator(knots, goals)(times))
    return np.stack(paths, 1)


def record(
    steps: int, seed: int, fault: Callable[[Arm], None] = lambda _: None, at: int = 0
) -> tuple[Floats, Floats, Floats]:
    """A wandering arm's readings, commands and true state. `fault` acts on it at step `at`."""
    arm, commands, rows = Arm(seed), wander(steps, seed), []
    for step, command in enumerate(commands):
        if step == at:
            fault(arm)
        rows.append((np.concatenate(arm.step(command)), arm.truth()))
    readings, truth = map(np.array, zip(*rows, strict=True))
    return readings, commands, truth
