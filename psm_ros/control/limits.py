"""Limits on commands and on how fast they change, and bounds on readings."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from psm_ros.core.episode import Floats, as_floats
from psm_ros.core.errors import InputError
from psm_ros.models.coverage.ranges import Coverage

STEPS_ACROSS = 5  # by default, the fewest steps in which a command may cross its range
# A range is taken to reach this much further: a share of itself, and at least this in its units.
MARGIN, LEAST_MARGIN = 0.05, 0.01


class Limits(NamedTuple):
    low: Floats
    high: Floats
    change: Floats  # the most in one step

    @classmethod
    def within(cls, low: ArrayLike, high: ArrayLike, change: ArrayLike | None = None) -> Self:
        least, most = as_floats(low, "the least command"), as_floats(high, "the greatest command")
        if (
            least.shape != most.shape
            or not np.isfinite([least, most]).all()
            or (least > most).any()
        ):
            raise InputError(f"the limits {least} to {most} are not a finite range")
        step = (
            (most - least) / STEPS_ACROSS if change is None else as_floats(change, "the rate limit")
        )
        if not (step >= 0).all():
            raise InputError("the rate limit must not be negative or NaN")
        # A command whose range is one value must still be able to get there.
        return cls(least, most, np.where(step > 0, step, np.abs(least) / STEPS_ACROSS))

    def apply(self, command: Floats, last: Floats) -> Floats:
        """From outside the range it comes back at the rate limit, and does not jump."""
        return command.clip(self.low, self.high).clip(last - self.change, last + self.change)

    def along(self, plans: Floats, last: Floats) -> Floats:
        """`apply` for each step of (..., steps, commands)."""
        kept = np.empty_like(plans)
        for step in range(plans.shape[-2]):
            last = kept[..., step, :] = self.apply(plans[..., step, :], last)
        return kept

    def narrowed(self, low: Floats, high: Floats) -> Self:
        return self._replace(low=low.clip(self.low, self.high), high=high.clip(self.low, self.high))

    def including(self, command: Floats) -> Self:
        """Widened to hold these values, where they are not NaN."""
        return self._replace(low=np.fmin(self.low, command), high=np.fmax(self.high, command))


class Bounds(NamedTuple):
    """A range for each value, which may be infinite."""

    low: Floats
    high: Floats

    @classmethod
    def of(cls, coverage: Coverage, recorded: tuple[Floats, Floats], limits: Limits) -> Self:
        """The readings' ranges in the recordings.

        If the limits let commands go past their `recorded` range, these grow in proportion.
        """
        least, most = recorded
        beyond = np.maximum(least - limits.low, limits.high - most).clip(0)
        growth = (beyond / np.where(most > least, most - least, np.inf)).max(initial=0)
        extra = growth * np.nan_to_num(coverage.reading_high - coverage.reading_low, posinf=0)
        return cls(coverage.reading_low - extra, coverage.reading_high + extra)

    def including(self, values: Floats) -> Self:
        """Widened to hold these values, where they are not NaN."""
        return self._replace(low=np.fmin(self.low, values), high=np.fmax(self.high, values))

    def excess(self, values: Floats, margins: float = 1.0) -> Floats:
        """How far each value lies beyond its range and that many margins, in such ranges."""
        span = np.maximum(np.nan_to_num(self.high - self.low, posinf=0), LEAST_MARGIN / MARGIN)
        outside = np.maximum(self.low - values, values - self.high) / span
        return np.fmax(outside - margins * MARGIN, 0)

    def of_one(self, index: int) -> Self:
        return self._replace(low=self.low[index], high=self.high[index])

    def describe(self, index: int) -> str:
        return f"{self.low[index]:.3g} to {self.high[index]:.3g}"
