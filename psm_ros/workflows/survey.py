"""From bags, and perhaps a typed spec, to a complete spec."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from psm_ros.core.errors import InputError
from psm_ros.core.spec import Spec
from psm_ros.core.spec_file import read_spec
from psm_ros.sensors.recording import Recording, read_recording
from psm_ros.sensors.spec_choice import complete_spec
from psm_ros.sensors.topic_choice import HOW_TO_SETTLE, choose_topics


class Survey(NamedTuple):
    recordings: list[Recording]
    spec: Spec
    notes: list[str]


def survey(bags: Sequence[Path], spec_path: Path | None = None) -> Survey:
    """Refuses to guess where the bags allow quite different specs."""
    if spec_path:
        typed = read_spec(spec_path)
        topics = [source.topic for source in [*typed.sources, *typed.targets]]
        recordings = [read_recording(bag, topics) for bag in _distinct(bags)]
        return Survey(recordings, *complete_spec(typed, recordings))
    recordings = [read_recording(bag) for bag in _distinct(bags)]
    choice = choose_topics(recordings)
    if choice.conflict:
        raise InputError(f"{choice.conflict}. To settle it, {HOW_TO_SETTLE}")
    spec, notes = complete_spec(choice.spec, recordings)
    return Survey(recordings, spec, choice.notes + notes)


def read_for(spec: Spec, bags: Sequence[Path], optional: Sequence[str] = ()) -> list[Recording]:
    topics = [source.topic for source in spec.sources]
    return [read_recording(bag, topics, optional=optional) for bag in _distinct(bags)]


def _distinct(bags: Sequence[Path]) -> list[Path]:
    """A bag named twice would put the same data on both sides of the held-out split."""
    return list({bag.resolve(): bag for bag in bags}.values())
