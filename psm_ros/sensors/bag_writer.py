"""Writes rosbag2 MCAP bags."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys.store import Typestore

from psm_ros.core.atomic import staged
from psm_ros.core.errors import InputError

Write = Callable[[str, int, Any], None]
"""Takes a topic, a receive time in nanoseconds and a rosbags message."""


@contextmanager
def bag_writer(path: Path, types: Typestore) -> Iterator[Write]:
    """The bag appears when the block ends well, and never replaces anything."""
    if path.exists():
        raise InputError(f"{path} already exists; choose another name or remove it")
    # Version 8 stores QoS as text, which every ROS 2 release since Humble reads.
    with (
        staged(path) as scratch,
        Writer(scratch, version=8, storage_plugin=StoragePlugin.MCAP) as writer,
    ):
        links: dict[str, Any] = {}

        def write(topic: str, receive_ns: int, message: Any) -> None:
            kind = message.__msgtype__
            if topic not in links:
                links[topic] = writer.add_connection(topic, kind, typestore=types)
            writer.write(links[topic], receive_ns, types.serialize_cdr(message, kind))

        yield write


def header(types: Typestore, stamp_ns: int, frame_id: str = "") -> Any:
    stamp = types.types["builtin_interfaces/msg/Time"](*divmod(stamp_ns, 10**9))
    return types.types["std_msgs/msg/Header"](stamp, frame_id)
