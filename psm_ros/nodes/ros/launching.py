"""What the launch files share. It needs only ROS, as `ros2` may run outside the venv."""

import atexit
import logging
import os
from collections.abc import Callable, Container
from functools import partial
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any, NamedTuple

import yaml
from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription, OpaqueFunction, Shutdown
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from psm_ros.core.processes.identity import LAUNCHER, own_identity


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


def include_filter(beside: str, **arguments: object) -> IncludeLaunchDescription:
    """filter.launch.py, from the folder of the launch file `beside`."""
    source = PythonLaunchDescriptionSource(str(Path(beside).with_name("filter.launch.py")))
    return IncludeLaunchDescription(source, launch_arguments=list(arguments.items()))


def value(name: str, kind: type) -> ParameterValue:
    return ParameterValue(LaunchConfiguration(name), value_type=kind)


def our_node(
    context: LaunchContext,
    executable: str,
    arguments: dict[str, Argument],
    parameters: dict[str, Any] | None = None,
    essential: bool = False,
) -> Node:
    """Arguments that are not empty become parameters, over those in any `params_file`.

    The node ends with the launch. If it is `essential`, the launch ends with it too.
    """
    given = {name: context.launch_configurations[name] for name in arguments}
    files = [Path(given["params_file"]).expanduser()] if "params_file" in given else []
    if files and not files[0].is_file():  # launch_ros would only warn, and run without it
        raise FileNotFoundError(f"params_file {files[0]} does not exist")
    typed = {name: value(name, a.kind) for name, a in arguments.items() if a.kind and given[name]}
    overrides = typed | (parameters or {})
    rules = given.get("remap", "").replace(",", " ").split()
    return Node(
        package="psm_ros",
        executable=executable,
        namespace=given["namespace"] or None,
        parameters=[*(_without(file, overrides) for file in files), *filter(None, [overrides])],
        ros_arguments=[word for rule in rules for word in ("--remap", rule)],
        output="screen",
        additional_env={LAUNCHER: own_identity()},
        on_exit=partial(_on_exit, essential),
    )


def _without(file: Path, names: Container[str]) -> Path:
    """A copy of a parameter file that lacks these names, or the file itself if it has none of them.

    A later value does not replace one of another type, or one under the node's own name.
    """
    document = yaml.compose(file.read_bytes())
    sections = [document]
    changed = False
    for section in sections:
        if isinstance(section, yaml.MappingNode):
            sections += [entry for _, entry in section.value if entry not in sections]
            kept = [(key, x) for key, x in section.value if not _is_setting(key, x, names)]
            changed |= len(kept) < len(section.value)
            section.value = kept
    if not changed:
        return file
    with NamedTemporaryFile(prefix="launch_params_", suffix=".yaml", delete=False) as copy:
        yaml.serialize(document, copy, encoding="utf-8")
    return Path(copy.name)


def _is_setting(key: yaml.Node, entry: yaml.Node, names: Container[str]) -> bool:
    return str(key.value) in names and not isinstance(entry, yaml.MappingNode)


def _on_exit(essential: bool, event: Any, context: LaunchContext) -> Shutdown | None:
    if context.is_shutdown:
        return None
    if status := event.returncode:
        atexit.register(_exit_with, status if status > 0 else 128 - status)
    return Shutdown(reason=f"{event.process_name} has ended") if essential else None


def _exit_with(status: int) -> None:
    """`ros2 launch` has no way to pass a node's status on, and would end with 0."""
    logging.shutdown()
    os._exit(status)
