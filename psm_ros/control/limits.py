"""Limits on commands and on how fast they change, and bounds on readings."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from psm_ros.core.episode import Floats, as_floats
from psm_ros.core.errors import InputError
from psm_ros.models.coverage.ranges import Coverage

STEPS_ACROSS = 5  # by default, the fewest steps in which a command may cross its range
MARGIN = 0.05  # a range is taken to reach further by this share of itself,
LEAST_MARGIN = 0.01  # and by at least this much in its units


class Limits(NamedTuple):
    low: Floats
    high: Floats
    change: Floats  # the most in one step

    @classmethod
    def within(cls, low: ArrayLike, high: ArrayLike, change: ArrayLike | None = None) -> Self:
        low = as_floats(low, "the least command")
        high = as_floats(high, "the greatest command")
        if low.shape != high.shape or not np.isfinite([low, high]).all() or (low > high).any():
            raise InputError(f"the limits {low} to {high} are not a finite range")
        default = (high - low) / STEPS_ACROSS
        step = default if change is None else as_floats(change, "the rate limit")
        if not (step >= 0).all():
            raise InputError("the rate limit must not be negative or NaN")
        # A command whose range is one value must still be able to get there.
        return cls(low, high, np.where(step > 0, step, np.abs(low) / STEPS_ACROSS))

    def apply(self, command: Floats, last: Floats) -> Floats:
        """Clip the command after `last`. From outside the range it returns at the rate limit."""
        return command.clip(self.low, self.high).clip(last - self.change, last + self.change)

    def along(self, plans: Floats, last: Floats) -> Floats:
        """`apply` for each step of (..., steps, commands)."""
        clipped = plans.clip(self.low, self.high)
        for step in range(plans.shape[-2]):
            command = clipped[..., step, :]
            np.maximum(command, last - self.change, out=command)
            last = np.minimum(command, last + self.change, out=command)
        return clipped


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

    @classmethod
    def none(cls, count: int) -> Self:
        return cls(np.full(count, -np.inf), np.full(count, np.inf))

    def first(self, count: int) -> "Bounds":
        return Bounds(self.low[:count], self.high[:count])

    def overruled_by(self, stated: "Bounds") -> "Bounds":
        """With each finite end of `stated` in place of its own."""
        low = np.where(stated.low > -np.inf, stated.low, self.low)
        return Bounds(low, np.where(stated.high < np.inf, stated.high, self.high))

    def excess(self, values: Floats, margins: float = 1.0) -> Floats:
        """How far each value lies beyond its range and that many margins, as a share of it."""
        span = self.high - self.low
        span = np.maximum(np.where(np.isfinite(span), span, 0), LEAST_MARGIN / MARGIN)
        outside = np.maximum(self.low - values, values - self.high) / span
        return np.fmax(outside - margins * MARGIN, 0)

    def describe(self, index: int) -> str:
        return f"{self.low[index]:.3g} to {self.high[index]:.3g}"


def widened[Range: (Limits, Bounds)](ranges: Range, values: Floats) -> Range:
    """The least ranges that also hold these values, where they are not NaN."""
    return ranges._replace(low=np.fmin(ranges.low, values), high=np.fmax(ranges.high, values))
