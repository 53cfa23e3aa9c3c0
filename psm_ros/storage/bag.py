"""Opens MCAP, SQLite and ROS 1 bags, and gives their messages in the order they were received."""

import heapq
import struct
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import zstandard

from psm_ros.core.errors import InputError
from psm_ros.storage.bag_files import bag_files, open_file
from psm_ros.storage.definitions import standard_types, starts_with_header, types_for


class Topic(NamedTuple):
    type: str
    messages: int
    definition: str = ""  # of the type, if the bag carries one


class Message(NamedTuple):
    topic: str
    receive_ns: int
    data: bytes


class Bag:
    """A bag folder, with or without metadata.yaml, or one file. Use it in a `with` block."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.topics: dict[str, Topic] = {}
        self.notes: list[str] = []  # on what is damaged or missing
        with self._reading():
            self._files = bag_files(path, self.notes)
        self._ros1 = self._files[0].suffix == ".bag"
        self._readers: list[Any] = []
        self._stack = ExitStack()

    def __enter__(self) -> "Bag":
        with self._reading(), ExitStack() as stack:
            self._readers = [open_file(file, stack, self.notes) for file in self._files]
            for link in (link for reader in self._readers for link in reader.connections):
                if link.msgcount:
                    kind, count, text = self.topics.get(
                        _name(link), (link.msgtype, 0, link.msgdef.data)
                    )
                    count += link.msgcount * (kind == link.msgtype)
                    self.topics[_name(link)] = Topic(kind, count, text)
            if not self.topics:
                notes = "".join(f". {note}" for note in self.notes)
                raise InputError(f"bag {self.path} is empty: it holds no messages{notes}")
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def messages(self, topics: Collection[str]) -> Iterator[Message]:
        def of(reader: Any) -> Iterator[Message]:
            names = {
                link.id: _name(link)
                for link in reader.connections
                if _name(link) in topics and link.msgtype == self.topics[_name(link)].type
            }
            if links := [link for link in reader.connections if link.id in names]:
                for link, receive_ns, data in reader.messages(links):
                    if data[:4] == zstandard.FRAME_HEADER and not self._ros1:
                        data = zstandard.decompress(data)  # rosbag2's compression of each message
                    yield Message(names[link.id], receive_ns, data)

        with self._reading():
            yield from heapq.merge(*map(of, self._readers), key=lambda message: message.receive_ns)

    def decoder(self, topic: str, standard: bool) -> Callable[[bytes], Any]:
        """With `standard`, by the built-in definition, so that the bag need not carry one."""
        kind, _, text = self.topics[topic]
        try:
            types = standard_types(self._ros1) if standard else types_for(kind, text, self._ros1)
        except InputError as error:
            raise InputError(f"{topic} in {self.path} cannot be read: {error}") from error
        deserialise = types.deserialize_ros1 if self._ros1 else types.deserialize_cdr

        def decode(data: bytes) -> Any:
            try:
                return deserialise(data, kind)
            except Exception as error:
                raise InputError(
                    f"bag {self.path} is corrupt: a message on {topic} is no {kind} ({error})"
                ) from error

        return decode

    def stamp_reader(self, topic: str) -> Callable[[bytes], int]:
        """Gives a message's stamp, or 0, without decoding the rest."""
        kind, _, text = self.topics[topic]
        stamped = starts_with_header(kind, text)

        def stamp_ns(data: bytes) -> int:
            if not stamped or len(data) < 12:
                return 0
            # Four bytes come first: CDR's note of the byte order, or ROS 1's sequence number.
            seconds, rest = struct.unpack_from("<iI" if self._ros1 or data[1] else ">iI", data, 4)
            return int(seconds * 10**9 + rest)

        return stamp_ns

    def as_cdr(self, message: Message) -> bytes:
        """The message as ROS 2 sends it."""
        kind = self.topics[message.topic].type
        return bytes(
            types_for(kind).ros1_to_cdr(message.data, kind) if self._ros1 else message.data
        )

    @contextmanager
    def _reading(self) -> Iterator[None]:
        """Damaged bytes raise whatever the storage or compression library happens to raise."""
        try:
            yield
        except InputError:
            raise
        except OSError as error:
            raise InputError(f"cannot read bag {self.path}: {error}") from error
        except Exception as error:
            raise InputError(f"bag {self.path} is corrupt or cut short: {error}") from error


def _name(link: Any) -> str:
    return "/" + link.topic.lstrip("/")
