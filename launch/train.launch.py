"""Record, fit and filter a running robot: ros2 launch psm_ros train.launch.py spec:=robot.yaml"""

from pathlib import Path
from typing import Any

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription, OpaqueFunction, Shutdown
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch.substitutions import LaunchConfiguration, TextSubstitution
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

FILTER = str(Path(__file__).with_name("filter.launch.py"))
ARGUMENTS = {
    "spec": ("", "The spec file that names the topics; by default the model's own spec"),
    "model": ("", "The model to start from; by default the folder's latest, if any"),
    "folder": ("psm_training", "Where episodes and models go"),
    "quick": ("false", "true stops each fit at the closed form"),
    "namespace": ("", "For nodes and inputs"),
    "remap": ("", "Topics to rename, as 'imu:=imu/data,a:=b'"),
    "use_sim_time": ("false", "true takes the time from /clock"),
}


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription(
        [
            *(
                DeclareLaunchArgument(name, default_value=default, description=text)
                for name, (default, text) in ARGUMENTS.items()
            ),
            OpaqueFunction(function=nodes),
        ]
    )


def nodes(context: LaunchContext) -> list[Any]:
    given = context.launch_configurations
    latest = Path(given["folder"]).expanduser() / "latest.psm"
    model = given["model"] or (str(latest) if latest.exists() else "")
    kinds = {"spec": str, "model": str, "folder": str, "quick": bool, "use_sim_time": bool}
    settings = {
        name: ParameterValue(LaunchConfiguration(name), value_type=kind)
        for name, kind in kinds.items()
        if given[name]
    }
    rules = given["remap"].replace(",", " ").split()
    return [
        Node(
            package="psm_ros",
            executable="trainer_node",
            namespace=given["namespace"] or None,
            parameters=[settings],
            ros_arguments=[word for rule in rules for word in ("--remap", rule)],
            output="screen",
            on_exit=Shutdown(),
        ),
        IncludeLaunchDescription(
            PythonLaunchDescriptionSource(FILTER),
            launch_arguments=[("model", TextSubstitution(text=model)), ("wait_for_model", "true")],
        ),
    ]
