"""Turns a quaternion q into numbers that are the same for -q. A zero or NaN q gives none."""

import math
from typing import Any

Values = dict[str, float]


def is_quaternion(node: Any) -> bool:
    return type(node).__name__.endswith("Quaternion") and hasattr(node, "w")


def up(q: Any) -> Values:
    """The world's up axis in the sensor's frame, which is also the same at any heading."""
    size = q.x * q.x + q.y * q.y + q.z * q.z + q.w * q.w
    if not 1e-6 < size < math.inf:
        return {}
    return up_axis(q, size)


def up_axis(q: Any, size: Any) -> dict[str, Any]:
    """Of one quaternion or of arrays of them, given the squared length."""
    return {
        "up.x": 2 * (q.x * q.z - q.w * q.y) / size,
        "up.y": 2 * (q.y * q.z + q.w * q.x) / size,
        "up.z": 1 - 2 * (q.x * q.x + q.y * q.y) / size,
    }


def orientation(q: Any) -> Values:
    """The up axis, the Euler angles, and the components with the first non-zero one positive."""
    if not (axis := up(q)):
        return {}
    x, y, z = axis.values()
    sign = math.copysign(1.0, q.w or q.z or q.y or q.x)
    return {
        **axis,
        "roll": math.atan2(y, z),
        "pitch": math.atan2(-x, math.hypot(y, z)),
        "yaw": math.atan2(2 * (q.w * q.z + q.x * q.y), q.w**2 + q.x**2 - q.y**2 - q.z**2),
        **{name: sign * getattr(q, name) for name in "xyzw"},
    }
