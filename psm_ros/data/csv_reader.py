"""Presents the columns of a CSV log as topics."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from psm_ros.core.episode import Integers
from psm_ros.core.errors import InputError, unknown
from psm_ros.core.spec import Command, Source
from psm_ros.data.csv.log import Log, read_log
from psm_ros.data.messages.defaults import COMMAND_WORDS
from psm_ros.data.messages.readers import CSV, require_same_sort
from psm_ros.data.track import Recording, Track

READINGS = "/readings"
COMMANDS = "/commands"
_INPUT = re.compile(r"^u(?![a-z])|(?<![a-z])(actions?|inputs?|controls?|ctrl)(?![a-z])", re.I)


def read_csv(path: Path, sources: Sequence[Source] | None, optional: Sequence[Source]) -> Recording:
    log = read_log(path)
    offered = _topics(log)
    wanted: dict[str, dict[str, str]] = offered if sources is None else {}
    for source in [*(sources or ()), *optional]:
        if found := _columns(log, source, offered):
            require_same_sort(source, CSV, path)
            wanted.setdefault(source.topic, {}).update(found)
        elif source not in optional:
            missing = unknown("column", source.topic.lstrip("/"), log.columns)
            raise InputError(f"{path} has nothing for {source.topic}: {missing}")
    commands = {s.topic for s in sources or () if isinstance(s, Command)}
    receive_ns = _arrivals(log.time_ns)
    tracks = {}
    # A row's readings come first: its commands are in force from then on.
    for place, topic in enumerate(sorted(wanted, key=lambda name: (name in commands, name))):
        used = [f for s in [*(sources or ()), *optional] if s.topic == topic for f in s.fields]
        for field, column in wanted[topic].items():
            if column in log.flaws and (field in used or not used):
                raise InputError(f"{path}: {log.flaws[column]}")
        table = np.stack([log.columns[column] for column in wanted[topic].values()])
        [rows] = np.nonzero(~np.isnan(table).all(0))
        stamps = log.time_ns[rows]
        if 2 * len(np.unique(stamps)) < len(stamps):
            raise InputError(f"{path}: most rows repeat a time; save the times with more digits")
        fields = dict(zip(wanted[topic], table[:, rows], strict=True))
        tracks[topic] = Track(CSV, rows * len(wanted) + place, receive_ns[rows], stamps, fields)
    return Recording(path, dict.fromkeys(offered, CSV), tracks, log.notes)


def _topics(log: Log) -> dict[str, dict[str, str]]:
    """Topic, field and column. A column is `/TOPIC/FIELD`, or else a reading or a command."""
    topics: dict[str, dict[str, str]] = {}
    for column in log.columns:
        topic, _, field = column.rpartition("/")
        if not topic.startswith("/"):
            commanding = COMMAND_WORDS.search(column) or _INPUT.search(column)
            topic = COMMANDS if commanding else READINGS
            field = column
        topics.setdefault(topic, {})[field] = column
    return topics


def _columns(log: Log, source: Source, offered: dict[str, dict[str, str]]) -> dict[str, str]:
    """A spec may also list any column under either group, or one column as a topic."""
    start = source.topic + "/"
    found = {c[len(start) :]: c for c in log.columns if c.startswith(start)}
    if source.topic in (READINGS, COMMANDS):
        found |= offered.get(source.topic, {}) | {f: f for f in source.fields if f in log.columns}
    # PlotJuggler writes a field's dots as slashes.
    found = {
        field if field == column or field in source.fields else field.replace("/", "."): column
        for field, column in found.items()
    }
    alone = next((c for c in (source.topic, source.topic[1:]) if c in log.columns), None)
    return {"data": alone} if alone and not found else found


def _arrivals(time_ns: Integers) -> Integers:
    """Receive times that always rise, and that one wild time does not move."""
    padded = np.pad(time_ns, 1, "reflect", reflect_type="odd")
    steady = np.sort([padded[:-2], padded[1:-1], padded[2:]], 0)[1]
    steps = np.diff(steady)
    steps = np.where(steps < 0, int(np.median(steps)), steps)
    return steady[0] + np.concatenate([[0], np.cumsum(steps)])
