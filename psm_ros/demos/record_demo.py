"""Records a bag of the demo arm, faster than real time and without ROS."""

from pathlib import Path

import numpy as np

from psm_ros.data.bags.definitions import standard_types
from psm_ros.data.bags.writer import bag_writer, header
from psm_ros.data.messages.defaults import COMPRESSED_IMAGE, IMU, JOINT_STATE
from psm_ros.sim.arm import (
    CAMERA_STEPS,
    CAMERA_TOPIC,
    COMMANDS_TOPIC,
    IMU_TOPIC,
    JOINTS,
    JOINTS_TOPIC,
    PERIOD_NS,
    PERIOD_S,
    Arm,
    wander,
)
from psm_ros.sim.camera import jpeg


def record_demo(path: Path, duration_s: float, seed: int) -> None:
    types, arm = standard_types(), Arm(seed)
    joint_state, imu = types.types[JOINT_STATE], types.types[IMU]
    vector = types.types["geometry_msgs/msg/Vector3"]
    no_orientation = types.types["geometry_msgs/msg/Quaternion"](0, 0, 0, 1), -np.eye(1, 9)[0]
    empty, unknown = np.empty(0), np.zeros(9)
    with bag_writer(path, types) as write:
        for step, setpoints in enumerate(wander(round(duration_s / PERIOD_S), seed), 1):
            start_ns, end_ns = step * PERIOD_NS, (step + 1) * PERIOD_NS
            command = joint_state(header(types, start_ns), JOINTS, setpoints, empty, empty)
            write(f"/{COMMANDS_TOPIC}", start_ns, command)
            position, velocity, turning, acceleration = arm.step(setpoints)
            joints = joint_state(header(types, end_ns), JOINTS, position, velocity, empty)
            write(f"/{JOINTS_TOPIC}", end_ns, joints)
            motion = vector(*turning), unknown, vector(*acceleration), unknown
            write(
                f"/{IMU_TOPIC}", end_ns, imu(header(types, end_ns, "imu"), *no_orientation, *motion)
            )
            if step % CAMERA_STEPS:
                image = types.types[COMPRESSED_IMAGE](
                    header(types, end_ns, "camera"), "jpeg", jpeg(arm.picture("camera"))
                )
                write(f"/{CAMERA_TOPIC}", end_ns, image)
