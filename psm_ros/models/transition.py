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
    outer,
    part,
    tile,
    vec,
    vecmat,
)

LARGEST_STATE = 1e6  # keeps an unstable roll-out finite


class Transition(NamedTuple):
    """x' = z A + (s ⊗ z) C + g(z Ω + b) B + c, where z = [x, action] and g is half cos, half tanh.

    s is the state's last entries, which are slow. A load or a grip scales the other terms of a
    robot's equations, so s multiplies z.
    """

    linear: Array  # A, (n + d_a, n)
    coupling: Array  # C, (slow·(n + d_a), n)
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
        slow = min(max(len(self.coupling) // inputs, 1), shapes["belief"])
        shapes.require(coupling=(slow * inputs, "belief"))


@equation
def advance(model: Transition, state: Array, action: Array) -> Array:
    z = join(state, action)
    features = activation(vecmat(z, model.frequencies) + model.phases)
    scaled = vecmat(outer(slow_part(model, state), z), model.coupling)
    return vecmat(z, model.linear) + scaled + vecmat(features, model.readout) + model.bias


@equation
def slow_part(model: Transition, state: Array) -> Array:
    n = state.shape[-1]
    return part(state, n - model.coupling.shape[0] // model.linear.shape[0], n)


@equation
def jacobian(model: Transition, state: Array, action: Array) -> Array:
    """Row i is the derivative of the next state by entry i of this one."""
    n = state.shape[-1]
    z = join(state, action)
    slopes = activation_slope(vecmat(z, model.frequencies) + model.phases)
    inner = mat(vec(first_rows(model.frequencies, n)) * tile(slopes, n), n)
    slow = slow_part(model, state)
    blocks = mat(vec(model.coupling), slow.shape[-1])
    linear = part(vec(model.linear) + vecmat(slow, blocks), 0, n * n)
    by_slow = tile(part(state, 0, 1) * 0, (n - slow.shape[-1]) * n)
    for index in range(slow.shape[-1]):
        by_slow = join(by_slow, vecmat(z, mat(blocks[index], z.shape[-1])))
    return mat(vec(matmul(inner, model.readout)) + linear + by_slow, n)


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
