"""Turns one topic's messages in a bag into a track, a batch at a time."""

from collections.abc import Collection
from typing import Any

import numpy as np

from psm_ros.core.episode import Integers
from psm_ros.core.errors import InputError
from psm_ros.core.thumbnail import Thumbnail
from psm_ros.data.bags.bag import Bag
from psm_ros.data.messages.defaults import CAMERAS, JOINT_TRAJECTORY, LASER_SCAN, frame_id, stamp_ns
from psm_ros.data.messages.paths import MAX_FIELDS, read_paths
from psm_ros.data.messages.readers import DEFAULT_TYPES, Content, reader
from psm_ros.data.track import Track, TrackBuilder

LEAST_ALIKE = 24  # messages of one length, from which on they are decoded as columns
ONE_BY_ONE = (*CAMERAS, JOINT_TRAJECTORY, LASER_SCAN)


class TopicReader:
    """Without `fields` it keeps times only. A message that cannot be used counts as missing."""

    def __init__(self, bag: Bag, name: str, fields: Collection[str] | None, overview: bool) -> None:
        self.place, self._kind = f"{name} in {bag.path}", bag.topics[name].type
        self._builder, self._stamp = TrackBuilder(self._kind), bag.stamp_reader(name)
        self._decode: Any = fields is not None and bag.decoder(name, self._kind in DEFAULT_TYPES)
        self._read: Any = fields is not None and reader(self._kind, fields)
        self._overview = overview
        self._first: Thumbnail | None = None
        self._frame_id, self._problem, self._unusable = "", "", 0
        self._offered: list[str] | None = None
        # Each message's place in the recording, receive time and bytes, end to end. Tuples of them
        # would keep the garbage collector busy.
        self.waiting: list[Any] = []

    def flush(self) -> None:
        if not self.waiting:
            return
        orders, receive_ns, rows = (self.waiting[k::3] for k in range(3))
        stamps, sizes = np.zeros(len(rows), np.int64), np.array(list(map(len, rows)))
        left, start = np.ones(len(rows), bool), self._builder.rows
        lengths, counts = np.unique(sizes, return_counts=True)
        if self._decode and self._offered is None:
            self._describe(self._decode(rows[0]))
        for length in lengths[counts >= LEAST_ALIKE] if self._decode else ():
            [chosen] = np.nonzero(sizes == length)
            if found := self._kind not in ONE_BY_ONE and self._together(rows, chosen):
                stamps[chosen], left[chosen] = found[0], False
                self._builder.fill_many(start + chosen, found[1])
        for index in np.flatnonzero(left).tolist():
            stamps[index] = self._alone(start + index, rows[index])
        self._builder.add_times(orders, receive_ns, stamps)
        self.waiting.clear()

    def take(self) -> tuple[Track, str]:
        """The messages since the last call, and a note on those that are unusable."""
        self.flush()
        builder, self._builder = self._builder, TrackBuilder(self._kind)
        unusable, self._unusable = self._unusable, 0
        note = f"{unusable} messages on {self.place} count as missing: {self._problem}."
        problem = self._problem if unusable == builder.rows else ""
        track = builder.track()._replace(
            frame_id=self._frame_id, problem=problem, offered=self._offered or []
        )
        return track, note if 0 < unusable < builder.rows else ""

    def _together(self, rows: list[bytes], chosen: Integers) -> tuple[Any, Any] | None:
        """None where the reader must see each message, as when only some have an orientation."""
        try:
            with np.errstate(all="ignore"):
                message = self._decode.columns([rows[index] for index in chosen.tolist()])
                return stamp_ns(message), self._checked(self._read(message))
        except (ValueError, TypeError):
            return None

    def _alone(self, row: int, data: bytes) -> int:
        if not self._decode or (self._overview and self._first):
            return self._stamp(data)
        decoded = self._decode(data)
        try:
            self._builder.fill(row, self._checked(self._read(decoded)))
        except InputError as error:
            self._problem, self._unusable = self._problem or str(error), self._unusable + 1
        return stamp_ns(decoded)

    def _checked(self, content: Content) -> Content:
        if isinstance(content, Thumbnail):
            self._first = self._first or content
            content.require_like(self._first.is_depth, self._first.aspect)
        elif isinstance(content, dict) and len(content) > MAX_FIELDS:
            raise InputError(f"it has more than {MAX_FIELDS} numbers")
        return content

    def _describe(self, first: Any) -> None:
        """Its paths are kept to suggest in place of a misspelt one."""
        self._frame_id = frame_id(first)
        try:
            self._offered = [] if self._kind in CAMERAS else list(read_paths(first, [""]))
        except InputError:
            self._offered = []
