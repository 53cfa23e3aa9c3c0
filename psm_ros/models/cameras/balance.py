"""Keeps cameras from drowning the other sensors.

A camera's code has many numbers, and most say little about the robot. So a model with cameras and
other sensors is two: one sees everything, and one is blind. Each reading and target comes from the
blind one, unless the one that sees was clearly better on validation data. While a camera shows
nothing, readings come from the blind one, and each target from whichever is surer.
"""

from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from psm_ros.core.columns import by_name
from psm_ros.core.episode import Floats, Integers, shaped
from psm_ros.core.shapes import Shapes
from psm_ros.models.engines.protocol import Engine
from psm_ros.models.live_filter import LiveFilter
from psm_ros.models.monitor.surprise import Surprise
from psm_ros.models.recursion import Weights
from psm_ros.models.results import Estimate, Prediction
from psm_ros.numerics.ops import Array, total, where

if TYPE_CHECKING:
    from psm_ros.models.model import Model


class Balance(NamedTuple):
    columns: Integers  # the blind model's, in the whole observation
    sighted: NDArray[np.bool_]  # for each of those, whether the cameras help
    sighted_targets: NDArray[np.bool_]

    @property
    def is_used(self) -> bool:
        return bool(self.sighted.any() or self.sighted_targets.any())

    def check_shapes(self, shapes: Shapes) -> None:
        shapes.vectors("blind.observations", "columns", "sighted")
        shapes.vectors("targets", "sighted_targets")


class Merger(NamedTuple):
    """A balance, by the columns of the whole observation. It serves NumPy and torch alike."""

    columns: Array
    sources: Array  # in the blind model's observation
    of_cameras: Array
    sighted: Array
    sighted_targets: Array

    @classmethod
    def of(cls, balance: Balance, width: int) -> Self:
        sources = np.zeros(width, np.int64)
        sources[balance.columns] = range(len(balance.columns))
        of_cameras = np.isin(range(width), balance.columns, invert=True)
        return cls(
            balance.columns, sources, of_cameras, balance.sighted[sources], balance.sighted_targets
        )

    def readings(self, age: Array, whole: Array, blind: Array) -> Array:
        """With the blind model's wherever the cameras do not help. `age` is a filter's."""
        is_seen = self.of_cameras | (self.sighted & self._sees(age))
        return where(is_seen, whole, blind[..., self.sources])

    def targets(
        self, age: Array, seen: tuple[Array, Array], unseen: tuple[Array, Array]
    ) -> tuple[Array, Array]:
        """From the mean and the standard deviation of each model."""
        is_better = self.sighted_targets & (self._sees(age) | (seen[1] < unseen[1]))
        return where(is_better, seen[0], unseen[0]), where(is_better, seen[1], unseen[1])

    def _sees(self, age: Array) -> Array:
        """Whether the cameras gave all their readings in the last step."""
        return total(age * self.of_cameras) == 0


class BalancedFilter(LiveFilter):
    def __init__(
        self, model: "Model", device: str, streams: tuple[int, ...], wait: bool = True
    ) -> None:
        assert model.blind
        super().__init__(model, device, streams, wait=wait)
        blind, balance = model.blind
        self._blind = LiveFilter(blind, device, streams, wait=wait)
        self._balance = balance
        self._merger = Merger.of(balance, self._d_o)

    @property
    def belief(self) -> Floats:
        return np.concatenate([self._blind.belief, super().belief], -1)

    @property
    def surprise(self) -> Surprise:
        """A new scene says nothing about a robot whose cameras help with nothing."""
        score, channel = self._blind.surprise
        found = Surprise(score, self._balance.columns[channel])
        if self._balance.is_used:
            seen = super().surprise
            pairs = zip(seen, found, strict=True)
            found = Surprise._make(np.where(seen.score > score, *pair) for pair in pairs)
        return found if self._streams else Surprise(float(found.score), int(found.channel))

    @property
    def readings(self) -> Floats:
        return self._merged(super().readings, self._blind.readings)

    def filtered(self) -> Estimate:
        mean, std = map(self._merged, super().filtered(), self._blind.filtered())
        return Estimate.of(mean, std, self._observation_names)

    def _engines(self) -> list[tuple[Weights, Engine[Any]]]:
        return super()._engines() + self._blind._engines()

    def _targets(self) -> Floats:
        return self._estimate()[0]

    def _estimate(self) -> tuple[Floats, Floats]:
        return self._merger.targets(self.ages, super()._estimate(), self._blind._estimate())

    def _merged(self, whole: Floats, blind: Floats, ages: Floats | None = None) -> Floats:
        ages = self.ages if ages is None else ages
        ages = np.expand_dims(ages, tuple(range(len(self._streams), whole.ndim - 1)))
        return self._merger.readings(ages, whole, blind)

    def reset(self, streams: ArrayLike | None = None) -> None:
        super().reset(streams)
        self._blind.reset(streams)

    def adopt(self, model: "Model") -> None:
        assert model.blind
        super().adopt(model)
        self._blind.adopt(model.blind[0])

    def update(self, action: ArrayLike | None, observation: ArrayLike) -> None:
        action = by_name(action, self._action_names, "action")
        observation = by_name(observation, self._observation_names, "observation")
        values = shaped(observation, self._observation_shape, "observation")
        super().update(action, values)
        self._blind.update(action, values[..., self._balance.columns])

    def predict(self, next_actions: ArrayLike | None = None) -> Prediction:
        actions = self._plan(next_actions)
        seen, unseen = super().predict(actions), self._blind.predict(actions)
        ages = self.ages.copy()
        mean = self._merged(seen.mean, unseen.mean)
        names = self._observation_names
        return Prediction.of(mean, lambda: self._merged(seen.std, unseen.std, ages), names)

    def outcomes(self, plans: Floats) -> tuple[Floats, Floats]:
        seen, unseen = super().outcomes(plans), self._blind.outcomes(plans)
        sighted = self._balance.sighted_targets
        return self._merged(seen[0], unseen[0]), np.where(sighted, seen[1], unseen[1])
