"""The steady-state Kalman filter, with or without inputs (thesis 3.3.2 and 6.6.2)."""

from typing import NamedTuple

from psm_ros.core.shapes import Shapes
from psm_ros.models.filters.recovery import reset_if_broken
from psm_ros.numerics.ops import Array, join, vecmat


class Kalman(NamedTuple):
    """q' = F q + G a + K o + c. With o = C q + D a, the system's own transition is F + K C."""

    transition: Array  # [F G K]ᵀ, (q + d_a + d_o, q)
    bias: Array
    initial: Array

    def update(self, belief: Array, action: Array, observation: Array) -> Array:
        new = vecmat(join(belief, action, observation), self.transition) + self.bias
        return reset_if_broken(new, self.initial)

    def check_shapes(self, shapes: Shapes) -> None:
        shapes.vectors("belief", "initial", "bias")
        inputs = shapes["belief"] + shapes["actions"] + shapes["observations"]
        shapes.require(transition=(inputs, "belief"))
