"""The data that a timeline in memory leaves out. Regressions sum over it, a chunk at a time."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor

from psm_ros.core.corpus import CHUNK, Corpus
from psm_ros.core.processes.workers import WorkerMap
from psm_ros.numerics.threads import one_thread
from psm_ros.numerics.units import Units
from psm_ros.training.cleaning import clean_signals
from psm_ros.training.settings import Progress
from psm_ros.training.timeline import Timeline

Sums = Callable[[Timeline], Sequence[Tensor]]
"""A regression's sums over a timeline. It may go to another process, so it should hold little."""


@dataclass(frozen=True)
class Remainder:
    corpus: Corpus
    units: Units
    horizon: int
    device: torch.device
    worker_map: WorkerMap
    progress: Progress

    def total(self, name: str, sums: Sums) -> list[Tensor]:
        work = partial(_chunk_sums, sums, self.units, self.horizon, self.device)
        chunks = self.corpus.steps / CHUNK
        total: list[Tensor] = []
        for index, found in enumerate(self.worker_map(work, self.corpus.chunks())):
            self.progress(f"Summing for {name}", min(index / chunks, 0.99))
            total = sum_terms([total, found])
        self.progress(f"Summing for {name}", 1.0)
        return total

    def stretches(self, places: Tensor, length: int) -> Timeline:
        episodes = self.corpus.stretches(places.tolist(), length).load()
        return Timeline(clean_signals(self.units, episodes), self.horizon, self.device)


def sum_terms(terms: Iterable[Sequence[Tensor]]) -> list[Tensor]:
    """The sum of lists, entry by entry. An empty term counts as zero."""
    total: list[Tensor] = []
    for term in filter(None, terms):
        total = [a + b for a, b in zip(total, term, strict=True)] if total else list(term)
    return total


def _chunk_sums(
    sums: Sums, units: Units, horizon: int, device: torch.device, chunk: Corpus
) -> Sequence[Tensor]:
    with one_thread(), torch.no_grad():
        return sums(Timeline(clean_signals(units, chunk.load()), horizon, device))
