"""Decides which fields of a topic a model can learn from, and which have no fixed range."""

import math
import re

import numpy as np

from psm_ros.core.episode import Floats
from psm_ros.data.messages.defaults import JOINT_STATE, JOINT_TRAJECTORY, READERS
from psm_ros.data.track import Track

STILL = 1e-6  # in SI units; simulators report rounding noise on joints that do not move
_SPINNING = re.compile(r"wheel|caster|track|rotor|prop|roller|tire|tyre|sprocket", re.IGNORECASE)
_POSE = re.compile(r"(.*\.)?((position|translation)\.[xyz]|yaw)")
_ANGLE = re.compile(r"pos|angle|tick|count|encoder", re.IGNORECASE)


class Fields:
    """The fields that one topic has in all recordings."""

    def __init__(self, tracks: list[Track]) -> None:
        self._kind = tracks[0].type
        self._values: dict[str, list[Floats]] = {}
        for name in tracks[0].fields:
            columns = [track.fields.get(name, np.empty(0)) for track in tracks]
            columns = [column[~np.isnan(column)] for column in columns]
            if all(len(column) for column in columns):
                self._values[name] = columns

    def moving(self) -> list[str]:
        return [name for name in self._values if np.ptp(self._all(name)) > STILL]

    def commands(self) -> list[str]:
        """The fields that change, as actions. A trajectory's positions imply the rest."""
        moving = self.moving()
        positions = [name for name in moving if name.startswith("position.")]
        return positions if positions and self._kind == JOINT_TRAJECTORY else moving

    def readings(self) -> list[str]:
        """The fields to observe: those that change, less counters and those that others imply."""
        moving = self.moving()

        def implied(name: str) -> bool:
            if name.split(".")[-2:-1] == ["up"]:
                return bool(np.abs(self._all(name)).min() > 0.9)
            steps = self._steps(name) if self._unknown(name) else ()
            if len(steps) and np.ptp(steps) == 0:  # a counter
                return True
            return self.is_unbounded(name) and "velocity." + name.partition(".")[2] in moving

        return [name for name in moving if not implied(name)]

    def bounded(self) -> list[str]:
        """The fields to use as targets: those that change within a fixed range."""
        return [name for name in self.moving() if not self.is_unbounded(name)]

    def is_unbounded(self, name: str) -> bool:
        """A position or a heading, a wheel's angle, or a joint that goes past a full turn.

        Also any field of unknown meaning that runs almost only one way, as an odometer does.
        """
        spins = _SPINNING.search(name) and "steer" not in name.lower()
        if self._joint(name):
            far = np.abs(self._all(name)).max() > math.tau + 0.1
            return bool(spins or far or self.is_wrapped(name))
        if _POSE.fullmatch(name):
            return True
        if not self._unknown(name):
            return False
        steps = self._steps(name)
        one_way = np.count_nonzero(steps) > 50 and abs(steps.sum()) > 0.8 * np.abs(steps).sum()
        return bool((spins and _ANGLE.search(name)) or one_way or self.is_wrapped(name))

    def is_wrapped(self, name: str) -> bool:
        """Whether it is an angle that stays within one turn, and jumps by nearly all of it."""
        if name.rpartition(".")[2] == "yaw" and np.abs(self._all(name)).max() < math.pi + 1e-3:
            return True
        values = self._all(name)
        sizes = np.abs(self._steps(name)) / math.tau
        if np.ptp(values) > math.tau + 1e-3 or sizes.max(initial=0) < 0.8:
            return False
        # Where nothing says that it is an angle, its range must, and its moving smoothly otherwise.
        ends = min(abs(values.min()), abs(values.min() + math.pi)) + math.tau - np.ptp(values)
        smooth = not ((sizes > 0.2) & (sizes < 0.8)).any() and np.median(sizes) > 0
        return self._joint(name) or bool(self._unknown(name) and ends < 0.3 and smooth)

    def _joint(self, name: str) -> bool:
        return name.startswith("position.") and (
            self._kind == JOINT_STATE or (self._unknown(name) and not _POSE.fullmatch(name))
        )

    def _unknown(self, name: str) -> bool:
        return not (self._kind in READERS and READERS[self._kind].owns(name))

    def _all(self, name: str) -> Floats:
        return np.concatenate(self._values[name])

    def _steps(self, name: str) -> Floats:
        return np.concatenate([np.diff(column) for column in self._values[name]])
