"""Reads a bag or a CSV log into memory. Of a camera's frames only thumbnails are kept."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

from psm_ros.core.errors import InputError, unknown
from psm_ros.core.spec import Source
from psm_ros.data.bags.bag import Bag, Topic
from psm_ros.data.csv.log import SUFFIXES
from psm_ros.data.csv_reader import read_csv
from psm_ros.data.messages.defaults import compressed_topics
from psm_ros.data.messages.readers import DEFAULT_TYPES, require_same_sort
from psm_ros.data.topic_reader import TopicReader
from psm_ros.data.track import Recording

BATCH_BYTES = 2**22  # of messages that wait to be decoded
STRETCH = 4096  # consecutive messages that are kept or skipped together when sampling


def read_recording(
    path: Path,
    sources: Sequence[Source] | None = None,
    optional: Sequence[Source] = (),
    overview: bool = False,
    every: int = 1,
) -> Recording:
    """Read `sources`, and the `optional` ones that are there, or else all of the default types.

    An `overview` has the times of every topic, but only the first frame of each camera. Of busy
    topics, only one stretch in `every` is read. Without `sources`, a raw camera topic with a
    readable compressed twin also keeps only its first frame, since a fit takes the twin.
    """
    [recording] = read_pieces(path, sources, optional, overview, every)
    for name, track in recording.tracks.items():
        if not len(track.order) and not is_csv(path):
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
    if is_csv(path):
        yield read_csv(path, sources, optional)
        return
    with Bag(path) as bag:
        types = {name: topic.type for name, topic in bag.topics.items()}
        wanted = [*(sources or ()), *(source for source in optional if source.topic in types)]
        for source in wanted:
            require_readable(path, bag.topics, source)
        if sources is None:
            wanted = [Source.model_construct(topic=n) for n in types if types[n] in DEFAULT_TYPES]
        readers = {
            name: TopicReader(bag, name, [source for source in wanted if source.topic == name])
            for name in sorted(types if overview else {source.topic for source in wanted})
        }

        def flush() -> None:
            for name in reversed(readers):  # a compressed topic before its raw one
                twins = compressed_topics(name) & readers.keys() if sources is None else ()
                readers[name].flush(overview or any(readers[t].first_frame for t in twins))

        def piece(notes: list[str]) -> Recording:
            flush()
            return Recording(path, types, {n: r.take(notes) for n, r in readers.items()}, notes)

        rare = {name for name, topic in bag.topics.items() if topic.messages < STRETCH}
        queues = {name: reader.waiting for name, reader in readers.items()}
        held_bytes = 0
        piece_end = size
        for order, (topic, receive_ns, data) in enumerate(bag.messages(readers)):
            if every > 1 and order // STRETCH % every and topic not in rare:
                continue
            if held_bytes > BATCH_BYTES:
                held_bytes = 0
                flush()
            if order >= piece_end:
                piece_end += size
                yield piece([])
            queues[topic] += order, receive_ns, data
            held_bytes += len(data) + 64
    yield piece(bag.notes)


def is_csv(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES and not path.is_dir()


def require_readable(path: Path, topics: dict[str, Topic], source: Source) -> None:
    if source.topic not in topics:
        choices = unknown("topic", source.topic, sorted(topics))
        raise InputError(f"bag {path} has no messages on {source.topic}: {choices}")
    require_same_sort(source, topics[source.topic].type, path)
