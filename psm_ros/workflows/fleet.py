"""Many bags, or long ones: checked before any is read, and then cached on disk as episodes."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from psm_ros.core.corpus import Corpus
from psm_ros.core.errors import InputError
from psm_ros.core.processes.workers import WorkerMap
from psm_ros.core.spec import Spec
from psm_ros.data.bags.bag import Topic
from psm_ros.data.episode_cache import Cached, cache
from psm_ros.data.frames import episodes_in
from psm_ros.data.messages.defaults import CAMERAS
from psm_ros.data.messages.readers import DEFAULT_TYPES
from psm_ros.data.recording import is_log, read_pieces, require_readable, topics_of
from psm_ros.data.track import Recording

PIECE = 100_000  # messages
PICTURE = 10  # messages that a camera's counts as
ROW_BYTES = 50  # of a CSV log, at a guess
NAMED = 10

Index = dict[Path, dict[str, Topic]]
"""Each bag's topics. A log has none."""


def index_of(bags: Sequence[Path]) -> Index:
    index: Index = {}

    def add(bag: Path) -> None:
        index[bag] = {} if is_log(bag) else topics_of(bag)

    _for_all(add, bags)
    return index


def size_of(index: Index, topics: Sequence[str] = ()) -> int:
    """In messages: on these topics, or else on those of the default types."""
    total = sum(bag.stat().st_size // ROW_BYTES for bag in index if is_log(bag) and bag.is_file())
    for name, (kind, count, _) in (entry for found in index.values() for entry in found.items()):
        if name in topics if topics else kind in DEFAULT_TYPES:
            total += count * (PICTURE if kind in CAMERAS else 1)
    return total


def require_topics(index: Index, spec: Spec) -> None:
    def check(bag: Path) -> None:
        if is_log(bag):
            next(read_pieces(bag, [*spec.sources, *spec.targets]))
        for source in [*spec.sources, *spec.targets] if index[bag] else ():
            require_readable(bag, index[bag], source)

    _for_all(check, list(index))


def _for_all(check: Callable[[Path], None], bags: Sequence[Path]) -> None:
    """So that one run names every bad bag, and not only the first."""
    faults = []
    for bag in bags:
        try:
            check(bag)
        except InputError as error:
            faults.append(error)
    if len(faults) == 1:
        raise faults[0]
    if faults:
        listed = "".join(f"\n  {fault}" for fault in faults[:NAMED]) + "\n  ..." * bool(
            faults[NAMED:]
        )
        raise InputError(f"{len(faults)} of the {len(bags)} bags cannot be used:{listed}")


def cached(
    bags: Sequence[Path],
    spec: Spec,
    folder: Path,
    worker_map: WorkerMap,
    progress: Callable[[float], None],
) -> tuple[Corpus, list[str]]:
    """Also the notes on damage. The crew must see the bags and the folder at these paths."""
    episodes, notes = [], []
    jobs = [(bag.resolve(), folder.resolve() / str(number)) for number, bag in enumerate(bags)]
    progress(0.0)
    for number, (found, damage) in enumerate(worker_map(partial(_cache_bag, spec), jobs), 1):
        episodes += found
        notes += damage
        progress(number / len(bags))
    return Corpus.of(episodes), notes


def _cache_bag(spec: Spec, job: tuple[Path, Path]) -> tuple[list[Cached], list[str]]:
    (bag, stem), notes = job, []
    lacking = {source.topic: set(source.fields) for source in spec.sources}

    def noted(piece: Recording) -> Recording:
        notes.extend(piece.notes)
        for topic, names in lacking.items():
            track = piece.tracks[topic]
            names -= set(names if track.type in CAMERAS and track.items else track.fields)
        return piece

    size = PIECE // (PICTURE if spec.cameras else 1)
    pieces = map(noted, read_pieces(bag, [*spec.sources, *spec.targets], size=size))
    episodes = enumerate(episodes_in(pieces, spec))
    found = [cache(episode, stem.with_name(f"{stem.name}-{k}")) for k, episode in episodes]
    for topic, names in lacking.items():
        if names:
            raise InputError(f"{topic} in {bag} never has a usable '{min(names)}'")
    return found, notes
