"""A simulator behind ROS topics, with the `reset` and `step` of a Gymnasium environment."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from std_srvs.srv import Trigger

from psm_ros.control.limits import Limits
from psm_ros.core.episode import Floats
from psm_ros.core.errors import InputError
from psm_ros.data.align.aligner import Frame
from psm_ros.data.messages.quantities import EFFORT, action_interfaces
from psm_ros.data.messages.readers import Content
from psm_ros.nodes.driving.commander import Commander
from psm_ros.nodes.ros.interfaces import live_name, spin_until
from psm_ros.nodes.ros.subscriber import Subscriber
from psm_ros.nodes.tracking.inputs import Inputs
from psm_ros.runtime.safety.commands import Commands, Messages
from psm_ros.runtime.tracking.tracker import Tracker
from psm_ros.runtime.tracking.unfitted import Unfitted

REWARDS = ("psm_ros/msg/Reward", "std_msgs/msg/Float64", "std_msgs/msg/Float32")
TIMEOUT_S = 20.0
SETTLE_S = 0.5  # for the simulator to find this node's publishers
DRAIN_S = 0.005  # for readings from before a reset to arrive


class TopicTask:
    def __init__(self, node: Node, robot: Unfitted, limits: Limits, episode_steps: int) -> None:
        """Sends nothing unless there is a reset service and a reward, which no real robot has."""
        spec = robot.spec
        # An array whose topic does not say what it commands is taken for efforts.
        interface = "" if all(action_interfaces(spec)) else EFFORT
        self._commands = Commands(spec, interface, safe_effort=[0.0], stale_s=math.inf)
        self.action_space = limits
        self._episode_steps = episode_steps
        self._rewards: list[Any] = []
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(node)
        self._reset = node.create_client(Trigger, "reset")
        service = node.resolve_service_name("reset")
        self._wait_for(f"the service {service}", self._reset.service_is_ready)
        reward = Subscriber(node, "reward", lambda _: self._on_reward)
        self._wait_for(f"a reward on {reward.name}", lambda: reward.connect(REWARDS.__contains__))
        self._commander = Commander(node, spec, [live_name(node, c.topic) for c in spec.actions])
        self._tracker = Tracker(robot)
        self._inputs = Inputs(node, self._tracker, self._on_message, self._on_frame)
        self._observation: list[float] = []  # since the last command or reset
        self._rest = np.zeros_like(limits.low).clip(limits.low, limits.high)
        spin_until(self._executor, SETTLE_S)

    def reset(self, seed: int | None = None) -> tuple[Floats, dict[str, Any]]:
        """The simulator draws its own seeds."""
        self._wait_for("the answer to a reset", self._reset.call_async(Trigger.Request()).done)
        spin_until(self._executor, DRAIN_S)
        self._tracker.reset()
        self._tracker.aligner.assume(self._rest.tolist())
        self._steps = 0
        self._observation = []
        self._wait_for("readings after a reset", lambda: self._observation)
        self._held = self._held_commands()
        return np.array(self._observation), {}

    def step(self, action: Floats) -> tuple[Floats, float, bool, bool, dict[str, Any]]:
        self._steps += 1
        self._observation = []
        rewards = self._rewards
        rewards.clear()
        action = action.clip(self.action_space.low, self.action_space.high)
        messages = self._commands.with_action(self._held, action)
        self._commander.send(messages, messages)
        awaited = "readings and a reward after a command"
        self._wait_for(awaited, lambda: self._observation and rewards)
        reward = math.fsum(m.reward if hasattr(m, "reward") else m.data for m in rewards)
        terminated = any(getattr(message, "terminated", False) for message in rewards)
        truncated = any(getattr(message, "truncated", False) for message in rewards)
        truncated |= self._steps >= self._episode_steps
        return np.array(self._observation), reward, terminated, truncated, {}

    def _held_commands(self) -> Messages:
        """Whole commands. An entry that is no action has its recorded constant, or keeps still."""
        messages = self._commands.with_action(self._commands.present(None, 0.0), self._rest)
        for command in self._tracker.spec.actions:
            values = messages[command.topic]
            values |= {name: x for name, x in command.held.items() if x is not None}
            if unknown := [name for name, value in values.items() if math.isnan(value)]:
                entry = f"{command.topic}/{unknown[0]}"
                raise InputError(f"no value to hold is known for {entry}; give one under 'held'")
        return messages

    def _on_message(self, topic: str, stamp_ns: int, arrival_ns: int, content: Content) -> None:
        if topic not in self._commands.topics and isinstance(content, dict):
            self._commands.hear_reading(topic, content, 0.0)

    def _on_frame(self, frame: Frame) -> None:
        self._observation = frame.observation

    def _on_reward(self, message: object, arrival_ns: int) -> None:
        self._rewards.append(message)

    def _wait_for(self, what: str, done: Callable[[], object]) -> None:
        if not spin_until(self._executor, TIMEOUT_S, done):
            raise InputError(f"waited {TIMEOUT_S:g} s in vain for {what}")
