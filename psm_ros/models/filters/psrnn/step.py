"""Predictive state recurrent networks (thesis 4.3 and 5.2.2). They ignore actions."""

from typing import NamedTuple

from psm_ros.core.shapes import Shapes
from psm_ros.models.filters.rff_psr.step import revived
from psm_ros.models.symbols.step import Alphabet
from psm_ros.numerics.features import FeatureMap
from psm_ros.numerics.ops import Array, equation, mat, method, norm, total, vecmat

encode = method("encode")


class Psrnn(NamedTuple):
    """q' ∝ W ×q q ×o φ(o) + b (equation 4.22)"""

    features: Alphabet | FeatureMap
    tensor: Array  # W, (q, o·q)
    bias: Array
    initial: Array

    def update(self, belief: Array, action: Array, observation: Array) -> Array:
        phi = encode(self.features, observation)
        new = vecmat(phi, mat(vecmat(belief, self.tensor), phi.shape[-1]))
        return normalised(new + self.bias, self.initial)

    def check_shapes(self, shapes: Shapes) -> None:
        features = shapes.check("features", shapes["observations"])
        shapes.vectors("belief", "initial", "bias")
        shapes.require(tensor=("belief", features * shapes["belief"]))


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


@equation
def normalised(q: Array, initial: Array) -> Array:
    """Of unit length and on the first belief's side, since a flipped sign would stay for good."""
    sided = q * total(q * initial)
    return revived(sided / norm(sided), initial)
