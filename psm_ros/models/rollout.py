"""The default head: a one-step model on the belief, rolled forward, beside a linear path."""

from typing import NamedTuple

from psm_ros.models.linear import WINDOW, Linear, linear_inputs, predict_linear
from psm_ros.numerics.ops import (
    Array,
    clip,
    cos,
    double,
    equation,
    join,
    matvec,
    part,
    single,
    squash,
    vecmat,
)

LARGEST_CHANGE = 1e3  # standard deviations in a step; keeps an unstable roll-out finite


class OneStep(NamedTuple):
    """Maps x = [reading, recent changes, recent actions, belief] to the next change and belief.

    The output is W [x, g(Ωᵀx + b)] + c, where g is cos on the first half of the features and tanh
    on the second. Its belief is the one expected before the reading
    arrives, so the roll-out needs no further Bayes updates.
    """

    belief_mean: Array  # (q,)
    belief_gain: Array  # (q,)
    frequencies: Array  # Ω, (inputs, D)
    phases: Array  # b, (D,)
    readout: Array  # W, (d_o + q, inputs + D)
    bias: Array  # c, (d_o + q,)


class RolloutHead(NamedTuple):
    one_step: OneStep
    linear: Linear
    share: Array  # of the roll-out against the linear path, from 0 to 1, (horizon·d_o,)
    reach: Array  # how far the roll-out may depart from the linear path, (horizon·d_o,)

    def predict(
        self,
        belief: Array,
        past_observations: Array,
        past_actions: Array,
        actions: Array,
        steps: int,
    ) -> Array:
        rolled = roll_out(self.one_step, belief, past_observations, past_actions, actions, steps)
        rows = rolled.shape[-1]
        inputs = linear_inputs(past_observations, past_actions, actions)
        direct = predict_linear(self.linear, inputs, rows)
        reach = self.reach[:rows]
        return direct + self.share[:rows] * reach * clip((rolled - direct) / reach, 1.0)


@equation
def recent(past_observations: Array, past_actions: Array, lags: int) -> tuple[Array, Array, Array]:
    """The last reading, and the last `lags` changes and actions, newest first."""
    d_o, d_a = past_observations.shape[-1] // WINDOW, past_actions.shape[-1] // WINDOW
    newer = part(past_observations, 0, lags * d_o)
    changes = newer - part(past_observations, d_o, (lags + 1) * d_o)
    last = part(past_observations, 0, d_o)
    return last, single(changes), single(part(past_actions, 0, lags * d_a))


@equation
def step_inputs(reading: Array, changes: Array, commands: Array, belief: Array) -> Array:
    return join(join(single(reading), changes), join(commands, belief))


@equation
def step_features(x: Array, frequencies: Array, phases: Array) -> Array:
    angles = vecmat(x, frequencies) + phases
    count = angles.shape[-1]
    return join(x, join(cos(part(angles, 0, count // 2)), squash(part(angles, count // 2, count))))


@equation
def memory(belief: Array, mean: Array, gain: Array) -> Array:
    """The belief, centred and kept within ±1, so that no belief can make the roll-out diverge."""
    return clip((belief - mean) * gain, 1.0)


@equation
def roll_out(
    model: OneStep,
    belief: Array,
    past_observations: Array,
    past_actions: Array,
    actions: Array,
    steps: int,
) -> Array:
    """The next `steps` observations, end to end. Step k reads no action after the k-th."""
    d_o, d_a = past_observations.shape[-1] // WINDOW, past_actions.shape[-1] // WINDOW
    d_q = belief.shape[-1]
    lags = (model.frequencies.shape[0] - d_q) // (d_o + d_a) - 1
    reading, changes, commands = recent(past_observations, past_actions, lags)
    future, belief = single(actions), memory(belief, model.belief_mean, model.belief_gain)
    path = part(reading, 0, 0)
    for k in range(steps):
        commands = join(part(future, k * d_a, (k + 1) * d_a), part(commands, 0, lags * d_a))
        x = step_inputs(reading, changes, commands, belief)
        out = matvec(model.readout, step_features(x, model.frequencies, model.phases)) + model.bias
        change = clip(part(out, 0, d_o), LARGEST_CHANGE)
        belief = clip(part(out, d_o, d_o + d_q), 1.0)
        changes = join(change, part(changes, 0, (lags - 1) * d_o))
        reading = reading + double(change)
        path = join(path, reading)
    return path
