"""The life cycle that the filter node and the policy node share."""

from collections.abc import Callable
from typing import Any

from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn

from psm_ros.core.errors import InputError

SUCCESS = TransitionCallbackReturn.SUCCESS


class ManagedNode(LifecycleNode):
    """A subclass has `configure`, `activate`, `deactivate` and `clean_up`, which may raise."""

    refusal = ""  # why the last attempt failed

    def on_configure(self, state: Any) -> TransitionCallbackReturn:
        return self.attempt(self.configure)

    def on_activate(self, state: Any) -> TransitionCallbackReturn:
        return self.attempt(self.activate)

    def on_deactivate(self, state: Any) -> TransitionCallbackReturn:
        return self.attempt(self.deactivate)

    def on_cleanup(self, state: Any) -> TransitionCallbackReturn:
        return self.attempt(self.clean_up)

    def on_shutdown(self, state: Any) -> TransitionCallbackReturn:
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
