"""Reads the numbers at a dotted path in any message, and matches typed paths to their names.

A path may end at a number or at a whole part. `*` stands for every entry of an array. Entries are
named by a list of names beside or above them, as in JointState, and otherwise by their index.
"""

import re
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from psm_ros.core.errors import InputError
from psm_ros.data.messages.orientation import Values, is_quaternion, orientation, up

MAX_FIELDS = 1024  # in one topic
_LABELS = ("interface_names", "joint_names", "names", "name")
_BOOKKEEPING = re.compile(r"header|layout|(time)?_?stamp\w*|\w*covariance")


class Column(np.ndarray[Any, Any]):
    """One field of many messages, which a reader written for one message takes for a number."""

    def __bool__(self) -> bool:
        """A condition must come out the same for all the messages."""
        count = np.count_nonzero(self)
        if 0 < count < self.size:
            raise ValueError("the messages differ")
        return bool(count)


def require_few(values: Values, advice: str = "") -> None:
    if len(values) > MAX_FIELDS:
        raise InputError(f"it has more than {MAX_FIELDS} numbers{advice}")


def dotted(path: str) -> str:
    """`a[0].b` is `a.0.b`."""
    return re.sub(r"\[(\d+|\*)\]", r".\1", path.strip())


def matching(path: str, names: Collection[str]) -> list[str]:
    """The names that a typed path stands for."""
    for exact in (path, dotted(path)):
        if exact in names:
            return [exact]
    pattern = re.compile(re.escape(dotted(path)).replace(r"\*", "[^.]+") + r"(\..+)?")
    return [name for name in names if pattern.fullmatch(name)]


def read_paths(message: Any, paths: Sequence[str]) -> Values:
    """The numbers found at these paths. The empty path takes all but stamps and covariances."""
    found: Values = {}
    for path in paths:
        _walk(message, "", path, (), found)
    return found


def _walk(node: Any, name: str, rest: str, labels: Sequence[str], found: Values) -> None:
    if isinstance(node, bytes) and len(node) == 1:  # rclpy's form of a byte
        node = node[0]
    if isinstance(node, int | float | Column):
        if not rest:
            found[name[1:]] = node * 1.0  # type: ignore[assignment]
            require_few(found, "; list fewer as 'fields'")
    elif is_quaternion(node):
        whole = rest in ("", "*")
        for key, value in (up(node) if whole else orientation(node)).items():
            if whole or rest in (key, key.partition(".")[0]):
                found[f"{name}.{key}"[1:]] = value
    elif members := _members(node):
        labels = _labels(node) or labels
        first, _, rest = rest.partition(".")
        for key in members if first in ("", "*") else (first,):
            wanted = key in members if key == first else not _BOOKKEEPING.fullmatch(key)
            if wanted and not _is_absent(node, key):
                _walk(getattr(node, key), f"{name}.{key}", rest, labels, found)
    elif hasattr(node, "__len__") and not isinstance(node, str):
        for index, key, tail in _entries(len(node), rest, labels):
            entry = node[index]
            entry = entry.item() if isinstance(entry, np.generic) else entry
            _walk(entry, f"{name}.{key}", tail, (), found)


def _is_absent(node: Any, key: str) -> bool:
    """By ROS's convention, a covariance that starts with -1 marks its quantity as absent."""
    covariance: Any = getattr(node, f"{key}_covariance", None)
    return hasattr(covariance, "__len__") and list(covariance[:1]) == [-1]


def _entries(count: int, rest: str, labels: Sequence[str]) -> list[tuple[int, str, str]]:
    """The index, the name and the rest of the path, for each entry that `rest` selects."""
    first, _, tail = rest.partition(".")
    labels = labels if len(labels) == count else ()
    if first in ("", "*"):
        shown = range(min(count, MAX_FIELDS + 1))
        return [(index, labels[index] if labels else str(index), tail) for index in shown]
    for index, label in enumerate(labels):
        if f"{rest}.".startswith(f"{label}."):
            return [(index, label, rest[len(label) + 1 :])]
    numbered = first.isdecimal() and len(first) < 10 and int(first) < count
    return [(int(first), first, tail)] if numbered else []


def _members(node: Any) -> Collection[str]:
    """The field names of an rclpy or a rosbags message, without constants."""
    if hasattr(node, "_fields_and_field_types"):
        return node._fields_and_field_types.keys()
    return getattr(node, "__match_args__", ()) and [
        name for name in node.__match_args__ if not hasattr(type(node), name)
    ]


def _labels(node: Any) -> Sequence[str]:
    """The message's list of names for the entries of its arrays, if it has one."""
    for key in _LABELS:
        names = getattr(node, key, None)
        if isinstance(names, list) and names and isinstance(names[0], str):
            return names
    return ()
