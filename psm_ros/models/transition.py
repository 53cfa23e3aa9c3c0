"""How the predictive state moves under an action, before the reading arrives."""

from typing import NamedTuple

from psm_ros.core.shapes import Shapes
from psm_ros.models.regressor.layer import activation, activation_slope
from psm_ros.numerics.ops import (
    Array,
    clip,
    equation,
    first_rows,
    join,
    mat,
    matmul,
    part,
    tile,
    vec,
    vecmat,
)

LARGEST_STATE = 1e6  # keeps an unstable roll-out finite


class Transition(NamedTuple):
    """x' = z A + g(z Ω + b) B + c, where z = [x, action] and g is half cos and half tanh."""

    linear: Array  # A, (n + d_a, n)
    frequencies: Array  # Ω, (n + d_a, D)
    phases: Array  # b
    readout: Array  # B, (D, n)
    bias: Array  # c

    def check_shapes(self, shapes: Shapes) -> None:
        shapes.vectors("belief", "bias")
        shapes.vectors(shapes.own("random"), "phases")
        inputs = shapes["belief"] + shapes["actions"]
        shapes.require(linear=(inputs, "belief"), readout=(shapes.own("random"), "belief"))
        shapes.require(frequencies=(inputs, shapes.own("random")))


@equation
def advance(model: Transition, state: Array, action: Array) -> Array:
    z = join(state, action)
    features = activation(vecmat(z, model.frequencies) + model.phases)
    return vecmat(z, model.linear) + vecmat(features, model.readout) + model.bias


@equation
def jacobian(model: Transition, state: Array, action: Array) -> Array:
    """Row i is the derivative of the next state by entry i of this one."""
    n = state.shape[-1]
    slopes = activation_slope(vecmat(join(state, action), model.frequencies) + model.phases)
    inner = mat(vec(first_rows(model.frequencies, n)) * tile(slopes, n), n)
    return mat(vec(matmul(inner, model.readout)) + vec(first_rows(model.linear, n)), n)


@equation
def expected_readings(
    model: Transition, belief: Array, actions: Array, steps: int, readout: Array
) -> Array:
    """The next `steps` of them, end to end. `readout` takes the state's first entries to them."""
    n = model.bias.shape[-1]
    d_a = model.linear.shape[0] - n
    state = part(belief, 0, n)
    path = part(belief, 0, 0)
    for k in range(steps):
        state = clip(advance(model, state, part(actions, k * d_a, (k + 1) * d_a)), LARGEST_STATE)
        path = join(path, vecmat(part(state, 0, readout.shape[0]), readout))
    return path
