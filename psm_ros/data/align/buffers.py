"""Buffers that hold one topic's samples, in time order, until the frame that needs them is made."""

import math
from bisect import insort
from collections.abc import Iterator
from operator import itemgetter

import numpy as np

from psm_ros.core.episode import Floats
from psm_ros.core.spec import Command, Sensor

MAX_WAITING = 4096  # samples; the oldest is taken in early rather than let a queue grow
LONG_AGO = -(2**62)

Sample = tuple[int, list[float]]


class _Buffer:
    """Each channel has its own latest value and time, since publishers may share a topic."""

    _is_whole = False  # whether each sample stands for all the channels, even those that are NaN

    def __init__(self, width: int) -> None:
        self._waiting: list[Sample] = []
        self._values = [math.nan] * width
        self._times = [LONG_AGO] * width
        self._earliest_ns = self._latest_ns = LONG_AGO  # of those times

    def add(self, time_ns: int, values: list[float]) -> None:
        waiting = self._waiting
        if waiting and time_ns < waiting[-1][0]:
            insort(waiting, (time_ns, values), key=itemgetter(0))
        else:
            waiting.append((time_ns, values))
        if len(waiting) > MAX_WAITING:
            self._take_until(waiting[0][0])

    def _take_until(self, end_ns: int) -> None:
        waiting = self._waiting
        while waiting and waiting[0][0] <= end_ns:
            time_ns, values = waiting.pop(0)
            if time_ns >= self._latest_ns and (math.isfinite(sum(values)) or self._is_whole):
                self._values = values[:]
                self._times = [time_ns] * len(values)
                self._earliest_ns = self._latest_ns = time_ns
                continue
            for index, value in enumerate(values):
                if math.isfinite(value) and time_ns >= self._times[index]:
                    self._values[index] = value
                    self._times[index] = time_ns
            self._earliest_ns = min(self._times)
            self._latest_ns = max(self._times)

    def _latest_since(self, oldest_ns: int, otherwise: list[float]) -> list[float]:
        if self._earliest_ns > oldest_ns:
            return self._values[:]
        channels = zip(self._values, self._times, otherwise, strict=True)
        return [value if time_ns > oldest_ns else other for value, time_ns, other in channels]


class SensorBuffer(_Buffer):
    """Gives the latest reading at the end of a step."""

    def __init__(self, sensor: Sensor, period_ns: int) -> None:
        super().__init__(len(sensor.fields))
        self._own_period_ns = round(1e9 / sensor.rate_hz)
        # A reading stamped just after the frame comes from the same cycle of the driver.
        self._slack_ns = min(period_ns, self._own_period_ns) // 4
        self._slow = self._own_period_ns > 1.2 * period_ns
        self._oldest_ns = 3 * max(period_ns, self._own_period_ns) // 2
        self._cut_ns = LONG_AGO
        # A channel's newest sample is the later of its own entry and the newest whole sample.
        self._newest = [LONG_AGO] * len(sensor.fields)
        self._whole_ns = LONG_AGO
        self._missing = [math.nan] * len(sensor.fields)
        self._angles = {i: math.nan for i, f in enumerate(sensor.fields) if f in sensor.wrapped}
        self._turns = [sensor.turns.get(field, math.tau) for field in sensor.fields]
        self.unwrap_offsets = [0.0] * len(sensor.fields)
        self._is_whole = bool(sensor.components)  # what a frame does not show, nothing else will

    def add(self, time_ns: int, values: list[float]) -> None:
        _Buffer.add(self, time_ns, values)
        if time_ns >= self._whole_ns and (math.isfinite(sum(values)) or self._is_whole):
            self._whole_ns = time_ns
            return
        self._newest = [
            time_ns if time_ns > newest and math.isfinite(value) else newest
            for newest, value in zip(self._newest, values, strict=True)
        ]

    def is_late(self, time_ns: int) -> bool:
        return time_ns <= self._cut_ns

    def awaits(self, end_ns: int, patience_ns: int) -> bool:
        """Whether a reading for the frame at `end_ns` may still come, on a living channel."""
        complete = end_ns + 3 * self._slack_ns - self._own_period_ns
        if self._whole_ns >= complete:
            return False
        dead = end_ns - patience_ns - self._own_period_ns
        return (dead < self._whole_ns and min(self._newest) < complete) or any(
            dead < newest < complete for newest in self._newest
        )

    def expect_from(self, time_ns: int) -> None:
        """Count channels not yet heard from as alive, so the first frames wait for them."""
        self._whole_ns = max(self._whole_ns, time_ns - self._own_period_ns)

    def first_time_after(self, start_ns: int) -> int | None:
        for time_ns, _ in self._waiting:
            if time_ns > start_ns:
                return time_ns
        return None

    def reading(self, end_ns: int) -> list[float]:
        """NaN for a channel with nothing new, except that a slow sensor's reading is held."""
        oldest = max(end_ns - self._oldest_ns, LONG_AGO if self._slow else self._cut_ns)
        self._cut_ns = end_ns + self._slack_ns
        self._take_until(self._cut_ns)
        row = self._latest_since(oldest, self._missing)
        for index, last in self._angles.items():
            angle = row[index]
            if not math.isnan(angle):
                if not math.isnan(last):
                    turn = self._turns[index]
                    self.unwrap_offsets[index] -= turn * round((angle - last) / turn)
                self._angles[index] = angle
                row[index] = angle + self.unwrap_offsets[index]
        return row


class CommandBuffer(_Buffer):
    """Gives the command in force during a step."""

    def __init__(self, command: Command) -> None:
        super().__init__(len(command.fields))
        self._has_idle = command.idle is not None
        self._idle = [math.nan if command.idle is None else command.idle] * len(command.fields)
        timeout_s = None if command.idle is None else command.timeout_s
        self._timeout_ns = round(timeout_s * 1e9) if timeout_s else -LONG_AGO

    def add(self, time_ns: int, values: list[float]) -> None:
        """A robot obeys the command that came last, whatever the stamps say."""
        time_ns = max(time_ns, self._latest_ns)
        self.pull_back(time_ns, time_ns)
        super().add(time_ns, values)

    def assume(self, values: Iterator[float]) -> None:
        assumed = [next(values) for _ in self._idle]
        self._idle = self._idle if self._has_idle else assumed

    def pull_back(self, latest_ns: int, to_ns: int) -> None:
        """Move commands timed after `latest_ns` to `to_ns`."""
        if self._waiting and self._waiting[-1][0] > latest_ns:
            moved = [(to_ns if time > latest_ns else time, v) for time, v in self._waiting]
            self._waiting = sorted(moved, key=itemgetter(0))

    def mean(self, start_ns: int, end_ns: int) -> list[float]:
        """The average over time. NaN while a command with no idle value has never been sent."""
        self._take_until(start_ns)
        mean = self._at(start_ns)
        time_ns = start_ns
        while self._waiting and self._waiting[0][0] < end_ns:
            before = self._at(time_ns)
            time_ns = self._waiting[0][0]
            self._take_until(time_ns)
            rest = (end_ns - time_ns) / (end_ns - start_ns)
            changes = zip(mean, before, self._at(time_ns), strict=True)
            mean = [new if math.isnan(m) else m + rest * (new - old) for m, old, new in changes]
        return mean

    def ahead(self, end_ns: int, period_ns: int, steps: int) -> Floats:
        """The actions of the steps after `end_ns`, if the newest command received is held."""
        row = self._at(end_ns)
        for _, values in self._waiting:
            row = [new if math.isfinite(new) else old for old, new in zip(row, values, strict=True)]
        return np.full((steps, len(row)), row)

    def _at(self, time_ns: int) -> list[float]:
        return self._latest_since(max(time_ns - self._timeout_ns, LONG_AGO), self._idle)


def _constant(value: float) -> tuple[Floats, Floats]:
    return np.zeros(1), np.full(1, value)


class TrajectoryBuffer(CommandBuffer):
    """Interpolates from the present setpoint through a trajectory's points, and holds the last.

    As in joint_trajectory_controller, a new trajectory replaces the whole of the old one, and the
    joints that it leaves out are held. An empty one is rejected, and the old one goes on.
    """

    def __init__(self, command: Command) -> None:
        super().__init__(command)
        # For each channel, seconds since its trajectory began and the values then.
        self._paths = [_constant(idle) for idle in self._idle]
        self._is_position = [name.startswith("position.") for name in command.fields]

    def add(self, time_ns: int, values: list[float]) -> None:
        if values:
            super().add(time_ns, values)

    def assume(self, values: Iterator[float]) -> None:
        super().assume(values)
        for index, idle in enumerate(self._idle):
            if self._times[index] == LONG_AGO:
                self._paths[index] = _constant(idle)

    def mean(self, start_ns: int, end_ns: int) -> list[float]:
        middle_ns = (start_ns + end_ns) // 2
        self._take_until(middle_ns)
        return self._at(middle_ns)

    def ahead(self, end_ns: int, period_ns: int, steps: int) -> Floats:
        self._take_until(end_ns + period_ns // 2)
        middles_s = (np.arange(steps) + 0.5) * period_ns / 1e9
        paths = zip(self._paths, self._times, strict=True)
        return np.stack([np.interp((end_ns - t) / 1e9 + middles_s, *path) for path, t in paths], 1)

    def _take_until(self, end_ns: int) -> None:
        while self._waiting and self._waiting[0][0] <= end_ns:
            time_ns, values = self._waiting.pop(0)
            times, *columns = np.reshape(values, (len(self._paths) + 1, -1))
            for index, (now, column) in enumerate(zip(self._at(time_ns), columns, strict=True)):
                if np.isfinite(column).all():
                    first = column[0] if math.isnan(now) else now
                    self._paths[index] = np.append(-1e-9, times.clip(0)), np.append(first, column)
                elif not math.isnan(now):
                    self._paths[index] = _constant(now if self._is_position[index] else 0.0)
                else:
                    continue  # nothing is known of it yet
                self._times[index] = time_ns
                self._latest_ns = max(time_ns, self._latest_ns)

    def _at(self, time_ns: int) -> list[float]:
        paths = zip(self._paths, self._times, strict=True)
        return [float(np.interp((time_ns - start_ns) / 1e9, *path)) for path, start_ns in paths]
