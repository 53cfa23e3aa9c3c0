"""Reads a bag or a CSV log into memory. Of a camera's frames only thumbnails are kept."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

from psm_ros.core.errors import InputError, unknown
from psm_ros.core.spec import Source
from psm_ros.data.bags.bag import Bag, Topic
from psm_ros.data.csv import log as csv_log
from psm_ros.data.csv.recording import read_csv
from psm_ros.data.messages.readers import DEFAULT_TYPES, require_same_sort
from psm_ros.data.topic_reader import TopicReader
from psm_ros.data.track import Recording

BATCH_BYTES = 2**22  # of messages that wait to be decoded
STRETCH = 4096  # messages in a row, where only a share is read


def read_recording(
    path: Path,
    sources: Sequence[Source] | None = None,
    optional: Sequence[Source] = (),
    overview: bool = False,
    every: int = 1,
) -> Recording:
    """Read `sources`, and the `optional` ones that are there, or else all of the default types.

    An `overview` has the times of every topic, but only the first frame of each camera. Of busy
    topics, only one stretch in `every` is read.
    """
    [recording] = read_pieces(path, sources, optional, overview, every)
    for name, track in recording.tracks.items():
        if not len(track.order) and not is_log(path):
            raise InputError(f"{name} in {path} is listed but has no message: the bag is corrupt")
    return recording


def read_pieces(
    path: Path,
    sources: Sequence[Source] | None,
    optional: Sequence[Source] = (),
    overview: bool = False,
    every: int = 1,
    size: float = math.inf,
) -> Iterator[Recording]:
    """`read_recording`, in pieces of about `size` messages. A CSV log is one piece."""
    if is_log(path):
        yield read_csv(path, sources, optional)
        return
    with Bag(path) as bag:
        types = {name: topic.type for name, topic in bag.topics.items()}
        wanted: dict[str, list[str]] = {}
        for source in [*(sources or ()), *(s for s in optional if s.topic in types)]:
            require_readable(path, bag.topics, source)
            wanted.setdefault(source.topic, []).extend(source.fields or [""])
        if sources is None:
            wanted = {name: [] for name, kind in types.items() if kind in DEFAULT_TYPES}
        readers = {
            name: TopicReader(bag, name, wanted.get(name), overview)
            for name in sorted(types if overview else wanted)
        }

        def piece(notes: list[str]) -> Recording:
            taken = {name: reader.take() for name, reader in readers.items()}
            notes = notes + [note for _, note in taken.values() if note]
            return Recording(path, types, {name: t for name, (t, _) in taken.items()}, notes)

        queues, held, ends = {name: r.waiting for name, r in readers.items()}, 0, size
        entries = enumerate(bag.messages(readers))
        if every > 1:
            rare = {name for name, topic in bag.topics.items() if topic.messages < STRETCH}
            entries = (e for e in entries if e[1].topic in rare or not e[0] // STRETCH % every)  # type: ignore[assignment]
        for order, (topic, receive_ns, data) in entries:
            if held > BATCH_BYTES or order >= ends:
                held = 0
                for reader in readers.values():
                    reader.flush()
                if order >= ends:
                    ends += size
                    yield piece([])
            queues[topic] += order, receive_ns, data
            held += len(data) + 64
    yield piece(bag.notes)


def topics_of(path: Path) -> dict[str, Topic]:
    """From a bag's index, without reading a message."""
    with Bag(path) as bag:
        return bag.topics


def is_log(path: Path) -> bool:
    return path.suffix.lower() in csv_log.SUFFIXES and not path.is_dir()


def require_readable(path: Path, topics: dict[str, Topic], source: Source) -> None:
    if source.topic not in topics:
        choices = unknown("topic", source.topic, sorted(topics))
        raise InputError(f"bag {path} has no messages on {source.topic}: {choices}")
    require_same_sort(source, topics[source.topic].type, path)
