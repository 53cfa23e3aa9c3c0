"""The policy node: drives a robot by a policy, a planner or exploration, once it has been armed."""

import gc
import time
from functools import partial

from rclpy.parameter import Parameter
from std_srvs.srv import Trigger

from psm_ros.core.errors import InputError
from psm_ros.core.processes.identity import Life, life_of, own_identity
from psm_ros.msg import Heartbeat
from psm_ros.nodes.driving import policy_settings
from psm_ros.nodes.driving.goal_link import GoalLink
from psm_ros.nodes.driving.pilot_link import PilotLink
from psm_ros.nodes.ros.interfaces import serve, steady_timer
from psm_ros.nodes.ros.managed import SUCCESS, ManagedNode
from psm_ros.nodes.ros.parameters import declare, refuse_misspelt, setting
from psm_ros.nodes.ros.transport import avoid_shared_memory
from psm_ros.runtime.safety.setup import Setup
from psm_ros.srv import Load


class PolicyNode(ManagedNode):
    before_init = staticmethod(avoid_shared_memory)
    must_keep_up = True  # rclpy's own executor would have it act on each frame of a backlog

    def __init__(self) -> None:
        super().__init__("policy", policy_settings.PARAMETERS)
        description = "Configure and activate. It never arms itself."
        autostart = declare(self, "autostart", True, description)
        refuse_misspelt(self)
        self._identity = own_identity()
        self._since_s: float | None = None  # when it was first active
        self._loaded: tuple[Setup, list[str]] | None = None
        self._link: PilotLink | None = None
        self._heartbeats = self.create_publisher(Heartbeat, "~/heartbeat", 1)
        self.create_subscription(Heartbeat, "~/heartbeat", self._on_heartbeat, 10)
        self._goals = GoalLink(self, self._active)
        if autostart and not self.bring_up():
            raise SystemExit(2)
        self.create_service(Load, "~/load", self._on_load)
        for action in (self.arm, self.disarm, self.reset):
            self.create_service(Trigger, f"~/{action.__name__}", partial(serve, action))
        steady_timer(self, 1.0, self._report)

    def configure(self) -> None:
        self._loaded = self._load(setting(self, "model", str))

    def activate(self) -> None:
        assert self._loaded is not None
        self._link = PilotLink(self, *self._loaded, self._beat)
        self._goals.follow(self._link)
        self._since_s = self._since_s or time.monotonic()
        gc.freeze()  # a full collection of all that is loaded could outlast a heartbeat
        name = self._link.pilot.driver.name
        topics = ", ".join(self._loaded[1])
        self.get_logger().info(f"disarmed; ~/arm lets the {name} send on {topics}")

    def deactivate(self, reason: str = "the node was deactivated") -> None:
        link = self._link
        self._link = None
        self._goals.follow(None)
        if link:
            link.close(reason)

    def clean_up(self) -> None:
        self._loaded = None

    def close(self) -> None:
        self.deactivate("the node is shutting down")
        self._goals.close()

    def suspend(self) -> None:
        if self._link:
            self._link.stop("the node was suspended")

    def caught_up(self) -> None:
        if self._link:
            self._link.act()

    def arm(self) -> str:
        link = self._active()
        link.arm()
        if not link.pilot.armed:
            raise InputError(link.pilot.reason)
        text = f"armed: the {link.pilot.driver.name} is in command"
        self.get_logger().info(text)
        return text

    def disarm(self) -> str:
        if self._link:
            self._link.pilot.disarm("it was told to")
            self._link.beat()
        return "disarmed"

    def reset(self) -> str:
        self._active().pilot.reset()
        self._active().inputs.tracker.reset()
        return "disarmed, with the belief and the goal forgotten"

    def _load(self, path: str) -> tuple[Setup, list[str]]:
        setup, outputs = policy_settings.set_up(self, policy_settings.load_source(self, path))
        for caution in getattr(setup.tracker.model, "cautions", ()):
            self.get_logger().warning(caution)
        setup.tracker.shedder = self.shedder
        return setup, outputs

    def _swap(self, path: str) -> None:
        if self._active().pilot.armed:
            raise InputError("disarm before loading another model")
        self._loaded = self._load(path)
        self.deactivate()
        self.activate()
        self.set_parameters([Parameter("model", value=path)])

    def _on_load(self, request: Load.Request, response: Load.Response) -> Load.Response:
        response.success = self.attempt(partial(self._swap, request.model)) == SUCCESS
        response.message = self.refusal
        return response

    def _age_s(self) -> float:
        return time.monotonic() - self._since_s if self._since_s else 0.0

    def _beat(self, **fields: object) -> None:
        self._heartbeats.publish(Heartbeat(node=self._identity, age_s=self._age_s(), **fields))

    def _on_heartbeat(self, beat: Heartbeat) -> None:
        """Two nodes of one name would share their services and their goals."""
        armed = bool(self._link and self._link.pilot.armed)
        rival = beat.node != self._identity and life_of(beat.node) is not Life.ENDED
        if rival and (beat.armed, beat.age_s) > (armed, self._age_s()):
            raise InputError(
                f"{self.get_fully_qualified_name()} is running already; "
                "end that launch, or give this one another namespace"
            )

    def _active(self) -> PilotLink:
        if not self._link:
            raise InputError("the policy node is not active")
        return self._link

    def _report(self) -> None:
        status = self.inactive_status()
        if self._link:
            pilot = self._link.pilot
            state = "armed" if pilot.armed else f"disarmed, as {pilot.reason}"
            status = self._link.inputs.status()
            status = status._replace(message=f"{state}; {status.message}")
        self.publish_status(status)
