"""Takes a body's twist from the readings and the targets of a live filter."""

from typing import NamedTuple

import numpy as np

from psm_ros.core import body
from psm_ros.core.episode import Floats, Integers
from psm_ros.core.spec import Spec

WORLD_FRAMES = ("", "earth", "map", "world")  # a pose that starts at zero is in none of these


class TwistSource(NamedTuple):
    """For each of the six axes, its column among the readings and among the targets, or -1."""

    readings: Integers
    targets: Integers
    wheels: Integers  # the readings of the twist, whether or not a target corrects them
    braked: np.ndarray  # the axes that are zero if those readings all are
    up: Integers  # the targets that are the direction of up, if the motion is not in a plane
    frame_id: str
    child_frame_id: str

    @classmethod
    def of(cls, spec: Spec) -> "TwistSource | None":
        """A target is preferred to a reading. A gyroscope serves if neither has any rotation."""
        read = body.find_twist(spec.observations)
        learned = body.find_twist(spec.targets)
        found = [one.source for one in (learned, read) if one]
        if not found:
            return None
        readings, targets = (np.array(one.columns if one else [-1] * 6) for one in (read, learned))
        wheels = readings[readings >= 0]
        braked = (readings >= 0) | (readings[3:].max() >= 0)
        child = next((source.frame_id for source in found if source.frame_id), "")
        imu = body.find_imu(spec.observations)
        turns = max(*readings[3:], *targets[3:]) >= 0
        if imu and not turns and (imu.source.frame_id == child or not child):
            readings[3:] = imu.columns[:3]
        readings[targets >= 0] = -1
        up = body.find_up(spec.targets)
        spatial = np.maximum(readings, targets)[2:5].max() >= 0
        same_body = up and up.source.frame_id in ("", child)
        parents = (source.parent_frame_id for source in reversed(found))
        parent = next((frame for frame in parents if frame.strip("/") not in WORLD_FRAMES), "odom")
        columns = np.array(up.columns if up and spatial and same_body else [], int)
        return cls(readings, targets, wheels, braked, columns, parent, child or "base_link")

    @property
    def known(self) -> np.ndarray:
        """Which axes it has."""
        return (self.readings >= 0) | (self.targets >= 0)

    def picker(self, spec: Spec) -> tuple[Floats, Floats]:
        """The matrices that take the six axes from the readings and from the targets."""
        readings = np.arange(len(spec.observation_names))[:, None] == self.readings
        targets = np.arange(len(spec.target_names))[:, None] == self.targets
        return readings.astype(float), targets.astype(float)
