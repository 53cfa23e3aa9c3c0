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
        """A stretch of this part. An episode in memory is cut to it, to be cheap to send."""
        start += self.start
        stop = min(self.start + stop, self.stop)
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
        """The parts that have this many steps or more."""
        return replace(self, parts=[part for part in self.parts if part.steps >= steps])

    def chunks(self) -> Iterator["Corpus"]:
        """All the data, in pieces of about CHUNK steps."""
        parts = []
        steps = 0
        for part in self.parts:
            count = -(-part.steps // CHUNK)
            for k in range(count):
                parts.append(part.within(k * part.steps // count, (k + 1) * part.steps // count))
                steps += parts[-1].steps
                if steps >= CHUNK // 2:
                    yield replace(self, parts=parts)
                    parts = []
                    steps = 0
        if parts:
            yield replace(self, parts=parts)

    def stretches(self, places: Iterable[float], length: int) -> "Corpus":
        """`length` steps at each of the `places`, which run from 0 to 1 over all the steps."""
        ends = np.cumsum([part.steps for part in self.parts])
        parts = []
        for place in places:
            index = int(ends.searchsorted(place * ends[-1], "right"))
            part = self.parts[index]
            share = 1 - (ends[index] - place * ends[-1]) / part.steps
            start = int(share * max(part.steps - length, 0))
            parts.append(part.within(start, start + length))
        return replace(self, parts=parts)
