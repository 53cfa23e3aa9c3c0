"""Dead reckoning: how a twist goes on without its readings, from the commands and an IMU.

Left to itself, a filter drifts towards the speeds that it was trained at. Here, what the commands
and the IMU do not explain is held, so a model with nothing to go on holds the last velocity.
"""

from typing import NamedTuple

import numpy as np

from psm_ros.core.episode import Floats
from psm_ros.core.shapes import Shapes

UNREST_S = np.array([2.0, 10.0])  # memories of the unexplained part's mean, and of its variance


def rates(memory_s: Floats, period_s: float) -> Floats:
    """The share of each new value in a running mean with this memory."""
    return -np.expm1(-period_s / (memory_s + 1e-30))


class Reckoning(NamedTuple):
    """The explained part of each axis is a sum of running means of the readings and commands."""

    weights: Floats  # (d_o + d_a, means·6)
    smoothing_s: Floats  # of each mean; the last is long, and integrates, (means,)
    centre: Floats  # that is first taken from the inputs, (d_o + d_a,)
    memory_s: Floats  # of the running mean of what is left unexplained, (6,)
    lags_s: Floats
    errors: Floats  # RMS at each lag, and then the same with nothing explained, (2, lags, 6)

    def check_shapes(self, shapes: Shapes) -> None:
        inputs = shapes["observations"] + shapes["actions"]
        means, lags = self.smoothing_s.size, self.lags_s.size
        shapes.require(weights=(inputs, 6 * means), smoothing_s=(means,), centre=(inputs,))
        shapes.require(memory_s=(6,), lags_s=(lags,), errors=(2, lags, 6))


class Reckoner:
    """Call `update` in each step, and then `learn` if the twist was read or `coast` if not."""

    def __init__(self, reckoning: Reckoning, readings: int) -> None:
        self._reckoning = reckoning
        self._needs = reckoning.weights[:readings].reshape(readings, -1, 6).any(1)
        self._means: Floats | None = None
        self._explained = self._rest = self._slow_rest = np.zeros(6)
        self._unrest = np.zeros(6)  # the recent variance of the rest
        self._learned = 0  # steps
        self._step_s = 0.0

    @property
    def has_learned(self) -> bool:
        return self._learned > 0

    def update(self, readings: Floats, commands: Floats, step_s: float) -> None:
        smoothing_s = self._reckoning.smoothing_s
        if step_s != self._step_s:
            self._step_s = step_s
            self._rates = rates(smoothing_s, step_s)[:, None]
            self._own_rates = rates(self._reckoning.memory_s, step_s)
            self._slow_rate, self._unrest_rate = rates(UNREST_S, step_s).tolist()
        inputs = np.concatenate([readings, commands]) - self._reckoning.centre
        terms = inputs.dot(self._reckoning.weights).reshape(-1, 6)
        means = (
            terms * (smoothing_s < smoothing_s[-1])[:, None] if self._means is None else self._means
        )
        self._means = means + self._rates * (terms - means)
        self._explained = self._means.sum(0)

    def learn(self, twist: Floats) -> None:
        self._learned += 1
        rate = np.maximum(self._own_rates, 1 / self._learned)
        self._rest = self._rest + rate * (twist - self._explained - self._rest)
        wander = self._rest - self._slow_rest
        self._slow_rest = self._slow_rest + max(self._slow_rate, 1 / self._learned) * wander
        if self._learned > 1:
            self._unrest = self._unrest + self._unrest_rate * (wander**2 - self._unrest)

    def coast(self, silence_s: float, missing: np.ndarray) -> tuple[Floats, Floats]:
        """The twist and its standard deviation. `missing` marks the readings that are stand-ins."""
        lags_s = self._reckoning.lags_s
        explained, held = self._reckoning.errors
        errors = np.where(missing @ self._needs, held, explained)
        std = np.array([np.interp(silence_s, lags_s, column) for column in errors.T])
        growth = max(silence_s / lags_s[-1], 1) ** 0.5
        recent = self._unrest * silence_s  # a robot that is manoeuvring is likely to go on
        return self._explained + self._rest, np.sqrt((std * growth) ** 2 + recent)
