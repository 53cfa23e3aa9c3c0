"""What an engine runs, and what it offers to a live filter."""

from typing import Any, Protocol

from psm_ros.core.episode import Floats
from psm_ros.models.protocols import Filter
from psm_ros.numerics.ops import Array


class Recursion[State](Protocol):
    """All the parameters of a model or a policy. A model's also have a method `forecast`."""

    @property
    def filter(self) -> Filter: ...

    @property
    def widths(self) -> tuple[int, int]:
        """The number of observations and of actions."""

    def initial_state(self) -> State:
        """A named tuple of vectors."""

    def step(self, state: State, action: Array, observation: Array) -> State: ...


class Engine[State](Protocol):
    """Holds a recursion's state and advances it. An update may overwrite the state's arrays."""

    state: State

    def update(self, action: Floats, observation: Floats) -> None: ...

    def adopt(self, weights: Any) -> None:
        """Go on with other weights of the same shapes."""

    def forecast(self, actions: Floats, steps: int) -> Floats:
        """The means and the standard deviations, stacked, for each row of `actions`."""
