"""Opens MCAP, SQLite and ROS 1 bags, and gives their messages in the order they were received."""

import heapq
import struct
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple, Self

import zstandard
from rosbags.interfaces import Connection
from rosbags.typesys.store import Typestore

from psm_ros.core.errors import InputError
from psm_ros.data.bags.columns import decode_columns
from psm_ros.data.bags.definitions import standard_types, starts_with_header, types_for
from psm_ros.data.bags.files import ROS1_SUFFIXES, FileReader, bag_files, open_file


class Topic(NamedTuple):
    type: str
    messages: int
    definition: str = ""  # of the type, if the bag carries one


class Message(NamedTuple):
    topic: str
    receive_ns: int
    data: bytes


class Decoder(NamedTuple):
    kind: str
    types: Typestore
    ros1: bool
    fault: str  # the error to give for a message that cannot be decoded

    def __call__(self, data: bytes) -> Any:
        deserialise = self.types.deserialize_ros1 if self.ros1 else self.types.deserialize_cdr
        try:
            return deserialise(data, self.kind)
        except Exception as error:
            raise InputError(f"{self.fault} ({error})") from error

    def columns(self, rows: list[bytes]) -> Any:
        return decode_columns(rows, self(rows[0]), self.types, self.ros1)


class Bag:
    """A bag folder, with or without metadata.yaml, or one file. Use it in a `with` block."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.topics: dict[str, Topic] = {}
        self.notes: list[str] = []  # on what is damaged or missing
        with self._reading():
            self._files = bag_files(path, self.notes)
        self._ros1 = self._files[0].name.endswith(ROS1_SUFFIXES)
        self._readers: list[FileReader] = []
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        with self._reading(), ExitStack() as stack:
            self._readers = [open_file(file, stack, self.notes) for file in self._files]
            for link in (c for reader in self._readers for c in reader.connections if c.msgcount):
                topic = self.topics.get(_name(link), Topic(link.msgtype, 0, link.msgdef.data))
                if topic.type == link.msgtype:  # the first type on a topic is the one that is read
                    count = topic.messages + link.msgcount
                    self.topics[_name(link)] = topic._replace(messages=count)
            if not self.topics:
                notes = "".join(f". {note}" for note in self.notes)
                raise InputError(f"bag {self.path} is empty: it holds no messages{notes}")
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def messages(self, topics: Collection[str]) -> Iterator[Message]:
        with self._reading():
            streams = [self._messages_of(reader, topics) for reader in self._readers]
            yield from heapq.merge(*streams, key=itemgetter(1)) if streams[1:] else streams[0]

    def _messages_of(self, reader: FileReader, topics: Collection[str]) -> Iterator[Message]:
        types = {name: topic.type for name, topic in self.topics.items() if name in topics}
        links = [link for link in reader.connections if link.msgtype == types.get(_name(link))]
        names = {link.id: _name(link) for link in links}
        new = tuple.__new__  # a named tuple's own constructor adds a fifth to the time of reading
        for link, receive_ns, data in reader.messages(links) if links else ():
            if data[:4] == zstandard.FRAME_HEADER and not self._ros1:
                data = zstandard.decompress(data)  # rosbag2's compression of each message
            yield new(Message, (names[link.id], receive_ns, data))

    def decoder(self, topic: str, standard: bool) -> Decoder:
        """With `standard`, it uses the built-in definition, so the bag need not carry one."""
        kind, _, text = self.topics[topic]
        try:
            types = standard_types(self._ros1) if standard else types_for(kind, text, self._ros1)
        except InputError as error:
            raise InputError(f"{topic} in {self.path} cannot be read: {error}") from error
        fault = f"bag {self.path} is corrupt: a message on {topic} is no {kind}"
        return Decoder(kind, types, self._ros1, fault)

    def stamp_reader(self, topic: str) -> Callable[[bytes], int]:
        """A function that gives a message's stamp, or 0, without decoding the rest."""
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
        data = types_for(kind).ros1_to_cdr(message.data, kind) if self._ros1 else message.data
        return bytes(data)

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


def _name(link: Connection) -> str:
    return "/" + link.topic.lstrip("/")
