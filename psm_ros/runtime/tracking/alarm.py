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
        self._names = spec.observation_names
        self._threshold = threshold
        self._hold_steps = math.ceil(HOLD_S / spec.period_s)
        self.reset()

    def reset(self) -> None:
        self.score = 0.0
        self.channel = ""  # the most surprising in the last step
        self.cause = ""  # the channel that raised the alarm; empty while there is none
        self._steps_left = 0

    def update(self, surprise: Surprise) -> None:
        self.score = surprise.score
        self.channel = self._names[surprise.channel]
        self._steps_left -= 1
        if self.score > self._threshold:
            self.cause = self.cause or self.channel
            self._steps_left = self._hold_steps
        elif self._steps_left <= 0:
            self.cause = ""
