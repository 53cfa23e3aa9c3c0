"""Groups the columns of a table into topics, each of which is all readings or all commands."""

import re
from collections.abc import Collection

import numpy as np

from psm_ros.core.spec import SLOW_HZ, Source
from psm_ros.data.messages import names
from psm_ros.data.tables.table import Column, Table
from psm_ros.data.tables.times import is_episode, may_be_time

READINGS = "/readings"
SLOW_READINGS = "/slow_readings"
COMMANDS = "/commands"
GROUPS = READINGS, SLOW_READINGS, COMMANDS
MOST_ROWS = 20_000  # that are looked at

type Layout = dict[str, dict[str, str]]
"""Topic, field and column."""


def not_offered(table: Table) -> dict[str, str]:
    """The columns that are used only if a spec names them, with the reason."""
    twists = {c.topic for c in table.columns.values() if c.field.startswith("twist.twist.")}
    found = {}
    for name, column in table.columns.items():
        counts = names.is_counter(column.field) or is_episode(column.field)
        counts = counts and not (column.values[:MOST_ROWS] % 1 > 0).any()  # or it is a finger
        if counts or names.is_bookkeeping(column.field) or _is_clock(column):
            found[name] = "a clock, a counter or the like"
        elif column.topic in twists and column.field.startswith("pose."):
            found[name] = "a pose, which says where a robot is and not how it behaves"
    return table.left_out | found


def _is_clock(column: Column) -> bool:
    """Whether it keeps pace with the time in some unit, or is named as a time and only rises."""
    [rows] = np.nonzero(~np.isnan(column.values[:MOST_ROWS]))
    values = column.values[rows]
    if len(rows) < 10 or np.mean(np.diff(values) >= 0) < 0.9 or values[-1] <= values[0]:
        return False
    half = len(rows) // 2
    elapsed_ns = column.time_ns[rows[half:][:half]] - column.time_ns[rows[:half]]
    pace = (values[half:][:half] - values[:half]) / elapsed_ns.clip(1)
    in_step = any(np.mean(abs(pace * ns - 1) < 0.001) > 0.8 for ns in (1e9, 1e6, 1e3, 1))
    return in_step or may_be_time(column.field)


def named_commands(table: Table) -> set[str]:
    """The columns that are commands as far as names can tell."""
    return {
        name
        for name, column in table.columns.items()
        if is_surely_command(column) or _is_actuator(column)
    }


def _is_actuator(column: Column) -> bool:
    return names.is_actuator(column.field) or names.is_actuator(f"{column.topic}/{column.field}")


def is_surely_command(column: Column) -> bool:
    return names.is_command(column.topic) or names.is_command_column(column.field)


def layout_of(table: Table, commands: Collection[str], unused: Collection[str]) -> Layout:
    columns = {name: column for name, column in table.columns.items() if name not in unused}
    read = {column.topic for name, column in columns.items() if name not in commands}
    rates = {n: _rate_hz(c) for n, c in columns.items() if not c.topic and n not in commands}
    has_fast = max(rates.values(), default=0) >= SLOW_HZ
    layout: Layout = {}
    for name, column in columns.items():
        topic = column.topic
        if name in commands and (topic in read or not topic):
            topic += COMMANDS
        elif not topic:
            topic = SLOW_READINGS if has_fast and rates[name] < 0.9 * SLOW_HZ else READINGS
        layout.setdefault(topic, {})[column.field] = name
    return layout


def _rate_hz(column: Column) -> float:
    steps = np.diff(column.time_ns[:MOST_ROWS][~np.isnan(column.values[:MOST_ROWS])])
    return 1e9 / max(np.median(steps), 1) if len(steps) else 0.0


def columns_for(source: Source, table: Table, offered: Layout) -> dict[str, str]:
    """Field and column. A spec may list any column under a group, or one column as a topic."""
    start = source.topic + "/"
    below = {name[len(start) :]: name for name in table.columns if name.startswith(start)}
    base = re.sub(f"({'|'.join(GROUPS)})$", "", source.topic)
    known = {c.field: name for name, c in table.columns.items() if c.topic == base} | below
    dotted = {field.replace("/", "."): name for field, name in below.items()}
    # Readers of messages name a twist's fields without the parts around it.
    known = {re.sub(r"^(twist\.)+", "", f): name for f, name in dotted.items()} | dotted | known
    if not base:
        known |= {name: name for name in table.columns}
    listed = {field: known[field] for field in source.fields if field in known}
    if listed and len(listed) == len(source.fields):
        return listed
    found = (offered.get(source.topic) or dotted) | listed
    alone = next((c for c in (source.topic, source.topic[1:]) if c in table.columns), None)
    return {"data": alone} if alone and not found else found
