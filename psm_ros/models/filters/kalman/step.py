"""The steady-state Kalman filter, with or without inputs (thesis 3.3.2 and 6.6.2)."""

from typing import NamedTuple

from psm_ros.core.shapes import Shapes
from psm_ros.models.filters.recovery import reset_if_broken
from psm_ros.numerics.ops import Array, join, part, vecmat


class Kalman(NamedTuple):
    """q' = F q + G a + K o + c. With o = C q + D a, the system's own transition is F + K C."""

    transition: Array  # [F G K]ᵀ, (q + d_a + d_o, q)
    bias: Array
    initial: Array

    def update(self, belief: Array, action: Array, observation: Array) -> Array:
        new = vecmat(join(belief, action, observation), self.transition) + self.bias
        return reset_if_broken(new, self.initial)

    def predictor_inputs(self, belief: Array, action: Array) -> Array:
        """[q, a, 1], in which the next reading is linear."""
        return join(belief, action, part(belief, 0, 1) * 0 + 1)

    def check_shapes(self, shapes: Shapes, inputs: int = 0) -> None:
        shapes.vectors("belief", "initial", "bias")
        rows = shapes["belief"] + shapes["actions"] + (inputs or shapes["observations"])
        shapes.require(transition=(rows, "belief"))
