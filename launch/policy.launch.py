"""Drive a robot, once armed: ros2 launch psm_ros policy.launch.py model:=robot.psm"""

from pathlib import Path

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

SETTINGS = Path(__file__).parents[1] / "config" / "policy.yaml"
OVERRIDES = {
    "model": (str, "A model to plan with, or a policy"),
    "spec": (str, "Without a model, the spec of a robot to explore"),
    "explore": (bool, "true explores with a model too"),
    "command_min": (str, "One value, or one for each command, as '-0.2,-1'"),
    "command_max": (str, "Likewise"),
    "max_rate": (str, "Likewise, in the command's units a second"),
    "safe_effort": (str, "Likewise: the effort to send on stopping"),
    "interface": (str, "What a Float64MultiArray commands: position, velocity or effort"),
    "command_type": (str, "Such as geometry_msgs/msg/Twist"),
    "output_topic": (str, "Where to send commands, if not to the recorded topic"),
    "autostart": (bool, "false waits for a lifecycle manager"),
}
OTHERS = {
    "guard": ("true", "false runs without the guard, so nothing stops the robot if the node dies"),
    "namespace": ("", "For nodes and topics"),
    "remap": ("", "Topics to rename, as 'imu:=imu/data,a:=b'"),
    "params_file": (str(SETTINGS), "Settings"),
    "use_sim_time": ("false", "true takes the time from /clock"),
}


def generate_launch_description() -> LaunchDescription:
    arguments = {name: ("", text) for name, (_, text) in OVERRIDES.items()} | OTHERS
    return LaunchDescription(
        [
            *(
                DeclareLaunchArgument(n, default_value=d, description=t)
                for n, (d, t) in arguments.items()
            ),
            OpaqueFunction(function=nodes),
        ]
    )


def nodes(context: LaunchContext) -> list[Node]:
    given = context.launch_configurations
    settings = Path(given["params_file"]).expanduser()
    if not settings.is_file():  # launch_ros would only warn, and run without it
        raise FileNotFoundError(f"params_file {settings} does not exist")

    def value(name: str, kind: type) -> ParameterValue:
        return ParameterValue(LaunchConfiguration(name), value_type=kind)

    clock, guarded = {"use_sim_time": value("use_sim_time", bool)}, value("guard", bool)
    overrides = {name: value(name, kind) for name, (kind, _) in OVERRIDES.items() if given[name]}
    rules = given["remap"].replace(",", " ").split()
    common = {"package": "psm_ros", "namespace": given["namespace"] or None, "output": "screen"}
    policy = Node(
        executable="policy_node",
        parameters=[settings, overrides | clock | {"require_guard": guarded}],
        ros_arguments=[word for rule in rules for word in ("--remap", rule)],
        **common,
    )
    guard = Node(executable="guard_node", parameters=[clock], **common)
    return [policy, guard] if guarded.evaluate(context) else [policy]
