"""Completes a spec from recordings: its topics' fields, its period and its clocks."""

import numpy as np
from pydantic import ValidationError

from psm_ros.core.body import AXES, find_up
from psm_ros.core.episode import MAX_CHANNELS
from psm_ros.core.errors import InputError
from psm_ros.core.spec import MAX_PERIOD_S, SLOW_HZ, Sensor, Source, Spec, Target, clock_sensors
from psm_ros.core.spec_file import describe
from psm_ros.data.infer_spec.choices import Choices
from psm_ros.data.infer_spec.columns import choose_columns
from psm_ros.data.infer_spec.command_entries import with_entries
from psm_ros.data.infer_spec.evidence import Evidence
from psm_ros.data.infer_spec.sources import complete_source
from psm_ros.data.infer_spec.timing import repeats, with_timeouts
from psm_ros.data.infer_spec.topics import choose_topics, is_px4
from psm_ros.data.infer_spec.width import within_limit
from psm_ros.data.messages.defaults import CAMERAS, IMU
from psm_ros.data.track import Recording, offset_from

MIN_PERIOD_S = 1e-4
FASTEST_HZ = 100.0  # of frames, unless a spec asks for more
MAX_FRAMES_PER_SAMPLE = 10
COMPONENTS = 16  # for all cameras together
MIN_COMPONENTS = 8  # for each


def infer_spec(recordings: list[Recording], choices: Choices) -> tuple[list[Recording], Spec]:
    """For recordings that were read without a spec: them as the spec reads them, and that spec."""
    by_column = all(recording.table and not is_px4(recording) for recording in recordings)
    recordings, topics = (choose_columns if by_column else choose_topics)(recordings, choices)
    return recordings, complete_spec(topics, recordings, choices)


def complete_spec(partial: Spec, recordings: list[Recording], choices: Choices) -> Spec:
    """The whole spec. What is chosen or left out is added to `choices`."""
    notes = choices.notes
    cameras = sum(recordings[0].tracks[s.topic].type in CAMERAS for s in partial.observations)
    components = max(COMPONENTS // max(cameras, 1), MIN_COMPONENTS)

    def completed[AnySource: Source](sources: list[AnySource]) -> list[AnySource]:
        whole = [complete_source(source, recordings, components, choices) for source in sources]
        return [source for source in whole if source is not None]

    sensors = completed(partial.observations)
    commands = completed(partial.actions)
    if not sensors:
        raise InputError("too little data: no reading is left to learn from. " + " ".join(notes))
    commands = [with_entries(command, sensors, recordings[-1]) for command in commands]
    targets = completed(partial.targets)
    if len(targets) < len(partial.targets):
        raise InputError("a target cannot be learned. " + " ".join(notes))
    if not commands and all(sensor.type == IMU for sensor in sensors):
        pairs = zip(targets, partial.targets, strict=True)
        targets = [target if typed.fields else _tilt_alone(target) for target, typed in pairs]
    tracks = recordings[0].tracks
    counts = [repeats(tracks[sensor.topic], sensor.fields)[0] for sensor in sensors]
    fresh = [
        s.model_copy(update={"rate_hz": s.rate_hz / n})
        for s, n in zip(sensors, counts, strict=True)
    ]
    period_s = partial.period_s or period_for(fresh)
    for sensor, count in zip(sensors, counts, strict=True):
        if count > 1 and not partial.period_s:
            notes.append(
                f"{sensor.topic} repeats each value {count:.3g} times; it is that much slower."
            )
    if period_s > MAX_PERIOD_S:
        raise InputError(
            f"readings come {period_s:g} s apart, past the limit of {MAX_PERIOD_S:g} s; "
            "check the unit of their times"
        )
    fastest = max(sensor.rate_hz for sensor in sensors)
    least = max(MIN_PERIOD_S, 1 / (fastest * MAX_FRAMES_PER_SAMPLE))
    if period_s < least:
        raise InputError(
            f"a period of {period_s:g} s is too short for sensors at up to {fastest:.4g} Hz; "
            f"the least period_s is {least:.3g}"
        )
    lead = Spec(period_s=period_s, observations=sensors).lead
    evidence = Evidence(recordings, lead.topic, period_s)
    room = MAX_CHANNELS - sum(len(source.fields) for source in [*commands, *targets])
    sensors = within_limit(sensors, partial, room, commands, evidence, choices)
    lead = Spec(period_s=period_s, observations=sensors).lead
    commands = with_timeouts(commands, partial, sensors, evidence, choices)

    def with_offset[AnySource: Source](source: AnySource) -> AnySource:
        tracks = recordings[-1].tracks
        offset_s = 0.0
        if source.use_stamps and source is not lead:
            offset_s = offset_from(tracks[source.topic], tracks[lead.topic], lead.use_stamps)
        return source.model_copy(update={"clock_offset_s": offset_s})

    sensors = [with_offset(sensor) for sensor in sensors]
    commands = [with_offset(command) for command in commands]
    try:
        spec = Spec(period_s=period_s, observations=sensors, actions=commands, targets=targets)
    except ValidationError as error:
        raise InputError(describe(error)) from error
    return spec


def _tilt_alone(target: Target) -> Target:
    """Of a pose, since an IMU alone cannot tell a speed."""
    fields = {name: unit for name, unit in target.fields.items() if name not in AXES}
    return target.model_copy(update={"fields": fields}) if find_up([target]) else target


def period_for(sensors: list[Sensor]) -> float:
    """The period of the slowest sensor of SLOW_HZ or more, so each frame has fresh readings."""
    rates = [sensor.rate_hz for sensor in clock_sensors(sensors)]
    rate = min((rate for rate in rates if rate >= SLOW_HZ), default=max(rates))
    return float(f"{np.ceil(rate / FASTEST_HZ - 0.05).clip(1) / rate:.3g}")
