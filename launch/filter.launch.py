"""Run the filter on a robot: ros2 launch psm_ros filter.launch.py model:=robot.psm"""

from pathlib import Path

from launch import LaunchDescription

from psm_ros.nodes.ros.launching import PLACEMENT, Argument, describe, our_node

SETTINGS = Path(__file__).parents[1] / "config" / "filter.yaml"
ARGUMENTS = {
    "model": Argument("The model file from 'psm fit'", None, str),
    "params_file": Argument("Settings, which other arguments override", str(SETTINGS)),
    "device": Argument("cpu, cuda, cuda:N, or auto for the faster", kind=str),
    "prediction_steps": Argument("Steps ahead in each prediction", kind=float),
    "publish_tf": Argument("true publishes the odometry's transform", kind=bool),
    "max_silence_s": Argument("How long odometry goes on without its sensors", kind=float),
    "state_file": Argument("Keeps the slow states from one run to the next", kind=str),
    "adapt": Argument("true keeps learning while running", kind=bool),
    "autostart": Argument("false waits for a lifecycle manager", kind=bool),
    "wait_for_model": Argument("true starts without a model, for ~/load to bring one", kind=bool),
    **PLACEMENT,
}


def generate_launch_description() -> LaunchDescription:
    return describe(ARGUMENTS, lambda context: [our_node(context, "filter_node", ARGUMENTS)])
