"""Replays a recording through the aligner, in the order its messages were received."""

from array import array
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from psm_ros.core.episode import Episode, Floats, Integers
from psm_ros.core.errors import InputError, unknown
from psm_ros.core.spec import Source, Spec, Target
from psm_ros.sensors.aligner import Aligner, gap_ns
from psm_ros.sensors.messages import CAMERAS
from psm_ros.sensors.targets import targets_at
from psm_ros.sensors.timing import times_of
from psm_ros.sensors.track import Recording

BLOCK = 8192
MAX_FRAMES = 10_000_000  # in one recording

Sample = tuple[str, int, int, Any]
"""A topic, a stamp, a receive time, and values in the spec's order or a thumbnail."""


def samples(recording: Recording, spec: Spec, numbered: bool = False) -> Iterator[Sample]:
    """With `numbered`, every value of a camera's sample is the row of its thumbnail."""
    _require_few_frames(recording, spec)
    topics = [source.topic for source in spec.sources]
    tracks = [recording.tracks[topic] for topic in topics]
    getters = [_getter(recording, source, numbered) for source in spec.sources]
    index = np.concatenate(
        [
            [t.order, np.full_like(t.order, k), np.arange(len(t.order)), t.stamp_ns, t.receive_ns]
            for k, t in enumerate(tracks)
        ],
        axis=1,
    ).T
    index = index[index[:, 0].argsort()]
    for start in range(0, len(index), BLOCK):
        for _, k, row, stamp_ns, receive_ns in index[start : start + BLOCK].tolist():
            if (values := getters[k](row)) is not None:
                yield topics[k], stamp_ns, receive_ns, values


def _getter(recording: Recording, source: Source, numbered: bool) -> Callable[[int], Any]:
    track = recording.tracks[source.topic]
    require_fields(recording, source)
    if track.type in CAMERAS and numbered:
        return lambda row: track.items[row] and [float(row)] * len(source.fields)
    if track.type in CAMERAS:
        return track.items.__getitem__
    if track.items:
        return lambda row: track.items[row].flat(source.fields)
    table = np.stack([track.fields[name] for name in source.fields], 1)
    return lambda row: table[row].tolist()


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
    aligner, width = Aligner(spec), len(spec.observation_names)
    runs: list[tuple[array[float], array[int]]] = []
    for sample in samples(recording, spec, numbered=True):
        for frame in aligner.push(*sample):
            if frame.first:
                runs.append((array("d"), array("q")))
            runs[-1][0].extend(frame.observation + frame.action)
            runs[-1][1].extend((frame.stamp_ns, sample[2]))
    shelves = {t: np.array([*recording.tracks[t].items, None], object) for t in spec.cameras}
    episodes = []
    for values, times in runs:
        table = np.reshape(values, (-1, width + len(spec.action_names)))
        truth = [_truth(recording, target, np.reshape(times, (-1, 2))) for target in spec.targets]
        pictures = {}
        for topic, columns in spec.cameras.items():
            rows = np.nan_to_num(table[:, columns.start], nan=-1).astype(int)
            pictures[topic], table[:, columns] = shelves[topic][rows], np.nan
        targets = np.hstack(truth) if truth else None
        episodes.append(Episode(table[:, :width], table[:, width:], targets, pictures))
    return episodes


def _truth(recording: Recording, target: Target, times: Integers) -> Floats:
    track = recording.tracks.get(target.topic)
    if track is None or not set(target.fields) <= set(track.fields):
        return np.full((len(times), len(target.fields)), np.nan)
    return targets_at(target, track, times[:, 0], times[:, 1])
