"""Standard deviations where validation data gives none: far ahead, and with readings missing."""

from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from psm_ros.models.monitor.errors import AVERAGES, MEDIUM
from psm_ros.models.state import State
from psm_ros.numerics.ops import Array, any_false, counted, indices, library_of, mat, total, where

if TYPE_CHECKING:
    from psm_ros.models.recursion import Weights

NO_CEILING = 1e300


class Widening(NamedTuple):
    """It follows from a model's weights. Its methods take NumPy arrays and torch tensors alike."""

    usual: Array  # error of the signals, which never falls, (horizon, d_o)
    power: Array  # by which that grows past the horizon: as in the horizon's second half
    ceiling: Array  # up to which it does: the channel's own spread, if it has one
    scale: Array
    moving: Array  # the weight of each channel in a mean of those that ever moved
    window: int

    @classmethod
    def of(cls, weights: "Weights") -> Self:
        usual = np.maximum.accumulate(weights.monitor.intervals.usual)
        unbounded, scale = weights.units.unbounded, weights.units.scale
        horizon = len(usual)
        half = (horizon + 1) // 2
        power = np.log(usual[-1] / usual[half - 1]) / np.log(horizon / half) if horizon > 1 else 0.5
        power = np.clip(power, np.where(unbounded, 0.5, 0.1), 2.0)
        ceiling = np.where(unbounded, NO_CEILING, np.maximum(usual[-1], 1))
        moving = (scale > 0) / max(np.count_nonzero(scale), 1)
        return cls(usual, power, ceiling, scale, moving, weights.window)

    def usual_at(self, steps_ahead: Array) -> Array:
        """The usual error of the signals at any number of steps, (rows, d_o), counted from 1."""
        horizon, d_o = self.usual.shape
        rows = indices(steps_ahead.clip(1, horizon)) - 1
        within = self.usual.reshape(-1)[rows * d_o + indices(counted(d_o, self.usual)) - 1]
        grown = within * (steps_ahead / horizon).clip(1) ** self.power
        return library_of(grown).minimum(grown, self.ceiling)

    def of_forecast(self, state: State, std: Array) -> Array:
        """`std` is (steps, d_o), and past the horizon that of each stretch by itself."""
        if std.shape[-2] > len(self.usual):
            std = self._chained(std)
        if any_false(state.age == 0) or any_false(state.steps >= self.window):
            return self._with_gaps(state, std)
        return std

    def of_estimates(self, state: State, usual: Array, spread: Array) -> Array:
        """The targets' standard deviations, which grow with recent errors and missing readings."""
        xp = library_of(usual)
        recent = mat(state.averages, AVERAGES)[..., MEDIUM, :]
        factor = xp.exp(total(recent * self.moving)).clip(1)
        if any_false(state.age == 0):
            first = self.usual[:1] * self.scale + 1e-30
            wider = (self._with_gaps(state, first) / first).mean(-1)
            factor = where(total(state.age) > 0, factor * wider, factor)
        std = xp.maximum(usual * factor, spread * self._unfilled(state))
        return xp.minimum(std, 2 * xp.maximum(spread, usual))

    def _chained(self, std: Array) -> Array:
        horizon = len(self.usual)
        ahead = counted(std.shape[-2], std)[:, None]
        usual = self.usual_at(ahead) * self.scale
        # How unusual the first forecast is matters less and less.
        start = (std[..., horizon - 1, None, :] + 1e-30) / (usual[horizon - 1] + 1e-30)
        grown = usual * start ** (horizon / ahead).clip(0, 1) ** 0.5
        return where(ahead <= horizon, std, library_of(std).maximum(std, grown))

    def _with_gaps(self, state: State, std: Array) -> Array:
        """Steps since a channel's last reading count as further steps ahead.

        Every channel suffers too from a window that holds predictions in place of readings.
        """
        ahead = counted(std.shape[-2], std)[:, None]
        age = state.age[..., None, :]
        added = (self.usual_at(ahead + age) ** 2 - self.usual_at(ahead) ** 2).clip(0)
        gaps = (age / self.window).clip(0, 1).mean(-1)[..., None]
        wider = (std**2 + self.scale**2 * added) ** 0.5 * (1 + gaps / 2)
        return library_of(std).maximum(wider, self.scale * self._unfilled(state)[..., None])

    def _unfilled(self, state: State) -> Array:
        """The share of the window that still holds a made-up past."""
        return (1 - state.steps / self.window).clip(0)
