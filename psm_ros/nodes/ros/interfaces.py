"""Short forms of what every node does with messages, topic names, timers and services."""

import time
from array import array
from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from rclpy.clock import Clock, ClockType
from rclpy.executors import Executor
from rclpy.node import Node
from rclpy.timer import Timer
from std_srvs.srv import Trigger

from psm_ros.core.errors import InputError


@cache
def message_class(kind: str) -> Any:
    module, _, name = kind.replace("/", ".").rpartition(".")
    try:
        return getattr(import_module(module), name)
    except (ImportError, AttributeError) as error:
        raise InputError(f"the type {kind} is not installed; source its workspace") from error


def steady_timer(node: Node, period_s: float, callback: Callable[[], None]) -> Timer:
    """A timer that runs whatever the simulated time does."""
    return node.create_timer(period_s, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))


def time_message(time_ns: int) -> Time:
    return Time(sec=time_ns // 10**9, nanosec=time_ns % 10**9)


def stamped(kind: type, stamp_ns: int, fields: dict[str, Any]) -> Any:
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


def resolved_name(node: Node, topic: str) -> str:
    """A recorded topic's `live_name` in full, after remapping."""
    return node.resolve_topic_name(live_name(node, topic))


def serve(action: Callable[[], str], _: object, response: Trigger.Response) -> Trigger.Response:
    """Answer a Trigger with what the action returns, or with why it was refused."""
    try:
        response.message = action()
        response.success = True
    except InputError as error:
        response.message = str(error)
    return response


def spin_until(executor: Executor, timeout_s: float, done: Callable[[], object] = bool) -> bool:
    """Returns False if the time ran out first. Without `done`, it is a pause."""
    deadline = time.monotonic() + timeout_s
    while not done():
        if (left_s := deadline - time.monotonic()) <= 0:
            return False
        executor.spin_once(min(left_s, 0.05))
    return True
