"""The guard node: stops the robot if an armed policy node dies, is suspended or hangs."""

import os
import time
from contextlib import suppress

from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.publisher import Publisher

from psm_ros.core.processes.identity import life_of, own_identity
from psm_ros.msg import GuardStatus, Heartbeat
from psm_ros.nodes.driving.command_messages import command_message
from psm_ros.nodes.ros.interfaces import message_class, steady_timer
from psm_ros.nodes.ros.transport import avoid_shared_memory
from psm_ros.runtime.safety.guard import Guard
from psm_ros.runtime.safety.timing import REPEATS, TICK_S, AwakeClock


class GuardNode(Node):
    """It takes the safe commands from one policy node's heartbeats, and ends after that node."""

    before_init = staticmethod(avoid_shared_memory)

    def __init__(self) -> None:
        super().__init__("psm_guard")
        self._guard = Guard(own_identity(), life_of)
        self._now_s = AwakeClock(time.monotonic)
        self._ready = False
        self._outputs: dict[tuple[str, str], Publisher] = {}
        self._answers = self.create_publisher(GuardStatus, "psm_policy/guard", 10)
        self.create_subscription(Heartbeat, "psm_policy/heartbeat", self._on_heartbeat, 10)
        steady_timer(self, TICK_S, self._tick)

    def close(self) -> None:
        self._guard.intervene("it was told to end")
        for _ in range(REPEATS):
            if self._act():
                time.sleep(TICK_S)
        for output in self._outputs.values():
            output.wait_for_all_acked(Duration(seconds=0.2))

    def _on_heartbeat(self, beat: Heartbeat) -> None:
        was_following = bool(self._guard.node)
        if self._guard.hear(beat.node, beat.guard, beat.armed, beat.safe, self._now_s()):
            if not was_following:
                # A terminal signals the node's whole process group, which the guard must outlive.
                with suppress(PermissionError):  # it leads a group of its own already
                    os.setsid()
            self._prepare({(command.topic, command.type) for command in beat.safe})
            self._ready = all(
                self._outputs[safe.topic, safe.type].get_subscription_count() >= safe.listeners
                for safe in beat.safe
            )
        self._answer()

    def _prepare(self, wanted: set[tuple[str, str]]) -> None:
        """Publishers are made well ahead, as a new one takes a while to find its subscribers."""
        for key in self._outputs.keys() - wanted:
            self.destroy_publisher(self._outputs.pop(key))
        for topic, kind in wanted - self._outputs.keys():
            self._outputs[topic, kind] = self.create_publisher(message_class(kind), topic, 1)

    def _answer(self) -> None:
        guard = self._guard
        status = GuardStatus(
            guard=guard.identity, follows=guard.node, cause=guard.cause, ready=self._ready
        )
        self._answers.publish(status)

    def _tick(self) -> None:
        self._act()
        if self._guard.finished:
            raise SystemExit(0)

    def _act(self) -> bool:
        """Send any safe commands that are due, and return whether there were some."""
        if not (due := self._guard.tick(self._now_s())):
            return False
        now_ns = self.get_clock().now().nanoseconds
        for safe in due:
            if values := dict(zip(safe.fields, safe.values, strict=True)):
                message = command_message(safe.type, values, values, now_ns, safe.period_s)
                self._outputs[safe.topic, safe.type].publish(message)
        self._answer()
        # Last, since writing to a launch that is suspended could block.
        text = f"sent the safe command, as {self._guard.cause}"
        self.get_logger().error(text, throttle_duration_sec=1.0)
        return True
