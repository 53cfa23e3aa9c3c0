"""Subscribes to a spec's topics, and hands on what its readers find in each message."""

from collections.abc import Callable, Iterator
from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSCompatibility, QoSProfile, ReliabilityPolicy, qos_check_compatible
from rclpy.qos_overriding_options import QoSOverridingOptions, QoSPolicyKind

from psm_ros.core.errors import InputError
from psm_ros.core.spec import Source, Spec
from psm_ros.nodes.interfaces import live_name, message_class, steady_timer
from psm_ros.sensors.messages import CAMERAS, stamp_ns
from psm_ros.sensors.readers import CSV, Content, interchangeable, reader

# Inputs are best effort, which hears any publisher, with room for a burst after a stall.
DEPTH, CAMERA_DEPTH = 100, 5
LOOK_S = 0.25  # between looks at the type of a topic that has not been heard
OVERRIDABLE = (
    QoSPolicyKind.HISTORY,
    QoSPolicyKind.DEPTH,
    QoSPolicyKind.RELIABILITY,
    QoSPolicyKind.DURABILITY,
)


class Inputs:
    def __init__(
        self,
        node: Node,
        deliver: Callable[[str, int, Content], None],
        refuse: Callable[[str, str], None],
    ) -> None:
        """`refuse` takes the topic and the cause, for a message that cannot be used."""
        self._node, self._deliver, self._refuse = node, deliver, refuse
        self.names: dict[str, str] = {}  # of the spec's topics, after remapping
        self._sources: dict[str, Source] = {}
        self._subscriptions: dict[str, tuple[str, Any]] = {}  # with their types
        self._readers: dict[str, Callable[[Any], Content]] = {}
        self._heard: set[str] = set()
        self._timer = steady_timer(node, LOOK_S, self._look)

    def follow(self, spec: Spec) -> None:
        """Subscriptions that still serve are kept, so that a new model misses no message."""
        # Commands first: of messages that wait together, rclpy serves the older subscription first.
        self._sources = {s.topic: s for s in [*spec.actions, *spec.observations]}
        node = self._node
        self.names = {
            s.topic: node.resolve_topic_name(live_name(node, s.topic)) for s in spec.sources
        }
        for topic, (kind, _) in list(self._subscriptions.items()):
            if topic not in self._sources or not interchangeable(self._sources[topic].type, kind):
                self._unsubscribe(topic)
        for topic, source in self._sources.items():
            if topic in self._subscriptions:
                self._readers[topic] = reader(self._subscriptions[topic][0], source.fields)
            elif source.type != CSV:
                self._subscribe(source, source.type)

    def close(self) -> None:
        self._node.destroy_timer(self._timer)
        for topic in list(self._subscriptions):
            self._unsubscribe(topic)

    def hints(self, silent: list[str]) -> Iterator[str]:
        """Why topics that have a publisher may be silent all the same."""
        for topic in silent:
            name, (kind, ours) = (
                self.names[topic],
                self._subscriptions.get(topic, ("numbers", None)),
            )
            for publisher in self._node.get_publishers_info_by_topic(name):
                if publisher.topic_type != kind:
                    yield f"{name} carries {publisher.topic_type}, not {kind}"
                elif (
                    qos_check_compatible(publisher.qos_profile, ours.qos_profile)[0]
                    == QoSCompatibility.ERROR
                ):
                    yield f"the QoS overrides for {name} are incompatible with its publisher"

    def _look(self) -> None:
        """A robot may send Twist where TwistStamped was recorded, or the like."""
        for topic in self._sources.keys() - self._heard:
            source = self._sources[topic]
            found = {
                p.topic_type for p in self._node.get_publishers_info_by_topic(self.names[topic])
            }
            usable = sorted(kind for kind in found if interchangeable(source.type, kind))
            if usable and self._subscriptions.get(topic, ("",))[0] not in usable:
                try:
                    self._subscribe(source, usable[0])
                except InputError as error:
                    self._refuse(topic, str(error))
        self._heard.clear()

    def _subscribe(self, source: Source, kind: str) -> None:
        topic, message = source.topic, message_class(kind)

        def receive(message: Any) -> None:
            self._heard.add(topic)
            try:
                self._deliver(topic, stamp_ns(message), self._readers[topic](message))
            except InputError as error:
                self._refuse(topic, str(error))

        self._unsubscribe(topic)
        self._readers[topic] = reader(kind, source.fields)
        depth = CAMERA_DEPTH if kind in CAMERAS else DEPTH
        subscription = self._node.create_subscription(
            message,
            live_name(self._node, topic),
            receive,
            QoSProfile(reliability=ReliabilityPolicy.BEST_EFFORT, depth=depth),
            qos_overriding_options=QoSOverridingOptions(OVERRIDABLE),
        )
        self._subscriptions[topic] = kind, subscription

    def _unsubscribe(self, topic: str) -> None:
        if topic in self._subscriptions:
            self._node.destroy_subscription(self._subscriptions.pop(topic)[1])
