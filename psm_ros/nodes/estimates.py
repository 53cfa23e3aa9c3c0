"""Publishes estimated targets: all together, and each as a standard message where one fits."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from geometry_msgs.msg import TwistWithCovarianceStamped
from rclpy.node import Node
from sensor_msgs.msg import JointState

from psm_ros.core.spec import Target
from psm_ros.msg import Estimate
from psm_ros.nodes.interfaces import stamped
from psm_ros.runtime.outputs import estimate_fields
from psm_ros.runtime.tracker import Tracker
from psm_ros.sensors.messages import JOINT_STATE

UNKNOWN_VARIANCE = 1e6  # of a twist's components that are not estimated
AXES = [f"{part}.{axis}" for part in ("linear", "angular") for axis in "xyz"]

Estimates = dict[str, tuple[float, float]]
"""The mean and the standard deviation, by field."""


class EstimatePublishers:
    def __init__(self, node: Node, tracker: Tracker, depth: int) -> None:
        self._node, self._tracker = node, tracker
        self._all = node.create_publisher(Estimate, "~/estimate", depth)
        self._standard: list[tuple[Target, Any, Callable[[int, Estimates], Any]]] = []
        for target in tracker.spec.targets:
            if target.type == JOINT_STATE:
                kind, build = JointState, joint_state
            elif set(AXES) & set(target.fields):
                kind, build = TwistWithCovarianceStamped, twist
            else:
                continue
            publisher = node.create_publisher(kind, f"~/estimate{target.topic}", depth)
            self._standard.append((target, publisher, build))

    def publish(self, stamp_ns: int) -> None:
        fields = estimate_fields(self._tracker)
        self._all.publish(stamped(Estimate, stamp_ns, fields))
        pairs = zip(fields["mean"].tolist(), fields["std"].tolist(), strict=True)
        by_name = dict(zip(fields["names"], pairs, strict=True))
        for target, publisher, build in self._standard:
            if publisher.get_subscription_count():
                message = build(
                    stamp_ns, {f: by_name[f"{target.topic}/{f}"] for f in target.fields}
                )
                message.header.frame_id = target.frame_id
                publisher.publish(message)

    def close(self) -> None:
        for publisher in (self._all, *(publisher for _, publisher, _ in self._standard)):
            self._node.destroy_publisher(publisher)


def twist(stamp_ns: int, estimates: Estimates) -> TwistWithCovarianceStamped:
    message = stamped(TwistWithCovarianceStamped, stamp_ns, {})
    for index, name in enumerate(AXES):
        mean, std = estimates.get(name, (0.0, math.sqrt(UNKNOWN_VARIANCE)))
        part, axis = name.split(".")
        setattr(getattr(message.twist.twist, part), axis, mean)
        message.twist.covariance[7 * index] = std**2
    return message


def joint_state(stamp_ns: int, estimates: Estimates) -> JointState:
    """A quantity that is estimated for no joint is empty; for only some, NaN for the others."""
    quantities, joints = zip(*(name.split(".", 1) for name in estimates), strict=True)
    names = list(dict.fromkeys(joints))
    fields = {
        quantity: np.array([estimates.get(f"{quantity}.{n}", (math.nan,))[0] for n in names])
        for quantity in set(quantities)
    }
    return stamped(JointState, stamp_ns, {"name": names, **fields})
