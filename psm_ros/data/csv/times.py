"""Finds the time column of a CSV log, and turns it into nanoseconds."""

import re
import warnings
from collections.abc import Sequence

import numpy as np

from psm_ros.core.episode import Integers
from psm_ros.core.errors import InputError
from psm_ros.data.csv.cells import Column

_UNITS = {
    "s|secs?|seconds?": 1e9,
    "ms|msecs?|millis|milliseconds?": 1e6,
    "[uµμ]s|usecs?|micros|microseconds?": 1e3,
    "ns|nsecs?|nanos|nanoseconds?": 1.0,
    "min|minutes?": 60e9,
}
_NAME = r"(?:(?:elapsed|sim|ros|unix|epoch|header|field)[ _.]?)*(?:time[ _]?stamp|time|stamp|t)"
_UNIT = "|".join(_UNITS)
_TIME = re.compile(
    rf"[#%_ ]*(?:{_NAME}(?:[ _/(\[]+(?P<unit>{_UNIT})[)\]]?)?|date[ _]?time"
    r"|(?P<alone>secs?|seconds|millis|micros))",
    re.IGNORECASE,
)
_CLOCK_TIME = re.compile(r"\d\d?:\d\d:\d\d")
LATEST_NS = (2**31 - 1) * 10**9  # that a ROS header can hold


def is_time(name: str) -> bool:
    return bool(_TIME.fullmatch(name))


def time_column(names: list[str]) -> int:
    """The index of the first time column. A plain 't' counts last, as it may be a temperature."""
    found = [index for index, name in enumerate(names) if is_time(name)]
    return min(found, key=lambda index: names[index].lower() == "t")


def _nanoseconds(unit: str) -> float | None:
    return next((ns for form, ns in _UNITS.items() if re.fullmatch(form, unit.lower())), None)


class TimeColumn(Column):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        match = _TIME.fullmatch(name)
        self._unit_ns = match and _nanoseconds(match["unit"] or match["alone"] or "")

    def take_unit(self, cell: str) -> None:
        self._unit_ns = self._unit_ns or _nanoseconds(cell.strip("()[] "))

    def add(self, lines: Sequence[int], cells: Sequence[str]) -> None:
        super().add(lines, cells)
        empty = np.flatnonzero(np.isnan(self.blocks[-1]))
        if len(empty):
            raise InputError(
                f"line {lines[empty[0]]}: {cells[empty[0]][:40]!r} in column '{self.name}' is not "
                "a time; use numbers, or dates as 2025-01-31 12:00:00.250"
            )

    def _value(self, line: int, cell: str) -> float:
        if ":" not in cell:
            return super()._value(line, cell)
        self.marks.clear()
        text = cell.strip().replace(",", ".")
        self._unit_ns = 1.0
        if clock := _CLOCK_TIME.match(text):
            text = "1970-01-01T" + clock[0].zfill(8) + text[clock.end() :]
        try:
            with warnings.catch_warnings(action="ignore"):  # numpy warns of time zones
                return float(np.datetime64(text, "ns").astype(np.int64))
        except ValueError:
            return np.nan

    def finish(self) -> tuple[Integers, slice, list[str]]:
        """The times, all above zero; the order of the rows that they are in; and notes."""
        if sum(map(len, self.blocks)) < 2:
            raise InputError("too little data: there are no rows below the names, or only one")
        times = np.concatenate(self.blocks)
        notes = []
        order = slice(None, None, -1 if np.median(np.diff(times)) < 0 else 1)
        times = times[order]
        # Without a unit, the size of a time since 1970 gives it away.
        sizes = ((1e17, 1.0), (1e14, 1e3), (1e11, 1e6), (-np.inf, 1e9))
        unit_ns = self._unit_ns or next(ns for least, ns in sizes if np.median(times) > least)
        steps_s = np.diff(times) * unit_ns / 1e9
        step_s = np.median(steps_s)
        if not self._unit_ns and step_s >= 1:
            notes.append(
                f"'{self.name}' names no unit, so its rows are taken to be {step_s:g} s apart. "
                "If they are not, name it 'time_ms', 'time_us' or 'time_ns'."
            )
        if np.mean(steps_s < -0.25) > 0.05:
            raise InputError(f"the rows are not in the order of '{self.name}'; sort them by it")
        start_ns = min(0.0, np.partition(times, 1)[1] * unit_ns)
        if start_ns:
            start_ns -= 1e9 + step_s * 1e9
        time_ns = (times * unit_ns - start_ns).clip(1, LATEST_NS).round().astype(np.int64)
        return time_ns, order, notes
