"""Records a bag of the demo arm, faster than real time and without ROS."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from psm_ros.data.bags.definitions import standard_types
from psm_ros.data.bags.writer import bag_writer, header
from psm_ros.data.messages.defaults import COMPRESSED_IMAGE, IMU, JOINT_STATE
from psm_ros.sim import arm
from psm_ros.sim.camera import jpeg

type Picture = NDArray[np.uint8]
type Lens = Callable[[Picture, float], Picture]  # what becomes of the picture at a time in seconds


def record_demo(path: Path, duration_s: float, seed: int, lens: Lens | None = None) -> None:
    types = standard_types()
    robot = arm.Arm(seed)
    joint_state = types.types[JOINT_STATE]
    vector = types.types["geometry_msgs/msg/Vector3"]
    no_orientation = types.types["geometry_msgs/msg/Quaternion"](0, 0, 0, 1), -np.eye(1, 9)[0]
    empty = np.empty(0)
    steps = round(duration_s / arm.PERIOD_S)
    with bag_writer(path, types) as write:
        for step, setpoints in enumerate(arm.random_setpoints(steps, seed), 1):
            start_ns = step * arm.PERIOD_NS
            end_ns = start_ns + arm.PERIOD_NS
            command = joint_state(header(types, start_ns), arm.JOINTS, setpoints, empty, empty)
            write(f"/{arm.COMMANDS_TOPIC}", start_ns, command)
            position, velocity, turning, acceleration = robot.step(setpoints)
            joints = joint_state(header(types, end_ns), arm.JOINTS, position, velocity, empty)
            write(f"/{arm.JOINTS_TOPIC}", end_ns, joints)
            motion = vector(*turning), np.zeros(9), vector(*acceleration), np.zeros(9)
            imu = types.types[IMU](header(types, end_ns, "imu"), *no_orientation, *motion)
            write(f"/{arm.IMU_TOPIC}", end_ns, imu)
            if step % arm.CAMERA_STEPS:
                picture = robot.picture("camera")
                data = jpeg(lens(picture, step * arm.PERIOD_S) if lens else picture)
                image = types.types[COMPRESSED_IMAGE](header(types, end_ns, "camera"), "jpeg", data)
                write(f"/{arm.CAMERA_TOPIC}", end_ns, image)
