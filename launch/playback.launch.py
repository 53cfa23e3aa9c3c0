"""Run the filter on a bag: ros2 launch psm_ros playback.launch.py model:=robot.psm bag:=BAG"""

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, RegisterEventHandler, Shutdown
from launch.event_handlers import OnProcessExit
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node

from psm_ros.nodes.ros.launching import include_filter, value

PLAYER = {"bag": str, "model": str, "rate": float}  # the arguments that are its parameters


def generate_launch_description() -> LaunchDescription:
    settings = {name: value(name, kind) for name, kind in PLAYER.items()}
    player = Node(
        package="psm_ros",
        executable="player_node",
        namespace=LaunchConfiguration("namespace"),
        parameters=[settings, {"use_sim_time": True}],
        output="screen",
    )
    return LaunchDescription(
        [
            DeclareLaunchArgument("model", description="The model file from 'psm fit'"),
            DeclareLaunchArgument("bag", description="An MCAP, SQLite or ROS 1 bag"),
            DeclareLaunchArgument("rate", default_value="1.0", description="Playback speed"),
            DeclareLaunchArgument(
                "prediction_steps", default_value="", description="In each prediction and path"
            ),
            DeclareLaunchArgument(
                "namespace",
                default_value="playback",
                description="Keeps the bag's commands away from a real robot",
            ),
            include_filter(__file__, model=LaunchConfiguration("model"), use_sim_time="true"),
            player,
            RegisterEventHandler(OnProcessExit(on_exit=Shutdown())),
        ]
    )
