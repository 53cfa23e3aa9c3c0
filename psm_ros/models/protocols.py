"""How the parts of a model plug together.

Each part is a named tuple of arrays. Its methods are written in `numerics.ops`, so they take NumPy
arrays, torch tensors with any leading dimensions, and compiled vectors alike. Readings and commands
are standardised, and several steps of them lie end to end in one vector.
"""

from typing import Any, NamedTuple, Protocol, runtime_checkable

from psm_ros.core.shapes import Shapes
from psm_ros.numerics.ops import Array, equation, method, single


class Window(NamedTuple):
    """The last few steps, newest first."""

    observations: Array
    actions: Array
    steps: int


class Known(NamedTuple):
    """What a head predicts from."""

    belief: Array
    past: Window
    actions: Array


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


@runtime_checkable
class GaussianFilter(Protocol):
    """A filter that knows how sure it is, and so may remember for any length of time.

    Its belief is a mean, which is all that is read of it, and then the uncertainty. It takes
    float64, and NaN for a missing reading.
    """

    @property
    def size(self) -> int:
        """Of the mean."""

    def update_screened(self, belief: Array, action: Array, signal: Array, usable: Array) -> Array:
        """`update`, where only some readings are real."""

    def scan_step(self, belief: Array, row: Array) -> Array:
        """`update`, on a row of `training.scan.step_rows`."""


class Head(Protocol):
    """Predicts readings from a belief. It may have a cheaper `predict_next` for one step.

    One that learns from its own errors has a field `record`, and the methods `with_record` and
    `next_record`. See `heads/blend/step.py`.
    """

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


def readable_size(weights: Any) -> int:
    """How much of a filter's belief is shown to users and to regressions."""
    return weights.size if isinstance(weights, GaussianFilter) else len(weights.initial)


def _on_stand_ins(weights: Filter, belief: Array, action: Array, signal: Array, _: Array) -> Array:
    return update(weights, belief, single(action), single(signal))


def _same_head(head: Head, record: Array) -> Head:
    return head


def _same_record(head: Head, record: Array, known: Known, expected: Array, signal: Array) -> Array:
    return record


# The methods above, in the form that compiled code can call.
update_screened = method("update_screened", _on_stand_ins)
with_record = method("with_record", _same_head)
next_record = method("next_record", _same_record)
update = method("update")
predict = method("predict")
predict_next = method("predict_next", _first_step)
probabilities = method("probabilities")
