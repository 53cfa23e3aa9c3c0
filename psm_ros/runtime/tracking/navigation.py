"""Keeps a tracker's odometry going, through silences of its sensors too.

While all are silent, ticks step the filter on the commands alone. If the sensors then show that
their time stood still, as in a paused simulator or a delayed burst, those steps are taken back.
"""

import copy
from collections.abc import Iterator
from typing import Any, NamedTuple

from psm_ros.core.errors import InputError
from psm_ros.data.align.aligner import Aligner, Frame
from psm_ros.models.model import Model
from psm_ros.models.odometry.odometer import Odometer
from psm_ros.models.odometry.twist import TwistSource
from psm_ros.numerics.rigid import Pose
from psm_ros.runtime.tracking.tracker import Tracker

MAX_SILENCE_S = 10.0
LONGEST_SILENCE_S = 600.0  # that can be asked for
LONGEST_STEP_S = 1.0  # a longer gap between frames is not integrated across
UNWANTED_STEP_S = 0.02  # while nobody listens, faster steps are not each worth their time


class _Checkpoint(NamedTuple):
    aligner: Aligner  # which still hears the commands
    filter: Any
    frame: Frame
    steps: int
    odometer: Odometer


def navigation_for(tracker: Tracker, max_silence_s: float = MAX_SILENCE_S) -> "Navigation | None":
    """None if the model has no body velocity."""
    if not 0 <= max_silence_s <= LONGEST_SILENCE_S:
        raise InputError(f"max_silence_s must be 0 to {LONGEST_SILENCE_S:g}, not {max_silence_s:g}")
    return Navigation(tracker, max_silence_s) if TwistSource.of(tracker.spec) else None


class Navigation:
    def __init__(self, tracker: Tracker, max_silence_s: float) -> None:
        assert isinstance(tracker.model, Model)
        self._tracker = tracker
        self._model = tracker.model
        self._max_silence_s = max_silence_s
        self._sensors = {sensor.topic: sensor.use_stamps for sensor in tracker.spec.observations}
        self.reset()

    def reset(self) -> None:
        """The pose goes back to zero."""
        self.odometer = Odometer(self._model)
        self._stamp_ns = 0  # of the last frame that was integrated
        self._told_ns = 0  # up to which an earlier model has published
        self._heard_ns: dict[str, int] = {}  # each sensor's last stamp
        self._checkpoint: _Checkpoint | None = None

    def take_over(self, old: "Navigation") -> None:
        """A new tracker has seen messages only, so it makes the steps of a silence over again."""
        odometer, self._stamp_ns = old.odometer, old._stamp_ns
        self._heard_ns = old._heard_ns
        self._told_ns = old._stamp_ns
        if old._checkpoint and self._tracker.frame:
            odometer, self._stamp_ns = old._checkpoint.odometer, old._checkpoint.frame.stamp_ns
            self._tracker.steps = old._checkpoint.steps
        self.odometer.carry_on(odometer)

    @property
    def is_coasting(self) -> bool:
        """Whether ticks are making its steps."""
        return self._checkpoint is not None and self.is_running

    @property
    def is_running(self) -> bool:
        return self.odometer.silence_s <= self._max_silence_s

    @property
    def remark(self) -> str:
        """For diagnostics, if all is not well."""
        if not self._stamp_ns or self.odometer.silence_s < 1:
            return ""
        if self.is_running:
            return "odometry runs on the commands and on any other sensors"
        return f"odometry has stopped, as no velocity was read for {self._max_silence_s:g} s"

    def hear(self, topic: str, stamp_ns: int, receive_ns: int, content: Any) -> None:
        """Call it with each message, before the tracker takes it."""
        checkpoint = self._checkpoint
        if topic not in self._sensors:
            if checkpoint:
                checkpoint.aligner.push(
                    topic, stamp_ns, receive_ns, self._tracker.values(topic, content)
                )
            return
        if checkpoint:
            coasted_ns = self._stamp_ns - checkpoint.frame.stamp_ns
            advanced_ns = stamp_ns - self._heard_ns.get(topic, 0)
            if stamp_ns and self._sensors[topic] and advanced_ns < coasted_ns / 2:
                self._take_back(checkpoint)
            self._checkpoint = None
        self._heard_ns[topic] = stamp_ns
        self._told_ns = 0

    def tick(self, receive_ns: int) -> Iterator[Frame]:
        """Tell it the time. It yields after each step, which the caller passes to `integrate`."""
        tracker = self._tracker
        if not (tracker.frame and self.is_running and tracker.aligner.is_silent(receive_ns)):
            return
        self._checkpoint = self._checkpoint or _Checkpoint(
            copy.deepcopy(tracker.aligner, {id(tracker.spec): tracker.spec}),
            tracker.predictor.snapshot(),
            tracker.frame,
            tracker.steps,
            self.odometer.copy(),
        )
        yield from tracker.follow(tracker.aligner.tick(receive_ns, self._max_silence_s))

    def integrate(self, frame: Frame, wanted: bool = True) -> bool:
        """Add the step that the filter has just made. Returns whether there is odometry."""
        step_s = (frame.stamp_ns - self._stamp_ns) / 1e9
        if not wanted and 0 < step_s < UNWANTED_STEP_S:
            return False
        longest_s = max(LONGEST_STEP_S, 2 * self._tracker.spec.period_s)
        joined = self.is_running and 0 < step_s <= longest_s
        before = copy.copy(self.odometer)
        if self._stamp_ns and not joined:
            self.odometer.skip(max(step_s, 0))
        self.odometer.update(self._tracker.predictor, step_s if joined else None)
        if self.is_running:
            self._stamp_ns = frame.stamp_ns
        else:
            self.odometer.carry_on(before)
        return self.is_running and not (self._checkpoint and frame.stamp_ns <= self._told_ns)

    def path(self, steps: int = 0) -> tuple[int, float, str, list[Pose]]:
        """Its stamp, period, frame and poses, under the plan or else the held command."""
        tracker = self._tracker
        poses = self.odometer.path(tracker.predictor, tracker.coming_actions(steps))
        return self._stamp_ns, tracker.spec.period_s, self.odometer.source.frame_id, poses

    def _take_back(self, checkpoint: _Checkpoint) -> None:
        self._tracker.go_back(*checkpoint[:4])
        self.odometer = checkpoint.odometer
        self._stamp_ns = checkpoint.frame.stamp_ns
