"""The filter node: topics in, beliefs and predictions out."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn
from std_srvs.srv import Trigger

from psm_ros.core.errors import InputError
from psm_ros.models.model import load
from psm_ros.models.surprise import ALARM
from psm_ros.msg import Belief, Plan, Prediction, Surprise
from psm_ros.nodes.diagnostics import Diagnostics
from psm_ros.nodes.estimates import EstimatePublishers
from psm_ros.nodes.inputs import Inputs
from psm_ros.nodes.interfaces import declare, stamped
from psm_ros.runtime.health import Health, Level, Status
from psm_ros.runtime.outputs import belief_fields, prediction_fields, surprise_fields
from psm_ros.runtime.tracker import MAX_STEPS, Outlook, Tracker, check_steps
from psm_ros.sensors.messages import stamp_ns
from psm_ros.srv import Predict

SUCCESS = TransitionCallbackReturn.SUCCESS
OUTPUT_DEPTH = 100


class FilterNode(LifecycleNode):
    """Configuring loads the model. Only an active node subscribes, and it starts afresh."""

    def __init__(self) -> None:
        super().__init__("psm_filter")
        for name, default, description in (
            ("model", "", "Path of the model file from 'psm fit'."),
            ("device", "cpu", "Where the filter runs: cpu, cuda or cuda:N."),
            ("prediction_steps", 0, f"Steps ahead, up to {MAX_STEPS}; 0 for the model's horizon."),
            ("surprise_threshold", ALARM, "The surprise score above which the node warns."),
        ):
            declare(self, name, default, description + " Read on configure.", read_only=False)
        autostart = declare(self, "autostart", True, "Configure and activate without a manager.")

        self._tracker: Tracker | None = None
        self._running: tuple[Tracker, Inputs, Health] | None = None
        self._steps_ahead = 0
        self._refusal = ""
        self._estimates: EstimatePublishers | None = None
        self._beliefs = self.create_publisher(Belief, "~/belief", OUTPUT_DEPTH)
        self._predictions = self.create_publisher(Prediction, "~/prediction", OUTPUT_DEPTH)
        self._surprises = self.create_publisher(Surprise, "~/surprise", OUTPUT_DEPTH)
        self._diagnostics = Diagnostics(self)
        self.create_subscription(Plan, "~/plan", self._on_plan, 10)
        # On a steady clock, so that a missing /clock is reported too.
        self._timer = self.create_timer(
            1.0, self._report, clock=Clock(clock_type=ClockType.STEADY_TIME)
        )
        self._services_offered: list[Any] = []
        if autostart and not (self.trigger_configure() == SUCCESS == self.trigger_activate()):
            raise SystemExit(2)

    def on_configure(self, state: Any) -> TransitionCallbackReturn:
        return self._attempt(self._configure)

    def on_activate(self, state: Any) -> TransitionCallbackReturn:
        return self._attempt(self._activate)

    def on_deactivate(self, state: Any) -> TransitionCallbackReturn:
        if self._running:
            self._running[1].close()
        self._running = None
        return SUCCESS

    def on_cleanup(self, state: Any) -> TransitionCallbackReturn:
        while self._services_offered:
            self.destroy_service(self._services_offered.pop())
        if self._estimates:
            self._estimates.close()
        self._tracker = self._estimates = None
        return SUCCESS

    def on_shutdown(self, state: Any) -> TransitionCallbackReturn:
        self.on_deactivate(state)
        return self.on_cleanup(state)

    def _attempt(self, transition: Callable[[], None]) -> TransitionCallbackReturn:
        """rclpy would swallow the exception of a failed transition without a word."""
        try:
            transition()
        except Exception as error:
            self._refusal = str(error) if isinstance(error, InputError) else repr(error)
            self.get_logger().error(self._refusal)
            return TransitionCallbackReturn.FAILURE
        self._refusal = ""
        return SUCCESS

    def _configure(self) -> None:
        names = "model", "device", "prediction_steps", "surprise_threshold"
        path, device, steps, threshold = (self.get_parameter(name).value for name in names)
        if not path:
            raise InputError(
                "no model was given: set the parameter 'model' to a file from 'psm fit'"
            )
        self._steps_ahead = check_steps(steps)
        model = load(Path(path).expanduser())
        self.get_logger().info(f"loading {path}; the first start on a machine compiles the filter")
        for caution in model.cautions:
            self.get_logger().warning(caution)
        self._tracker = Tracker(model, device, float(threshold))
        if self._tracker.spec.targets:
            self._estimates = EstimatePublishers(self, self._tracker, OUTPUT_DEPTH)
        self._services_offered = [
            self.create_service(Predict, "~/predict", self._on_predict),
            self.create_service(Trigger, "~/reset", self._on_reset),
        ]

    def _activate(self) -> None:
        assert self._tracker is not None
        self._tracker.reset()
        inputs = Inputs(self, self._tracker.spec, self._on_sample)
        self._running = self._tracker, inputs, Health(self._tracker, inputs.names, time.monotonic())
        self._timer.reset()  # topics get a second to appear before they are reported silent
        self.get_logger().info(f"active, listening to {', '.join(inputs.names.values())}")

    def _on_sample(self, topic: str, stamp: int, values: list[float]) -> None:
        if not self._running:
            return
        tracker, _, health = self._running
        now_s, alarmed = time.monotonic(), bool(tracker.alarm.cause)
        health.heard(topic, now_s)
        for frame in tracker.push(topic, stamp, self.get_clock().now().nanoseconds, values):
            health.stepped(frame.observation, now_s)
            self._beliefs.publish(stamped(Belief, frame.stamp_ns, belief_fields(tracker)))
            if self._predictions.get_subscription_count():
                self._predictions.publish(_prediction(tracker, tracker.outlook(self._steps_ahead)))
            if self._surprises.get_subscription_count():
                self._surprises.publish(stamped(Surprise, frame.stamp_ns, surprise_fields(tracker)))
            if self._estimates:
                self._estimates.publish(frame.stamp_ns)
        if tracker.alarm.cause and not alarmed:
            self._report()  # at once, where the timer could take a second

    def _on_plan(self, plan: Plan) -> None:
        try:
            self._active()[0].set_plan(stamp_ns(plan), plan.names, plan.actions)
        except InputError as error:
            self.get_logger().error(f"plan refused: {error}", throttle_duration_sec=1.0)

    def _on_predict(self, request: Any, response: Any) -> Any:
        try:
            tracker, _, health = self._active()
            outlook = tracker.what_if(request.names, request.actions, request.steps)
            if health.is_stale(time.monotonic()):
                response.message = "the inputs have stopped; this is from the last belief"
            response.success, response.prediction = True, _prediction(tracker, outlook)
        except InputError as error:
            response.message = str(error)
        return response

    def _on_reset(self, _: Any, response: Any) -> Any:
        if self._tracker:
            self._tracker.reset()
        response.success = True
        return response

    def _active(self) -> tuple[Tracker, Inputs, Health]:
        if not self._running:
            raise InputError("the filter is not active")
        return self._running

    def _report(self) -> None:
        if self._running:
            _, inputs, health = self._running
            status = health.report(time.monotonic())
            hints = "".join(f"; {hint}" for hint in inputs.hints(health.silent(time.monotonic())))
            status = status._replace(message=status.message + hints)
            self._diagnostics.log(status)
        else:
            status = Status(
                Level.ERROR if self._refusal else Level.WARN, self._refusal or "not active", {}
            )
        self._diagnostics.publish(status, self.get_parameter("model").value)


def _prediction(tracker: Tracker, outlook: Outlook) -> Prediction:
    return stamped(Prediction, outlook.stamp_ns, prediction_fields(tracker.spec, outlook))
