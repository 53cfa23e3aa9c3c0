"""Heads that read a belief linearly, with a map for each step ahead (thesis 4.2.2)."""

from typing import NamedTuple

from psm_ros.core.shapes import Shapes
from psm_ros.models.protocols import Forecast, Window, point_forecast, probabilities
from psm_ros.models.symbols.step import moments
from psm_ros.numerics.ops import Array, double, join, matvec, part, softmax, vecmat


class LinearHead(NamedTuple):
    """Γ q + U a, where U is zero for every later action. One that ignores actions has no U."""

    weights: Array  # [Γ U], (horizon·d_o, q + horizon·d_a)
    bias: Array

    def predict(self, belief: Array, past: Window, actions: Array, steps: int) -> Forecast:
        rows = steps * (past.observations.shape[-1] // past.steps)
        inputs = part(join(double(belief), actions), 0, self.weights.shape[1])
        return point_forecast(matvec(self.weights[:rows], inputs) + self.bias[:rows])

    def check_shapes(self, shapes: Shapes) -> None:
        rows = shapes["horizon"] * shapes["observations"]
        inputs = shapes["belief"]
        if self.weights.shape[-1:] != (inputs,):
            inputs += shapes["horizon"] * shapes["actions"]
        shapes.require(weights=(rows, inputs), bias=(rows,))


class SoftmaxHead(NamedTuple):
    """Multinomial logistic regression of each coming symbol. It ignores actions."""

    weights: Array  # (horizon, q, symbols)
    bias: Array  # (horizon, symbols)
    symbols: Array  # their values, (symbols, d_o)

    def probabilities(self, belief: Array, actions: Array, steps: int) -> Array:
        found = part(belief, 0, 0)
        for k in range(steps):
            found = join(found, softmax(vecmat(belief, self.weights[k]) + self.bias[k]))
        return found

    def predict(self, belief: Array, past: Window, actions: Array, steps: int) -> Forecast:
        return moments(probabilities(self, belief, actions, steps), self.symbols)

    def check_shapes(self, shapes: Shapes) -> None:
        shapes.require(
            weights=("horizon", "belief", "symbols"),
            bias=("horizon", "symbols"),
            symbols=("symbols", "observations"),
        )
