"""The default fields of common types. The same readers take rclpy and rosbags messages."""

import math
import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from psm_ros.data.messages.orientation import Values, up

IMU = "sensor_msgs/msg/Imu"
JOINT_STATE = "sensor_msgs/msg/JointState"
ODOMETRY = "nav_msgs/msg/Odometry"
TWIST = "geometry_msgs/msg/Twist"
TWIST_STAMPED = "geometry_msgs/msg/TwistStamped"
TWIST_MEASURED = "geometry_msgs/msg/TwistWithCovarianceStamped"
POSE_STAMPED = "geometry_msgs/msg/PoseStamped"
ARRAY = "std_msgs/msg/Float64MultiArray"
WRENCH_STAMPED = "geometry_msgs/msg/WrenchStamped"
LASER_SCAN = "sensor_msgs/msg/LaserScan"
JOINT_TRAJECTORY = "trajectory_msgs/msg/JointTrajectory"
IMAGE = "sensor_msgs/msg/Image"
COMPRESSED_IMAGE = "sensor_msgs/msg/CompressedImage"
STRING = "std_msgs/msg/String"
DISCRETE = re.compile(r"std_msgs/msg/(Bool|String|Byte|Char|U?Int\d+(MultiArray)?)")
TWISTS = (TWIST, TWIST_STAMPED)
CAMERAS = (IMAGE, COMPRESSED_IMAGE)

# For each type that holds a pose, the paths of its position and of its quaternion.
POSE_PATHS = {
    "geometry_msgs/msg/Pose": ("position", "orientation"),
    POSE_STAMPED: ("pose.position", "pose.orientation"),
    "geometry_msgs/msg/PoseWithCovarianceStamped": ("pose.pose.position", "pose.pose.orientation"),
    "geometry_msgs/msg/TransformStamped": ("transform.translation", "transform.rotation"),
    ODOMETRY: ("pose.pose.position", "pose.pose.orientation"),
}
SECTORS = 16  # of a laser scan


class Reader(NamedTuple):
    """`read` gives every field that the message holds. One that it lacks is absent, not zero."""

    read: Callable[[Any], Values]
    units: dict[str, str]  # by the first part of a field's name; all such parts are here

    def owns(self, field: str) -> bool:
        return re.split(r"[.\[]", field)[0] in self.units


def unit(kind: str, field: str) -> str:
    default = READERS.get(JOINT_STATE if kind == JOINT_TRAJECTORY else kind)
    return default.units.get(field.partition(".")[0], "") if default else ""


def compressed_topics(topic: str) -> set[str]:
    """The topics on which image_transport sends the same frames compressed."""
    return {f"{topic}/compressed", f"{topic}/compressedDepth"}


def make_header(message_class: Callable[[str], Any], stamp_ns: int, frame_id: str) -> Any:
    """`message_class` gives rclpy's or rosbags' class of a type's name."""
    seconds, rest = divmod(stamp_ns, 10**9)
    stamp = message_class("builtin_interfaces/msg/Time")(sec=seconds, nanosec=rest)
    return message_class("std_msgs/msg/Header")(stamp=stamp, frame_id=frame_id)


def stamp_ns(message: Any) -> int:
    """The header's stamp or the message's own, or 0 if there is none."""
    stamp = getattr(getattr(message, "header", message), "stamp", None)
    return stamp.sec * 10**9 + stamp.nanosec if stamp and hasattr(stamp, "nanosec") else 0


def frames(message: Any) -> tuple[str, str]:
    """The frame of the body that the message is about, and that of any pose in it."""
    own = str(getattr(getattr(message, "header", None), "frame_id", ""))
    if hasattr(message, "child_frame_id") or hasattr(message, "pose"):
        return str(getattr(message, "child_frame_id", "")), own
    return own, ""


def _vector(name: str, vector: Any) -> Values:
    return {name + ".x": vector.x, name + ".y": vector.y, name + ".z": vector.z}


def _imu(message: Any) -> Values:
    """By the message's definition, a covariance that starts with -1 marks a part as absent."""
    values: Values = {}
    if message.angular_velocity_covariance[0] != -1:
        values |= _vector("angular_velocity", message.angular_velocity)
    if message.linear_acceleration_covariance[0] != -1:
        values |= _vector("linear_acceleration", message.linear_acceleration)
    if message.orientation_covariance[0] != -1:
        values |= up(message.orientation)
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
    return _vector("position", message.pose.position) | up(message.pose.orientation)


def _array(message: Any) -> Values:
    return {f"data.{index}": value for index, value in enumerate(message.data.tolist())}


def _wrench(message: Any) -> Values:
    return _vector("force", message.wrench.force) | _vector("torque", message.wrench.torque)


def _scan(message: Any) -> Values:
    """The nearest return in each sector. By REP 117, -inf is too near and +inf too far."""
    ranges = np.asarray(message.ranges, float)
    low = message.range_min
    high = message.range_max if low < message.range_max < math.inf else math.nan
    valid = ((ranges >= low) & (ranges > 0)) | (ranges == -math.inf)
    ranges = np.where(valid, np.fmin(ranges, high).clip(low), np.nan)
    sectors = min(SECTORS, len(ranges))
    nearest = np.fmin.reduceat(ranges, np.arange(sectors) * len(ranges) // max(sectors, 1))
    return {f"nearest.{k}": x for k, x in enumerate(nearest.tolist()) if not math.isnan(x)}


TWIST_UNITS = {"linear": "m/s", "angular": "rad/s"}

# Odometry offers its body-frame twist only: a pose says where the robot is, not how it behaves.
READERS = {
    IMU: Reader(_imu, {"angular_velocity": "rad/s", "linear_acceleration": "m/s^2", "up": ""}),
    JOINT_STATE: Reader(
        _joint_state, {"position": "rad or m", "velocity": "rad/s or m/s", "effort": "N m or N"}
    ),
    ODOMETRY: Reader(lambda message: _twist(message.twist.twist), TWIST_UNITS),
    TWIST: Reader(_twist, TWIST_UNITS),
    TWIST_STAMPED: Reader(lambda message: _twist(message.twist), TWIST_UNITS),
    TWIST_MEASURED: Reader(lambda message: _twist(message.twist.twist), TWIST_UNITS),
    POSE_STAMPED: Reader(_pose, {"position": "m", "up": ""}),
    ARRAY: Reader(_array, {"data": ""}),
    WRENCH_STAMPED: Reader(_wrench, {"force": "N", "torque": "N m"}),
    LASER_SCAN: Reader(_scan, {"nearest": "m"}),
}
