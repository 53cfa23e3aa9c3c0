"""Estimated targets as standard messages, where one fits."""

import math
from typing import Any

from geometry_msgs.msg import TwistWithCovarianceStamped
from sensor_msgs.msg import JointState

from psm_ros.core.spec import Target
from psm_ros.data.messages.defaults import JOINT_STATE
from psm_ros.nodes.driving.command_messages import command_message
from psm_ros.nodes.ros.interfaces import stamped

UNKNOWN_VARIANCE = 1e6  # of a twist's components that are not estimated
AXES = [f"{part}.{axis}" for part in ("linear", "angular") for axis in "xyz"]

Estimates = dict[str, tuple[float, float]]
"""The mean and the standard deviation, by field."""


def standard_kind(target: Target) -> Any:
    if target.type == JOINT_STATE:
        return JointState
    return TwistWithCovarianceStamped if set(AXES) & set(target.fields) else None


def standard_estimate(target: Target, stamp_ns: int, fields: dict[str, Any]) -> Any:
    """From the fields of an Estimate message."""
    pairs = zip(fields["mean"].tolist(), fields["std"].tolist(), strict=True)
    by_name = dict(zip(fields["names"], pairs, strict=True))
    build = joint_state if target.type == JOINT_STATE else twist
    message = build(stamp_ns, {name: by_name[f"{target.topic}/{name}"] for name in target.fields})
    message.header.frame_id = target.frame_id
    return message


def twist(stamp_ns: int, estimates: Estimates) -> TwistWithCovarianceStamped:
    message = stamped(TwistWithCovarianceStamped, stamp_ns, {})
    for index, name in enumerate(AXES):
        mean, std = estimates.get(name, (0.0, math.sqrt(UNKNOWN_VARIANCE)))
        part, axis = name.split(".")
        setattr(getattr(message.twist.twist, part), axis, mean)
        message.twist.covariance[7 * index] = std**2
    return message


def joint_state(stamp_ns: int, estimates: Estimates) -> JointState:
    means = {name: mean for name, (mean, _) in estimates.items()}
    return command_message(JOINT_STATE, {}, means, stamp_ns, 0.0)
