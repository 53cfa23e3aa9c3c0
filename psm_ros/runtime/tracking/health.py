"""Judges whether a running filter is fed and in step with its robot.

Times are seconds on any steady clock.
"""

import math
from collections import Counter
from enum import IntEnum
from typing import NamedTuple

from psm_ros.runtime.tracking.tracker import Tracker

SILENT_S = 1.0  # the shortest silence that is reported
SLOW_SHARE = 0.6  # of its rate in training, below which a sensor is reported
JUDGED_MESSAGES = 10  # that should have come, before a rate is judged


class Level(IntEnum):
    """The values of diagnostic_msgs/DiagnosticStatus."""

    OK = 0
    WARN = 1
    ERROR = 2


class Status(NamedTuple):
    level: Level
    message: str
    values: dict[str, str]


def _timeout_s(period_s: float) -> float:
    return max(SILENT_S, 5 * period_s)


class Health:
    def __init__(self, tracker: Tracker, live_names: dict[str, str], now_s: float) -> None:
        self._heard_s: dict[str, float] = {}
        self._stepped_s = -math.inf
        self.follow(tracker, live_names, now_s)

    def follow(self, tracker: Tracker, live_names: dict[str, str], now_s: float) -> None:
        """`live_names` gives each of the spec's topics its name after remapping."""
        self._tracker = tracker
        self._names = live_names
        self._reported_s = now_s
        self._counts = Counter[str]()  # of messages since then
        self._seen_s = [now_s] * len(tracker.spec.observation_names)
        self._refusal = ""
        self._refused_s = -math.inf
        self._steps = 0
        self._unjudged = Counter[str]()  # each sensor's messages since its rate was last judged,
        self._judged_at = Counter[str]()  # and the step at which it was
        self._slow: dict[str, str] = {}

    def refused(self, topic: str, cause: str, now_s: float) -> None:
        """A message came that could not be used, such as a damaged image."""
        self._tracker.aligner.dropped[topic] += 1
        self._refusal = f"unusable messages on {self._names[topic]}: {cause}"
        self._refused_s = now_s

    def heard(self, topic: str, now_s: float) -> None:
        self._heard_s[topic] = now_s
        self._counts[topic] += 1

    def stepped(self, observation: list[float], now_s: float) -> None:
        self._stepped_s = now_s
        self._steps += 1
        if math.isnan(sum(observation)):
            pairs = zip(self._seen_s, observation, strict=True)
            self._seen_s = [seen_s if math.isnan(value) else now_s for seen_s, value in pairs]
        else:
            self._seen_s = [now_s] * len(observation)

    def is_stale(self, now_s: float) -> bool:
        return now_s - self._stepped_s > _timeout_s(self._tracker.spec.period_s)

    def silent(self, now_s: float) -> list[str]:
        """Sensors that have stopped, and commands that the filter cannot start without."""
        spec = self._tracker.spec
        ages_s = [(s, now_s - self._heard_s.get(s.topic, -math.inf)) for s in spec.observations]
        topics = [s.topic for s, age_s in ages_s if age_s > _timeout_s(1 / s.rate_hz)]
        if self.is_stale(now_s):
            needed = [command.topic for command in spec.actions if command.idle is None]
            topics += [topic for topic in needed if topic not in self._heard_s]
        return topics

    def report(self, now_s: float) -> Status:
        """The state now, with rates since the last report."""
        elapsed_s = max(now_s - self._reported_s, 1e-3)
        self._reported_s = now_s
        values = {"steps": str(self._tracker.steps), "surprise": f"{self._tracker.alarm.score:.1f}"}
        values["steps left out"] = str(self._tracker.shedder.shed_steps)
        values["predictions left out"] = str(self._tracker.shedder.skipped_predictions)
        for topic, name in self._names.items():
            values[f"{name} rate (Hz)"] = f"{self._counts[topic] / elapsed_s:.1f}"
            values[f"{name} dropped"] = str(self._tracker.aligner.dropped[topic])
        self._unjudged += self._counts
        self._counts.clear()
        for sensor in self._tracker.spec.observations:
            self._judge_rate(sensor.topic, sensor.rate_hz)
        level, message = self._verdict(now_s)
        if getattr(self._tracker.filter, "is_compiling", False):
            values["compiling"] = "the filter is slow until that ends"
            message += "; it is being compiled" * message.startswith("overloaded")
        return Status(level, message, values)

    def _judge_rate(self, topic: str, trained_hz: float) -> None:
        """Rates are in the robot's own time, which lags in a slow playback or simulation."""
        period_s = self._tracker.spec.period_s
        span_s = (self._steps - self._judged_at[topic]) * period_s
        if span_s * trained_hz < JUDGED_MESSAGES:
            return
        rate_hz = self._unjudged.pop(topic, 0) / span_s
        self._judged_at[topic] = self._steps
        # Messages beyond one for each step are not needed.
        if rate_hz < SLOW_SHARE * min(trained_hz, 1 / period_s):
            rates = f"{rate_hz:.2g} Hz, against {trained_hz:.3g} in training"
            self._slow.setdefault(topic, f"{self._names[topic]} comes at {rates}")
        else:
            self._slow.pop(topic, None)

    def _verdict(self, now_s: float) -> tuple[Level, str]:
        spec = self._tracker.spec
        level = Level.ERROR if self.is_stale(now_s) else Level.WARN
        if now_s - self._refused_s < 2 * SILENT_S:
            return level, self._refusal
        if warning := self._tracker.shedder.warning(now_s):
            return Level.WARN, warning
        if silent := self.silent(now_s):
            return level, "no messages on " + ", ".join(self._names[topic] for topic in silent)
        if level is Level.ERROR:
            return Level.ERROR, (
                "messages arrive but make no frames: check that every command field is sent, that "
                f"the stamps on {self._names[spec.lead.topic]} advance, and use_sim_time"
            )
        streams = self._tracker.streams.items()
        if faults := [f"{self._names[topic]} ({x.fault})" for topic, x in streams if x.fault]:
            return Level.WARN, f"leaving out the frames of {', '.join(faults)}"
        longest_s = max(_timeout_s(1 / sensor.rate_hz) for sensor in spec.observations)
        seen = zip(spec.observation_names, self._seen_s, strict=True)
        if missing := [name for name, seen_s in seen if now_s - seen_s > longest_s]:
            return Level.WARN, f"no readings of {', '.join(missing)}"
        if self._slow:
            return Level.WARN, "; ".join(self._slow.values())
        if cause := self._tracker.alarm.cause:
            return Level.WARN, f"the robot is not behaving as in training, first seen in {cause}"
        if self._tracker.steps < self._tracker.warm_up_steps:
            return Level.WARN, "warming up"
        if self._tracker.assuming:
            return Level.OK, "tracking, with setpoints estimated until one is published"
        return Level.OK, "tracking"
