"""Writes a rosbag2 folder of MCAP files, which can be read up to its last flush at any time."""

from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from mcap.writer import CompressionType, Writer
from rosbags.typesys.store import Typestore
from ruamel.yaml import YAML

SPLIT_BYTES = 2**30  # a file's index stays in memory until the file ends
VERSION = 8  # stores QoS as text, which every ROS 2 release since Humble reads


class Kind(NamedTuple):
    name: str
    definition: str
    digest: str

    @classmethod
    def of(cls, name: str, types: Typestore) -> "Kind":
        return cls(name, types.generate_msgdef(name, ros_version=2)[0], types.hash_rihs01(name))


class McapFolder:
    def __init__(self, path: Path) -> None:
        path.mkdir()
        self.path = path
        self.counts: Counter[str] = Counter()
        self._kinds: dict[str, Kind] = {}
        self._ended: list[_File] = []
        self._file = self._next_file()

    def write(self, topic: str, kind: Kind, receive_ns: int, data: bytes) -> None:
        if self._file.size > SPLIT_BYTES:
            self._ended.append(self._file.finish())
            self._file = self._next_file()
        self._file.write(topic, self._kinds.setdefault(topic, kind), receive_ns, data)
        self.counts[topic] += 1

    def flush(self) -> None:
        """Hand all to the operating system, where it outlives this process."""
        self._file.flush()

    def close(self) -> None:
        files = [*self._ended, self._file.finish()]
        times = [time_ns for file in files for time_ns in file.span]
        topics = [
            {
                "topic_metadata": {
                    "name": topic,
                    "type": kind.name,
                    "serialization_format": "cdr",
                    "offered_qos_profiles": "",
                    "type_description_hash": kind.digest,
                },
                "message_count": self.counts[topic],
            }
            for topic, kind in self._kinds.items()
        ]
        metadata = {
            "version": VERSION,
            "storage_identifier": "mcap",
            **_extent(times, self.counts.total()),
            "topics_with_message_count": topics,
            "compression_format": "",
            "compression_mode": "",
            "relative_file_paths": [file.name for file in files],
            "files": [{"path": file.name, **_extent(file.span, file.count)} for file in files],
            "custom_data": None,
            "ros_distro": "",
        }
        YAML().dump({"rosbag2_bagfile_information": metadata}, self.path / "metadata.yaml")

    def abandon(self) -> None:
        """Leave the files as they are, after a write has failed."""
        with suppress(OSError):
            self._file.stream.close()

    def _next_file(self) -> "_File":
        return _File(self.path / f"{self.path.name}_{len(self._ended)}.mcap")


class _File:
    def __init__(self, path: Path) -> None:
        self.name, self.stream = path.name, path.open("xb")
        self.size = self.count = 0
        self.span: list[int] = []  # the first and last receive times
        self._channels: dict[str, int] = {}
        self._writer: Any = Writer(self.stream, compression=CompressionType.NONE)
        self._writer.start("ros2", "psm_ros")

    def write(self, topic: str, kind: Kind, receive_ns: int, data: bytes) -> None:
        if topic not in self._channels:
            schema = self._writer.register_schema(kind.name, "ros2msg", kind.definition.encode())
            details = {"offered_qos_profiles": "", "topic_type_hash": kind.digest}
            self._channels[topic] = self._writer.register_channel(topic, "cdr", schema, details)
        self._writer.add_message(self._channels[topic], receive_ns, data, receive_ns)
        times = (receive_ns, *self.span)
        self.size, self.count = self.size + len(data), self.count + 1
        self.span = [min(times), max(times)]

    def flush(self) -> None:
        self._writer.flush()

    def finish(self) -> "_File":
        self._writer.finish()
        self._writer = None
        self.stream.close()
        return self


def _extent(times: list[int], count: int) -> dict[str, Any]:
    start_ns = min(times, default=0)
    return {
        "starting_time": {"nanoseconds_since_epoch": start_ns},
        "duration": {"nanoseconds": max(times, default=0) - start_ns},
        "message_count": count,
    }
