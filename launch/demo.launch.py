"""Record, fit and filter a MuJoCo arm: ros2 launch psm_ros demo.launch.py"""

from pathlib import Path
from typing import Any

from launch import LaunchContext, LaunchDescription
from launch.actions import ExecuteProcess, RegisterEventHandler, Shutdown
from launch.event_handlers import OnProcessExit
from launch_ros.actions import Node
from launch_ros.substitutions import ExecutableInPackage

from psm_ros.core.files.outputs import free_name
from psm_ros.nodes.ros.launching import Argument, describe, include_filter

ARGUMENTS = {
    "folder": Argument(
        "For the bag, the model and the plot; a bag or model there is reused", "demo"
    ),
    "duration_s": Argument("Of the motion", "10"),
}


def generate_launch_description() -> LaunchDescription:
    return describe(ARGUMENTS, next_stage)


def next_stage(context: LaunchContext) -> list[Any]:
    """Make whichever of the bag and the model is missing, and then start the nodes."""
    folder = Path(context.launch_configurations["folder"]).expanduser().resolve()
    folder.mkdir(parents=True, exist_ok=True)
    bag = folder / "bag"
    model = folder / "arm.psm"
    if not model.exists():
        words = ["fit", str(bag), "-o", str(model)] if bag.exists() else ["record-demo", str(bag)]
        return [
            ExecuteProcess(
                cmd=[ExecutableInPackage("psm", "psm_ros"), *words],
                output="screen",
                on_exit=lambda event, context: None if event.returncode else next_stage(context),
            )
        ]

    def node(executable: str, **parameters: object) -> Node:
        return Node(
            package="psm_ros",
            executable=executable,
            namespace="demo",
            parameters=[{"use_sim_time": True, **parameters}],
            output="screen",
        )

    duration_s = float(context.launch_configurations["duration_s"])
    plot = str(free_name(folder / "prediction.png"))
    ending = OnProcessExit(on_exit=lambda e, _: Shutdown() if isinstance(e.action, Node) else None)
    return [
        include_filter(__file__, model=str(model), namespace="demo", use_sim_time="true"),
        node("simulator_node"),
        node("demo_driver_node", plot=plot, duration_s=duration_s),
        RegisterEventHandler(ending),
    ]
