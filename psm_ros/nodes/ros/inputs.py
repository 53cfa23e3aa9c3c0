"""Subscribes to a spec's topics, and hands on what its readers find in each message."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

from rclpy.node import Node
from rclpy.qos import QoSCompatibility, QoSProfile, qos_check_compatible
from rclpy.qos_overriding_options import QoSOverridingOptions, QoSPolicyKind

from psm_ros.core.errors import InputError
from psm_ros.core.spec import Source, Spec
from psm_ros.data.messages.defaults import CAMERAS, IMAGE, stamp_ns
from psm_ros.data.messages.readers import CSV, Content, interchangeable, reader
from psm_ros.nodes.ros.interfaces import live_name, message_class, steady_timer
from psm_ros.nodes.ros.publishers import offer_on, reliability

DEPTH, CAMERA_DEPTH = 100, 5  # room for a burst after a stall
LOOK_S = 0.25  # between looks at the publishers of cameras and of silent topics
OVERRIDABLE = (
    QoSPolicyKind.HISTORY,
    QoSPolicyKind.DEPTH,
    QoSPolicyKind.DURABILITY,
)


class _Link(NamedTuple):
    type: str = "numbers"
    reliable: bool = False
    subscription: Any = None


class Inputs:
    """Best effort hears any publisher. A camera is reliable once its publishers are known to be,
    since Fast DDS loses most best-effort messages of more than half a megabyte."""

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
        self._subscriptions: dict[str, _Link] = {}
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
        for topic, (kind, *_) in list(self._subscriptions.items()):
            if topic not in self._sources or not interchangeable(self._sources[topic].type, kind):
                self._unsubscribe(topic)
        for topic, source in self._sources.items():
            if topic in self._subscriptions:
                self._readers[topic] = reader(self._subscriptions[topic].type, source.fields)
            elif source.type != CSV:
                self._subscribe(source, source.type)

    def close(self) -> None:
        self._node.destroy_timer(self._timer)
        for topic in list(self._subscriptions):
            self._unsubscribe(topic)

    def hints(self, silent: list[str]) -> Iterator[str]:
        """Why topics that have a publisher may be silent all the same."""
        for topic in silent:
            name, link = self.names[topic], self._subscriptions.get(topic, _Link())
            for publisher in self._node.get_publishers_info_by_topic(name):
                if publisher.topic_type != link.type:
                    yield f"{name} carries {publisher.topic_type}, not {link.type}"
                    continue
                fit, _ = qos_check_compatible(publisher.qos_profile, link.subscription.qos_profile)
                if fit == QoSCompatibility.ERROR:
                    yield f"the QoS overrides for {name} are incompatible with its publisher"
                elif link.type == IMAGE and not link.reliable:
                    yield f"{name} is best effort, which can lose large frames; try compressed ones"

    def _look(self) -> None:
        """A robot may send Twist where TwistStamped was recorded, or the like."""
        for topic, source in self._sources.items():
            link, camera = self._subscriptions.get(topic, _Link()), source.type in CAMERAS
            if topic in self._heard and not camera:
                continue
            usable = partial(interchangeable, source.type)
            offer = offer_on(self._node, self.names[topic], link.type, usable)
            if offer and (form := (offer.type, camera and offer.reliable)) != link[:2]:
                try:
                    self._subscribe(source, *form)
                except InputError as error:
                    self._refuse(topic, str(error))
        self._heard.clear()

    def _subscribe(self, source: Source, kind: str, reliable: bool = False) -> None:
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
        # rclpy would fix a camera's first reliability for good, as the value of its parameter.
        key = f"qos_overrides.{self.names[topic]}.subscription.reliability"
        fixed = kind not in CAMERAS or key in self._node._parameter_overrides
        subscription = self._node.create_subscription(
            message,
            live_name(self._node, topic),
            receive,
            QoSProfile(reliability=reliability(reliable), depth=depth),
            qos_overriding_options=QoSOverridingOptions(
                OVERRIDABLE + (QoSPolicyKind.RELIABILITY,) * fixed
            ),
        )
        self._subscriptions[topic] = _Link(kind, reliable, subscription)

    def _unsubscribe(self, topic: str) -> None:
        if topic in self._subscriptions:
            self._node.destroy_subscription(self._subscriptions.pop(topic).subscription)
