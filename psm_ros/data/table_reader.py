"""Presents the columns of a log as topics."""

from collections.abc import Collection, Sequence

import numpy as np

from psm_ros.core.episode import Integers
from psm_ros.core.errors import InputError, unknown
from psm_ros.core.spec import Command, Source
from psm_ros.data.messages.readers import CSV, require_same_sort
from psm_ros.data.tables.layout import Layout, columns_for, layout_of, named_commands, not_offered
from psm_ros.data.tables.runs import Place
from psm_ros.data.tables.table import Table, read_table
from psm_ros.data.track import Recording, Track


def read_log(
    place: Place, sources: Sequence[Source] | None, optional: Sequence[Source], period_s: float
) -> Recording:
    table = read_table(place, period_s)
    named = named_commands(table)
    offered = layout_of(table, named, not_offered(table))
    if sources is None:
        return as_topics(place, table, offered, command_topics(offered, named))
    wanted: Layout = {}
    for source in [*sources, *optional]:
        if found := columns_for(source, table, offered):
            require_same_sort(source, CSV, place)
            wanted.setdefault(source.topic, {}).update(found)
        elif source not in optional:
            missing = unknown("column", source.topic.lstrip("/"), table.columns)
            raise InputError(f"{place} has nothing for {source.topic}: {missing}")
    commands = {source.topic for source in sources if isinstance(source, Command)}
    return as_topics(place, table, wanted, commands)._replace(table=None)


def command_topics(layout: Layout, columns: Collection[str]) -> set[str]:
    return {topic for topic, fields in layout.items() if next(iter(fields.values())) in columns}


def as_topics(place: Place, table: Table, layout: Layout, commands: Collection[str]) -> Recording:
    # A row's readings come first: its commands are in force from then on.
    topics = sorted(layout, key=lambda name: (name in commands, name))
    arrivals: dict[int, Integers] = {}  # for each log
    tracks = [_track(table, layout[topic], arrivals) for topic in topics]
    if not tracks:
        raise InputError(f"{place} has no column of numbers but its clocks")
    places = np.concatenate([track.receive_ns for track in tracks]).argsort(kind="stable")
    order = np.empty_like(places)
    order[places] = np.arange(len(places))
    orders = np.split(order, np.cumsum([len(track.receive_ns) for track in tracks])[:-1])
    found = {n: t._replace(order=o) for n, t, o in zip(topics, tracks, orders, strict=True)}
    return Recording(place, dict.fromkeys(found, CSV), found, table.notes, table)


def _track(table: Table, fields: dict[str, str], arrivals: dict[int, Integers]) -> Track:
    columns = {field: table.columns[name] for field, name in fields.items()}
    first = next(iter(columns.values()))
    filled = np.zeros(len(first.time_ns), bool)
    for name, column in zip(fields.values(), columns.values(), strict=True):
        if column.flaw:
            raise InputError(column.flaw)
        if column.time_ns is not first.time_ns:
            raise InputError(f"{name} is in another file than the other fields of its topic")
        filled |= ~np.isnan(column.values)
    if id(first.time_ns) not in arrivals:
        arrivals[id(first.time_ns)] = _arrivals(first.time_ns)
    rows = slice(None) if filled.all() else filled
    stamps = first.time_ns[rows]
    repeats = 2 * np.count_nonzero(np.diff(stamps)) + 2 < len(stamps)
    return Track(
        CSV,
        stamps[:0],
        arrivals[id(first.time_ns)][rows],
        stamps,
        {field: column.values[rows] for field, column in columns.items()},
        problem="most rows repeat a time; save the times with more digits" if repeats else "",
        units={field: column.unit for field, column in columns.items()},
    )


def _arrivals(time_ns: Integers) -> Integers:
    """Receive times that always rise, and that one wild time does not move."""
    steps = np.diff(time_ns)
    ends = np.r_[steps[:2], steps[-2:]]
    if steps.min() >= 0 and ends.max() <= 10 * ends.min():
        return time_ns
    padded = np.pad(time_ns, 1, "reflect", reflect_type="odd")
    steady = np.sort([padded[:-2], padded[1:-1], padded[2:]], 0)[1]
    steps = np.diff(steady)
    steps = np.where(steps < 0, int(np.median(steps)), steps)
    return steady[0] + np.concatenate([[0], np.cumsum(steps)])
