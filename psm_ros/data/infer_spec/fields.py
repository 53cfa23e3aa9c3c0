"""Decides which fields of a topic a model can learn from, and which have no fixed range."""

import math
import re

import numpy as np

from psm_ros.core.episode import Floats
from psm_ros.data.messages.defaults import JOINT_STATE, JOINT_TRAJECTORY, READERS
from psm_ros.data.messages.names import is_heading, words
from psm_ros.data.track import Track
from psm_ros.numerics.wild import wild

STILL = 1e-6  # in SI units; simulators report rounding noise on joints that do not move
# A whole turn in radians, degrees and hundredths of them, and in the counts of an encoder.
TURNS = sorted([math.tau, 360, 36000, *(2**bits for bits in (10, 12, 14, 16, 32))])
STRETCH = 2**15  # values of a long recording are looked at in stretches of this many
MOST_STRETCHES = 8
_SPINNING = re.compile(r"wheel|caster|track|rotor|prop|roller|tire|tyre|sprocket", re.IGNORECASE)
_POSE = re.compile(r"(.*\.)?((position|translation)\.[xyz]|yaw)")
_ANGLE = re.compile(r"pos|angle|tick|count|encoder", re.IGNORECASE)


class Fields:
    """The fields that one topic has in all recordings."""

    def __init__(self, tracks: list[Track]) -> None:
        self._kind = tracks[0].type
        self._values: dict[str, list[Floats]] = {}
        self._moving = []
        self._turns: dict[str, float] = {}
        self._names = list(dict.fromkeys(name for track in tracks for name in track.fields))
        for name in tracks[0].fields:
            columns = [track.fields.get(name, np.empty(0)) for track in tracks]
            columns = [column[~np.isnan(column)] for column in columns]
            if all(len(column) for column in columns):
                self._values[name] = [x[~wild(x)] for column in columns for x in _sample(column)]
                if max(map(np.max, columns)) - min(map(np.min, columns)) > STILL:
                    self._moving.append(name)

    def moving(self) -> list[str]:
        return self._moving

    def left_out(self, chosen: list[str]) -> dict[str, str]:
        """Why each of the other fields is not among those chosen."""

        def why(name: str) -> str:
            if name not in self._values:
                return "empty, or not in every recording"
            if name not in self._moving:
                return "never changes"
            return self._redundancy(name) or "follows from other fields, or has no fixed range"

        return {name: why(name) for name in self._names if name not in chosen}

    def commands(self) -> list[str]:
        """The fields that change, as actions. A trajectory's positions imply the rest."""
        moving = self.moving()
        positions = [name for name in moving if name.startswith("position.")]
        return positions if positions and self._kind == JOINT_TRAJECTORY else moving

    def readings(self) -> list[str]:
        """The fields to observe: those that change, less counters and those that others imply."""
        return [name for name in self._moving if not self._redundancy(name)]

    def _redundancy(self, name: str) -> str:
        if name.split(".")[-2:-1] == ["up"]:
            return "the axis that is nearly up" if np.abs(self._all(name)).min() > 0.9 else ""
        steps = self._steps(name) if self._unknown(name) else np.zeros(0)
        if len(steps) and np.ptp(steps) == 0 and steps[0]:
            return "a clock, a counter or the like"
        twin = "velocity." + name.partition(".")[2] in self._moving
        return "an angle whose velocity is used" if twin and self.is_unbounded(name) else ""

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
        return bool(self.turn(name))

    def turn(self, name: str) -> float:
        """If it is an angle that stays within one turn and then jumps, that turn, or else 0."""
        if name not in self._turns:
            self._turns[name] = self._find_turn(name)
        return self._turns[name]

    def least_turn(self, name: str) -> float:
        """The smallest turn that holds all its values, or else 0."""
        values = self._all(name)
        reach = max(np.ptp(values), np.abs(values).max())
        degrees = re.search(r"\bdeg(rees?)?\b", words(name))
        return next((t for t in TURNS if reach <= 1.001 * t and (t >= 360 or not degrees)), 0)

    def _find_turn(self, name: str) -> float:
        values = self._all(name)
        turn = self.least_turn(name)
        if name.rpartition(".")[2] == "yaw" and np.abs(values).max() < math.pi + 1e-3:
            return turn
        sizes = np.abs(self._steps(name)) / (turn or math.inf)
        wraps = np.count_nonzero(sizes > 0.8)
        # It must move smoothly otherwise, but for a few gaps in the recording.
        smooth = np.count_nonzero((sizes > 0.2) & (sizes < 0.8)) <= wraps // 2
        if is_heading(name) and self._unknown(name) and turn <= 360:
            return turn if smooth else 0
        if self._joint(name) and turn == math.tau:
            return turn if wraps else 0
        # Where nothing says that it is an angle, its range must.
        ends = min(abs(values.min()), abs(values.min() + turn / 2)) + turn - np.ptp(values)
        whole = ends < 0.05 * turn and np.count_nonzero(sizes) > 10 * wraps
        return turn if wraps and smooth and whole and self._unknown(name) else 0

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


def _sample(column: Floats) -> list[Floats]:
    if len(column) <= STRETCH * MOST_STRETCHES:
        return [column]
    starts = np.linspace(0, len(column) - STRETCH, MOST_STRETCHES).astype(int)
    return [column[start : start + STRETCH].copy() for start in starts]
