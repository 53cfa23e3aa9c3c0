"""The steps of two-stage regression, from which every kind is built (thesis 3.2, algorithm 5)."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import NamedTuple

import torch
from torch import Tensor

from psm_ros.core.errors import InputError
from psm_ros.numerics.features import FeatureMap
from psm_ros.numerics.regression import factor, gram_of, ridge
from psm_ros.training.random_features import Rng, fit_features
from psm_ros.training.regressors import fit_regressor
from psm_ros.training.remainder import sum_terms
from psm_ros.training.settings import Settings
from psm_ros.training.timeline import Timeline, in_blocks, subsample

LEAST_WINDOWS = 10


class Windows(NamedTuple):
    """Standardised, with a row for each time t. The past runs from the newest step back."""

    past_observations: Tensor
    past_actions: Tensor
    observation: Tensor  # of step t
    action: Tensor
    future_observations: Tensor  # from step t on
    future_actions: Tensor
    next_observations: Tensor  # from step t + 1 on
    next_actions: Tensor

    @property
    def history(self) -> Tensor:
        return torch.cat([self.past_observations, self.past_actions], 1)


Examples = Callable[[Windows], Sequence[tuple[Tensor, Tensor]]]
"""Gives the inputs and the targets of each of several regressions."""
Denoiser = Callable[[Tensor], Tensor]


class Stages:
    """The training data as windows, and the regressions on them.

    Features are chosen on the sample in `windows`. `settings` overrides the sizes given here.
    """

    def __init__(
        self, fold: Timeline, settings: Settings, rng: Rng, history: int, future: int, samples: int
    ) -> None:
        self.fold = fold
        self.settings = settings
        self.rng = rng
        self.history = settings.history or history
        self.future = settings.future or future
        every = fold.origins(self.history, self.future + 1)
        self.available = len(every)
        self.origins = subsample(every, settings.samples or samples)
        self._remainder = None if settings.samples else fold.remainder
        self._summed = every if self._remainder else self.origins
        self.count = len(self._summed)  # of the windows in the last regression
        if self.available < LEAST_WINDOWS:
            raise InputError(
                f"too little data: {self.available} training windows of "
                f"{self.history + self.future + 1} steps in a row, and {LEAST_WINDOWS} are needed"
            )

    def __getstate__(self) -> dict[str, int]:
        """An `Examples` that refers to this object is sent to workers without the data."""
        return {"history": self.history, "future": self.future}

    @cached_property
    def windows(self) -> Windows:
        return self.windows_of(len(self.origins))

    def windows_of(self, most: int) -> Windows:
        return self.windows_at(subsample(self.origins, most))

    def windows_at(self, origins: Tensor) -> Windows:
        return _windows_at(self.fold, origins, self.history, self.future)

    def features(
        self, samples: Tensor, size: int, bandwidth: float = 1.0, linear: bool = False
    ) -> FeatureMap:
        """Random Fourier features, projected on their `size` principal axes in `samples`."""
        count = self.settings.features_for(size)
        return fit_features(samples, self.rng, count, size, bandwidth, linear)

    def moments(self, examples: Examples) -> list[tuple[Tensor, Tensor]]:
        """The means of xxᵀ and of xyᵀ, for each pair."""
        work = partial(_sums, examples, self.history, self.future)
        more = self._remainder.total("two-stage regression", work) if self._remainder else []
        count, *sums = sum_terms([work(self.fold, self._summed), more])
        self.count = int(count)
        return [(xx / count, xy / count) for xx, xy in zip(sums[::2], sums[1::2], strict=True)]

    def stage_one(self, examples: Examples, penalty: float = 1e-3) -> list[Denoiser]:
        """For each pair, the map from inputs to expected targets: by ridge, or by the regressor."""
        if (regressor := self.settings.regressor) is not None:
            return [fit_regressor(regressor, x, y) for x, y in examples(self.windows)]
        return [
            partial(torch.matmul, other=torch.cholesky_solve(xy, factor(xx, penalty)))
            for xx, xy in self.moments(examples)
        ]

    @staticmethod
    def stage_two(states: Tensor, extended: Tensor, penalty: float = 1e-5) -> Tensor:
        """The W for which `states @ W` comes nearest to `extended`. Both come from stage one."""
        return ridge(states, extended, penalty)


def _windows_at(timeline: Timeline, origins: Tensor, history: int, future: int) -> Windows:
    d_o, d_a = timeline.widths
    o, a, _ = timeline.future(origins, future + 1)
    now = o[:, :d_o], a[:, :d_a]
    coming = o[:, : future * d_o], a[:, : future * d_a]
    return Windows(*timeline.past(origins, history)[:2], *now, *coming, o[:, d_o:], a[:, d_a:])


def with_constant(x: Tensor) -> Tensor:
    return torch.nn.functional.pad(x, (0, 1), value=1.0)


def _sums(
    examples: Examples, history: int, future: int, timeline: Timeline, at: Tensor | None = None
) -> list[Tensor]:
    """The count, and then each pair's xᵀx and xᵀy."""
    total: list[Tensor] = []
    for rows in in_blocks(timeline.origins(history, future + 1) if at is None else at):
        pairs = examples(_windows_at(timeline, rows, history, future))
        sums = [part.double() for x, y in pairs for part in (gram_of(x), x.mT @ y)]
        total = sum_terms([total, [rows.new_tensor(len(rows)), *sums]])
    return total
