"""Replays a recording through the aligner, in the order its messages were received."""

from array import array
from collections.abc import Iterator

import numpy as np

from psm_ros.core.episode import Episode, Floats
from psm_ros.core.errors import InputError, unknown
from psm_ros.core.spec import Source, Spec, Target
from psm_ros.sensors.aligner import Aligner
from psm_ros.sensors.recording import Integers, Recording
from psm_ros.sensors.targets import targets_at

BLOCK = 8192

Sample = tuple[str, int, int, list[float]]
"""The arguments of `Aligner.push`."""


def samples(recording: Recording, spec: Spec) -> Iterator[Sample]:
    topics = [source.topic for source in spec.sources]
    tracks = [recording.tracks[topic] for topic in topics]
    tables = [np.stack(columns(recording, source), 1) for source in spec.sources]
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
            yield topics[k], stamp_ns, receive_ns, tables[k][row].tolist()


def columns(recording: Recording, source: Source) -> list[Floats]:
    fields = recording.tracks[source.topic].fields
    for name in source.fields:
        if name not in fields:
            raise InputError(
                f"{source.topic} in {recording.path}: {unknown('field', name, fields)}"
            )
        if np.isnan(fields[name]).all():
            raise InputError(f"{source.topic} in {recording.path}: '{name}' is always NaN")
    return [fields[name] for name in source.fields]


def episodes_of(recording: Recording, spec: Spec) -> list[Episode]:
    """A new episode starts after each gap and each jump of the clock."""
    aligner, width = Aligner(spec), len(spec.observation_names)
    runs: list[tuple[array[float], array[int]]] = []
    for sample in samples(recording, spec):
        for frame in aligner.push(*sample):
            if frame.first:
                runs.append((array("d"), array("q")))
            runs[-1][0].extend(frame.observation + frame.action)
            runs[-1][1].extend((frame.stamp_ns, sample[2]))
    episodes = []
    for values, times in runs:
        table = np.reshape(values, (-1, width + len(spec.action_names)))
        truth = [_truth(recording, target, np.reshape(times, (-1, 2))) for target in spec.targets]
        targets = np.hstack(truth) if truth else None
        episodes.append(Episode(table[:, :width], table[:, width:], targets))
    return episodes


def _truth(recording: Recording, target: Target, times: Integers) -> Floats:
    track = recording.tracks.get(target.topic)
    if track is None or not set(target.fields) <= set(track.fields):
        return np.full((len(times), len(target.fields)), np.nan)
    return targets_at(target, track, times[:, 0], times[:, 1])
