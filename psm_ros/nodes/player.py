"""Plays the topics that a model reads from any bag, ROS 1 included, with /clock."""

import time

from rclpy.node import Node
from rosgraph_msgs.msg import Clock as ClockMessage

from psm_ros.core.errors import InputError
from psm_ros.data.bags.bag import Bag
from psm_ros.data.recording import require_readable
from psm_ros.models.model import load
from psm_ros.nodes.ros.interfaces import live_name, message_class, steady_timer, time_message
from psm_ros.nodes.ros.parameters import declare, declare_path, refuse_misspelt

TICK_S = 0.002
STALL_S = 0.02
LONGEST_PAUSE_S = 60.0  # a longer silence in the bag is skipped
SETTLE_S = 1.0  # for discovery to finish before the first message, and delivery after the last


class PlayerNode(Node):
    """Starts once every topic has a subscriber, and exits at the end of the bag.

    Its default namespace keeps recorded commands away from a real robot on the same network.
    """

    def __init__(self) -> None:
        super().__init__("psm_player", namespace="playback")
        bag = declare_path(self, "bag", "The bag to play.")
        model = declare_path(self, "model", "The model file that names the topics to play.")
        self._rate = declare(self, "rate", 1.0, "Speed, as a multiple of real time.")
        refuse_misspelt(self)
        if not (bag and model and 0 < self._rate < float("inf")):
            raise InputError(
                "the player needs the parameters 'bag' and 'model', and a 'rate' above 0"
            )
        sources = load(model).require_spec().sources
        topics = [source.topic for source in sources]
        self._bag = Bag(bag).__enter__()  # open for the life of the process
        for source in sources:
            require_readable(self._bag.path, self._bag.topics, source)
        for note in self._bag.notes:
            self.get_logger().warning(note)
        self._outputs = {}
        for topic in topics:
            kind = message_class(self._bag.topics[topic].type)
            self._outputs[topic] = self.create_publisher(kind, live_name(self, topic), 100)
        self._clock_out = self.create_publisher(ClockMessage, "/clock", 10)
        self._messages = self._bag.messages(topics)
        self._next = next(self._messages, None)
        self._first_ns = self._next.receive_ns if self._next else 0
        self._start_s: float | None = None
        self._end_s = 0.0
        steady_timer(self, TICK_S, self._tick)

    def _tick(self) -> None:
        now_s = time.monotonic()
        if self._start_s is None:
            if all(output.get_subscription_count() for output in self._outputs.values()):
                self._start_s = now_s + SETTLE_S
                self.get_logger().info(f"playing {self._bag.path}")
            return
        due_ns = self._first_ns + round((now_s - self._start_s) * self._rate * 1e9)
        lag_s = (due_ns - self._next.receive_ns) / 1e9 if self._next else 0
        if lag_s > STALL_S * self._rate or lag_s < -LONGEST_PAUSE_S:
            # Catching up after a stall would flood the filter, so carry on from here.
            self._start_s += lag_s / self._rate
            due_ns -= round(lag_s * 1e9)
        while self._next and self._next.receive_ns <= due_ns:
            self._clock_out.publish(ClockMessage(clock=time_message(self._next.receive_ns)))
            self._outputs[self._next.topic].publish(self._bag.as_cdr(self._next))
            self._next = next(self._messages, None)
            self._end_s = now_s + SETTLE_S
        if not self._next and now_s > self._end_s:
            self.get_logger().info("end of the bag")
            raise SystemExit(0)
