"""Subscribes to topics of any type without decoding them, as a recorder must."""

from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSProfile

from psm_ros.core.errors import InputError
from psm_ros.data.bags.definitions import types_for
from psm_ros.data.bags.mcap_folder import Kind
from psm_ros.data.messages.defaults import CAMERAS
from psm_ros.nodes.ros.interfaces import live_name, message_class
from psm_ros.nodes.ros.losses import Losses
from psm_ros.nodes.ros.publishers import offer_on, reliability
from psm_ros.runtime.tracking.pace import Pace

# Messages that may wait while the disk stalls: four seconds of a 1 kHz IMU or a 30 Hz camera.
DEPTH, CAMERA_DEPTH = 4000, 120

Deliver = Callable[[str, Kind, int, bytes], None]
"""Takes a topic, its type, a receive time and a message."""


class Tap:
    def __init__(self, node: Node, pace: Pace, topic: str, deliver: Deliver) -> None:
        self._pace = pace
        self._node, self._topic, self._deliver = node, topic, deliver
        self.name = node.resolve_topic_name(live_name(node, topic))
        self.losses = Losses()
        self.problem = "has no publisher"
        self._form = "", True  # the type, and whether the subscription is reliable
        self._subscription: Any = None
        self._alone = True
        self._sim_time = node.get_parameter("use_sim_time").value

    def connect(self) -> None:
        """Take the publishers' type, and be reliable if they all are. Call it now and then."""
        if not (offer := offer_on(self._node, self.name, self._form[0])):
            self.problem = "has no publisher"
            return
        # It stays best effort once it is, as each change of subscription loses messages.
        form, self._alone = (offer.type, offer.reliable and self._form[1]), offer.alone
        try:
            if form != self._form:
                self._subscribe(*form)
            self._form, self.problem = form, ""
        except InputError as error:
            self.problem = f"cannot be recorded: {error}"

    def _subscribe(self, name: str, reliable: bool) -> None:
        message, kind = message_class(name), Kind.of(name, types_for(name))

        def receive(data: bytes, details: dict[str, Any]) -> None:
            gid, number = details.get("publisher_gid"), details.get("publication_sequence_number")
            self.losses.follow(gid and bytes(gid["data"]), number, self._alone)
            # This time is right even for a message that has waited in the queue.
            arrival_ns = 0 if self._sim_time else self._pace.arrival_ns
            self._deliver(
                self._topic, kind, arrival_ns or self._node.get_clock().now().nanoseconds, data
            )

        if self._subscription:
            self._node.destroy_subscription(self._subscription)
        self._subscription = self._node.create_subscription(
            message,
            self.name,
            receive,
            QoSProfile(
                reliability=reliability(reliable), depth=CAMERA_DEPTH if name in CAMERAS else DEPTH
            ),
            raw=True,
        )
