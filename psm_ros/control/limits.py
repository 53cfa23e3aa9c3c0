"""Bounds on commands, and on how fast they change."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from psm_ros.core.episode import Floats, as_floats
from psm_ros.core.errors import InputError

STEPS_ACROSS = 5  # by default, the fewest steps in which a command may cross its range


class Limits(NamedTuple):
    low: Floats
    high: Floats
    change: Floats  # the most in one step

    @classmethod
    def within(cls, low: ArrayLike, high: ArrayLike, change: ArrayLike | None = None) -> "Limits":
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

    def narrowed(self, low: Floats, high: Floats) -> "Limits":
        return self._replace(low=low.clip(self.low, self.high), high=high.clip(self.low, self.high))
