"""Finds the time column of a log, and turns it into nanoseconds."""

import re
from collections.abc import Sequence

import numpy as np

from psm_ros.core.episode import Floats, Integers
from psm_ros.core.errors import InputError
from psm_ros.data.messages.names import words
from psm_ros.data.tables.log import Clock, Log

_UNITS = {
    "s|secs?|seconds?": 1e9,
    "ms|msecs?|millis|milliseconds?": 1e6,
    "[uµμ]s|usecs?|micros|microseconds?": 1e3,
    "ns|nsecs?|nanos|nanosecs?|nanoseconds?": 1.0,
    "min|minutes?": 60e9,
}
_NAME = r"(?:(?:elapsed|sim|ros|unix|epoch|header|field)[ _.]?)*(?:time[ _]?stamp|time|stamp|t)"
_TIME = re.compile(
    rf"[#%_ ]*(?:{_NAME}(?:[ _/(\[]+(?:{'|'.join(_UNITS)})[)\]]?)?|date[ _]?time"
    r"|secs?|seconds|millis|micros)",
    re.IGNORECASE,
)
_TIME_WORD = re.compile(r"\b(\w*time|\w*stamp|elapsed|clock)\b")
_EPISODE = re.compile(r"(episode|run|trial)( (index|id|idx|number))?")
# Times since 1970 that are this large are in this unit.
_SIZES = ((1e17, 1.0), (1e14, 1e3), (1e11, 1e6))
LATEST_NS = (2**31 - 1) * 10**9  # that a ROS header can hold
SLOWEST_GUESS_S = 0.5  # between rows whose unit is not stated
LONGEST_PLAIN_S = 5.0  # a shorter step is taken to be in seconds


def is_time(name: str) -> bool:
    return bool(_TIME.fullmatch(name))


def may_be_time(name: str) -> bool:
    return is_time(name) or bool(_TIME_WORD.search(words(name)))


def is_episode(name: str) -> bool:
    return bool(_EPISODE.fullmatch(words(name)))


def _unit_ns(name: str) -> float | None:
    """Of the unit that a name ends with."""
    last = words(name).rpartition(" ")[2]
    return next((ns for form, ns in _UNITS.items() if re.fullmatch(form, last)), None)


def find_clock(
    columns: dict[str, Floats], units: dict[str, str], gaps: dict[str, str]
) -> Clock | None:
    """Takes the time out of `columns`. `gaps` says where each column first has no number."""

    def clock(name: str) -> Clock:
        times = columns[name]
        unit_ns = _unit_ns(units.get(name, "")) or _unit_ns(name)
        if fraction := _fraction_of(name, columns):
            return Clock(name, times * 1e9 + columns[fraction] * (_unit_ns(fraction) or 0), 1.0)
        middle = np.nanmedian(times[:: len(times) // 1000 + 1])
        return Clock(name, times, unit_ns or next((ns for at, ns in _SIZES if middle > at), None))

    def merit(found: Clock) -> tuple[bool, ...]:
        steps = np.sign(np.diff(found.times))
        runs = bool(abs(np.nansum(steps)) > 0.8 * np.count_nonzero(steps))
        # A plain 't' counts last, as it may be a temperature.
        plain = is_time(found.name), found.name.lower() != "t"
        fine = bool(2 * np.count_nonzero(steps) > len(steps))
        return runs or is_time(found.name), runs, fine, *plain

    clocks = [clock(name) for name in columns if may_be_time(name)]
    best = max(clocks, key=merit, default=None)
    if best and not merit(best)[0]:
        best = None
    name = best.name if best else next(filter(is_time, gaps), "")
    if gaps.get(name):
        raise InputError(
            f"{gaps[name]} is not a time; use numbers, or dates as 2025-01-31 12:00:00.250"
        )
    columns.pop(name, None)
    return best


def _fraction_of(name: str, columns: dict[str, Floats]) -> str:
    """For whole seconds such as `stamp.sec`, the column of the rest, such as `stamp.nanosec`."""
    start = words(name).split()[:-1]
    others = (other for other in columns if words(other).split()[:-1] == start)
    parts = (x for x in others if (_unit_ns(x) or 1e9) < 1e9 and np.nanmax(columns[x]) < 1e9)
    return next(parts, "") if _unit_ns(name) == 1e9 and not np.any(columns[name] % 1 > 0) else ""


def usual_step(times: Floats) -> float:
    """Negative if the newest row is first."""
    steps = np.diff(times[:1_000_000])
    return float(np.median(steps[steps != 0])) if steps.any() else 0.0


def times_ns(logs: Sequence[Log], period_s: float, notes: list[str]) -> list[Integers]:
    """The times of each log in a run, all above zero. `period_s` is the spec's, or else 0."""
    clocks = [log.clock or _counted(log, period_s) for log in logs]
    unknown = [clock for clock in clocks if not clock.unit_ns]
    fastest = min(unknown, key=lambda clock: abs(usual_step(clock.times)), default=None)
    guess_ns = _guess_unit(fastest, period_s, notes) if fastest else 0
    times = [clock.times * (clock.unit_ns or guess_ns) for clock in clocks]
    # The second least, as one time may be wild.
    start_ns = min(0.0, *(np.partition(own, 1)[1] for own in times))
    if start_ns:
        start_ns -= 1e9 + abs(usual_step(times[0]))
    times = [_episodes_apart(own - start_ns, log) for own, log in zip(times, logs, strict=True)]
    return [own.clip(1, LATEST_NS).round().astype(np.int64) for own in times]


def _counted(log: Log, period_s: float) -> Clock:
    if not period_s:
        raise InputError(
            f"{log.place}: found no time column among {', '.join([*log.columns][:12])}. Name one "
            "'time', 'time_ms' or the like, or give the time between rows as a spec's 'period_s'"
        )
    rows = len(next(iter(log.columns.values())))
    return Clock("", np.arange(rows, dtype=np.float64) * period_s, 1e9)


def _guess_unit(clock: Clock, period_s: float, notes: list[str]) -> float:
    """The coarsest unit that gives a robot's rate, or else one that agrees with the period."""
    step = abs(usual_step(clock.times))
    if step < 1 or (step < 500 and 1e9 < np.median(clock.times) < 4e9):
        return 1e9
    steps_s = {ns: step * ns / 1e9 for ns in (1e9, 1e6, 1e3, 1.0)}
    guess_ns = next((ns for ns, step_s in steps_s.items() if step_s < SLOWEST_GUESS_S), 1.0)
    guess_ns = 1e9 if step < LONGEST_PLAIN_S else guess_ns
    if period_s:
        suited = [ns for ns, step_s in steps_s.items() if 0.002 < step_s / period_s < 10]
        return suited[0] if suited and guess_ns not in suited else guess_ns
    notes.append(
        f"'{clock.name}' names no unit, so its rows are taken to be {steps_s[guess_ns]:g} s apart. "
        "If they are not, name it 'time_s', 'time_ms', 'time_us' or 'time_ns'."
    )
    return guess_ns


def _episodes_apart(time_ns: Floats, log: Log) -> Floats:
    """Where a column numbers the episodes, each starts after a silence that ends the last."""
    numbers = next((values for name, values in log.columns.items() if is_episode(name)), None)
    steps = np.diff(time_ns, prepend=time_ns[0])
    if numbers is None or np.mean(starts := np.abs(np.diff(numbers, prepend=np.nan)) > 0) > 0.1:
        return time_ns
    silence_ns = max(2e9, 20 * usual_step(time_ns))
    return time_ns + np.cumsum(np.where(starts & (steps < silence_ns), silence_ns - steps, 0))
