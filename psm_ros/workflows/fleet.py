"""For more data than fits in memory: checks every bag, and then caches its episodes on disk."""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from pathlib import Path

from psm_ros.core.corpus import Corpus
from psm_ros.core.errors import InputError
from psm_ros.core.processes.workers import WorkerMap
from psm_ros.core.spec import Spec
from psm_ros.data.bags.bag import Bag, Topic
from psm_ros.data.episode_cache import Cached, cache
from psm_ros.data.frames import episodes_in
from psm_ros.data.messages.defaults import CAMERAS
from psm_ros.data.messages.readers import worth_reading
from psm_ros.data.recording import read_pieces, read_recording, require_readable
from psm_ros.data.tables.runs import Place, is_table, size_in_bytes
from psm_ros.data.track import Recording

PIECE_MESSAGES = 100_000
PIECE_MESSAGES_WITH_CAMERAS = 10_000
MESSAGES_PER_IMAGE = 40  # how many others a camera's message counts as
ROW_BYTES = 50  # of a log, at a guess
MAX_LISTED = 10  # bad bags in one error

Index = dict[Place, dict[str, Topic]]
"""Each bag's topics. A log has none."""


def index_of(bags: Sequence[Place]) -> Index:
    """Opens every bag, but reads no message."""

    def topics(path: Place) -> dict[str, Topic]:
        if not isinstance(path, Path) or is_table(path):
            return {}
        with Bag(path) as bag:
            return bag.topics

    return _for_each(topics, bags)


def size_of(index: Index, topics: Sequence[str]) -> int:
    """The number of messages on these topics, or if there are none, on those that may be of use."""
    total = sum(size_in_bytes(bag) // ROW_BYTES for bag in index if is_table(bag))
    for found in index.values():
        wanted = topics or worth_reading({name: topic.type for name, topic in found.items()})
        for kind, count, _ in (found[name] for name in found if name in wanted):
            total += count * (MESSAGES_PER_IMAGE if kind in CAMERAS else 1)
    return total


def require_topics(index: Index, spec: Spec) -> None:
    def check(bag: Place) -> None:
        if is_table(bag):
            read_recording(bag, [*spec.sources, *spec.targets], period_s=spec.period_s)
        for source in [*spec.sources, *spec.targets] if index[bag] else ():
            require_readable(bag, index[bag], source)

    _for_each(check, index)


def _for_each[Result](
    work: Callable[[Place], Result], bags: Collection[Place]
) -> dict[Place, Result]:
    """Goes on after a refusal, so that one error names every bad bag."""
    results = {}
    faults = []
    for bag in bags:
        try:
            results[bag] = work(bag)
        except InputError as error:
            faults.append(error)
    if len(faults) == 1:
        raise faults[0]
    if faults:
        listed = "".join(f"\n  {fault}" for fault in faults[:MAX_LISTED])
        more = "\n  ..." if faults[MAX_LISTED:] else ""
        raise InputError(f"{len(faults)} of the {len(bags)} bags cannot be used:{listed}{more}")
    return results


def cached(
    bags: Sequence[Place],
    spec: Spec,
    folder: Path,
    worker_map: WorkerMap,
    progress: Callable[[float], None],
) -> tuple[Corpus, list[str]]:
    """Caches the bags' episodes in `folder`, and returns them with notes on damaged bags.

    The workers must see the bags and the folder at these same paths.
    """
    episodes = []
    notes = []
    jobs = [(bag.resolve(), folder.resolve() / str(number)) for number, bag in enumerate(bags)]
    progress(0.0)
    for number, (found, damage) in enumerate(worker_map(partial(_cache_bag, spec), jobs), 1):
        episodes += found
        notes += damage
        progress(number / len(bags))
    return Corpus.of(episodes), notes


def _cache_bag(spec: Spec, job: tuple[Place, Path]) -> tuple[list[Cached], list[str]]:
    bag, stem = job
    notes: list[str] = []
    lacking = {source.topic: set(source.fields) for source in spec.sources}

    def checked(piece: Recording) -> Recording:
        notes.extend(piece.notes)
        for topic, names in lacking.items():
            track = piece.tracks[topic]
            names -= set(names if track.type in CAMERAS and track.items else track.fields)
        return piece

    sources = [*spec.sources, *spec.targets]
    size = PIECE_MESSAGES_WITH_CAMERAS if spec.cameras else PIECE_MESSAGES
    pieces = map(checked, read_pieces(bag, sources, period_s=spec.period_s, size=size))
    episodes = enumerate(episodes_in(pieces, spec))
    found = [cache(episode, stem.with_name(f"{stem.name}-{k}")) for k, episode in episodes]
    for topic, names in lacking.items():
        if names:
            raise InputError(f"{topic} in {bag} never has a usable '{min(names)}'")
    return found, notes
