"""Tells from names whether a reading or a command is a position, a velocity or an effort."""

import re

from psm_ros.core.errors import InputError, unknown
from psm_ros.core.spec import Command, Spec
from psm_ros.data.messages.defaults import ARRAY, JOINT_STATE, JOINT_TRAJECTORY, TWISTS

POSITION = "position"
VELOCITY = "velocity"
EFFORT = "effort"
INTERFACES = (POSITION, VELOCITY, EFFORT)
WRITABLE = (*TWISTS, JOINT_STATE, ARRAY, JOINT_TRAJECTORY)
_COMMAND_FIELDS = {
    **dict.fromkeys(TWISTS, r"(linear|angular)\.[xyz]"),
    **dict.fromkeys((JOINT_STATE, JOINT_TRAJECTORY), r"(position|velocity|effort)\..+"),
    ARRAY: r"data\.\d+",
}
# The parts of a field's path that give its quantity. The first that is found counts.
_WORDS = {
    **dict.fromkeys(("position", "positions", "point", "translation", "q", "yaw"), POSITION),
    **dict.fromkeys(("velocity", "velocities", "angular_velocity", "dq", "speed"), VELOCITY),
    **dict.fromkeys(("linear", "angular", "twist"), VELOCITY),
    **dict.fromkeys(("effort", "accel"), ""),
}


def reading_quantities(spec: Spec) -> list[str]:
    """For each reading POSITION or VELOCITY, or "" if it is neither or its name does not say."""
    return output_quantities(spec)[: len(spec.observation_names)]


def output_quantities(spec: Spec) -> list[str]:
    """`reading_quantities`, and then the same for the targets."""
    return [
        next((_WORDS[part] for part in field.split(".") if part in _WORDS), "")
        for source in (*spec.observations, *spec.targets)
        for field in source.fields
    ]


def interface_of(command: Command, field: str, stated: str = "") -> str:
    """What a field commands. An array's is `stated`, or else in its topic's name, or else ""."""
    if command.type in TWISTS:
        return VELOCITY
    if command.type != ARRAY:
        word = field.partition(".")[0]
        return word if word in INTERFACES else ""
    named = [name for name in INTERFACES if name in command.topic.lower()]
    return stated or (named[0] if len(named) == 1 else "")


def action_interfaces(spec: Spec, stated: str = "") -> list[str]:
    return [interface_of(c, field, stated) for c in spec.actions for field in c.fields]


def position_field(command: Command, field: str) -> str:
    """The reading that is known to be the position of this entry's joint, or else ""."""
    if command.type == ARRAY:
        return f"position.{command.joints[field]}" if field in command.joints else ""
    return field if interface_of(command, field) == POSITION else ""


def require_writable(command: Command, stated: str) -> None:
    """Refuse a command that cannot be written whole, or whose meaning is not known."""
    if command.type not in WRITABLE:
        raise InputError(f"cannot write {command.topic}: {unknown('type', command.type, WRITABLE)}")
    entries = {*command.fields, *command.held}
    for name in sorted(entries):
        if not re.fullmatch(_COMMAND_FIELDS[command.type], name):
            raise InputError(f"cannot write '{name}' in a {command.type} on {command.topic}")
    if command.type != ARRAY:
        return
    if entries != {f"data.{index}" for index in range(len(entries))}:
        raise InputError(
            f"{command.topic} has entries that the model lacks; fit it again, "
            "or to explore list them under 'held' in the spec"
        )
    if stated not in ("", *INTERFACES):
        raise InputError(unknown("interface", stated, INTERFACES))
    if not interface_of(command, "data.0", stated):
        raise InputError(
            f"set 'interface' to say what {command.topic} commands: {', '.join(INTERFACES)}"
        )
