"""Opens MCAP, SQLite and ROS 1 bags, and gives their messages in the order they were received."""

import heapq
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore
from rosbags.typesys.store import Typestore

from psm_ros.core.errors import InputError

SUFFIXES = (".mcap", ".db3", ".bag")


class Topic(NamedTuple):
    type: str
    messages: int


class Message(NamedTuple):
    topic: str
    receive_ns: int
    data: bytes


@cache
def standard_types(ros1: bool = False) -> Typestore:
    """Built-in definitions, so that a bag need not carry any and vendor types never matter."""
    return get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_JAZZY)


class Bag:
    """A bag folder, with or without metadata.yaml, or one file. Use it in a `with` block."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.topics: dict[str, Topic] = {}
        self._parts = _parts(path)
        self._ros1 = self._parts[0].suffix == ".bag" and self._parts[0].is_file()
        self._readers: list[Any] = []
        self._stack = ExitStack()

    def __enter__(self) -> "Bag":
        with self._reading(), ExitStack() as stack:
            opener = rosbag1.Reader if self._ros1 else rosbag2.Reader
            self._readers = [stack.enter_context(opener(part)) for part in self._parts]
            for link in (link for reader in self._readers for link in reader.connections):
                if link.msgcount:
                    kind, count = self.topics.get(_name(link), Topic(link.msgtype, 0))
                    self.topics[_name(link)] = Topic(
                        kind, count + link.msgcount * (kind == link.msgtype)
                    )
            if not self.topics:
                raise InputError(f"bag {self.path} is empty: it holds no messages")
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
                    yield Message(names[link.id], receive_ns, data)

        with self._reading():
            yield from heapq.merge(*map(of, self._readers), key=lambda message: message.receive_ns)

    def decode(self, message: Message) -> Any:
        types = standard_types(self._ros1)
        deserialise = types.deserialize_ros1 if self._ros1 else types.deserialize_cdr
        try:
            return deserialise(message.data, self.topics[message.topic].type)
        except Exception as error:
            raise InputError(
                f"bag {self.path} is corrupt: a message on {message.topic} cannot be read ({error})"
            ) from error

    def as_cdr(self, message: Message) -> bytes:
        """The message as ROS 2 sends it."""
        if not self._ros1:
            return bytes(message.data)
        return bytes(standard_types().ros1_to_cdr(message.data, self.topics[message.topic].type))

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


def _parts(path: Path) -> list[Path]:
    if not path.exists():
        raise InputError(f"bag {path} does not exist")
    if path.name == "metadata.yaml":
        return [path.parent]
    if (path / "metadata.yaml").is_file():
        return [path]
    parts = [path]
    if path.is_dir():
        parts = sorted(file for file in path.iterdir() if file.suffix in SUFFIXES)
        if not parts:
            raise InputError(f"{path} is not a bag: it holds no {', '.join(SUFFIXES)} file")
        # rosbag2 names the pieces of one split recording NAME_0, NAME_1 and so on.
        names = {part.stem.rstrip("0123456789") + part.suffix for part in parts}
        if len(parts) > 1 and (len(names) > 1 or parts[0].suffix == ".bag"):
            raise InputError(
                f"{path} holds several bags; name them, as in {path}/*{parts[0].suffix}"
            )
    elif path.suffix not in SUFFIXES:
        raise InputError(f"{path} is not a bag: expected a folder or a {', '.join(SUFFIXES)} file")
    for part in parts:
        if part.is_file() and not part.stat().st_size:
            raise InputError(f"bag {part} is empty: the file has no bytes")
    return parts
