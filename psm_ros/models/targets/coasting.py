"""Estimates targets from the belief alone, while readings that show them are missing.

The estimator reads the last few steps, and those are then made up. The belief's covariance says how
much has been lost.
"""

from typing import NamedTuple

from psm_ros.core.episode import Floats
from psm_ros.core.shapes import Shapes

AS_GOOD = 1.5  # times the estimator's variance; a linear map carries further beyond training
MARGIN = 1.15  # on the variance, as the light in use is never quite that of validation


class Coasting(NamedTuple):
    """A linear map from the belief's mean to the standardised targets."""

    weights: Floats  # (belief, targets)
    bias: Floats
    variance: Floats  # of its errors while nothing is missing
    usual: Floats  # the variance that the belief then gives it
    gain: Floats  # from more of that to more error

    def read(self, belief: Floats) -> tuple[Floats, Floats]:
        """Its mean and its variance under the belief."""
        n = len(self.weights)
        covariance = belief[..., 2 * n :].reshape(*belief.shape[:-1], n, n)
        variance = (covariance @ self.weights * self.weights).sum(-2)
        return belief[..., :n] @ self.weights + self.bias, variance

    def mended(self, belief: Floats, mean: Floats, variance: Floats) -> tuple[Floats, Floats]:
        """Mends an estimate. The map takes over as the loss outweighs its errors."""
        own, believed = self.read(belief)
        lost = self.gain * (believed - self.usual).clip(0)
        worse = (self.variance - AS_GOOD * variance).clip(0)
        share = (lost + 1e-30) / (lost + worse + 1e-30)
        mixed = variance + share * (self.variance - variance).clip(0)
        return mean + share * (own - mean), MARGIN * mixed + lost

    def check_shapes(self, shapes: Shapes) -> None:
        shapes.require(weights=("belief", "targets"))
        shapes.vectors("targets", "bias", "variance", "usual", "gain")
