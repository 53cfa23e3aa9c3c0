"""`psm inspect`: what bags hold, and what a fit would choose."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from psm_ros.core.errors import InputError
from psm_ros.core.spec import Spec
from psm_ros.core.spec_file import read_spec
from psm_ros.data.infer_spec.choices import Choices
from psm_ros.data.infer_spec.complete import complete_spec, infer_spec
from psm_ros.data.recording import read_recording
from psm_ros.data.tables.runs import Place, recordings_in
from psm_ros.data.track import Recording, Timing, measure
from psm_ros.workflows.survey import damage


class TopicSummary(NamedTuple):
    name: str
    type: str
    messages: int
    timing: Timing


class BagSummary(NamedTuple):
    path: Place
    duration_s: float
    topics: list[TopicSummary]


class Inspection(NamedTuple):
    bags: list[BagSummary]
    spec: Spec | None  # None where the bags hold nothing to fit; the notes then say why
    choices: Choices


def inspect_bags(paths: Sequence[Path], spec_path: Path | None = None) -> Inspection:
    typed = read_spec(spec_path) if spec_path else None
    sources = [*typed.sources, *typed.targets] if typed else None
    period_s = typed.period_s if typed else 0.0
    places = recordings_in(paths)
    recordings = [read_recording(bag, sources, overview=True, period_s=period_s) for bag in places]
    choices = Choices(notes=damage(recordings))
    spec = None
    try:
        if typed:
            spec = complete_spec(typed, recordings, choices)
        else:
            recordings, spec = infer_spec(recordings, choices)
    except InputError as error:
        choices = Choices(left_out=choices.left_out, notes=damage(recordings))
        choices.notes.append(f"Nothing to fit: {error}")
    if choices.conflict and spec:
        choices.notes.append(f"A fit needs a spec, as {choices.conflict}.")
    return Inspection([_summarise(recording) for recording in recordings], spec, choices)


def _summarise(recording: Recording) -> BagSummary:
    tracks = recording.tracks
    start_ns = min(track.receive_ns[0] for track in tracks.values() if len(track.order))
    end_ns = max(track.receive_ns[-1] for track in tracks.values() if len(track.order))
    topics = [TopicSummary(name, t.type, len(t.order), measure(t)) for name, t in tracks.items()]
    return BagSummary(recording.path, float(end_ns - start_ns) / 1e9, topics)
