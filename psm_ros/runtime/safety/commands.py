"""Makes whole commands from a model's actions, and knows the command that stops the robot.

A controller refuses a message that lacks any of its joints. So every entry is always sent: those
that the model leaves out keep still.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from psm_ros.core.episode import Floats
from psm_ros.core.errors import InputError
from psm_ros.core.spec import Command, Spec
from psm_ros.data.messages.defaults import TWISTS
from psm_ros.data.messages.orientation import Values
from psm_ros.data.messages.quantities import (
    EFFORT,
    POSITION,
    VELOCITY,
    action_interfaces,
    interface_of,
    position_field,
    require_writable,
)
from psm_ros.runtime.safety.joint import Joint

type Messages = dict[str, Values]
"""For each command topic that is to be written, the value of every entry."""

UNMOVED = 0.01  # rad or m; a joint this near to its place in the recording has the same setpoint


@dataclass
class _Entry:
    column: int | None  # of the model's action, or None if it is only held
    stop: float = math.nan  # for a velocity or an effort
    joint: Joint | None = None  # for a position
    reading: str = ""  # the field that measures that joint, if one is known to


class Commands:
    def __init__(self, spec: Spec, interface: str, safe_effort: Sequence[float], stale_s: float):
        for command in spec.actions:
            require_writable(command, interface)
        self.interfaces = np.array(action_interfaces(spec, interface))
        count = len(self.interfaces)
        if len(safe_effort) not in (0, 1, count) or not np.isfinite(safe_effort).all():
            raise InputError(f"'safe_effort' needs one finite value, or {count}")
        if EFFORT in self.interfaces and not len(safe_effort):
            raise InputError("zero effort can drop an arm, so state the safe one in 'safe_effort'")
        self._commands = {command.topic: command for command in spec.actions}
        self.topics = set(self._commands)
        self._interface = interface
        self._safe_effort = safe_effort
        self._timing = spec.period_s, stale_s
        self._entries: dict[str, dict[str, _Entry]] = {topic: {} for topic in self._commands}
        columns = [(command, name) for command in spec.actions for name in command.fields]
        for column, (command, name) in enumerate(columns):
            self._add(command, name, column)
        for command in spec.actions:
            for name, value in command.held.items():
                self._add(command, name, None, value)

    def has_positions(self, topic: str) -> bool:
        return any(entry.joint for entry in self._entries[topic].values())

    def hear_command(self, topic: str, values: Values, due_s: float) -> None:
        """Another sender's, which also shows any entries that the recordings lacked."""
        command, entries = self._commands[topic], self._entries[topic]
        quantities = {name.partition(".")[0] for name in command.fields}
        for name, value in values.items():
            if not math.isfinite(value) or command.type in TWISTS:
                continue
            if name not in entries and name.partition(".")[0] in quantities:
                self._add(command, name, None)
            if name in entries and (joint := entries[name].joint):
                joint.tell(value, due_s)

    def hear_reading(self, topic: str, values: Values, now_s: float) -> None:
        for _, _, entry, joint in self._joints():
            if math.isfinite(position := values.get(entry.reading, math.nan)):
                joint.measure(topic, position, now_s)

    def sent(self, messages: Messages, now_s: float) -> None:
        for topic, name, _, joint in self._joints():
            if topic in messages:
                joint.tell(messages[topic][name], now_s)

    def step(self, action: Sequence[float], now_s: float) -> None:
        for _, _, entry, joint in self._joints():
            if entry.column is not None:
                joint.step(action[entry.column], now_s)

    def begin_motion(self) -> None:
        for *_, joint in self._joints():
            joint.begin_motion()

    def forget_stale_setpoints(self, now_s: float) -> set[str]:
        """Returns the topics whose joints have been moved by something that was not heard."""
        topics = {topic for topic, *_, joint in self._joints() if joint.has_left_setpoint(now_s)}
        for topic, _, _, joint in self._joints():
            if topic in topics:
                joint.tell(math.nan, math.inf)
        return topics

    def doubt_setpoints(self) -> None:
        for *_, joint in self._joints():
            joint.doubt()

    def present(self, assumed: Sequence[float] | None, now_s: float) -> Messages:
        """What leaves the robot as it is, with NaN where that is not known.

        For a setpoint that nobody was heard to send, the filter's `assumed` action stands in.
        """
        messages = self.stops()
        for topic, name, entry, joint in self._joints():
            setpoint = joint.setpoint
            if math.isnan(setpoint) and assumed and entry.column is not None and entry.reading:
                setpoint = assumed[entry.column]
            elif math.isnan(setpoint):
                command = self._commands[topic]
                setpoint = joint.position(now_s) + command.sags.get(name, 0.0)
                recorded = command.held.get(name)
                if recorded is not None and abs(setpoint - recorded) < UNMOVED:
                    setpoint = recorded
            messages[topic][name] = setpoint
        return messages

    def safe(self, moving: bool, now_s: float) -> Messages:
        """Zero velocities, the stated efforts, and the setpoints that hold joints where they are.

        A topic whose setpoints were never heard or sent is left out. Its joints hold by themselves.
        """
        messages = self.stops()
        for topic, name, _, joint in self._joints():
            messages[topic][name] = joint.hold(now_s) if moving else joint.setpoint
        return {topic: m for topic, m in messages.items() if math.isfinite(sum(m.values()))}

    def action_of(self, messages: Messages) -> Floats:
        return np.array([messages[t][name] for t, c in self._commands.items() for name in c.fields])

    def with_action(self, messages: Messages, action: Floats) -> Messages:
        values = iter(action.tolist())
        return {
            topic: messages[topic] | {name: next(values) for name in command.fields}
            for topic, command in self._commands.items()
        }

    def stops(self) -> Messages:
        """The safe velocities and efforts, with NaN for each position."""
        return {
            topic: {name: entry.stop for name, entry in entries.items()}
            for topic, entries in self._entries.items()
        }

    def _joints(self) -> Iterator[tuple[str, str, _Entry, Joint]]:
        for topic, entries in self._entries.items():
            for name, entry in entries.items():
                if entry.joint:
                    yield topic, name, entry, entry.joint

    def _add(
        self, command: Command, name: str, column: int | None, recorded: float | None = None
    ) -> None:
        entry = self._entries[command.topic][name] = _Entry(column)
        interface = interface_of(command, name, self._interface)
        stated = self._safe_effort
        if interface == POSITION:
            entry.joint = Joint(*self._timing)
            entry.reading = position_field(command, name)
        elif column is None and f"position.{name.partition('.')[2]}" in command.fields:
            entry.stop = recorded or 0.0  # beside a position, it is the servo's limit
        elif interface == VELOCITY:
            entry.stop = 0.0
        elif len(stated) == 1 or column is not None:
            entry.stop = stated[column or 0] if len(stated) > 1 else stated[0]
        elif recorded is not None:
            entry.stop = recorded
