"""Chooses among the readings of a recording that has more fields than a model can take."""

import numpy as np

from psm_ros.core.episode import MAX_CHANNELS
from psm_ros.core.errors import InputError
from psm_ros.core.spec import Command, Sensor, Spec
from psm_ros.data.infer_spec.choices import Choices
from psm_ros.data.infer_spec.evidence import Evidence

MOST_CHOSEN = 64  # a fit of many more is slow, and seldom better


def within_limit(
    sensors: list[Sensor],
    typed: Spec,
    room: int,
    commands: list[Command],
    evidence: Evidence,
    choices: Choices,
) -> list[Sensor]:
    """The sensors with at most `room` fields. Fields that the user listed all stay."""
    count = sum(len(sensor.fields) for sensor in sensors)
    if count <= room:
        return sensors
    total = count + MAX_CHANNELS - room
    listed = {sensor.topic for sensor in typed.observations if sensor.fields}
    free = [s for s in sensors if s.topic not in listed and not s.components]
    names = [f"{sensor.topic}/{field}" for sensor in free for field in sensor.fields]
    most = min(room - (count - len(names)), MOST_CHOSEN)
    if most < 1:
        raise InputError(
            f"{total} fields is past the limit of {MAX_CHANNELS}; list fewer in a spec"
        )
    readings = np.hstack([evidence.readings(sensor.topic, sensor.fields) for sensor in free])
    worth = evidence.worth(readings, [evidence.commands(c.topic, c.fields) for c in commands])
    ranked = [names[index] for index in np.argsort(-worth, kind="stable")]
    dropped = dict.fromkeys(
        ranked[most:], "past the limit on fields; listed from most to least use"
    )
    choices.left_out |= dropped
    choices.notes.append(
        f"{total} fields is past the limit of {MAX_CHANNELS}. The {most} readings are kept that "
        f"follow the commands best and have the least noise, led by {', '.join(ranked[:5])}. "
        "To choose others, edit the spec that 'psm inspect --write-spec' writes."
    )

    def narrowed(sensor: Sensor) -> Sensor:
        kept = {f: u for f, u in sensor.fields.items() if f"{sensor.topic}/{f}" not in dropped}
        lists = {
            key: [f for f in getattr(sensor, key) if f in kept] for key in ("unbounded", "wrapped")
        }
        turns = {field: turn for field, turn in sensor.turns.items() if field in kept}
        return sensor.model_copy(update={"fields": kept, "turns": turns} | lists)

    return [sensor for sensor in map(narrowed, sensors) if sensor.fields]
