"""Decodes one topic's messages in a bag into a track, a batch at a time."""

from array import array
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from psm_ros.core.episode import MAX_CHANNELS, Floats, Integers
from psm_ros.core.errors import InputError
from psm_ros.core.spec import Sensor, Source, Target
from psm_ros.core.thumbnail import Thumbnail
from psm_ros.data.bags.bag import Bag, Decoder
from psm_ros.data.messages import defaults
from psm_ros.data.messages.defaults import CAMERAS, JOINT_TRAJECTORY, LASER_SCAN, STRING, stamp_ns
from psm_ros.data.messages.paths import MAX_FIELDS, require_few
from psm_ros.data.messages.readers import DEFAULT_TYPES, Content, reader
from psm_ros.data.messages.trajectories import Trajectory
from psm_ros.data.poses import pose_paths, with_motion
from psm_ros.data.track import Track

MIN_COLUMN_ROWS = 24  # fewer messages of one length are decoded one by one
ONE_BY_ONE = (*CAMERAS, JOINT_TRAJECTORY, LASER_SCAN)


class TopicReader:
    """A message that cannot be used counts as missing."""

    def __init__(self, bag: Bag, name: str, sources: Sequence[Source], guess: bool) -> None:
        """Reads what `sources` ask of the topic. Without any, it keeps times only.

        With `guess` nobody asked for it, so an unusual type that cannot be read is only a problem.
        """
        self._place = f"{name} in {bag.path}"
        self._kind = bag.topics[name].type
        self._stamp_ns = bag.stamp_reader(name)
        self._optional = guess and self._kind not in DEFAULT_TYPES
        self._fault = ""
        self._decoder: Decoder | None = None
        with self._giving_up():
            self._decoder = bag.decoder(name, self._kind in DEFAULT_TYPES) if sources else None
        sizes = {s.frame_size for s in sources if isinstance(s, Sensor) and s.frame_size}
        if len(sizes) > 1:
            raise InputError(f"{name} cannot be read with more than one frame_size at a time")
        fields = [field for source in sources for field in source.fields or [""]]
        posed = any(isinstance(source, Target) for source in sources) and pose_paths(self._kind)
        self._asked = set(fields) if posed else None
        self._read = reader(self._kind, [*fields, *(posed or ())], *sizes)
        self.first_frame: Thumbnail | None = None  # of a camera
        self._first_message: Any = None
        self._problem = ""
        # Each message's place in the recording, receive time and bytes, end to end. Tuples of them
        # would keep the garbage collector busy.
        self.waiting: list[Any] = []
        self._clear()

    @contextmanager
    def _giving_up(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            if not self._optional:
                raise
            self._fault = str(error.__cause__ if self._decoder is None else error)
            self._decoder = None

    def _clear(self) -> None:
        self._unusable = 0
        self._times = array("q")  # each row's place, receive time and stamp, end to end
        self._items: dict[int, Thumbnail | Trajectory] = {}
        # For each set of field names, the rows that have it and their numbers, in flat arrays.
        self._layouts: dict[tuple[str, ...], tuple[array[int], array[float]]]
        self._layouts = defaultdict(lambda: (array("q"), array("d")))

    def flush(self, first_frame_only: bool) -> None:
        """Decode the messages that wait."""
        if self.waiting:
            with self._giving_up():
                self._decode(first_frame_only)
        if self.waiting:  # for their times
            self._decode(first_frame_only)

    def _decode(self, first_frame_only: bool) -> None:
        orders, receive_ns, rows = (self.waiting[k::3] for k in range(3))
        start = len(self._times) // 3
        stamps = np.zeros(len(rows), np.int64)
        remaining = np.ones(len(rows), bool)
        if self._decoder and self._first_message is None:
            self._first_message = self._decoder(rows[0])
            if self._optional:
                self._content(self._first_message)  # which may have too many numbers
        if self._decoder and self._kind not in ONE_BY_ONE:
            for group in _same_length(rows):
                try:
                    with np.errstate(all="ignore"):
                        message = self._decoder.columns([rows[index] for index in group.tolist()])
                        stamps[group] = stamp_ns(message)
                        columns: Any = self._content(message)
                except (ValueError, TypeError):
                    continue  # the reader must see each, as when only some have an orientation
                if columns:
                    table = np.stack([np.broadcast_to(c, len(group)) for c in columns.values()], 1)
                    places, numbers = self._layouts[tuple(columns)]
                    places.frombytes((start + group).tobytes())
                    numbers.frombytes(table.astype(np.float64).tobytes())
                remaining[group] = False
        for index in np.flatnonzero(remaining).tolist():
            if not self._decoder or (first_frame_only and self.first_frame):
                stamps[index] = self._stamp_ns(rows[index])
                continue
            message = self._decoder(rows[index])
            stamps[index] = stamp_ns(message)
            try:
                self._add(start + index, self._content(message))
            except InputError as error:
                self._problem = self._problem or str(error)
                self._unusable += 1
        self._times.frombytes(np.array([orders, receive_ns, stamps], np.int64).T.tobytes())
        self.waiting.clear()

    def take(self, notes: list[str]) -> Track:
        """The messages flushed since the last call. If some are unusable, it adds to `notes`."""
        order, receive_ns, stamps = np.array(self._times).reshape(-1, 3).T
        count = len(order)
        if 0 < self._unusable < count:
            messages = f"{self._unusable} messages on {self._place}"
            notes.append(f"{messages} count as missing: {self._problem}.")
        track = Track(
            self._kind,
            order,
            receive_ns,
            stamps,
            fields={} if self._fault else self._columns(count) or self._points(),
            frames=defaults.frames(self._first_message),
            items=[self._items.get(row) for row in range(count)] if self._items else (),
            problem=self._fault or (self._problem if self._unusable == count else ""),
            first_message=None if self._kind in CAMERAS else self._first_message,
        )
        self._clear()
        return track if self._asked is None else with_motion(track, self._asked)

    def _add(self, row: int, content: Content) -> None:
        if not isinstance(content, dict):
            self._items[row] = content
        elif content:
            rows, numbers = self._layouts[tuple(content)]
            rows.append(row)
            numbers.extend(content.values())

    def _columns(self, count: int) -> dict[str, Floats]:
        by_first_row = sorted(self._layouts, key=lambda layout: np.min(self._layouts[layout][0]))
        names = dict.fromkeys(name for layout in by_first_row for name in layout)
        absent = 0.0 if self._kind == STRING else np.nan
        most = MAX_CHANNELS + 1 if self._kind == STRING else MAX_FIELDS
        fields = {name: np.full(count, absent) for name in list(names)[:most]}
        for layout, (rows, numbers) in self._layouts.items():
            table = np.asarray(numbers).reshape(len(rows), -1)
            for name, column in zip(layout, table.T, strict=True):
                if name in fields:
                    fields[name][np.asarray(rows)] = np.where(np.isfinite(column), column, np.nan)
        return fields

    def _points(self) -> dict[str, Floats]:
        points = defaultdict[str, list[float]](list)
        for item in self._items.values():
            for name, column in item.columns.items() if isinstance(item, Trajectory) else ():
                points[name] += column
        return {name: np.array(column) for name, column in points.items()}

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
