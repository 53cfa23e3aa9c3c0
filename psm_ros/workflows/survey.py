"""The first step of a fit: reads the bags, and completes the user's spec or infers one."""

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
MAX_SAMPLED_BAGS = 32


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
    """Past `most` messages, only a sample is read. Bags that allow unlike specs are refused."""
    typed = read_spec(spec_path) if spec_path else None
    bags = _distinct(bags)
    index = index_of(bags)
    if discrete and not typed:
        typed = choose_discrete({name: topic.type for name, topic in index[bags[0]].items()})
    sources = [*typed.sources, *typed.targets] if typed else None
    if typed and len(bags) > MAX_SAMPLED_BAGS:
        require_topics(index, typed)
    topics = [source.topic for source in sources or ()]
    sampled = bags
    every = 1
    large = size_of(index, topics) > most
    if large:
        count = min(len(bags), MAX_SAMPLED_BAGS)
        sampled = [bags[k * len(bags) // count] for k in range(count)]
        every = math.ceil(size_of({bag: index[bag] for bag in sampled}, topics) / most)
    recordings = [read_recording(bag, sources, every=every) for bag in sampled]
    notes = [] if large else damage(recordings)
    if not typed:
        choice = choose_topics(recordings)
        if choice.conflict:
            raise InputError(f"{choice.conflict}. To settle it, {HOW_TO_SETTLE}")
        typed = choice.spec
        notes += choice.notes
    spec, left_out = complete_spec(typed, recordings)
    if large:
        require_topics(index, spec)
        return Survey([], spec, notes + left_out, bags)
    return Survey(recordings, spec, notes + left_out)


def read_for(spec: Spec, bags: Sequence[Path], optional: Sequence[Source] = ()) -> list[Recording]:
    return [read_recording(bag, spec.sources, optional) for bag in _distinct(bags)]


def damage(recordings: list[Recording]) -> list[str]:
    return [note for recording in recordings for note in recording.notes]


def _distinct(bags: Sequence[Path]) -> list[Path]:
    """A bag named twice would put the same data on both sides of the held-out split."""
    return list({bag.resolve(): bag for bag in bags}.values())
