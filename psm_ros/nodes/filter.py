"""The filter node: topics in, beliefs and predictions out."""

import time
from functools import partial
from pathlib import Path

import numpy as np
from rclpy.parameter import Parameter
from rclpy.service import Service
from std_srvs.srv import Trigger

from psm_ros.core.errors import InputError
from psm_ros.data.align.aligner import Frame
from psm_ros.data.messages.defaults import stamp_ns
from psm_ros.data.messages.readers import Content
from psm_ros.models.model import load
from psm_ros.models.monitor.surprise import ALARM
from psm_ros.msg import Plan
from psm_ros.nodes.ros.interfaces import message_class, serve, steady_timer
from psm_ros.nodes.ros.managed import SUCCESS, ManagedNode
from psm_ros.nodes.ros.parameters import declare, refuse_misspelt, setting
from psm_ros.nodes.tracking.inputs import Inputs
from psm_ros.nodes.tracking.odometry import TF, OdometryOutputs
from psm_ros.nodes.tracking.outputs import Outputs, prediction
from psm_ros.runtime.adaptation.adapter import Adapter
from psm_ros.runtime.tracking.health import Level
from psm_ros.runtime.tracking.history import History
from psm_ros.runtime.tracking.navigation import MAX_SILENCE_S, Navigation, navigation_for
from psm_ros.runtime.tracking.slow_states import SlowStates
from psm_ros.runtime.tracking.tracker import MAX_STEPS, Tracker, check_steps
from psm_ros.srv import Load, Predict

SAVE_S = 10
PARAMETERS = (
    ("model", "", "Path of the model file from 'psm fit'."),
    ("device", "cpu", "Where the filter runs: cpu, cuda, cuda:N, or auto for the faster."),
    ("prediction_steps", 0, f"Steps ahead, up to {MAX_STEPS}; 0 for the model's horizon."),
    ("surprise_threshold", ALARM, "The surprise score above which the node warns."),
    ("publish_tf", False, "Publish the odometry's transform, which another node usually owns."),
    (
        "max_silence_s",
        MAX_SILENCE_S,
        "How long odometry goes on without a reading of the velocity.",
    ),
    ("state_file", "", "A file in which the slow states are kept from one run to the next."),
    ("adapt", False, "Keep learning while running. The model file is never changed."),
)


class FilterNode(ManagedNode):
    """Configuring loads the model. Only an active node subscribes, and it starts afresh."""

    def __init__(self) -> None:
        super().__init__("filter", PARAMETERS)
        autostart = declare(self, "autostart", True, "Configure and activate without a manager.")
        wait = declare(self, "wait_for_model", False, "Without a model, wait for ~/load.")
        refuse_misspelt(self)

        self._tracker: Tracker | None = None
        self._preloaded: Tracker | None = None  # by ~/load, for the configuring that follows it
        self._inputs: Inputs | None = None
        self._adapter: Adapter | None = None
        self._navigation: Navigation | None = None
        self._odometry: OdometryOutputs | None = None
        self._history = History()
        self._alarmed = self._predictions_due = False
        self._logged = ""
        self._steps = self._ticks = 0
        self._waiting = autostart and wait and not setting(self, "model", str)
        self._outputs = Outputs(self)
        self.create_subscription(Plan, "~/plan", self._on_plan, 10)
        self._timer = steady_timer(self, 1.0, self._tick)  # a missing /clock is reported too
        self._model_services: list[Service] = []
        if self._waiting:
            self.get_logger().info("waiting for a model")
        elif autostart and not self.bring_up():
            raise SystemExit(2)
        self.create_service(Load, "~/load", self._on_load)

    def configure(self) -> None:
        self._steps_ahead = check_steps(setting(self, "prediction_steps", int))
        self._use(self._preloaded or self._load(setting(self, "model", str)))
        self._model_services = [
            self.create_service(Predict, "~/predict", self._on_predict),
            self.create_service(Trigger, "~/reset", partial(serve, self._reset)),
        ]

    def activate(self) -> None:
        assert self._tracker is not None
        self._tracker.shedder = self.shedder
        self._history.size_for(self._tracker.spec)
        self._inputs = Inputs(self, self._tracker, self._on_message, self._on_frame)
        self._follow_odometry()
        self._restart()
        self._timer.reset()  # topics get a second to appear before they are reported silent
        self.get_logger().info(f"active, listening to {', '.join(self._inputs.names.values())}")

    def deactivate(self) -> None:
        self._save_slow_states()
        if self._inputs:
            self._inputs.close()
        self._inputs = None
        self._follow_odometry()

    def clean_up(self) -> None:
        while self._model_services:
            self.destroy_service(self._model_services.pop())
        self._outputs.follow(None)
        self.close()
        self._tracker = self._navigation = None

    def close(self) -> None:
        self._save_slow_states()
        if self._adapter:
            self._adapter.close()
        self._adapter = None

    def caught_up(self) -> None:
        if self._predictions_due and self._inputs and self._inputs.tracker.frame:
            self.shedder.skipped_predictions -= 1
            self._publish_predictions(self._inputs.tracker)
        self._predictions_due = False

    def _load(self, path: str) -> Tracker:
        if not path:
            raise InputError(
                "no model was given: set the parameter 'model' to a file from 'psm fit'"
            )
        model = load(Path(path).expanduser())
        self.get_logger().info(f"loading {path}")
        for caution in model.cautions:
            self.get_logger().warning(caution)
        device = setting(self, "device", str)
        tracker = Tracker(model, device, setting(self, "surprise_threshold", float), wait=False)
        if state_file := setting(self, "state_file", str):
            if setting(self, "adapt", bool):
                raise InputError("state_file cannot be used with adapt, which changes the states")
            tracker.slow_states = SlowStates(Path(state_file).expanduser(), model)
            self.get_logger().info(tracker.slow_states.remark)
        if (steps := check_steps(setting(self, "prediction_steps", int))) > model.horizon:
            # The first such prediction is slow, and would hold up the readings.
            tracker.predictor.predict(np.zeros((steps, len(model.action_names))))
        return tracker

    def _use(self, tracker: Tracker) -> None:
        """Replace any running model. If that fails, nothing has changed."""
        navigation = navigation_for(tracker, setting(self, "max_silence_s", float))
        if setting(self, "publish_tf", bool):
            if not navigation:
                raise InputError(
                    "publish_tf needs a model with a body velocity, such as 'linear.x'"
                )
            message_class(TF)
        adapter = Adapter(tracker) if setting(self, "adapt", bool) else None
        try:
            if self._inputs:
                self._inputs.hand_over(tracker, self._history.warm)
        except Exception:
            if adapter:
                adapter.close()
            raise
        self.close()
        self._tracker = tracker
        self._adapter = adapter
        self._outputs.follow(tracker)
        if navigation and self._navigation:
            navigation.take_over(self._navigation)
        self._navigation = navigation
        self._follow_odometry()

    def _follow_odometry(self) -> None:
        """Its topics stay from one model to the next, so that they keep their subscribers."""
        if self._inputs and self._navigation:
            options = setting(self, "publish_tf", bool), self._steps_ahead
            self._odometry = self._odometry or OdometryOutputs(self, *options)
            self._odometry.follow(self._inputs.tracker, self._navigation)
        elif self._odometry:
            self._odometry.close()
            self._odometry = None

    def _swap(self, path: str) -> None:
        tracker = self._load(path)
        if self._tracker:
            self._use(tracker)
        else:
            self._preloaded = tracker
        self.set_parameters([Parameter("model", value=path)])

    def _on_load(self, request: Load.Request, response: Load.Response) -> Load.Response:
        response.success = self.attempt(partial(self._swap, request.model)) == SUCCESS
        if response.success and self._waiting:
            response.success = self.bring_up(configured=self._tracker is not None)
            self._waiting = not response.success
        self._preloaded = None
        response.message = self.refusal
        return response

    def _on_message(self, topic: str, stamp_ns: int, receive_ns: int, content: Content) -> None:
        self._history.add(topic, stamp_ns, receive_ns, content)
        if self._navigation:
            self._navigation.hear(topic, stamp_ns, receive_ns, content)

    def _publish_predictions(self, tracker: Tracker) -> None:
        self._outputs.publish_predictions(tracker, self._steps_ahead)
        if self._odometry:
            self._odometry.publish_path()

    def _on_frame(self, frame: Frame) -> None:
        tracker = self._active().tracker
        self._outputs.publish_state(tracker, frame.stamp_ns)
        if self._odometry:
            self._odometry.publish_pose(frame)
        self._predictions_due = self.shedder.skips_predictions()
        if not self._predictions_due:
            with self.shedder.predicting():
                self._publish_predictions(tracker)
        if self._adapter:
            self._adapter.add(frame._replace(first=frame.first or tracker.steps != self._steps + 1))
        self._steps = tracker.steps  # ticks may have made others between
        if tracker.alarm.cause and not self._alarmed:
            self._report()  # at once, where the timer could take a second
        self._alarmed = bool(tracker.alarm.cause)

    def _on_plan(self, plan: Plan) -> None:
        try:
            self._active().tracker.set_plan(stamp_ns(plan), plan.names, plan.actions)
        except InputError as error:
            self.get_logger().error(f"plan refused: {error}", throttle_duration_sec=1.0)

    def _on_predict(self, request: Predict.Request, response: Predict.Response) -> Predict.Response:
        try:
            inputs = self._active()
            forecast = inputs.tracker.what_if(request.names, request.actions, request.steps)
            if inputs.health.is_stale(time.monotonic()):
                response.message = "the inputs have stopped; this is from the last belief"
            response.prediction = prediction(inputs.tracker, forecast)
            response.success = True
        except InputError as error:
            response.message = str(error)
        return response

    def _reset(self) -> str:
        if self._tracker and self._tracker.slow_states:
            self._tracker.slow_states.forget()
        self._restart()
        return ""

    def _restart(self) -> None:
        if self._inputs:
            self._inputs.tracker.reset()
            self._history.clear()
        if self._navigation:
            self._navigation.reset()

    def _save_slow_states(self, wait: bool = True) -> None:
        if self._tracker and self._tracker.slow_states and self._tracker.frame:
            try:
                self._tracker.slow_states.save(self._tracker.predictor, wait)
            except InputError as error:
                self.get_logger().error(str(error), throttle_duration_sec=60.0)

    def _active(self) -> Inputs:
        if not self._inputs:
            raise InputError("the filter is not active")
        return self._inputs

    def _tick(self) -> None:
        if self._adapter:
            self._adapter.poll()
        self._ticks += 1
        if self._ticks % SAVE_S == 0:  # a robot is often just switched off
            self._save_slow_states(wait=False)
        self._report()

    def _report(self) -> None:
        if not self._inputs:
            state = "waiting for a model" if self._waiting else "not active"
            self.publish_status(self.inactive_status(state))
            return
        status = self._inputs.status()
        if self._navigation and (remark := self._navigation.remark):
            status = status._replace(message=f"{status.message}; {remark}")
        if self._adapter:
            status = self._adapter.annotate(status)
        # Two calls, as rclpy ties a severity to each line that logs.
        if status.message != self._logged and status.level == Level.OK:
            self.get_logger().info(status.message)
        elif status.message != self._logged:
            self.get_logger().warning(status.message)
        self._logged = status.message
        self.publish_status(status)
