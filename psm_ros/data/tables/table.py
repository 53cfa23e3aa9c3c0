"""Reads the logs of one run into named columns on one clock."""

import re
from collections.abc import Iterator
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np

from psm_ros.core.episode import Floats, Integers
from psm_ros.core.errors import InputError
from psm_ros.data.messages.orientation import up_axis
from psm_ros.data.tables.lerobot import read_lerobot
from psm_ros.data.tables.log import Log
from psm_ros.data.tables.runs import ULOG_SUFFIXES, Place, Run, is_csv
from psm_ros.data.tables.times import times_ns, usual_step
from psm_ros.data.tables.ulog import read_ulog

# PlotJuggler writes slashes both in a topic's name and in a field's. These words start a field.
_FIELD = re.compile(
    r"(/.+?)/((?:header|linear|angular|twist|pose|drive|wrench|orientation|angular_velocity"
    r"|linear_acceleration)/[^.]+)"
)
# The last of a quaternion's four columns, and the endings of x, y, z and w.
_QUATERNIONS = {
    r"(.*orientation)[./]w": ("x", "y", "z", "w"),
    r"(.*\bq)\[3\]": ("[1]", "[2]", "[3]", "[0]"),
}


class Column(NamedTuple):
    topic: str  # that its name or its file gives it, or else ""
    field: str
    time_ns: Integers  # shared by the columns of a log
    values: Floats
    unit: str = ""
    flaw: str = ""  # why it cannot be used


class Table(NamedTuple):
    columns: dict[str, Column]  # by name, which in a run of several logs starts with the topic
    left_out: dict[str, str]
    notes: list[str]


def read_table(place: Place, period_s: float = 0.0) -> Table:
    """`period_s` is the spec's. It times rows that have no time, or no unit of time."""
    table = Table({}, {}, [])
    logs = []
    for log in _logs(place, table.notes):
        table.left_out.update({_name(log, name): why for name, why in log.left_out.items()})
        if len(next(iter(log.columns.values()), ())) > 1:
            logs.append(_oldest_first(log))
        elif log.topic:
            table.left_out[log.topic] = "too few messages"
    if not logs:
        raise InputError(f"{place}: too little data: there are no rows of numbers, or only one")
    notes: list[str] = []
    for log, time_ns in zip(logs, times_ns(logs, period_s, notes), strict=True):
        if np.mean(np.diff(time_ns) < -0.25e9) > 0.05 and log.clock:
            fault = f"the rows are not in the order of '{log.clock.name}'"
            if not log.topic:
                raise InputError(f"{log.place}: {fault}; sort them by it")
            table.left_out[log.topic] = fault
            continue
        for name, values in (*log.columns.items(), *_up_axes(log, table.left_out)):
            flaw = log.flaws.get(name) and f"{log.place}: {log.flaws[name]}"
            found = *_topic_and_field(log, name), time_ns, values, log.units.get(name, "")
            table.columns[_name(log, name)] = Column(*found, flaw or "")
    table.notes.extend(f"{place}: {note}" for note in notes)
    return table


def _logs(place: Place, notes: list[str]) -> list[Log]:
    if not isinstance(place, Run) and not is_csv(place):
        ulog = place.suffix.lower() in ULOG_SUFFIXES
        return read_ulog(place, notes) if ulog else [read_lerobot(place)]
    from psm_ros.data.tables.csv_file import read_csv  # pandas is slow to import

    if not isinstance(place, Run):
        return [read_csv(place)]
    notes.append(f"{place} is taken as one run, with a topic in each file.")
    return [read_csv(f)._replace(topic=t) for f, t in zip(place.files, place.topics, strict=True)]


def _oldest_first(log: Log) -> Log:
    if not log.clock or usual_step(log.clock.times) >= 0:
        return log
    columns = {name: values[::-1] for name, values in log.columns.items()}
    return log._replace(clock=log.clock._replace(times=log.clock.times[::-1]), columns=columns)


def _name(log: Log, name: str) -> str:
    return "/".join(_topic_and_field(log, name)) if log.topic and name[0] != "/" else name


def _topic_and_field(log: Log, name: str) -> tuple[str, str]:
    if match := _FIELD.fullmatch(name):
        return match[1], match[2].replace("/", ".")
    topic, _, field = name.rpartition("/")
    if topic.startswith("/"):
        return topic, field
    return log.topic, name.removeprefix("field.") if log.topic else name


def _up_axes(log: Log, left_out: dict[str, str]) -> Iterator[tuple[str, Floats]]:
    """The columns that stand in for each quaternion, as they do in a message."""
    for name in log.columns:
        for pattern, ends in _QUATERNIONS.items():
            parts = [name[: -len(ends[0])] + end for end in ends]
            if (match := re.fullmatch(pattern, name)) and set(parts) <= log.columns.keys():
                q = SimpleNamespace(
                    **{k: log.columns[n] for k, n in zip("xyzw", parts, strict=True)}
                )
                why = "a quaternion, which 'up' stands in for"
                left_out.update({_name(log, part): why for part in parts})
                mark = "/" if name.endswith("/w") else "."
                with np.errstate(all="ignore"):
                    axis = up_axis(q, q.x**2 + q.y**2 + q.z**2 + q.w**2)
                for key, values in axis.items():
                    yield match[1] + f".{key}".replace(".", mark), values
