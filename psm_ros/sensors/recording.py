"""A bag's times and numbers in memory, read once for choosing a spec and for making frames."""

from array import array
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from psm_ros.core.episode import Floats
from psm_ros.core.errors import InputError, unknown
from psm_ros.sensors.bag import Bag, Topic
from psm_ros.sensors.messages import READERS, Values, frame_id, stamp_ns

MAX_FIELDS = 1024  # in one topic

Integers = NDArray[np.int64]


class Track(NamedTuple):
    """One topic, a row for each message. Topics of unsupported types have times but no fields."""

    type: str
    order: Integers  # the message's place among all those read from the bag
    receive_ns: Integers
    stamp_ns: Integers  # 0 where there is none
    fields: dict[str, Floats]  # NaN where the message lacks the field
    frame_id: str = ""


class Recording(NamedTuple):
    path: Path
    topics: dict[str, Topic]
    tracks: dict[str, Track]


def read_recording(
    path: Path,
    topics: Collection[str] | None = None,
    every_topic: bool = False,
    optional: Collection[str] = (),
) -> Recording:
    """Read `topics`, or else those of supported types, or with `every_topic` all of them.

    The `optional` ones are read beside `topics` if the bag has them.
    """
    with Bag(path) as bag:
        if topics is not None:
            topics = list(dict.fromkeys([*topics, *(t for t in optional if t in bag.topics)]))
        for topic in topics or ():
            require_readable(bag, topic)
        if topics is None:
            topics = [name for name, t in bag.topics.items() if every_topic or t.type in READERS]
        builders = {topic: _Builder(bag.topics[topic].type) for topic in sorted(topics)}
        for order, message in enumerate(bag.messages(builders)):
            builder = builders[message.topic]
            if builder.reader:
                decoded = bag.decode(message)
                if not builder.times:
                    builder.frame_id = frame_id(decoded)
                builder.add(
                    order, message.receive_ns, stamp_ns(decoded), builder.reader.read(decoded)
                )
            else:
                builder.add(order, message.receive_ns, 0, {})
    for topic, builder in builders.items():
        if not builder.times:
            raise InputError(f"bag {path} is corrupt: it lists {topic} but holds no message of it")
    return Recording(path, bag.topics, {topic: b.track() for topic, b in builders.items()})


def require_readable(bag: Bag, topic: str) -> None:
    if topic not in bag.topics:
        usable = sorted(name for name, found in bag.topics.items() if found.type in READERS)
        raise InputError(
            f"bag {bag.path} has no messages on {topic}: {unknown('topic', topic, usable)}"
        )
    if (kind := bag.topics[topic].type) not in READERS:
        raise InputError(f"{topic} has type {kind}; the supported types are {', '.join(READERS)}")


class _Builder:
    """Packs messages with the same fields into one flat array, which keeps memory small."""

    def __init__(self, kind: str) -> None:
        self._kind = kind
        self.reader = READERS.get(kind)
        self.times, self.frame_id = array("q"), ""
        self._layouts: dict[tuple[str, ...], tuple[array[int], array[float]]] = {}

    def add(self, order: int, receive_ns: int, stamp: int, values: Values) -> None:
        if len(values) > MAX_FIELDS:
            self.reader, values = None, {}
            self._layouts.clear()
        if values:
            if (names := tuple(values)) not in self._layouts:
                self._layouts[names] = array("q"), array("d")
            rows, numbers = self._layouts[names]
            rows.append(len(self.times) // 3)
            numbers.extend(values.values())
        self.times.extend((order, receive_ns, stamp))

    def track(self) -> Track:
        order, receive_ns, stamps = np.array(self.times).reshape(-1, 3).T
        names = dict.fromkeys(name for layout in self._layouts for name in layout)
        fields = {name: np.full(len(order), np.nan) for name in list(names)[:MAX_FIELDS]}
        for layout, (rows, numbers) in self._layouts.items():
            table = np.asarray(numbers).reshape(len(rows), -1)
            for name, column in zip(layout, table.T, strict=True):
                if name in fields:
                    fields[name][np.asarray(rows)] = np.where(np.isfinite(column), column, np.nan)
        return Track(self._kind, order, receive_ns, stamps, fields, self.frame_id)
