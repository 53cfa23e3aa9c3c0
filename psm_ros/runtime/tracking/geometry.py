"""Builds the standard messages of odometry, paths and orientation, for nodes and bags alike."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from psm_ros.core.body import Found
from psm_ros.core.spec import Target
from psm_ros.data.messages.defaults import make_header
from psm_ros.models.odometry.odometer import UNKNOWN_VARIANCE, Odometer
from psm_ros.models.results import Estimate
from psm_ros.numerics.rigid import Pose, tilted

NOT_ESTIMATED = np.array([-1.0, *[0] * 8])  # as the covariance of a part of an Imu message


class Geometry(NamedTuple):
    message_class: Callable[
        [str], Any
    ]  # of rclpy or of rosbags, from a name such as nav_msgs/msg/Path

    def odometry(self, stamp_ns: int, odometer: Odometer) -> Any:
        twist = self._message(
            "Twist",
            linear=self._vector(odometer.twist[:3]),
            angular=self._vector(odometer.twist[3:]),
        )
        pose = self._pose(odometer.pose)
        return self.message_class("nav_msgs/msg/Odometry")(
            header=self._header(stamp_ns, odometer.source.frame_id),
            child_frame_id=odometer.source.child_frame_id,
            pose=self._message(
                "PoseWithCovariance", pose=pose, covariance=odometer.covariance.ravel()
            ),
            twist=self._message(
                "TwistWithCovariance", twist=twist, covariance=odometer.twist_covariance.ravel()
            ),
        )

    def transform(self, stamp_ns: int, odometer: Odometer) -> Any:
        pose = odometer.pose
        parts = {"translation": self._vector(pose.position), "rotation": self._quaternion(pose)}
        return self._message(
            "TransformStamped",
            header=self._header(stamp_ns, odometer.source.frame_id),
            child_frame_id=odometer.source.child_frame_id,
            transform=self._message("Transform", **parts),
        )

    def path(self, stamp_ns: int, period_s: float, frame_id: str, poses: list[Pose]) -> Any:
        """Each pose is stamped with the time that it is for."""
        headers = [
            self._header(stamp_ns + round(k * period_s * 1e9), frame_id) for k in range(len(poses))
        ]
        stamped = [
            self._message("PoseStamped", header=header, pose=self._pose(pose))
            for header, pose in zip(headers, poses, strict=True)
        ]
        return self.message_class("nav_msgs/msg/Path")(header=headers[0], poses=stamped)

    def orientation(self, stamp_ns: int, up: Found[Target], estimate: Estimate) -> Any:
        """Roll and pitch. The yaw is zero, and marked as unknown."""
        variance = np.square(estimate.std[up.columns]).sum() / 2
        return self.message_class("sensor_msgs/msg/Imu")(
            header=self._header(stamp_ns, up.source.frame_id or "base_link"),
            orientation=self._quaternion(tilted(estimate.mean[up.columns])),
            orientation_covariance=np.diag([variance, variance, UNKNOWN_VARIANCE]).ravel(),
            angular_velocity=self._vector(np.zeros(3)),
            angular_velocity_covariance=NOT_ESTIMATED,
            linear_acceleration=self._vector(np.zeros(3)),
            linear_acceleration_covariance=NOT_ESTIMATED,
        )

    def _message(self, name: str, **fields: Any) -> Any:
        return self.message_class(f"geometry_msgs/msg/{name}")(**fields)

    def _vector(self, values: np.ndarray, name: str = "Vector3") -> Any:
        return self._message(name, **dict(zip("xyzw", values.tolist(), strict=False)))

    def _quaternion(self, pose: Pose) -> Any:
        return self._vector(pose.quaternion, "Quaternion")

    def _pose(self, pose: Pose) -> Any:
        position = self._vector(pose.position, "Point")
        return self._message("Pose", position=position, orientation=self._quaternion(pose))

    def _header(self, stamp_ns: int, frame_id: str) -> Any:
        return make_header(self.message_class, stamp_ns, frame_id)
