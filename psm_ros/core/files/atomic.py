"""Outputs that appear whole or not at all."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from psm_ros.core.errors import InputError

_scratch_folders: set[str] = set()


def check_writable(path: Path) -> None:
    """Refuse an output path that could not be written, before any long work."""
    if path.is_dir():
        raise InputError(f"cannot write {path}: it is a folder")
    if not path.parent.is_dir():
        raise InputError(f"cannot write {path}: the folder {path.parent} does not exist")
    if not os.access(path.parent, os.W_OK):
        raise InputError(f"cannot write {path}: no permission to write in {path.parent}")


@contextmanager
def staged(path: Path) -> Iterator[Path]:
    """Yield a scratch path of the same name, and move it to `path` if the block succeeds."""
    check_writable(path)
    target = path.resolve()
    try:
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".psm-") as folder:
            _scratch_folders.add(folder)
            scratch = Path(folder, target.name)
            yield scratch
            scratch.replace(target)
        _scratch_folders.discard(folder)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from error


def remove_scratch() -> None:
    """Delete unfinished outputs, in a process that is about to end without unwinding."""
    for folder in list(_scratch_folders):
        shutil.rmtree(folder, ignore_errors=True)


def write_atomically(path: Path, content: bytes) -> None:
    with staged(path) as scratch, scratch.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
