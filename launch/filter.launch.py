"""Run the filter on a robot: ros2 launch psm_ros filter.launch.py model:=robot.psm"""

from pathlib import Path

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

SETTINGS = Path(__file__).parents[1] / "config" / "filter.yaml"
OVERRIDES = {
    "device": (str, "cpu, cuda or cuda:N"),
    "prediction_steps": (float, "Steps ahead in each prediction"),
    "autostart": (bool, "false waits for a lifecycle manager"),
    "wait_for_model": (bool, "true starts without a model, for ~/load to bring one"),
    "use_sim_time": (bool, "true takes the time from /clock"),
}


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription(
        [
            DeclareLaunchArgument("model", description="The model file from 'psm fit'"),
            DeclareLaunchArgument("namespace", default_value="", description="For node and inputs"),
            DeclareLaunchArgument(
                "remap", default_value="", description="Topics to rename, as 'imu:=imu/data,a:=b'"
            ),
            DeclareLaunchArgument(
                "params_file", default_value=str(SETTINGS), description="Settings"
            ),
            *(
                DeclareLaunchArgument(
                    name, default_value="", description=f"{text}; overrides the file"
                )
                for name, (_, text) in OVERRIDES.items()
            ),
            OpaqueFunction(function=filter_node),
        ]
    )


def filter_node(context: LaunchContext) -> list[Node]:
    given = context.launch_configurations
    settings = Path(given["params_file"]).expanduser()
    if not settings.is_file():  # launch_ros would only warn, and run without it
        raise FileNotFoundError(f"params_file {settings} does not exist")
    overrides = {
        name: ParameterValue(LaunchConfiguration(name), value_type=kind)
        for name, (kind, _) in {**OVERRIDES, "model": (str, "")}.items()
        if given[name]
    }
    rules = given["remap"].replace(",", " ").split()
    node = Node(
        package="psm_ros",
        executable="filter_node",
        namespace=given["namespace"] or None,
        parameters=[settings, overrides],
        ros_arguments=[word for rule in rules for word in ("--remap", rule)],
        output="screen",
    )
    return [node]
