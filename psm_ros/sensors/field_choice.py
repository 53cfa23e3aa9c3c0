"""Decides which fields of a topic a model can learn from, and which have no fixed range."""

import math
import re

import numpy as np

from psm_ros.core.episode import Floats
from psm_ros.sensors.messages import JOINT_STATE, POSE_STAMPED
from psm_ros.sensors.recording import Track

STILL = 1e-6  # in SI units; simulators report rounding noise on joints that do not move
_SPINNING = re.compile(r"wheel|caster|track|rotor|prop|roller|tire|tyre|sprocket", re.IGNORECASE)


class Fields:
    """The fields that one topic has in all recordings."""

    def __init__(self, tracks: list[Track]) -> None:
        self._joints = tracks[0].type == JOINT_STATE
        self._pose = tracks[0].type == POSE_STAMPED
        self._values: dict[str, list[Floats]] = {}
        for name in tracks[0].fields:
            columns = [track.fields.get(name, np.empty(0)) for track in tracks]
            columns = [column[~np.isnan(column)] for column in columns]
            if all(len(column) for column in columns):
                self._values[name] = columns

    def moving(self) -> list[str]:
        return [name for name in self._values if np.ptp(self._all(name)) > STILL]

    def readings(self) -> list[str]:
        """The moving ones, less those that others already imply."""
        moving = self.moving()

        def implied(name: str) -> bool:
            if name.startswith("up."):
                return bool(np.abs(self._all(name)).min() > 0.9)
            return self.is_unbounded(name) and "velocity." + name.partition(".")[2] in moving

        return [name for name in moving if not implied(name)]

    def bounded(self) -> list[str]:
        """The moving ones that can be told from a robot's recent past."""
        return [name for name in self.moving() if not self.is_unbounded(name)]

    def is_unbounded(self, name: str) -> bool:
        """A joint's position, if the joint is named like a wheel or goes past a full turn.

        Also a pose's position.
        """
        if self._pose:
            return name.startswith("position.")
        if not (self._joints and name.startswith("position.")):
            return False
        spins = _SPINNING.search(name) and "steer" not in name.lower()
        far = np.abs(self._all(name)).max() > math.tau + 0.1
        return bool(spins or far or self.is_wrapped(name))

    def is_wrapped(self, name: str) -> bool:
        """A joint's position, if it stays within one turn and jumps by nearly all of it."""
        if not (self._joints and name.startswith("position.")):
            return False
        jump = max(np.abs(np.diff(column)).max(initial=0) for column in self._values[name])
        return bool(0.8 * math.tau < jump and np.ptp(self._all(name)) <= math.tau + 1e-3)

    def _all(self, name: str) -> Floats:
        return np.concatenate(self._values[name])
