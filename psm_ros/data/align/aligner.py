"""From stamped samples to evenly spaced frames, by one rule for bags and for live topics."""

import math
from collections import Counter, deque
from typing import NamedTuple

import numpy as np

from psm_ros.core.episode import Floats
from psm_ros.core.spec import Command, Spec
from psm_ros.data.align.buffers import LONG_AGO, CommandBuffer, SensorBuffer, TrajectoryBuffer
from psm_ros.data.align.clocks import JUMP_MESSAGES, LeadClock, OtherClock
from psm_ros.data.messages.defaults import JOINT_TRAJECTORY

PATIENCE_S = 0.25  # how long a frame waits for a late sensor; at least three periods
GAP_S = 1.0  # a longer silence of all sensors starts a new episode; at least ten periods
HELD_MESSAGES = 8192

_Message = tuple[str, int, int, list[float]]  # the arguments of `Aligner.push`


class Frame(NamedTuple):
    stamp_ns: int  # the end of the step, on the lead sensor's clock
    action: list[float]
    observation: list[float]
    first: bool  # of an episode


def gap_ns(spec: Spec) -> int:
    return round(1e9 * max(GAP_S, 10 * spec.period_s, 10 / spec.lead.rate_hz))


def _command_buffer(command: Command) -> CommandBuffer:
    return (TrajectoryBuffer if command.type == JOINT_TRAJECTORY else CommandBuffer)(command)


class Aligner:
    """Reads no clock and starts no thread: frames depend only on samples, ticks and their order."""

    def __init__(self, spec: Spec, allow_unknown_actions: bool = False) -> None:
        """If allowed, frames are made before every command is known, with NaN for those."""
        self._allow_unknown_actions = allow_unknown_actions
        self.dropped: Counter[str] = Counter()
        self._spec = spec
        self._lead = spec.lead.topic
        self._unstamped = {source.topic for source in spec.sources if not source.use_stamps}
        self._period_ns = round(spec.period_s * 1e9)
        self._lead_period_ns = round(1e9 / spec.lead.rate_hz)
        slowest_ns = max(self._period_ns, self._lead_period_ns)
        self._patience_ns = max(round(PATIENCE_S * 1e9), 3 * slowest_ns)
        self._gap_ns = gap_ns(spec)
        # Where the period is a whole number of lead samples, frames follow those samples, since
        # on a fixed grid their jitter would repeat some and skip others.
        ratio = self._period_ns / self._lead_period_ns
        self._snap_ns = self._lead_period_ns // 2 if abs(ratio - round(ratio)) < 0.02 * ratio else 0
        self.reset()

    def reset(self) -> None:
        """Forget all samples and clocks. The next frame starts an episode."""
        spec = self._spec
        tolerance_ns = max(30_000_000, 3 * self._period_ns // 4)
        self._clock = LeadClock(self._lead_period_ns, self._patience_ns, self._gap_ns)
        self._clocks = {
            s.topic: OtherClock(round(s.clock_offset_s * 1e9), tolerance_ns) for s in spec.sources
        }
        self._sensors = {s.topic: SensorBuffer(s, self._period_ns) for s in spec.observations}
        self._commands = {c.topic: _command_buffer(c) for c in spec.actions}
        # Messages to take once the clock has started, or once it is known whether it has jumped.
        self._held: deque[_Message] = deque(maxlen=HELD_MESSAGES)
        self._now_ns = self._due_ns = LONG_AGO
        self._heard_ns = LONG_AGO  # the newest reading's time, which ticks do not move
        self._first = True

    @property
    def unwrap_offsets(self) -> list[float]:
        """What has been added to each observation to undo its wrapping."""
        return [angle for sensor in self._sensors.values() for angle in sensor.unwrap_offsets]

    @property
    def has_stamp_outliers(self) -> bool:
        """Whether the lead sensor has sent several impossible stamps in a row."""
        return self._clock.outliers >= JUMP_MESSAGES

    def assume(self, actions: list[float]) -> None:
        """Use these values for the commands that have no idle value, until they are heard."""
        values = iter(actions)
        for command in self._commands.values():
            command.assume(values)

    def forget_command(self, topic: str) -> None:
        """Make it as if nothing had been heard on a command's topic."""
        [command] = [command for command in self._spec.actions if command.topic == topic]
        self._commands[topic] = _command_buffer(command)

    def actions_after(self, frame: Frame, steps: int) -> Floats:
        """What the commands received so far mean for the steps after the last frame."""
        parts = [c.ahead(frame.stamp_ns, self._period_ns, steps) for c in self._commands.values()]
        actions = np.concatenate([np.empty((steps, 0)), *parts], 1)
        return np.where(np.isnan(actions), frame.action, actions)  # after a jump of the clock

    def push(self, topic: str, stamp_ns: int, receive_ns: int, values: list[float]) -> list[Frame]:
        """Take one message's values, in the spec's order, and return the frames it completes."""
        if topic in self._unstamped:
            stamp_ns = 0
        message = topic, stamp_ns, receive_ns, values
        if topic == self._lead:
            return self._push_lead(message)
        clock = self._clock
        if not clock.started or (clock.outliers and clock.may_have_jumped(receive_ns)):
            self._held.append(message)
            return []
        if self._held:
            self._release()
        self._push_other(topic, stamp_ns, receive_ns, values)
        return self._frames() if topic in self._sensors else []

    def is_silent(self, receive_ns: int) -> bool:
        """Whether, at this receive time, no reading has come for longer than a frame waits."""
        silence_ns = self._clock.estimate(receive_ns) - self._heard_ns
        return self._clock.started and silence_ns > self._patience_ns

    def tick(self, receive_ns: int, longest_s: float) -> list[Frame]:
        """The frames that are due while `is_silent`, up to just past `longest_s` of that."""
        last_ns = self._heard_ns + round(longest_s * 1e9) + 2 * self._period_ns
        now_ns = min(self._clock.estimate(receive_ns) - self._period_ns, last_ns)
        self._now_ns = max(self._now_ns, now_ns)
        return self._frames()

    def _release(self) -> None:
        while self._held:
            message = self._held.popleft()
            if message[0] != self._lead:
                self._push_other(*message)

    def _push_lead(self, message: _Message) -> list[Frame]:
        topic, stamp_ns, receive_ns, values = message
        if not (time_ns := self._clock.time_of(stamp_ns, receive_ns)):
            return []
        if not self._clock.follow(time_ns, receive_ns, self._now_ns):
            self.dropped[topic] += 1
            self._held.append(message)
            if not self._clock.has_jumped(receive_ns):
                return []
            self.dropped[topic] -= self._clock.outliers
            held = self._held
            self.reset()
            return [frame for earlier in held for frame in self.push(*earlier)]
        self._add_reading(topic, time_ns, values)
        for command in self._commands.values():  # those sent while a simulator was paused
            command.pull_back(max(time_ns, self._now_ns) + self._patience_ns, time_ns)
        self._release()
        return self._frames()

    def _push_other(self, topic: str, stamp_ns: int, receive_ns: int, values: list[float]) -> None:
        arrival_ns = self._clock.estimate(receive_ns)
        time_ns = self._clocks[topic].place(stamp_ns, arrival_ns) if stamp_ns else arrival_ns
        too_early = self._clock.too_early(time_ns, receive_ns, self._now_ns)
        if topic in self._commands:
            # The robot obeys a command whatever its stamp says.
            implausible = too_early or time_ns < min(arrival_ns, self._now_ns) - self._gap_ns
            self._commands[topic].add(arrival_ns if implausible else time_ns, values)
        elif too_early:
            self.dropped[topic] += 1
        elif stamp_ns:
            self._add_reading(topic, time_ns, values)
        else:
            # A guessed time must not move the high-water mark, or a paused simulator would.
            time_ns = min(time_ns, self._now_ns + self._lead_period_ns)
            self._add_reading(topic, time_ns, values, sure=False)

    def _add_reading(
        self, topic: str, time_ns: int, values: list[float], sure: bool = True
    ) -> None:
        if sure and time_ns - self._now_ns > self._gap_ns:
            self._due_ns = time_ns
            self._first = True
            for sensor in self._sensors.values():
                sensor.expect_from(time_ns)
        if sure and time_ns > self._now_ns:
            self._now_ns = time_ns
        if sure and time_ns > self._heard_ns:
            self._heard_ns = time_ns
        sensor = self._sensors[topic]
        if sensor.is_late(time_ns):
            self.dropped[topic] += 1
        sensor.add(time_ns, values)

    def _frames(self) -> list[Frame]:
        frames = []
        while (end_ns := self._complete_until()) is not None:
            self._due_ns = end_ns + self._period_ns
            # The middle half of the step: jitter at either end then cannot change a frame.
            start_ns = end_ns - 3 * self._period_ns // 4
            stop_ns = end_ns - self._period_ns // 4
            action: list[float] = []
            observation: list[float] = []
            for command in self._commands.values():
                action += command.mean(start_ns, stop_ns)
            for sensor in self._sensors.values():
                observation += sensor.reading(end_ns)
            if self._allow_unknown_actions or not any(map(math.isnan, action)):
                frames.append(Frame(end_ns, action, observation, self._first))
                self._first = False
        return frames

    def _complete_until(self) -> int | None:
        """The end of the next frame, if nothing more is worth waiting for."""
        end_ns = self._due_ns
        if self._now_ns < end_ns - self._snap_ns:
            return None
        sample_ns = self._sensors[self._lead].first_time_after(end_ns - self._snap_ns)
        if sample_ns is not None and sample_ns <= end_ns + self._snap_ns:
            end_ns = sample_ns
        if self._now_ns < end_ns:
            return None
        if self._now_ns - end_ns <= self._patience_ns:
            for sensor in self._sensors.values():
                if sensor.awaits(end_ns, self._patience_ns):
                    return None
        return end_ns
