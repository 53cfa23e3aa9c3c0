"""What every head has in common.

A head is a named tuple of arrays with the method `predict`, and perhaps `predict_next`.
"""

from typing import Any, NamedTuple

from psm_ros.numerics.ops import Array, equation, method


class Forecast(NamedTuple):
    """Each is the coming steps' signals, end to end."""

    mean: Array
    doubt: Array  # a cue to the size of the error
    least_variance: Array


@equation
def plain(mean: Array) -> Forecast:
    """For a head that cannot tell how sure it is."""
    return Forecast(mean, mean - mean, mean - mean)


def _first_step(head: Any, belief: Array, past: Array, commands: Array, actions: Array) -> Array:
    return predict(head, belief, past, commands, actions, 1)[0]


predict, predict_next = method("predict"), method("glance", _first_step)
