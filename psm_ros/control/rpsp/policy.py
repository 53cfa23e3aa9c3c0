"""An RPSP network as a policy, and a running copy of it."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from psm_ros.control.policy import NOTHING_SEEN, Policy
from psm_ros.control.rpsp.network import Network, from_unit, to_unit
from psm_ros.core import tree
from psm_ros.core.episode import Floats, as_vector
from psm_ros.core.errors import InputError
from psm_ros.models.coverage.ranges import Coverage
from psm_ros.models.engines.choice import make_engine
from psm_ros.models.learned import Leaves, optional
from psm_ros.models.live import Live
from psm_ros.models.monitor.surprise import ALARM, LARGEST, Surprise

MARGIN = 3.0  # times the worst squared error in training raises the alarm


class LivePolicy(Live[Network]):
    """Made by `RpspPolicy.filter`."""

    @property
    def surprise(self) -> Surprise:
        """Cruder than a model's: it only compares the recent error with the worst in training."""
        errors = self._engine.state.errors
        score = ALARM * errors.mean() / (MARGIN * self._weights.worst[0] + 1e-12)
        return Surprise(min(float(score), LARGEST), int(errors.argmax()) % self._d_o)

    def update(self, action: ArrayLike | None, observation: ArrayLike) -> None:
        """Take the action that was applied, and the observation after it. The first needs none."""
        action = np.full(self._d_a, np.nan) if action is None else action
        super().update(to_unit(self._weights, as_vector(action, self._d_a, "action")), observation)

    def _new(self) -> Self:
        return type(self)(self._weights, make_engine(self._weights))

    def act(self) -> Floats:
        """The most likely action, within the range of training."""
        if not self._engine.state.steps[0]:
            raise InputError(NOTHING_SEEN)
        return from_unit(self._weights, self._engine.state.action)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RpspPolicy(Policy):
    network: Network

    @property
    def sizes(self) -> tuple[int, int, int]:
        return *self.network.widths, 0

    @property
    def action_range(self) -> tuple[Floats, Floats]:
        return self.network.low, self.network.high

    @property
    def fastest(self) -> Floats:
        return self.network.fastest

    def filter(self, device: str = "cpu") -> LivePolicy:
        if device not in ("cpu", "auto"):
            raise InputError(f"a policy runs on the cpu, not on '{device}'")
        return LivePolicy(self.network, make_engine(self.network))

    def pure(self) -> Any:
        """Its step as a torch module, for export."""
        from psm_ros.control.rpsp.pure import PurePolicy

        return PurePolicy(self)

    def parts(self) -> dict[str, Any]:
        return {"": self.network} | super().parts()

    @classmethod
    def from_file(
        cls, leaves: Leaves, description: Leaves, own: type | None, **shared: Any
    ) -> Self:
        coverage = optional(Coverage, leaves, "coverage.")
        return cls(network=tree.build(Network, leaves), coverage=coverage, **shared)
