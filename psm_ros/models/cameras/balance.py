"""Keeps cameras from drowning the other sensors.

A camera's code has many numbers, and most say little about the robot. So a model with cameras and
other sensors is two: one sees everything, and one is blind. Each reading and target comes from the
blind one, unless the one that sees was clearly better on validation data.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from psm_ros.core.episode import Floats, Integers, shaped
from psm_ros.core.shapes import Shapes
from psm_ros.models.engines.protocol import Engine
from psm_ros.models.live_filter import Estimate, LiveFilter, Prediction
from psm_ros.models.monitor.surprise import Surprise
from psm_ros.models.recursion import Weights
from psm_ros.models.state import State


class Balance(NamedTuple):
    columns: Integers  # the blind model's, in the whole observation
    sighted: NDArray[np.bool_]  # for each of those, whether the cameras help
    sighted_targets: NDArray[np.bool_]

    def check_shapes(self, shapes: Shapes) -> None:
        shapes.vectors("blind.observations", "columns", "sighted")
        shapes.vectors("targets", "sighted_targets")


class BalancedFilter(LiveFilter):
    def __init__(
        self,
        weights: Weights,
        engine: Engine[State],
        blind: LiveFilter,
        balance: Balance,
    ) -> None:
        super().__init__(weights, engine)
        self._blind, self._balance = blind, balance

    @property
    def belief(self) -> Floats:
        return np.concatenate([self._blind.belief, super().belief], -1)

    @property
    def surprise(self) -> Surprise:
        """A new scene says nothing about a robot whose cameras help with nothing."""
        (score, channel), (columns, sighted, targets) = self._blind.surprise, self._balance
        found: tuple[Any, ...] = score, columns[channel]
        if sighted.any() or targets.any():
            seen = super().surprise
            found = tuple(np.where(seen.score > score, *x) for x in zip(seen, found, strict=True))
        return Surprise._make(found if self._streams else (float(found[0]), int(found[1])))

    def estimate(self) -> Estimate:
        both = super().estimate(), self._blind.estimate()
        return Estimate(*np.where(self._balance.sighted_targets, *both))

    def reset(self, streams: ArrayLike | None = None) -> None:
        super().reset(streams)
        self._blind.reset(streams)

    def adopt(self, model: Any) -> None:
        super().adopt(model)
        self._blind.adopt(model.blind[0])

    def update(self, action: ArrayLike | None, observation: ArrayLike) -> None:
        values = shaped(observation, self._observation_shape, "observation")
        super().update(action, values)
        self._blind.update(action, values[..., self._balance.columns])

    def predict(self, next_actions: ArrayLike | None = None) -> Prediction:
        whole, (columns, sighted, _) = super().predict(next_actions), self._balance
        for table, blind in zip(whole, self._blind.predict(next_actions), strict=True):
            table[..., columns] = np.where(sighted, table[..., columns], blind)
        return whole
