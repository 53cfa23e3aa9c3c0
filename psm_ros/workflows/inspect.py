"""`psm inspect`: what bags hold, and what a fit would choose."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from psm_ros.core.errors import InputError
from psm_ros.core.spec import Spec
from psm_ros.data.infer_spec.complete import complete_spec
from psm_ros.data.infer_spec.topics import choose_topics
from psm_ros.data.recording import read_recording
from psm_ros.data.track import Recording, Timing, measure
from psm_ros.workflows.survey import damage


class TopicSummary(NamedTuple):
    name: str
    type: str
    messages: int
    timing: Timing


class BagSummary(NamedTuple):
    path: Path
    duration_s: float
    topics: list[TopicSummary]


class Inspection(NamedTuple):
    bags: list[BagSummary]
    spec: Spec | None  # None where the bags hold nothing to fit; the notes then say why
    notes: list[str]


def inspect_bags(bags: Sequence[Path]) -> Inspection:
    recordings = [read_recording(bag, overview=True) for bag in bags]
    summaries = [_summarise(recording) for recording in recordings]
    try:
        choice = choose_topics(recordings)
        spec, notes = complete_spec(choice.spec, recordings)
    except InputError as error:
        return Inspection(summaries, None, [*damage(recordings), f"Nothing to fit: {error}"])
    return Inspection(summaries, spec, damage(recordings) + choice.notes + notes)


def _summarise(recording: Recording) -> BagSummary:
    tracks = recording.tracks
    start_ns = min(track.receive_ns[0] for track in tracks.values())
    end_ns = max(track.receive_ns[-1] for track in tracks.values())
    topics = [TopicSummary(name, t.type, len(t.order), measure(t)) for name, t in tracks.items()]
    return BagSummary(recording.path, float(end_ns - start_ns) / 1e9, topics)
