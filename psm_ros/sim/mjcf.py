"""Any MuJoCo model as a robot: joints, sensors and cameras out, a command for each actuator in."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from psm_ros.core.episode import Floats
from psm_ros.core.errors import InputError
from psm_ros.sim import import_simulator
from psm_ros.sim.camera import RayCamera
from psm_ros.sim.sensors import outputs_of


class Readings(NamedTuple):
    position: Floats
    velocity: Floats
    angular_velocity: Floats  # these two are empty without an IMU
    linear_acceleration: Floats


class Actuator(NamedTuple):
    name: str  # its joint's, unless it has none or shares it
    quantity: str  # position, velocity or effort


def joints_of(model: Any) -> list[Any]:
    """Hinges and sliders, as those have one number each."""
    return [joint for joint in map(model.joint, range(model.njnt)) if joint.type[0] >= 2]


def name_of(joint: Any) -> str:
    return str(joint.name or f"joint_{joint.id}")


def actuators_of(model: Any) -> list[Actuator]:
    motors = list(map(model.actuator, range(model.nu)))
    driven = [motor.trnid[0] if motor.trntype[0] == 0 else -1 for motor in motors]
    found = []
    for motor, joint in zip(motors, driven, strict=True):
        alone = joint >= 0 and driven.count(joint) == 1
        name = name_of(model.joint(joint)) if alone else motor.name or f"actuator_{motor.id}"
        stiffness, damping = motor.biasprm[1:3] * (motor.biastype[0] == 1)
        # An integrated velocity servo has stiffness too, but takes a speed.
        if stiffness and motor.dyntype[0] != 1:
            found.append(Actuator(name, "position"))
        else:
            found.append(Actuator(name, "velocity" if stiffness or damping else "effort"))
    return found


class Mjcf:
    """A sensor's `noise` in the file is the standard deviation of the noise on that reading."""

    reward = None
    terminated = truncated = False

    def __init__(self, path: Path, period_s: float = 0.02, seed: int = 0) -> None:
        self._mujoco = mujoco = import_simulator("mujoco")
        try:
            self._model = model = mujoco.MjModel.from_xml_path(str(path))
        except ValueError as error:
            raise InputError(f"cannot load {path}: {' '.join(str(error).split())}") from error
        self._data = mujoco.MjData(model)
        self._substeps = max(round(period_s / model.opt.timestep), 1)
        self.period_ns = round(self._substeps * model.opt.timestep * 1e9)
        joints = joints_of(model)
        self.joints = list(map(name_of, joints))
        self.actuators = actuators_of(model)
        self._position_indices = np.array([joint.qposadr[0] for joint in joints], int)
        self._velocity_indices = np.array([joint.dofadr[0] for joint in joints], int)

        sensors = list(map(model.sensor, range(model.nsensor)))
        imu_kinds = mujoco.mjtSensor.mjSENS_GYRO, mujoco.mjtSensor.mjSENS_ACCELEROMETER
        self._imu = [next((s for s in sensors if s.type[0] == kind), None) for kind in imu_kinds]
        noises = {(s.type[0], s.objid[0]): s.noise[0] for s in sensors}
        joint_kinds = mujoco.mjtSensor.mjSENS_JOINTPOS, mujoco.mjtSensor.mjSENS_JOINTVEL
        joint_noises = [[noises.get((int(kind), j.id), 0) for j in joints] for kind in joint_kinds]
        self._noises = *joint_noises, *(sensor.noise[0] if sensor else 0 for sensor in self._imu)
        self.outputs = outputs_of(mujoco, model, [sensor.id for sensor in self._imu if sensor])
        names = [model.camera(index).name or f"camera_{index}" for index in range(model.ncam)]
        self.cameras = {name: RayCamera(model, index) for index, name in enumerate(names)}
        self._random = np.random.default_rng(seed)
        self._start()

    def reset(self, seed: int | None = None) -> Readings:
        """Go to the first keyframe, if there is one."""
        self._random = self._random if seed is None else np.random.default_rng(seed)
        self._start()
        return self._read()

    def step(self, commands: ArrayLike) -> Readings:
        """Hold the commands for one period, and read the sensors at its end."""
        self._data.ctrl[:] = commands
        self._mujoco.mj_step(self._model, self._data, self._substeps)
        self._mujoco.mj_forward(self._model, self._data)  # mj_step leaves sensors a substep behind
        return self._read()

    def sensed(self, sensor: Any) -> Floats:
        """Of one of the `outputs`."""
        return self._random.normal(self._data.sensor(sensor.id).data, sensor.noise[0])

    def picture(self, camera: str) -> NDArray[np.uint8]:
        return self.cameras[camera].picture(self._data)

    def truth(self) -> Floats:
        """The joints' exact positions, then their velocities."""
        positions = self._data.qpos[self._position_indices]
        return np.concatenate([positions, self._data.qvel[self._velocity_indices]])

    def _start(self) -> None:
        self._mujoco.mj_resetDataKeyframe(self._model, self._data, 0)  # or with none, to qpos0
        self._mujoco.mj_forward(self._model, self._data)
        servos = [actuator.quantity == "position" for actuator in self.actuators]
        holding = np.where(servos, self._data.actuator_length, 0)
        self.rest = np.where(self._data.ctrl, self._data.ctrl, holding)  # the commands that hold it

    def _read(self) -> Readings:
        imu = (self._data.sensor(s.id).data if s else np.empty(0) for s in self._imu)
        exact = *np.split(self.truth(), 2), *imu
        return Readings(*map(self._random.normal, exact, self._noises))
