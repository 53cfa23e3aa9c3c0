"""The first step of a fit: reads the bags, and completes the user's spec or infers one."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from psm_ros.core.errors import InputError
from psm_ros.core.spec import Source, Spec
from psm_ros.core.spec_file import read_spec
from psm_ros.data.infer_spec.choices import HOW_TO_SETTLE, Choices
from psm_ros.data.infer_spec.complete import complete_spec, infer_spec
from psm_ros.data.infer_spec.topics import choose_discrete
from psm_ros.data.recording import read_recording
from psm_ros.data.tables.runs import Place, recordings_in
from psm_ros.data.track import Recording
from psm_ros.workflows.fleet import index_of, require_topics, size_of

MOST_MESSAGES = 1_000_000  # in memory; past that, only a sample is
MAX_SAMPLED_BAGS = 32


class Survey(NamedTuple):
    recordings: list[Recording]
    spec: Spec
    choices: Choices
    fleet: Sequence[Place] = ()  # the bags, if they are too large to be the `recordings`


def survey(
    paths: Sequence[Path],
    typed: Spec | Path | None = None,
    discrete: bool = False,
    most: float = math.inf,
) -> Survey:
    """Past `most` messages, only a sample is read. Bags that allow unlike specs are refused."""
    typed = read_spec(typed) if isinstance(typed, Path) else typed
    bags = recordings_in(paths)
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
    period_s = typed.period_s if typed else 0.0
    recordings = [read_recording(bag, sources, every=every, period_s=period_s) for bag in sampled]
    # Damage to a fleet's bags is noted when they are read whole.
    choices = Choices(notes=damage([r for r in recordings if r.table or not large]))
    if typed:
        spec = complete_spec(typed, recordings, choices)
    else:
        recordings, spec = infer_spec(recordings, choices)
    if choices.conflict:
        lines = "".join(f"\n{note}" for note in choices.notes if choices.conflict in note)
        raise InputError(f"{choices.conflict}. To settle it, {HOW_TO_SETTLE}{lines}")
    if large:
        require_topics({bag: index[bag] for bag in bags if bag not in sampled}, spec)
        return Survey([], spec, choices, bags)
    return Survey(recordings, spec, choices)


def read_for(spec: Spec, paths: Sequence[Path], optional: Sequence[Source] = ()) -> list[Recording]:
    places = recordings_in(paths)
    return [read_recording(bag, spec.sources, optional, period_s=spec.period_s) for bag in places]


def damage(recordings: list[Recording]) -> list[str]:
    return [note for recording in recordings for note in recording.notes]
