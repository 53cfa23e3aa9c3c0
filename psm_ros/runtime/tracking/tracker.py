"""An aligner and a filter together: what the filter node and `psm replay` both run."""

import math
import time
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from psm_ros.core.episode import Floats
from psm_ros.core.errors import InputError
from psm_ros.core.spec import Sensor, Spec
from psm_ros.core.thumbnail import Thumbnail
from psm_ros.data.align.aligner import Aligner, Frame
from psm_ros.data.messages.readers import Content, in_order
from psm_ros.models.cameras.stream import Stream, on_device
from psm_ros.models.live_filter import LiveFilter
from psm_ros.models.model import Model
from psm_ros.models.monitor.surprise import ALARM
from psm_ros.runtime.tracking.alarm import Alarm
from psm_ros.runtime.tracking.cold_start import ColdStart
from psm_ros.runtime.tracking.load_shedding import LoadShedder
from psm_ros.runtime.tracking.rows import as_rows, columns_of
from psm_ros.runtime.tracking.slow_states import SlowStates
from psm_ros.runtime.tracking.unfitted import Tracked

MAX_STEPS = 1000  # in one prediction; the filter cannot step while it predicts
WARM_UP_STEPS = 20  # of a filter that has no window


class StampedPrediction(NamedTuple):
    """A prediction, with the commands that it assumes."""

    stamp_ns: int
    actions: Floats
    mean: Floats
    std: Floats


class Tracker:
    def __init__(
        self,
        model: Tracked,
        device: str = "cpu",
        threshold: float = ALARM,
        spec: Spec | None = None,
        wait: bool = True,
    ) -> None:
        """A policy will do for `model`, but makes no predictions. `spec` stands in for its own.

        See `Model.filter` for `wait`.
        """
        self.model = model
        self.spec = spec or model.require_spec()
        self.horizon = model.horizon if isinstance(model, Model) else 0
        self.warm_up_steps = model.window if isinstance(model, Model) else WARM_UP_STEPS
        self.aligner = Aligner(self.spec, allow_unknown_actions=True)
        self._cold_start = ColdStart(model, self.spec, wait)
        self.assuming = False  # whether the last frame's setpoints were estimated, and not heard
        self._withheld_first = False  # an episode began on a frame with unknown setpoints
        self.alarm = Alarm(self.spec, threshold)
        self.filter = (
            model.filter(device, wait) if isinstance(model, Model) else model.filter(device)
        )
        self.slow_states: SlowStates | None = None  # with which each episode starts
        cameras = on_device(model.cameras, device)
        self.streams = {topic: Stream(topic, camera) for topic, camera in cameras.items()}
        self.frame: Frame | None = None
        self.steps = 0  # in this episode
        self.fields = {source.topic: source.fields for source in self.spec.sources}
        self._period_ns = round(self.spec.period_s * 1e9)
        self._plan: Floats | None = None  # the commands that a user says are coming, one row a step
        self._plan_start_ns = 0
        self.shedder = LoadShedder()
        self._after_gap = False  # steps have been left out since the last

    @property
    def predictor(self) -> LiveFilter:
        assert isinstance(self.filter, LiveFilter), "only a model's filter predicts"
        return self.filter

    def take(self, topic: str, stamp_ns: int, receive_ns: int, content: Content) -> Iterator[Frame]:
        """`push`, for what a reader found in a message."""
        if isinstance(content, Thumbnail):
            return self.push(topic, stamp_ns, receive_ns, content)
        return self.push(topic, stamp_ns, receive_ns, in_order(content, self.fields[topic]))

    def push(
        self, topic: str, stamp_ns: int, receive_ns: int, values: list[float] | Thumbnail
    ) -> Iterator[Frame]:
        """Take a sample, and yield after each step of the filter that it leads to."""
        if isinstance(values, Thumbnail):
            values = self.streams[topic].read([values])[0].tolist()
        return self.follow(self.aligner.push(topic, stamp_ns, receive_ns, values))

    def values(self, topic: str, content: Content | list[float]) -> list[float]:
        """A command's or a sensor's numbers, in the spec's order."""
        return content if isinstance(content, list) else in_order(content, self.fields[topic])  # type: ignore[arg-type]

    def follow(self, frames: list[Frame]) -> Iterator[Frame]:
        """Step the filter on each of the aligner's frames."""
        for frame in frames:
            self.assuming = math.isnan(sum(frame.action))
            if self.assuming or self._withheld_first:
                start_s = time.thread_time()
                action = self._cold_start.fill(frame.action, frame.observation)
                self.shedder.excuse(start_s)
                frame = frame._replace(action=action, first=frame.first or self._withheld_first)
                self._withheld_first = frame.first and math.isnan(sum(action))
                if math.isnan(sum(action)):
                    continue
            if self.shedder.skips_step():
                self._after_gap = True
                continue
            if frame.first or self._after_gap:
                self._after_gap = False
                self.filter.reset()
                if self.slow_states:
                    self.slow_states.give(self.predictor)
                self.alarm.reset()
                self.steps = 0
                if self.frame and frame.stamp_ns < self.frame.stamp_ns:
                    self._plan = None
            self._plan_start_ns = self._plan_start_ns or frame.stamp_ns
            self.filter.update(frame.action, frame.observation)
            self.alarm.update(self.filter.surprise)
            self.frame = frame
            self.steps += 1
            yield frame

    def go_back(self, aligner: Aligner, snapshot: Any, frame: Frame, steps: int) -> None:
        """To how it was at an earlier frame. A plan that has started since then starts there."""
        if self.frame and frame.stamp_ns < self._plan_start_ns <= self.frame.stamp_ns:
            self._plan_start_ns = frame.stamp_ns
        self.aligner = aligner
        self.predictor.restore(snapshot)
        self.frame = frame
        self.steps = steps

    def take_over(self, old: "Tracker") -> None:
        """Carry on the old tracker's count of steps, and its plan where that still fits."""
        self.shedder = old.shedder
        self.steps = old.steps if self.frame else 0
        same_actions = old.spec.action_names == self.spec.action_names
        if same_actions and old.spec.period_s == self.spec.period_s:
            self._plan = old._plan
            self._plan_start_ns = old._plan_start_ns

    def latest_frames(self) -> list[tuple[Sensor, Thumbnail]]:
        """Of each camera that has sent one."""
        streams = ((sensor, self.streams.get(sensor.topic)) for sensor in self.spec.observations)
        return [(sensor, stream.latest) for sensor, stream in streams if stream and stream.latest]

    def reset(self) -> None:
        """Forget the belief, the clocks, the commands and the plan."""
        self.aligner.reset()
        self.alarm.reset()
        for stream in self.streams.values():
            stream.reset()
        self.frame = self._plan = None
        self.steps = 0

    def set_plan(self, start_ns: int, names: Sequence[str], values: Sequence[float]) -> None:
        """A start of zero is the next step. No values, or bad ones, withdraw the plan in force."""
        self._plan = None
        if len(values):
            self._plan = self._action_rows(names, values)
            self._plan_start_ns = start_ns or (self.frame.stamp_ns if self.frame else 0)

    def forecast(self, steps: int = 0) -> StampedPrediction:
        return self._predict(self.coming_actions(steps))

    def forecast_targets(self, steps: int = 0) -> StampedPrediction:
        actions = self.coming_actions(steps)
        mean, std = self.predictor.estimate(actions)
        return StampedPrediction(self._last_frame().stamp_ns, actions, mean, std)

    def coming_actions(self, steps: int = 0) -> Floats:
        """The plan, whose last row holds, or else the held command."""
        frame = self._last_frame()
        actions = self.aligner.actions_after(frame, check_steps(steps) or self.horizon)
        done = round((frame.stamp_ns - self._plan_start_ns) / self._period_ns)
        if self._plan is not None and done < len(self._plan):
            index = done + np.arange(len(actions))
            actions = np.where(index[:, None] < 0, actions, self._plan.take(index, 0, mode="clip"))
        return actions

    def what_if(
        self, names: Sequence[str], values: Sequence[float], steps: int = 0
    ) -> StampedPrediction:
        """The prediction for these commands, the last held. With none, for the held command."""
        if not len(values):
            steps = check_steps(steps) or self.horizon
            return self._predict(self.aligner.actions_after(self._last_frame(), steps))
        rows = self._action_rows(names, values)
        return self._predict(rows.take(range(check_steps(steps or len(rows))), 0, mode="clip"))

    def _action_rows(self, names: Sequence[str], values: Sequence[float]) -> Floats:
        """Flat `values` with the columns `names`, as rows in the spec's order."""
        wanted = self.spec.action_names
        if not wanted:
            raise InputError("this model has no commands, so it takes no actions")
        columns = columns_of(names, wanted, "action") or list(range(len(wanted)))
        if sorted(columns) != list(range(len(wanted))):
            raise InputError(f"names must list each of these once: {', '.join(wanted)}")
        return as_rows(values, columns, "actions", "actions").take(np.argsort(columns), 1)

    def _predict(self, actions: Floats) -> StampedPrediction:
        stamp_ns = self._last_frame().stamp_ns
        mean, std = self.predictor.predict(actions)
        return StampedPrediction(stamp_ns, actions, mean - self.aligner.unwrap_offsets, std)

    def _last_frame(self) -> Frame:
        if self.frame is None:
            raise InputError("there is no belief yet: no complete frame has arrived")
        return self.frame


def check_steps(steps: int) -> int:
    if not 0 <= steps <= MAX_STEPS:
        raise InputError(f"can predict up to {MAX_STEPS} steps ahead, not {steps}")
    return steps
