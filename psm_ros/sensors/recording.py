"""Reads a bag or a CSV log into memory. Of a camera's frames only thumbnails are kept."""

from collections.abc import Collection, Sequence
from pathlib import Path

from psm_ros.core.errors import InputError, unknown
from psm_ros.core.spec import Source
from psm_ros.core.thumbnail import Thumbnail
from psm_ros.sensors.csv_recording import read_csv
from psm_ros.sensors.messages import CAMERAS, frame_id, stamp_ns
from psm_ros.sensors.paths import MAX_FIELDS, read_paths
from psm_ros.sensors.readers import DEFAULT_TYPES, Content, reader, require_same_sort
from psm_ros.sensors.track import Recording, Track, TrackBuilder
from psm_ros.storage import csv_log
from psm_ros.storage.bag import Bag, Message


def read_recording(
    path: Path,
    sources: Sequence[Source] | None = None,
    optional: Sequence[Source] = (),
    overview: bool = False,
) -> Recording:
    """Read `sources`, and the `optional` ones that are there, or else all of the default types.

    An `overview` has the times of every topic, but only the first frame of each camera.
    """
    if _is_log(path):
        return read_csv(path, sources, optional)
    with Bag(path) as bag:
        types = {name: topic.type for name, topic in bag.topics.items()}
        wanted: dict[str, list[str]] = {}
        for source in [*(sources or ()), *(s for s in optional if s.topic in types)]:
            require_readable(bag, source)
            wanted.setdefault(source.topic, []).extend(source.fields or [""])
        if sources is None:
            wanted = {name: [] for name, kind in types.items() if kind in DEFAULT_TYPES}
        topics = {
            name: _Topic(bag, name, wanted.get(name), overview)
            for name in sorted(types if overview else wanted)
        }
        for order, message in enumerate(bag.messages(topics)):
            topics[message.topic].add(order, message)
    notes = bag.notes + [topic.note for topic in topics.values() if topic.note]
    return Recording(path, types, {name: topic.track() for name, topic in topics.items()}, notes)


def bag_types(path: Path) -> dict[str, str]:
    """Each topic's, without reading a message. A CSV log has none."""
    if _is_log(path):
        return {}
    with Bag(path) as bag:
        return {name: topic.type for name, topic in bag.topics.items()}


def _is_log(path: Path) -> bool:
    return path.suffix.lower() in csv_log.SUFFIXES and not path.is_dir()


def require_readable(bag: Bag, source: Source) -> None:
    if source.topic not in bag.topics:
        choices = unknown("topic", source.topic, sorted(bag.topics))
        raise InputError(f"bag {bag.path} has no messages on {source.topic}: {choices}")
    require_same_sort(source, bag.topics[source.topic].type, bag.path)


class _Topic:
    """Without `fields` it keeps times only. A message that cannot be used counts as missing."""

    def __init__(self, bag: Bag, name: str, fields: Collection[str] | None, overview: bool) -> None:
        self._place, kind = f"{name} in {bag.path}", bag.topics[name].type
        self._builder, self._stamp = TrackBuilder(kind), bag.stamp_reader(name)
        self._decode = None if fields is None else bag.decoder(name, kind in DEFAULT_TYPES)
        self._read = None if fields is None else reader(kind, fields)
        self._overview, self._camera = overview, kind in CAMERAS
        self._first: Thumbnail | None = None
        self._frame_id, self._problem, self._unusable = "", "", 0
        self._sample: object = None

    def add(self, order: int, message: Message) -> None:
        if not (self._decode and self._read) or (self._overview and self._first):
            self._builder.add(order, message.receive_ns, self._stamp(message.data), {})
            return
        decoded = self._decode(message.data)
        if not self._builder.rows:
            self._frame_id, self._sample = frame_id(decoded), None if self._camera else decoded
        try:
            content = self._checked(self._read(decoded))
        except InputError as error:
            content, self._problem = {}, self._problem or str(error)
            self._unusable += 1
        self._builder.add(order, message.receive_ns, stamp_ns(decoded), content)

    @property
    def note(self) -> str:
        if not 0 < self._unusable < self._builder.rows:
            return ""
        return f"{self._unusable} messages on {self._place} count as missing: {self._problem}."

    def track(self) -> Track:
        if not self._builder.rows:
            raise InputError(f"{self._place} is listed but has no message: the bag is corrupt")
        problem = self._problem if self._unusable == self._builder.rows else ""
        return self._builder.track()._replace(
            frame_id=self._frame_id, problem=problem, offered=self._offered()
        )

    def _checked(self, content: Content) -> Content:
        if isinstance(content, Thumbnail):
            self._first = self._first or content
            content.require_like(self._first.is_depth, self._first.aspect)
        elif isinstance(content, dict) and len(content) > MAX_FIELDS:
            raise InputError(f"it has more than {MAX_FIELDS} numbers")
        return content

    def _offered(self) -> list[str]:
        """The first message's paths, to suggest in place of a misspelt one."""
        try:
            return list(read_paths(self._sample, [""]))
        except InputError:
            return []
