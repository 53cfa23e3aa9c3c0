"""An aligner and a filter together: what the filter node and `psm replay` both run."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from psm_ros.core.episode import Floats
from psm_ros.core.errors import InputError
from psm_ros.models.model import Model
from psm_ros.models.surprise import ALARM
from psm_ros.runtime.alarm import Alarm
from psm_ros.runtime.plans import Plan, as_rows
from psm_ros.sensors.aligner import Aligner, Frame

MAX_STEPS = 1000  # in one prediction; the filter cannot step while it predicts


class Outlook(NamedTuple):
    """A prediction, with the commands that it assumes."""

    stamp_ns: int
    actions: Floats
    mean: Floats
    std: Floats


class Tracker:
    def __init__(self, model: Model, device: str = "cpu", threshold: float = ALARM) -> None:
        self.spec = model.require_spec()
        self.horizon = model.horizon
        self.aligner = Aligner(self.spec)
        self.alarm = Alarm(self.spec, threshold)
        self.filter = model.filter(device)
        self.frame: Frame | None = None
        self.steps = 0  # in this episode
        self._period_ns = round(self.spec.period_s * 1e9)
        self._plan: Plan | None = None

    def push(
        self, topic: str, stamp_ns: int, receive_ns: int, values: list[float]
    ) -> Iterator[Frame]:
        """Take a sample, and yield after each step of the filter that it leads to."""
        for frame in self.aligner.push(topic, stamp_ns, receive_ns, values):
            if frame.first:
                self.filter.reset()
                self.alarm.reset()
                self.steps = 0
                if self.frame and frame.stamp_ns < self.frame.stamp_ns:
                    self._plan = None
            if self._plan and not self._plan.start_ns:
                self._plan = self._plan._replace(start_ns=frame.stamp_ns)
            self.filter.update(frame.action, frame.observation)
            self.alarm.follow(self.filter.surprise)
            self.frame = frame
            self.steps += 1
            yield frame

    def reset(self) -> None:
        """Forget the belief, the clocks, the commands and the plan."""
        self.aligner.reset()
        self.alarm.reset()
        self.frame, self._plan, self.steps = None, None, 0

    def set_plan(self, start_ns: int, names: Sequence[str], values: Sequence[float]) -> None:
        """A start of zero is the next step. No values, or bad ones, withdraw the plan in force."""
        self._plan = None
        if len(values):
            rows = as_rows(names, values, self.spec.action_names)
            self._plan = Plan(start_ns or (self.frame.stamp_ns if self.frame else 0), rows)

    def outlook(self, steps: int = 0) -> Outlook:
        """The prediction for the plan, or else for the held command."""
        frame = self._last_frame()
        actions = np.tile(frame.held_action, (check_steps(steps) or self.horizon, 1))
        if self._plan:
            actions = self._plan.ahead(frame.stamp_ns, self._period_ns, actions)
        return self._predict(actions)

    def what_if(self, names: Sequence[str], values: Sequence[float], steps: int = 0) -> Outlook:
        """The prediction for these commands, the last held. With none, for the held command."""
        if len(values):
            rows = as_rows(names, values, self.spec.action_names)
            steps = steps or len(rows)
        else:
            rows = np.array([self._last_frame().held_action])
        index = np.arange(check_steps(steps) or self.horizon)
        return self._predict(rows[index.clip(max=len(rows) - 1)])

    def _predict(self, actions: Floats) -> Outlook:
        stamp_ns = self._last_frame().stamp_ns
        mean, std = self.filter.predict(actions)
        return Outlook(stamp_ns, actions, mean - self.aligner.unwinding, std)

    def _last_frame(self) -> Frame:
        if self.frame is None:
            raise InputError("there is no belief yet: no complete frame has arrived")
        return self.frame


def check_steps(steps: int) -> int:
    if not 0 <= steps <= MAX_STEPS:
        raise InputError(f"can predict up to {MAX_STEPS} steps ahead, not {steps}")
    return steps
