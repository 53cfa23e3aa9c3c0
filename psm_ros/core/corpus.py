"""Episodes that may not fit in memory, as parts that are loaded when they are needed."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np

from psm_ros.core.episode import Episode, cleaned

CHUNK = 2**15  # steps


class Stored(Protocol):
    """An episode in memory, or one in a file."""

    @property
    def steps(self) -> int: ...

    def cut(self, start: int, stop: int) -> Episode: ...


class Part(NamedTuple):
    source: Stored
    start: int
    stop: int

    @property
    def steps(self) -> int:
        return self.stop - self.start

    def within(self, start: int, stop: int) -> "Part":
        """Of an episode in memory only that stretch is kept, so that it is cheap to send."""
        start, stop = self.start + start, min(self.start + stop, self.stop)
        if isinstance(self.source, Episode):
            return Part(self.source.cut(start, stop), 0, stop - start)
        return Part(self.source, start, stop)


@dataclass(frozen=True)
class Corpus:
    parts: list[Part]
    change: Callable[[Episode], Episode] = cleaned  # is applied on loading

    @classmethod
    def of(cls, sources: Iterable[Stored]) -> "Corpus":
        return cls([Part(source, 0, source.steps) for source in sources])

    @property
    def steps(self) -> int:
        return sum(part.steps for part in self.parts)

    def load(self) -> list[Episode]:
        return [self.change(source.cut(start, stop)) for source, start, stop in self.parts]

    def then(self, change: Callable[[Episode], Episode]) -> "Corpus":
        first = self.change
        return replace(self, change=lambda episode: change(first(episode)))

    def at_least(self, steps: int) -> "Corpus":
        """Without the shorter parts."""
        return replace(self, parts=[part for part in self.parts if part.steps >= steps])

    def chunks(self) -> Iterator["Corpus"]:
        """Of about CHUNK steps."""
        parts, steps = [], 0
        for part in self.parts:
            for start, stop in _cuts(part.steps, CHUNK):
                parts.append(part.within(start, stop))
                if (steps := steps + stop - start) >= CHUNK // 2:
                    yield replace(self, parts=parts)
                    parts, steps = [], 0
        if parts:
            yield replace(self, parts=parts)

    def stretches(self, places: Iterable[float], length: int) -> "Corpus":
        """One at each of the `places`, which run from 0 to 1 over all the steps."""
        ends, parts = np.cumsum([part.steps for part in self.parts]), []
        for place in places:
            part = self.parts[index := int(ends.searchsorted(place * ends[-1], "right"))]
            share = 1 - (ends[index] - place * ends[-1]) / part.steps
            start = int(share * max(part.steps - length, 0))
            parts.append(part.within(start, start + length))
        return replace(self, parts=parts)


def _cuts(steps: int, longest: int) -> Iterator[tuple[int, int]]:
    count = -(-steps // longest)
    return ((k * steps // count, (k + 1) * steps // count) for k in range(count))
