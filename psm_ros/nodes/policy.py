"""The policy node: drives a robot by a policy, a planner or exploration, once it has been armed."""

import gc
from functools import partial
from typing import Any

from rclpy.parameter import Parameter
from std_srvs.srv import Trigger

from psm_ros.control.goals import make_goal
from psm_ros.core.errors import InputError
from psm_ros.msg import Goal, Heartbeat
from psm_ros.nodes import policy_settings
from psm_ros.nodes.cockpit import Cockpit
from psm_ros.nodes.diagnostics import Diagnostics
from psm_ros.nodes.interfaces import declare, refuse_misspelt, serve, setting, steady_timer
from psm_ros.nodes.managed import SUCCESS, ManagedNode
from psm_ros.nodes.transport import avoid_shared_memory
from psm_ros.runtime.drivers import Planning
from psm_ros.runtime.health import Level, Status
from psm_ros.runtime.tracker import Tracker
from psm_ros.sensors.messages import stamp_ns
from psm_ros.srv import Load


class PolicyNode(ManagedNode):
    before_init = staticmethod(avoid_shared_memory)

    def __init__(self) -> None:
        super().__init__("psm_policy")
        policy_settings.declare_all(self)
        autostart = declare(
            self, "autostart", True, "Configure and activate. It never arms itself."
        )
        refuse_misspelt(self)
        self._loaded: tuple[Tracker, list[str]] | None = None
        self._cockpit: Cockpit | None = None
        self._heartbeats = self.create_publisher(Heartbeat, "~/heartbeat", 1)
        self._diagnostics = Diagnostics(self, "policy")
        if autostart and not (self.trigger_configure() == SUCCESS == self.trigger_activate()):
            raise SystemExit(2)
        self.create_subscription(Goal, "~/goal", self._on_goal, 10)
        self.create_service(Load, "~/load", self._on_load)
        for action in (self.arm, self.disarm, self.reset):
            self.create_service(Trigger, f"~/{action.__name__}", partial(serve, action))
        steady_timer(self, 1.0, self._report)

    def configure(self) -> None:
        self._loaded = self._load(setting(self, "model", str))

    def activate(self) -> None:
        assert self._loaded is not None
        self._cockpit = Cockpit(self, *self._loaded, self._heartbeats)
        gc.freeze()  # a full collection of all that is loaded could outlast a heartbeat
        name, topics = self._cockpit.pilot.driver.name, ", ".join(self._loaded[1])
        self.get_logger().info(f"disarmed; ~/arm lets the {name} send on {topics}")

    def deactivate(self, reason: str = "the node was deactivated") -> None:
        cockpit, self._cockpit = self._cockpit, None
        if cockpit:
            cockpit.close(reason)

    def clean_up(self) -> None:
        self._loaded = None

    def close(self) -> None:
        self.deactivate("the node is shutting down")

    def arm(self) -> str:
        cockpit = self._active()
        cockpit.arm()
        if not cockpit.pilot.armed:
            raise InputError(cockpit.pilot.reason)
        self.get_logger().info(text := f"armed: the {cockpit.pilot.driver.name} is in command")
        return text

    def disarm(self) -> str:
        if self._cockpit:
            self._cockpit.disarm("it was told to")
        return "disarmed"

    def reset(self) -> str:
        self._active().reset()
        return "disarmed, with the belief and the goal forgotten"

    def _load(self, path: str) -> tuple[Tracker, list[str]]:
        tracker, outputs = policy_settings.make_tracker(
            self, policy_settings.load_source(self, path)
        )
        policy_settings.make_pilot(self, tracker, print)  # so that bad settings are refused now
        for caution in getattr(tracker.model, "cautions", ()):
            self.get_logger().warning(caution)
        return tracker, outputs

    def _swap(self, path: str) -> None:
        if self._active().pilot.armed:
            raise InputError("disarm before loading another model")
        self._loaded = self._load(path)
        self.deactivate()
        self.activate()
        self.set_parameters([Parameter("model", value=path)])

    def _on_load(self, request: Any, response: Any) -> Any:
        response.success = self.attempt(partial(self._swap, request.model)) == SUCCESS
        response.message = self.refusal
        return response

    def _on_goal(self, goal: Goal) -> None:
        """A goal that is refused must not leave the robot pursuing the last one."""
        try:
            pilot, spec = self._active().pilot, self._active().feed.tracker.spec
            if not isinstance(pilot.driver, Planning):
                raise InputError(f"the {pilot.driver.name} takes no goals")
            pilot.driver.goal = None
            if len(goal.values):
                fields = {
                    n: getattr(goal, n) for n in goal.get_fields_and_field_types() if n != "header"
                }
                pilot.driver.goal = make_goal(spec, pilot.limits, stamp_ns(goal), **fields)
        except InputError as error:
            self.get_logger().error(f"goal refused: {error}", throttle_duration_sec=1.0)
            if self._cockpit:
                self._cockpit.disarm(f"a goal was refused: {error}")

    def _active(self) -> Cockpit:
        if not self._cockpit:
            raise InputError("the policy node is not active")
        return self._cockpit

    def _report(self) -> None:
        status = Status(
            Level.ERROR if self.refusal else Level.WARN, self.refusal or "not active", {}
        )
        if self._cockpit:
            pilot, status = self._cockpit.pilot, self._cockpit.feed.status()
            state = "armed" if pilot.armed else f"disarmed, as {pilot.reason}"
            status = status._replace(message=f"{state}; {status.message}")
        self._diagnostics.publish(status, setting(self, "model", str))
