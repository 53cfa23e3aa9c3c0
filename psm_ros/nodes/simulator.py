"""The demo arm as a node: setpoints in; joints, IMU, camera and /clock out, in real time."""

import math

import numpy as np
from geometry_msgs.msg import Vector3
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from rosgraph_msgs.msg import Clock as ClockMessage
from sensor_msgs.msg import CompressedImage, Imu, JointState

from psm_ros.nodes.interfaces import declare, stamped, steady_timer, time_message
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
)


class SimulatorNode(Node):
    def __init__(self) -> None:
        super().__init__("psm_simulator")
        self._arm = Arm(declare(self, "seed", 1, "Seed of the sensor noise."))
        self._setpoints = np.zeros(len(JOINTS))
        self._time_ns = 0
        self._clock_out = self.create_publisher(ClockMessage, "/clock", 10)
        self._joints_out = self.create_publisher(JointState, JOINTS_TOPIC, 10)
        self._imu_out = self.create_publisher(Imu, IMU_TOPIC, 10)
        self._camera_out = self.create_publisher(CompressedImage, CAMERA_TOPIC, 10)
        self.create_subscription(
            JointState, COMMANDS_TOPIC, self._on_command, qos_profile_sensor_data
        )
        # This node makes the simulated time, so it cannot run on it.
        steady_timer(self, PERIOD_S, self._step)

    def _on_command(self, command: JointState) -> None:
        for name, position in zip(command.name, command.position, strict=False):
            if name in JOINTS and math.isfinite(position):
                self._setpoints[JOINTS.index(name)] = position

    def _step(self) -> None:
        readings = self._arm.step(self._setpoints)
        self._time_ns += PERIOD_NS
        self._clock_out.publish(ClockMessage(clock=time_message(self._time_ns)))
        joints = {"name": JOINTS, "position": readings.position, "velocity": readings.velocity}
        self._joints_out.publish(stamped(JointState, self._time_ns, joints))
        imu = stamped(Imu, self._time_ns, {})
        imu.header.frame_id = "imu"
        imu.orientation_covariance[0] = -1
        for name in ("angular_velocity", "linear_acceleration"):
            x, y, z = getattr(readings, name).tolist()
            setattr(imu, name, Vector3(x=x, y=y, z=z))
        self._imu_out.publish(imu)
        if self._time_ns % (CAMERA_STEPS * PERIOD_NS) == 0:
            image = stamped(
                CompressedImage, self._time_ns, {"format": "jpeg", "data": self._arm.jpeg()}
            )
            image.header.frame_id = "camera"
            self._camera_out.publish(image)
