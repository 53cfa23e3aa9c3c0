"""The rows of the speed table."""

import time
from collections.abc import Callable
from typing import Any, NamedTuple

from harness import row


class Row(NamedTuple):
    what: str
    ours: float
    beside: str = ""
    theirs: float = 0

    def show(self) -> None:
        ratio = self.ours / self.theirs if self.theirs else ""
        ours, theirs = (round(x) if x >= 1000 else float(x) for x in (self.ours, self.theirs))
        row(self.what, ours, self.beside, theirs or "", ratio)


def least_s(work: Callable[[], Any], runs: int = 3) -> float:
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)
