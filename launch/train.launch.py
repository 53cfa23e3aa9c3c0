"""Record, fit and filter a running robot: ros2 launch psm_ros train.launch.py spec:=robot.yaml"""

from pathlib import Path
from typing import Any

from launch import LaunchContext, LaunchDescription
from launch.substitutions import TextSubstitution

from psm_ros.nodes.ros.launching import PLACEMENT, Argument, describe, include_filter, our_node

ARGUMENTS = {
    "spec": Argument("The spec file that names the topics; by default the model's own", kind=str),
    "model": Argument("The model to start from; by default the folder's latest, if any", kind=str),
    "folder": Argument("Where episodes and models go", "psm_training", str),
    "quick": Argument("true stops each fit at the closed form", "false", bool),
    **PLACEMENT,
}


def generate_launch_description() -> LaunchDescription:
    return describe(ARGUMENTS, nodes)


def nodes(context: LaunchContext) -> list[Any]:
    given = context.launch_configurations
    latest = Path(given["folder"]).expanduser() / "latest.psm"
    model = given["model"] or (str(latest) if latest.exists() else "")
    return [
        our_node(context, "trainer_node", ARGUMENTS, essential=True),
        include_filter(__file__, model=TextSubstitution(text=model), wait_for_model="true"),
    ]
