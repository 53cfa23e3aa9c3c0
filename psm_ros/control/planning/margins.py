"""Limits that a user states on readings and targets, and the cost that keeps a plan within them."""

from collections.abc import Mapping, Sequence

import numpy as np

from psm_ros.control.limits import Bounds
from psm_ros.control.planning.trajectories import Trajectories
from psm_ros.core.columns import index_of
from psm_ros.core.episode import Floats
from psm_ros.core.errors import InputError

MARGIN = 2.5  # standard deviations of a prediction
# Passing a limit for one step, by this share of the output's spread, costs as much as the goal.
INTOLERABLE = 0.1


def stated_bounds(stated: Mapping[str, Sequence[float]], names: list[str]) -> Bounds:
    """From (least, greatest) by name. The other outputs have no limits."""
    bounds = Bounds.none(len(names))
    for name, ends in stated.items():
        if np.shape(ends) != (2,) or not ends[0] < ends[1]:
            raise InputError(f"the limits of {name} must be a least value and a greater one")
        column = index_of(name, names)
        bounds.low[column], bounds.high[column] = ends
    return bounds


def typed_bounds(texts: Sequence[str], names: list[str]) -> Bounds:
    """From texts such as '/odom/linear.x=-0.1..0.3'. Either end may be left out."""
    stated = {}
    for text in texts:
        name, _, ends = text.rpartition("=")
        try:
            low, high = ends.split("..")
            stated[name.strip()] = float(low.strip() or "-inf"), float(high.strip() or "inf")
        except ValueError as error:
            raise InputError(f"a limit is written as name=least..greatest, not '{text}'") from error
    return stated_bounds(stated, names)


class Margins:
    """Keeps outputs inside their limits, by a margin for the model's error.

    An output that starts beyond that need only get no further out, so a limit causes no motion.
    """

    def __init__(self, bounds: Bounds, spread: Floats) -> None:
        self.columns = np.flatnonzero(np.isfinite(bounds).any(0))
        self._low, self._high = (end[self.columns] for end in bounds)
        self._scale = 1 / (INTOLERABLE * spread[self.columns] + 1e-30)
        self._furthest: Floats | None = None  # in, that each has surely been, from below and above

    def update(self, present: Floats, std: Floats) -> None:
        """`std` is of every output, in each coming step."""
        margin = np.minimum(MARGIN * std[:, self.columns], (self._high - self._low) / 3)
        now = present[self.columns]
        # Noise must not count as progress, or the limit would pull.
        surely = np.array([now - 2 * margin[0], now + 2 * margin[0]])
        highest, lowest = (now, now) if self._furthest is None else self._furthest
        self._furthest = np.array([np.fmax(highest, surely[0]), np.fmin(lowest, surely[1])])
        self._floor = np.minimum(self._low + margin, self._furthest[0])
        self._ceiling = np.maximum(self._high - margin, self._furthest[1])

    def residuals(self, paths: Trajectories) -> list[Floats]:
        """As shares of the root of the goal's cost."""
        found = []
        for k, column in enumerate(self.columns):
            values = paths.values[..., column]
            found.append(
                self._scale[k] * (values - values.clip(self._floor[:, k], self._ceiling[:, k]))
            )
        return found
