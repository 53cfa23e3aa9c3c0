"""Drive a robot, once armed: ros2 launch psm_ros policy.launch.py model:=robot.psm"""

from pathlib import Path

from launch import LaunchContext, LaunchDescription
from launch_ros.actions import Node

from psm_ros.nodes.ros.launching import PLACEMENT, Argument, describe, our_node, value

SETTINGS = Path(__file__).parents[1] / "config" / "policy.yaml"
ARGUMENTS = {
    "model": Argument("A model to plan with, or a policy", kind=str),
    "spec": Argument("Other topics for a policy, or those of a robot to explore", kind=str),
    "explore": Argument("true explores with a model too", kind=bool),
    "command_min": Argument("One value, or one for each command, as '-0.2,-1'", kind=str),
    "command_max": Argument("Likewise", kind=str),
    "max_rate": Argument("Likewise, in the command's units a second", kind=str),
    "safe_effort": Argument("Likewise: the effort to send on stopping", kind=str),
    "interface": Argument("Of a Float64MultiArray: position, velocity or effort", kind=str),
    "command_type": Argument("Such as geometry_msgs/msg/Twist", kind=str),
    "output_topic": Argument("Where to send commands, if not to the recorded topic", kind=str),
    "limits": Argument("On readings and targets, as '/odom/linear.x=-0.1..0.3'", kind=str),
    "costs": Argument("That add to every goal, as 'effort=0.1,my_module:my_cost'", kind=str),
    "goal_costs": Argument("That a goal may name, as 'my_module:my_cost'", kind=str),
    "odometry_topic": Argument("The pose that goals refer to, if not the filter's", kind=str),
    "autostart": Argument("false waits for a lifecycle manager", kind=bool),
    "guard": Argument("false leaves nothing to stop the robot if the node dies", "true"),
    "params_file": Argument("Settings, which other arguments override", str(SETTINGS)),
    **PLACEMENT,
}


def generate_launch_description() -> LaunchDescription:
    return describe(ARGUMENTS, nodes)


def nodes(context: LaunchContext) -> list[Node]:
    guarded = value("guard", bool).evaluate(context)
    policy = our_node(context, "policy_node", ARGUMENTS, {"require_guard": guarded}, essential=True)
    guard = our_node(context, "guard_node", PLACEMENT, essential=True)
    return [policy, guard] if guarded else [policy]
