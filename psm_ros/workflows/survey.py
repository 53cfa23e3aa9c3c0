"""From bags, and perhaps a typed spec, to a complete spec."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from psm_ros.core.errors import InputError
from psm_ros.core.spec import Source, Spec
from psm_ros.core.spec_file import read_spec
from psm_ros.data.infer_spec.complete import complete_spec
from psm_ros.data.infer_spec.topics import HOW_TO_SETTLE, choose_discrete, choose_topics
from psm_ros.data.recording import read_recording
from psm_ros.data.track import Recording
from psm_ros.workflows.fleet import index_of, require_topics, size_of

MOST_MESSAGES = 1_000_000  # in memory; past that, only a sample is
MOST_SAMPLED = 32  # bags


class Survey(NamedTuple):
    recordings: list[Recording]
    spec: Spec
    notes: list[str]
    fleet: Sequence[Path] = ()  # the bags, if they are too large to be the `recordings`


def survey(
    bags: Sequence[Path],
    spec_path: Path | None = None,
    discrete: bool = False,
    most: float = math.inf,
) -> Survey:
    """Refuses to guess where the bags allow quite different specs."""
    typed = read_spec(spec_path) if spec_path else None
    index = index_of(bags := _distinct(bags))
    if discrete and not typed:
        typed = choose_discrete({name: topic.type for name, topic in index[bags[0]].items()})
    sources = [*typed.sources, *typed.targets] if typed else None
    if typed and len(bags) > MOST_SAMPLED:
        require_topics(index, typed)
    topics, sampled, every = [source.topic for source in sources or ()], bags, 1
    if large := size_of(index, topics) > most:
        count = min(len(bags), MOST_SAMPLED)
        sampled = [bags[k * len(bags) // count] for k in range(count)]
        every = math.ceil(size_of({bag: index[bag] for bag in sampled}, topics) / most)
    recordings = [read_recording(bag, sources, every=every) for bag in sampled]
    notes = [] if large else damage(recordings)
    if not typed:
        choice = choose_topics(recordings)
        if choice.conflict:
            raise InputError(f"{choice.conflict}. To settle it, {HOW_TO_SETTLE}")
        typed, notes = choice.spec, notes + choice.notes
    spec, left_out = complete_spec(typed, recordings)
    if large:
        require_topics(index, spec)
    return Survey([] if large else recordings, spec, notes + left_out, bags if large else ())


def read_for(spec: Spec, bags: Sequence[Path], optional: Sequence[Source] = ()) -> list[Recording]:
    return [read_recording(bag, spec.sources, optional) for bag in _distinct(bags)]


def damage(recordings: list[Recording]) -> list[str]:
    return [note for recording in recordings for note in recording.notes]


def _distinct(bags: Sequence[Path]) -> list[Path]:
    """A bag named twice would put the same data on both sides of the held-out split."""
    return list({bag.resolve(): bag for bag in bags}.values())
