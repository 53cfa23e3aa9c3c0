"""Subscribes to a robot's topic with the type and the QoS that its publishers have now."""

from collections.abc import Callable, Iterator
from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSCompatibility, QoSProfile, ReliabilityPolicy, qos_check_compatible
from rclpy.qos_overriding_options import QoSOverridingOptions, QoSPolicyKind

from psm_ros.data.messages.defaults import CAMERAS, IMAGE
from psm_ros.nodes.ros.arrivals import Losses
from psm_ros.nodes.ros.interfaces import message_class
from psm_ros.nodes.ros.internals import parameter_overrides
from psm_ros.runtime.tracking.load_shedding import LoadShedder

# Depths for other topics and for cameras. Decoded ones have room for a burst after a stall.
DEPTHS = (100, 5)
RAW_DEPTHS = (4000, 120)  # while the disk stalls: four seconds of a 1 kHz IMU or a 30 Hz camera

type Callback = Callable[[Any, int], None]  # takes a message and its time of arrival


class Subscriber:
    """It is best effort, which hears any publisher, with two exceptions if all are reliable.

    One is a camera, since Fast DDS loses most best-effort messages of more than half a megabyte.
    The other is a `raw` subscriber, for recording: that delivers bytes, and counts its losses.
    """

    def __init__(
        self, node: Node, topic: str, callback_for: Callable[[str], Callback], raw: bool = False
    ) -> None:
        """`callback_for` takes each new type, and may refuse it with an InputError."""
        self.name = node.resolve_topic_name(topic)
        self.type = ""  # while there is no subscription
        self.losses = Losses()
        self._node = node
        self._topic = topic
        self._callback_for = callback_for
        self._raw = self._reliable = raw
        self._alone = True  # it has one publisher
        self._clock = node.get_clock()
        self._shedder = getattr(node, "shedder", None) or LoadShedder()

    def connect(self, usable: Callable[[str], bool] = bool) -> bool:
        """Follow the publishers of a usable type, if there are any. Call it now and then."""
        publishers = self._node.get_publishers_info_by_topic(self.name)
        if not (kinds := sorted(p.topic_type for p in publishers if usable(p.topic_type))):
            return False
        kind = self.type if self.type in kinds else kinds[0]
        policies = [p.qos_profile.reliability for p in publishers if p.topic_type == kind]
        self._alone = len(policies) == 1
        # A raw one stays best effort once it is, as each change of subscription loses messages.
        wanted = self._reliable if self._raw else kind in CAMERAS
        reliable = wanted and set(policies) == {ReliabilityPolicy.RELIABLE}
        if (kind, reliable) != (self.type, self._reliable):
            self.subscribe(kind, reliable)
        return True

    def subscribe(self, kind: str, reliable: bool = False) -> None:
        """For a known type, this need not wait for a publisher."""
        message = message_class(kind)
        self.callback = self._callback_for(kind)
        self.close()
        depth, camera_depth = RAW_DEPTHS if self._raw else DEPTHS
        qos = QoSProfile(
            reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
            depth=camera_depth if kind in CAMERAS else depth,
        )
        overridable = [QoSPolicyKind.HISTORY, QoSPolicyKind.DEPTH, QoSPolicyKind.DURABILITY]
        # rclpy would fix a camera's first reliability for good, as the value of its parameter.
        key = f"qos_overrides.{self.name}.subscription.reliability"
        if kind not in CAMERAS or key in parameter_overrides(self._node):
            overridable.append(QoSPolicyKind.RELIABILITY)
        receive = self._receive_raw if self._raw else self._receive
        options = None if self._raw else QoSOverridingOptions(overridable)
        self._subscription = self._node.create_subscription(
            message, self._topic, receive, qos, qos_overriding_options=options, raw=self._raw
        )
        self.type = kind
        self._reliable = reliable

    def close(self) -> None:
        if self.type:
            self._node.destroy_subscription(self._subscription)
        self.type = ""

    def hints(self) -> Iterator[str]:
        """Why the topic may be silent although it has a publisher."""
        name = self.name
        for publisher in self._node.get_publishers_info_by_topic(name):
            if publisher.topic_type != self.type:
                yield f"{name} carries {publisher.topic_type}, not {self.type or 'numbers'}"
                continue
            fit, _ = qos_check_compatible(publisher.qos_profile, self._subscription.qos_profile)
            if fit == QoSCompatibility.ERROR:
                yield f"the QoS overrides for {name} are incompatible with its publisher"
            elif self.type == IMAGE and not self._reliable:
                yield f"{name} is best effort, which can lose large frames; try compressed ones"

    def _receive(self, message: object) -> None:
        arrival_ns = self._shedder.arrival_ns  # right even for one that has waited in the queue
        if not arrival_ns or self._clock.ros_time_is_active:
            arrival_ns = self._clock.now().nanoseconds
        self.callback(message, arrival_ns)

    def _receive_raw(self, data: bytes, info: dict[str, Any]) -> None:
        gid = info.get("publisher_gid")
        number = info.get("publication_sequence_number")
        self.losses.follow(gid and bytes(gid["data"]), number, self._alone)
        self._receive(data)
