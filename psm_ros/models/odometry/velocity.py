"""A body's twist from a live filter: its targets, its filtered readings, or dead reckoning."""

import copy
import math

import numpy as np
from numpy.typing import ArrayLike

from psm_ros.core.episode import Floats
from psm_ros.models.live_filter import LiveFilter
from psm_ros.models.model import Model
from psm_ros.models.odometry.reckoning import Reckoner
from psm_ros.models.odometry.twist import TwistSource

OFFSET_RATE = 0.1  # at which the filtered twist is drawn to the mean of the readings
DISTRUST = 4.0  # the filter is trained on no long dropouts, and is too sure in them
STILL = 0.005  # m/s and rad/s


class Velocity:
    """`update` sets `twist` and `std`, and never changes an array in place."""

    def __init__(self, model: Model, source: TwistSource) -> None:
        spec = model.require_spec()
        self.twist: Floats = np.zeros(6)
        self.std: Floats = np.zeros(6)
        self.silence_s = math.inf  # since the last of the readings that the twist rests on
        self._source = source
        self._period_s = spec.period_s
        self._from_readings, self._from_targets = source.picker(spec)
        self._reads = bool(self._from_readings.any())
        self.is_learned = bool(self._from_targets.any())
        self._watched = source.wheels if len(source.wheels) else slice(None)
        self._offset = np.zeros(6)
        self._parked = False
        readings = len(spec.observation_names)
        self._reckoner = model.reckoning and Reckoner(model.reckoning, readings)

    def copy(self) -> "Velocity":
        other = copy.copy(self)
        other._reckoner = copy.copy(self._reckoner)
        return other

    def update(self, live: LiveFilter, step_s: float) -> None:
        self.twist = self.std = np.zeros(6)
        silence_s = float(live.ages[self._watched].min()) * self._period_s
        if silence_s and math.isinf(self.silence_s):
            return  # nothing has been read that could be carried on
        self.silence_s = silence_s
        if self._reads:
            self._add_readings(live)
        if self.is_learned:
            mean, std = live.estimate()
            self.twist = self.twist + mean @ self._from_targets
            self.std = self.std + std @ self._from_targets
        if self._reckoner:
            self._reckon(self._reckoner, live, step_s)
        if self._stands_still(live):
            self.twist = self.twist * ~self._source.braked

    def ahead(self, live: LiveFilter, next_actions: ArrayLike | None) -> Floats:
        """The twist after each step of these actions."""
        readings = live.predict(next_actions).mean
        twists = readings @ self._from_readings
        if self.is_learned:
            twists += live.targets_along(next_actions, readings) @ self._from_targets
        return twists

    def _add_readings(self, live: LiveFilter) -> None:
        """They are filtered. However the model errs, on average they are what was read."""
        mean, std = live.filtered()
        gaps = (live.readings - mean) @ self._from_readings
        self._offset = self._offset + OFFSET_RATE * (gaps - self._offset)
        self.twist = mean @ self._from_readings + self._offset
        self.std = std @ self._from_readings

    def _reckon(self, reckoner: Reckoner, live: LiveFilter, step_s: float) -> None:
        """In a dropout, the surer of the filter's twist and the reckoned one takes over."""
        reckoner.update(live.readings, live.commands, step_s)
        if not (self.silence_s and reckoner.has_learned):
            reckoner.learn(self.twist)
            return
        reckoned, std = reckoner.coast(self.silence_s, live.ages > 0)
        share = std**4 / (std**4 + (DISTRUST * self.std) ** 4 + 1e-60)
        self.twist = reckoned + share * (self.twist - reckoned)
        self.std = std + share * (self.std - std)

    def _stands_still(self, live: LiveFilter) -> bool:
        """Wheels that stand carry nothing away. Unread, they stay so until the commands change."""
        if self.silence_s or not len(self._source.wheels):
            self._parked = self._parked and live.commands_are_steady
            return self._parked
        fastest = max(map(abs, live.readings[self._source.wheels].tolist()))
        self._parked = fastest < STILL
        return not fastest
