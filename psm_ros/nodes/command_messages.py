"""Builds command messages from named values."""

import math
from array import array
from typing import Any

from builtin_interfaces.msg import Duration

from psm_ros.nodes.interfaces import message_class, time_message
from psm_ros.sensors.messages import ARRAY, JOINT_STATE, JOINT_TRAJECTORY, TWIST


def command_message(kind: str, values: dict[str, float], stamp_ns: int, period_s: float) -> Any:
    message = message_class(kind)()
    if kind == ARRAY:
        message.data = array("d", [values[f"data.{index}"] for index in range(len(values))])
    elif kind == JOINT_TRAJECTORY:
        # Its stamp stays zero, which means "now". A controller refuses one that ends in the past.
        message.joint_names, columns = by_joint(values)
        point = message_class(f"{kind}Point")()
        for quantity, column in columns.items():
            setattr(
                point,
                {"position": "positions", "velocity": "velocities"}.get(quantity, quantity),
                column,
            )
        seconds, rest = divmod(round(period_s * 1e9), 10**9)
        point.time_from_start, message.points = Duration(sec=seconds, nanosec=rest), [point]
    elif kind == JOINT_STATE:
        message.name, columns = by_joint(values)
        for quantity, column in columns.items():
            setattr(message, quantity, column)
    else:
        twist = message if kind == TWIST else message.twist
        for name, value in values.items():
            part, axis = name.split(".")
            setattr(getattr(twist, part), axis, value)
    if kind not in (ARRAY, JOINT_TRAJECTORY, TWIST):
        message.header.stamp = time_message(stamp_ns)
    return message


def by_joint(values: dict[str, float]) -> tuple[list[str], dict[str, Any]]:
    """The joints, and a column for each quantity that any has. It is NaN for those without."""
    quantities, joints = zip(*(name.split(".", 1) for name in values), strict=True)
    names = list(dict.fromkeys(joints))
    return names, {
        q: array("d", [values.get(f"{q}.{n}", math.nan) for n in names]) for q in set(quantities)
    }
