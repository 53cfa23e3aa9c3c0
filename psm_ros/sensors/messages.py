"""Reads named numbers out of messages. The same readers take rclpy and rosbags messages."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

Values = dict[str, float]

IMU = "sensor_msgs/msg/Imu"
JOINT_STATE = "sensor_msgs/msg/JointState"
ODOMETRY = "nav_msgs/msg/Odometry"
TWIST = "geometry_msgs/msg/Twist"
TWIST_STAMPED = "geometry_msgs/msg/TwistStamped"
POSE_STAMPED = "geometry_msgs/msg/PoseStamped"
ARRAY = "std_msgs/msg/Float64MultiArray"


class Reader(NamedTuple):
    """`read` gives every field that the message holds. One that it lacks is absent, not zero."""

    read: Callable[[Any], Values]
    units: dict[str, str]  # by the start of the field's name

    def unit(self, field: str) -> str:
        return next((unit for start, unit in self.units.items() if field.startswith(start)), "")


def stamp_ns(message: Any) -> int:
    """The header's stamp, or 0 if there is none."""
    header = getattr(message, "header", None)
    return 0 if header is None else header.stamp.sec * 10**9 + header.stamp.nanosec


def frame_id(message: Any) -> str:
    """The frame that the message's fields are in."""
    header = getattr(message, "header", None)
    return str(getattr(message, "child_frame_id", header.frame_id if header else ""))


def _vector(name: str, vector: Any) -> Values:
    return {name + ".x": vector.x, name + ".y": vector.y, name + ".z": vector.z}


def _up(q: Any) -> Values:
    """The world's up axis in the sensor's frame: the same for q and -q, and at any heading."""
    size = q.x * q.x + q.y * q.y + q.z * q.z + q.w * q.w
    if not 1e-6 < size < math.inf:
        return {}
    return {
        "up.x": 2 * (q.x * q.z - q.w * q.y) / size,
        "up.y": 2 * (q.y * q.z + q.w * q.x) / size,
        "up.z": 1 - 2 * (q.x * q.x + q.y * q.y) / size,
    }


def _imu(message: Any) -> Values:
    """By the message's definition, a covariance that starts with -1 marks a part as absent."""
    values: Values = {}
    if message.angular_velocity_covariance[0] != -1:
        values |= _vector("angular_velocity", message.angular_velocity)
    if message.linear_acceleration_covariance[0] != -1:
        values |= _vector("linear_acceleration", message.linear_acceleration)
    if message.orientation_covariance[0] != -1:
        values |= _up(message.orientation)
    return values


def _joint_state(message: Any) -> Values:
    names = message.name
    values: Values = {}
    for quantity in ("position", "velocity", "effort"):
        numbers = getattr(message, quantity).tolist()
        if len(numbers) == len(names):
            values |= {f"{quantity}.{n}": x for n, x in zip(names, numbers, strict=True)}
    return values


def _twist(twist: Any) -> Values:
    return _vector("linear", twist.linear) | _vector("angular", twist.angular)


def _pose(message: Any) -> Values:
    return _vector("position", message.pose.position) | _up(message.pose.orientation)


def _array(message: Any) -> Values:
    return {f"data.{index}": value for index, value in enumerate(message.data.tolist())}


_TWIST_UNITS = {"linear": "m/s", "angular": "rad/s"}

# Odometry offers its body-frame twist only: a pose says where the robot is, not how it behaves.
READERS = {
    IMU: Reader(_imu, {"angular_velocity": "rad/s", "linear_acceleration": "m/s^2"}),
    JOINT_STATE: Reader(
        _joint_state, {"position": "rad or m", "velocity": "rad/s or m/s", "effort": "N m or N"}
    ),
    ODOMETRY: Reader(lambda message: _twist(message.twist.twist), _TWIST_UNITS),
    TWIST: Reader(_twist, _TWIST_UNITS),
    TWIST_STAMPED: Reader(lambda message: _twist(message.twist), _TWIST_UNITS),
    POSE_STAMPED: Reader(_pose, {"position": "m"}),
    ARRAY: Reader(_array, {}),
}
