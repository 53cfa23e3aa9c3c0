"""Completes a spec from recordings: its topics' fields, its period and its clocks."""

import numpy as np
from pydantic import ValidationError

from psm_ros.core.episode import MAX_CHANNELS
from psm_ros.core.errors import InputError
from psm_ros.core.spec import MAX_PERIOD_S, MIN_PERIOD_S, SLOW_HZ, Sensor, Source, Spec, timekeepers
from psm_ros.core.spec_file import describe
from psm_ros.data.infer_spec.command_entries import with_entries
from psm_ros.data.infer_spec.sources import complete_source
from psm_ros.data.messages.defaults import CAMERAS
from psm_ros.data.timing import offset_from
from psm_ros.data.track import Recording

FASTEST_HZ = 100.0  # of frames, unless a spec asks for more
MOST_FRAMES_PER_SAMPLE = 10
COMPONENTS, LEAST_COMPONENTS = 32, 8  # for all cameras together, and for each


def complete_spec(partial: Spec, recordings: list[Recording]) -> tuple[Spec, list[str]]:
    """The whole spec, and notes on what was left out."""
    notes: list[str] = []
    cameras = sum(recordings[0].tracks[s.topic].type in CAMERAS for s in partial.observations)
    components = max(COMPONENTS // max(cameras, 1), LEAST_COMPONENTS)

    def completed[AnySource: Source](sources: list[AnySource]) -> list[AnySource]:
        whole = [complete_source(source, recordings, components, notes) for source in sources]
        return [source for source in whole if source is not None]

    sensors, commands = completed(partial.observations), completed(partial.actions)
    if not sensors:
        raise InputError("too little data: no reading is left to learn from. " + " ".join(notes))
    commands = [with_entries(command, sensors, recordings[-1]) for command in commands]
    targets = completed(partial.targets)
    if len(targets) < len(partial.targets):
        raise InputError("a target cannot be learned. " + " ".join(notes))
    if (
        count := sum(len(source.fields) for source in [*sensors, *commands, *targets])
    ) > MAX_CHANNELS:
        raise InputError(
            f"{count} fields is past the limit of {MAX_CHANNELS}; list fewer in a spec"
        )
    period_s = partial.period_s or period_for(sensors)
    if period_s > MAX_PERIOD_S:
        raise InputError(
            f"readings come {period_s:g} s apart, past the limit of {MAX_PERIOD_S:g} s; "
            "check the unit of their times"
        )
    fastest = max(sensor.rate_hz for sensor in sensors)
    if period_s < (least := max(MIN_PERIOD_S, 1 / (fastest * MOST_FRAMES_PER_SAMPLE))):
        raise InputError(
            f"a period of {period_s:g} s is too short for sensors at up to {fastest:.4g} Hz; "
            f"the least period_s is {least:.3g}"
        )
    lead = Spec(period_s=period_s, observations=sensors).lead

    def with_offset[AnySource: Source](source: AnySource) -> AnySource:
        offsets = [
            offset_from(r.tracks[source.topic], r.tracks[lead.topic], lead.use_stamps)
            for r in recordings
        ]
        own_clock = source.use_stamps and source is not lead
        return source.model_copy(update={"clock_offset_s": offsets[-1] if own_clock else 0.0})

    sensors, commands = [with_offset(s) for s in sensors], [with_offset(c) for c in commands]
    try:
        return Spec(
            period_s=period_s, observations=sensors, actions=commands, targets=targets
        ), notes
    except ValidationError as error:
        raise InputError(describe(error)) from error


def period_for(sensors: list[Sensor]) -> float:
    """That of the slowest sensor that is not slow, so that every frame has fresh readings."""
    rates = [sensor.rate_hz for sensor in timekeepers(sensors)]
    rate = min((rate for rate in rates if rate >= SLOW_HZ), default=max(rates))
    return float(f"{np.ceil(rate / FASTEST_HZ - 0.05).clip(1) / rate:.3g}")
