"""Decides which topics are readings and which are commands, from their types and names."""

import re
from typing import NamedTuple

from psm_ros.core.errors import InputError
from psm_ros.core.spec import Command, Sensor, Spec
from psm_ros.sensors.messages import IMU, JOINT_STATE, ODOMETRY, POSE_STAMPED, TWIST, TWIST_STAMPED
from psm_ros.sensors.recording import Recording

_COMMAND_WORDS = re.compile(
    r"(?<![a-z])(cmd|commands?|commanded|targets?|goals?|desired|setpoints?|references?|teleop)(?![a-z])",
    re.IGNORECASE,
)
HOW_TO_SETTLE = "run 'psm inspect BAG --write-spec robot.yaml', edit that, and fit with --spec"


class TopicChoice(NamedTuple):
    spec: Spec  # topics only
    notes: list[str]
    conflict: str  # why this spec is only a guess that must not be fitted unseen; else empty


def choose_topics(recordings: list[Recording]) -> TopicChoice:
    seen = {
        name: track.type for r in recordings for name, track in r.tracks.items() if track.fields
    }
    sensors, commands, notes, conflict = [], [], [], ""
    for name, kind in sorted(seen.items()):
        commanding = bool(_COMMAND_WORDS.search(name))
        if kind == POSE_STAMPED:
            notes.append(
                f"{name} is left out, as a pose says where a robot is and not how it behaves."
            )
        elif lacking := [r.path for r in recordings if name not in r.tracks]:
            notes.append(f"{name} is left out, as {lacking[0]} does not have it.")
            if commanding:
                conflict = f"{name} looks like a command, but {lacking[0]} does not have it"
        elif kind in (IMU, ODOMETRY) or (kind == JOINT_STATE and not commanding):
            sensors.append(name)
        elif commanding:
            commands.append(name)
        else:
            notes.append(
                f"{name} is left out, as it is ambiguous whether it is a command or a reading. "
                f"To use it, {HOW_TO_SETTLE}."
            )
    if not sensors:
        found = ", ".join(f"{n} ({t.type})" for n, t in sorted(recordings[0].topics.items())[:12])
        shared = " that every bag shares" if len(recordings) > 1 else ""
        raise InputError(
            f"found no Imu, JointState or Odometry readings{shared}; "
            f"{recordings[0].path} has {found}"
        )

    # A velocity passes through muxes and smoothers, and only the last topic drives the robot.
    twists = [name for name in commands if seen[name] in (TWIST, TWIST_STAMPED)]
    if len(twists) > 1:
        plain = [name for name in twists if name.endswith("/cmd_vel")]
        chosen = (plain or twists)[0]
        doubt = f"it is ambiguous which of {', '.join(twists)} drives the robot"
        notes.append(f"Chose {chosen}, but {doubt}. To change that, {HOW_TO_SETTLE}.")
        commands = [name for name in commands if name == chosen or name not in twists]
        if len(plain) != 1:
            conflict = doubt
    spec = Spec(
        observations=[Sensor(topic=name) for name in sensors],
        actions=[Command(topic=name) for name in commands],
    )
    return TopicChoice(spec, notes, conflict)
