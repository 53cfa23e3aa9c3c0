"""Decides which columns of logs are readings and which are commands, from names and then data."""

import numpy as np

from psm_ros.core.episode import Floats
from psm_ros.core.errors import InputError
from psm_ros.core.spec import Command, Sensor, Spec
from psm_ros.data.infer_spec.choices import Choices, spec_lines
from psm_ros.data.infer_spec.evidence import DRIVES, LEAST_EFFECT, Evidence
from psm_ros.data.infer_spec.timing import repeats
from psm_ros.data.table_reader import as_topics, command_topics
from psm_ros.data.tables import layout as layouts
from psm_ros.data.tables.table import Table
from psm_ros.data.track import Recording

MOST_TRIED = 32  # columns without a telling name


def choose_columns(recordings: list[Recording], choices: Choices) -> tuple[list[Recording], Spec]:
    """The recordings with their columns regrouped by role, and a spec of those topics."""
    tables = [recording.table for recording in recordings if recording.table]
    for recording, table in zip(recordings, tables, strict=True):
        choices.left_out |= layouts.not_offered(table)
        for name in {name for other in tables for name in other.columns} - table.columns.keys():
            choices.left_out.setdefault(name, f"not in {recording.path}")
    unused = set(choices.left_out)
    for name in sorted(unused):
        lacking = choices.left_out[name].removeprefix("not in ")
        if lacking != choices.left_out[name] and any(_is_sure(t, name) for t in tables):
            choices.conflict = f"{name} looks like a command, but {lacking} does not have it"
    if unused >= tables[0].columns.keys():
        raise InputError(
            f"{recordings[0].path} and the other logs share no column. If they are one run, put "
            "them in one folder"
        )
    commands = layouts.named_commands(tables[0]) - unused

    def regrouped() -> tuple[list[Recording], layouts.Layout, set[str]]:
        layout = layouts.layout_of(tables[0], commands, unused)
        topics = command_topics(layout, commands)
        pairs = zip(recordings, tables, strict=True)
        return [as_topics(r.path, table, layout, topics) for r, table in pairs], layout, topics

    reasons = _roles(*regrouped()[:2], tables[0], commands, choices)
    recordings, layout, topics = regrouped()
    for topic, fields in layout.items():
        choices.reasons[topic] = (
            "named like a command" if topic in topics else "not named like a command"
        )
        choices.reasons |= {f"{topic}/{f}": reasons[c] for f, c in fields.items() if c in reasons}
    if topics == layout.keys():
        lines = spec_lines("observations", layouts.READINGS, [min(commands)])
        raise InputError(
            f"every column is named like a command; list the readings in a spec:{lines}"
        )
    sensors = [Sensor(topic=topic) for topic in sorted(layout) if topic not in topics]
    return recordings, Spec(
        observations=sensors, actions=[Command(topic=t) for t in sorted(topics)]
    )


def _is_sure(table: Table, name: str) -> bool:
    return name in table.columns and layouts.is_surely_command(table.columns[name])


def _roles(
    recordings: list[Recording],
    layout: layouts.Layout,
    table: Table,
    commands: set[str],
    choices: Choices,
) -> dict[str, str]:
    """Corrects `commands` by the data, and returns the reason for each column that it judged."""
    places = {column: (topic, [f]) for topic in layout for f, column in layout[topic].items()}
    tracks = recordings[0].tracks
    readings = [name for name in places if name not in commands]
    doubtful = [name for name in places if name in commands and not _is_sure(table, name)]
    if commands and not doubtful:
        return {}
    lead = max((places[name][0] for name in readings or places), key=lambda t: len(tracks[t].order))
    held_s = min(repeats(track, track.fields, min)[1] for track in tracks.values())
    evidence = Evidence(recordings, lead, held_s)
    sure = [
        evidence.commands(*places[name]) for name in sorted(commands - {*doubtful})[:MOST_TRIED]
    ]
    measured = [evidence.readings(*places[name]) for name in readings[:MOST_TRIED]]
    reasons = {}
    for name in doubtful[:MOST_TRIED]:
        others = [evidence.commands(*places[other]) for other in sorted(commands - {name})]
        reasons[name] = "named like an actuator, and follows no command"
        if evidence.follows(evidence.readings(*places[name]), others[:MOST_TRIED]):
            commands.remove(name)
            reasons[name] = "follows a command, so it is measured"
        elif sure and measured and not _acts(evidence, places[name], np.hstack(measured), sure):
            commands.remove(name)
            reasons[name] = "shows no effect beside the commands, so it is measured"
    if commands >= places.keys():
        commands -= {*doubtful}
        return dict.fromkeys(doubtful, "there is no other reading")
    if not commands and 1 < len(readings) <= MOST_TRIED:
        reasons |= _unnamed_commands(evidence, places, commands, choices)
    return reasons


def _acts(
    evidence: Evidence, place: tuple[str, list[str]], readings: Floats, others: list[Floats]
) -> bool:
    signal = evidence.commands(*place)
    effect = evidence.drive(readings, signal, [np.hstack(others)])
    return effect > LEAST_EFFECT or evidence.is_stepped(signal) or not evidence.enough


def _unnamed_commands(
    evidence: Evidence,
    places: dict[str, tuple[str, list[str]]],
    commands: set[str],
    choices: Choices,
) -> dict[str, str]:
    """A command drives the others, and they do not drive it. So may a sensor, such as a gyroscope.

    Only one that moves in steps is therefore taken.
    """

    signals = {name: evidence.readings(*place) for name, place in places.items()}
    likely = []
    for name, own in signals.items():
        others = np.hstack([signal for other, signal in signals.items() if other != name])
        if evidence.drive(others, own) > DRIVES > evidence.drive(own, others):
            likely.append(name)
    commands |= {name for name in likely if evidence.is_stepped(signals[name])}
    if likely and not commands:
        plain = all(places[name][0] in layouts.GROUPS for name in likely)
        topic = layouts.COMMANDS if plain else likely[0]
        choices.notes.append(
            f"No column is named like a command, but {', '.join(likely)} drives the others. "
            "If it is one, move it in a spec to:"
            + spec_lines("actions", topic, likely if plain else ())
        )
    return dict.fromkeys(commands, "moves in steps, and drives the readings")
