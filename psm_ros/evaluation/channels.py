"""Each channel's and each target's errors in its own units, without wild values."""

import numpy as np
from numpy.typing import NDArray

from psm_ros.core.episode import Floats
from psm_ros.evaluation.runs import PREDICTORS, Block
from psm_ros.models.model import Model
from psm_ros.models.monitor.intervals import NINETY_PERCENT

POOR = 0.8  # an error that leaves this much of the variance
# A reading measures a target if it is within this share of its variance, or within all of it and
# has the same field name.
SAME_THING = 0.1


def ratio(sums: Floats, counts: Floats) -> Floats:
    return sums / np.where(counts > 0, counts, np.nan)


class _Moments:
    """Running sums for the variance of each column."""

    def __init__(self, width: int) -> None:
        self._origin = np.full(width, np.nan)  # keeps the sums exact far from zero
        self._sums = np.zeros((3, width))

    def add(self, rows: Floats) -> None:
        self._origin = np.where(np.isnan(self._origin), np.fmax.reduce(rows), self._origin)
        rows = rows - self._origin
        self._sums += np.nansum([np.isfinite(rows), rows, rows**2], 1)

    @property
    def variance(self) -> Floats:
        mean, square = ratio(self._sums[1:], self._sums[0])
        return (square - mean**2).clip(0)


class ChannelErrors:
    """Sums over origins, for the channels that are not a camera's."""

    def __init__(self, model: Model) -> None:
        self._plain = model.columns.plain_columns
        self._unbounded = model.weights.units.unbounded[self._plain]
        self._moves = model.weights.units.gain[self._plain] > 0
        self._counts = np.zeros((model.horizon, len(self._plain)))
        self._squares = {name: self._counts.copy() for name in PREDICTORS}
        self._moments = _Moments(len(self._plain))

    def add(self, block: Block) -> None:
        actual = np.where(block.trusted, block.actual, np.nan)[..., self._plain]
        self._counts += np.isfinite(actual).sum(0) * self._moves
        for name, predicted in block.predicted.items():
            self._squares[name] += np.nansum((predicted[..., self._plain] - actual) ** 2, 0)
        # Where only changes matter, so does only their variance.
        actual -= block.predicted["hold"][..., self._plain] * self._unbounded
        self._moments.add(actual.reshape(actual.shape[0] * actual.shape[1], -1))

    def mean_square(self, predictor: str) -> Floats:
        """NaN for a channel that is left out."""
        return ratio(self._squares[predictor].sum(0), self._counts.sum(0))

    @property
    def predictable(self) -> NDArray[np.bool_]:
        best = np.min([self.mean_square(name) for name in PREDICTORS], 0)
        return (best < POOR * self._moments.variance) & (self.mean_square("hold") > 0)

    @property
    def unpredictable(self) -> NDArray[np.bool_]:
        """A channel that is still, or left out, is neither."""
        return (self.mean_square("hold") > 0) & ~self.predictable

    def against(self, baseline: str) -> Floats:
        """The model's mean square over the baseline's, for each predictable channel."""
        floor = 1e-12 * self._moments.variance
        squares = (self.mean_square(name) + floor for name in ("model", baseline))
        return np.divide(*(square[self.predictable] for square in squares))

    def by_step(self, predictor: str) -> Floats:
        """The geometric mean over the predictable channels, as a share of their variance."""
        chosen = self.predictable if self.predictable.any() else self.unpredictable
        shares = ratio(ratio(self._squares[predictor], self._counts), self._moments.variance)
        return np.exp(np.log(shares[:, chosen] + 1e-30).sum(1) / max(chosen.sum(), 1))


class TargetErrors:
    """Sums over the steps in which a target was measured."""

    def __init__(self, model: Model) -> None:
        self._columns = model.columns
        count = len(model.columns.target_names)
        self._has_linear = model.reference is not None
        self._sums = np.zeros((4, count))  # of steps, both squared errors, and those inside
        self._sensors = np.zeros((2, count, len(model.columns.observation_names)))
        self._moments = _Moments(count)

    def add(self, block: Block) -> None:
        errors = block.estimated - block.truth
        inside = np.abs(errors) <= NINETY_PERCENT * block.estimated_std
        linear = block.estimated_linearly - block.truth
        self._sums += np.nansum([np.isfinite(errors), errors**2, linear**2, inside], 1)
        readings = np.where(block.trusted[:, 0], block.actual[:, 0], np.nan)
        gaps = block.truth[:, :, None] - readings[:, None]
        self._sensors += np.nansum([np.isfinite(gaps), gaps**2], 1)
        self._moments.add(block.truth)

    @property
    def rms(self) -> Floats:
        """NaN without truth."""
        return np.sqrt(ratio(self._sums[1], self._sums[0]))

    @property
    def linear_rms(self) -> Floats:
        """NaN also for a model from before 0.4, which has no linear estimate."""
        return np.sqrt(ratio(self._sums[2], self._sums[0] * self._has_linear))

    @property
    def coverage(self) -> Floats:
        return ratio(self._sums[3], self._sums[0])

    @property
    def spread(self) -> Floats:
        return np.sqrt(self._moments.variance)

    def sensor(self, target: int) -> tuple[str, float] | None:
        """The reading that measures the same thing, if any does, and its RMS error."""
        columns = self._columns
        unit = columns.target_units[target]
        squares = ratio(self._sensors[1, target], self._sensors[0, target])
        field = columns.target_names[target].rpartition("/")[2]
        shares = [1 if x.endswith(f"/{field}") else SAME_THING for x in columns.observation_names]
        same = [
            index
            for index in columns.plain_columns
            if squares[index] < shares[index] * self._moments.variance[target]
            and _may_be_same(columns.observation_units[index], unit)
        ]
        best = min(same, key=squares.__getitem__, default=None)
        return None if best is None else (columns.observation_names[best], squares[best] ** 0.5)


def _may_be_same(unit: str, other: str) -> bool:
    return not unit or not other or bool({*unit.split(" or ")} & {*other.split(" or ")})
