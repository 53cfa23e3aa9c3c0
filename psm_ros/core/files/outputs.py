"""Decides where an output may go.

A file is replaced only if the user named it as that output, it holds the same type of thing, and
it is not an input.
"""

from collections.abc import Callable, Iterable
from itertools import count
from pathlib import Path
from typing import NamedTuple

from psm_ros.core.errors import InputError
from psm_ros.core.files.atomic import check_writable


class FileType(NamedTuple):
    """A type of file, known by its contents and not by its name."""

    name: str
    holds: Callable[[Path], bool]


def marked(name: str, *marks: bytes) -> FileType:
    """The type of file that has all these marks near its start."""

    def holds(path: Path) -> bool:
        with path.open("rb") as file:
            start = file.read(2048)
        return all(mark in start for mark in marks)

    return FileType(name, holds)


PICTURE = marked("PNG picture", b"\x89PNG\r\n")


class Output(NamedTuple):
    path: Path
    named: bool = True  # by the user, and not by a default

    def destination(self) -> Path:
        """Where to write now. Another program may have taken a default name during the work."""
        return self.path if self.named else free_name(self.path)


def choose_output(
    given: Path | None, default: str, expected: FileType, inputs: Iterable[Path | None] = ()
) -> Output:
    """The path that the user gave, or else the default. Call it before any long work."""
    if given is not None:
        check_replaceable(given, expected, inputs)
        return Output(given)
    path = Path(default)
    check_writable(path)
    if path.exists(follow_symlinks=False):
        raise InputError(
            f"{path} already exists. Name the output: {free_name(path)} keeps it, "
            f"and {path} replaces it"
        )
    return Output(path, named=False)


def check_replaceable(path: Path, expected: FileType, inputs: Iterable[Path | None] = ()) -> None:
    """Refuse a path that cannot be written, or where writing would lose something else."""
    check_writable(path)
    if not path.exists():
        return
    if any(other and other.exists() and path.samefile(other) for other in inputs):
        raise InputError(f"{path} is an input, and would be lost; give the output another name")
    try:
        same_type = path.is_file() and (not path.stat().st_size or expected.holds(path))
    except OSError as error:
        raise InputError(f"cannot tell what {path} holds: {error.strerror}") from error
    if not same_type:
        raise InputError(f"{path} is not a {expected.name}, and would be lost; choose another name")


def free_name(path: Path) -> Path:
    """`path` if nothing is there, or else the first free one of NAME-2, NAME-3 and so on."""
    numbered = (path.with_stem(f"{path.stem}-{n}") if n > 1 else path for n in count(1))
    return next(name for name in numbered if not name.exists(follow_symlinks=False))
