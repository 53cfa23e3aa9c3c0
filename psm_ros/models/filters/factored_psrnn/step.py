"""The step of a factored PSRNN (thesis 5.2.2). It ignores actions."""

from typing import NamedTuple

from psm_ros.core.shapes import Shapes
from psm_ros.models.filters.psrnn.step import normalised
from psm_ros.models.symbols.step import Alphabet
from psm_ros.numerics.features import FeatureMap, encode
from psm_ros.numerics.ops import Array, vecmat


class FactoredPsrnn(NamedTuple):
    """q' ∝ Cᵀ(A q ∘ B φ(o)) + b (equation 5.16)"""

    features: Alphabet | FeatureMap
    from_belief: Array  # Aᵀ, (q, factors)
    from_observation: Array  # Bᵀ, (o, factors)
    to_belief: Array  # C, (factors, q)
    bias: Array
    initial: Array

    def update(self, belief: Array, action: Array, observation: Array) -> Array:
        phi = encode(self.features, observation)
        factors = vecmat(belief, self.from_belief) * vecmat(phi, self.from_observation)
        return normalised(vecmat(factors, self.to_belief) + self.bias, self.initial)

    def check_shapes(self, shapes: Shapes) -> None:
        features = shapes.check("features", shapes["observations"])
        shapes.vectors("belief", "initial", "bias")
        shapes.require(
            from_belief=("belief", "factors"),
            from_observation=(features, "factors"),
            to_belief=("factors", "belief"),
        )
