"""Small conversions between the package's own values and rclpy's."""

from array import array
from importlib import import_module
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.exceptions import InvalidParameterTypeException
from rclpy.node import Node
from std_msgs.msg import Header

from psm_ros.core.errors import InputError


def message_class(kind: str) -> Any:
    package, _, name = kind.split("/")
    return getattr(import_module(f"{package}.msg"), name)


def time_message(time_ns: int) -> Time:
    return Time(sec=time_ns // 10**9, nanosec=time_ns % 10**9)


def stamped(kind: Any, stamp_ns: int, fields: dict[str, Any]) -> Any:
    """Arrays go in as `array.array`, the one form that rclpy does not check entry by entry."""
    message = kind(header=Header(stamp=time_message(stamp_ns)))
    for name, value in fields.items():
        setattr(
            message, name, array("d", value.tobytes()) if isinstance(value, np.ndarray) else value
        )
    return message


def live_name(node: Node, topic: str) -> str:
    """A recorded topic, moved into the node's namespace unless it is there already."""
    return topic if topic.startswith(node.get_namespace() + "/") else topic.lstrip("/")


def declare(node: Node, name: str, default: Any, description: str, read_only: bool = True) -> Any:
    """Declare a parameter and return its value. A whole number will do for a real one."""
    real = isinstance(default, float)
    descriptor = ParameterDescriptor(
        description=description, read_only=read_only, dynamic_typing=real
    )
    try:
        value = node.declare_parameter(name, default, descriptor).value
        return float(value) if real else value
    except (InvalidParameterTypeException, TypeError, ValueError) as error:
        raise InputError(f"parameter '{name}' must be of type {type(default).__name__}") from error
