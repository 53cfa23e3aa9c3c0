"""Completes a spec from a running robot, where there is no recording to do it from."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data

from psm_ros.core.errors import InputError, unknown
from psm_ros.core.spec import Command, Sensor, Spec
from psm_ros.data.infer_spec.complete import period_for
from psm_ros.data.infer_spec.sources import silence
from psm_ros.data.messages.defaults import CAMERAS, TWISTS, stamp_ns
from psm_ros.data.messages.paths import matching
from psm_ros.data.messages.readers import reader
from psm_ros.nodes.ros.interfaces import live_name, message_class
from psm_ros.nodes.ros.publishers import offer_on

DISCOVERY_S, LISTEN_S, PATIENCE_S = 5.0, 1.0, 30.0


def listened_type(node: Node, name: str, among: tuple[str, ...] = ()) -> str:
    """The type that a topic's subscribers take, if they agree. Waits a moment to find them."""
    deadline = time.monotonic() + DISCOVERY_S
    while True:
        kinds = {s.topic_type for s in node.get_subscriptions_info_by_topic(name)}
        if (kinds := kinds & set(among or kinds)) or time.monotonic() > deadline:
            return kinds.pop() if len(kinds) == 1 else ""
        time.sleep(0.05)


def as_listened_to(node: Node, command: Command, name: str, stated: str) -> Command:
    """Drivers differ in whether they take Twist or TwistStamped."""
    found = listened_type(node, name, TWISTS) if command.type in TWISTS and not stated else ""
    return command.model_copy(update={"type": stated or found or command.type})


@contextmanager
def helper_node(node: Node, name: str) -> Iterator[tuple[Node, Any]]:
    """One with its own executor, which can be spun from inside another's callback."""
    helper = rclpy.create_node(name, namespace=node.get_namespace(), use_global_arguments=False)
    executor = SingleThreadedExecutor()
    executor.add_node(helper)
    try:
        yield helper, executor
    finally:
        executor.shutdown()
        helper.destroy_node()


def live_spec(node: Node, typed: Spec) -> Spec:
    """Without cameras and targets. Every command must list its fields, as all of them will move."""
    if not typed.actions or not all(command.fields for command in typed.actions):
        raise InputError("the spec needs 'actions', each with the 'fields' that may be moved")
    heard = _listen(node, typed)
    sensors = [
        _sensor(s, *heard[s.topic], typed.period_s) for s in typed.observations if s.topic in heard
    ]
    if not sensors:
        raise InputError("the spec needs an observation that is no camera")
    commands = []
    for command in typed.actions:
        kind = command.type or listened_type(
            node, node.resolve_topic_name(live_name(node, command.topic))
        )
        if not kind:
            raise InputError(
                f"cannot tell the type of {command.topic}; give its 'type' in the spec"
            )
        chosen = silence(command.topic, kind, list(command.fields), 0.0)
        commands.append(
            Command.model_validate(chosen | command.model_dump(exclude_unset=True) | {"type": kind})
        )
    return Spec(
        period_s=typed.period_s or period_for(sensors), observations=sensors, actions=commands
    )


def _listen(node: Node, typed: Spec) -> dict[str, tuple[str, list[tuple[int, Any]]]]:
    names = {s.topic: node.resolve_topic_name(live_name(node, s.topic)) for s in typed.observations}
    heard: dict[str, tuple[str, list[tuple[int, Any]]]] = {}
    start_s = waited_s = time.monotonic()
    with helper_node(node, "_psm_listener") as (helper, executor):
        while time.monotonic() < waited_s + LISTEN_S:
            for topic in names.keys() - heard.keys():
                if (offer := offer_on(helper, names[topic], "")) and offer.type in CAMERAS:
                    del names[topic]
                elif offer:
                    heard[topic] = offer.type, []
                    helper.create_subscription(
                        message_class(offer.type),
                        names[topic],
                        _keeper(heard[topic][1]),
                        qos_profile_sensor_data,
                    )
            executor.spin_once(0.05)
            silent = [name for topic, name in names.items() if not heard.get(topic, ("", []))[1]]
            if silent and (waited_s := time.monotonic()) > start_s + PATIENCE_S:
                raise InputError(f"no messages on {', '.join(silent)}")
    return heard


def _keeper(kept: list[tuple[int, Any]]) -> Any:
    return lambda message: kept.append((stamp_ns(message) or time.time_ns(), message))


def _sensor(typed: Sensor, kind: str, messages: list[tuple[int, Any]], period_s: float) -> Sensor:
    found: dict[str, float] = {}
    for _, message in messages:
        found |= reader(kind, typed.fields)(message)  # type: ignore[arg-type]
    finite = [name for name, value in found.items() if np.isfinite(value)]
    for path in typed.fields:
        if not matching(path, finite):
            raise InputError(f"{typed.topic}: {unknown('field', path, finite)}")
    fields = [name for path in typed.fields for name in matching(path, finite)] or finite
    steps = np.diff(np.unique([time_ns for time_ns, _ in messages]))
    if not (len(steps) or period_s):
        raise InputError(f"{typed.topic} stands still, so give 'period_s' in the spec")
    rate_hz = 1e9 / np.median(steps) if len(steps) else 1 / period_s
    return typed.model_copy(
        update={"type": kind, "fields": dict.fromkeys(fields, ""), "rate_hz": rate_hz}
    )
