"""Keeps cameras from drowning the other sensors.

A camera's code has many numbers, and most say little about the robot. So a model with cameras and
other sensors is two: one sees everything, and one is blind. Each reading and target comes from the
blind one, unless the one that sees was clearly better on validation data. While a camera shows
nothing, readings come from the blind one, and each target from whichever is surer.
"""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from psm_ros.core.columns import by_name
from psm_ros.core.episode import Floats, Integers, shaped
from psm_ros.core.shapes import Shapes
from psm_ros.models.live_filter import LiveFilter
from psm_ros.models.monitor.surprise import Surprise
from psm_ros.models.results import Estimate, Prediction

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


class BalancedFilter(LiveFilter):
    def __init__(self, model: "Model", device: str, streams: tuple[int, ...]) -> None:
        assert model.blind
        super().__init__(model, device, streams)
        blind, balance = model.blind
        self._blind = LiveFilter(blind, device, streams)
        self._balance = balance
        self._of_cameras = np.isin(range(self._d_o), balance.columns, invert=True)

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

    def snapshot(self) -> Any:
        return super().snapshot(), self._blind.snapshot()

    def restore(self, snapshot: Any) -> None:
        super().restore(snapshot[0])
        self._blind.restore(snapshot[1])

    def _targets(self) -> Floats:
        return self._estimate()[0]

    def _estimate(self) -> tuple[Floats, Floats]:
        seen, unseen = super()._estimate(), self._blind._estimate()
        is_better = self._sees() | (seen[1] < unseen[1])
        mean, std = np.where(self._balance.sighted_targets & is_better, seen, unseen)
        return mean, std

    def _sees(self) -> NDArray[np.bool_]:
        """For each stream, whether the cameras gave all their readings in the last step."""
        return ~self.ages[..., self._of_cameras].any(-1, keepdims=True)

    def _merged(
        self, whole: Floats, blind: Floats, sees: NDArray[np.bool_] | None = None
    ) -> Floats:
        """Of all the readings, with the blind model's wherever the cameras do not help."""
        columns, sighted, _ = self._balance
        sees = self._sees() if sees is None else sees
        sees = sees.reshape(self._streams + (1,) * (whole.ndim - len(self._streams)))
        whole = whole.copy("K")
        whole[..., columns] = np.where(sighted & sees, whole[..., columns], blind)
        return whole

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
        sees = self._sees()
        mean = self._merged(seen.mean, unseen.mean)
        names = self._observation_names
        return Prediction.of(mean, lambda: self._merged(seen.std, unseen.std, sees), names)

    def outcomes(self, plans: Floats) -> tuple[Floats, Floats]:
        seen, unseen = super().outcomes(plans), self._blind.outcomes(plans)
        sighted = self._balance.sighted_targets
        return self._merged(seen[0], unseen[0]), np.where(sighted, seen[1], unseen[1])
