"""Writes a bag that appears whole or not at all."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from rosbags.typesys.store import Typestore

from psm_ros.core.errors import InputError
from psm_ros.core.files.atomic import staged
from psm_ros.data.bags.mcap_folder import Kind, McapFolder
from psm_ros.data.messages.defaults import make_header

Write = Callable[[str, int, Any], None]
"""Takes a topic, a receive time in nanoseconds and a rosbags message."""


@contextmanager
def bag_writer(path: Path, types: Typestore) -> Iterator[Write]:
    """The bag appears when the block ends without an error, and never replaces anything."""
    if path.exists(follow_symlinks=False):
        raise InputError(f"{path} already exists; choose another name or remove it")
    with staged(path) as scratch:
        bag = McapFolder(scratch)
        kind_of = cache(lambda name: Kind.of(name, types))

        def write(topic: str, receive_ns: int, message: Any) -> None:
            name = message.__msgtype__
            bag.write(topic, kind_of(name), receive_ns, bytes(types.serialize_cdr(message, name)))

        try:
            yield write
            bag.close()
        finally:
            bag.abandon()


def header(types: Typestore, stamp_ns: int, frame_id: str = "") -> Any:
    return make_header(types.types.__getitem__, stamp_ns, frame_id)
