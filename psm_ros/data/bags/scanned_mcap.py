"""Reads an MCAP file from start to end, without its index.

This is for a file that a killed recorder, a full disk or a power loss left without an end, and for
one that rosbags cannot take: it has no index of messages, or a schema of an unusual encoding.
"""

import struct
from collections import Counter
from collections.abc import Collection, Iterator
from io import BytesIO
from pathlib import Path
from typing import IO

import lz4.frame
import zstandard
from mcap.data_stream import ReadDataStream
from mcap.opcode import Opcode
from mcap.records import Channel, Schema
from rosbags import interfaces
from rosbags.interfaces import Connection, ConnectionExtRosbag2, MessageDefinition

ENCODINGS = ("ros2msg", "ros2idl")  # of the definitions that can be read
MAGIC = b"\x89MCAP0\r\n"
PREFIX = struct.Struct("<BQ")  # of every record: its opcode and length
CHUNK = struct.Struct("<16xQ4xI")  # the size unpacked, and the length of the compression's name
MESSAGE = struct.Struct("<H4xQ8x")  # the channel and the receive time
MAX_RECORD_BYTES = 2**30  # a longer one is taken for damage
BLOCK_BYTES = 2**20


def is_cut(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(len(MAGIC))
        file.seek(max(path.stat().st_size - len(MAGIC), len(MAGIC)))
        return MAGIC.startswith(start) and file.read() != MAGIC


class ScannedMcap:
    """Gives every whole message in the file's order, even from a chunk that is not whole."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._end = _written_length(path)
        self.is_whole = False  # whether the records lead to the end of the data
        schemas = {}
        channels = {}
        counts = Counter[int]()
        first_ns = last_ns = 0
        for opcode, body in self._records():
            if opcode == Opcode.MESSAGE:
                channel_id, last_ns = MESSAGE.unpack_from(body)
                counts[channel_id] += 1
                first_ns = first_ns or last_ns
            elif opcode == Opcode.SCHEMA:
                schema = Schema.read(ReadDataStream(BytesIO(body)))
                schemas[schema.id] = schema
            elif opcode == Opcode.CHANNEL:
                channel = Channel.read(ReadDataStream(BytesIO(body)))
                channels[channel.id] = channel
        self.connections = [
            _connection(channel, schemas[channel.schema_id], counts[channel.id])
            for channel in channels.values()
            if channel.schema_id in schemas
        ]
        self.loss = (
            f"Its first {counts.total()} messages ({(last_ns - first_ns) / 1e9:.1f} s) were read, "
            "and anything after them is lost."
        )

    def messages(self, links: Collection[Connection]) -> Iterator[tuple[Connection, int, bytes]]:
        wanted = {link.id: link for link in links}
        for opcode, body in self._records():
            if opcode == Opcode.MESSAGE:
                channel_id, receive_ns = MESSAGE.unpack_from(body)
                if channel_id in wanted:
                    yield wanted[channel_id], receive_ns, body[MESSAGE.size :]

    def _records(self) -> Iterator[tuple[int, bytes]]:
        with self._path.open("rb") as file:
            file.seek(len(MAGIC))
            for opcode, body, whole in _walk(file, self._end):
                if opcode == Opcode.CHUNK:
                    data = _unpacked(body)
                    yield from ((o, b) for o, b, kept in _walk(BytesIO(data), len(data)) if kept)
                elif opcode == Opcode.DATA_END:
                    self.is_whole = True
                    return
                elif whole:
                    yield opcode, body


def _walk(stream: IO[bytes], end: int) -> Iterator[tuple[int, bytes, bool]]:
    while stream.tell() + PREFIX.size <= end:
        opcode, length = PREFIX.unpack(stream.read(PREFIX.size))
        if not opcode or length > MAX_RECORD_BYTES:
            return
        body = stream.read(min(length, end - stream.tell()))
        yield opcode, body, len(body) == length


def _unpacked(chunk: bytes) -> bytes:
    """As much of a chunk's records as its bytes give."""
    if len(chunk) < CHUNK.size:
        return b""
    size, letters = CHUNK.unpack_from(chunk)
    size = min(size, MAX_RECORD_BYTES)
    compression = chunk[CHUNK.size : CHUNK.size + letters]
    data = chunk[CHUNK.size + letters + 8 :]
    if compression == b"zstd":
        return zstandard.ZstdDecompressor().stream_reader(data).read(size)
    if compression == b"lz4":
        return bytes(lz4.frame.LZ4FrameDecompressor().decompress(data, size))
    return data


def _written_length(path: Path) -> int:
    """The length without the zeros that a file system leaves for data that never reached it."""
    with path.open("rb") as file:
        for start in reversed(range(0, path.stat().st_size, BLOCK_BYTES)):
            file.seek(start)
            if kept := len(file.read(BLOCK_BYTES).rstrip(b"\0")):
                return start + kept
    return 0


def _connection(channel: Channel, schema: Schema, count: int) -> Connection:
    text = schema.data.decode() if schema.encoding in ENCODINGS else ""
    definition = MessageDefinition(interfaces.MessageDefinitionFormat.MSG, text)
    details = ConnectionExtRosbag2(channel.message_encoding, [])
    return Connection(channel.id, channel.topic, schema.name, definition, "", count, details, None)
