"""Subscribes to a spec's topics, and hands on each message's values in the spec's order."""

import math
from collections.abc import Callable, Iterator
from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSCompatibility, QoSProfile, ReliabilityPolicy, qos_check_compatible
from rclpy.qos_overriding_options import QoSOverridingOptions, QoSPolicyKind

from psm_ros.core.spec import Source, Spec
from psm_ros.nodes.interfaces import live_name, message_class
from psm_ros.sensors.messages import READERS, stamp_ns

# Sensor-data QoS, which hears any publisher, with a queue deep enough for a burst after a stall.
QOS = {"reliability": ReliabilityPolicy.BEST_EFFORT, "depth": 100}
OVERRIDABLE = (
    QoSPolicyKind.HISTORY,
    QoSPolicyKind.DEPTH,
    QoSPolicyKind.RELIABILITY,
    QoSPolicyKind.DURABILITY,
)


class Inputs:
    def __init__(
        self, node: Node, spec: Spec, deliver: Callable[[str, int, list[float]], None]
    ) -> None:
        self._node, self._deliver = node, deliver
        self._types = {source.topic: source.type for source in spec.sources}
        # Commands first: of messages that wait together, rclpy serves the older subscription first.
        self._subscriptions = {
            s.topic: self._subscribe(s) for s in [*spec.actions, *spec.observations]
        }
        self.names = {t: node.resolve_topic_name(live_name(node, t)) for t in self._types}

    def close(self) -> None:
        for subscription in self._subscriptions.values():
            self._node.destroy_subscription(subscription)

    def hints(self, silent: list[str]) -> Iterator[str]:
        """Why topics that have a publisher may be silent all the same."""
        for topic in silent:
            name, ours = self.names[topic], self._subscriptions[topic].qos_profile
            for publisher in self._node.get_publishers_info_by_topic(name):
                if publisher.topic_type != self._types[topic]:
                    yield f"{name} carries {publisher.topic_type}, not {self._types[topic]}"
                elif qos_check_compatible(publisher.qos_profile, ours)[0] == QoSCompatibility.ERROR:
                    yield f"the QoS overrides for {name} are incompatible with its publisher"

    def _subscribe(self, source: Source) -> Any:
        read, topic, fields = READERS[source.type].read, source.topic, list(source.fields)

        def receive(message: Any) -> None:
            values = read(message)
            self._deliver(topic, stamp_ns(message), [values.get(f, math.nan) for f in fields])

        return self._node.create_subscription(
            message_class(source.type),
            live_name(self._node, topic),
            receive,
            QoSProfile(**QOS),
            qos_overriding_options=QoSOverridingOptions(OVERRIDABLE),
        )
