"""The HSE-PSR in Gram form (thesis 4.A and 6.4.1). Its arrays are N by N, for N training samples.

A belief k holds a weight for each sample's history, and stands for the operator
Q = Ψ_o M diag(k) Ψ_aᵀ, where M = (G_h ∘ G_A + λN)⁻¹. Without actions every G_a and G_A is all ones.
"""

from typing import NamedTuple

from psm_ros.core.shapes import Shapes
from psm_ros.models.filters.recovery import reset_if_broken
from psm_ros.models.protocols import Forecast, Window, point_forecast
from psm_ros.numerics.ops import Array, double, exp, join, part, shifted_solve, single, total


class Kernel(NamedTuple):
    """Gaussian, between an input's first entries and each training sample."""

    centres: Array  # times the gain, (N, width)
    gain: Array  # 1 / the bandwidth, (1,)

    def at(self, x: Array) -> Array:
        centres = self.centres
        z = part(x, 0, centres.shape[1]) * self.gain
        return exp((z @ centres.T - total(z * z) / 2 - (centres * centres).sum(1) / 2).clip(-30, 0))

    def check_shapes(self, shapes: Shapes, width: int | str) -> None:
        shapes.require(centres=("belief", width), gain=(1,))


class GramFilter(NamedTuple):
    observation_kernel: Kernel
    action_kernel: Kernel
    observations: Array  # G_o
    to_covariance: Array  # (G_h ∘ G_a + λN)⁻¹
    to_extended: Array  # (G_h ∘ G_a ∘ G_A' + λN)⁻¹, where a prime marks the shifted future
    shift_observations: Array  # M G_OO'
    shift_actions: Array  # G_AA'
    system: Array  # stage two: from an operator's products with the samples' to its k
    mass: Array  # its product with a true belief is 1, as probabilities sum to 1
    ridge: Array  # (1,)
    initial: Array

    def update(self, belief: Array, action: Array, observation: Array) -> Array:
        """Kernel Bayes' rule as in equation 4.26, and then stage two."""
        k = belief * self.action_kernel.at(action)
        w = k @ self.to_covariance
        weighted = w[..., None] * self.observations
        target = w * self.observation_kernel.at(observation)
        r = shifted_solve(weighted @ weighted, target, self.ridge) @ self.observations
        shifted = (self.shift_observations * r[..., None, :]) @ self.to_extended
        products = (shifted * self.shift_actions * k[..., None, :]).sum(-1)
        new = products @ self.system
        return reset_if_broken(new / total(new * self.mass), self.initial)

    def check_shapes(self, shapes: Shapes) -> None:
        shapes.vectors("belief", "initial", "mass")
        shapes.vectors(1, "ridge")
        shapes.check("observation_kernel", "observations")
        shapes.check("action_kernel", "actions_read")
        squares = "observations", "to_covariance", "to_extended", "system"
        for field in (*squares, "shift_observations", "shift_actions"):
            shapes.require(**{field: ("belief", "belief")})


class GramHead(NamedTuple):
    """For each step ahead, kernel ridge regression on the history and on the actions so far."""

    actions: Array  # (N, horizon·d_a)
    gains: Array  # (horizon, 1)
    weights: Array  # (horizon, N, d_o)

    def predict(self, belief: Array, past: Window, actions: Array, steps: int) -> Forecast:
        d_a = self.actions.shape[1] // len(self.gains)
        path = []
        for k in range(steps):
            kernel = Kernel(self.actions[:, : (k + 1) * d_a] * self.gains[k], self.gains[k])
            path.append(double(belief * kernel.at(single(actions))) @ self.weights[k])
        return point_forecast(join(*path))

    def check_shapes(self, shapes: Shapes) -> None:
        shapes.require(
            actions=("belief", shapes["horizon"] * shapes["actions_read"]),
            gains=("horizon", 1),
            weights=("horizon", "belief", "observations"),
        )
