"""From bags, and perhaps a typed spec, to a complete spec."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from psm_ros.core.errors import InputError
from psm_ros.core.spec import Source, Spec
from psm_ros.core.spec_file import read_spec
from psm_ros.sensors.recording import bag_types, read_recording
from psm_ros.sensors.spec_choice import complete_spec
from psm_ros.sensors.topic_choice import HOW_TO_SETTLE, choose_discrete, choose_topics
from psm_ros.sensors.track import Recording


class Survey(NamedTuple):
    recordings: list[Recording]
    spec: Spec
    notes: list[str]


def survey(bags: Sequence[Path], spec_path: Path | None = None, discrete: bool = False) -> Survey:
    """Refuses to guess where the bags allow quite different specs."""
    typed = read_spec(spec_path) if spec_path else None
    if discrete and not typed:
        typed = choose_discrete(bag_types(bags[0]))
    if typed:
        recordings = [read_recording(b, [*typed.sources, *typed.targets]) for b in _distinct(bags)]
        spec, notes = complete_spec(typed, recordings)
        return Survey(recordings, spec, damage(recordings) + notes)
    recordings = [read_recording(bag) for bag in _distinct(bags)]
    choice = choose_topics(recordings)
    if choice.conflict:
        raise InputError(f"{choice.conflict}. To settle it, {HOW_TO_SETTLE}")
    spec, notes = complete_spec(choice.spec, recordings)
    return Survey(recordings, spec, damage(recordings) + choice.notes + notes)


def read_for(spec: Spec, bags: Sequence[Path], optional: Sequence[Source] = ()) -> list[Recording]:
    return [read_recording(bag, spec.sources, optional) for bag in _distinct(bags)]


def damage(recordings: list[Recording]) -> list[str]:
    return [note for recording in recordings for note in recording.notes]


def _distinct(bags: Sequence[Path]) -> list[Path]:
    """A bag named twice would put the same data on both sides of the held-out split."""
    return list({bag.resolve(): bag for bag in bags}.values())
