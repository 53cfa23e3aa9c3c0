"""Decides which topics are readings and which are commands, from types, names and then data."""

import numpy as np

from psm_ros.core.errors import InputError
from psm_ros.core.spec import Command, Sensor, Spec
from psm_ros.data.infer_spec import roles
from psm_ros.data.infer_spec.choices import Choices
from psm_ros.data.messages import defaults as messages
from psm_ros.data.messages import names
from psm_ros.data.messages.defaults import CAMERAS
from psm_ros.data.messages.presets import PRESETS, PX4, preset_name
from psm_ros.data.messages.readers import CSV, DEFAULT_TYPES, SENSOR_TYPES
from psm_ros.data.tables.layout import not_offered
from psm_ros.data.track import Recording

ALWAYS_READINGS = (messages.IMU, messages.ODOMETRY, *CAMERAS)
FALLBACKS = {
    messages.POSE_STAMPED: "a pose says where a robot is and not how it behaves",
    messages.LASER_SCAN: "a scan shows a robot's surroundings and not how it behaves",
}


def choose_topics(recordings: list[Recording], choices: Choices) -> tuple[list[Recording], Spec]:
    """The recordings less the fields that are of no use, and a spec that has only topics."""
    seen = _usable(recordings, choices)
    recordings = [_narrowed(recording, choices) for recording in recordings]
    found = roles.Candidates()
    fallbacks = []
    for name, kind in seen.items():
        preset = _preset(name, kind)
        named = names.is_command(name)
        if not any(np.isfinite(x).any() for x in recordings[0].tracks[name].fields.values()) and (
            kind not in CAMERAS
        ):
            choices.left_out[name] = "no numbers about its motion"
        elif kind in FALLBACKS:
            fallbacks.append(name)
        elif twins := messages.compressed_topics(name) & seen.keys():
            choices.notes.append(f"{name} is left out, as {min(twins)} shows the same.")
        elif preset and PRESETS[preset].command:
            found.likely[name] = preset
        elif preset or kind in ALWAYS_READINGS or (kind in (*SENSOR_TYPES, CSV) and not named):
            found.sensors.append(name)
            choices.reasons[name] = "its type"
        elif kind == messages.JOINT_TRAJECTORY or (named and kind in (*DEFAULT_TYPES, CSV)):
            found.commands.append(name)
            choices.reasons[name] = "named like a command"
        elif any(test(x) for test in (names.is_command, names.is_actuator) for x in (name, kind)):
            found.likely[name] = ""
        elif names.is_truth(name):
            choices.left_out[name] = "named like ground truth, which a spec can make a target"
        else:
            found.unknown.append(name)
    roles.settle(found, recordings, choices)
    sensors = found.sensors or [name for name in fallbacks if not names.is_command(name)]
    choices.reasons |= {name: "there is no other reading" for name in fallbacks if name in sensors}
    choices.left_out |= {name: FALLBACKS[seen[name]] for name in fallbacks if name not in sensors}
    if not sensors:
        listed = ", ".join(f"{n} ({kind})" for n, kind in sorted(recordings[0].types.items())[:12])
        shared = " that every bag shares" if len(recordings) > 1 else ""
        raise InputError(
            f"found no readings of a known type{shared}; list others under 'observations' in a "
            f"spec. {recordings[0].path} has {listed}. {' '.join(choices.notes)}".strip()
        )
    spec = Spec(
        observations=[Sensor(topic=name) for name in sorted(sensors)],
        actions=[Command(topic=name) for name in sorted(found.commands)],
    )
    return recordings, spec


def is_px4(recording: Recording) -> bool:
    """Whether it is a log of PX4's topics, of which there are too many to use them all."""
    presets = (preset_name(name) for name, kind in recording.types.items() if kind == CSV)
    return any(preset in PX4 and not PX4[preset].command for preset in presets)


def _preset(name: str, kind: str) -> str:
    return preset_name(name if kind == CSV else kind)


def _usable(recordings: list[Recording], choices: Choices) -> dict[str, str]:
    """The types of the topics that were read in every recording. The others get a reason."""
    types = {name: kind for recording in recordings for name, kind in recording.types.items()}
    px4 = is_px4(recordings[0])
    for recording in recordings:
        choices.left_out |= not_offered(recording.table) if recording.table else {}
    seen = {}
    for name, kind in sorted(types.items()):
        tracks = [r.tracks[name] for r in recordings if name in r.tracks]
        commanding = kind == messages.JOINT_TRAJECTORY or names.is_command(name)
        if px4 and not _preset(name, kind):
            choices.left_out[name] = "not among PX4's main sensors and commands"
        elif problem := next((track.problem for track in tracks if track.problem), ""):
            doubt = "may be a command, but " if commanding else ""
            choices.notes.append(f"{name} {doubt}is left out, as {problem}.")
        elif not any(track.fields or track.items for track in tracks):
            choices.left_out[name] = "neither its type nor its name suggests a sensor or a command"
        elif lacking := [r.path for r in recordings if name not in r.tracks]:
            choices.notes.append(f"{name} is left out, as {lacking[0]} does not have it.")
            readings = *ALWAYS_READINGS, *FALLBACKS
            if commanding and kind in (*DEFAULT_TYPES, CSV) and kind not in readings:
                choices.conflict = f"{name} looks like a command, but {lacking[0]} does not have it"
        else:
            seen[name] = kind
    return seen


def _narrowed(recording: Recording, choices: Choices) -> Recording:
    """A vendor's message also holds counters, temperatures and the like."""
    tracks = dict(recording.tracks)
    for name, track in tracks.items():
        preset = PRESETS.get(_preset(name, track.type))
        if preset or track.type not in (*DEFAULT_TYPES, CSV):
            kept = {
                field: values
                for field, values in track.fields.items()
                if (preset.takes(field) if preset else not names.is_housekeeping(field))
            }
            others = (f"{name}/{field}" for field in track.fields if field not in kept)
            choices.left_out |= dict.fromkeys(others, "not among the message's main fields")
            tracks[name] = track._replace(fields=kept)
    return recording._replace(tracks=tracks)


def choose_discrete(types: dict[str, str]) -> Spec | None:
    """A spec of the Bool, integer and String topics, for a model that takes only symbols."""
    topics = sorted(name for name, kind in types.items() if messages.DISCRETE.fullmatch(kind))
    sensors = [Sensor(topic=name) for name in topics if not names.is_command(name)]
    commands = [Command(topic=name) for name in topics if names.is_command(name)]
    return Spec(observations=sensors, actions=commands) if sensors else None
