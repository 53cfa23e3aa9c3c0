"""Replays a recording through the aligner, in the order its messages were received."""

import math
from array import array
from collections.abc import Iterable, Iterator
from itertools import repeat
from typing import Any

import numpy as np

from psm_ros.core.episode import Episode, Floats, Integers
from psm_ros.core.errors import InputError, unknown
from psm_ros.core.spec import Source, Spec, Target
from psm_ros.data.align.aligner import Aligner, gap_ns
from psm_ros.data.messages.defaults import CAMERAS
from psm_ros.data.targets import targets_at
from psm_ros.data.timing import times_of
from psm_ros.data.track import Recording, Track

BLOCK = 512  # messages; the garbage collector would look through more
SHELVED = 1000
MAX_FRAMES = 10_000_000  # in one recording

Sample = tuple[str, int, int, Any]
"""A topic, a stamp, a receive time, and values in the spec's order or a thumbnail."""


def samples(recording: Recording, spec: Spec) -> Iterator[Sample]:
    require_usable(recording, spec)
    return _samples(recording, spec, None)


def require_usable(recording: Recording, spec: Spec) -> None:
    _require_few_frames(recording, spec)
    for source in spec.sources:
        require_fields(recording, source)


def _samples(recording: Recording, spec: Spec, shelf: list[Any] | None) -> Iterator[Sample]:
    """With a `shelf`, thumbnails go there, and every value of their sample is their place."""
    tracks = [recording.tracks[source.topic] for source in spec.sources]
    last = max(track.order[-1] if len(track.order) else -1 for track in tracks)
    first = min(track.order[0] if len(track.order) else last for track in tracks)
    for start in range(first, last + 1, BLOCK):
        orders = []
        block: list[Sample] = []
        for source, track in zip(spec.sources, tracks, strict=True):
            rows = slice(*track.order.searchsorted([start, start + BLOCK]))
            times = track.stamp_ns[rows].tolist(), track.receive_ns[rows].tolist()
            block += zip(repeat(source.topic), *times, _values(track, source, rows, shelf))
            orders.append(track.order[rows])
        for index in np.concatenate(orders).argsort(kind="stable").tolist():
            if (sample := block[index])[3] is not None:
                yield sample


def _values(track: Track, source: Source, rows: slice, shelf: list[Any] | None) -> list[Any]:
    count = len(track.order[rows])
    if track.type in CAMERAS:
        pictures = list(track.items[rows]) or [None] * count
        if shelf is None:
            return pictures
        places = enumerate(pictures, len(shelf))
        shelf += pictures
        return [picture and [float(place)] * len(source.fields) for place, picture in places]
    if track.items:
        return [item.flat(source.fields) for item in track.items[rows]]
    absent = np.full(count, np.nan)
    columns = [track.fields[f][rows] if f in track.fields else absent for f in source.fields]
    return list(np.stack(columns, 1).tolist())


def require_fields(recording: Recording, source: Source) -> None:
    track, place = recording.tracks[source.topic], f"{source.topic} in {recording.path}"
    if track.problem:
        raise InputError(f"{place} cannot be read: {track.problem}")
    for name in () if track.type in CAMERAS else source.fields:
        if name not in track.fields:
            choices = dict.fromkeys([*track.fields, *track.offered])
            raise InputError(f"{place}: {unknown('field', name, choices)}")
        if np.isnan(track.fields[name]).all():
            raise InputError(f"{place}: '{name}' is always NaN")


def _require_few_frames(recording: Recording, spec: Spec) -> None:
    """A pause too short to end an episode is filled with frames, which can outnumber messages."""
    steps = np.diff(times_of(recording.tracks[spec.lead.topic], spec.lead.use_stamps))
    span_s = steps[(steps > 0) & (steps <= gap_ns(spec))].sum() / 1e9
    if span_s > MAX_FRAMES * spec.period_s:
        raise InputError(
            f"{recording.path} spans {span_s:.0f} s, which at a period of {spec.period_s:g} s is "
            f"past the limit of {MAX_FRAMES} frames; split it, or set a longer period_s"
        )


def episodes_of(recording: Recording, spec: Spec) -> list[Episode]:
    """A new episode starts after each gap and each jump of the clock.

    A camera's columns are NaN, for a model's projection to fill in from the pictures.
    """
    require_usable(recording, spec)
    return list(episodes_in([recording], spec))


def all_episodes(recordings: Iterable[Recording], spec: Spec) -> list[Episode]:
    return [episode for recording in recordings for episode in episodes_of(recording, spec)]


def episodes_in(pieces: Iterable[Recording], spec: Spec) -> Iterator[Episode]:
    """From the pieces of one recording. Episodes also end with each piece, but commands go on."""
    aligner, width = Aligner(spec), len(spec.observation_names)
    shelf: list[Any] = []
    for piece in pieces:
        _require_few_frames(piece, spec)
        # Only the pictures that a frame may still be waiting for are kept.
        shelf[:-SHELVED] = [None] * len(shelf[:-SHELVED])
        runs: list[tuple[array[float], array[int]]] = []
        for topic, stamp_ns, receive_ns, values in _samples(piece, spec, shelf):
            for frame in aligner.push(topic, stamp_ns, receive_ns, values):
                if frame.first or not runs:
                    runs.append((array("d"), array("q")))
                runs[-1][0].fromlist(frame.observation + frame.action)
                runs[-1][1].fromlist([frame.stamp_ns, receive_ns])
        for numbers, times in runs:
            table = np.reshape(numbers, (-1, width + len(spec.action_names)))
            truth = [_truth(piece, target, np.reshape(times, (-1, 2))) for target in spec.targets]
            pictures = {}
            for topic, columns in spec.cameras.items():
                places = table[:, columns.start].tolist()
                found = (None if math.isnan(place) else shelf[int(place)] for place in places)
                pictures[topic], table[:, columns] = np.fromiter(found, object), np.nan
            targets = np.hstack(truth) if truth else None
            yield Episode(table[:, :width], table[:, width:], targets, pictures)


def _truth(recording: Recording, target: Target, times: Integers) -> Floats:
    track = recording.tracks.get(target.topic)
    if track is None or not set(target.fields) <= set(track.fields):
        return np.full((len(times), len(target.fields)), np.nan)
    return targets_at(target, track, times[:, 0], times[:, 1])
