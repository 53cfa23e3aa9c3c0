"""JointTrajectory commands: at any time, the command is the setpoint that the path has reached."""

import math
from collections.abc import Collection, Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from psm_ros.core.episode import Floats
from psm_ros.core.spec import Command
from psm_ros.data.align.buffers import LONG_AGO, CommandBuffer


class Trajectory(NamedTuple):
    times_s: list[float]  # of the points, from the start
    columns: dict[str, list[float]]

    def flat(self, fields: Collection[str]) -> list[float]:
        """The times, and then each field's values, end to end.

        It is empty if the trajectory has none of the fields' quantities, such as no positions.
        """
        if _quantities(fields).isdisjoint(_quantities(self.columns)):
            return []
        absent = [math.nan] * len(self.times_s)
        return self.times_s + [x for name in fields for x in self.columns.get(name, absent)]


def _quantities(fields: Collection[str]) -> set[str]:
    return {name.partition(".")[0] for name in fields}


def read_trajectory(message: Any) -> Trajectory:
    """One that joint_trajectory_controller rejects for its form is read as empty."""
    names, points = message.joint_names, message.points
    times_s = [p.time_from_start.sec + p.time_from_start.nanosec / 1e9 for p in points]
    if any(later <= earlier for earlier, later in pairwise(times_s)):
        return Trajectory([], {})
    columns: dict[str, list[float]] = {}
    for quantity, member in (
        ("position", "positions"),
        ("velocity", "velocities"),
        ("effort", "effort"),
    ):
        rows = [getattr(point, member).tolist() for point in points]
        if any(len(row) not in (0, len(names)) for row in rows):
            return Trajectory([], {})
        if rows and all(rows):
            by_joint = zip(names, zip(*rows, strict=True), strict=True)
            columns |= {f"{quantity}.{name}": list(values) for name, values in by_joint}
    return Trajectory(times_s, columns)


class TrajectoryBuffer(CommandBuffer):
    """Runs straight from the present setpoint through the points, and holds the last.

    As in joint_trajectory_controller, a new trajectory replaces the whole of the old one, and the
    joints that it leaves out are held. An empty one is rejected, and the old one goes on.
    """

    def __init__(self, command: Command) -> None:
        super().__init__(command)
        # For each channel, seconds since its trajectory began and the values then.
        self._paths = [(np.zeros(1), np.full(1, idle)) for idle in self._idle]
        self._is_position = [name.startswith("position.") for name in command.fields]

    def add(self, time_ns: int, values: list[float]) -> None:
        if values:
            super().add(time_ns, values)

    def assume(self, values: Iterator[float]) -> None:
        super().assume(values)
        for index, idle in enumerate(self._idle):
            if self._times[index] == LONG_AGO:
                self._paths[index] = np.zeros(1), np.full(1, idle)

    def mean(self, start_ns: int, end_ns: int) -> list[float]:
        middle_ns = (start_ns + end_ns) // 2
        self._take_until(middle_ns)
        return self._at(middle_ns)

    def ahead(self, end_ns: int, period_ns: int, steps: int) -> Floats:
        self._take_until(end_ns + period_ns // 2)
        middles_s = (np.arange(steps) + 0.5) * period_ns / 1e9
        paths = zip(self._paths, self._times, strict=True)
        return np.stack([np.interp((end_ns - t) / 1e9 + middles_s, *path) for path, t in paths], 1)

    def _take_until(self, end_ns: int) -> None:
        while self._waiting and self._waiting[0][0] <= end_ns:
            time_ns, values = self._waiting.pop(0)
            times, *columns = np.reshape(values, (len(self._paths) + 1, -1))
            for index, (now, column) in enumerate(zip(self._at(time_ns), columns, strict=True)):
                if np.isfinite(column).all():
                    first = column[0] if math.isnan(now) else now
                    self._paths[index] = np.append(-1e-9, times.clip(0)), np.append(first, column)
                elif not math.isnan(now):
                    self._paths[index] = np.zeros(1), np.full(1, now * self._is_position[index])
                else:
                    continue  # nothing is known of it yet
                self._times[index] = time_ns
                self._latest_ns = max(time_ns, self._latest_ns)

    def _at(self, time_ns: int) -> list[float]:
        paths = zip(self._paths, self._times, strict=True)
        return [float(np.interp((time_ns - start_ns) / 1e9, *path)) for path, start_ns in paths]
