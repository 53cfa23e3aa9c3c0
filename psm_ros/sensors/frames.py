"""Replays a recording through the aligner, in the order its messages were received."""

from array import array
from collections.abc import Iterator

import numpy as np

from psm_ros.core.episode import Episode, Floats
from psm_ros.core.errors import InputError, unknown
from psm_ros.core.spec import Source, Spec
from psm_ros.sensors.aligner import Aligner
from psm_ros.sensors.recording import Recording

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
    runs: list[array[float]] = []
    for sample in samples(recording, spec):
        for frame in aligner.push(*sample):
            if frame.first:
                runs.append(array("d"))
            runs[-1].extend(frame.observation + frame.action)
    tables = [np.reshape(run, (-1, width + len(spec.action_names))) for run in runs]
    return [Episode(table[:, :width], table[:, width:]) for table in tables]
