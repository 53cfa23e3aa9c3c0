"""Publishes a spec's commands."""

from collections.abc import Iterator
from typing import Any

from rclpy.duration import Duration
from rclpy.node import Node

from psm_ros.core.episode import Floats
from psm_ros.core.spec import Spec
from psm_ros.msg import SafeCommand
from psm_ros.nodes.command_messages import command_message
from psm_ros.nodes.interfaces import message_class


class Commander:
    """These are plain publishers, since a lifecycle node's drop messages once it is inactive."""

    def __init__(self, node: Node, spec: Spec, names: list[str]) -> None:
        """`names` has a topic for each of the spec's commands."""
        self._node, self._spec = node, spec
        self._publishers = [
            node.create_publisher(message_class(command.type), name, 1)
            for command, name in zip(spec.actions, names, strict=True)
        ]

    @property
    def heard(self) -> bool:
        return any(publisher.get_subscription_count() for publisher in self._publishers)

    def send(self, values: Floats) -> None:
        now_ns = self._node.get_clock().now().nanoseconds
        for publisher, kind, part in self._parts(values):
            publisher.publish(command_message(kind, part, now_ns, self._spec.period_s))

    def described(self, values: Floats, known: bool) -> list[SafeCommand]:
        return [
            SafeCommand(
                topic=publisher.topic_name,
                type=kind,
                fields=list(part),
                values=list(part.values()) if known else [],
                period_s=self._spec.period_s,
            )
            for publisher, kind, part in self._parts(values)
        ]

    def mismatch(self) -> str:
        """Names a listener that takes another type, and so would hear nothing."""
        for publisher, command in zip(self._publishers, self._spec.actions, strict=True):
            for listener in self._node.get_subscriptions_info_by_topic(publisher.topic_name):
                if listener.topic_type != command.type:
                    return (
                        f"{listener.node_name} takes {listener.topic_type} on "
                        f"{publisher.topic_name}, not {command.type}; set 'command_type'"
                    )
        return ""

    def close(self) -> None:
        for publisher in self._publishers:
            publisher.wait_for_all_acked(Duration(seconds=0.2))
            self._node.destroy_publisher(publisher)

    def _parts(self, values: Floats) -> Iterator[tuple[Any, str, dict[str, float]]]:
        numbers = iter(values.tolist())
        for publisher, command in zip(self._publishers, self._spec.actions, strict=True):
            yield publisher, command.type, {name: next(numbers) for name in command.fields}
