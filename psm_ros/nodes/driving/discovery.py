"""Asks a running robot what it takes as commands, and for a whole spec if there is no recording."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np
import rclpy
from rcl_interfaces.srv import GetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node

from psm_ros.core.errors import InputError, unknown
from psm_ros.core.spec import Command, Sensor, Spec
from psm_ros.data.infer_spec.complete import period_for
from psm_ros.data.infer_spec.sources import silence
from psm_ros.data.messages.defaults import ARRAY, CAMERAS, JOINT_TRAJECTORY, TWISTS, stamp_ns
from psm_ros.data.messages.paths import matching
from psm_ros.data.messages.quantities import POSITION, interface_of
from psm_ros.data.messages.readers import reader
from psm_ros.nodes.ros.interfaces import resolved_name, spin_until
from psm_ros.nodes.ros.subscriber import Callback, Subscriber

DISCOVERY_S = 5.0  # for a command's subscribers to be found
ANSWER_S = 1.5  # for a controller to name its joints
LISTEN_S = 1.0  # of readings, once every sensor has been heard
TIMEOUT_S = 30.0  # for every sensor to be heard

type Heard = list[tuple[int, object]]  # a topic's messages, each with its time


def _subscribed_type(node: Node, name: str, among: tuple[str, ...] = ()) -> str:
    """The type that a topic's subscribers take, if they agree. Waits a moment to find them."""
    deadline = time.monotonic() + DISCOVERY_S
    while True:
        kinds = {s.topic_type for s in node.get_subscriptions_info_by_topic(name)}
        kinds &= set(among or kinds)
        if kinds or time.monotonic() > deadline:
            return kinds.pop() if len(kinds) == 1 else ""
        time.sleep(0.05)


def with_subscribed_type(node: Node, command: Command, name: str, stated: str) -> Command:
    """Drivers differ in whether they take Twist or TwistStamped."""
    found = _subscribed_type(node, name, TWISTS) if command.type in TWISTS and not stated else ""
    return command.model_copy(update={"type": stated or found or command.type})


def with_controller_joints(node: Node, command: Command, name: str, interface: str) -> Command:
    """Add the joints of any ros2_control controller on `name`: it refuses a partial command."""
    if command.type not in (ARRAY, JOINT_TRAJECTORY) or not (joints := _joints(node, name)):
        return command
    if command.type == ARRAY:
        entries = {f"data.{index}": joint for index, joint in enumerate(joints)}
    else:
        quantities = {field.partition(".")[0] for field in command.fields}
        entries = {f"{q}.{joint}": joint for q in sorted(quantities) for joint in joints}
    if extra := [field for field in command.fields if field not in entries]:
        raise InputError(f"the controller on {name} has no {extra[0]}: it has {', '.join(joints)}")
    held = {entry: command.held.get(entry) for entry in entries if entry not in command.fields}
    positions = command.type == ARRAY and interface_of(command, "data.0", interface) == POSITION
    return command.model_copy(update={"held": held, "joints": entries if positions else {}})


def _joints(node: Node, name: str) -> list[str]:
    """The parameter `joints` of the topic's subscriber, if exactly one has it."""
    _subscribed_type(node, name)  # waits for subscribers to be found
    owners = {
        f"{info.node_namespace.rstrip('/')}/{info.node_name}"
        for info in node.get_subscriptions_info_by_topic(name)
    } - {node.get_fully_qualified_name()}
    deadline = time.monotonic() + ANSWER_S
    answers = []
    with _helper_node(node, "_psm_asker") as (helper, executor):
        services = {service for service, _ in node.get_service_names_and_types()}
        for service in services & {f"{owner}/get_parameters" for owner in owners}:
            client = helper.create_client(GetParameters, service)
            if client.wait_for_service(max(deadline - time.monotonic(), 0)):
                answers.append(client.call_async(GetParameters.Request(names=["joints"])))
        spin_until(executor, deadline - time.monotonic(), lambda: all(a.done() for a in answers))
    values = [value for answer in answers if answer.done() for value in answer.result().values]
    found = [list(value.string_array_value) for value in values if value.string_array_value]
    return found[0] if len(found) == 1 else []


@contextmanager
def _helper_node(node: Node, name: str) -> Iterator[tuple[Node, SingleThreadedExecutor]]:
    """A node with its own executor, which can be spun from inside another's callback."""
    helper = rclpy.create_node(name, namespace=node.get_namespace(), use_global_arguments=False)
    executor = SingleThreadedExecutor()
    executor.add_node(helper)
    try:
        yield helper, executor
    finally:
        executor.shutdown()
        helper.destroy_node()


def live_spec(node: Node, typed: Spec) -> Spec:
    """Complete a spec, less cameras and targets. Commands must list the fields that may move."""
    if not typed.actions or not all(command.fields for command in typed.actions):
        raise InputError("the spec needs 'actions', each with the 'fields' that may be moved")
    sensors = _sensors(node, typed)
    if not sensors:
        raise InputError("the spec needs an observation that is no camera")
    commands = []
    for command in typed.actions:
        kind = command.type or _subscribed_type(node, resolved_name(node, command.topic))
        if not kind:
            raise InputError(
                f"cannot tell the type of {command.topic}; give its 'type' in the spec"
            )
        defaults = silence(command.topic, kind, list(command.fields), 0.0)
        stated = command.model_dump(exclude_unset=True)
        commands.append(Command.model_validate(defaults | stated | {"type": kind}))
    period_s = typed.period_s or period_for(sensors)
    return Spec(period_s=period_s, observations=sensors, actions=commands)


def _sensors(node: Node, typed: Spec) -> list[Sensor]:
    """Listen to the spec's observations, and complete those that are not cameras."""
    heard: dict[str, Heard] = {sensor.topic: [] for sensor in typed.observations}

    def collector(topic: str, _: str) -> Callback:
        return lambda message, now_ns: heard[topic].append((stamp_ns(message) or now_ns, message))

    with _helper_node(node, "_psm_listener") as (helper, executor):
        subscribers = {
            t: Subscriber(helper, resolved_name(node, t), partial(collector, t)) for t in heard
        }

        def silent() -> list[str]:
            for topic, subscriber in list(subscribers.items()):
                if not subscriber.type and subscriber.connect() and subscriber.type in CAMERAS:
                    subscribers.pop(topic).close()
            return [subscribers[topic].name for topic in subscribers if not heard[topic]]

        if not spin_until(executor, TIMEOUT_S, lambda: not silent()):
            raise InputError(f"no messages on {', '.join(silent())}")
        spin_until(executor, LISTEN_S)
    plain = [sensor for sensor in typed.observations if sensor.topic in subscribers]
    return [_sensor(s, subscribers[s.topic].type, heard[s.topic], typed.period_s) for s in plain]


def _sensor(typed: Sensor, kind: str, messages: Heard, period_s: float) -> Sensor:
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
    measured = {"type": kind, "fields": dict.fromkeys(fields, ""), "rate_hz": rate_hz}
    return typed.model_copy(update=measured)
