"""Reads a bag or a log into memory. Of a camera's frames only thumbnails are kept."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

from psm_ros.core.errors import InputError, unknown
from psm_ros.core.spec import Source
from psm_ros.data.bags.bag import Bag, Topic
from psm_ros.data.messages.defaults import compressed_topics
from psm_ros.data.messages.readers import require_same_sort, worth_reading
from psm_ros.data.table_reader import read_log
from psm_ros.data.tables.runs import Place, is_table
from psm_ros.data.topic_reader import TopicReader
from psm_ros.data.track import Recording, Track

BATCH_BYTES = 2**22  # of messages that wait to be decoded
STRETCH = 4096  # consecutive messages that are kept or skipped together when sampling


def read_recording(
    path: Place,
    sources: Sequence[Source] | None = None,
    optional: Sequence[Source] = (),
    overview: bool = False,
    every: int = 1,
    period_s: float = 0.0,
) -> Recording:
    """Read `sources`, and the `optional` ones that are there, or else all that may be of use.

    An `overview` has the times of every topic, but only the first frame of each camera. Of busy
    topics, only one stretch in `every` is read. Without `sources`, a raw camera topic with a
    readable compressed twin also keeps only its first frame, since a fit takes the twin.
    `period_s` is the spec's, for a log whose times are not stated in full.
    """
    [recording] = read_pieces(path, sources, optional, overview, every, period_s)
    for name, track in recording.tracks.items():
        if not len(track.order) and not is_table(path):
            raise InputError(f"{name} in {path} is listed but has no message: the bag is corrupt")
    return recording


def read_pieces(
    path: Place,
    sources: Sequence[Source] | None,
    optional: Sequence[Source] = (),
    overview: bool = False,
    every: int = 1,
    period_s: float = 0.0,
    size: float = math.inf,
) -> Iterator[Recording]:
    """`read_recording`, in pieces of about `size` messages."""
    if not isinstance(path, Path) or is_table(path):
        yield from _in_pieces(read_log(path, sources, optional, period_s), size)
        return
    with Bag(path) as bag:
        types = {name: topic.type for name, topic in bag.topics.items()}
        wanted = [*(sources or ()), *(source for source in optional if source.topic in types)]
        for source in wanted:
            require_readable(path, bag.topics, source)
        if sources is None:
            wanted = [Source.model_construct(topic=name) for name in worth_reading(types)]
        readers = {
            name: TopicReader(bag, name, [s for s in wanted if s.topic == name], sources is None)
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


def _in_pieces(recording: Recording, size: float) -> Iterator[Recording]:
    total = sum(len(track.order) for track in recording.tracks.values())
    if total <= size:
        yield recording
        return
    for start in range(0, total, int(size)):
        tracks = {}
        for name, track in recording.tracks.items():
            rows = slice(*track.order.searchsorted([start, start + int(size)]))
            fields = {field: values[rows] for field, values in track.fields.items()}
            times = track.order[rows], track.receive_ns[rows], track.stamp_ns[rows]
            tracks[name] = Track(track.type, *times, fields)
        yield recording._replace(tracks=tracks, notes=[] if start else recording.notes)


def require_readable(path: Place, topics: dict[str, Topic], source: Source) -> None:
    if source.topic not in topics:
        choices = unknown("topic", source.topic, sorted(topics))
        raise InputError(f"bag {path} has no messages on {source.topic}: {choices}")
    require_same_sort(source, topics[source.topic].type, path)
