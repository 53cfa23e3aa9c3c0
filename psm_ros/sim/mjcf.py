"""Any MuJoCo model as a robot: joints, an IMU and cameras out, a command for each actuator in."""

import sys
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from psm_ros.core.episode import Floats
from psm_ros.core.errors import InputError
from psm_ros.sim.camera import RayCamera

CAMERA_SIZE = 96, 72


class Readings(NamedTuple):
    position: Floats
    velocity: Floats
    angular_velocity: Floats  # these two are empty without an IMU
    linear_acceleration: Floats


class Actuator(NamedTuple):
    name: str  # its joint's, unless it has none or shares it
    quantity: str  # position, velocity or effort


def import_mujoco() -> Any:
    try:
        import mujoco
    except ImportError as error:
        raise InputError(
            f"{sys.executable} cannot import mujoco; install psm_ros with its extra 'sim'"
        ) from error
    return mujoco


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
        position = stiffness and motor.dyntype[0] != 1
        found.append(
            Actuator(
                name, "position" if position else "velocity" if stiffness or damping else "effort"
            )
        )
    return found


class Mjcf:
    """A sensor's `noise` in the file is the standard deviation of the noise on that reading."""

    reward, terminated, truncated = None, False, False

    def __init__(self, path: Path, period_s: float = 0.02, seed: int = 0) -> None:
        self._mujoco = mujoco = import_mujoco()
        try:
            self._model = model = mujoco.MjModel.from_xml_path(str(path))
        except ValueError as error:
            raise InputError(f"cannot load {path}: {' '.join(str(error).split())}") from error
        self._substeps = max(round(period_s / model.opt.timestep), 1)
        self.period_ns = round(self._substeps * model.opt.timestep * 1e9)
        self._data, self._joints = mujoco.MjData(model), joints_of(model)
        self.joints, self.actuators = list(map(name_of, self._joints)), actuators_of(model)
        self._indices = [
            np.array([getattr(j, key)[0] for j in self._joints], int)
            for key in ("qposadr", "dofadr")
        ]
        sensors, kinds = list(map(model.sensor, range(model.nsensor))), mujoco.mjtSensor
        noises = {(s.type[0], s.objid[0]): s.noise[0] for s in sensors}
        self._imu = [
            [s for s in sensors if s.type[0] == k][:1]
            for k in (kinds.mjSENS_GYRO, kinds.mjSENS_ACCELEROMETER)
        ]
        self._noises = [
            *(
                [noises.get((int(k), j.id), 0) for j in self._joints]
                for k in (kinds.mjSENS_JOINTPOS, kinds.mjSENS_JOINTVEL)
            ),
            *(found[0].noise[0] if found else 0 for found in self._imu),
        ]
        self.cameras = {
            model.camera(index).name or f"camera_{index}": RayCamera(
                mujoco, model, index, *CAMERA_SIZE
            )
            for index in range(model.ncam)
        }
        self._random = np.random.default_rng(seed)
        self._start()

    def reset(self, seed: int | None = None) -> Readings:
        """To the first keyframe, if there is one."""
        self._random = self._random if seed is None else np.random.default_rng(seed)
        self._start()
        return self._read()

    def step(self, commands: ArrayLike) -> Readings:
        """Hold the commands for one period, and read the sensors at its end."""
        self._data.ctrl[:] = commands
        self._mujoco.mj_step(self._model, self._data, self._substeps)
        self._mujoco.mj_forward(
            self._model, self._data
        )  # mj_step leaves sensors one substep behind
        return self._read()

    def picture(self, camera: str) -> NDArray[np.uint8]:
        return self.cameras[camera].picture(self._data)

    def truth(self) -> Floats:
        """The joints' exact positions, then their velocities."""
        return np.concatenate(
            [self._data.qpos[self._indices[0]], self._data.qvel[self._indices[1]]]
        )

    def _start(self) -> None:
        if self._model.nkey:
            self._mujoco.mj_resetDataKeyframe(self._model, self._data, 0)
        else:
            self._mujoco.mj_resetData(self._model, self._data)
        self._mujoco.mj_forward(self._model, self._data)
        lengths = zip(self.actuators, self._data.actuator_length, self._data.ctrl, strict=True)
        # The commands that keep it where it starts.
        self.rest = np.array([ctrl or (a.quantity == "position") * x for a, x, ctrl in lengths])

    def _read(self) -> Readings:
        imu = (self._data.sensor(found[0].id).data if found else np.empty(0) for found in self._imu)
        exact = *np.split(self.truth(), 2), *imu
        return Readings(
            *(self._random.normal(x, noise) for x, noise in zip(exact, self._noises, strict=True))
        )
