"""Direct linear prediction of each step ahead, from a window of the past (ARX)."""

from typing import NamedTuple

from psm_ros.core.shapes import Shapes
from psm_ros.models.protocols import Window
from psm_ros.numerics.ops import Array, equation, join, matvec


class Linear(NamedTuple):
    """Row k·d + i predicts channel i at step k, with zero weight on every later action."""

    weights: Array  # (horizon·d_o, window·(d_o + d_a) + horizon·d_a), float64
    bias: Array

    def check_shapes(self, shapes: Shapes) -> None:
        rows = shapes["horizon"] * shapes["observations"]
        past = shapes["window"] * (shapes["observations"] + shapes["actions"])
        shapes.require(weights=(rows, past + shapes["horizon"] * shapes["actions"]), bias=(rows,))


@equation
def linear_inputs(past: Window, actions: Array) -> Array:
    return join(past.observations, past.actions, actions)


@equation
def predict_linear(linear: Linear, inputs: Array, rows: int) -> Array:
    return matvec(linear.weights[:rows], inputs) + linear.bias[:rows]
