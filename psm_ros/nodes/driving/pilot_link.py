"""Connects a pilot to a robot's topics and to the guard, for as long as a policy node is active.

It only carries messages. The rules are all in `runtime.safety`.
"""

import time
from collections.abc import Callable
from functools import partial

from rclpy.node import Node

from psm_ros.core.processes.identity import interruption, life_of, own_identity
from psm_ros.data.align.aligner import Frame
from psm_ros.data.messages.readers import Content, reader
from psm_ros.msg import GuardStatus, Plan
from psm_ros.nodes.driving.commander import Commander
from psm_ros.nodes.ros.interfaces import resolved_name, stamped, steady_timer
from psm_ros.nodes.ros.parameters import setting
from psm_ros.nodes.ros.subscriber import Callback, Subscriber
from psm_ros.nodes.tracking.inputs import Inputs
from psm_ros.runtime.safety.guard import GuardLink
from psm_ros.runtime.safety.pilot import State, World
from psm_ros.runtime.safety.setup import Setup
from psm_ros.runtime.safety.timing import REPEATS, TICK_S


class PilotLink:
    def __init__(
        self, node: Node, setup: Setup, outputs: list[str], beat: Callable[..., None]
    ) -> None:
        """`outputs` are the topics to send to. `beat` publishes a heartbeat with given fields."""
        self._node = node
        self._publish_beat = beat
        spec = setup.tracker.spec
        self._commander = Commander(node, spec, outputs)
        self._preview = Commander(node, spec, [f"~/preview{c.topic}" for c in spec.actions])
        guard = GuardLink(own_identity(), life_of, setting(node, "require_guard", bool))
        now = node.get_clock().now
        world = World(time.monotonic, lambda: now().nanoseconds, interruption, self._commander.send)
        self.pilot = setup.pilot(guard, world)
        self._was_armed = self._stepped = False
        self.inputs = Inputs(node, setup.tracker, self._on_message, self._on_frame)
        self._guard_status = node.create_subscription(GuardStatus, "~/guard", self._on_guard, 10)
        # Commands that go through a mux are also heard on our side of it, by recorded topic.
        self._relayed: dict[str, Subscriber] = {}
        for command, output in zip(spec.actions, outputs, strict=True):
            if output != resolved_name(node, command.topic):
                subscriber = Subscriber(node, output, partial(self._output_reader, command.topic))
                subscriber.subscribe(command.type)
                self._relayed[command.topic] = subscriber
        self._plans = node.create_publisher(Plan, "psm_filter/plan", 1)
        self._plan_is_out = False
        self._timer = steady_timer(node, TICK_S, self._tick)

    def arm(self) -> None:
        self._commander.check_types()
        self.pilot.arm()
        self.beat()
        self.pilot.step()  # a simulator in lock-step sends nothing new until it has a command

    def stop(self, reason: str) -> None:
        """Disarm, and repeat the safe command now, for a process that will not tick again."""
        self.pilot.disarm(reason)
        if not self._was_armed:  # a node that is refused as a twin must not be heard at all
            return
        self.beat()
        for _ in range(REPEATS - 1):
            time.sleep(TICK_S / 4)
            self.pilot.tick()

    def close(self, reason: str) -> None:
        self.stop(reason)
        self._node.destroy_timer(self._timer)
        self._node.destroy_subscription(self._guard_status)
        self._share_plan()
        self._node.destroy_publisher(self._plans)
        for subscriber in self._relayed.values():
            subscriber.close()
        self.inputs.close()
        self._commander.close()
        self._preview.close()

    def act(self) -> None:
        """Step the pilot, once for all the frames that the waiting messages have completed."""
        stepped = self._stepped
        self._stepped = False
        if stepped and (self.pilot.armed or self._preview.has_subscriber):
            messages = self.pilot.step()
            if self._preview.has_subscriber:
                self._preview.send(messages, messages)
        if stepped:
            self._share_plan()

    def _share_plan(self) -> None:
        """A filter node beside this one then predicts, and draws the path, under the plan."""
        pilot = self.pilot
        plan = pilot.driver.plan if pilot.state is State.MOVING else None
        frame = pilot.tracker.frame
        if plan is not None and frame and self._plans.get_subscription_count():
            fields = {"names": pilot.tracker.spec.action_names, "actions": plan.ravel()}
            self._plans.publish(stamped(Plan, frame.stamp_ns, fields))
            self._plan_is_out = True
        elif self._plan_is_out:
            self._plans.publish(Plan())
            self._plan_is_out = False

    def wake(self) -> None:
        """Act on a new goal without a frame: a lock-step simulator sends none until commanded."""
        self._stepped |= self.pilot.state is State.HOLDING and not self.pilot.safe_command()

    def beat(self) -> None:
        pilot = self.pilot
        safe = self._commander.for_guard(pilot.safe_command())
        self._publish_beat(
            armed=pilot.armed, reason=pilot.reason, safe=safe, guard=pilot.guard.guard
        )
        if self._was_armed and not pilot.armed:
            self._node.get_logger().warning(f"disarmed: {pilot.reason}")
        self._was_armed = pilot.armed

    def _on_message(self, topic: str, stamp_ns: int, arrival_ns: int, content: Content) -> None:
        self.pilot.hear(topic, content, relayed=topic in self._relayed)

    def _output_reader(self, topic: str, kind: str) -> Callback:
        read = reader(kind)
        return lambda message, _: self.pilot.hear(topic, read(message))

    def _on_frame(self, frame: Frame) -> None:
        self.pilot.observe(frame)
        self._stepped = True

    def _on_guard(self, status: GuardStatus) -> None:
        answer = status.guard, status.follows, status.cause, status.ready
        self.pilot.guard.hear(*answer, self.pilot.now_s())

    def _tick(self) -> None:
        self.pilot.tick()
        self.beat()
