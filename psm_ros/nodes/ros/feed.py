"""Feeds a tracker from live topics, and keeps watch on it."""

import time
from collections.abc import Callable

from rclpy.node import Node

from psm_ros.data.align.aligner import Frame
from psm_ros.data.messages.readers import Content
from psm_ros.nodes.ros.inputs import Inputs
from psm_ros.runtime.tracking.health import Health, Status
from psm_ros.runtime.tracking.history import History
from psm_ros.runtime.tracking.tracker import Tracker


class Feed:
    def __init__(
        self,
        node: Node,
        tracker: Tracker,
        stepped: Callable[[Frame], None],
        before: Callable[[str, Content], None] = lambda *_: None,
    ) -> None:
        """`before` is called for each message, and `stepped` for each frame."""
        self._clock, self.tracker = node.get_clock(), tracker
        self._before, self._stepped = before, stepped
        self._history = History()
        self._history.size_for(tracker.spec)
        self.inputs = Inputs(node, self._on_content, self._on_refusal)
        try:
            self.inputs.follow(tracker.spec)
        except Exception:
            self.inputs.close()
            raise
        self.health = Health(tracker, self.inputs.names, time.monotonic())

    def hand_over(self, tracker: Tracker) -> None:
        """Go on with another model, warmed on recent messages. If that fails, with the old one."""
        try:
            self.inputs.follow(tracker.spec)
        except Exception:
            self.inputs.follow(self.tracker.spec)
            raise
        self._history.warm(tracker)
        tracker.succeed(self.tracker)
        self.tracker = tracker
        self.health.follow(tracker, self.inputs.names, time.monotonic())

    def reset(self) -> None:
        self.tracker.reset()
        self._history.clear()

    def status(self) -> Status:
        now_s = time.monotonic()
        status, hints = self.health.report(now_s), self.inputs.hints(self.health.silent(now_s))
        return status._replace(message="; ".join([status.message, *hints]))

    def _on_content(self, topic: str, stamp_ns: int, content: Content) -> None:
        now_s, receive_ns = time.monotonic(), self.tracker.pace.arrival_ns
        if not receive_ns or self._clock.ros_time_is_active:
            receive_ns = self._clock.now().nanoseconds
        self._before(topic, content)
        self.health.heard(topic, now_s)
        self._history.add(topic, stamp_ns, receive_ns, content)
        for frame in self.tracker.take(topic, stamp_ns, receive_ns, content):
            self.health.stepped(frame.observation, now_s)
            self._stepped(frame)

    def _on_refusal(self, topic: str, cause: str) -> None:
        self.health.refused(topic, cause, time.monotonic())
