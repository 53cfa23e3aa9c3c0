"""Decides which topics are readings and which are commands, from their types and names."""

from typing import NamedTuple

from psm_ros.core.errors import InputError
from psm_ros.core.spec import Command, Sensor, Spec
from psm_ros.data.messages import defaults as messages
from psm_ros.data.messages.defaults import CAMERAS, COMMAND_WORDS, TWISTS
from psm_ros.data.messages.readers import CSV, DEFAULT_TYPES
from psm_ros.data.track import Recording

ALWAYS_READINGS = (messages.IMU, messages.ODOMETRY, *CAMERAS)
USUALLY_READINGS = (messages.JOINT_STATE, messages.WRENCH_STAMPED, CSV)
FALLBACKS = {
    messages.POSE_STAMPED: "a pose says where a robot is and not how it behaves",
    messages.LASER_SCAN: "a scan shows a robot's surroundings and not how it behaves",
}
HOW_TO_SETTLE = "run 'psm inspect BAG --write-spec robot.yaml', edit that, and fit with --spec"


class TopicChoice(NamedTuple):
    spec: Spec  # topics only
    notes: list[str]
    conflict: str  # why this spec is only a guess that must not be fitted unseen; else empty


def choose_topics(recordings: list[Recording]) -> TopicChoice:
    tracks = {name: track for r in recordings for name, track in r.tracks.items()}
    seen = {name: track.type for name, track in tracks.items() if track.fields or track.items}
    notes = _unread(recordings)
    conflict = ""
    sensors = []
    commands = []
    fallbacks = []
    for name, kind in sorted(seen.items()):
        commanding = kind == messages.JOINT_TRAJECTORY or bool(COMMAND_WORDS.search(name))
        if lacking := [r.path for r in recordings if name not in r.tracks]:
            notes.append(f"{name} is left out, as {lacking[0]} does not have it.")
            if commanding and kind not in (*FALLBACKS, *ALWAYS_READINGS):
                conflict = f"{name} looks like a command, but {lacking[0]} does not have it"
        elif kind in FALLBACKS:
            fallbacks.append(name)
        elif twins := messages.compressed_topics(name) & seen.keys():
            notes.append(f"{name} is left out, as {min(twins)} shows the same.")
        elif kind in ALWAYS_READINGS or (kind in USUALLY_READINGS and not commanding):
            sensors.append(name)
        elif commanding:
            commands.append(name)
        else:
            notes.append(
                f"{name} is left out, as it is ambiguous whether it is a command or a reading. "
                f"To use it, {HOW_TO_SETTLE}."
            )
    sensors = sensors or [name for name in fallbacks if not COMMAND_WORDS.search(name)]
    notes += [f"{n} is left out, as {FALLBACKS[seen[n]]}." for n in fallbacks if n not in sensors]
    if not sensors:
        found = ", ".join(f"{n} ({kind})" for n, kind in sorted(recordings[0].types.items())[:12])
        shared = " that every bag shares" if len(recordings) > 1 else ""
        raise InputError(
            f"found no readings of a known type{shared}; list others under 'observations' in a "
            f"spec. {recordings[0].path} has {found}. {' '.join(notes)}".strip()
        )

    # A velocity passes through muxes and smoothers, and only the last topic drives the robot.
    twists = [name for name in commands if seen[name] in TWISTS]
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


def choose_discrete(types: dict[str, str]) -> Spec | None:
    """A spec of the Bool, integer and String topics, for a model that takes only symbols."""
    names = sorted(name for name, kind in types.items() if messages.DISCRETE.fullmatch(kind))
    sensors = [Sensor(topic=name) for name in names if not COMMAND_WORDS.search(name)]
    commands = [Command(topic=name) for name in names if COMMAND_WORDS.search(name)]
    return Spec(observations=sensors, actions=commands) if sensors else None


def _unread(recordings: list[Recording]) -> list[str]:
    """Notes on topics that could not be read, and on possible commands of unknown types."""
    notes = {}
    for recording in recordings:
        for name, kind in recording.types.items():
            if name in recording.tracks and recording.tracks[name].problem:
                notes[name] = f"{name} is left out, as {recording.tracks[name].problem}."
            elif kind not in (*DEFAULT_TYPES, CSV) and COMMAND_WORDS.search(name):
                notes[name] = f"{name} may be a command. To use it, list it in a spec's 'actions'."
    return list(notes.values())
