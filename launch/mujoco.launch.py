"""Run a MuJoCo robot on ROS topics: ros2 launch psm_ros mujoco.launch.py robot:=my_robot.xml"""

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

ARGUMENTS = {
    "robot": (str, "arm", "An MJCF file, or arm, servo, cartpole, swimmer, hopper or walker"),
    "period_s": (float, "0.02", "Of one step; a preset task has its own"),
    "lock_step": (bool, "false", "true takes one step for each command"),
    "seed": (int, "1", "Of the first episode"),
}


def generate_launch_description() -> LaunchDescription:
    settings = {
        n: ParameterValue(LaunchConfiguration(n), value_type=k)
        for n, (k, _, _) in ARGUMENTS.items()
    }
    return LaunchDescription(
        [
            *(
                DeclareLaunchArgument(n, default_value=d, description=t)
                for n, (_, d, t) in ARGUMENTS.items()
            ),
            DeclareLaunchArgument("namespace", default_value="", description="For its topics"),
            Node(
                package="psm_ros",
                executable="simulator_node",
                namespace=LaunchConfiguration("namespace"),
                parameters=[settings, {"use_sim_time": True}],
                output="screen",
            ),
        ]
    )
