"""Asks a ros2_control controller for its joints, since it refuses a command that lacks any."""

import time

from rcl_interfaces.srv import GetParameters
from rclpy.node import Node

from psm_ros.core.errors import InputError
from psm_ros.core.spec import Command
from psm_ros.data.messages.defaults import ARRAY, JOINT_TRAJECTORY
from psm_ros.data.messages.quantities import POSITION, interface_of
from psm_ros.nodes.driving.live_spec import helper_node, listened_type

ANSWER_S = 1.5


def as_controlled(node: Node, command: Command, name: str, interface: str) -> Command:
    """The command with the entries that the controller on the topic `name` takes, if it says."""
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
    listened_type(node, name)  # waits for subscribers to be found
    owners = {
        f"{info.node_namespace.rstrip('/')}/{info.node_name}"
        for info in node.get_subscriptions_info_by_topic(name)
    } - {node.get_fully_qualified_name()}
    deadline = time.monotonic() + ANSWER_S
    answers = []
    with helper_node(node, "_psm_asker") as (helper, executor):
        services = {service for service, _ in node.get_service_names_and_types()}
        for service in services & {f"{owner}/get_parameters" for owner in owners}:
            client = helper.create_client(GetParameters, service)
            if client.wait_for_service(max(deadline - time.monotonic(), 0)):
                answers.append(client.call_async(GetParameters.Request(names=["joints"])))
        while not all(answer.done() for answer in answers) and time.monotonic() < deadline:
            executor.spin_once(0.05)
    values = [value for answer in answers if answer.done() for value in answer.result().values]
    found = [list(value.string_array_value) for value in values if value.string_array_value]
    return found[0] if len(found) == 1 else []
