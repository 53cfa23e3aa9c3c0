"""What a filter needs of whatever runs its equations: numba, NumPy or torch."""

from typing import Protocol

from psm_ros.core.episode import Floats
from psm_ros.models.state import State, Weights


class Engine(Protocol):
    """Holds a state, and runs `recursion.step` and `recursion.forecast` on it."""

    state: State

    def update(self, action: Floats, observation: Floats) -> None: ...

    def adopt(self, weights: Weights) -> None:
        """Go on with other weights of the same shapes."""

    def forecast(self, actions: Floats, steps: int) -> Floats:
        """The means and the standard deviations, stacked, for each row of `actions`."""
