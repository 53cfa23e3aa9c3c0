"""Connects a pilot to a robot's topics and to the guard, for as long as a policy node is active."""

import math
import time
from typing import Any

import numpy as np
from rclpy.node import Node
from std_msgs.msg import Bool

from psm_ros.core.errors import InputError
from psm_ros.core.timeouts import HEARTBEAT_S
from psm_ros.msg import Heartbeat
from psm_ros.nodes.commander import Commander
from psm_ros.nodes.feed import Feed
from psm_ros.nodes.interfaces import setting, steady_timer
from psm_ros.nodes.policy_settings import make_pilot
from psm_ros.runtime.tracker import Tracker
from psm_ros.sensors.aligner import Frame
from psm_ros.sensors.readers import Content
from psm_ros.sensors.trajectories import Trajectory

GUARD_SILENT_S = 0.5
GUARD_SETTLE_S = 0.5  # for the robot to find a new guard's publishers


class Cockpit:
    def __init__(self, node: Node, tracker: Tracker, outputs: list[str], heartbeats: Any) -> None:
        self._node, self._heartbeats, spec = node, heartbeats, tracker.spec
        self.pilot = make_pilot(node, tracker, lambda command: self._commander.send(command))
        self._needs_guard = setting(node, "require_guard", bool)
        self._guard_s = self._guard_since_s = -math.inf
        self._beat_s, self._was_armed = 0.0, False
        self._newest: Frame | None = None
        self._commander = Commander(node, spec, outputs)
        self._preview = Commander(node, spec, [f"~/preview{c.topic}" for c in spec.actions])
        tracker.reset()
        self.feed = Feed(node, tracker, self._on_frame, self._on_content, self._act)
        self._guard = node.create_subscription(Bool, "~/guard", self._on_guard, 1)
        self._timer = steady_timer(node, HEARTBEAT_S, self._tick)

    def arm(self) -> None:
        now_s = time.monotonic()
        answering = now_s - self._guard_s < GUARD_SILENT_S
        guarded = answering and now_s - self._guard_since_s > GUARD_SETTLE_S
        if self._needs_guard and not guarded:
            raise InputError("no guard node is ready; start one, or set require_guard to false")
        if cause := self._commander.mismatch():
            raise InputError(cause)
        self.pilot.arm(now_s, self._node.get_clock().now().nanoseconds)
        self._beat()
        # A simulator in lock-step sends nothing new until it has this command.
        self._newest = self.feed.tracker.frame
        self._act()

    def disarm(self, reason: str) -> None:
        self.pilot.disarm(reason, time.monotonic())
        self._beat()

    def reset(self) -> None:
        self.disarm("it was reset")
        self.feed.reset()
        self.pilot.forget()

    def close(self, reason: str) -> None:
        self.disarm(reason)
        self.pilot.tick(time.monotonic())
        self._node.destroy_timer(self._timer)
        self._node.destroy_subscription(self._guard)
        self.feed.inputs.close()
        self._commander.close()
        self._preview.close()

    def _on_content(self, topic: str, content: Content) -> None:
        tracker, now_s = self.feed.tracker, time.monotonic()
        if isinstance(content, Trajectory):
            content = {name: column[-1] for name, column in content.columns.items()}
        values = content if isinstance(content, dict) else {}
        self.pilot.safe.hear(topic, values, now_s)
        self.pilot.watchdog.hear(topic, values, now_s)
        if not self.pilot.armed:
            # Joints that nobody has commanded yet are taken to be holding where they are.
            tracker.aligner.assume(self.pilot.safe.values(now_s).tolist())

    def _on_frame(self, frame: Frame) -> None:
        self.pilot.watchdog.stepped(
            frame, time.monotonic(), self._node.get_clock().now().nanoseconds
        )
        first = frame.first or bool(self._newest and self._newest.first)
        self._newest = frame._replace(first=first)

    def _act(self) -> None:
        """Once for each message, however many frames it has completed."""
        frame, self._newest = self._newest, None
        if frame and (self.pilot.armed or frame.first or self._preview.heard):
            command = self.pilot.step(frame, time.monotonic(), time.monotonic)
            if command is not None and self._preview.heard:
                self._preview.send(command)
        # Under a flood of messages, the timer alone could be late.
        if self.pilot.armed and time.monotonic() - self._beat_s > HEARTBEAT_S:
            self._tick()

    def _on_guard(self, tripped: Bool) -> None:
        now_s = time.monotonic()
        if now_s - self._guard_s > GUARD_SILENT_S:
            self._guard_since_s = now_s
        self._guard_s = now_s
        if tripped.data and self.pilot.armed:
            self.disarm("the guard has stepped in")

    def _tick(self) -> None:
        now_s, watchdog = time.monotonic(), self.pilot.watchdog
        watchdog.read_clock(self._node.get_clock().now().nanoseconds)
        if self._needs_guard and now_s - self._guard_s > GUARD_SILENT_S:
            watchdog.report("the guard has stopped answering")
        self.pilot.tick(now_s)
        self._beat()

    def _beat(self) -> None:
        pilot = self.pilot
        self._beat_s = time.monotonic()
        pilot.watchdog.beat_s = (
            self._beat_s if self._beat_s - self._guard_s < GUARD_SILENT_S else None
        )
        stop = pilot.stop_command(self._beat_s)
        safe = self._commander.described(stop, bool(np.isfinite(stop).all()))
        self._heartbeats.publish(Heartbeat(armed=pilot.armed, reason=pilot.reason, safe=safe))
        if self._was_armed and not pilot.armed:
            self._node.get_logger().warning(f"disarmed: {pilot.reason}")
        self._was_armed = pilot.armed
