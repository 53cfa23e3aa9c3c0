"""Watches a filter's inputs and clocks for anything that must stop the robot.

Times in seconds are on an `AwakeClock`. Those in nanoseconds are on the node's ROS clock.
"""

import math

import numpy as np

from psm_ros.control.limits import Bounds
from psm_ros.data.align.aligner import Frame
from psm_ros.data.align.clocks import JUMP_NS
from psm_ros.data.messages.orientation import Values
from psm_ros.data.messages.quantities import POSITION, reading_quantities
from psm_ros.models.cameras.encoder.step import Encoder
from psm_ros.runtime.tracking.tracker import Tracker

STALE_S = 0.2
STALE_PERIODS = 3  # if that is longer
SURPRISED_S = 1.0
# A model of a precise robot is surprised even by a command that comes a few milliseconds late.
LEAST_MISFIT = 0.03  # of a reading's standard deviation
HIDDEN_S = 2.0  # that a camera may be unsure of something, while its frames are usable
OUTSIDE_STEPS = 3  # in a row, since fewer may be a glitch


def stale_after_s(period_s: float) -> float:
    return max(STALE_S, STALE_PERIODS * period_s)


class Watchdog:
    def __init__(self, tracker: Tracker, threshold: float, bounds: Bounds | None) -> None:
        """Only the `bounds` of positions are watched, as a robot can crash beyond those."""
        spec = tracker.spec
        self._tracker = tracker
        self._threshold = threshold
        self._bounds = bounds
        self._positions = np.equal(reading_quantities(spec), POSITION)
        self._stale_s = stale_after_s(max(spec.period_s, 1 / spec.lead.rate_hz))
        self._limits_s = {
            s.topic: max(self._stale_s, stale_after_s(1 / s.rate_hz)) for s in spec.observations
        }
        self._heard_s = dict.fromkeys(self._limits_s, -math.inf)
        # The frames since each reading was last there, and the most that it may be gone.
        topics = [sensor.topic for sensor in spec.observations for _ in sensor.fields]
        self._missed = [0] * len(topics)
        self._most_missed = [self._limits_s[topic] / spec.period_s for topic in topics]
        self._needed_cameras = {}  # each with its first column, and the frames it may be blind for
        for topic, columns in spec.cameras.items():
            if isinstance(tracker.model.cameras[topic], Encoder):
                is_needed = getattr(tracker.model, "needs_cameras", True)
                if is_needed:
                    self._needed_cameras[topic] = columns.start, self._most_missed[columns.start]
                most = (
                    max(HIDDEN_S, self._limits_s[topic]) / spec.period_s if is_needed else math.inf
                )
                self._most_missed[columns] = [most] * (columns.stop - columns.start)
        self._awaited_s = math.inf  # since when the next frame has been due
        self._stepped_ns = self._clock_ns = 0
        # Counts of the latest frames in a row.
        self._surprised = self._outside = self._unclocked = 0
        self._event = ""  # the first momentary fault since arming

    def hear(self, topic: str, values: Values, now_s: float) -> None:
        self._heard_s[topic] = now_s
        for name in self._tracker.fields[topic]:
            if not math.isfinite(values.get(name, 0)):
                self._event = self._event or f"{topic}/{name} is not finite"

    def stepped(self, frame: Frame, clock_ns: int) -> None:
        pairs = zip(self._missed, frame.observation, strict=True)
        self._missed = [missed + 1 if math.isnan(value) else 0 for missed, value in pairs]
        surprised = self._tracker.alarm.score > self._threshold
        # A policy cannot tell the size of its errors.
        surprised = surprised and getattr(self._tracker.filter, "misfit", math.inf) > LEAST_MISFIT
        self._surprised = self._surprised + 1 if surprised else 0
        self._outside = self._outside + 1 if self._out_of_bounds(margins=2) else 0
        self._unclocked = self._unclocked + 1 if clock_ns == self._stepped_ns else 0
        self._stepped_ns = clock_ns
        self._awaited_s = math.inf

    def commanded(self, now_s: float) -> None:
        """A frame must follow. Until a command, a simulator in lock-step rightly makes none."""
        self._awaited_s = min(self._awaited_s, now_s)

    def read_clock(self, clock_ns: int) -> None:
        if clock_ns < self._clock_ns - JUMP_NS:
            self._event = self._event or "the clock jumped back"
        self._clock_ns = clock_ns

    def start(self) -> None:
        self._awaited_s = math.inf
        self._event = ""

    def objection(self, now_s: float, clock_ns: int) -> str:
        """Why the node must not arm, if there is a reason."""
        if cause := self._out_of_bounds(margins=1) or self._lasting_fault(now_s):
            return cause
        if not self._tracker.frame:
            return "no complete frame has arrived"
        stale = not clock_ns or abs(clock_ns - self._stepped_ns) > 1e9 * self._stale_s
        return "the last frame is old: check the stamps, and use_sim_time" if stale else ""

    def fault(self, now_s: float) -> str:
        """Why the node must disarm, if it must."""
        if self._tracker.aligner.has_stamp_outliers:
            return "the readings' clock jumped"
        if cause := self._event or self._lasting_fault(now_s):
            return cause
        # A frame may wait a while for a late sensor, but not this long.
        overdue = now_s - self._awaited_s > 2 * self._stale_s
        return "the readings' stamps do not advance" if overdue else ""

    def _lasting_fault(self, now_s: float) -> str:
        spec = self._tracker.spec
        for topic, limit_s in self._limits_s.items():
            if now_s - self._heard_s[topic] > limit_s:
                return f"no fresh messages on {topic}"
        for topic, (column, most) in self._needed_cameras.items():
            if self._missed[column] > most and (fault := self._tracker.streams[topic].fault):
                return f"no usable frames on {topic} ({fault})"
        for column, (missed, most) in enumerate(zip(self._missed, self._most_missed, strict=True)):
            if missed > most:
                return f"no fresh readings of {spec.observation_names[column]}"
        if self._outside >= OUTSIDE_STEPS:
            return self._out_of_bounds(margins=2)
        if self._unclocked * spec.period_s > 2 * self._stale_s:
            return "the node's clock stands still: check /clock, and use_sim_time"
        if self._surprised * spec.period_s > SURPRISED_S:
            channel = self._tracker.alarm.channel
            return f"the robot is not behaving as in training, most in {channel}"
        return ""

    def _out_of_bounds(self, margins: int) -> str:
        frame = self._tracker.frame
        if not (self._bounds and frame):
            return ""
        excess = self._bounds.excess(np.array(frame.observation), margins) * self._positions
        column = int(excess.argmax())
        if not excess[column]:
            return ""
        return (
            f"{self._tracker.spec.observation_names[column]} is {frame.observation[column]:.3g}, "
            f"and the recordings cover or the limits allow {self._bounds.describe(column)}"
        )
