"""A linear map on its inputs and on nonlinear features of them."""

from typing import NamedTuple

from psm_ros.core.shapes import Shapes
from psm_ros.numerics.ops import Array, cos, equation, join, matvec, part, tanh, vecmat


class Layer(NamedTuple):
    """y = W [x, g(Ωᵀx + b)] + c, where g is cos on the first half and tanh on the second."""

    frequencies: Array  # Ω, (inputs, D)
    phases: Array  # b, (D,)
    readout: Array  # W, (outputs, inputs + D)
    bias: Array  # c, (outputs,)

    def check_shapes(self, shapes: Shapes, inputs: int, outputs: int, *stack: str) -> None:
        random = shapes.own("random")
        shapes.require(frequencies=(*stack, inputs, random), phases=(*stack, random))
        shapes.require(readout=(*stack, outputs, inputs + shapes[random]), bias=(*stack, outputs))


@equation
def layer_features(x: Array, frequencies: Array, phases: Array) -> Array:
    angles = vecmat(x, frequencies) + phases
    count = angles.shape[-1]
    return join(x, cos(part(angles, 0, count // 2)), tanh(part(angles, count // 2, count)))


@equation
def apply_layer(layer: Layer, x: Array) -> Array:
    return matvec(layer.readout, layer_features(x, layer.frequencies, layer.phases)) + layer.bias
