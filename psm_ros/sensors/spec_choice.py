"""Completes a spec from recordings. What the user stated stays; the rest is chosen or measured."""

import re
from typing import Any, TypeVar

import numpy as np
from pydantic import ValidationError

from psm_ros.core.episode import MAX_CHANNELS
from psm_ros.core.errors import InputError, unknown
from psm_ros.core.spec import MIN_PERIOD_S, Command, Sensor, Source, Spec, Target
from psm_ros.core.spec_file import describe
from psm_ros.sensors.field_choice import Fields
from psm_ros.sensors.frames import columns
from psm_ros.sensors.messages import READERS, TWIST, TWIST_STAMPED
from psm_ros.sensors.recording import Recording
from psm_ros.sensors.timing import measure, offset_from, stamps_advance

FASTEST_HZ = 100.0  # of frames, unless a spec asks for more
SLOW_HZ = 8.0  # a slower sensor is held between readings, and does not set the period
TWIST_TIMEOUT_S = 0.5  # as in ros2_controllers' diff_drive_controller
MOST_FRAMES_PER_SAMPLE = 10

AnySource = TypeVar("AnySource", bound=Source)


def complete_spec(partial: Spec, recordings: list[Recording]) -> tuple[Spec, list[str]]:
    """The whole spec, and notes on what was left out."""
    notes: list[str] = []

    def completed(sources: list[AnySource]) -> list[AnySource]:
        whole = [_complete(source, recordings, notes) for source in sources]
        return [source for source in whole if source is not None]

    sensors, commands = completed(partial.observations), completed(partial.actions)
    if not sensors:
        raise InputError("too little data: no reading is left to learn from. " + " ".join(notes))
    targets = completed(partial.targets)
    if len(targets) < len(partial.targets):
        raise InputError("a target cannot be learned. " + " ".join(notes))
    if (
        count := sum(len(source.fields) for source in [*sensors, *commands, *targets])
    ) > MAX_CHANNELS:
        raise InputError(
            f"{count} fields is past the limit of {MAX_CHANNELS}; list fewer in a spec"
        )
    period_s = partial.period_s or _period(sensors)
    fastest = max(sensor.rate_hz for sensor in sensors)
    if period_s < (least := max(MIN_PERIOD_S, 1 / (fastest * MOST_FRAMES_PER_SAMPLE))):
        raise InputError(
            f"a period of {period_s:g} s is too short for sensors at up to {fastest:.4g} Hz; "
            f"the least period_s is {least:.3g}"
        )
    lead = Spec(period_s=period_s, observations=sensors).lead

    def with_offset(source: AnySource) -> AnySource:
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


def _complete(source: AnySource, recordings: list[Recording], notes: list[str]) -> AnySource | None:
    tracks = [recording.tracks[source.topic] for recording in recordings]
    kind, fields = tracks[0].type, Fields(tracks)
    stated = source.model_dump(exclude_unset=True)
    for recording in recordings:
        columns(recording, source)
    choose = {Sensor: fields.readings, Target: fields.bounded}.get(type(source), fields.moving)
    names = list(source.fields) or choose()
    if not names:
        notes.append(f"{source.topic} is left out, as its values never change.")
        return None
    # A headerless type keeps `use_stamps`, which then costs nothing.
    use_stamps = source.use_stamps and all(
        stamps_advance(t) or not t.stamp_ns.any() for t in tracks
    )
    rate_hz = float(np.median([measure(t, use_stamps, tuple(names)).rate_hz for t in tracks]))
    if not rate_hz and not isinstance(source, Command):
        notes.append(f"{source.topic} is left out, as it has too few messages.")
        return None
    chosen: dict[str, Any]
    if isinstance(source, Sensor):
        for name in source.unbounded + source.wrapped:
            if source.fields.get(name) is None and name not in tracks[0].fields:
                raise InputError(f"{source.topic}: {unknown('field', name, names)}")
        chosen = {
            "unbounded": [name for name in names if fields.is_unbounded(name)],
            "wrapped": [name for name in names if fields.is_wrapped(name)],
        }
    elif isinstance(source, Target):
        chosen = {"frame_id": tracks[0].frame_id}
    else:
        chosen = _silence(source.topic, kind, names, rate_hz)
    measured = {
        "type": kind,
        "fields": {name: source.fields.get(name) or READERS[kind].unit(name) for name in names},
        "use_stamps": use_stamps,
        "rate_hz": rate_hz,
    }
    whole = source.model_validate(chosen | stated | measured)
    if isinstance(whole, Command) and whole.timeout_s and whole.idle is None:
        if "timeout_s" in stated:
            raise InputError(f"{source.topic} has a timeout_s, so it needs an idle value too")
        return whole.model_copy(update={"timeout_s": None})
    return whole


def _silence(topic: str, kind: str, names: list[str], rate_hz: float) -> dict[str, float | None]:
    """Base drivers stop when commands do. Joint controllers hold the last one."""
    if kind in (TWIST, TWIST_STAMPED):
        timeout_s = max(TWIST_TIMEOUT_S, round(1.5 / rate_hz, 2) if rate_hz >= 0.9 else 0)
        return {"idle": 0.0, "timeout_s": timeout_s}
    at_rest = all(re.search("velocity|effort|torque", topic + n.partition(".")[0]) for n in names)
    return {"idle": 0.0 if at_rest else None}


def _period(sensors: list[Sensor]) -> float:
    """That of the slowest sensor that is not slow, so that every frame has fresh readings."""
    rates = [sensor.rate_hz for sensor in sensors]
    rate = min((rate for rate in rates if rate >= SLOW_HZ), default=max(rates))
    return float(f"{np.ceil(rate / FASTEST_HZ - 0.05).clip(1) / rate:.3g}")
