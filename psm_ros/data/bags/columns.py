"""Decodes many messages at once, where they differ only in their numbers."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from rosbags.interfaces import Nodetype
from rosbags.typesys.store import Typestore

from psm_ros.data.bags.column import Column

MOST_COLUMNS = 2048
_ALIASES = {"byte": "uint8", "char": "uint8", "octet": "uint8"}


def decode_columns(rows: list[bytes], first: Any, types: Typestore, ros1: bool) -> Any:
    """A message like the decoded `first`, with a column in place of each number.

    Raises ValueError unless all have its texts and the lengths of its arrays.
    """
    table = np.frombuffer(b"".join(rows), np.uint8).reshape(len(rows), len(rows[0]))
    if not ros1 and (table[:, 1] != 1).any():
        raise ValueError("not little-endian CDR")
    walk = _Walk(table if ros1 else table[:, 4:], types, ros1)
    message = walk.value((Nodetype.NAME, first.__msgtype__), first)
    if not 0 <= table.shape[1] - 4 * (not ros1) - walk.offset < 4:
        raise ValueError("the layout does not fill the message")
    return message


class _Walk:
    """CDR aligns each number to its size. ROS 1 does not, nor does it end a text with a zero."""

    def __init__(self, table: NDArray[np.uint8], types: Typestore, ros1: bool) -> None:
        self._table, self._types, self._cdr = table, types, not ros1
        self.offset = self._columns = 0

    def value(self, node: Any, sample: Any) -> Any:
        form, detail = node
        if form == Nodetype.NAME:
            fields = self._types.fielddefs[detail][1]
            return type(sample)(*(self.value(part, getattr(sample, n)) for n, part in fields))
        if form != Nodetype.BASE:
            if form == Nodetype.SEQUENCE:
                self._shared(4, 4)
            entries = [self.value(detail[0], entry) for entry in sample]
            return entries if isinstance(sample, list) else np.fromiter(entries, object)
        if detail[0] == "string":
            self._shared(4, 4)
            self._shared(len(sample.encode()) + self._cdr, 1)
            return sample
        if (columns := self._columns + 1) > MOST_COLUMNS:
            raise ValueError("too many numbers")
        self._columns, dtype = columns, np.dtype(_ALIASES.get(detail[0], detail[0]))
        found = self._take(dtype.itemsize, dtype.itemsize).view(dtype.newbyteorder("<"))[:, 0]
        narrow = dtype.kind != "f" and dtype.itemsize < 8
        return found.astype(np.int64 if narrow else np.float64).view(Column)

    def _shared(self, size: int, alignment: int) -> None:
        if ((found := self._take(size, alignment)) != found[0]).any():
            raise ValueError("the messages differ in their layout")

    def _take(self, size: int, alignment: int) -> NDArray[np.uint8]:
        start = self.offset + -self.offset % alignment * self._cdr
        self.offset = start + size
        return self._table[:, start : self.offset]
