"""A simulator behind ROS topics, with the `reset` and `step` of a Gymnasium environment."""

import math
import time
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from std_srvs.srv import Trigger

from psm_ros.control.limits import Limits
from psm_ros.core.episode import Floats
from psm_ros.core.errors import InputError
from psm_ros.core.spec import Spec
from psm_ros.nodes.driving.commander import Commander
from psm_ros.nodes.ros.feed import Feed
from psm_ros.nodes.ros.interfaces import live_name, message_class
from psm_ros.nodes.ros.publishers import offer_on
from psm_ros.runtime.tracking.tracker import Tracker
from psm_ros.runtime.tracking.unfitted import Unfitted

REWARDS = ("psm_ros/msg/Reward", "std_msgs/msg/Float64", "std_msgs/msg/Float32")
PATIENCE_S = 20.0
SETTLE_S = 0.5  # for the simulator to find this node's publishers
DRAIN_S = 0.005  # for readings from before a reset to arrive


class TopicTask:
    def __init__(self, node: Node, robot: Unfitted, limits: Limits, episode_steps: int) -> None:
        """Sends nothing unless there is a reset service and a reward, which no real robot has."""
        spec: Spec = robot.spec
        self.action_space = SimpleNamespace(low=limits.low, high=limits.high)
        self._most, self._steps, self._stepped = episode_steps, 0, False
        self._rewards: list[Any] = []
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(node)
        self._reset, name = node.create_client(Trigger, "reset"), node.resolve_topic_name("reward")
        self._until(
            self._reset.service_is_ready, f"the service {node.resolve_service_name('reset')}"
        )
        offer = self._until(
            lambda: offer_on(node, name, "", REWARDS.__contains__), f"a reward on {name}"
        )
        node.create_subscription(
            message_class(offer.type),
            "reward",
            lambda m: self._rewards.append(m),
            qos_profile_sensor_data,
        )
        self._commander = Commander(node, spec, [live_name(node, c.topic) for c in spec.actions])
        self._feed = Feed(node, Tracker(robot), self._on_frame)
        self._rest = np.zeros_like(limits.low).clip(limits.low, limits.high)
        self._pause(SETTLE_S)

    def reset(self, seed: int | None = None) -> tuple[Floats, dict[str, Any]]:
        """The simulator draws its own seeds."""
        answer = self._reset.call_async(Trigger.Request())
        self._until(answer.done, "the answer to a reset")
        self._pause(DRAIN_S)
        self._feed.reset()
        self._feed.tracker.aligner.assume(self._rest.tolist())
        self._steps, self._stepped = 0, False
        self._until(lambda: self._stepped, "readings after a reset")
        return self._observation(), {}

    def step(self, action: Floats) -> tuple[Floats, float, bool, bool, dict[str, Any]]:
        self._rewards, self._stepped, self._steps = [], False, self._steps + 1
        values = iter(action.clip(self.action_space.low, self.action_space.high).tolist())
        messages = {
            command.topic: {name: x for name, x in command.held.items() if x is not None}
            | {name: next(values) for name in command.fields}
            for command in self._feed.tracker.spec.actions
        }
        self._commander.send(messages, messages)
        self._until(
            lambda: self._stepped and self._rewards, "readings and a reward after a command"
        )
        values = [m.reward if hasattr(m, "reward") else m.data for m in self._rewards]
        terminated, truncated = (
            any(getattr(m, flag, False) for m in self._rewards)
            for flag in ("terminated", "truncated")
        )
        return (
            self._observation(),
            math.fsum(values),
            terminated,
            truncated or self._steps >= self._most,
            {},
        )

    def _on_frame(self, _: Any) -> None:
        self._stepped = True

    def _observation(self) -> Floats:
        assert self._feed.tracker.frame is not None
        return np.array(self._feed.tracker.frame.observation)

    def _until(self, found: Callable[[], Any], what: str) -> Any:
        deadline = time.monotonic() + PATIENCE_S
        while not (result := found()):
            if time.monotonic() > deadline:
                raise InputError(f"waited {PATIENCE_S:g} s in vain for {what}")
            self._executor.spin_once(0.05)
        return result

    def _pause(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            self._executor.spin_once(left)
