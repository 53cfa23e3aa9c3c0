"""Publishes a spec's commands."""

from rclpy.duration import Duration
from rclpy.node import Node

from psm_ros.core.errors import InputError
from psm_ros.core.spec import Spec
from psm_ros.msg import SafeCommand
from psm_ros.nodes.driving.command_messages import command_message
from psm_ros.nodes.ros.interfaces import message_class
from psm_ros.runtime.safety.commands import Messages


class Commander:
    """These are plain publishers, since a lifecycle node's drop messages once it is inactive."""

    def __init__(self, node: Node, spec: Spec, names: list[str]) -> None:
        """`names` has a topic for each of the spec's commands."""
        self._node = node
        self._period_s = spec.period_s
        self._outputs = [
            (command, node.create_publisher(message_class(command.type), name, 1))
            for command, name in zip(spec.actions, names, strict=True)
        ]

    @property
    def has_subscriber(self) -> bool:
        return any(publisher.get_subscription_count() for _, publisher in self._outputs)

    def send(self, before: Messages, messages: Messages) -> None:
        """`before` are the commands that are in force."""
        now_ns = self._node.get_clock().now().nanoseconds
        for command, publisher in self._outputs:
            if values := messages.get(command.topic):
                old = before[command.topic]
                message = command_message(command.type, old, values, now_ns, self._period_s)
                publisher.publish(message)

    def for_guard(self, messages: Messages) -> list[SafeCommand]:
        return [
            SafeCommand(
                topic=publisher.topic_name,
                type=command.type,
                fields=list(messages.get(command.topic, {})),
                values=list(messages.get(command.topic, {}).values()),
                period_s=self._period_s,
                listeners=publisher.get_subscription_count(),
            )
            for command, publisher in self._outputs
        ]

    def check_types(self) -> None:
        """Refuse a subscriber that takes another type, and so would hear nothing."""
        for command, publisher in self._outputs:
            for listener in self._node.get_subscriptions_info_by_topic(publisher.topic_name):
                if listener.topic_type != command.type:
                    raise InputError(
                        f"{listener.node_name} takes {listener.topic_type} on "
                        f"{publisher.topic_name}, not {command.type}; set 'command_type'"
                    )

    def close(self) -> None:
        for _, publisher in self._outputs:
            publisher.wait_for_all_acked(Duration(seconds=0.2))
            self._node.destroy_publisher(publisher)
