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
    """A message type, as a bag describes it."""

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
        self._files: list[_File] = []
        self._file = self._next_file()

    def write(self, topic: str, kind: Kind, receive_ns: int, data: bytes) -> None:
        if self._file.size > SPLIT_BYTES:
            self._file.finish()
            self._file = self._next_file()
        self._file.write(topic, self._kinds.setdefault(topic, kind), receive_ns, data)
        self.counts[topic] += 1

    def flush(self) -> None:
        """Hand what was written to the operating system, where it outlives this process."""
        self._file.writer.flush()

    def close(self) -> None:
        self._file.finish()
        files = self._files
        times = [time_ns for file in files for time_ns in file.span]
        topics = []
        for topic, kind in self._kinds.items():
            details = {
                "name": topic,
                "type": kind.name,
                "serialization_format": "cdr",
                "offered_qos_profiles": "",
                "type_description_hash": kind.digest,
            }
            topics.append({"topic_metadata": details, "message_count": self.counts[topic]})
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
        self._files.append(_File(self.path / f"{self.path.name}_{len(self._files)}.mcap"))
        return self._files[-1]


class _File:
    def __init__(self, path: Path) -> None:
        self.name = path.name
        self.stream = path.open("xb")
        self.size = self.count = 0
        self.span: list[int] = []  # the first and last receive times
        self._channels: dict[str, int] = {}
        self.writer = Writer(self.stream, compression=CompressionType.NONE)
        self.writer.start("ros2", "psm_ros")

    def write(self, topic: str, kind: Kind, receive_ns: int, data: bytes) -> None:
        if topic not in self._channels:
            schema = self.writer.register_schema(kind.name, "ros2msg", kind.definition.encode())
            details = {"offered_qos_profiles": "", "topic_type_hash": kind.digest}
            self._channels[topic] = self.writer.register_channel(topic, "cdr", schema, details)
        self.writer.add_message(self._channels[topic], receive_ns, data, receive_ns)
        times = (receive_ns, *self.span)
        self.size += len(data)
        self.count += 1
        self.span = [min(times), max(times)]

    def finish(self) -> None:
        self.writer.finish()
        del self.writer  # and with it the index
        self.stream.close()


def _extent(times: list[int], count: int) -> dict[str, Any]:
    start_ns = min(times, default=0)
    return {
        "starting_time": {"nanoseconds_since_epoch": start_ns},
        "duration": {"nanoseconds": max(times, default=0) - start_ns},
        "message_count": count,
    }
