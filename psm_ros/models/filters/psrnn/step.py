"""The step of a predictive state recurrent network (thesis 4.3). It ignores actions."""

from typing import NamedTuple

from psm_ros.core.shapes import Shapes
from psm_ros.models.filters.recovery import reset_if_broken
from psm_ros.models.symbols.step import Alphabet
from psm_ros.numerics.features import FeatureMap, encode
from psm_ros.numerics.ops import Array, equation, mat, norm, total, vecmat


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


@equation
def normalised(q: Array, initial: Array) -> Array:
    """Of unit length and on the first belief's side, since a flipped sign would stay for good."""
    sided = q * total(q * initial)
    return reset_if_broken(sided / norm(sided), initial)
