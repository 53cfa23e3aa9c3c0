"""The policy node's parameters, and the set-up that they describe."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rclpy.node import Node

from psm_ros.control.policy import Policy
from psm_ros.core.errors import InputError
from psm_ros.core.spec_file import read_spec
from psm_ros.models.learned import load_as
from psm_ros.models.model import Model
from psm_ros.models.monitor.surprise import ALARM
from psm_ros.nodes.driving.discovery import live_spec, with_controller_joints, with_subscribed_type
from psm_ros.nodes.ros.interfaces import resolved_name
from psm_ros.nodes.ros.parameters import numbers, setting, texts
from psm_ros.runtime.safety.setup import Options, Setup
from psm_ros.runtime.tracking.unfitted import Tracked, Unfitted

EACH = "One value, or one for each command."
PARAMETERS = (
    ("model", "", "A model to plan with, or a policy."),
    ("spec", "", "Other topics for a policy, or without a model those of a robot to explore."),
    ("explore", False, "With a model, explore in place of planning."),
    ("command_min", (), f"By default the least in training. {EACH}"),
    ("command_max", (), f"By default the greatest in training. {EACH}"),
    ("max_rate", (), f"In a command's units a second; by default as in training. {EACH}"),
    ("safe_effort", (), f"The effort to send on stopping. {EACH}"),
    ("interface", "", "What a Float64MultiArray commands: position, velocity or effort."),
    ("command_type", "", "Such as geometry_msgs/msg/Twist; by default what the robot takes."),
    ("output_topic", "", "Where to send commands, if not to the recorded topic."),
    ("surprise_threshold", ALARM, "A second above this surprise score disarms."),
    ("samples", 0, "Plans that the planner draws in each step; 0 for as many as it has time for."),
    ("steps", 0, "Of each plan; 0 for 50, if it has the time."),
    ("limits", (), "On readings and targets, each as name=least..greatest."),
    ("costs", (), "That add to every goal, each as module:function or module:function=weight."),
    ("goal_costs", (), "That a goal may name, each as module:function."),
    ("odometry_topic", "", "The pose that goals refer to, if not the filter node's."),
    ("device", "cpu", "Where a model runs: cpu, cuda, cuda:N, or auto for the faster."),
    ("seed", 0, "Of the exploration."),
    ("require_guard", True, "Arm only while a guard node answers."),
)


def load_source(node: Node, path: str) -> Tracked:
    """A model, a policy, or with no path the stand-in for a robot that has neither."""
    spec = setting(node, "spec", str)
    typed = read_spec(Path(spec).expanduser()) if spec else None
    if not path:
        if not typed:
            raise InputError("set 'model' to a model or a policy, or 'spec' to explore without one")
        return Unfitted(live_spec(node, typed))
    classes: tuple[type[Model | Policy], ...] = (Model, Policy)
    source = load_as(Path(path).expanduser(), *classes)
    if typed and isinstance(source, Policy):
        period_s = typed.period_s or (source.spec and source.spec.period_s)
        return source.with_spec(live_spec(node, typed.model_copy(update={"period_s": period_s})))
    return source


def set_up(node: Node, source: Tracked) -> tuple[Setup, list[str]]:
    """The set-up for what `load_source` gave, and the topic to send each of its commands to."""
    spec = source.require_spec()
    output = setting(node, "output_topic", str)
    if not spec.actions:
        raise InputError("this model knows no commands, so it cannot drive a robot")
    if output and len(spec.actions) > 1:
        raise InputError("'output_topic' serves for one command topic only; remap the others")
    options = Options._make(_option(node, *item) for item in Options._field_defaults.items())
    names = [resolved_name(node, command.topic) for command in spec.actions]
    if output:
        names = [node.resolve_topic_name(output)]
    sent = []
    for command, name in zip(spec.actions, names, strict=True):
        typed = with_subscribed_type(node, command, name, setting(node, "command_type", str))
        sent.append(with_controller_joints(node, typed, name, options.interface))
    return Setup(source, spec.model_copy(update={"actions": sent}), options), names


def _option(node: Node, name: str, default: Any) -> Any:
    if default != ():
        return setting(node, name, type(default))
    return (
        texts(node, name) if Options.__annotations__[name] == Sequence[str] else numbers(node, name)
    )
