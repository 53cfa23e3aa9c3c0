"""Watches a filter's inputs for anything that must stop the robot."""

import math

from psm_ros.core.timeouts import FROZEN_S
from psm_ros.runtime.tracker import Tracker
from psm_ros.sensors.aligner import Frame
from psm_ros.sensors.orientation import Values

STALE_S, STALE_PERIODS = 0.2, 3  # whichever is longer
SURPRISED_S = 1.0
JUMP_NS = 250_000_000


def stale_after_s(period_s: float) -> float:
    return max(STALE_S, STALE_PERIODS * period_s)


class Watchdog:
    def __init__(self, tracker: Tracker, threshold: float) -> None:
        self._tracker, self._threshold, spec = tracker, threshold, tracker.spec
        self._stale_s = stale_after_s(max(spec.period_s, 1 / spec.lead.rate_hz))
        self._limits_s = {
            s.topic: max(self._stale_s, stale_after_s(1 / s.rate_hz)) for s in spec.observations
        }
        self._fields = {source.topic: list(source.fields) for source in spec.sources}
        self._heard_s = dict.fromkeys(self._limits_s, -math.inf)
        # The frames since each reading was last there, and the most that it may be gone.
        self._most_missed = [
            self._limits_s[s.topic] / spec.period_s for s in spec.observations for _ in s.fields
        ]
        self._missed = [0] * len(self._most_missed)
        self._stepped_s, self._stepped_ns, self._clock_ns = -math.inf, 0, 0
        self._surprised, self._event = 0, ""
        self.beat_s: float | None = None  # of the last heartbeat, if a guard relies on them

    def hear(self, topic: str, values: Values, now_s: float) -> None:
        self._heard_s[topic] = now_s
        for name in self._fields[topic]:
            if not math.isfinite(values.get(name, 0)):
                self.report(f"{topic}/{name} is not finite")

    def stepped(self, frame: Frame, now_s: float, clock_ns: int) -> None:
        self._stepped_s, self._stepped_ns = now_s, clock_ns
        pairs = zip(self._missed, frame.observation, strict=True)
        self._missed = [(missed + 1) * math.isnan(value) for missed, value in pairs]
        self._surprised = (self._surprised + 1) * (self._tracker.alarm.score > self._threshold)

    def read_clock(self, clock_ns: int) -> None:
        if clock_ns < self._clock_ns - JUMP_NS:
            self.report("the clock jumped back")
        self._clock_ns = clock_ns

    def report(self, event: str) -> None:
        self._event = self._event or event

    def start(self, now_s: float) -> None:
        self._stepped_s, self._event = now_s, ""

    def objection(self, now_s: float, clock_ns: int) -> str:
        """Against arming. A simulator that waits for a command repeats itself, without frames."""
        if cause := self._trouble(now_s):
            return cause
        if not self._tracker.frame:
            return "no complete frame has arrived"
        stale = not clock_ns or abs(clock_ns - self._stepped_ns) > 1e9 * self._stale_s
        return "the last frame is old: check the stamps, and use_sim_time" if stale else ""

    def fault(self, now_s: float) -> str:
        if self.beat_s is not None and now_s - self.beat_s > FROZEN_S:
            return f"the node stalled for {now_s - self.beat_s:.2f} s"
        if self._tracker.aligner.doubts_clock:
            return "the readings' clock jumped"
        if cause := self._event or self._trouble(now_s):
            return cause
        # A frame may wait a while for a late sensor, but not this long.
        return (
            "the readings' stamps do not advance"
            if now_s - self._stepped_s > 2 * self._stale_s
            else ""
        )

    def _trouble(self, now_s: float) -> str:
        spec = self._tracker.spec
        for topic, limit_s in self._limits_s.items():
            if now_s - self._heard_s[topic] > limit_s:
                return f"no fresh messages on {topic}"
        for column, (missed, most) in enumerate(zip(self._missed, self._most_missed, strict=True)):
            if missed > most:
                return f"no fresh readings of {spec.observation_names[column]}"
        if self._surprised * spec.period_s > SURPRISED_S:
            return (
                f"the robot is not behaving as in training, most in {self._tracker.alarm.channel}"
            )
        return ""
