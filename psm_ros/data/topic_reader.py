"""Decodes one topic's messages in a bag into a track, a batch at a time."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from psm_ros.core.episode import Integers
from psm_ros.core.errors import InputError
from psm_ros.core.spec import Sensor, Source
from psm_ros.core.thumbnail import Thumbnail
from psm_ros.data.bags.bag import Bag
from psm_ros.data.messages.defaults import CAMERAS, JOINT_TRAJECTORY, LASER_SCAN, frame_id, stamp_ns
from psm_ros.data.messages.paths import require_few
from psm_ros.data.messages.readers import DEFAULT_TYPES, Content, reader
from psm_ros.data.track import Track, TrackBuilder

MIN_COLUMN_ROWS = 24  # fewer messages of one length are decoded one by one
ONE_BY_ONE = (*CAMERAS, JOINT_TRAJECTORY, LASER_SCAN)


class TopicReader:
    """A message that cannot be used counts as missing."""

    def __init__(self, bag: Bag, name: str, sources: Sequence[Source]) -> None:
        """Reads what `sources` ask of the topic. Without any, it keeps times only."""
        self._place = f"{name} in {bag.path}"
        self._kind = bag.topics[name].type
        self._builder = TrackBuilder(self._kind)
        self._stamp_ns = bag.stamp_reader(name)
        self._decoder = bag.decoder(name, self._kind in DEFAULT_TYPES) if sources else None
        sizes = {s.frame_size for s in sources if isinstance(s, Sensor) and s.frame_size}
        if len(sizes) > 1:
            raise InputError(f"{name} cannot be read with more than one frame_size at a time")
        fields = [field for source in sources for field in source.fields or [""]]
        self._read = reader(self._kind, fields, *sizes)
        self.first_frame: Thumbnail | None = None  # of a camera
        self._first_message: Any = None
        self._problem = ""
        self._unusable = 0
        # Each message's place in the recording, receive time and bytes, end to end. Tuples of them
        # would keep the garbage collector busy.
        self.waiting: list[Any] = []

    def flush(self, first_frame_only: bool) -> None:
        """Decode the messages that wait."""
        if not self.waiting:
            return
        orders, receive_ns, rows = (self.waiting[k::3] for k in range(3))
        start = len(self._builder.times) // 3
        stamps = np.zeros(len(rows), np.int64)
        remaining = np.ones(len(rows), bool)
        if self._decoder and self._first_message is None:
            self._first_message = self._decoder(rows[0])
        if self._decoder and self._kind not in ONE_BY_ONE:
            for group in _same_length(rows):
                try:
                    with np.errstate(all="ignore"):
                        message = self._decoder.columns([rows[index] for index in group.tolist()])
                        stamps[group] = stamp_ns(message)
                        columns: Any = self._content(message)
                except (ValueError, TypeError):
                    continue  # the reader must see each, as when only some have an orientation
                self._builder.fill_many(start + group, columns)
                remaining[group] = False
        for index in np.flatnonzero(remaining).tolist():
            if not self._decoder or (first_frame_only and self.first_frame):
                stamps[index] = self._stamp_ns(rows[index])
                continue
            message = self._decoder(rows[index])
            stamps[index] = stamp_ns(message)
            try:
                self._builder.fill(start + index, self._content(message))
            except InputError as error:
                self._problem = self._problem or str(error)
                self._unusable += 1
        self._builder.times.frombytes(np.array([orders, receive_ns, stamps], np.int64).T.tobytes())
        self.waiting.clear()

    def take(self, notes: list[str]) -> Track:
        """The messages flushed since the last call. If some are unusable, it adds to `notes`."""
        track = self._builder.track()
        if 0 < self._unusable < len(track.order):
            count = f"{self._unusable} messages on {self._place}"
            notes.append(f"{count} count as missing: {self._problem}.")
        track = track._replace(
            frame_id=frame_id(self._first_message),
            problem=self._problem if self._unusable == len(track.order) else "",
            first_message=None if self._kind in CAMERAS else self._first_message,
        )
        self._builder = TrackBuilder(self._kind)
        self._unusable = 0
        return track

    def _content(self, message: Any) -> Content:
        content = self._read(message)
        if isinstance(content, Thumbnail):
            self.first_frame = self.first_frame or content
            content.require_like(self.first_frame.is_depth, self.first_frame.aspect)
        elif isinstance(content, dict):
            require_few(content)
        return content


def _same_length(rows: list[bytes]) -> list[Integers]:
    """The indices of each large enough group of messages with the same length."""
    sizes = np.array(list(map(len, rows)))
    lengths, counts = np.unique(sizes, return_counts=True)
    return [np.flatnonzero(sizes == length) for length in lengths[counts >= MIN_COLUMN_ROWS]]
