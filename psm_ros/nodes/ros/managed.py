"""The life cycle and the diagnostics that the filter node and the policy node share."""

from collections.abc import Callable, Iterable

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.lifecycle import LifecycleNode, State, TransitionCallbackReturn

from psm_ros.core.errors import InputError
from psm_ros.nodes.ros.interfaces import stamped
from psm_ros.nodes.ros.parameters import declare
from psm_ros.runtime.tracking.health import Level, Status
from psm_ros.runtime.tracking.load_shedding import LoadShedder

SUCCESS = TransitionCallbackReturn.SUCCESS


class ManagedNode(LifecycleNode):
    """A subclass has `configure`, `activate`, `deactivate` and `clean_up`, which may raise."""

    def __init__(self, job: str, parameters: Iterable[tuple[str, object, str]]) -> None:
        """Each parameter has a name, a default and a description. One must be `model`."""
        super().__init__(f"psm_{job}")
        for name, default, description in parameters:
            declare(self, name, default, description + " Read on configure.", read_only=False)
        self.shedder = LoadShedder()
        self.refusal = ""  # why the last attempt failed
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._status_name = f"{self.get_fully_qualified_name().lstrip('/')}: {job}"

    def on_configure(self, state: State) -> TransitionCallbackReturn:
        return self.attempt(self.configure)

    def on_activate(self, state: State) -> TransitionCallbackReturn:
        return self.attempt(self.activate)

    def on_deactivate(self, state: State) -> TransitionCallbackReturn:
        return self.attempt(self.deactivate)

    def on_cleanup(self, state: State) -> TransitionCallbackReturn:
        return self.attempt(self.clean_up)

    def on_shutdown(self, state: State) -> TransitionCallbackReturn:
        self.attempt(self.deactivate)
        return self.attempt(self.clean_up)

    def attempt(self, work: Callable[[], None]) -> TransitionCallbackReturn:
        """rclpy would swallow the exception of a failed transition without a word."""
        try:
            work()
        except Exception as error:
            self.refusal = str(error) if isinstance(error, InputError) else repr(error)
            self.get_logger().error(self.refusal)
            return TransitionCallbackReturn.FAILURE
        self.refusal = ""
        return SUCCESS

    def bring_up(self, configured: bool = False) -> bool:
        """Configure and activate, as a lifecycle manager would."""
        configured = configured or self.trigger_configure() == SUCCESS
        return configured and self.trigger_activate() == SUCCESS

    def inactive_status(self, message: str = "not active") -> Status:
        return Status(Level.ERROR if self.refusal else Level.WARN, self.refusal or message, {})

    def publish_status(self, status: Status) -> None:
        entry = DiagnosticStatus(
            level=bytes([status.level]),
            name=self._status_name,
            message=status.message,
            hardware_id=self.get_parameter("model").value,
            values=[KeyValue(key=key, value=value) for key, value in status.values.items()],
        )
        now_ns = self.get_clock().now().nanoseconds
        self._diagnostics.publish(stamped(DiagnosticArray, now_ns, {"status": [entry]}))
