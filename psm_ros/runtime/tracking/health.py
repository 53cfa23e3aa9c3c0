"""Judges whether a running filter is fed and in step with its robot.

Times are seconds on any steady clock.
"""

import math
from enum import IntEnum
from typing import NamedTuple

from psm_ros.runtime.tracking.tracker import Tracker
from psm_ros.training.settings import WINDOW

SILENT_S = 1.0  # at least; five of its own periods for a slow sensor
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


class Health:
    def __init__(self, tracker: Tracker, live_names: dict[str, str], now_s: float) -> None:
        self._heard_s: dict[str, float] = {}
        self._stepped_s = -math.inf
        self.follow(tracker, live_names, now_s)

    def follow(self, tracker: Tracker, live_names: dict[str, str], now_s: float) -> None:
        """`live_names` gives each of the spec's topics its name after remapping."""
        self._tracker, self._names = tracker, live_names
        self._counts, self._since_s = dict.fromkeys(live_names, 0), now_s
        self._seen_s = [now_s] * len(tracker.spec.observation_names)
        self._refusal, self._refused_s = "", -math.inf
        # For each sensor, its messages and the steps that were made since its rate was last judged.
        self._paces = {sensor.topic: [0, 0] for sensor in tracker.spec.observations}
        self._steps = 0
        self._slow: dict[str, str] = {}

    def refused(self, topic: str, cause: str, now_s: float) -> None:
        """A message came that could not be used, such as a damaged image."""
        self._tracker.aligner.dropped[topic] += 1
        self._refusal, self._refused_s = (
            f"unusable messages on {self._names[topic]}: {cause}",
            now_s,
        )

    def heard(self, topic: str, now_s: float) -> None:
        self._heard_s[topic] = now_s
        self._counts[topic] += 1

    def stepped(self, observation: list[float], now_s: float) -> None:
        self._stepped_s = now_s
        self._steps += 1
        if not math.isnan(sum(observation)):
            self._seen_s = [now_s] * len(observation)
            return
        self._seen_s = [
            seen if math.isnan(value) else now_s
            for seen, value in zip(self._seen_s, observation, strict=True)
        ]

    def is_stale(self, now_s: float) -> bool:
        return now_s - self._stepped_s > max(SILENT_S, 5 * self._tracker.spec.period_s)

    def silent(self, now_s: float) -> list[str]:
        """Sensors that have stopped, and commands that the filter cannot start without."""
        spec = self._tracker.spec
        return [
            sensor.topic
            for sensor in spec.observations
            if now_s - self._heard_s.get(sensor.topic, -math.inf)
            > max(SILENT_S, 5 / sensor.rate_hz)
        ] + [
            command.topic
            for command in (spec.actions if self.is_stale(now_s) else ())
            if command.idle is None and command.topic not in self._heard_s
        ]

    def report(self, now_s: float) -> Status:
        """The state now, with rates since the last report."""
        elapsed_s, self._since_s = max(now_s - self._since_s, 1e-3), now_s
        values = {"steps": str(self._tracker.steps), "surprise": f"{self._tracker.alarm.score:.1f}"}
        pace = self._tracker.pace
        values |= {
            "steps left out": str(pace.shed_steps),
            "predictions left out": str(pace.lean_steps),
        }
        self._judge_rates()
        for topic, name in self._names.items():
            values[f"{name} rate (Hz)"] = f"{self._counts[topic] / elapsed_s:.1f}"
            values[f"{name} dropped"] = str(self._tracker.aligner.dropped[topic])
            self._counts[topic] = 0
        return Status(*self._verdict(now_s), values)

    def _judge_rates(self) -> None:
        """In the robot's own time, which runs slower in a slow playback or simulation."""
        spec = self._tracker.spec
        for sensor in spec.observations:
            pace = self._paces[sensor.topic]
            pace[:] = pace[0] + self._counts[sensor.topic], pace[1] + self._steps
            span_s = pace[1] * spec.period_s
            if span_s * sensor.rate_hz < JUDGED_MESSAGES:
                continue
            rate_hz = pace[0] / span_s
            pace[:] = 0, 0
            # Messages beyond one for each step are not needed.
            if rate_hz < SLOW_SHARE * min(sensor.rate_hz, 1 / spec.period_s):
                name = self._names[sensor.topic]
                self._slow.setdefault(
                    sensor.topic,
                    f"{name} comes at {rate_hz:.2g} Hz, against {sensor.rate_hz:.3g} in training",
                )
            else:
                self._slow.pop(sensor.topic, None)
        self._steps = 0

    def _verdict(self, now_s: float) -> tuple[Level, str]:
        spec, stale = self._tracker.spec, self.is_stale(now_s)
        if now_s - self._refused_s < 2 * SILENT_S:
            return Level.ERROR if stale else Level.WARN, self._refusal
        if trouble := self._tracker.pace.trouble(now_s):
            return Level.WARN, trouble
        if silent := self.silent(now_s):
            names = ", ".join(self._names[topic] for topic in silent)
            return Level.ERROR if stale else Level.WARN, f"no messages on {names}"
        if stale:
            return Level.ERROR, (
                "messages arrive but make no frames: check that every command field is sent, that "
                f"the stamps on {self._names[spec.lead.topic]} advance, and use_sim_time"
            )
        longest_s = max(SILENT_S, *(5 / sensor.rate_hz for sensor in spec.observations))
        seen = zip(spec.observation_names, self._seen_s, strict=True)
        if missing := [name for name, seen_s in seen if now_s - seen_s > longest_s]:
            return Level.WARN, f"no readings of {', '.join(missing)}"
        if self._slow:
            return Level.WARN, "; ".join(self._slow.values())
        if cause := self._tracker.alarm.cause:
            return Level.WARN, f"the robot is not behaving as in training, first seen in {cause}"
        if self._tracker.steps < WINDOW:
            return Level.WARN, "warming up"
        if self._tracker.assuming:
            return Level.OK, "tracking, with setpoints estimated until one is published"
        return Level.OK, "tracking"
