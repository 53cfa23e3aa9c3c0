"""How the parts of a model plug together.

Each part is a named tuple of arrays. Its methods are written in `numerics.ops`, so they take NumPy
arrays, torch tensors with any leading dimensions, and compiled vectors alike. Readings and commands
are standardised, and several steps of them lie end to end in one vector.
"""

from typing import NamedTuple, Protocol, runtime_checkable

from psm_ros.core.shapes import Shapes
from psm_ros.numerics.ops import Array, equation, method


class Window(NamedTuple):
    """The last few steps, newest first."""

    observations: Array
    actions: Array
    steps: int


class Forecast(NamedTuple):
    """A head's prediction of the coming readings."""

    mean: Array
    disagreement: Array  # within the head, which is a cue to the size of its error
    least_variance: Array


class Filter(Protocol):
    """Carries a belief from one step to the next."""

    @property
    def initial(self) -> Array:
        """The belief before the first step."""

    def update(self, belief: Array, action: Array, observation: Array) -> Array:
        """Belief t+1, from belief t and the action and observation of step t."""

    def check_shapes(self, shapes: Shapes) -> None: ...


@runtime_checkable
class FeatureFilter(Protocol):
    """A filter whose update starts with features that can be made for many steps at once."""

    def input_features(self, action: Array, observation: Array) -> tuple[Array, Array]: ...

    def update_on_features(self, belief: Array, phi_a: Array, phi_o: Array) -> Array: ...


class Head(Protocol):
    """Predicts readings from a belief. It may have a cheaper `predict_next` for one step."""

    def predict(self, belief: Array, past: Window, actions: Array, steps: int) -> Forecast:
        """`actions` are a whole horizon of them. No step's prediction reads a later one."""

    def check_shapes(self, shapes: Shapes) -> None: ...


@runtime_checkable
class DiscreteHead(Protocol):
    """A head for readings that take a few joint values, or *symbols*."""

    @property
    def symbols(self) -> Array:
        """Their values, (symbols, d_o)."""

    def probabilities(self, belief: Array, actions: Array, steps: int) -> Array:
        """Of each symbol in each step."""


@equation
def point_forecast(mean: Array) -> Forecast:
    """For a head that cannot tell how sure it is."""
    return Forecast(mean, mean - mean, mean - mean)


def _first_step(head: Head, belief: Array, past: Window, actions: Array) -> Array:
    return predict(head, belief, past, actions, 1).mean


# The methods above, in the form that compiled code can call.
update = method("update")
predict = method("predict")
predict_next = method("predict_next", _first_step)
probabilities = method("probabilities")
