"""Decodes messages of the same byte layout at once, as one array for each field.

On large bags this takes reading to under half the time of decoding each message with rosbags.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rosbags.interfaces import Nodetype
from rosbags.typesys.store import Typestore

from psm_ros.data.messages.paths import Column

MAX_COLUMNS = 2048
_ALIASES = {"byte": "uint8", "char": "uint8", "octet": "uint8"}


def decode_columns(rows: list[bytes], first: Any, types: Typestore, ros1: bool) -> Any:
    """A message like the decoded `first`, with a column in place of each number.

    Raises ValueError unless all the messages have the same strings and array lengths.
    """
    table = np.frombuffer(b"".join(rows), np.uint8).reshape(len(rows), len(rows[0]))
    if not ros1 and (table[:, 1] != 1).any():
        raise ValueError("not little-endian CDR")
    parser = _Parser(table if ros1 else table[:, 4:], types, cdr=not ros1)
    message = parser.value((Nodetype.NAME, first.__msgtype__), first)
    if not 0 <= parser.table.shape[1] - parser.offset < 4:
        raise ValueError("the layout does not fill the message")
    return message


@dataclass
class _Parser:
    table: NDArray[np.uint8]  # a row of bytes for each message
    types: Typestore
    cdr: bool  # unlike ROS 1, CDR aligns each number to its size and ends a string with a zero
    offset: int = 0
    columns: int = 0

    def value(self, node: Any, sample: Any) -> Any:
        form, detail = node
        if form == Nodetype.NAME:
            fields = self.types.fielddefs[detail][1]
            return type(sample)(*(self.value(part, getattr(sample, n)) for n, part in fields))
        if form != Nodetype.BASE:
            if form == Nodetype.SEQUENCE:
                self._skip_constant(4, 4)
            entries = [self.value(detail[0], entry) for entry in sample]
            return entries if isinstance(sample, list) else np.fromiter(entries, object)
        if detail[0] == "string":
            self._skip_constant(4, 4)
            self._skip_constant(len(sample.encode()) + (1 if self.cdr else 0), 1)
            return sample
        self.columns += 1
        if self.columns > MAX_COLUMNS:
            raise ValueError("too many numbers")
        dtype = np.dtype(_ALIASES.get(detail[0], detail[0]))
        found = self._take(dtype.itemsize, dtype.itemsize).view(dtype.newbyteorder("<"))[:, 0]
        narrow = dtype.kind != "f" and dtype.itemsize < 8
        return found.astype(np.int64 if narrow else np.float64).view(Column)

    def _skip_constant(self, size: int, alignment: int) -> None:
        found = self._take(size, alignment)
        if (found != found[0]).any():
            raise ValueError("the messages differ in their layout")

    def _take(self, size: int, alignment: int) -> NDArray[np.uint8]:
        start = self.offset + (-self.offset % alignment if self.cdr else 0)
        self.offset = start + size
        return self.table[:, start : self.offset]
