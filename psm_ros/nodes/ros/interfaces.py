"""Small conversions between the package's own values and rclpy's."""

from array import array
from collections.abc import Callable
from difflib import get_close_matches
from importlib import import_module
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.clock import Clock, ClockType
from rclpy.exceptions import InvalidParameterTypeException
from rclpy.node import Node

from psm_ros.core.errors import InputError, unknown


def message_class(kind: str) -> Any:
    module, _, name = kind.replace("/", ".").rpartition(".")
    try:
        return getattr(import_module(module), name)
    except (ImportError, AttributeError) as error:
        raise InputError(f"the type {kind} is not installed; source its workspace") from error


def steady_timer(node: Node, period_s: float, callback: Callable[[], None]) -> Any:
    """One that runs whatever the simulated time does."""
    return node.create_timer(period_s, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))


def time_message(time_ns: int) -> Time:
    return Time(sec=time_ns // 10**9, nanosec=time_ns % 10**9)


def stamped(kind: Any, stamp_ns: int, fields: dict[str, Any]) -> Any:
    return refilled(kind(), stamp_ns, fields)


def refilled(message: Any, stamp_ns: int, fields: dict[str, Any]) -> Any:
    """Arrays go in as `array.array`, the one form that rclpy does not check entry by entry."""
    stamp = message.header.stamp
    stamp.sec, stamp.nanosec = divmod(stamp_ns, 10**9)
    for name, value in fields.items():
        if isinstance(value, np.ndarray):
            value = array(value.dtype.char, value.tobytes())
        setattr(message, name, value)
    return message


def live_name(node: Node, topic: str) -> str:
    """A recorded topic, moved into the node's namespace unless it is there already."""
    return topic if topic.startswith(node.get_namespace() + "/") else topic.lstrip("/")


def declare(node: Node, name: str, default: Any, description: str, read_only: bool = True) -> Any:
    """Declare a parameter and return its value. A default of `()` is for `numbers`."""
    number = type(default) in (int, float, tuple)
    descriptor = ParameterDescriptor(
        description=description, read_only=read_only, dynamic_typing=number
    )
    try:
        node.declare_parameter(name, "" if default == () else default, descriptor)
    except InvalidParameterTypeException as error:
        raise InputError(f"parameter '{name}' must be of type {type(default).__name__}") from error
    return setting(node, name, type(default))


def setting(node: Node, name: str, kind: type) -> Any:
    """A number may be typed in any way: 50, 50.0, or 5e1, which ROS can take for text."""
    value = node.get_parameter(name).value
    if kind not in (int, float):
        return value
    try:
        number = value if type(value) is int else float(str(value))
        if kind(number) == number:
            return kind(number)
    except (ValueError, OverflowError):
        pass
    raise InputError(f"parameter '{name}' must be of type {kind.__name__}, not {value!r}")


def numbers(node: Node, name: str) -> list[float]:
    """One number, a list of them, or text such as '[1, 0.5]', which ROS would refuse as mixed."""
    value = node.get_parameter(name).value
    if isinstance(value, str):
        value = value.strip("[] ").replace(",", " ").split()
    try:
        return [float(x) for x in np.atleast_1d([] if value is None else value)]
    except ValueError as error:
        raise InputError(f"parameter '{name}' must hold numbers, not {value!r}") from error


def serve(action: Callable[[], str], _: Any, response: Any) -> Any:
    """Answer a Trigger with what the action returns, or with why it was refused."""
    try:
        response.message, response.success = action(), True
    except InputError as error:
        response.message = str(error)
    return response


def refuse_misspelt(node: Node) -> None:
    """Other unknown names pass, as a file of parameters may serve several nodes."""
    declared = list(node.get_parameters_by_prefix(""))
    for name in node._parameter_overrides.keys() - declared:
        if get_close_matches(name, declared, cutoff=0.8):
            raise InputError(unknown("parameter", name, declared))
