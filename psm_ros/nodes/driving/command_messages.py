"""Builds command messages from named values."""

import math
from array import array
from typing import Any

from rclpy.duration import Duration

from psm_ros.data.messages.defaults import ARRAY, JOINT_STATE, JOINT_TRAJECTORY, TWIST
from psm_ros.data.messages.orientation import Values
from psm_ros.nodes.ros.interfaces import message_class, time_message

BRAKING_S = 0.1  # after which a trajectory of velocities has come to rest
MEMBERS = {"position": "positions", "velocity": "velocities", "effort": "effort"}


def command_message(
    kind: str, before: Values, values: Values, stamp_ns: int, period_s: float
) -> Any:
    """`before` are the values that are in force."""
    message = message_class(kind)()
    if kind == ARRAY:
        message.data = array("d", [values[f"data.{index}"] for index in range(len(values))])
    elif kind == JOINT_TRAJECTORY:
        # Its stamp stays zero, which means "now". A controller refuses one that ends in the past.
        message.joint_names = _by_joint(values)[0]
        message.points = _points(before, values, period_s)
    elif kind == JOINT_STATE:
        message.name, columns = _by_joint(values)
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


def _points(before: Values, values: Values, period_s: float) -> list[object]:
    """A trajectory's points, as joint_trajectory_controller needs them by default.

    Without a point at time zero it would start from the measured position, and a loaded joint would
    sag anew with each message. It also rejects a trajectory that ends with a velocity.
    """
    start = values | {name: x for name, x in before.items() if name.startswith("position.")}
    rows = [(0.0, start), (period_s, values)]
    if moving := [name for name, x in values.items() if name.startswith("velocity.") and x]:
        rows.append((period_s + BRAKING_S, values | dict.fromkeys(moving, 0.0)))
    points = []
    for time_s, row in rows:
        columns = {MEMBERS[quantity]: column for quantity, column in _by_joint(row)[1].items()}
        due = Duration(nanoseconds=round(time_s * 1e9)).to_msg()
        points.append(message_class(f"{JOINT_TRAJECTORY}Point")(time_from_start=due, **columns))
    return points


def _by_joint(values: Values) -> tuple[list[str], dict[str, array]]:
    """The joints, and a column for each quantity that any has. It is NaN for those without."""
    quantities, joints = zip(*(name.split(".", 1) for name in values), strict=True)
    names = list(dict.fromkeys(joints))
    return names, {
        q: array("d", [values.get(f"{q}.{n}", math.nan) for n in names]) for q in set(quantities)
    }
