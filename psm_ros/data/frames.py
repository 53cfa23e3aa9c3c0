"""Replays a recording through the aligner, in the order its messages were received."""

import math
from array import array
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import repeat
from typing import Any

import numpy as np

from psm_ros.core.episode import Episode
from psm_ros.core.errors import InputError, unknown
from psm_ros.core.spec import Source, Spec
from psm_ros.core.thumbnail import Thumbnail
from psm_ros.data.align.aligner import Aligner, gap_ns
from psm_ros.data.messages.defaults import CAMERAS
from psm_ros.data.messages.paths import read_paths
from psm_ros.data.targets import targets_at
from psm_ros.data.track import Recording, Track, times_of

BLOCK = 512  # messages sorted at a time; more would slow the garbage collector
KEPT_THUMBNAILS = 1000  # from one piece of a recording to the next, for frames that wait for them
MAX_FRAMES = 10_000_000  # in one recording

Sample = tuple[str, int, int, Any]
"""A topic, a stamp, a receive time, and values in the spec's order or a thumbnail."""


def samples(recording: Recording, spec: Spec) -> Iterator[Sample]:
    """The usable messages on the spec's topics, in the order they were received."""
    _require_usable(recording, spec)
    return _samples(recording, spec)


def _samples(recording: Recording, spec: Spec) -> Iterator[Sample]:
    tracks = [recording.tracks[source.topic] for source in spec.sources]
    last = max(track.order[-1] if len(track.order) else -1 for track in tracks)
    first = min(track.order[0] if len(track.order) else last for track in tracks)
    for start in range(first, last + 1, BLOCK):
        orders = []
        block: list[Sample] = []
        for source, track in zip(spec.sources, tracks, strict=True):
            rows = slice(*track.order.searchsorted([start, start + BLOCK]))
            times = track.stamp_ns[rows].tolist(), track.receive_ns[rows].tolist()
            block += zip(repeat(source.topic), *times, _values(track, source, rows))
            orders.append(track.order[rows])
        for index in np.concatenate(orders).argsort(kind="stable").tolist():
            if block[index][3] is not None:
                yield block[index]


def _values(track: Track, source: Source, rows: slice) -> Sequence[Any]:
    count = len(track.order[rows])
    if track.type in CAMERAS:
        return track.items[rows] or [None] * count
    if track.items:
        return [item.flat(source.fields) for item in track.items[rows]]
    absent = np.full(count, np.nan)
    columns = [track.fields[f][rows] if f in track.fields else absent for f in source.fields]
    return list(np.stack(columns, 1).tolist())


def _require_usable(recording: Recording, spec: Spec) -> None:
    _require_few_frames(recording, spec)
    for source in spec.sources:
        require_fields(recording, source)


def require_fields(recording: Recording, source: Source) -> None:
    track = recording.tracks[source.topic]
    place = f"{source.topic} in {recording.path}"
    if track.problem:
        raise InputError(f"{place} cannot be read: {track.problem}")
    for name in () if track.type in CAMERAS else source.fields:
        if name not in track.fields:
            choices = dict.fromkeys(track.fields)
            with suppress(InputError):  # too many to list
                choices |= read_paths(track.first_message, [""])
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
    """The recording's frames. A new episode starts after each gap and each jump of the clock.

    A camera's columns are NaN, for a model's encoder to fill in from the pictures.
    """
    _require_usable(recording, spec)
    return list(episodes_in([recording], spec))


def all_episodes(recordings: Iterable[Recording], spec: Spec) -> list[Episode]:
    return [episode for recording in recordings for episode in episodes_of(recording, spec)]


def episodes_in(pieces: Iterable[Recording], spec: Spec) -> Iterator[Episode]:
    """The episodes of a recording read in pieces. Each piece ends one, but commands carry over."""
    aligner = Aligner(spec)
    width = len(spec.observation_names)
    cameras = spec.cameras
    # The aligner takes only numbers, so a camera's values are its thumbnail's index here.
    thumbnails: list[Thumbnail | None] = []
    for piece in pieces:
        _require_few_frames(piece, spec)
        thumbnails[:-KEPT_THUMBNAILS] = [None] * len(thumbnails[:-KEPT_THUMBNAILS])
        runs: list[tuple[array[float], array[int]]] = []
        for topic, stamp_ns, receive_ns, values in _samples(piece, spec):
            if topic in cameras:
                thumbnails.append(values)
                values = [len(thumbnails) - 1.0] * (cameras[topic].stop - cameras[topic].start)
            for frame in aligner.push(topic, stamp_ns, receive_ns, values):
                if frame.first or not runs:
                    runs.append((array("d"), array("q")))
                runs[-1][0].fromlist(frame.observation + frame.action)
                runs[-1][1].fromlist([frame.stamp_ns, receive_ns])
        for numbers, times in runs:
            table = np.reshape(numbers, (-1, width + len(spec.action_names)))
            truth = [targets_at(t, piece, *np.reshape(times, (-1, 2)).T) for t in spec.targets]
            pictures = {}
            for topic, columns in cameras.items():
                indices = table[:, columns.start].tolist()
                found = (None if math.isnan(k) else thumbnails[int(k)] for k in indices)
                pictures[topic] = np.fromiter(found, object)
                table[:, columns] = np.nan
            targets = np.hstack(truth) if truth else None
            yield Episode(table[:, :width], table[:, width:], targets, pictures)
