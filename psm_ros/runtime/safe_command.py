"""The command that stops a robot: zero velocity, the present position, or what the user states."""

import math
import re
from collections.abc import Sequence

import numpy as np

from psm_ros.core.episode import Floats
from psm_ros.core.errors import InputError, unknown
from psm_ros.core.spec import Command, Spec
from psm_ros.sensors.messages import ARRAY, JOINT_STATE, JOINT_TRAJECTORY, TWISTS
from psm_ros.sensors.orientation import Values

INTERFACES = ("position", "velocity", "effort")
WRITABLE = (*TWISTS, JOINT_STATE, ARRAY, JOINT_TRAJECTORY)
_FIELDS = {
    **dict.fromkeys(TWISTS, r"(linear|angular)\.[xyz]"),
    **dict.fromkeys((JOINT_STATE, JOINT_TRAJECTORY), r"(position|velocity|effort)\..+"),
    ARRAY: r"data\.\d+",
}


def interfaces_of(command: Command, stated: str) -> list[str]:
    """For each field. Refuses a command that cannot be written whole."""
    if command.type not in WRITABLE:
        raise InputError(f"cannot write {command.topic}: {unknown('type', command.type, WRITABLE)}")
    for name in command.fields:
        if not re.fullmatch(_FIELDS[command.type], name):
            raise InputError(f"cannot write '{name}' in a {command.type} on {command.topic}")
    if command.type in TWISTS:
        return ["velocity"] * len(command.fields)
    if command.type != ARRAY:
        return [name.partition(".")[0] for name in command.fields]
    if set(command.fields) != {f"data.{index}" for index in range(len(command.fields))}:
        raise InputError(
            f"{command.topic} has entries that the model lacks; fit it with 'fields: data'"
        )
    named = [name for name in INTERFACES if name in command.topic.lower()]
    if not stated and len(named) != 1:
        raise InputError(
            f"set 'interface' to say what {command.topic} commands: {', '.join(INTERFACES)}"
        )
    if stated not in ("", *INTERFACES):
        raise InputError(unknown("interface", stated, INTERFACES))
    return [stated or named[0]] * len(command.fields)


class SafeCommand:
    """Follows the topics, so as to know where the joints are and what they were told."""

    def __init__(self, spec: Spec, interface: str, stated: Sequence[float], stale_s: float) -> None:
        self._fields = [
            (command.topic, name) for command in spec.actions for name in command.fields
        ]
        kinds = np.array([k for command in spec.actions for k in interfaces_of(command, interface)])
        self.velocities, self._positions = kinds == "velocity", kinds == "position"
        self._commands, self._stale_s = {command.topic for command in spec.actions}, stale_s
        if len(stated) not in (0, 1, len(kinds)) or not np.isfinite(stated).all():
            raise InputError(f"'safe_effort' needs one finite value, or {len(kinds)}")
        if "effort" in kinds and not len(stated):
            raise InputError("zero effort can drop an arm, so state the safe one in 'safe_effort'")
        self._resting = np.where(kinds == "effort", stated if len(stated) else 0.0, 0.0)
        self._sensors: list[set[str]] = [set() for _ in kinds]
        self._told = np.full(len(kinds), np.nan)
        self._measured, self._measured_s = np.full((2, len(kinds)), np.nan)

    def hear(self, topic: str, values: Values, now_s: float) -> None:
        for index, (own, name) in enumerate(self._fields):
            if math.isfinite(value := values.get(name, math.nan)):
                if topic == own:
                    self._told[index] = value
                elif topic not in self._commands and self._positions[index]:
                    # Of two arms with the same joint names, it cannot tell which it commands.
                    self._sensors[index].add(topic)
                    sure = len(self._sensors[index]) == 1
                    self._measured[index], self._measured_s[index] = (
                        value,
                        now_s if sure else np.nan,
                    )

    def sent(self, command: Floats) -> None:
        self._told = command.copy()

    def values(self, now_s: float) -> Floats:
        """NaN where a position is not known.

        An old reading would send a joint back to where it was, so the last setpoint serves then.
        """
        fresh = now_s - self._measured_s <= self._stale_s
        return np.where(self._positions, np.where(fresh, self._measured, self._told), self._resting)
