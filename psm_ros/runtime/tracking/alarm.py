"""Turns the surprise score into an alarm that lasts long enough to be seen."""

import math

from psm_ros.core.errors import InputError
from psm_ros.core.spec import Spec
from psm_ros.models.monitor.surprise import ALARM, Surprise

HOLD_S = 2.0


class Alarm:
    def __init__(self, spec: Spec, threshold: float = ALARM) -> None:
        if not threshold > 0:
            raise InputError(f"surprise_threshold must be above 0, not {threshold}")
        self._names, self._threshold = spec.observation_names, threshold
        self._hold_steps = math.ceil(HOLD_S / spec.period_s)
        self.reset()

    def reset(self) -> None:
        self.score, self.channel = 0.0, ""
        self.cause = ""  # the channel that raised the alarm; empty while there is none
        self._steps_left = 0

    def follow(self, surprise: Surprise) -> None:
        self.score, self.channel = surprise.score, self._names[surprise.channel]
        self._steps_left -= 1
        if self.score > self._threshold:
            self.cause, self._steps_left = self.cause or self.channel, self._hold_steps
        elif self._steps_left <= 0:
            self.cause = ""
