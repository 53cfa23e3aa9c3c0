"""Publishes a spec's commands."""

from rclpy.duration import Duration
from rclpy.node import Node

from psm_ros.core.spec import Spec
from psm_ros.msg import SafeCommand
from psm_ros.nodes.driving.command_messages import command_message
from psm_ros.nodes.ros.interfaces import message_class
from psm_ros.runtime.safety.commands import Messages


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

    def send(self, before: Messages, messages: Messages) -> None:
        """`before` are the commands that are in force."""
        now_ns, period_s = self._node.get_clock().now().nanoseconds, self._spec.period_s
        for publisher, command in zip(self._publishers, self._spec.actions, strict=True):
            if values := messages.get(command.topic):
                start = before[command.topic]
                publisher.publish(command_message(command.type, start, values, now_ns, period_s))

    def described(self, messages: Messages) -> list[SafeCommand]:
        return [
            SafeCommand(
                topic=publisher.topic_name,
                type=command.type,
                fields=list(messages.get(command.topic, {})),
                values=list(messages.get(command.topic, {}).values()),
                period_s=self._spec.period_s,
                listeners=publisher.get_subscription_count(),
            )
            for publisher, command in zip(self._publishers, self._spec.actions, strict=True)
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
