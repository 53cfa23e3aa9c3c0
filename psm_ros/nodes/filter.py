"""The filter node: topics in, beliefs and predictions out."""

import sys
import time
from pathlib import Path
from typing import Any

from rclpy.parameter import Parameter
from std_srvs.srv import Trigger

from psm_ros.core.errors import InputError
from psm_ros.data.align.aligner import Frame
from psm_ros.data.messages.defaults import stamp_ns
from psm_ros.models.model import load
from psm_ros.models.monitor.surprise import ALARM
from psm_ros.msg import Plan
from psm_ros.nodes.publishing.outputs import Outputs, prediction
from psm_ros.nodes.ros.diagnostics import Diagnostics
from psm_ros.nodes.ros.feed import Feed
from psm_ros.nodes.ros.interfaces import declare, refuse_misspelt, setting, steady_timer
from psm_ros.nodes.ros.managed import SUCCESS, ManagedNode
from psm_ros.runtime.adaptation.adapter import Adapter
from psm_ros.runtime.tracking.health import Level, Status
from psm_ros.runtime.tracking.pace import Pace
from psm_ros.runtime.tracking.tracker import MAX_STEPS, Tracker, check_steps
from psm_ros.srv import Load, Predict


class FilterNode(ManagedNode):
    """Configuring loads the model. Only an active node subscribes, and it starts afresh."""

    def __init__(self) -> None:
        super().__init__("psm_filter")
        for name, default, description in (
            ("model", "", "Path of the model file from 'psm fit'."),
            ("device", "cpu", "Where the filter runs: cpu, cuda, cuda:N, or auto for the faster."),
            ("prediction_steps", 0, f"Steps ahead, up to {MAX_STEPS}; 0 for the model's horizon."),
            ("surprise_threshold", ALARM, "The surprise score above which the node warns."),
            ("adapt", False, "Keep learning while running. The model file is never changed."),
        ):
            declare(self, name, default, description + " Read on configure.", read_only=False)
        autostart = declare(self, "autostart", True, "Configure and activate without a manager.")
        wait = declare(self, "wait_for_model", False, "Without a model, wait for ~/load.")
        refuse_misspelt(self)

        self._tracker: Tracker | None = None
        self._feed: Feed | None = None
        self._adapter: Adapter | None = None
        self._steps_ahead, self._alarmed = 0, False
        self.pace, self._owed = Pace(), False  # owed: the last step's predictions
        self._waiting = autostart and wait and not self.get_parameter("model").value
        self._outputs, self._diagnostics = Outputs(self), Diagnostics(self, "filter")
        self.create_subscription(Plan, "~/plan", self._on_plan, 10)
        self._timer = steady_timer(self, 1.0, self._tick)  # a missing /clock is reported too
        self._services_offered: list[Any] = []
        if self._waiting:
            self.get_logger().info("waiting for a model")
        elif autostart and not self._bring_up():
            raise SystemExit(2)
        self.create_service(Load, "~/load", self._on_load)

    @staticmethod
    def before_init() -> None:
        """numba loads SciPy's BLAS if it can, which costs 25 MB. No filter calls it."""
        sys.modules.setdefault("scipy.linalg.cython_blas", None)  # type: ignore[arg-type]

    def deactivate(self) -> None:
        if self._feed:
            self._feed.inputs.close()
        self._feed = None

    def clean_up(self) -> None:
        while self._services_offered:
            self.destroy_service(self._services_offered.pop())
        self._outputs.follow(None)
        self.close()
        self._tracker = None

    def close(self) -> None:
        if self._adapter:
            self._adapter.close()
        self._adapter = None

    def _adapt(self, tracker: Tracker) -> Adapter | None:
        return Adapter(tracker) if setting(self, "adapt", bool) else None

    def _bring_up(self) -> bool:
        configured = self._tracker is not None or self.trigger_configure() == SUCCESS
        return bool(configured and self.trigger_activate() == SUCCESS)

    def configure(self) -> None:
        self._steps_ahead = check_steps(setting(self, "prediction_steps", int))
        tracker = self._load(self.get_parameter("model").value)
        self._tracker, self._adapter = tracker, self._adapt(tracker)
        self._outputs.follow(self._tracker)
        self._services_offered = [
            self.create_service(Predict, "~/predict", self._on_predict),
            self.create_service(Trigger, "~/reset", self._on_reset),
        ]

    def _load(self, path: str) -> Tracker:
        if not path:
            raise InputError(
                "no model was given: set the parameter 'model' to a file from 'psm fit'"
            )
        model = load(Path(path).expanduser())
        self.get_logger().info(f"loading {path}; the first start on a machine compiles the filter")
        for caution in model.cautions:
            self.get_logger().warning(caution)
        return Tracker(
            model, setting(self, "device", str), setting(self, "surprise_threshold", float)
        )

    def activate(self) -> None:
        assert self._tracker is not None
        self._tracker.reset()
        self._tracker.pace = self.pace
        self._feed = Feed(self, self._tracker, self._on_step)
        self._timer.reset()  # topics get a second to appear before they are reported silent
        self.get_logger().info(
            f"active, listening to {', '.join(self._feed.inputs.names.values())}"
        )

    def _swap(self, path: str) -> None:
        tracker = self._load(path)
        if self._tracker:
            adapter = self._adapt(tracker)
            try:
                if self._feed:
                    self._feed.hand_over(tracker)
            except Exception:
                if adapter:
                    adapter.close()
                raise
            self.close()
            self._tracker, self._adapter = tracker, adapter
            self._outputs.follow(tracker)
        self.set_parameters([Parameter("model", value=path)])

    def _on_load(self, request: Any, response: Any) -> Any:
        response.success = self.attempt(lambda: self._swap(request.model)) == SUCCESS
        if response.success and self._waiting:
            response.success = self._bring_up()
            self._waiting = not response.success
        response.message = self.refusal
        return response

    def _on_step(self, frame: Frame) -> None:
        tracker = self._active().tracker
        self._outputs.publish_state(tracker, frame.stamp_ns)
        self._owed = self.pace.skimps()
        if not self._owed:
            self._outputs.publish_outlook(tracker, self._steps_ahead)
        if self._adapter:
            self._adapter.add(frame)
        alarmed, self._alarmed = self._alarmed, bool(tracker.alarm.cause)
        if self._alarmed and not alarmed:
            self._report()  # at once, where the timer could take a second

    def caught_up(self) -> None:
        if self._owed and self._feed and self._feed.tracker.frame:
            self.pace.lean_steps -= 1
            self._outputs.publish_outlook(self._feed.tracker, self._steps_ahead)
        self._owed = False

    def _on_plan(self, plan: Plan) -> None:
        try:
            self._active().tracker.set_plan(stamp_ns(plan), plan.names, plan.actions)
        except InputError as error:
            self.get_logger().error(f"plan refused: {error}", throttle_duration_sec=1.0)

    def _on_predict(self, request: Any, response: Any) -> Any:
        try:
            feed = self._active()
            outlook = feed.tracker.what_if(request.names, request.actions, request.steps)
            if feed.health.is_stale(time.monotonic()):
                response.message = "the inputs have stopped; this is from the last belief"
            response.success, response.prediction = True, prediction(feed.tracker, outlook)
        except InputError as error:
            response.message = str(error)
        return response

    def _on_reset(self, _: Any, response: Any) -> Any:
        if self._feed:
            self._feed.reset()
        response.success = True
        return response

    def _active(self) -> Feed:
        if not self._feed:
            raise InputError("the filter is not active")
        return self._feed

    def _tick(self) -> None:
        if self._adapter:
            self._adapter.poll()
        self._report()

    def _report(self) -> None:
        if self._feed:
            status = self._feed.status()
            self._diagnostics.log(status := self._adapter.told(status) if self._adapter else status)
        elif self.refusal:
            status = Status(Level.ERROR, self.refusal, {})
        else:
            status = Status(
                Level.WARN, "waiting for a model" if self._waiting else "not active", {}
            )
        self._diagnostics.publish(status, self.get_parameter("model").value)
