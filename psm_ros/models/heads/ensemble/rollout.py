"""Rolls a one-step map forward.

The map takes [action, context] to the change of the reading and to the belief that is expected
before that reading arrives, so the roll-out needs no further Bayes updates.
"""

from psm_ros.models.regressor.layer import Layer, apply_layer
from psm_ros.numerics.ops import Array, clip, double, equation, join, part, single

LARGEST_CHANGE = 1e3  # standard deviations in a step; keeps an unstable roll-out finite


@equation
def roll_out(one_step: Layer, start: Array, reading: Array, actions: Array, steps: int) -> Array:
    """The next `steps` readings, end to end. Step k reads no action after the k-th."""
    d_o = reading.shape[-1]
    width = start.shape[-1]
    d_a = one_step.frequencies.shape[0] - width
    d_q = one_step.bias.shape[-1] - d_o
    lags = (width - d_o - d_q) // (d_o + d_a)
    future = single(actions)
    changes = part(start, d_o, (lags + 1) * d_o)
    commands = part(start, (lags + 1) * d_o, width - d_q)
    belief = part(start, width - d_q, width)
    path = part(reading, 0, 0)
    for k in range(steps):
        action = part(future, k * d_a, (k + 1) * d_a)
        out = apply_layer(one_step, join(action, single(reading), changes, commands, belief))
        change = clip(part(out, 0, d_o), LARGEST_CHANGE)
        belief = clip(part(out, d_o, d_o + d_q), 1.0)
        changes = join(change, part(changes, 0, (lags - 1) * d_o))
        commands = join(action, part(commands, 0, (lags - 1) * d_a))
        reading = reading + double(change)
        path = join(path, reading)
    return path
