"""A recording's times and numbers in memory, read once for both the spec and the frames."""

from array import array
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from psm_ros.core.episode import MAX_CHANNELS, Floats, Integers
from psm_ros.core.thumbnail import Thumbnail
from psm_ros.data.messages.defaults import STRING
from psm_ros.data.messages.paths import MAX_FIELDS
from psm_ros.data.messages.readers import Content
from psm_ros.data.messages.trajectories import Trajectory


class Track(NamedTuple):
    """One topic, with a row for each message. A topic that was not decoded has times only."""

    type: str
    order: Integers  # the message's place among all those read from the recording
    receive_ns: Integers
    stamp_ns: Integers  # 0 where there is none
    fields: dict[str, Floats]  # NaN where the message lacks the field; a trajectory's by point
    frame_id: str = ""
    items: Sequence[Any] = ()  # by row, a trajectory, or a thumbnail or None
    problem: str = ""  # why it could not be decoded
    first_message: Any = None  # its paths are suggested in place of a misspelt one


class Recording(NamedTuple):
    path: Path
    types: dict[str, str]  # of all topics, read or not
    tracks: dict[str, Track]
    notes: list[str]  # on what is damaged or missing


class TrackBuilder:
    """Packs messages with the same fields into one flat array, which keeps memory small."""

    def __init__(self, kind: str) -> None:
        self._kind = kind
        self.times = array("q")  # each row's order, receive time and stamp, end to end
        # For each set of field names, the rows that have it and their numbers.
        self._layouts: dict[tuple[str, ...], tuple[array[int], array[float]]]
        self._layouts = defaultdict(lambda: (array("q"), array("d")))
        self._items: dict[int, Thumbnail | Trajectory] = {}

    def fill(self, row: int, content: Content) -> None:
        if isinstance(content, Thumbnail | Trajectory):
            self._items[row] = content
        elif content:
            rows, numbers = self._layouts[tuple(content)]
            rows.append(row)
            numbers.extend(content.values())

    def fill_many(self, chosen: Integers, columns: dict[str, Any]) -> None:
        if columns:
            rows, numbers = self._layouts[tuple(columns)]
            table = np.stack([np.broadcast_to(c, len(chosen)) for c in columns.values()], 1)
            rows.frombytes(chosen.tobytes())
            numbers.frombytes(table.astype(np.float64).tobytes())

    def track(self) -> Track:
        order, receive_ns, stamps = np.array(self.times).reshape(-1, 3).T
        by_first_row = sorted(self._layouts, key=lambda layout: np.min(self._layouts[layout][0]))
        names = dict.fromkeys(name for layout in by_first_row for name in layout)
        absent = 0.0 if self._kind == STRING else np.nan
        most = MAX_CHANNELS + 1 if self._kind == STRING else MAX_FIELDS
        fields = {name: np.full(len(order), absent) for name in list(names)[:most]}
        for layout, (rows, numbers) in self._layouts.items():
            table = np.asarray(numbers).reshape(len(rows), -1)
            for name, column in zip(layout, table.T, strict=True):
                if name in fields:
                    fields[name][np.asarray(rows)] = np.where(np.isfinite(column), column, np.nan)
        items = [self._items.get(row) for row in range(len(order))] if self._items else ()
        return Track(self._kind, order, receive_ns, stamps, fields or self._points(), items=items)

    def _points(self) -> dict[str, Floats]:
        points: dict[str, list[float]] = {}
        for item in self._items.values():
            for name, column in item.columns.items() if isinstance(item, Trajectory) else ():
                points.setdefault(name, []).extend(column)
        return {name: np.array(column) for name, column in points.items()}
