"""Run the filter on a bag: ros2 launch psm_ros playback.launch.py model:=robot.psm bag:=BAG"""

from pathlib import Path

from launch import LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    IncludeLaunchDescription,
    RegisterEventHandler,
    Shutdown,
)
from launch.event_handlers import OnProcessExit
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

FILTER = str(Path(__file__).with_name("filter.launch.py"))


def generate_launch_description() -> LaunchDescription:
    player = Node(
        package="psm_ros",
        executable="player_node",
        namespace=LaunchConfiguration("namespace"),
        parameters=[
            {
                name: ParameterValue(LaunchConfiguration(name), value_type=kind)
                for name, kind in (("bag", str), ("model", str), ("rate", float))
            },
            {"use_sim_time": True},
        ],
        output="screen",
    )
    return LaunchDescription(
        [
            DeclareLaunchArgument("model", description="The model file from 'psm fit'"),
            DeclareLaunchArgument("bag", description="An MCAP, SQLite or ROS 1 bag"),
            DeclareLaunchArgument("rate", default_value="1.0", description="Playback speed"),
            DeclareLaunchArgument(
                "namespace",
                default_value="playback",
                description="Keeps the bag's commands away from a real robot",
            ),
            IncludeLaunchDescription(
                PythonLaunchDescriptionSource(FILTER),
                launch_arguments=[
                    ("model", LaunchConfiguration("model")),
                    ("use_sim_time", "true"),
                ],
            ),
            player,
            RegisterEventHandler(OnProcessExit(on_exit=Shutdown())),
        ]
    )
