"""Reads the times and setpoints of JointTrajectory commands."""

import math
from collections.abc import Collection
from itertools import pairwise
from typing import Any, NamedTuple

_MEMBERS = {"position": "positions", "velocity": "velocities", "effort": "effort"}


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
    """A trajectory that joint_trajectory_controller rejects as malformed is read as empty."""
    names = message.joint_names
    times_s = [p.time_from_start.sec + p.time_from_start.nanosec / 1e9 for p in message.points]
    if any(later <= earlier for earlier, later in pairwise(times_s)):
        return Trajectory([], {})
    columns: dict[str, list[float]] = {}
    for quantity, member in _MEMBERS.items():
        rows = [getattr(point, member).tolist() for point in message.points]
        if any(len(row) not in (0, len(names)) for row in rows):
            return Trajectory([], {})
        if rows and all(rows):
            by_joint = zip(names, zip(*rows, strict=True), strict=True)
            columns |= {f"{quantity}.{name}": list(values) for name, values in by_joint}
    return Trajectory(times_s, columns)
