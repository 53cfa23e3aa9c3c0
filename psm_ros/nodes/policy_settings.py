"""The policy node's parameters, and the pilot that they describe."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from rclpy.node import Node

from psm_ros.control.limits import Limits
from psm_ros.control.planner import SAMPLES
from psm_ros.control.policy import Policy, load_policy
from psm_ros.core.episode import Floats
from psm_ros.core.errors import InputError
from psm_ros.core.model_file import POLICY, read_model_file
from psm_ros.core.spec_file import read_spec
from psm_ros.models.model import load
from psm_ros.models.surprise import ALARM
from psm_ros.nodes.interfaces import declare, live_name, numbers, setting
from psm_ros.nodes.live_spec import as_listened_to, live_spec
from psm_ros.runtime.drivers import Acting, Driver, Exploring, Planning
from psm_ros.runtime.pilot import Pilot
from psm_ros.runtime.safe_command import SafeCommand
from psm_ros.runtime.tracker import Tracker
from psm_ros.runtime.unfitted import Unfitted
from psm_ros.runtime.watchdog import Watchdog, stale_after_s

EACH = "One value, or one for each command."
PARAMETERS = (
    ("model", "", "A model to plan with, or a policy."),
    ("spec", "", "Without a model, the spec of a robot to explore."),
    ("explore", False, "With a model, explore in place of planning."),
    ("command_min", (), f"By default the least in training. {EACH}"),
    ("command_max", (), f"By default the greatest in training. {EACH}"),
    ("max_rate", (), f"The fastest change of a command, in its units a second. {EACH}"),
    ("safe_effort", (), f"The effort to send on stopping. {EACH}"),
    ("interface", "", "What a Float64MultiArray commands: position, velocity or effort."),
    ("command_type", "", "Such as geometry_msgs/msg/Twist; by default what the robot takes."),
    ("output_topic", "", "Where to send commands, if not to the recorded topic."),
    ("surprise_threshold", ALARM, "A second above this surprise score disarms."),
    ("samples", SAMPLES, "Plans that the planner draws in each step."),
    ("device", "cpu", "Where a model runs: cpu, cuda, cuda:N, or auto for the faster."),
    ("seed", 0, "Of the exploration."),
    ("require_guard", True, "Arm only while a guard node answers."),
)


def declare_all(node: Node) -> None:
    for name, default, description in PARAMETERS:
        declare(node, name, default, description + " Read on configure.", read_only=False)


def load_source(node: Node, path: str) -> Any:
    """A model, a policy, or with no path the stand-in for a robot that has neither."""
    if path:
        file = Path(path).expanduser()
        return load_policy(file) if read_model_file(file)[1].get("kind") == POLICY else load(file)
    if not (spec := setting(node, "spec", str)):
        raise InputError("set 'model' to a model or a policy, or 'spec' to explore without one")
    return Unfitted(live_spec(node, read_spec(Path(spec).expanduser())))


def make_tracker(node: Node, source: Any) -> tuple[Tracker, list[str]]:
    """Its spec has the types that the robot takes. The list holds the topics to send to."""
    spec, output = source.require_spec(), setting(node, "output_topic", str)
    if not spec.actions:
        raise InputError("this model knows no commands, so it cannot drive a robot")
    if output and len(spec.actions) > 1:
        raise InputError("'output_topic' serves for one command topic only; remap the others")
    names = [node.resolve_topic_name(output or live_name(node, c.topic)) for c in spec.actions]
    stated = setting(node, "command_type", str)
    sent = [
        as_listened_to(node, c, name, stated) for c, name in zip(spec.actions, names, strict=True)
    ]
    threshold = setting(node, "surprise_threshold", float)
    return Tracker(
        source, setting(node, "device", str), threshold, spec.model_copy(update={"actions": sent})
    ), names


def make_pilot(node: Node, tracker: Tracker, send: Callable[[Floats], None]) -> Pilot:
    source, spec = tracker.model, tracker.spec
    limits = make_limits(node, source, len(spec.action_names), spec.period_s)
    stated = setting(node, "interface", str), numbers(node, "safe_effort")
    safe = SafeCommand(spec, *stated, stale_after_s(spec.period_s) / 2)
    if not 2 <= (samples := setting(node, "samples", int)) <= 8192:
        raise InputError(f"'samples' must be from 2 to 8192, not {samples}")
    driver: Driver
    if isinstance(source, Unfitted) or setting(node, "explore", bool):
        driver = Exploring(limits, safe.velocities, abs(setting(node, "seed", int)))
    elif isinstance(source, Policy):
        driver = Acting(tracker.filter)
    else:
        driver = Planning(source, tracker, limits, samples)
    # Exploring is for meeting what a model does not know.
    threshold = (
        np.inf if isinstance(driver, Exploring) else setting(node, "surprise_threshold", float)
    )
    return Pilot(driver, limits, safe, Watchdog(tracker, threshold), send)


def make_limits(node: Node, source: Any, count: int, period_s: float) -> Limits:
    fastest = source.network.fastest if isinstance(source, Policy) else None
    rate = _each(node, "max_rate", count)
    if rate is not None and not (rate > 0).all():
        raise InputError("'max_rate' must be above 0")
    low, high, _ = command_range(node, source, count)
    return Limits.within(low, high, fastest if rate is None else rate * period_s)


def command_range(node: Node, source: Any, count: int) -> Limits:
    low, high = (_each(node, name, count) for name in ("command_min", "command_max"))
    if isinstance(source, Unfitted):
        if low is None or high is None:
            raise InputError("without a model, set 'command_min' and 'command_max'")
        return Limits.within(low, high)
    least, most = source.action_range
    return Limits.within(least if low is None else low, most if high is None else high)


def _each(node: Node, name: str, count: int) -> Floats | None:
    if len(given := numbers(node, name)) not in (0, 1, count):
        raise InputError(f"'{name}' needs one value or {count}, not {len(given)}")
    return np.broadcast_to(given, count) if given else None
