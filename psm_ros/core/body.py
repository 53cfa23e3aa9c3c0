"""Finds a body's velocity, its tilt and its IMU among the fields of a spec."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from psm_ros.core.spec import Sensor, Source, Target

AXES = tuple(f"{part}.{axis}" for part in ("linear", "angular") for axis in "xyz")
UP = ("up.x", "up.y", "up.z")
GYROSCOPE = tuple(f"angular_velocity.{axis}" for axis in "xyz")
ACCELEROMETER = tuple(f"linear_acceleration.{axis}" for axis in "xyz")


class Found[AnySource: Source](NamedTuple):
    source: AnySource
    columns: list[int]  # among those of all the sources; -1 for a field that it lacks


def find[AnySource: Source](
    sources: Sequence[AnySource], wanted: Sequence[str], prefix: str = ""
) -> list[Found[AnySource]]:
    """Each source that has any of these fields. `prefix` is a pattern that may come before them."""
    found = []
    start = 0
    for source in sources:
        names = [re.sub(f"^{prefix}", "", field) for field in source.fields]
        columns = [start + names.index(name) if name in names else -1 for name in wanted]
        found += [Found(source, columns)] * (max(columns) >= 0)
        start += len(names)
    return found


def find_twist[AnySource: Source](sources: Sequence[AnySource]) -> Found[AnySource] | None:
    """The one with the most axes, of those that have a linear one."""
    twists = [one for one in find(sources, AXES, r"(twist\.)*") if max(one.columns[:3]) >= 0]
    return min(twists, key=lambda one: one.columns.count(-1), default=None)


def find_up(targets: Sequence[Target]) -> Found[Target] | None:
    return next((one for one in find(targets, UP, r".*\.(?=up\.)") if -1 not in one.columns), None)


def find_imu(sensors: Sequence[Sensor]) -> Found[Sensor] | None:
    """Its columns are the gyroscope's, and then the accelerometer's."""
    return next(iter(find(sensors, GYROSCOPE + ACCELEROMETER)), None)
