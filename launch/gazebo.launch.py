"""Run a rover in Gazebo, bridged to ROS: ros2 launch psm_ros gazebo.launch.py"""

from pathlib import Path
from typing import Any

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, ExecuteProcess, OpaqueFunction, Shutdown
from launch.conditions import IfCondition
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

FOLDER = Path(__file__).parents[1] / "gazebo"
ARGUMENTS = {
    "world": (str(FOLDER / "rover.sdf"), "The SDF file"),
    "bridge": (str(FOLDER / "bridge.yaml"), "The configuration of ros_gz_bridge"),
    "gui": ("true", "false runs the server alone"),
    "namespace": ("", "For the robot's topics"),
}


def generate_launch_description() -> LaunchDescription:
    declared = (
        DeclareLaunchArgument(n, default_value=d, description=t) for n, (d, t) in ARGUMENTS.items()
    )
    return LaunchDescription([*declared, OpaqueFunction(function=processes)])


def processes(context: LaunchContext) -> list[Any]:
    given = context.launch_configurations
    server_only = ["-s"] * (not IfCondition(LaunchConfiguration("gui")).evaluate(context))
    return [
        ExecuteProcess(
            cmd=["gz", "sim", "-r", *server_only, str(Path(given["world"]).expanduser())],
            output="screen",
            on_exit=Shutdown(),
        ),
        Node(
            package="ros_gz_bridge",
            executable="parameter_bridge",
            namespace=given["namespace"] or None,
            parameters=[
                {
                    "config_file": ParameterValue(LaunchConfiguration("bridge"), value_type=str),
                    "use_sim_time": True,
                }
            ],
            output="screen",
        ),
    ]
