"""Subscribes to a spec's topics, runs a tracker on their messages, and watches its health."""

import time
from collections.abc import Callable
from functools import partial

from rclpy.node import Node

from psm_ros.core.errors import InputError
from psm_ros.core.spec import Spec
from psm_ros.data.align.aligner import Frame
from psm_ros.data.messages.defaults import CAMERAS, stamp_ns
from psm_ros.data.messages.readers import CSV, Content, interchangeable, reader
from psm_ros.nodes.ros.interfaces import live_name, steady_timer
from psm_ros.nodes.ros.subscriber import Callback, Subscriber
from psm_ros.runtime.tracking.health import Health, Status
from psm_ros.runtime.tracking.tracker import Tracker

CONNECT_S = 0.25  # between checks of the publishers of cameras and of silent topics


class Inputs:
    def __init__(
        self,
        node: Node,
        tracker: Tracker,
        on_message: Callable[[str, int, int, Content], None],
        on_frame: Callable[[Frame], None],
    ) -> None:
        """`on_message` gets the arguments of `Tracker.take` first. `on_frame` follows each step."""
        self.tracker = tracker
        self._node = node
        self._on_message = on_message
        self._on_frame = on_frame
        self._subscribers: dict[str, Subscriber] = {}
        self._heard: set[str] = set()
        self._timer = steady_timer(node, CONNECT_S, self._connect)
        try:
            self._follow(tracker.spec)
        except Exception:
            self.close()
            raise
        self.health = Health(tracker, self.names, time.monotonic())

    def hand_over(self, tracker: Tracker, warm_up: Callable[[Tracker], None]) -> None:
        """Go on with another tracker, or with the old one if its topics cannot be subscribed to."""
        try:
            self._follow(tracker.spec)
        except Exception:
            self._follow(self.tracker.spec)
            raise
        warm_up(tracker)
        tracker.take_over(self.tracker)
        self.tracker = tracker
        self.health.follow(tracker, self.names, time.monotonic())

    def status(self) -> Status:
        now_s = time.monotonic()
        status = self.health.report(now_s)
        hints = [h for topic in self.health.silent(now_s) for h in self._subscribers[topic].hints()]
        return status._replace(message="; ".join([status.message, *hints]))

    def close(self) -> None:
        self._node.destroy_timer(self._timer)
        for subscriber in self._subscribers.values():
            subscriber.close()

    def _follow(self, spec: Spec) -> None:
        """Subscriptions that still serve are kept, so that a new model misses no message."""
        # Commands first: of messages that wait together, rclpy serves the older subscription first.
        self._sources = {s.topic: s for s in [*spec.actions, *spec.observations]}
        for topic in self._subscribers.keys() - self._sources.keys():
            self._subscribers.pop(topic).close()
        for topic, source in self._sources.items():
            new = Subscriber(self._node, live_name(self._node, topic), partial(self._reader, topic))
            subscriber = self._subscribers.setdefault(topic, new)
            if subscriber.type and interchangeable(source.type, subscriber.type):
                subscriber.callback = self._reader(topic, subscriber.type)
            elif source.type == CSV:  # any type may serve, so it waits for a publisher
                subscriber.close()
            else:
                subscriber.subscribe(source.type)
        self.names = {s.topic: self._subscribers[s.topic].name for s in spec.sources}

    def _connect(self) -> None:
        """A robot may send Twist where TwistStamped was recorded, or the like."""
        for topic, source in self._sources.items():
            if topic not in self._heard or source.type in CAMERAS:
                try:
                    self._subscribers[topic].connect(partial(interchangeable, source.type))
                except InputError as error:
                    self.health.refused(topic, str(error), time.monotonic())
        self._heard.clear()

    def _reader(self, topic: str, kind: str) -> Callback:
        source = self._sources[topic]
        read = reader(kind, source.fields, getattr(source, "frame_size", None))

        def receive(message: object, arrival_ns: int) -> None:
            self._heard.add(topic)
            try:
                sample = topic, stamp_ns(message), arrival_ns, read(message)
                now_s = time.monotonic()
                self._on_message(*sample)
                self.health.heard(topic, now_s)
                for frame in self.tracker.take(*sample):
                    self.health.stepped(frame.observation, now_s)
                    self._on_frame(frame)
            except InputError as error:
                self.health.refused(topic, str(error), time.monotonic())

        return receive
