"""Decodes a belief, step by step, into corrections to the linear path.

Its output never feeds back into a reading, so noise cannot build up in it as it can in a roll-out.
"""

from typing import NamedTuple

from psm_ros.core.shapes import Shapes
from psm_ros.numerics.ops import Array, equation, join, part, single, tanh, vecmat


class Decoder(NamedTuple):
    """A gated recurrence h ← h + σ(v)(tanh u - h), with [u, v] linear in h and the step's input."""

    encoder: Array  # (entries of a context, 2·size)
    encoder_bias: Array
    transition: Array  # (size + 2·d_o + d_a, 2·size)
    transition_bias: Array
    readout: Array  # (size, d_o)
    gain: Array  # of the output, (horizon·d_o,)

    def check_shapes(self, shapes: Shapes, context: int, *stack: str) -> None:
        shapes.require(readout=(*stack, shapes.own("size"), "observations"))
        size = shapes[shapes.own("size")]
        inputs = size + 2 * shapes["observations"] + shapes["actions"]
        shapes.require(
            encoder=(*stack, context, 2 * size),
            encoder_bias=(*stack, 2 * size),
            transition=(*stack, inputs, 2 * size),
            transition_bias=(*stack, 2 * size),
            gain=(*stack, shapes["horizon"] * shapes["observations"]),
        )


@equation
def step_input(direct: Array, before: Array, action: Array) -> Array:
    """The linear path's prediction for a step, its change from the step before, and the action."""
    return single(join(direct, direct - before, action))


@equation
def decode(model: Decoder, start: Array, reading: Array, direct: Array, actions: Array) -> Array:
    """Corrections to `direct`, from the belief and recent steps in `start`."""
    size, d_o = model.readout.shape
    d_a = model.transition.shape[0] - size - 2 * d_o
    both = tanh(vecmat(start, model.encoder) + model.encoder_bias)
    hidden = part(both, 0, size) + part(both, 0, size) * part(both, size, 2 * size)
    path = part(hidden, 0, 0)
    for k in range(direct.shape[-1] // d_o):
        now = part(direct, k * d_o, (k + 1) * d_o)
        x = join(hidden, step_input(now, reading, part(actions, k * d_a, (k + 1) * d_a)))
        both = tanh(vecmat(x, model.transition) + model.transition_bias)
        gate = part(both, size, 2 * size) * 0.5 + 0.5
        hidden = hidden + gate * (part(both, 0, size) - hidden)
        path = join(path, vecmat(hidden, model.readout))
        reading = now
    return path * model.gain[: path.shape[-1]]
