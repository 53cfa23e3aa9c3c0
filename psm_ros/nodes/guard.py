"""The guard node: stops the robot if an armed policy node dies or freezes."""

from typing import Any

from rclpy.duration import Duration
from rclpy.node import Node
from std_msgs.msg import Bool

from psm_ros.core.timeouts import FROZEN_S, REPEATS
from psm_ros.msg import Heartbeat
from psm_ros.nodes.command_messages import command_message
from psm_ros.nodes.interfaces import message_class, steady_timer
from psm_ros.nodes.transport import avoid_shared_memory


class GuardNode(Node):
    """It learns all from the heartbeats, and answers each with whether it has stepped in."""

    before_init = staticmethod(avoid_shared_memory)

    def __init__(self) -> None:
        super().__init__("psm_guard")
        self._safe: list[Any] = []  # empty while the policy is not armed
        self._owed, self._tripped = 0, False
        self._outputs: dict[tuple[str, str], Any] = {}
        self._answers = self.create_publisher(Bool, "psm_policy/guard", 1)
        self.create_subscription(Heartbeat, "psm_policy/heartbeat", self._on_heartbeat, 1)
        self._timer = steady_timer(self, FROZEN_S, self._on_silence)

    def close(self) -> None:
        self._on_silence()
        for output in self._outputs.values():
            output.wait_for_all_acked(Duration(seconds=0.2))

    def _on_heartbeat(self, heartbeat: Heartbeat) -> None:
        # Publishers are made well ahead, as a new one takes a while to find its subscribers.
        wanted = {(command.topic, command.type) for command in heartbeat.safe}
        for key in self._outputs.keys() - wanted:
            self.destroy_publisher(self._outputs.pop(key))
        for topic, kind in wanted - self._outputs.keys():
            self._outputs[topic, kind] = self.create_publisher(message_class(kind), topic, 1)
        self._tripped &= heartbeat.armed
        self._safe, self._owed = heartbeat.safe if heartbeat.armed else [], REPEATS
        self._timer.reset()
        self._answers.publish(Bool(data=self._tripped))

    def _on_silence(self) -> None:
        if not (self._safe and self._owed):
            return
        now_ns = self.get_clock().now().nanoseconds
        for safe in self._safe:
            values = dict(zip(safe.fields, safe.values, strict=True))
            message = command_message(safe.type, values, now_ns, safe.period_s)
            self._outputs[safe.topic, safe.type].publish(message)
        if not self._tripped:
            self.get_logger().error(
                "the policy node fell silent while armed; sent the safe command"
            )
        self._owed, self._tripped = self._owed - 1, True
