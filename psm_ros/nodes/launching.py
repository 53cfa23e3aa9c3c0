"""What the launch files share. It needs only ROS, as `ros2` may run outside the venv."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue


class Argument(NamedTuple):
    description: str
    default: str | None = ""  # None if it must be given
    kind: type | None = None  # of the node's parameter of the same name, if it is one


PLACEMENT = {
    "namespace": Argument("For nodes and topics"),
    "remap": Argument("Topics to rename, as 'imu:=imu/data,a:=b'"),
    "use_sim_time": Argument("true takes the time from /clock", kind=bool),
}


def describe(
    arguments: dict[str, Argument], build: Callable[[LaunchContext], list[Any]]
) -> LaunchDescription:
    declared = (
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (description, default, _) in arguments.items()
    )
    return LaunchDescription([*declared, OpaqueFunction(function=build)])


def value(name: str, kind: type) -> ParameterValue:
    return ParameterValue(LaunchConfiguration(name), value_type=kind)


def our_node(
    context: LaunchContext,
    executable: str,
    arguments: dict[str, Argument],
    parameters: dict[str, Any] | None = None,
    **options: Any,
) -> Node:
    """Arguments that are not empty become parameters, over those in any `params_file`."""
    given = {name: context.launch_configurations[name] for name in arguments}
    files = [Path(given["params_file"]).expanduser()] if "params_file" in given else []
    if files and not files[0].is_file():  # launch_ros would only warn, and run without it
        raise FileNotFoundError(f"params_file {files[0]} does not exist")
    typed = {name: value(name, a.kind) for name, a in arguments.items() if a.kind and given[name]}
    rules = given.get("remap", "").replace(",", " ").split()
    return Node(
        package="psm_ros",
        executable=executable,
        namespace=given["namespace"] or None,
        parameters=[*files, *filter(None, [typed | (parameters or {})])],
        ros_arguments=[word for rule in rules for word in ("--remap", rule)],
        output="screen",
        **options,
    )
