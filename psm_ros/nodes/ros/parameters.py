"""Declares and reads a node's parameters, with errors that name the cause."""

from difflib import get_close_matches
from pathlib import Path
from typing import Any

import numpy as np
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.exceptions import InvalidParameterTypeException
from rclpy.node import Node

from psm_ros.core.errors import InputError, unknown
from psm_ros.nodes.ros.internals import parameter_overrides


def declare(node: Node, name: str, default: Any, description: str, read_only: bool = True) -> Any:
    """Declare a parameter and return its value. A default of `()` is for lists."""
    number = type(default) in (int, float, tuple)
    descriptor = ParameterDescriptor(
        description=description, read_only=read_only, dynamic_typing=number
    )
    try:
        node.declare_parameter(name, "" if default == () else default, descriptor)
    except InvalidParameterTypeException as error:
        raise InputError(f"parameter '{name}' must be of type {type(default).__name__}") from error
    return setting(node, name, type(default))


def declare_path(node: Node, name: str, description: str) -> Path | None:
    path = declare(node, name, "", description)
    return Path(path).expanduser() if path else None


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


def texts(node: Node, name: str) -> list[str]:
    """A list of texts, or one text with commas between them."""
    value = node.get_parameter(name).value or []
    parts = value if isinstance(value, list) else str(value).strip("[] ").split(",")
    return [text for part in parts if (text := str(part).strip())]


def refuse_misspelt(node: Node) -> None:
    """Refuse a name close to a declared one. Others pass: a file may serve several nodes."""
    declared = list(node.get_parameters_by_prefix(""))
    for name in parameter_overrides(node).difference(declared):
        if get_close_matches(name, declared, cutoff=0.8):
            raise InputError(unknown("parameter", name, declared))
