"""Prediction error beside hold-last-value and a linear model.

The error is the mean square over the next `horizon` observations, from every step that has WINDOW
steps before it, each channel divided by its standard deviation in training. Channels that never
moved in training, and readings that are missing, are left out. A camera is one channel, after the
others: the squared error of its pixels, over their variance in training.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from psm_ros.core.episode import Floats
from psm_ros.core.errors import InputError
from psm_ros.evaluation.images import frame_errors
from psm_ros.evaluation.runs import Block
from psm_ros.models.model import Model
from psm_ros.models.monitor.intervals import NINETY_PERCENT

PREDICTORS = ("model", "hold", "linear")
WIDTHS = NINETY_PERCENT * np.arange(33) / 16  # of intervals, in standard deviations


class Scores(NamedTuple):
    """Sums over origins."""

    squares: dict[str, Floats]  # by predictor: (horizon, channels)
    counts: Floats
    covered: Floats  # readings inside an interval of each of the WIDTHS: (widths, horizon)
    judged: Floats  # the readings behind `covered`, (horizon,)
    main: slice  # the channels in the totals: all but cameras, unless there is nothing else
    origins: int
    targets: Floats  # for each: its count, its squared error, and its count in the 90% interval

    @property
    def error(self) -> dict[str, float]:
        count = self.counts[:, self.main].sum()
        return {name: float(x[:, self.main].sum() / count) for name, x in self.squares.items()}

    @property
    def coverage(self) -> float:
        """The share of readings inside their 90% interval."""
        return float(self.covered[len(WIDTHS) // 2].sum() / self.judged.sum())

    def by_channel(self, predictor: str) -> Floats:
        """NaN for a channel that is left out."""
        return _ratio(self.squares[predictor].sum(0), self.counts.sum(0))

    def by_step(self, predictor: str) -> Floats:
        return _ratio(
            self.squares[predictor][:, self.main].sum(1), self.counts[:, self.main].sum(1)
        )

    def by_target(self) -> tuple[Floats, Floats]:
        """The root mean square error in the data's units, and the coverage. NaN without truth."""
        counts, squares, covered = self.targets
        return np.sqrt(_ratio(squares, counts)), _ratio(covered, counts)


def score(model: Model, blocks: Iterable[Block]) -> Scores:
    assert model.baseline is not None, "a model with a spec has a baseline"
    spec, origins = model.require_spec(), 0
    plain, spread = (
        spec.plain_columns,
        np.where(model.baseline.spread > 0, model.baseline.spread, np.nan),
    )
    counts = np.zeros((model.horizon, len(spec.channel_names)))
    squares = {name: counts.copy() for name in PREDICTORS}
    covered, judged = np.zeros((len(WIDTHS), model.horizon)), np.zeros(model.horizon)
    targets = np.zeros((3, len(model.weights.estimator.mean)))
    for block in blocks:
        origins += len(block.actual)
        frames = [
            frame_errors(
                model.cameras[topic],
                block.pictures[topic],
                {name: predicted[..., columns] for name, predicted in block.predicted.items()},
            )
            for topic, columns in spec.cameras.items()
        ]
        for name, predicted in block.predicted.items():
            readings = ((predicted - block.actual) / spread)[..., plain] ** 2
            found = np.dstack([readings, *(camera[name] for camera in frames)])
            squares[name] += np.nansum(found, 0)
        counts += np.isfinite(found).sum(0)
        misses = np.abs(block.predicted["model"] - block.actual) / block.std + 0 * spread
        misses = misses[..., plain] if plain else misses
        covered += [(misses <= width).sum((0, 2)) for width in WIDTHS]
        judged += (~np.isnan(misses)).sum((0, 2))
        errors = block.estimated - block.truth
        inside = np.abs(errors) <= NINETY_PERCENT * block.estimated_std
        targets += np.nansum([np.isfinite(errors), errors**2, inside], 1)
    main = slice(len(plain) or None)
    if not counts[:, main].any():
        raise InputError("too little data: none of the readings to be scored are there")
    return Scores(squares, counts, covered, judged, main, origins, targets)


def _ratio(sums: Floats, counts: Floats) -> Floats:
    return sums / np.where(counts > 0, counts, np.nan)
