"""Chooses how a topic's messages are read, for bags and live topics alike."""

import math
import re
from collections.abc import Callable, Collection
from functools import partial
from typing import Any

from psm_ros.core.errors import InputError
from psm_ros.core.spec import FrameSize, Source
from psm_ros.core.thumbnail import Thumbnail
from psm_ros.data.messages import defaults, names
from psm_ros.data.messages.defaults import CAMERAS, JOINT_TRAJECTORY, READERS, STRING, TWISTS
from psm_ros.data.messages.orientation import Values
from psm_ros.data.messages.paths import dotted, read_paths
from psm_ros.data.messages.presets import preset_name
from psm_ros.data.messages.trajectories import Trajectory, read_trajectory

CSV = "csv"
DEFAULT_TYPES = (*READERS, *CAMERAS, JOINT_TRAJECTORY)
SENSOR_TYPES = (
    defaults.IMU,
    defaults.ODOMETRY,
    defaults.JOINT_STATE,
    defaults.WRENCH_STAMPED,
    defaults.TWIST_MEASURED,
)
_PLAIN_NUMBERS = re.compile(r"std_msgs/msg/Float\d+(MultiArray)?")
_NO_SIGNALS = re.compile(
    r"(action|actionlib|diagnostic|lifecycle|nav|nav2|rosgraph|tf|tf2|visualization)_msgs/.*"
    r"|(psm_ros|rcl_interfaces|bond|dynamic_reconfigure)/.*|.*/(action|srv)/.*"
    r"|.*/(String|Empty|CameraInfo|PointCloud2?|\w*Action(Goal|Result|Feedback))"
)

Content = Values | Trajectory | Thumbnail


def worth_reading(types: dict[str, str]) -> list[str]:
    """The topics that may be sensors or commands, given each topic's type."""
    any_sensor = any(kind in SENSOR_TYPES or preset_name(kind) for kind in types.values())
    hints = names.is_command, names.is_actuator, names.is_motion

    def hinted(topic: str, kind: str) -> bool:
        own = topic, kind.rpartition("/")[2]
        named = preset_name(kind) or any(hint(name) for hint in hints for name in own)
        return bool(named or _PLAIN_NUMBERS.fullmatch(kind) or not any_sensor)

    return [
        topic
        for topic, kind in types.items()
        if kind in DEFAULT_TYPES or (not _NO_SIGNALS.fullmatch(kind) and hinted(topic, kind))
    ]


def reader(
    kind: str, fields: Collection[str] = (), frame_size: FrameSize | None = None
) -> Callable[[Any], Content]:
    """A function that reads a message: its type's default fields and `fields`, or a thumbnail."""
    if kind in CAMERAS:
        from psm_ros.data.messages.images import thumbnail  # OpenCV is slow to import

        return partial(thumbnail, size=frame_size)
    if kind == JOINT_TRAJECTORY:
        return read_trajectory
    if kind == STRING:
        return _one_hot_reader([field for field in fields if field.startswith("data.")])
    default = READERS.get(kind)
    if not default:
        return partial(read_paths, paths=[dotted(field) for field in fields or [""]])
    paths = [dotted(field) for field in fields if field and not default.owns(field)]
    if not paths:
        return default.read
    return lambda message: read_paths(message, paths) | default.read(message)


def _one_hot_reader(fields: list[str]) -> Callable[[Any], Values]:
    """For String messages. Each text has a field, which is 1 while that text is sent."""
    if not fields:
        return lambda message: {f"data.{message.data}": 1.0}
    return lambda message: {name: float(name[5:] == message.data) for name in fields}


def in_order(content: Values | Trajectory, fields: Collection[str]) -> list[float]:
    """The values of `fields` as the list that `Aligner.push` takes, with NaN for absent ones."""
    if isinstance(content, Trajectory):
        return content.flat(fields)
    return [content.get(name, math.nan) for name in fields]


def interchangeable(recorded: str, found: str) -> bool:
    """Whether a live topic of type `found` surely means what a `recorded` one did."""
    if recorded == CSV:
        return found not in (*CAMERAS, JOINT_TRAJECTORY)
    return recorded == found or any({recorded, found} <= {*kinds} for kinds in (TWISTS, CAMERAS))


def require_same_sort(source: Source, found: str, place: object) -> None:
    """Cameras and trajectories must stay so. Other types need only fields of the same names."""
    for kinds in (CAMERAS, (JOINT_TRAJECTORY,)):
        if source.type and (source.type in kinds) != (found in kinds):
            raise InputError(f"{source.topic} in {place} has type {found}, not {source.type}")
