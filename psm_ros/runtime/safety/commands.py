"""Makes whole commands from a model's actions, and knows the command that stops the robot.

A controller refuses a message that lacks any of its joints. So every entry is always sent: those
that the model leaves out keep still.
"""

import math
from collections.abc import Sequence

import numpy as np

from psm_ros.core.episode import Floats
from psm_ros.core.errors import InputError
from psm_ros.core.spec import Command, Spec
from psm_ros.data.messages import quantities
from psm_ros.data.messages.defaults import TWISTS
from psm_ros.data.messages.orientation import Values
from psm_ros.data.messages.quantities import EFFORT, POSITION, VELOCITY
from psm_ros.runtime.safety.joint import Joint

type Messages = dict[str, Values]
"""For each command topic that is to be written, the value of every entry."""

UNMOVED = 0.01  # rad or m; a joint this near to its place in the recording has the same setpoint


class Commands:
    def __init__(self, spec: Spec, interface: str, safe_effort: Sequence[float], stale_s: float):
        for command in spec.actions:
            quantities.require_writable(command, interface)
        self.interfaces = np.array(quantities.action_interfaces(spec, interface))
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
        # The safe velocities and efforts, with NaN for each position.
        self.stops: Messages = {topic: {} for topic in self._commands}
        self._joints: dict[tuple[str, str], Joint] = {}  # by the topic and name of each position
        columns = [(command, name) for command in spec.actions for name in command.fields]
        for column, (command, name) in enumerate(columns):
            self._add(command, name, column)
        for command in spec.actions:
            for name in command.held:
                self._add(command, name)

    def has_positions(self, topic: str) -> bool:
        return any(topic == joint_topic for joint_topic, _ in self._joints)

    def hear_command(self, topic: str, values: Values, due_s: float) -> None:
        """Take another sender's command, which also shows any entries that recordings lacked."""
        command = self._commands[topic]
        prefixes = {name.partition(".")[0] for name in command.fields}
        for name, value in values.items():
            if not math.isfinite(value) or command.type in TWISTS:
                continue
            if name not in self.stops[topic] and name.partition(".")[0] in prefixes:
                self._add(command, name)
            if joint := self._joints.get((topic, name)):
                joint.command(value, due_s)

    def hear_reading(self, topic: str, values: Values, now_s: float) -> None:
        for joint in self._joints.values():
            if math.isfinite(position := values.get(joint.reading, math.nan)):
                joint.measure(topic, position, now_s)

    def sent(self, messages: Messages, now_s: float) -> None:
        for (topic, name), joint in self._joints.items():
            if topic in messages:
                joint.command(messages[topic][name], now_s)

    def step(self, action: Sequence[float], now_s: float) -> None:
        for joint in self._joints.values():
            if joint.column is not None:
                joint.step(action[joint.column], now_s)

    def begin_motion(self) -> None:
        for joint in self._joints.values():
            joint.motion_steps = 0

    def forget_stale_setpoints(self, now_s: float) -> set[str]:
        """Returns the topics whose joints have been moved by something that was not heard."""
        topics = {t for (t, _), joint in self._joints.items() if joint.has_left_setpoint(now_s)}
        for (topic, _), joint in self._joints.items():
            if topic in topics:
                joint.command(math.nan, math.inf)
        return topics

    def distrust_setpoints(self) -> None:
        for joint in self._joints.values():
            joint.distrust_setpoint()

    def present(self, assumed: Sequence[float] | None, now_s: float) -> Messages:
        """The commands that leave the robot as it is, with NaN where that is not known.

        For a setpoint that nobody was heard to send, the filter's `assumed` action stands in.
        """
        messages = {topic: stops.copy() for topic, stops in self.stops.items()}
        for (topic, name), joint in self._joints.items():
            setpoint = joint.setpoint
            if math.isnan(setpoint) and assumed and joint.column is not None and joint.reading:
                setpoint = assumed[joint.column]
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
        messages = {topic: stops.copy() for topic, stops in self.stops.items()}
        for (topic, name), joint in self._joints.items():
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

    def _add(self, command: Command, name: str, column: int | None = None) -> None:
        """Add an entry to a message. `column` is in the model's action, or None if it is held."""
        interface = quantities.interface_of(command, name, self._interface)
        stop = math.nan
        if interface == POSITION:
            reading = quantities.position_field(command, name)
            self._joints[command.topic, name] = Joint(*self._timing, column, reading)
        elif column is None and f"position.{name.partition('.')[2]}" in command.fields:
            stop = command.held.get(name) or 0.0  # beside a position, it is the servo's limit
        elif interface == VELOCITY:
            stop = 0.0
        elif len(self._safe_effort) == 1:
            stop = self._safe_effort[0]
        elif column is not None:
            stop = self._safe_effort[column]
        elif (recorded := command.held.get(name)) is not None:
            stop = recorded
        self.stops[command.topic][name] = stop
