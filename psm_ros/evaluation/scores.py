"""Prediction error beside hold-last-value and a linear model.

The error is the mean square over the next `horizon` observations, from every step that has WINDOW
steps before it, each channel divided by its standard deviation in training. Channels that never
moved in training, and readings that are missing, are left out.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from psm_ros.core.episode import Floats
from psm_ros.evaluation.runs import Block
from psm_ros.models.model import Model
from psm_ros.models.spread import NINETY_PERCENT

PREDICTORS = ("model", "hold", "linear")
WIDTHS = NINETY_PERCENT * np.arange(33) / 16  # of intervals, in standard deviations


class Scores(NamedTuple):
    """Sums over origins."""

    squares: dict[str, Floats]  # by predictor: (horizon, channels)
    counts: Floats
    covered: Floats  # readings inside an interval of each of the WIDTHS: (widths, horizon)
    origins: int
    targets: Floats  # for each: its count, its squared error, and its count in the 90% interval

    @property
    def error(self) -> dict[str, float]:
        return {
            name: float(total.sum() / self.counts.sum()) for name, total in self.squares.items()
        }

    @property
    def coverage(self) -> float:
        """The share of readings inside their 90% interval."""
        return float(self.covered[len(WIDTHS) // 2].sum() / self.counts.sum())

    def by_channel(self, predictor: str) -> Floats:
        """NaN for a channel that is left out."""
        return _ratio(self.squares[predictor].sum(0), self.counts.sum(0))

    def by_step(self, predictor: str) -> Floats:
        return _ratio(self.squares[predictor].sum(1), self.counts.sum(1))

    def by_target(self) -> tuple[Floats, Floats]:
        """The root mean square error in the data's units, and the coverage. NaN without truth."""
        counts, squares, covered = self.targets
        return np.sqrt(_ratio(squares, counts)), _ratio(covered, counts)


def score(model: Model, blocks: Iterable[Block]) -> Scores:
    assert model.baseline is not None, "a model with a spec has a baseline"
    spread = np.where(model.baseline.spread > 0, model.baseline.spread, np.nan)
    counts, origins = np.zeros((model.horizon, len(spread))), 0
    squares = {name: counts.copy() for name in PREDICTORS}
    covered = np.zeros((len(WIDTHS), model.horizon))
    targets = np.zeros((3, len(model.weights.estimator.mean)))
    for block in blocks:
        origins += len(block.actual)
        scored = np.isfinite(block.actual / spread)
        counts += scored.sum(0)
        for name, predicted in block.predicted.items():
            squares[name] += np.nansum(((predicted - block.actual) / spread) ** 2, 0)
        misses = np.where(
            scored, np.abs(block.predicted["model"] - block.actual) / block.std, np.inf
        )
        covered += [(misses <= width).sum((0, 2)) for width in WIDTHS]
        errors = block.estimated - block.truth
        inside = np.abs(errors) <= NINETY_PERCENT * block.estimated_std
        targets += np.nansum([np.isfinite(errors), errors**2, inside], 1)
    return Scores(squares, counts, covered, origins, targets)


def _ratio(sums: Floats, counts: Floats) -> Floats:
    return sums / np.where(counts > 0, counts, np.nan)
