"""A linear map on its inputs and on nonlinear features of them."""

import math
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
def activation(angles: Array) -> Array:
    count = angles.shape[-1]
    return join(cos(part(angles, 0, count // 2)), tanh(part(angles, count // 2, count)))


@equation
def activation_slope(angles: Array) -> Array:
    count = angles.shape[-1]
    steps = tanh(part(angles, count // 2, count))
    return join(cos(part(angles, 0, count // 2) + math.pi / 2), 1 - steps * steps)


@equation
def layer_features(x: Array, frequencies: Array, phases: Array) -> Array:
    return join(x, activation(vecmat(x, frequencies) + phases))


@equation
def apply_layer(layer: Layer, x: Array) -> Array:
    return matvec(layer.readout, layer_features(x, layer.frequencies, layer.phases)) + layer.bias
