"""Run a rover in Gazebo, bridged to ROS: ros2 launch psm_ros gazebo.launch.py"""

from pathlib import Path
from typing import Any

from launch import LaunchContext, LaunchDescription
from launch.actions import ExecuteProcess, Shutdown
from launch_ros.actions import Node

from psm_ros.nodes.ros.launching import Argument, describe, value

FOLDER = Path(__file__).parents[1] / "gazebo"
ARGUMENTS = {
    "world": Argument("The SDF file", str(FOLDER / "rover.sdf")),
    "bridge": Argument("The configuration of ros_gz_bridge", str(FOLDER / "bridge.yaml")),
    "gui": Argument("false runs the server alone", "true"),
    "namespace": Argument("For the robot's topics"),
}


def generate_launch_description() -> LaunchDescription:
    return describe(ARGUMENTS, processes)


def processes(context: LaunchContext) -> list[Any]:
    given = context.launch_configurations
    server_only = [] if value("gui", bool).evaluate(context) else ["-s"]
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
            parameters=[{"config_file": value("bridge", str), "use_sim_time": True}],
            output="screen",
        ),
    ]
