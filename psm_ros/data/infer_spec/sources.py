"""Completes one topic's part of a spec. What the user stated stays; the rest is chosen."""

import math
import re
from typing import Any

import numpy as np

from psm_ros.core.errors import InputError, unknown
from psm_ros.core.spec import MAX_RATE_HZ, Command, Sensor, Source, Target
from psm_ros.data.frames import require_fields
from psm_ros.data.infer_spec.choices import Choices
from psm_ros.data.infer_spec.fields import Fields
from psm_ros.data.messages.defaults import CAMERAS, JOINT_TRAJECTORY, TWISTS, unit
from psm_ros.data.messages.paths import matching
from psm_ros.data.messages.presets import preset_name
from psm_ros.data.messages.readers import require_same_sort
from psm_ros.data.track import Recording, Track, measure, stamps_advance

TWIST_TIMEOUT_S = 0.5  # as in ros2_controllers' diff_drive_controller
_ZERO_AT_REST = re.compile("velocity|effort|torque|force", re.IGNORECASE)


def complete_source[AnySource: Source](
    source: AnySource, recordings: list[Recording], components: int, choices: Choices
) -> AnySource | None:
    """None, with a note, if the topic is of no use. `components` is a camera's default."""
    tracks = [recording.tracks[source.topic] for recording in recordings]
    kind = tracks[0].type
    topic = source.topic
    fields = Fields(tracks)
    _require_role(source, kind)
    stated = source.model_dump(exclude_unset=True)
    units = {
        name: typed
        for path, typed in source.fields.items()
        for name in matching(path, tracks[0].fields) or [path]
    }
    checked = source.model_copy(update={"type": kind, "fields": units})
    for recording, track in zip(recordings, tracks, strict=True):
        require_same_sort(checked, track.type, recording.path)
        require_fields(recording, checked)
    if kind in CAMERAS:
        components = stated["components"] = stated.get("components") or components
        first, *others = (item.pixels for track in tracks for item in track.items if item)
        stated["frame_size"] = first.shape[1::-1]
        # An overview holds one frame of each recording, which cannot show a change.
        changes = len(others) < len(tracks) or any((other != first).any() for other in others)
        names = [f"code.{index}" for index in range(components)] if changes else []
    else:
        choose = {Sensor: fields.readings, Command: fields.commands, Target: fields.bounded}
        names = list(units) or choose[type(source)]()
        unused = fields.left_out(names) if names and not units else {}
        choices.left_out |= {f"{topic}/{name}": why for name, why in unused.items()}
    if not names:
        choices.notes.append(f"{topic} is left out, as its values never change.")
        return None
    # A headerless type keeps `use_stamps`, which then costs nothing.
    use_stamps = source.use_stamps and all(stamps_advance(t) for t in tracks if t.stamp_ns.any())
    rate_hz = float(np.median([measure(t, use_stamps, tuple(names)).rate_hz for t in tracks]))
    if not rate_hz and not isinstance(source, Command):
        choices.notes.append(f"{topic} is left out, as it has too few messages.")
        return None
    if rate_hz > MAX_RATE_HZ and not isinstance(source, Command):
        raise InputError(
            f"{topic} comes at {rate_hz:.3g} Hz, past the limit of {MAX_RATE_HZ:g} Hz; "
            "check the unit of its times"
        )
    chosen: dict[str, Any] = {}
    if isinstance(source, Command):
        chosen = silence(topic, kind, names, rate_hz)
    elif isinstance(source, Sensor) and kind not in CAMERAS:
        for key, test in (("unbounded", fields.is_unbounded), ("wrapped", fields.is_wrapped)):
            chosen[key] = [name for name in names if test(name)]
            if key in stated:
                stated[key] = _field_names(stated[key], topic, tracks[0])
        _field_names([*source.turns], topic, tracks[0])
        wrapped = dict.fromkeys([*stated.get("wrapped", chosen["wrapped"]), *source.turns])
        turns = {name: fields.least_turn(name) for name in wrapped if name in names}
        stated["wrapped"] = list(wrapped)
        stated["turns"] = {n: t for n, t in turns.items() if t > math.tau} | source.turns
    if not isinstance(source, Command):
        chosen |= zip(("frame_id", "parent_frame_id"), tracks[0].frames, strict=True)
    measured = {
        "type": kind,
        "fields": {n: units.get(n) or tracks[0].units.get(n) or unit(kind, n) for n in names},
        "use_stamps": use_stamps,
        "rate_hz": rate_hz,
    }
    whole = source.model_validate(chosen | stated | measured)
    if isinstance(whole, Command) and whole.timeout_s and whole.idle is None:
        if "timeout_s" in stated:
            raise InputError(f"{topic} has a timeout_s, so it needs an idle value too")
        return whole.model_copy(update={"timeout_s": None})
    return whole


def _require_role(source: Source, kind: str) -> None:
    if kind == JOINT_TRAJECTORY and not isinstance(source, Command):
        raise InputError(f"{source.topic} is a JointTrajectory, so list it under 'actions'")
    if kind not in CAMERAS:
        for key in ("components", "frame_size"):
            if getattr(source, key, None):
                raise InputError(f"{source.topic} is no camera, so it takes no '{key}'")
    elif not isinstance(source, Sensor):
        raise InputError(f"{source.topic} is a camera, so list it under 'observations'")
    elif source.fields or source.unbounded or source.wrapped:
        raise InputError(f"{source.topic} is a camera, so it takes 'components' and no fields")


def _field_names(paths: list[str], topic: str, track: Track) -> list[str]:
    for path in paths:
        if not matching(path, track.fields):
            raise InputError(f"{topic}: {unknown('field', path, track.fields)}")
    return [name for path in paths for name in matching(path, track.fields)]


def silence(topic: str, kind: str, names: list[str], rate_hz: float) -> dict[str, float | None]:
    """A command's `idle` and `timeout_s`: bases stop when commands do, and joints hold the last."""
    if kind in TWISTS:
        timeout_s = max(TWIST_TIMEOUT_S, round(1.5 / rate_hz, 2) if rate_hz >= 0.9 else 0)
        return {"idle": 0.0, "timeout_s": timeout_s}
    at_rest = all(_ZERO_AT_REST.search(topic + name.partition(".")[0]) for name in names)
    at_rest |= preset_name(kind).startswith("ackermann")
    return {"idle": 0.0 if at_rest else None}
