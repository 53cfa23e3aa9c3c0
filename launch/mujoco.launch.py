"""Run a MuJoCo robot on ROS topics: ros2 launch psm_ros mujoco.launch.py robot:=my_robot.xml"""

from launch import LaunchDescription

from psm_ros.nodes.ros.launching import PLACEMENT, Argument, describe, our_node

ARGUMENTS = {
    "robot": Argument(
        "An MJCF file, or arm, servo, cartpole, swimmer, hopper or walker", "arm", str
    ),
    "period_s": Argument("Of one step; a preset task has its own", "0.02", float),
    "lock_step": Argument("true takes one step for each command", "false", bool),
    "seed": Argument("Of the first episode", "1", int),
    **PLACEMENT,
    "use_sim_time": Argument("It makes the simulated time itself", "true", bool),
}


def generate_launch_description() -> LaunchDescription:
    return describe(ARGUMENTS, lambda context: [our_node(context, "simulator_node", ARGUMENTS)])
