"""Projected random Fourier features (thesis 6.4.3.1)."""

from typing import NamedTuple

from psm_ros.core.shapes import Shapes
from psm_ros.numerics.ops import Array, clip, cos, equation, join, matvec, method, vecmat

LINEAR_LIMIT = 6.0  # standard deviations; keeps wild input from swamping the belief
encode = method("encode")  # of a `FeatureMap`, or of anything that stands in for one


class FeatureMap(NamedTuple):
    frequencies: Array  # Ω, (inputs, D)
    phases: Array  # b, (D,)
    projection: Array  # U, (p, D + inputs); the last columns are zero without linear features

    def encode(self, x: Array) -> Array:
        return embed(self, x)

    def check_shapes(self, shapes: Shapes, inputs: int) -> int:
        """Returns the number of features."""
        random = shapes.own("random")
        shapes.require(frequencies=(inputs, random), phases=(random,))
        shapes.require(projection=(shapes.own("features"), shapes[random] + inputs))
        return len(self.projection)


@equation
def raw_features(x: Array, frequencies: Array, phases: Array) -> Array:
    """[cos(Ωᵀx + b), x]"""
    return join(cos(vecmat(x, frequencies) + phases), clip(x, LINEAR_LIMIT))


@equation
def embed(features: FeatureMap, x: Array) -> Array:
    """φ(x) = U [cos(Ωᵀx + b), x]"""
    return matvec(features.projection, raw_features(x, features.frequencies, features.phases))
